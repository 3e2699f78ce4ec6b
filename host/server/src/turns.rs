//! The `turn/` methods.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use carrel_host::{Compaction, CompactionReason, Error, QueuedTurn, Session, ToolCall, Turn};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::call::{Params, Refusal, Reply, reply};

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

struct Running {
    turn: Turn,
    ended: CancellationToken,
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
        stages.into_values().for_each(Stage::end);
    }

    pub(crate) async fn call(
        self: &Arc<Self>,
        session: &Session,
        method: &str,
        params: &Params,
    ) -> Reply {
        let id = params.text("turn")?;
        match method {
            "turn/begin" => Box::pin(self.begin(session, id)).await,
            "turn/end" => {
                let stage = self.stages.lock().remove(&id);
                reply(stage.map(Stage::end))
            }
            _ => {
                let running = match self.stages.lock().get(&id) {
                    Some(Stage::Running(running)) => Arc::clone(running),
                    _ => return Err(Refusal::not_found("running turn", id)),
                };
                let work =
                    running.ended.run_until_cancelled(in_turn(&running.turn, method, params));
                work.await.unwrap_or_else(|| Err(Refusal::cancelled()))
            }
        }
    }

    async fn begin(self: &Arc<Self>, session: &Session, id: String) -> Reply {
        let ended = CancellationToken::new();
        let queued = {
            let mut stages = self.stages.lock();
            if matches!(stages.get(&id), Some(Stage::Beginning(_) | Stage::Running(_))) {
                return Err(Refusal::invalid(format!("the turn `{id}` has been begun already")));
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
            return Err(Refusal::cancelled());
        };
        let running = Arc::new(Running { turn: turn?, ended });
        self.stages.lock().insert(place.id.clone(), Stage::Running(running));
        reply(())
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

async fn in_turn(turn: &Turn, method: &str, params: &Params) -> Reply {
    match method {
        "turn/gate" => gate(turn, params).await,
        "turn/emit" => reply(turn.emit(&params.text("event")?, params.raw("payload")).await?),
        // Boxed, so that the two above stay small to move.
        _ => Box::pin(with_tools(turn, method, params)).await,
    }
}

async fn with_tools(turn: &Turn, method: &str, params: &Params) -> Reply {
    match method {
        "turn/prepareArguments" => {
            let mut call: ToolCall = params.get("call")?;
            turn.prepare_arguments(&mut call).await?;
            reply(call.input)
        }
        "turn/runTool" => {
            let call: ToolCall = params.get("call")?;
            check_input(call.input.is_object())?;
            reply(turn.run_tool(&call).await)
        }
        "turn/filterResult" => {
            reply(turn.filter_result(&params.get("call")?, params.get("result")?).await)
        }
        "turn/callTool" => reply(turn.call_tool(params.get("call")?).await),
        "turn/compact" => reply(turn.compact(compaction(params)?).await?),
        "turn/aborted" => {
            turn.aborted().await;
            reply(())
        }
        _ => Err(Refusal::unknown_method(method)),
    }
}

/// As [`Turn::gate`], but the arguments, which may be a whole file, pass through as text.
async fn gate(turn: &Turn, params: &Params) -> Reply {
    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Call<'a> {
        tool_call_id: String,
        tool_name: String,
        #[serde(borrow)]
        input: &'a RawValue,
        #[serde(skip_serializing_if = "Option::is_none")]
        parent_tool_call_id: Option<String>,
    }
    let call: Call<'_> = serde_json::from_str(params.raw("call").get())
        .map_err(|error| Refusal::invalid(format!("the parameter `call` is wrong: {error}")))?;
    check_input(call.input.get().starts_with('{'))?;
    let blocked =
        |error: Error| reply(json!({"block": true, "reason": format!("Blocked: {error}")}));
    match turn.emit("tool_call", &call).await.map(|outcome| outcome.result) {
        Err(error) => blocked(error),
        Ok(Some(mut verdict)) if verdict["block"] == true => {
            if verdict["reason"].as_str().is_none_or(str::is_empty) {
                verdict["reason"] = "Tool execution was blocked".into();
            }
            reply(verdict)
        }
        Ok(_) if turn.is_aborted() => blocked(Error::Aborted),
        Ok(verdict) => {
            let mut verdict = verdict.unwrap_or_default();
            verdict["block"] = Value::Bool(false);
            reply(verdict)
        }
    }
}

fn check_input(is_object: bool) -> Result<(), Refusal> {
    if !is_object {
        return Err(Refusal::invalid(
            "the `input` of `call` must be an object; parse it if it is JSON text",
        ));
    }
    Ok(())
}

pub(crate) fn compaction(params: &Params) -> Result<Compaction, Refusal> {
    let mut compaction =
        Compaction::new(match params.get::<Option<String>>("reason")?.as_deref() {
            None | Some("manual") => CompactionReason::Manual,
            Some("threshold") => CompactionReason::Threshold,
            Some("overflow") => CompactionReason::Overflow,
            Some(_) => {
                return Err(Refusal::invalid(
                    "`reason` must be `manual`, `threshold` or `overflow`",
                ));
            }
        });
    compaction.instructions = params.get("instructions")?;
    Ok(compaction)
}
