//! The feeds that an instance has open, and the imports that open them: model streams and subagents.

use std::collections::HashMap;

use carrel_contract::capability::Capability::{AgentSpawn, Model, SessionStatus};
use carrel_contract::error::AgentError;
use carrel_contract::json;
use carrel_contract::limits::Limit;
use carrel_contract::redact::redact;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::{WaitKind, Weigh};
use carrel_runtime::instance::Quota;
use carrel_runtime::wit::models::ModelRequest;
use carrel_runtime::wit::types::Origin;
use parking_lot::Mutex;
use serde_json::Value;

use super::models::{checked_request, overhead};
use crate::session::{
    self, Feed, Interface, Lease, ServiceState, SubagentLimits, SubagentWork, Subagents, UsesAgent,
};

#[derive(Default)]
pub(super) struct Feeds(Mutex<Table>);

/// A feed that is being read is out of the table, so that a read which is dropped closes it.
#[derive(Default)]
struct Table {
    open: HashMap<u32, Open>,
    last_id: u32,
    is_closed: bool,
}

struct Open {
    feed: Box<dyn Feed>,
    /// A place in the queue, and room for the request that the agent keeps meanwhile.
    _share: [Lease; 2],
}

impl UsesAgent for Feeds {}

impl ServiceState for Feeds {
    fn close(&self) {
        let mut table = self.0.lock();
        table.is_closed = true;
        let open = std::mem::take(&mut table.open);
        // Dropping a feed runs the embedder's code.
        drop(table);
        drop(open);
    }
}

impl Feeds {
    fn put(&self, id: Option<u32>, open: Open) -> Result<u32, Refusal> {
        let mut table = self.0.lock();
        if table.is_closed {
            return Err(Refusal::Stale);
        }
        let id = id.unwrap_or_else(|| {
            table.last_id = table.last_id.wrapping_add(1);
            table.last_id
        });
        table.open.insert(id, open);
        Ok(id)
    }

    fn take(&self, id: u32) -> Option<Open> {
        self.0.lock().open.remove(&id)
    }
}

type Permit = session::Permit<Feeds>;
type Needs<Arguments> = session::Needs<Feeds, Arguments>;

pub(super) fn link(mut interface: Interface<'_, Feeds>) -> wasmtime::Result<()> {
    let needs = Needs::capability(SessionStatus).wait_kind(WaitKind::ForAnswer);
    interface.waiting("read-feed", needs, read)?;
    interface.immediate("close-feed", Needs::capability(SessionStatus), |permit, (id,): (u32,)| {
        drop(permit.state(Feeds::default).take(id));
        Ok(())
    })
}

pub(super) fn link_model_streams(mut interface: Interface<'_, Feeds>) -> wasmtime::Result<()> {
    interface.blocking(
        "open-model-stream",
        Needs::capability(Model).rate(Limit::MessageRate),
        |permit, (request,): (ModelRequest,)| async move {
            let streams = permit.agent().model_streams();
            let streams = streams.ok_or_else(|| AgentError::unsupported("streaming a model"))?;
            let share = share(&permit, request.weight() + overhead(&request))?;
            let request = checked_request(&permit, request)?;
            keep(&permit, streams.open(permit.extension(), request).await?, share)
        },
    )
}

fn spawns<Arguments>() -> Needs<Arguments> {
    Needs::capability(AgentSpawn).rate(Limit::MessageRate)
}

pub(super) fn link_subagents(mut interface: Interface<'_, Feeds>) -> wasmtime::Result<()> {
    interface.blocking("get-inheritance", spawns(), |permit, (folder,): (String,)| async move {
        let mut inheritance = subagents(&permit)?.inheritance(permit.extension(), &folder).await?;
        if let Some(settings) = inheritance.get_mut("settings") {
            redact(settings);
        }
        json::write(&inheritance, permit.limits(), "what a subagent inherits")
    })?;
    interface.blocking("start-subagent", spawns(), |permit, (task,): (String,)| async move {
        let share = share(&permit, task.len() + json::overhead(&task))?;
        let task = json::parse_object(&task, permit.limits(), "the task")?.into();
        begin(&permit, SubagentWork::Task { task }, share).await
    })?;
    interface.blocking(
        "open-subagent-request",
        spawns(),
        |permit, (request,): (ModelRequest,)| async move {
            let share = share(&permit, request.weight() + overhead(&request))?;
            let request = checked_request(&permit, request)?;
            begin(&permit, SubagentWork::Request { request }, share).await
        },
    )?;
    interface.blocking(
        "open-subagent-tool",
        spawns(),
        |permit, (call,): (String,)| async move {
            // The session's gates may be this instance's own.
            permit.require_overlap()?;
            let share = share(&permit, call.len() + json::overhead(&call))?;
            let call = json::parse_object(&call, permit.limits(), "the tool call")?.into();
            begin(&permit, SubagentWork::Tool { call }, share).await
        },
    )?;
    let needs = Needs::capability(SessionStatus).before_start();
    interface.blocking("get-assignment", needs, |permit, ()| async move {
        let Some(subagents) = permit.agent().subagents() else { return Ok(None) };
        Ok(subagents.assignment().await?.as_ref().map(Value::to_string))
    })
}

fn subagents(permit: &Permit) -> Result<&dyn Subagents, AgentError> {
    permit.agent().subagents().ok_or_else(|| AgentError::unsupported("subagents"))
}

fn share(permit: &Permit, size: usize) -> Result<[Lease; 2], Refusal> {
    let place = permit.lease(Quota::Queue, 1)?;
    Ok([place, permit.lease(Quota::QueueSize, size)?])
}

async fn begin(permit: &Permit, work: SubagentWork, share: [Lease; 2]) -> Result<u32, Refusal> {
    let limits = SubagentLimits {
        depth: permit.limits().get(Limit::SubagentDepth),
        running: permit.limits().get(Limit::Subagents),
        tokens: permit.limits().get(Limit::SubagentTokens),
    };
    keep(permit, subagents(permit)?.open(permit.extension(), work, limits).await?, share)
}

fn keep(permit: &Permit, feed: Box<dyn Feed>, share: [Lease; 2]) -> Result<u32, Refusal> {
    permit.state(Feeds::default).put(None, Open { feed, _share: share })
}

async fn read(permit: Permit, _: Origin, (id,): (u32,)) -> Result<Option<String>, Refusal> {
    let feeds = permit.state(Feeds::default);
    let missing = || Refusal::invalid("that feed is closed, or is being read");
    let mut open = feeds.take(id).ok_or_else(missing)?;
    let Some(events) = open.feed.read().await? else { return Ok(None) };
    let events = json::write(&events, permit.limits(), "the feed's events")?;
    feeds.put(Some(id), open)?;
    Ok(Some(events))
}
