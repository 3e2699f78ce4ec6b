//! The user that a scenario scripts, who also writes down what happens.

use std::collections::VecDeque;

use async_trait::async_trait;
use carrel_host::{Answer, Dialog, DialogKind, Report};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use super::{Reaction, Settings, Step, transcript};
use crate::play::{Frontend, Line, Update};

/// What stands for the working folder, and the one above it, which are new for each run.
const PLACES: [&str; 2] = ["[cwd]", "[cwd]/.."];

pub(super) struct User {
    has_ui: bool,
    reads_logs: bool,
    places: [String; 2],
    observed: Mutex<Observed>,
    /// Has a permit when the user wants the running line aborted.
    pub(super) aborts: Notify,
}

#[derive(Default)]
pub(crate) struct Observed {
    /// The lines of each step so far.
    pub(crate) happened: Vec<Vec<String>>,
    /// Logs and traces, which are not compared, and help with a failure.
    pub(crate) diagnostics: Vec<String>,
    /// What is wrong with the scenario itself, and so cannot be accepted.
    pub(crate) mistakes: Vec<String>,
    reactions: VecDeque<Reaction>,
    tool_input: Option<Value>,
}

impl User {
    pub(super) fn new(settings: &Settings, places: [String; 2]) -> User {
        User {
            has_ui: !settings.no_ui,
            reads_logs: settings.logs,
            places,
            observed: Mutex::default(),
            aborts: Notify::new(),
        }
    }

    pub(super) fn begin(&self, step: &Step) {
        let mut observed = self.observed.lock();
        observed.happened.push(Vec::new());
        observed.reactions = step.reactions.iter().cloned().collect();
        observed.tool_input = match &step.input {
            Some(Line::Tool { input, .. }) => Some(input.clone()),
            _ => None,
        };
    }

    pub(super) fn lines_in_step(&self) -> usize {
        self.observed.lock().happened.last().map_or(0, Vec::len)
    }

    pub(super) fn finish(&self) -> Observed {
        std::mem::take(&mut self.observed.lock())
    }

    fn write(&self, observed: &mut Observed, lines: Vec<String>) {
        let tidy = |line: String| {
            let places = self.places.iter().zip(PLACES);
            places.fold(line, |line, (path, name)| line.replace(path, name))
        };
        if let Some(step) = observed.happened.last_mut() {
            step.extend(lines.into_iter().map(tidy));
        }
    }

    fn react(&self, observed: &mut Observed) -> Reaction {
        let reaction = observed.reactions.pop_front().unwrap_or(Reaction::Dismiss);
        let text = match &reaction {
            Reaction::Answer(text) => text,
            Reaction::Dismiss => ":dismiss",
            Reaction::Abort => ":abort",
        };
        self.write(observed, transcript::continued(&format!("< {text}")));
        if reaction == Reaction::Abort {
            self.aborts.notify_one();
        }
        reaction
    }
}

#[async_trait]
impl Frontend for User {
    fn show(&self, _session: usize, update: Update) {
        let mut observed = self.observed.lock();
        match &update {
            Update::Report(Report::Log { text, .. }) if !self.reads_logs => {
                return observed.diagnostics.push(format!("log: {text}"));
            }
            Update::Report(Report::Failure(failure) | Report::LeftOut(failure)) => {
                if let Some(trace) = &failure.trace {
                    observed.diagnostics.push(format!("in {}:\n{trace}", failure.event));
                }
            }
            Update::Report(Report::Denied { denial, .. }) => {
                observed.diagnostics.push(denial.to_string())
            }
            Update::Report(Report::Refused { message, .. }) => {
                observed.diagnostics.push(message.clone())
            }
            _ => {}
        }
        let lines = transcript::of_update(&update, observed.tool_input.as_ref());
        self.write(&mut observed, lines);
        if matches!(update, Update::Progress(_))
            && observed.reactions.front() == Some(&Reaction::Abort)
        {
            self.react(&mut observed);
        }
    }

    fn has_ui(&self) -> bool {
        self.has_ui
    }

    async fn ask(&self, _session: usize, _extension: &str, dialog: Dialog) -> Answer {
        let reaction = {
            let mut observed = self.observed.lock();
            self.write(&mut observed, transcript::of_dialog(&dialog));
            self.react(&mut observed)
        };
        match reaction {
            Reaction::Answer(text) => answer(&dialog.kind, &text).unwrap_or_else(|wanted| {
                let mistake =
                    format!("`{text}` does not answer \"{}\"; give {wanted}", dialog.title);
                self.observed.lock().mistakes.push(mistake);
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
