//! The errors that an embedder gets.

use crate::profile::ProfileError;
use crate::refusal::Refusal;
use crate::report::Failure;

/// Why the host or a session did not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host could not be set up.
    #[error("cannot set up the extension host: {0}")]
    Setup(String),
    /// The process has no room for more instances. Disposing sessions makes some.
    #[error("{0}")]
    Full(String),
    /// A required extension failed to start, or a command or hook failed.
    #[error(transparent)]
    Extension(Box<Failure>),
    /// The session has been disposed.
    #[error("the session has been disposed")]
    Disposed,
    /// The turn's epoch was ended by a replacement that did not wait for it.
    #[error("the session was replaced while this was under way; begin a new turn")]
    Stale,
    /// A replacement was refused because work is running, or another is waiting.
    #[error("the session is busy: {0}")]
    Busy(&'static str),
    /// The work was aborted.
    #[error("aborted")]
    Aborted,
    /// Nothing has that name.
    #[error("there is no {kind} named `{name}`")]
    #[non_exhaustive]
    NotFound {
        /// `command`, `entry`, `event`, `shortcut` or `extension`.
        kind: &'static str,
        /// What was asked for.
        name: String,
    },
    /// An argument is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The agent failed.
    #[error(transparent)]
    Agent(#[from] AgentError),
}

impl Error {
    #[doc(hidden)]
    pub fn not_found(kind: &'static str, name: &str) -> Error {
        Error::NotFound { kind, name: crate::text::single_line(name).into_owned() }
    }
}

impl From<ProfileError> for Error {
    fn from(error: ProfileError) -> Error {
        Error::Invalid(error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        Error::Extension(Box::new(failure))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        match error {
            Error::Disposed | Error::Stale => Refusal::Stale,
            Error::Busy(_) => Refusal::Busy(error.to_string()),
            Error::Aborted => Refusal::Cancelled,
            Error::NotFound { .. } | Error::Invalid(_) => Refusal::invalid(error),
            Error::Agent(error) => error.into(),
            Error::Setup(_) | Error::Full(_) | Error::Extension(_) => {
                Refusal::Failed { code: "host", message: error.to_string() }
            }
        }
    }
}

/// Why the agent did not do something. The extension that asked sees the message.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// The agent has no such feature.
    #[error("this agent does not support {0}")]
    Unsupported(String),
    /// The agent tried and failed.
    #[error("{0}")]
    Failed(String),
}

impl AgentError {
    /// Names a feature that the agent lacks.
    pub fn unsupported(feature: impl Into<String>) -> AgentError {
        AgentError::Unsupported(feature.into())
    }

    /// Says what went wrong.
    pub fn failed(cause: impl ToString) -> AgentError {
        AgentError::Failed(cause.to_string())
    }
}

impl From<AgentError> for Refusal {
    fn from(error: AgentError) -> Refusal {
        match error {
            AgentError::Unsupported(_) => Refusal::Unsupported(error.to_string()),
            AgentError::Failed(message) => Refusal::Failed { code: "agent", message },
        }
    }
}

/// Why an extension could not be loaded.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot load {origin}: {message}")]
#[non_exhaustive]
pub struct LoadError {
    /// The file, or the extension's name.
    pub origin: String,
    /// What kind of thing is wrong.
    pub kind: LoadErrorKind,
    /// The cause, and what to do about it.
    pub message: String,
}

/// What kind of thing is wrong with an extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadErrorKind {
    /// The file could not be read.
    Unreadable,
    /// It is not a valid WebAssembly component.
    NotAComponent,
    /// It is a component, but not a Carrel extension.
    WrongWorld,
    /// It was built for an API that this host does not offer.
    ApiVersion,
    /// Its manifest or embedded files are malformed.
    Manifest,
    /// Its content is not what was pinned.
    Changed,
    /// It is past a limit.
    Limit,
    /// The compiler or its cache failed.
    Compiler,
    /// The name given to it cannot be used.
    Name,
}

/// A [`LoadError`] before it is known whose.
pub struct Problem(pub LoadErrorKind, pub String);

impl Problem {
    pub fn of(self, origin: &str) -> LoadError {
        let message = crate::text::printable(&self.1).into_owned();
        LoadError { origin: crate::text::single_line(origin).into_owned(), kind: self.0, message }
    }
}
