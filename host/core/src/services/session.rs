//! The session's state and its name.

use carrel_contract::capability::Capability::{SessionRead, SessionStatus, SessionWrite};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::session::Info;
use carrel_runtime::wit::types::Origin;

use crate::session::{self, CallKind, Interface, UsesAgent, UsesSchedule};

pub(super) struct SessionState;

impl UsesAgent for SessionState {}
impl UsesSchedule for SessionState {}

type Permit = session::Permit<SessionState>;
type Needs<Arguments> = session::Needs<SessionState, Arguments>;

pub(super) fn link(mut interface: Interface<'_, SessionState>) -> wasmtime::Result<()> {
    interface.immediate("get-info", Needs::capability(SessionStatus).before_start(), get_info)?;
    interface.immediate("is-idle", Needs::capability(SessionStatus), |permit, ()| {
        Ok(permit.is_idle())
    })?;
    interface.waiting("wait-for-idle", Needs::capability(SessionStatus), wait_for_idle)?;
    interface.blocking(
        "has-pending-messages",
        Needs::capability(SessionStatus),
        |permit, ()| async move { Ok(permit.agent().has_pending_messages().await?) },
    )?;
    interface.blocking(
        "get-context-usage",
        Needs::capability(SessionStatus),
        |permit, ()| async move {
            Ok(permit.agent().context_usage().await?.map(|usage| usage.to_string()))
        },
    )?;
    interface.immediate("get-session-name", Needs::capability(SessionRead), |permit, ()| {
        Ok(permit.agent().name())
    })?;
    interface.immediate(
        "set-session-name",
        Needs::capability(SessionWrite).rate(Limit::RenameRate),
        set_session_name,
    )
}

fn get_info(permit: &Permit, (): ()) -> Result<Info, Refusal> {
    let info = permit.agent().info();
    Ok(Info {
        id: info.id,
        cwd: permit.cwd().to_string_lossy().into_owned(),
        file: info.file,
        mode: info.mode,
        has_ui: info.has_ui,
        project_trusted: info.project_trusted,
        epoch: permit.epoch_number(),
    })
}

async fn wait_for_idle(permit: Permit, origin: Origin, (): ()) -> Result<(), Refusal> {
    if permit.call_kind(origin.call) == CallKind::Tool {
        return Err(Refusal::invalid(
            "a tool cannot wait for the agent to be idle, because the agent is waiting for it",
        ));
    }
    if !permit.is_idle() {
        permit.require_overlap()?;
    }
    Ok(permit.wait_for_idle().await?)
}

fn set_session_name(permit: &Permit, (name,): (String,)) -> Result<(), Refusal> {
    if name.len() > permit.limits().count(Limit::TextSize) {
        return Err(Refusal::limit(permit.limits(), Limit::TextSize, "the name is too long"));
    }
    permit.lease(Quota::HistorySize, name.len())?.spend();
    permit.rename(&name);
    Ok(())
}
