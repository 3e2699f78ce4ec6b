//! The handle through which an extension reaches its session.

use std::cell::Cell;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::host::{calls, types};
use crate::{Error, ErrorKind, Result};

/// The right to act on one session. It is cheap to clone, and may be kept for as long as the
/// instance lives.
///
/// Each handler, tool and command is given a context tied to its own call: when that call is
/// aborted or times out, whatever waits on the context fails with [`ErrorKind::Cancelled`]. Once
/// the call has returned, the context works in the background, where nothing aborts it.
///
/// Dropping a future that a method returned ends the wait: the dialog is withdrawn, the timer
/// stopped, the program killed.
#[derive(Clone)]
pub struct Context {
    raw: Rc<types::Context>,
    call: Option<Rc<Call>>,
}

/// One call from the host.
pub(crate) struct Call {
    /// 0 once the call has returned, after which the host may give the number to another.
    pub(crate) id: Cell<u32>,
    pub(crate) tool_call_id: Option<String>,
}

impl Context {
    pub(crate) fn new(raw: types::Context) -> Context {
        Context { raw: Rc::new(raw), call: None }
    }

    pub(crate) fn with_call(&self, call: Option<Rc<Call>>) -> Context {
        Context { raw: Rc::clone(&self.raw), call }
    }

    /// The same call, acting on the epoch that replaced this one.
    pub(crate) fn in_new_epoch(&self, raw: types::Context) -> Context {
        Context { raw: Rc::new(raw), call: self.call.clone() }
    }

    pub(crate) fn raw(&self) -> &types::Context {
        &self.raw
    }

    pub(crate) fn call_id(&self) -> u32 {
        self.call.as_ref().map_or(0, |call| call.id.get())
    }

    /// No ticket is needed, since a wait is ended by dropping its future.
    pub(crate) fn origin(&self) -> types::Origin {
        types::Origin { call: self.call_id(), ticket: 0 }
    }

    /// The model's id for the tool call that this context was given to.
    pub fn tool_call_id(&self) -> Option<&str> {
        self.call.as_ref()?.tool_call_id.as_deref()
    }

    /// Whether this call was aborted or has timed out. Ask between the steps of a long computation:
    /// one that neither returns nor waits soon after that costs the instance its state.
    pub fn is_aborted(&self) -> Result<bool> {
        match self.call_id() {
            0 => Ok(false),
            call => calls::is_aborted(self.raw(), call).map_err(Error::refused),
        }
    }

    /// Waits until this call is aborted or times out.
    pub async fn aborted(&self) -> Result {
        calls::park(self.raw(), self.origin()).await.map_err(Error::refused)?;
        Ok(())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").field("call", &self.call_id()).finish_non_exhaustive()
    }
}

/// Rounds up, so that a short timeout does not become none at all.
pub(crate) fn milliseconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_micros().div_ceil(1000)).unwrap_or(u32::MAX)
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> Result<String> {
    serde_json::to_string(value).map_err(|error| invalid(error).context("writing JSON"))
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(invalid)
}

/// Reads the answer of an import that gives JSON.
pub(crate) fn parse<T: DeserializeOwned>(answer: Result<String, types::Error>) -> Result<T> {
    from_json(&answer.map_err(Error::refused)?)
}

pub(crate) fn parse_optional<T: DeserializeOwned>(
    answer: Result<Option<String>, types::Error>,
) -> Result<Option<T>> {
    answer.map_err(Error::refused)?.as_deref().map(from_json).transpose()
}

fn invalid(error: serde_json::Error) -> Error {
    Error::new(ErrorKind::Invalid, error.to_string())
}
