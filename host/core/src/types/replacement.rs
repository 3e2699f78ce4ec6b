//! Reload, new, fork and switch.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A way of ending one epoch and beginning the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Replacement {
    /// The same history, with fresh instances of [the latest builds](crate::Agent::reload_extensions).
    Reload,
    /// An empty history.
    New {
        /// The session that it continues, for the agent's records.
        parent: Option<String>,
    },
    /// A copy of the history up to an entry.
    Fork {
        /// None means the current leaf.
        entry_id: Option<String>,
        /// Whether the copy has that entry.
        position: ForkPosition,
    },
    /// A stored history.
    Switch {
        /// Its id or file.
        target: String,
    },
}

/// Where a fork's history ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ForkPosition {
    /// Just before the entry.
    Before,
    /// With the entry.
    At,
}

impl Replacement {
    /// As in a stale context's `ended-by`.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Replacement::Reload => "reload",
            Replacement::New { .. } => "new",
            Replacement::Fork { .. } => "fork",
            Replacement::Switch { .. } => "switch",
        }
    }

    /// As in Pi's events.
    pub(crate) fn reason(&self) -> &'static str {
        if self.target().is_some() { "resume" } else { self.name() }
    }

    pub(crate) fn target(&self) -> Option<&str> {
        if let Replacement::Switch { target } = self { Some(target) } else { None }
    }
}

/// What a replacement does about a turn, command or compaction that is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum WhenBusy {
    /// Waits for it, ahead of the turns that are queued.
    #[default]
    Wait,
    /// Fails with [`Error::Busy`].
    Refuse,
    /// Aborts it, and waits at most [`Limit::GraceTime`].
    Abort,
    /// Goes ahead at once, and asks nobody for a veto. It is for following an agent that has replaced
    /// its session already.
    Follow,
}

/// What came of a replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Replaced {
    /// The next epoch has begun.
    Done,
    /// An extension cancelled it.
    Vetoed,
    /// It was a switch to the session that is open.
    Unchanged,
}
