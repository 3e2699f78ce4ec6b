//! What a method is given, and what it answers with.

use carrel_contract::text::suggestion;
use carrel_host::{AgentError, Error};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::message::{INVALID_PARAMS, INVALID_REQUEST, Members, PARSE_ERROR};

const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;
/// As in the Language Server Protocol, whose libraries a client may be using.
const CANCELLED: i32 = -32800;
/// Everything else, which `data.kind` tells apart.
const FAILED: i32 = -32000;

pub(crate) type Reply = Result<Box<RawValue>, Refusal>;

pub(crate) fn reply(result: impl Serialize) -> Reply {
    serde_json::value::to_raw_value(&result).map_err(Refusal::internal)
}

/// A JSON-RPC error.
#[derive(Debug, Serialize)]
pub struct Refusal {
    code: i32,
    pub(crate) message: String,
    data: Value,
}

impl Refusal {
    /// An error of this `kind`, as docs/protocol.md lists them.
    pub fn new(kind: &str, message: impl ToString) -> Refusal {
        Refusal { code: FAILED, message: message.to_string(), data: json!({"kind": kind}) }
    }

    pub(crate) fn malformed(code: i32, message: String) -> Refusal {
        let kind =
            if matches!(code, PARSE_ERROR | INVALID_REQUEST) { "malformed" } else { "invalid" };
        Refusal { code, ..Refusal::new(kind, message) }
    }

    /// A parameter is wrong.
    pub fn invalid(message: impl ToString) -> Refusal {
        Refusal::malformed(INVALID_PARAMS, message.to_string())
    }

    /// There is no `what` with this name.
    pub fn not_found(what: &str, name: impl std::fmt::Display) -> Refusal {
        Refusal::new("notFound", format!("there is no {what} `{name}`"))
    }

    pub(crate) fn unknown_method(method: &str) -> Refusal {
        Refusal { code: METHOD_NOT_FOUND, ..Refusal::not_found("method", method) }
    }

    pub(crate) fn cancelled() -> Refusal {
        Refusal { code: CANCELLED, ..Refusal::new("cancelled", "the request was cancelled") }
    }

    pub(crate) fn internal(cause: impl ToString) -> Refusal {
        Refusal { code: INTERNAL_ERROR, ..Refusal::new("internal", cause) }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        let kind = match &error {
            Error::Invalid(_) => return Refusal::invalid(error),
            Error::Extension(failure) => {
                let data = json!({"kind": "extension", "failure": failure});
                return Refusal { code: FAILED, message: error.to_string(), data };
            }
            Error::Setup(_) => "setup",
            Error::Full(_) => "full",
            Error::Disposed => "disposed",
            Error::Stale => "stale",
            Error::Busy(_) => "busy",
            Error::Aborted => "aborted",
            Error::NotFound { .. } => "notFound",
            Error::Agent(AgentError::Unsupported(_)) => "unsupported",
            Error::Agent(_) => "agent",
            _ => return Refusal::internal(error),
        };
        Refusal::new(kind, error)
    }
}

pub(crate) struct Params(pub(crate) Members);

impl Params {
    /// A parameter as the client wrote it. One that is left out is null.
    pub(crate) fn raw(&self, name: &str) -> &RawValue {
        self.0.get(name).map_or(RawValue::NULL, |value| value)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, Refusal> {
        serde_json::from_str(self.raw(name).get()).map_err(|error| {
            Refusal::invalid(match self.0.contains_key(name) {
                true => format!("the parameter `{name}` is wrong: {error}"),
                false => format!("the parameter `{name}` is missing"),
            })
        })
    }

    pub(crate) fn text(&self, name: &str) -> Result<String, Refusal> {
        self.get(name)
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(
        &self,
        name: &str,
    ) -> Result<T, Refusal> {
        self.get(name).map(Option::unwrap_or_default)
    }

    /// Refuses any other parameter. It is for methods where a misspelt one would grant too much.
    pub(crate) fn only(&self, known: &[&'static str]) -> Result<(), Refusal> {
        self.0.keys().try_for_each(|name| one_of("parameter", name, known))
    }
}

pub(crate) fn one_of(what: &str, name: &str, known: &[&'static str]) -> Result<(), Refusal> {
    if known.contains(&name) {
        return Ok(());
    }
    let hint = suggestion(name, known.iter().copied());
    Err(Refusal::invalid(format!("there is no {what} `{name}`{hint}")))
}
