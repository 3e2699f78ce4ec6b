//! What a permit shows of its own instance: the calls under way, and the log.

use carrel_contract::json;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::{FailureKind, Level};
use carrel_runtime::instance::{Awaited, Fault, Quota};
use carrel_runtime::wit::types::Origin;
use serde_json::Value;

use super::Permit;
use crate::session::Lease;
use crate::session::role::Role;

/// What a call that the guest has named is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    Handler,
    Tool,
    Command,
    Job,
    /// It has ended, or the guest is doing background work.
    None,
}

impl<Service> Permit<Service> {
    pub(crate) fn call_kind(&self, call: u32) -> CallKind {
        self.instance().with_role(call, |role| match role {
            Some(Role::Handler) => CallKind::Handler,
            Some(Role::Tool(..)) => CallKind::Tool,
            Some(Role::Command(_)) => CallKind::Command,
            Some(Role::Job(_)) => CallKind::Job,
            None => CallKind::None,
        })
    }

    /// Whether the instance can run a handler while one of its calls waits.
    pub(crate) fn overlaps_calls(&self) -> bool {
        self.instance().definition.overlaps_calls
    }

    /// Refuses a wait that may need this instance's own handlers, if it cannot run them meanwhile.
    pub(crate) fn require_overlap(&self) -> Result<(), Refusal> {
        if self.overlaps_calls() {
            return Ok(());
        }
        let operation = self.pass.operation();
        Err(Refusal::Unsupported(format!(
            "`{operation}` could wait for ever in an extension that takes one call at a time"
        )))
    }
}

/// The service watches and cancels the instance's own calls.
pub(crate) trait UsesCalls {}

impl<Service: UsesCalls> Permit<Service> {
    pub(crate) fn is_aborted(&self, call: u32) -> bool {
        self.instance().is_aborted(call)
    }

    pub(crate) fn cancel_ticket(&self, ticket: u32) {
        self.instance().cancel_ticket(ticket);
    }

    /// Waits until the origin's call is aborted, or its ticket cancelled.
    pub(crate) async fn until_cancelled(&self, origin: Origin) -> Result<(), Refusal> {
        match self.instance().begin_wait(origin, Awaited::Other) {
            Ok(wait) => wait.cancelled.fired().await,
            Err(Refusal::Cancelled) => {}
            Err(refusal) => return Err(refusal),
        }
        Ok(())
    }

    /// Passes a call's partial result, which is JSON, to the agent and to whoever waits for the call.
    pub(crate) fn report_progress(&self, call: u32, text: &str) -> Result<(), Refusal> {
        let progress = self.instance().with_role(call, |role| match role {
            Some(Role::Tool(_, progress) | Role::Job(progress)) => Ok(progress.clone()),
            _ => Err(Refusal::invalid("only a running tool or hook can report progress")),
        })?;
        let partial = json::parse(text, self.limits(), "the partial result")?;
        self.session().agent.progress(&progress.id, &partial);
        if let Some(updates) = progress.updates {
            let size = text.len() + json::overhead(text) + size_of::<(Value, Lease)>();
            let room = self.lease(Quota::QueueSize, size)?;
            // It fails only when nobody waits for the tool any more.
            drop(updates.send((partial, room)));
        }
        Ok(())
    }
}

/// The service reports to the user in the extension's name.
pub(crate) trait UsesLog {}

impl<Service: UsesLog> Permit<Service> {
    pub(crate) fn log(&self, level: Level, text: &str) {
        self.instance().log(level, text);
    }

    /// Logs a line of the host's own, if the extension's rate has room for it.
    pub(crate) fn warn(&self, text: &str) {
        if self.instance().may_log() {
            self.log(Level::Warning, text);
        }
    }

    /// Reports an error that no call can return.
    pub(crate) fn report_error(&self, message: String, trace: Option<String>) {
        self.instance().fail("background", Fault { kind: FailureKind::Threw, message, trace });
    }

    /// Tells the user once of something that has no effect here, and on which no verdict depends.
    pub(crate) fn report_ignored(&self, what: &str, message: &str) {
        self.instance().report_once(what, message);
    }

    /// Keeps what the guest says as it is about to trap, for the report of that.
    pub(crate) fn note_panic(&self, message: &str) {
        self.instance().note_panic(message);
    }

    /// Keeps where the guest says it is, for the report of a time-out.
    pub(crate) fn note_position(&self, trace: &str) {
        self.instance().note_position(trace);
    }
}
