//! What the host tells the embedder about extensions.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::capability::{Denial, Grant};
use crate::text::single_line;

/// Something that went wrong in one extension. Its text is free of control sequences, and it
/// serialises so that it can be stored with the session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[error("extension `{extension}` failed in {event}: {message}")]
#[non_exhaustive]
pub struct Failure {
    /// The user's name for the extension.
    pub extension: String,
    /// An event's name, or `activate`, `background`, `tool NAME`, `command NAME` or `hook NAME`.
    pub event: String,
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// The cause.
    pub message: String,
    /// The guest's stack trace.
    pub trace: Option<String>,
}

impl Failure {
    #[doc(hidden)]
    pub fn new(extension: &str, event: &str, kind: FailureKind, message: String) -> Failure {
        let event = single_line(event).into_owned();
        Failure { extension: extension.to_owned(), event, kind, message, trace: None }
    }
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FailureKind {
    /// The extension's code raised an error. Its instance lives on.
    Threw,
    /// It trapped, panicked or exited. Its instance is gone.
    Trapped,
    /// It went past a limit, which the message names.
    Limit,
    /// It needed a capability that it lacks.
    Denied,
    /// Its answer was not what the event or call allows.
    Malformed,
    /// A tool or flag of another extension has the same name.
    Clash,
    /// The call was aborted, or its epoch ended.
    Aborted,
    /// It has used up its restarts.
    ShutOff,
    /// It needed something that Carrel or the agent cannot do.
    Unsupported,
    /// It guards the event but was restarted, and the user has not agreed to go on with its state
    /// reset.
    Restarted,
}

/// How much a notice or log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    /// For the extension's author.
    Debug,
    /// Nothing is wrong.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something is wrong.
    Error,
}

/// News of an extension, for the agent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Report {
    /// It failed, and the session goes on.
    Failure(Failure),
    /// It failed to start and is not required, so the session goes on without it.
    LeftOut(Failure),
    /// Its instance was replaced after a trap. Tell the user that its state was reset.
    #[non_exhaustive]
    Restarted {
        /// Its name.
        extension: String,
    },
    /// It was refused for lack of a capability.
    #[non_exhaustive]
    Denied {
        /// Its name.
        extension: String,
        /// The import that it called, the event whose result it tried to set, or which of its programs
        /// was refused.
        operation: String,
        /// What it lacks.
        denial: Denial,
    },
    /// It met a limit, or asked for something that is not supported. Each message is sent once for
    /// an instance, whether or not the extension catches the error.
    #[non_exhaustive]
    Refused {
        /// Its name.
        extension: String,
        /// The import that it called.
        operation: String,
        /// What was refused, and why.
        message: String,
    },
    /// It used a grant. Sent only with the session's option `audit`.
    #[non_exhaustive]
    Used {
        /// Its name.
        extension: String,
        /// The import that it called, or the event whose result it set.
        operation: String,
        /// The narrowest grant that allows this use.
        #[schemars(with = "String")]
        grant: Grant,
    },
    /// It logged or printed a line.
    #[non_exhaustive]
    Log {
        /// Its name.
        extension: String,
        /// Standard output is `Info`, and standard error `Warning`.
        level: Level,
        /// Free of control sequences.
        text: String,
    },
}

impl Report {
    /// The user's name for the extension that this is about.
    pub fn extension(&self) -> &str {
        match self {
            Report::Failure(failure) | Report::LeftOut(failure) => &failure.extension,
            Report::Restarted { extension }
            | Report::Denied { extension, .. }
            | Report::Refused { extension, .. }
            | Report::Used { extension, .. }
            | Report::Log { extension, .. } => extension,
        }
    }

    #[doc(hidden)]
    pub fn trace(&self) {
        match self {
            Report::Used { .. } | Report::Log { level: Level::Debug, .. } => {
                tracing::debug!("{self}")
            }
            Report::Log { level: Level::Info, .. } => tracing::info!("{self}"),
            _ => tracing::warn!("{self}"),
        }
    }
}

/// The cases that other crates cannot make, because they may gain fields.
#[doc(hidden)]
impl Report {
    pub fn restarted(extension: &str) -> Report {
        Report::Restarted { extension: extension.to_owned() }
    }

    pub fn denied(extension: &str, operation: &str, denial: Denial) -> Report {
        Report::Denied { extension: extension.to_owned(), operation: operation.to_owned(), denial }
    }

    pub fn refused(extension: &str, operation: &str, message: String) -> Report {
        Report::Refused { extension: extension.into(), operation: operation.into(), message }
    }

    pub fn used(extension: &str, operation: &str, grant: Grant) -> Report {
        Report::Used { extension: extension.to_owned(), operation: operation.to_owned(), grant }
    }

    pub fn log(extension: &str, level: Level, text: String) -> Report {
        Report::Log { extension: extension.to_owned(), level, text }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Report::Failure(failure) => failure.fmt(formatter),
            Report::LeftOut(failure) => write!(formatter, "{failure}; going on without it"),
            Report::Restarted { extension } => {
                write!(formatter, "extension `{extension}` was restarted, and its state was reset")
            }
            Report::Denied { extension, operation, denial } => {
                write!(formatter, "extension `{extension}` was denied {operation}: {denial}")
            }
            Report::Refused { extension, operation, message } => {
                write!(formatter, "extension `{extension}` was refused {operation}: {message}")
            }
            Report::Used { extension, operation, grant } => {
                write!(formatter, "extension `{extension}` used `{grant}` for {operation}")
            }
            Report::Log { extension, text, .. } => write!(formatter, "[{extension}] {text}"),
        }
    }
}
