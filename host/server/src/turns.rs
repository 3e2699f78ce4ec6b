//! The `turn/` methods.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use carrel_host::{
    CompactionReason, Entry, Outcome, QueuedTurn, Session, SharedValue, ToolCall, ToolOutcome,
    ToolResult, Turn, Verdict,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::error::{Reply, RpcError};
use crate::method::{Method, Object, methods};
use crate::sharing::Sharing;

methods! {
    METHODS for turn: Running;

    /// Asks the gates whether a call may run. Treat an error as a block.
    "turn/gate"(call: ToolCall<&RawValue> as ToolCall) -> Verdict {
        check_input(call.input.get().starts_with('{'))?;
        turn.verdict(&call).await
    }

    /// Sends an event of this turn.
    "turn/emit"(event: String, payload: Option<&RawValue> as Option<Object>) -> Outcome<SharedValue> as Outcome {
        let payload = turn.sharing.payload(payload)?;
        turn.sharing.outcome(&event, &payload, turn.emit_shared(&event, &payload).await?)
    }

    /// Gives the arguments as the extension that provides the tool has mended them.
    "turn/prepareArguments"(call: ToolCall) -> Value {
        let mut call = call;
        turn.prepare_arguments(&mut call).await?;
        call.input
    }

    /// Runs an extension's tool, or else the agent's. It asks no gate. A failure is an error result.
    "turn/runTool"(call: ToolCall) -> ToolResult {
        check_input(call.input.is_object())?;
        turn.run_tool(&call).await
    }

    /// Passes a result through the `tool_result` handlers. After an error, withhold it.
    "turn/filterResult"(call: ToolCall, result: ToolResult) -> ToolResult {
        turn.filter_result(&call, result).await
    }

    /// Prepares, gates, runs and filters one call, with its `tool_execution_*` events.
    "turn/callTool"(call: ToolCall) -> ToolOutcome {
        turn.call_tool(call).await
    }

    /// As `session/compact`, within this turn.
    "turn/compact"(; ..compaction: Compaction) -> Option<Entry> {
        turn.compact(compaction.into()).await?
    }

    /// Answers when the turn is aborted.
    "turn/aborted"() -> () {
        turn.aborted().await;
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Compaction {
    /// By default it is `manual`.
    reason: Option<CompactionReason>,
    /// What the summary should keep.
    instructions: Option<String>,
}

impl From<Compaction> for carrel_host::Compaction {
    fn from(given: Compaction) -> carrel_host::Compaction {
        let mut compaction = carrel_host::Compaction::new(given.reason.unwrap_or_default());
        compaction.instructions = given.instructions;
        compaction
    }
}

/// A session's turns, by the client's names for them.
#[derive(Default)]
pub(crate) struct Turns {
    stages: Mutex<HashMap<String, Stage>>,
    last_queued: AtomicU64,
}

enum Stage {
    /// An extension asked for it.
    Queued(QueuedTurn),
    Beginning(CancellationToken),
    Running(Arc<Running>),
}

pub(crate) struct Running {
    turn: Turn,
    sharing: Arc<Sharing>,
    ended: CancellationToken,
}

impl Deref for Running {
    type Target = Turn;

    fn deref(&self) -> &Turn {
        &self.turn
    }
}

/// Ends a turn when dropped, unless it has gone on to its next stage.
pub(crate) struct Place {
    pub(crate) id: String,
    turns: Weak<Turns>,
    is_unclaimed: fn(&Stage) -> bool,
}

impl Place {
    fn forget(mut self) {
        self.turns = Weak::new();
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Some(turns) = self.turns.upgrade() {
            let mut stages = turns.stages.lock();
            if stages.get(&self.id).is_some_and(self.is_unclaimed) {
                stages.remove(&self.id);
            }
        }
    }
}

impl Turns {
    pub(crate) fn queue(self: &Arc<Self>, turn: QueuedTurn) -> Place {
        let id = format!("queued-{}", self.last_queued.fetch_add(1, Relaxed) + 1);
        self.stages.lock().insert(id.clone(), Stage::Queued(turn));
        Place {
            id,
            turns: Arc::downgrade(self),
            is_unclaimed: |stage| matches!(stage, Stage::Queued(_)),
        }
    }

    /// A running turn keeps its session, which keeps these.
    pub(crate) fn end_all(&self) {
        let stages = std::mem::take(&mut *self.stages.lock());
        for stage in stages.into_values() {
            stage.end();
        }
    }

    pub(crate) fn end(&self, id: &str) {
        let stage = self.stages.lock().remove(id);
        if let Some(stage) = stage {
            stage.end();
        }
    }

    /// Runs a method of a turn, until that turn is ended.
    pub(crate) async fn call(
        &self,
        id: &str,
        method: &Method<Running>,
        params: &RawValue,
    ) -> Reply {
        let running = match self.stages.lock().get(id) {
            Some(Stage::Running(running)) => Arc::clone(running),
            _ => return Err(RpcError::not_found("running turn", id)),
        };
        let reply = running.ended.run_until_cancelled((method.run)(&running, params));
        reply.await.unwrap_or_else(|| Err(RpcError::cancelled()))
    }

    pub(crate) async fn begin(
        self: &Arc<Self>,
        session: &Session,
        sharing: &Arc<Sharing>,
        id: String,
    ) -> Result<(), RpcError> {
        let ended = CancellationToken::new();
        let queued = {
            let mut stages = self.stages.lock();
            if matches!(stages.get(&id), Some(Stage::Beginning(_) | Stage::Running(_))) {
                return Err(RpcError::invalid(format!("the turn `{id}` has been begun already")));
            }
            stages.insert(id.clone(), Stage::Beginning(ended.clone()))
        };
        let is_unclaimed = |stage: &Stage| matches!(stage, Stage::Beginning(_));
        let place = Place { id, turns: Arc::downgrade(self), is_unclaimed };
        let turn = ended.run_until_cancelled(async {
            match queued {
                Some(Stage::Queued(turn)) => turn.begin().await,
                _ => session.turn().await,
            }
        });
        let Some(turn) = turn.await.filter(|_| !ended.is_cancelled()) else {
            // Its name is free again, and may be another turn's by now.
            place.forget();
            return Err(RpcError::cancelled());
        };
        let running = Arc::new(Running { turn: turn?, sharing: Arc::clone(sharing), ended });
        self.stages.lock().insert(place.id.clone(), Stage::Running(running));
        Ok(())
    }
}

impl Stage {
    fn end(self) {
        match self {
            Stage::Queued(_) => {}
            Stage::Beginning(ended) => ended.cancel(),
            Stage::Running(running) => running.ended.cancel(),
        }
    }
}

pub(crate) fn check_input(is_object: bool) -> Result<(), RpcError> {
    if !is_object {
        return Err(RpcError::invalid(
            "the `input` of `call` must be an object; parse it if it is JSON text",
        ));
    }
    Ok(())
}
