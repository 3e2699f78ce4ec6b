//! The errors that the server answers with.

use carrel_contract::text::suggestion;
use carrel_host::{AgentError, Error, Failure};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::message::{INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR};

const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;
/// As in the Language Server Protocol, whose libraries a client may be using.
const CANCELLED: i32 = -32800;
/// Everything else, which `data.kind` tells apart.
const FAILED: i32 = -32000;

pub(crate) type Reply = Result<Box<RawValue>, RpcError>;

/// The `error` of a response.
#[derive(Debug, Serialize, JsonSchema)]
pub struct RpcError {
    code: i32,
    pub(crate) message: String,
    data: Cause,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(inline)]
struct Cause {
    kind: ErrorKind,
    /// What failed, when the kind is `extension`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Failure")]
    failure: Option<Box<Failure>>,
}

/// Why a request was refused.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "docs/protocol.md has the table of their causes")]
pub enum ErrorKind {
    Aborted,
    Agent,
    Busy,
    Cancelled,
    Config,
    Disposed,
    Extension,
    Full,
    Internal,
    Invalid,
    Load,
    Malformed,
    NotFound,
    NotInitialized,
    Setup,
    Stale,
    Unsupported,
    Version,
}

impl RpcError {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl ToString) -> RpcError {
        let code = match kind {
            ErrorKind::Invalid => INVALID_PARAMS,
            ErrorKind::Internal => INTERNAL_ERROR,
            ErrorKind::Cancelled => CANCELLED,
            _ => FAILED,
        };
        RpcError { code, message: message.to_string(), data: Cause { kind, failure: None } }
    }

    pub(crate) fn malformed(code: i32, message: String) -> RpcError {
        match code {
            PARSE_ERROR | INVALID_REQUEST => {
                RpcError { code, ..RpcError::new(ErrorKind::Malformed, message) }
            }
            _ => RpcError::invalid(message),
        }
    }

    /// A parameter is wrong.
    pub fn invalid(message: impl ToString) -> RpcError {
        RpcError::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn missing(parameter: &str) -> RpcError {
        RpcError::invalid(format!("the parameter `{parameter}` is missing"))
    }

    /// A name is none of those that are `known`.
    pub(crate) fn misspelt<'a>(
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> RpcError {
        RpcError::invalid(format!("there is no {what} `{name}`{}", suggestion(name, known)))
    }

    /// There is no `what` with this name.
    pub fn not_found(what: &str, name: impl std::fmt::Display) -> RpcError {
        RpcError::new(ErrorKind::NotFound, format!("there is no {what} `{name}`"))
    }

    pub(crate) fn unknown_method(method: &str) -> RpcError {
        RpcError { code: METHOD_NOT_FOUND, ..RpcError::not_found("method", method) }
    }

    pub(crate) fn cancelled() -> RpcError {
        RpcError::new(ErrorKind::Cancelled, "the request was cancelled")
    }
}

impl From<Error> for RpcError {
    fn from(error: Error) -> RpcError {
        let kind = match &error {
            Error::Invalid(_) => ErrorKind::Invalid,
            Error::Extension(_) => ErrorKind::Extension,
            Error::Setup(_) => ErrorKind::Setup,
            Error::Full(_) => ErrorKind::Full,
            Error::Disposed => ErrorKind::Disposed,
            Error::Stale => ErrorKind::Stale,
            Error::Busy(_) => ErrorKind::Busy,
            Error::Aborted => ErrorKind::Aborted,
            Error::NotFound { .. } => ErrorKind::NotFound,
            Error::Agent(AgentError::Unsupported(_)) => ErrorKind::Unsupported,
            Error::Agent(_) => ErrorKind::Agent,
            _ => ErrorKind::Internal,
        };
        let mut refusal = RpcError::new(kind, &error);
        if let Error::Extension(failure) = error {
            refusal.data.failure = Some(failure);
        }
        refusal
    }
}
