//! The user that a scenario scripts, who also writes down what happens.

use std::collections::VecDeque;

use async_trait::async_trait;
use carrel_host::{Answer, Dialog, DialogKind, Report};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use super::{Reaction, Settings, Step, transcript};
use crate::play::{Audience, Line, Output};

/// What stands for the working folder, and the one above it, which are new for each run.
const PLACES: [&str; 2] = ["[cwd]", "[cwd]/.."];

pub(super) struct User {
    has_ui: bool,
    reads_logs: bool,
    places: [String; 2],
    notes: Mutex<Notes>,
    /// Has a permit when the user wants the running line aborted.
    pub(super) aborts: Notify,
}

#[derive(Default)]
pub(super) struct Notes {
    /// The lines of each step so far.
    pub(super) happened: Vec<Vec<String>>,
    /// Logs and traces, which are not compared, and help with a failure.
    pub(super) asides: Vec<String>,
    /// What is wrong with the scenario itself, and so cannot be accepted.
    pub(super) mistakes: Vec<String>,
    reactions: VecDeque<Reaction>,
    tool_input: Option<Value>,
}

impl User {
    pub(super) fn new(settings: &Settings, places: [String; 2]) -> User {
        let (notes, aborts) = Default::default();
        User { has_ui: !settings.no_ui, reads_logs: settings.logs, places, notes, aborts }
    }

    pub(super) fn begin(&self, step: &Step) {
        let mut notes = self.notes.lock();
        notes.happened.push(Vec::new());
        notes.reactions = step.reactions.iter().cloned().collect();
        notes.tool_input = match &step.input {
            Some(Line::Tool { input, .. }) => Some(input.clone()),
            _ => None,
        };
    }

    pub(super) fn lines_in_step(&self) -> usize {
        self.notes.lock().happened.last().map_or(0, Vec::len)
    }

    pub(super) fn finish(&self) -> Notes {
        std::mem::take(&mut self.notes.lock())
    }

    fn write(&self, notes: &mut Notes, lines: Vec<String>) {
        let tidy = |line: String| {
            let places = self.places.iter().zip(PLACES);
            places.fold(line, |line, (path, name)| line.replace(path, name))
        };
        if let Some(step) = notes.happened.last_mut() {
            step.extend(lines.into_iter().map(tidy));
        }
    }

    fn react(&self, notes: &mut Notes) -> Reaction {
        let reaction = notes.reactions.pop_front().unwrap_or(Reaction::Dismiss);
        let text = match &reaction {
            Reaction::Answer(text) => text,
            Reaction::Dismiss => ":dismiss",
            Reaction::Abort => ":abort",
        };
        self.write(notes, transcript::continued(&format!("< {text}")));
        if reaction == Reaction::Abort {
            self.aborts.notify_one();
        }
        reaction
    }
}

#[async_trait]
impl Audience for User {
    fn hear(&self, _session: usize, output: Output) {
        let mut notes = self.notes.lock();
        match &output {
            Output::Report(Report::Log { text, .. }) if !self.reads_logs => {
                return notes.asides.push(format!("log: {text}"));
            }
            Output::Report(Report::Failure(failure) | Report::LeftOut(failure)) => {
                let trace = failure.trace.iter();
                notes.asides.extend(trace.map(|trace| format!("in {}:\n{trace}", failure.event)));
            }
            Output::Report(Report::Denied { denial, .. }) => notes.asides.push(denial.to_string()),
            Output::Report(Report::Refused { message, .. }) => notes.asides.push(message.clone()),
            _ => {}
        }
        let lines = transcript::of_output(&output, notes.tool_input.as_ref());
        self.write(&mut notes, lines);
        if matches!(output, Output::Progress(_))
            && notes.reactions.front() == Some(&Reaction::Abort)
        {
            self.react(&mut notes);
        }
    }

    fn has_ui(&self) -> bool {
        self.has_ui
    }

    async fn ask(&self, _session: usize, _extension: &str, dialog: Dialog) -> Answer {
        let reaction = {
            let mut notes = self.notes.lock();
            self.write(&mut notes, transcript::of_dialog(&dialog));
            self.react(&mut notes)
        };
        match reaction {
            Reaction::Answer(text) => answer(&dialog.kind, &text).unwrap_or_else(|wanted| {
                let mistake =
                    format!("`{text}` does not answer \"{}\"; give {wanted}", dialog.title);
                self.notes.lock().mistakes.push(mistake);
                Answer::Dismissed
            }),
            Reaction::Dismiss => Answer::Dismissed,
            // The abort withdraws the dialog.
            Reaction::Abort => std::future::pending().await,
        }
    }
}

/// An error says what would do.
fn answer(kind: &DialogKind, text: &str) -> Result<Answer, String> {
    match (kind, text) {
        (DialogKind::Confirm { .. }, "yes" | "no") => Ok(Answer::Confirmed(text == "yes")),
        (DialogKind::Confirm { .. }, _) => Err("`yes` or `no`".to_owned()),
        (DialogKind::Select { options }, _) => {
            let chosen = options.iter().position(|option| option.trim() == text);
            chosen.map(Answer::Selected).ok_or_else(|| format!("one of `{}`", options.join("`, `")))
        }
        _ => Ok(Answer::Text(text.to_owned())),
    }
}
