//! Aborts, progress and timers.

use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::calls::Wake;
use carrel_runtime::wit::types::Origin;

use crate::session::{self, Interface, UsesCalls};

pub(super) struct Calls;

impl UsesCalls for Calls {}

type Permit = session::Permit<Calls>;
type Needs<Arguments> = session::Needs<Calls, Arguments>;

fn status<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::SessionStatus).before_start()
}

pub(super) fn link(mut interface: Interface<'_, Calls>) -> wasmtime::Result<()> {
    interface
        .immediate("is-aborted", status(), |permit, (call,): (u32,)| Ok(permit.is_aborted(call)))?;
    interface.waiting("park", status().wait_kind(WaitKind::Park), park)?;
    interface.immediate("cancel", status(), |permit, (ticket,): (u32,)| {
        permit.cancel_ticket(ticket);
        Ok(())
    })?;
    interface.immediate(
        "report-progress",
        status().rate(Limit::UiRate),
        |permit, (call, text): (u32, String)| permit.report_progress(call, &text),
    )
}

pub(super) fn link_timers(mut interface: Interface<'_, Calls>) -> wasmtime::Result<()> {
    interface.waiting(
        "sleep",
        Needs::capability(Capability::Timers).before_start(),
        |_, _, (milliseconds,): (u32,)| async move {
            match milliseconds {
                // A timer would take until the clock's next millisecond.
                0 => tokio::task::yield_now().await,
                _ => tokio::time::sleep(Duration::from_millis(milliseconds.into())).await,
            }
            Ok(())
        },
    )
}

async fn park(permit: Permit, origin: Origin, (): ()) -> Result<Wake, Refusal> {
    permit.until_cancelled(origin).await?;
    Ok(if permit.is_aborted(origin.call) { Wake::Aborted } else { Wake::Woken })
}
