//! Tests that cross Carrel's parts.

#[allow(dead_code, unused_imports, reason = "the tests that use the rest are on their way")]
mod support;
