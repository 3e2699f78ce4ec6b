//! Logging, and reporting errors that no call can return.

use crate::agent;
use crate::capability::Capability;
use crate::checkpoint::wit::log::Level;
use crate::checkpoint::{Interface, Needs};
use crate::instance::Fault;
use crate::limits::Limit;
use crate::refusal::Refusal;
use crate::report::FailureKind;
use crate::text::bounded;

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
        *permit.instance().usage.panic.lock() =
            Some(bounded(&message, permit.limits().count(Limit::TextSize)));
        Ok(())
    })
}
