//! Replacing, compacting and stopping the session.

use carrel_contract::capability::Capability::{
    ContextEdit, SessionControl, SessionRead, SessionWrite,
};
use carrel_contract::error::Error;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::control::{Outcome, Position};
use carrel_runtime::wit::types::Origin;
use serde_json::Value;

use crate::session::{self, CallKind, Interface, UsesAgent, UsesSchedule};
use crate::types::{Compaction, CompactionReason, ForkPosition, Replaced, Replacement, Request};

pub(super) struct Control;

impl UsesAgent for Control {}
impl UsesSchedule for Control {}

type Permit = session::Permit<Control>;
type Needs<Arguments> = session::Needs<Control, Arguments>;

/// What a new, fork or switch counts for in the history, since the agent keeps the session left.
const SESSION_COST: usize = 16 * 1024;

fn control<Arguments>() -> Needs<Arguments> {
    Needs::capability(SessionControl).rate(Limit::MessageRate)
}

pub(super) fn link(mut interface: Interface<'_, Control>) -> wasmtime::Result<()> {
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
        permit.abort_turn();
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
    let is_reload = replacement == Replacement::Reload;
    if !is_reload {
        permit.lease(Quota::HistorySize, SESSION_COST)?.spend();
    }
    let suspension = permit.suspend(origin.call);
    let request =
        Request::Replace { replacement: replacement.clone(), awaited: suspension.is_some() };
    let (replaced, epoch) = match permit.agent().take_over(permit.extension(), &request).await? {
        Some(_) if suspension.is_none() => return Ok(Outcome::Queued),
        Some(answer) if answer["cancelled"] == true => return Ok(Outcome::Vetoed),
        Some(_) => (Replaced::Done, permit.current_epoch()),
        None => {
            let verdict = permit.replace(replacement)?;
            if suspension.is_none() {
                return permit.in_background(verdict).map(|_| Outcome::Queued);
            }
            verdict.await?
        }
    };
    Ok(match replaced {
        Replaced::Vetoed => Outcome::Vetoed,
        _ if is_reload => Outcome::Done(None),
        _ => Outcome::Done(permit.successor(origin.call, &epoch)?),
    })
}

async fn compact(
    permit: Permit,
    origin: Origin,
    (instructions,): (Option<String>,),
) -> Result<Option<String>, Refusal> {
    // They decide what the summary says.
    if instructions.as_ref().is_some_and(|instructions| !instructions.is_empty()) {
        permit.ask_for(ContextEdit).await?;
    }
    // Any other call may be part of the turn that the compaction has to wait for.
    let is_outside_turn =
        matches!(permit.call_kind(origin.call), CallKind::Command | CallKind::None);
    let awaited = is_outside_turn && permit.overlaps_calls();
    let request = Request::Compact { instructions: instructions.clone(), awaited };
    if let Some(entry) = permit.agent().take_over(permit.extension(), &request).await? {
        return Ok(awaited.then(|| readable(&permit, &entry)));
    }
    let size = permit.lease(Quota::QueueSize, instructions.as_ref().map_or(0, String::len))?;
    let compaction =
        permit.compact(origin.call, Compaction { instructions, reason: CompactionReason::Manual });
    let compacted = permit.in_background(async move {
        let _size = size;
        compaction.await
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
    if permit.permissions().has(SessionRead) {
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
            permit.ask_for(capability).await?;
        }
    }
    let options = Value::Object(options);
    let request = Request::Navigate { target_id: target_id.clone(), options: options.clone() };
    if let Some(answer) = permit.agent().take_over(permit.extension(), &request).await? {
        return Ok(answer["cancelled"] != true);
    }
    // Its hold on the epoch could keep a replacement waiting, and this behind that.
    if permit.call_kind(origin.call) == CallKind::Job {
        return Err(Refusal::invalid("a hook cannot move in the history; use a command"));
    }
    if !permit.is_idle() {
        return Err(Error::Busy("a turn is running; wait for idle first").into());
    }
    let moved = permit.in_background(permit.navigate(origin.call, target_id, options))?;
    Ok(moved.await.map_err(|_| Refusal::Stale)??)
}
