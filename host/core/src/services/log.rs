//! Logging, and reporting errors that no call can return.

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_runtime::wit::log::Level;

use crate::agent;
use crate::checkpoint::{Interface, Needs};
use crate::instance::Fault;

fn log<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::Log).before_start()
}

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    interface.immediate(
        "write",
        log().rate(Limit::LogRate),
        |permit, (level, text): (Level, String)| {
            let level = match level {
                Level::Debug => agent::Level::Debug,
                Level::Info => agent::Level::Info,
                Level::Warning => agent::Level::Warning,
                Level::Error => agent::Level::Error,
            };
            permit.instance().log(level, &text);
            Ok(())
        },
    )?;
    interface.immediate(
        "report-error",
        log().rate(Limit::LogRate),
        |permit, (message, trace)| {
            permit
                .instance()
                .fail("background", Fault { kind: FailureKind::Threw, message, trace });
            Ok(())
        },
    )?;
    interface.immediate(
        "report-unsupported",
        Needs::capability(Capability::SessionStatus).before_start(),
        |permit, (message,): (String,)| {
            permit.instance().refused(None, "a feature", &Refusal::Unsupported(message));
            Ok(())
        },
    )?;
    interface.immediate(
        "report-ignored",
        Needs::capability(Capability::SessionStatus).before_start(),
        |permit, (message,): (String,)| {
            permit.instance().report_once("a feature", &message);
            Ok(())
        },
    )?;
    // It has no rate, so that a flood of output cannot hide why the guest died.
    interface.immediate("report-panic", log(), |permit, (message,): (String,)| {
        permit.instance().note_panic(&message);
        Ok(())
    })
}
