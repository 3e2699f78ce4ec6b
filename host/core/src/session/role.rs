//! What a session keeps with each call into a guest.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::value::SharedValue;
use carrel_runtime::instance::Request;
use serde_json::Value;
use tokio::sync::mpsc;

use super::instance::{Handler, Interest};
use super::schedule::{Claim, Hold};
use super::{Call, Instance, Lease};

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

/// A call of `handler`, with as much of the payload as it may see. `weight` is asked for only if the
/// instance is to keep the payload.
pub(crate) fn handler_call(
    instance: &Instance,
    handler: Handler,
    event: &Arc<str>,
    payload: SharedValue,
    weight: impl FnOnce() -> usize,
) -> Result<Call, Refusal> {
    let limits = instance.limits();
    let payload = match handler.interest {
        Interest::Timing => format!(r#"{{"type":"{event}"}}"#).into(),
        Interest::Lazy { whole_below } if payload.size() >= whole_below as usize => {
            let outline = payload.outline().unwrap_or_default();
            let weight = weight();
            instance.allow_reading(payload.size());
            let admission = &instance.session.host.engine.admission;
            let place = instance.given.payload(payload, weight, limits, admission)?;
            format!(r#"["{place}",{weight},{outline}]"#).into()
        }
        _ if payload.size() > limits.count(Limit::ValueSize) => {
            let what = "the value for it is too large to come whole, so its handler should be lazy";
            return Err(Refusal::limit(limits, Limit::ValueSize, what));
        }
        _ => payload.shared_text(),
    };
    let request = Request::Event { handler: handler.id, name: Arc::clone(event), payload };
    Ok(Call { request, role: Role::Handler })
}
