//! Tests that cross Carrel's parts.

mod checkpoint;
mod command;
mod examples;
mod guarantees;
mod hostile;
mod languages;
mod layers;
mod loading;
mod misbehaving;
mod races;
mod scenarios;
mod sdk;
mod support;
mod system;
mod terminal;
