//! Tests that cross Carrel's parts.

mod languages;
mod reference;
mod scenarios;
#[allow(dead_code, unused_imports, reason = "the tests that use the rest are on their way")]
mod support;
mod system;
