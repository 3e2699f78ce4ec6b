//! Tests that cross Carrel's parts.

mod checkpoint;
mod command;
mod examples;
mod guarantees;
mod languages;
mod loading;
mod misbehaving;
mod races;
mod reference;
mod scenarios;
mod sdk;
#[allow(dead_code, unused_imports, reason = "the tests that use the rest are on their way")]
mod support;
mod system;
