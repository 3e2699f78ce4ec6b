//! Compacting the history, and moving within it. Neither ends the epoch.

use std::collections::{HashMap, HashSet};

use carrel_contract::error::{AgentError, Error};
use carrel_contract::event::Outcome;
use carrel_contract::value::SharedValue;
use serde_json::{Value, json};

use super::Session;
use super::dispatch::Dispatch;
use super::schedule::Kind;
use super::turn::Turn;
use crate::types::{Compaction, CompactionReason, Entry, Selection};

impl Session {
    /// Waits its place among the turns, and has the agent compact the history, with the
    /// `session_*compact*` events. Gives the new entry, or none if an extension cancelled it.
    pub async fn compact(&self, compaction: Compaction) -> Result<Option<Entry>, Error> {
        self.turn().await?.compact(compaction).await
    }

    /// Waits its place among the turns, and moves the leaf to another entry, with the `session_*tree`
    /// events. `options` is Pi's `{summarize, customInstructions, replaceInstructions, label}`. Gives
    /// false if an extension cancelled it.
    pub async fn navigate(&self, target_id: &str, options: Value) -> Result<bool, Error> {
        let hold = self.shared().hold(Kind::Exclusive).await?;
        navigate(Dispatch::held(self.shared(), &hold.claim)?, target_id, options).await
    }
}

impl Turn {
    /// As [`Session::compact`], in the middle of this turn.
    pub async fn compact(&self, compaction: Compaction) -> Result<Option<Entry>, Error> {
        compact(self.dispatch()?, &compaction).await
    }
}

pub(super) async fn compact(
    dispatch: Dispatch<'_>,
    compaction: &Compaction,
) -> Result<Option<Entry>, Error> {
    let reason = compaction.reason;
    let instructions = compaction.instructions.as_deref();
    let will_retry = reason == CompactionReason::Overflow;
    let mut ending = json!({"reason": reason, "willRetry": will_retry, "fromExtension": false});
    let compacted = async {
        let agent = &dispatch.session.agent;
        let mut supplied = None;
        if dispatch.is_subscribed("session_before_compact") {
            let preparation = agent.prepare_compaction().await?;
            let branch = agent.entries(Selection::Branch).await?;
            let mut payload =
                json!({"preparation": preparation, "reason": reason, "willRetry": will_retry});
            if let Some(instructions) = instructions {
                payload["customInstructions"] = instructions.into();
            }
            let payload = with(payload, "branchEntries", list(&branch));
            let mut outcome = dispatch.send_shared("session_before_compact", payload).await?;
            if outcome.is_cancelled() {
                return Ok(None);
            }
            supplied = outcome.take("compaction");
            if supplied.is_none() {
                refuse_edited_preparation(&outcome)?;
            }
        }
        ending["fromExtension"] = supplied.is_some().into();
        unless_aborted(dispatch, agent.compact(instructions, supplied))
            .await?
            .map(Some)
            .map_err(Error::from)
    };
    let compacted = compacted.await;
    match &compacted {
        Ok(Some(entry)) => {
            let ending = with(ending, "compactionEntry", entry.shared().clone());
            // The compaction stands, even if the epoch has ended before anyone could hear of it.
            drop(dispatch.send_shared("session_compact", ending).await);
        }
        failed => {
            ending["aborted"] = matches!(failed, Ok(None) | Err(Error::Aborted)).into();
            if let Err(error @ Error::Agent(_)) = failed {
                ending["errorMessage"] = error.to_string().into();
            }
            drop(dispatch.send("session_compact_failed", &ending).await);
        }
    }
    compacted
}

pub(super) async fn navigate(
    dispatch: Dispatch<'_>,
    target_id: &str,
    mut options: Value,
) -> Result<bool, Error> {
    let agent = &dispatch.session.agent;
    let entries = agent.entries(Selection::All).await?;
    let by_id: HashMap<&str, &Entry> = entries.iter().map(|entry| (entry.id(), entry)).collect();
    let find = |id: &str| by_id.get(id).copied();
    let target = find(target_id).ok_or_else(|| Error::not_found("entry", target_id))?;
    let old_leaf = agent.leaf_id().await?;
    if old_leaf.as_deref() == Some(target_id) {
        return Ok(true);
    }
    let ancestry =
        std::iter::successors(Some(target), |entry| find(entry.parent_id()?)).take(entries.len());
    let ancestry: HashSet<&str> = ancestry.map(Entry::id).collect();
    let branch = agent.entries(Selection::Branch).await?;
    let (shared, left) =
        branch.split_at(branch.iter().take_while(|entry| ancestry.contains(entry.id())).count());
    if !options.is_object() {
        options = json!({});
    }
    let mut preparation = json!({
        "targetId": target_id,
        "oldLeafId": old_leaf,
        "commonAncestorId": shared.last().map(Entry::id),
        "userWantsSummary": options["summarize"] == true,
    });
    const OVERRIDABLE: [&str; 3] = ["customInstructions", "replaceInstructions", "label"];
    for name in OVERRIDABLE.into_iter().filter(|name| !options[name].is_null()) {
        preparation[name] = options[name].clone();
    }
    let preparation = with(preparation, "entriesToSummarize", list(left));
    let payload = SharedValue::object([("preparation", preparation)]);
    let mut outcome = dispatch.send_shared("session_before_tree", payload).await?;
    if outcome.is_cancelled() {
        return Ok(false);
    }
    for (name, value) in OVERRIDABLE.map(|name| (name, outcome.take(name))) {
        if let Some(value) = value {
            options[name] = value;
        }
    }
    let summary = outcome.take("summary").filter(|_| options["summarize"] == true);
    if summary.is_none() && options["summarize"] == true {
        refuse_edited_preparation(&outcome)?;
    }
    let from_extension = summary.is_some();
    unless_aborted(dispatch, agent.navigate(target_id, &options, summary)).await??;
    let new_leaf = agent.leaf_id().await?;
    let mut payload = json!({"newLeafId": new_leaf, "oldLeafId": old_leaf});
    if let Some(id) = new_leaf.filter(|id| find(id).is_none())
        && let Some(entry) =
            agent.entry(&id).await?.filter(|entry| entry.kind() == "branch_summary")
    {
        payload["fromExtension"] = from_extension.into();
        let payload = with(payload, "summaryEntry", entry.shared().clone());
        drop(dispatch.send_shared("session_tree", payload).await);
    } else {
        drop(dispatch.send("session_tree", &payload).await);
    }
    Ok(true)
}

/// The agent's work for this claim, which must not go on into another epoch.
async fn unless_aborted<T>(
    dispatch: Dispatch<'_>,
    work: impl Future<Output = T>,
) -> Result<T, Error> {
    dispatch.check_live()?;
    dispatch.abort().ok_or(Error::Aborted)?.unless(work).await.ok_or(Error::Aborted)
}

/// An [`Agent`](crate::Agent) summarises from its own history, so the edit would be lost.
fn refuse_edited_preparation(outcome: &Outcome) -> Result<(), Error> {
    if outcome.result.as_ref().is_some_and(|result| result.get("preparation").is_some()) {
        return Err(AgentError::unsupported("summarising text that an extension has edited").into());
    }
    Ok(())
}

/// The object `fields`, with one more.
fn with(fields: Value, name: &str, value: SharedValue) -> SharedValue {
    let mut members = SharedValue::from(fields).members();
    members.push((name.into(), value));
    SharedValue::object(members)
}

fn list(entries: &[Entry]) -> SharedValue {
    SharedValue::list(entries.iter().map(|entry| entry.shared().clone()))
}
