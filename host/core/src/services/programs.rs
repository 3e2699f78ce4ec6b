//! Running programs, to their end or streamed.

use std::time::Duration;

use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::programs::{ChildEvent, ExitStatus, Invocation, Output};
use carrel_system::programs;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Programs;

impl UsesMachine for Programs {}

type Permit = session::Permit<Programs>;
type Needs<Arguments> = session::Needs<Programs, Arguments>;

/// For a child that has been allowed to start.
fn started<Arguments: 'static>() -> Needs<Arguments> {
    Needs::machine(|permit, _| permit.system().check_children())
}

fn may_start(permit: &Permit, invocation: &Invocation) -> Result<(), Refusal> {
    Ok(permit.system().check_any_program(&invocation.program, invocation.cwd.as_deref())?)
}

pub(super) fn link(mut interface: Interface<'_, Programs>) -> wasmtime::Result<()> {
    let waits = WaitKind::ForMachine;
    let runs = || Needs::machine(|permit, (given, _)| may_start(permit, given));
    interface.waiting("run", runs().wait_kind(waits), |permit, _, given| run(permit, given))?;
    interface.blocking("run-blocking", runs(), run)?;
    let needs = Needs::machine(|permit, (given,)| may_start(permit, given));
    interface.blocking("spawn", needs, |permit, (given,)| async move {
        permit.system_for_child().spawn(to_invocation(given)).await
    })?;
    interface.waiting("next-event", started().wait_kind(waits), |permit, _, (id,)| async move {
        permit.system().next_event(id).await.map(to_child_event)
    })?;
    let needs = started().wait_kind(waits);
    interface.waiting("write-input", needs, |permit, _, (child, data)| async move {
        permit.system().write_input(child, data).await
    })?;
    interface.immediate("close-input", started(), |permit, (child,)| {
        permit.system().close_input(child)
    })?;
    interface.immediate("kill", started(), |permit, (child, signal): (u32, String)| {
        permit.system().kill(child, &signal)
    })?;
    interface.immediate("release", started(), |permit, (child,)| permit.system().release(child))
}

pub(super) fn link_blocking(mut interface: Interface<'_, Programs>) -> wasmtime::Result<()> {
    interface.blocking("next-event", started(), next_event_within)?;
    interface.blocking("write-input", started(), |permit, (child, data)| async move {
        permit.system().write_input(child, data).await
    })
}

async fn next_event_within(
    permit: Permit,
    (child, milliseconds): (u32, u32),
) -> Result<Option<ChildEvent>, Refusal> {
    let system = permit.system();
    let longest = Duration::from_millis(milliseconds.into());
    let event = tokio::time::timeout(longest, system.next_event(child)).await;
    Ok(event.ok().transpose()?.map(to_child_event))
}

async fn run(permit: Permit, (given, input): (Invocation, Vec<u8>)) -> Result<Output, Refusal> {
    let programs::Output { status, out, err } =
        permit.system_for_child().run(to_invocation(given), input).await?;
    Ok(Output { status: to_exit_status(status), out, err })
}

fn to_invocation(invocation: Invocation) -> programs::Invocation {
    let Invocation { program, arguments, cwd, variables, timeout_ms } = invocation;
    let timeout = timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
    programs::Invocation { program, arguments, cwd, variables, timeout }
}

fn to_exit_status(status: programs::ExitStatus) -> ExitStatus {
    ExitStatus { code: status.code, signal: status.signal, timed_out: status.timed_out }
}

fn to_child_event(event: programs::ChildEvent) -> ChildEvent {
    match event {
        programs::ChildEvent::Out(data) => ChildEvent::Out(data),
        programs::ChildEvent::Err(data) => ChildEvent::Err(data),
        programs::ChildEvent::Exited(status) => ChildEvent::Exited(to_exit_status(status)),
    }
}
