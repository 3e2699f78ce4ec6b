//! Scenario files, which `carrel test` plays: inputs, the user's answers, and what must come of them.
//!
//! A scenario is its own transcript. Playing it gives the text that the file should have; the test
//! passes if that is the text it has, and accepting new output is writing that text.

mod parse;
mod revise;
mod runner;
mod stand_ins;
#[cfg(test)]
mod tests;
mod transcript;
mod user;

use std::path::PathBuf;

use carrel_host::Grant;

pub(crate) use self::runner::Runner;
use crate::play::Line;

/// The ending of a scenario file's name.
pub(crate) const ENDING: &str = "scenario";
/// In an expected line, stands for any text.
const WILDCARD: &str = "[..]";

pub(crate) struct Scenario {
    /// As written.
    pub(crate) lines: Vec<String>,
    settings: Settings,
    /// The first is the opening of the session, which has no input.
    steps: Vec<Step>,
}

#[derive(Default)]
struct Settings {
    flags: Vec<(String, String)>,
    variables: Vec<(String, String)>,
    /// What the working folder starts with.
    files: Vec<(PathBuf, String)>,
    stand_ins: Vec<stand_ins::Setting>,
    denied: Vec<Grant>,
    no_ui: bool,
    /// Whether the extension's log is among the outputs.
    logs: bool,
}

#[derive(Default)]
struct Step {
    input: Option<Line>,
    /// Of the input's line, from 1.
    number: usize,
    /// The index of the line where its outputs go if it expects none.
    start: usize,
    /// The indexes of its outputs and answers.
    expected: Vec<usize>,
    reactions: Vec<Reaction>,
}

/// What the user does about a dialog, or about a tool's progress.
#[derive(Clone, Debug, PartialEq)]
enum Reaction {
    Answer(String),
    Dismiss,
    Abort,
}
