//! Replacing, compacting and stopping the session.

use serde::Serialize;

use crate::bindings::host::control::{self, Outcome, Position};
use crate::bindings::host::types;
use crate::context::{parse_optional, to_json};
use crate::{Context, Entry, Error, Result};

/// What came of asking for a reload, new, fork or switch.
#[derive(Debug)]
#[non_exhaustive]
pub enum Replacement {
    /// It happened, and the context that asked is now stale.
    ///
    /// After new, fork and switch this holds a context for the new session. That one cannot
    /// register anything, and ends with the command.
    Done(Option<Context>),
    /// An extension cancelled it.
    Vetoed,
    /// It will happen when nothing is running. Only a command waits; other callers get this.
    Queued,
}

/// Where a fork branches off.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ForkPoint<'a> {
    /// With the whole conversation so far.
    Leaf,
    /// With everything before the entry of this id.
    Before(&'a str),
    /// With everything up to and including the entry of this id.
    At(&'a str),
}

/// How [`Context::navigate_tree`] treats the branch that it leaves.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Navigation {
    summarize: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    custom_instructions: Option<String>,
    replace_instructions: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
}

impl Navigation {
    /// Leaves it without a summary.
    pub fn new() -> Navigation {
        Navigation::default()
    }

    /// Has the agent summarise it.
    pub fn summarize(self) -> Navigation {
        Navigation { summarize: true, ..self }
    }

    /// Adds to the agent's instructions for the summary.
    pub fn instructions(self, text: impl Into<String>) -> Navigation {
        Navigation { custom_instructions: Some(text.into()), ..self }
    }

    /// Uses only the instructions given here.
    pub fn replace_instructions(self) -> Navigation {
        Navigation { replace_instructions: true, ..self }
    }

    /// Labels the entry that the session moves to.
    pub fn label(self, label: impl Into<String>) -> Navigation {
        Navigation { label: Some(label.into()), ..self }
    }
}

/// Session operations. Needs `session.control`.
impl Context {
    /// Replaces every extension of the session with a fresh instance of its latest build.
    pub async fn reload(&self) -> Result<Replacement> {
        self.replacement(control::reload(self.raw(), self.origin()).await)
    }

    /// Starts an empty session, which may name a stored one as its parent.
    pub async fn new_session(&self, parent: Option<&str>) -> Result<Replacement> {
        let parent = parent.map(str::to_owned);
        self.replacement(control::new_session(self.raw(), self.origin(), parent).await)
    }

    /// Goes on in a copy of this session.
    pub async fn fork(&self, point: ForkPoint<'_>) -> Result<Replacement> {
        let (entry, position) = match point {
            ForkPoint::Leaf => (None, Position::At),
            ForkPoint::Before(id) => (Some(id.to_owned()), Position::Before),
            ForkPoint::At(id) => (Some(id.to_owned()), Position::At),
        };
        self.replacement(control::fork(self.raw(), self.origin(), entry, position).await)
    }

    /// Goes on in a stored session, named as the agent names them: by id, or in Pi by file.
    pub async fn switch_session(&self, target: &str) -> Result<Replacement> {
        self.replacement(control::switch_session(self.raw(), self.origin(), target.into()).await)
    }

    /// Compacts the history once no turn is running, and gives the compaction entry. A handler or
    /// tool gets `None` at once, and it happens later.
    pub async fn compact(&self, instructions: Option<&str>) -> Result<Option<Entry>> {
        let instructions = instructions.map(str::to_owned);
        parse_optional(control::compact(self.raw(), self.origin(), instructions).await)
    }

    /// Moves the leaf to another entry. False if an extension vetoed that.
    pub async fn navigate_tree(&self, entry_id: &str, navigation: Navigation) -> Result<bool> {
        let options = to_json(&navigation)?;
        let moved = control::navigate_tree(self.raw(), self.origin(), entry_id.into(), options);
        moved.await.map_err(Error::refused)
    }

    /// Aborts the running turn or compaction.
    pub fn abort(&self) -> Result {
        control::abort(self.raw()).map_err(Error::refused)
    }

    /// Asks the agent to quit.
    pub fn shutdown(&self) -> Result {
        control::shutdown(self.raw()).map_err(Error::refused)
    }

    fn replacement(&self, outcome: Result<Outcome, types::Error>) -> Result<Replacement> {
        Ok(match outcome.map_err(Error::refused)? {
            Outcome::Done(next) => Replacement::Done(next.map(|raw| self.in_new_epoch(raw))),
            Outcome::Vetoed => Replacement::Vetoed,
            Outcome::Queued => Replacement::Queued,
        })
    }
}
