//! Running programs, to their end or streamed.

use std::time::Duration;

use crate::capability::Capability::Exec;
use crate::checkpoint::wit::programs::{ChildEvent, ExitStatus, Invocation, Output};
use crate::checkpoint::{Interface, Manner, Needs, Permit};
use crate::refusal::Refusal;
use crate::system::programs;

/// For a child that has been allowed to start.
fn started<Arguments>() -> Needs<Arguments> {
    Needs::scoped(|permit, _| Ok(permit.permissions().require(Exec).map(|()| None)?)).before_start()
}

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    let waits = Manner::ForMachine;
    interface
        .waiting("run", Needs::system().manner(waits), |permit, _, given| run(permit, given))?;
    interface.blocking("run-blocking", Needs::system(), run)?;
    interface.blocking("spawn", Needs::system(), |permit, (given,): (Invocation,)| async move {
        permit.system().spawn(given.into()).await
    })?;
    interface.waiting(
        "next-event",
        started().manner(waits),
        |permit, _, (child,): (u32,)| async move {
            permit.system().next_event(child).await.map(ChildEvent::from)
        },
    )?;
    interface.waiting(
        "write-input",
        started().manner(waits),
        |permit, _, (child, data)| async move { permit.system().write_input(child, data).await },
    )?;
    interface.immediate("close-input", started(), |permit, (child,)| {
        permit.system().close_input(child)
    })?;
    interface.immediate("kill", started(), |permit, (child, signal): (u32, String)| {
        permit.system().kill(child, &signal)
    })?;
    interface.immediate("release", started(), |permit, (child,)| permit.system().release(child))
}

async fn run(permit: Permit, (given, input): (Invocation, Vec<u8>)) -> Result<Output, Refusal> {
    let programs::Output { status, out, err } = permit.system().run(given.into(), input).await?;
    Ok(Output { status: status.into(), out, err })
}

impl From<Invocation> for programs::Invocation {
    fn from(invocation: Invocation) -> programs::Invocation {
        let Invocation { program, arguments, cwd, variables, timeout_ms } = invocation;
        let timeout = timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
        programs::Invocation { program, arguments, cwd, variables, timeout }
    }
}

impl From<programs::ExitStatus> for ExitStatus {
    fn from(status: programs::ExitStatus) -> ExitStatus {
        ExitStatus { code: status.code, signal: status.signal, timed_out: status.timed_out }
    }
}

impl From<programs::ChildEvent> for ChildEvent {
    fn from(event: programs::ChildEvent) -> ChildEvent {
        match event {
            programs::ChildEvent::Out(data) => ChildEvent::Out(data),
            programs::ChildEvent::Err(data) => ChildEvent::Err(data),
            programs::ChildEvent::Exited(status) => ChildEvent::Exited(status.into()),
        }
    }
}
