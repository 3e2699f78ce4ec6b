//! What a session keeps with each call into a guest.

use std::sync::Arc;

use carrel_runtime::instance::Request;
use serde_json::Value;
use tokio::sync::mpsc;

use super::instance::Handler;
use super::schedule::{Claim, Hold};
use super::{Call, Lease};

/// What a call may do, and how long it may take.
pub(crate) enum Role {
    Handler,
    /// It runs under its turn's claim.
    Tool(Arc<Claim>, Progress),
    /// It holds the epoch until it really ends, even if its caller has gone.
    Command(Hold),
    /// A hook that runs as long as a tool may.
    Job(Progress),
}

/// Where a call's partial results go.
#[derive(Clone)]
pub(crate) struct Progress {
    pub(crate) id: String,
    pub(crate) updates: Option<mpsc::UnboundedSender<(Value, Lease)>>,
}

impl carrel_runtime::owner::Role for Role {
    fn is_handler(&self) -> bool {
        matches!(self, Role::Handler)
    }

    /// A command that has asked for a replacement does.
    fn outlives_epoch(&self) -> bool {
        matches!(self, Role::Command(hold) if hold.claim.is_suspended())
    }
}

/// A call of `handler`, with as much of the payload as it may see.
pub(crate) fn handler_call(handler: Handler, event: &Arc<str>, payload: Arc<str>) -> Call {
    let payload =
        if handler.sees_content { payload } else { format!(r#"{{"type":"{event}"}}"#).into() };
    let request = Request::Event { handler: handler.id, name: Arc::clone(event), payload };
    Call { request, role: Role::Handler }
}
