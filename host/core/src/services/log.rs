//! Logging, and reporting errors that no call can return.

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::report;
use carrel_runtime::wit::log::Level;

use crate::session::{self, Interface, UsesLog};

pub(super) struct Log;

impl UsesLog for Log {}

type Needs<Arguments> = session::Needs<Log, Arguments>;

fn log<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::Log).before_start()
}

pub(super) fn link(mut interface: Interface<'_, Log>) -> wasmtime::Result<()> {
    interface.immediate(
        "write",
        log().rate(Limit::LogRate),
        |permit, (level, text): (Level, String)| {
            let level = match level {
                Level::Debug => report::Level::Debug,
                Level::Info => report::Level::Info,
                Level::Warning => report::Level::Warning,
                Level::Error => report::Level::Error,
            };
            permit.log(level, &text);
            Ok(())
        },
    )?;
    interface.immediate(
        "report-error",
        log().rate(Limit::LogRate),
        |permit, (message, trace)| {
            permit.report_error(message, trace);
            Ok(())
        },
    )?;
    interface.immediate(
        "report-unsupported",
        Needs::capability(Capability::SessionStatus).before_start(),
        |permit, (message,): (String,)| {
            permit.report_unsupported("a feature", message);
            Ok(())
        },
    )?;
    interface.immediate(
        "report-ignored",
        Needs::capability(Capability::SessionStatus).before_start(),
        |permit, (message,): (String,)| {
            permit.report_ignored("a feature", &message);
            Ok(())
        },
    )?;
    interface.immediate(
        "report-position",
        Needs::capability(Capability::SessionStatus).before_start(),
        |permit, (trace,): (String,)| {
            permit.note_position(&trace);
            Ok(())
        },
    )?;
    // It has no rate, so that a flood of output cannot hide why the guest died.
    interface.immediate("report-panic", log(), |permit, (message,): (String,)| {
        permit.note_panic(&message);
        Ok(())
    })
}
