//! Aborts, progress and timers.

use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::calls::Wake;
use carrel_runtime::wit::types::Origin;
use serde_json::Value;

use crate::checkpoint::{AgentAccess, Interface, Lease, Needs, Permit, Quota, WaitKind};
use crate::instance::{Awaited, Role};

fn status<Arguments>() -> Needs<Arguments> {
    Needs::capability(Capability::SessionStatus).before_start()
}

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    interface.immediate("is-aborted", status(), |permit, (call,): (u32,)| {
        Ok(permit.instance().is_aborted(call))
    })?;
    interface.waiting("park", status().wait_kind(WaitKind::Park), park)?;
    interface.immediate("cancel", status(), |permit, (ticket,): (u32,)| {
        permit.instance().cancel_ticket(ticket);
        Ok(())
    })?;
    interface.immediate("report-progress", status().rate(Limit::UiRate), report_progress)
}

pub(super) fn link_timers(mut interface: Interface<'_>) -> wasmtime::Result<()> {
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
    match permit.instance().begin_wait(origin, Awaited::Other) {
        Ok(wait) => wait.cancelled.fired().await,
        Err(Refusal::Cancelled) => {}
        Err(refusal) => return Err(refusal),
    }
    Ok(if permit.instance().is_aborted(origin.call) { Wake::Aborted } else { Wake::Woken })
}

fn report_progress(permit: &Permit, (call, text): (u32, String)) -> Result<(), Refusal> {
    let progress = permit.instance().with_role(call, |role| match role {
        Some(Role::Tool(_, progress) | Role::Job(progress)) => Ok(progress.clone()),
        _ => Err(Refusal::invalid("only a running tool or hook can report progress")),
    })?;
    let partial = json::parse(&text, permit.limits(), "the partial result")?;
    permit.agent().progress(&progress.id, &partial);
    if let Some(updates) = progress.updates {
        let room = permit.lease(
            Quota::QueueSize,
            text.len() + json::overhead(&text) + size_of::<(Value, Lease)>(),
        )?;
        // It fails only when nobody waits for the tool any more.
        drop(updates.send((partial, room)));
    }
    Ok(())
}
