//! What went wrong in a call, before it is known to whom it will be told.

use std::fmt;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::report::{Failure, FailureKind};
use carrel_contract::text::bounded;
use wasmtime::{Trap, WasmBacktrace};

use crate::definition::Definition;

/// As an error from a Wasmtime callback, this stops the guest.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FailureKind,
    pub message: String,
    pub trace: Option<String>,
}

impl Fault {
    pub fn new(kind: FailureKind, message: impl fmt::Display) -> Fault {
        Fault { kind, message: message.to_string(), trace: None }
    }

    pub fn aborted(message: &str) -> Fault {
        Fault::new(FailureKind::Aborted, message)
    }

    pub fn stopped() -> Fault {
        Fault::aborted("its instance was stopped")
    }

    pub fn limit(limits: &Limits, limit: Limit, what: &str) -> Fault {
        Fault::new(FailureKind::Limit, limits.exceeded(limit, what))
    }

    /// Explains the error that poisoned a store. `panic` is what the guest said before it.
    pub(crate) fn of_trap(
        error: &wasmtime::Error,
        panic: Option<String>,
        limits: &Limits,
    ) -> Fault {
        let cause = error.root_cause().to_string();
        let fault = if let Some(fault) = error.downcast_ref::<Fault>() {
            fault.clone()
        } else if let Some(exit) = error.downcast_ref::<wasmtime_wasi::I32Exit>() {
            let said = panic.map(|panic| format!(": {panic}")).unwrap_or_default();
            Fault::new(FailureKind::Trapped, format!("it exited with status {}{said}", exit.0))
        } else if let Some(panic) = panic {
            Fault::new(FailureKind::Trapped, panic)
        } else if error.downcast_ref::<Trap>() == Some(&Trap::StackOverflow) {
            Fault::new(FailureKind::Trapped, "its stack overflowed: it recursed too deeply")
        // Wasmtime has no public type for running out of these two.
        } else if cause.contains("hostcalls") {
            Fault::limit(limits, Limit::ValueSize, "it passed the host too large a value")
        } else if ["no free keys", "handle limit"].iter().any(|sign| cause.contains(sign)) {
            Fault::limit(limits, Limit::Handles, "it holds too many handles")
        } else {
            Fault::new(FailureKind::Trapped, cause)
        };
        // An interpreter's own frames tell an author less than the lines that it gave.
        if fault.trace.is_some() {
            return fault;
        }
        let trace = error.downcast_ref::<WasmBacktrace>().map(|trace| {
            let trace = trace.to_string();
            trace.split_once('\n').map_or(&*trace, |(_heading, frames)| frames).to_owned()
        });
        Fault { trace, ..fault }
    }

    pub fn into_failure(self, extension: &Definition, event: &str) -> Failure {
        let longest = extension.limits.count(Limit::TextSize);
        let mut failure =
            Failure::new(&extension.name, event, self.kind, bounded(&self.message, longest));
        failure.trace = self.trace.map(|trace| bounded(&trace, longest));
        failure
    }
}

/// A result that the host would not take.
impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Fault {
        let kind = match refusal {
            Refusal::Denied(_) => FailureKind::Denied,
            Refusal::Limit { .. } => FailureKind::Limit,
            Refusal::Unsupported(_) => FailureKind::Unsupported,
            Refusal::Stale | Refusal::Cancelled => FailureKind::Aborted,
            _ => FailureKind::Malformed,
        };
        Fault::new(kind, refusal)
    }
}
