//! One error type, for what the host refuses and what an extension's own code raises.

use std::fmt;
use std::panic::Location;

use crate::bindings::exports::carrel::extension::guest::Failure;
use crate::bindings::host::types;

/// The result of a handler, or of a call to the host.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A refusal by the host, or any other error.
///
/// `?` turns any [`std::error::Error`] into one, and so does `"text".into()`; both note the line.
/// An error that leaves a handler is reported to the user, and the instance lives on.
///
/// Like `anyhow::Error`, and for the same reason, it does not implement [`std::error::Error`].
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    location: Option<&'static Location<'static>>,
}

/// Why something failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The context's session was replaced or disposed. Nothing was done.
    #[non_exhaustive]
    Stale {
        /// The context's epoch.
        held: u64,
        /// The session's epoch now.
        current: u64,
        /// `reload`, `new`, `fork`, `switch` or `dispose`.
        ended_by: String,
    },
    /// The extension lacks a capability.
    #[non_exhaustive]
    Denied {
        /// For example `fs.read`.
        capability: String,
        /// The grant that would allow it, such as `fs.read=/etc`, if any could.
        grant: Option<String>,
    },
    /// A quota or rate limit was reached.
    #[non_exhaustive]
    Limit {
        /// The limit's name in the configuration.
        name: String,
    },
    /// An argument is malformed, or the call is not allowed at this moment.
    Invalid,
    /// The handler, tool or command that was waiting has been aborted.
    Cancelled,
    /// The host or its agent cannot do this.
    Unsupported,
    /// Another new, fork or switch is waiting.
    Busy,
    /// It was allowed and tried, and did not work.
    #[non_exhaustive]
    Failed {
        /// A POSIX name such as `ENOENT`, or `agent` for an error from the agent.
        code: String,
    },
    /// The extension's own code raised it.
    Other,
}

impl Error {
    /// Why it failed.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The code of an [`ErrorKind::Failed`], such as `ENOENT`.
    pub fn code(&self) -> Option<&str> {
        match self.kind() {
            ErrorKind::Failed { code } => Some(code),
            _ => None,
        }
    }

    /// Puts what was being done in front of the message, and keeps the kind.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Error {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    pub(crate) fn new(kind: ErrorKind, message: String) -> Error {
        Error(Box::new(Inner { kind, message, location: None }))
    }

    pub(crate) fn failed(code: &str, message: String) -> Error {
        Error::new(ErrorKind::Failed { code: code.to_owned() }, message)
    }

    pub(crate) fn refused(error: types::Error) -> Error {
        let (kind, message) = match error {
            types::Error::Stale(types::StaleError { held, current, ended_by }) => {
                let message = format!("this context is stale: `{ended_by}` ended its epoch");
                (ErrorKind::Stale { held, current, ended_by }, message)
            }
            types::Error::Denied(types::DeniedError { capability, grant, message }) => {
                let grant = Some(grant).filter(|grant| !grant.is_empty());
                (ErrorKind::Denied { capability, grant }, message)
            }
            types::Error::Limit(types::LimitError { name, message }) => {
                (ErrorKind::Limit { name }, message)
            }
            types::Error::Invalid(message) => (ErrorKind::Invalid, message),
            types::Error::Cancelled => (ErrorKind::Cancelled, "cancelled".to_owned()),
            types::Error::Unsupported(message) => (ErrorKind::Unsupported, message),
            types::Error::Busy(message) => (ErrorKind::Busy, message),
            types::Error::Failed(types::FailedError { code, message }) => {
                (ErrorKind::Failed { code }, message)
            }
        };
        Error::new(kind, message)
    }

    pub(crate) fn into_failure(self) -> Failure {
        let trace = self.0.location.map(|location| format!("at {location}"));
        Failure { message: self.0.message, trace }
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Error {
        let message = with_causes(&*error.into());
        let location = Some(Location::caller());
        Error(Box::new(Inner { kind: ErrorKind::Other, message, location }))
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => format!("{error}: {}", with_causes(source)),
        None => error.to_string(),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

/// Shows the message, which is what the reader of a failed `unwrap` needs.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_converted_error_names_the_line_of_the_question_mark() {
        let line = line!() + 1;
        let parse = || -> Result<u8> { Ok("x".parse::<u8>()?) };
        let failure = parse().unwrap_err().context("reading the port").into_failure();
        assert_eq!(failure.message, "reading the port: invalid digit found in string");
        assert!(failure.trace.unwrap().contains(&format!("error.rs:{line}:")));
    }
}
