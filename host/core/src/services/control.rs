//! Replacing, compacting and stopping the session.

use std::sync::Arc;

use carrel_contract::capability::Capability::{ContextEdit, SessionControl, SessionWrite};
use carrel_contract::error::Error;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_runtime::wit::ContextHandle;
use carrel_runtime::wit::control::{Outcome, Position};
use carrel_runtime::wit::types::Origin;
use serde_json::Value;
use tokio::sync::oneshot;
use wasmtime::component::Resource;

use crate::agent::Request;
use crate::checkpoint::{
    self, AgentAccess, Interface, Needs, Permit, Quota, SessionAccess, WaitKind,
};
use crate::instance::{Fault, Role};
use crate::session::{
    Compaction, CompactionReason, Epoch, ForkPosition, Kind, Replaced, Replacement, Validity,
    WhenBusy,
};

/// What a new, fork or switch counts for in the history, since the agent keeps the session left.
const SESSION_COST: usize = 16 * 1024;

fn control<Arguments>() -> Needs<Arguments> {
    Needs::capability(SessionControl).rate(Limit::MessageRate)
}

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    let across = WaitKind::AcrossEpochs;
    interface.waiting("reload", control().wait_kind(across), |permit, origin, ()| {
        replace(permit, origin, Replacement::Reload)
    })?;
    interface.waiting(
        "new-session",
        control().wait_kind(across),
        |permit, origin, (parent,)| replace(permit, origin, Replacement::New { parent }),
    )?;
    interface.waiting(
        "fork",
        control().wait_kind(across),
        |permit, origin, (entry_id, position): (_, Position)| {
            let position =
                if position == Position::Before { ForkPosition::Before } else { ForkPosition::At };
            replace(permit, origin, Replacement::Fork { entry_id, position })
        },
    )?;
    interface.waiting(
        "switch-session",
        control().wait_kind(across),
        |permit, origin, (target,)| replace(permit, origin, Replacement::Switch { target }),
    )?;
    interface.waiting("compact", control(), compact)?;
    interface.waiting("navigate-tree", control(), navigate)?;
    interface.immediate("abort", control(), |permit, ()| {
        permit.session().abort_turn();
        permit.agent().abort();
        Ok(())
    })?;
    interface.immediate("shutdown", control(), |permit, ()| Ok(permit.agent().shutdown()?))
}

async fn replace(
    permit: Permit,
    origin: Origin,
    replacement: Replacement,
) -> Result<Outcome, Refusal> {
    let (session, is_reload) = (permit.session(), replacement == Replacement::Reload);
    if !is_reload {
        permit.lease(Quota::HistorySize, SESSION_COST)?.spend();
    }
    let command =
        permit.command(origin.call).filter(|_| permit.instance().extension().overlaps_calls);
    let suspension = command.map(|command| session.suspend(command));
    let request =
        Request::Replace { replacement: replacement.clone(), awaited: suspension.is_some() };
    let (replaced, epoch) = match permit.agent().take_over(permit.extension(), &request).await? {
        Some(_) if suspension.is_none() => return Ok(Outcome::Queued),
        Some(answer) if answer["cancelled"] == true => return Ok(Outcome::Vetoed),
        Some(_) => (Replaced::Done, session.epoch()),
        None => {
            let verdict =
                session.order(replacement, WhenBusy::Wait, Some(permit.epoch()))?.verdict();
            if suspension.is_none() {
                return in_background(&permit, verdict).map(|_| Outcome::Queued);
            }
            verdict.await?
        }
    };
    Ok(match replaced {
        Replaced::Vetoed => Outcome::Vetoed,
        _ if is_reload => Outcome::Done(None),
        _ => Outcome::Done(successor(&permit, &epoch, origin.call)?),
    })
}

/// Gives a command a context for `epoch`, with the grants that its extension has in both.
fn successor(
    permit: &Permit,
    epoch: &Arc<Epoch>,
    call: u32,
) -> Result<Option<Resource<ContextHandle>>, Refusal> {
    let Some(slot) = epoch.slot(permit.extension()) else { return Ok(None) };
    let make = || {
        let permissions = permit.permissions().intersect(slot.extension.permissions());
        checkpoint::context(permit.session(), epoch, Arc::new(permissions))
    };
    permit.successor(call, |context| Arc::ptr_eq(&context.epoch, epoch), make).map(Some)
}

async fn compact(
    permit: Permit,
    origin: Origin,
    (instructions,): (Option<String>,),
) -> Result<Option<String>, Refusal> {
    // They decide what the summary says.
    if instructions.as_ref().is_some_and(|instructions| !instructions.is_empty()) {
        permit.permissions().require(ContextEdit)?;
        permit.used(ContextEdit.into());
    }
    let in_turn = permit.instance().with_role(origin.call, |role| {
        matches!(role, Some(Role::Handler | Role::Tool(..) | Role::Job(_)))
    });
    let awaited = !in_turn && permit.instance().extension().overlaps_calls;
    let request = Request::Compact { instructions: instructions.clone(), awaited };
    if let Some(entry) = permit.agent().take_over(permit.extension(), &request).await? {
        return Ok(awaited.then(|| readable(&permit, &entry)));
    }
    let session = Arc::clone(permit.session());
    let place = session.claim(
        Kind::Exclusive,
        Validity::Epoch(permit.epoch().number),
        permit.command(origin.call).as_ref(),
    );
    let size = permit.lease(Quota::QueueSize, instructions.as_ref().map_or(0, String::len))?;
    let compacted = in_background(&permit, async move {
        let _size = size;
        session.compact(place, &Compaction { instructions, reason: CompactionReason::Manual }).await
    })?;
    if !awaited {
        return Ok(None);
    }
    let entry = compacted.await.map_err(|_| Refusal::Stale)??;
    let entry = entry.ok_or(Refusal::Failed {
        code: "vetoed",
        message: "an extension cancelled the compaction".to_owned(),
    })?;
    Ok(Some(readable(&permit, &serde_json::to_value(entry).map_err(Refusal::invalid)?)))
}

/// A compaction's summary is history, and takes `session.read`.
fn readable(permit: &Permit, entry: &Value) -> String {
    if permit.permissions().has(crate::Capability::SessionRead) {
        return entry.to_string();
    }
    serde_json::json!({"type": entry["type"], "id": entry["id"]}).to_string()
}

async fn navigate(
    permit: Permit,
    origin: Origin,
    (target_id, options): (String, String),
) -> Result<bool, Refusal> {
    permit.require_overlap()?;
    let mut options = json::parse_object(&options, permit.limits(), "the options")?;
    options.retain(|_, value| !value.is_null());
    for (option, capability) in [("customInstructions", ContextEdit), ("label", SessionWrite)] {
        if options.contains_key(option) {
            permit.permissions().require(capability)?;
            permit.used(capability.into());
        }
    }
    let options = Value::Object(options);
    let request = Request::Navigate { target_id: target_id.clone(), options: options.clone() };
    if let Some(answer) = permit.agent().take_over(permit.extension(), &request).await? {
        return Ok(answer["cancelled"] != true);
    }
    let session = Arc::clone(permit.session());
    // Its hold on the epoch could keep a replacement waiting, and this behind that.
    if permit.instance().with_role(origin.call, |role| matches!(role, Some(Role::Job(_)))) {
        return Err(Refusal::invalid("a hook cannot move in the history; use a command"));
    }
    if !session.is_idle() {
        return Err(Error::Busy("a turn is running; wait for idle first").into());
    }
    let place = session.claim(
        Kind::Exclusive,
        Validity::Epoch(permit.epoch().number),
        permit.command(origin.call).as_ref(),
    );
    let moved =
        in_background(&permit, async move { session.navigate(place, &target_id, options).await })?;
    Ok(moved.await.map_err(|_| Refusal::Stale)??)
}

/// Runs work that must finish even if its asker traps. A failure that nobody awaits is reported.
fn in_background<T: Send + 'static>(
    permit: &Permit,
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<oneshot::Receiver<Result<T, Error>>, Refusal> {
    let (place, asker, (sender, receiver)) =
        (permit.lease(Quota::Queue, 1)?, permit.clone(), oneshot::channel());
    permit.session().runtime.spawn(async move {
        let _place = place;
        match sender.send(work.await) {
            Err(Err(Error::Disposed | Error::Stale | Error::Aborted)) => {}
            Err(Err(error)) => drop(
                asker.instance().fail(asker.operation(), Fault::new(FailureKind::Threw, error)),
            ),
            _ => {}
        }
    });
    Ok(receiver)
}
