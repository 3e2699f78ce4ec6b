//! A tool call: prepare, gate, run, filter.

use std::sync::Arc;

use carrel_contract::capability::printable;
use carrel_contract::error::Error;
use carrel_contract::event::{Outcome, TOOL_CALL, TOOL_RESULT};
use carrel_contract::json;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_runtime::instance::{Fault, Request};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::dispatch::Dispatch;
use super::epoch::Slot;
use super::role::{Progress, Role};
use super::schedule::Claim;
use super::turn::Turn;
use super::{Call, Lease, Session, Shared};
use crate::types::{Blocked, ToolCall, ToolOutcome, ToolResult, Verdict};

/// The fields of a [`ToolResult`].
const RESULT_FIELDS: &[&str] =
    &["content", "details", "structuredContent", "usage", "isError", "terminate"];

impl Turn {
    /// Does all of one tool call, with its `tool_execution_*` events: [`Turn::prepare_arguments`],
    /// [`Turn::gate`], [`Turn::run_tool`] and [`Turn::filter_result`]. Every failure becomes an error
    /// result.
    pub async fn call_tool(&self, call: ToolCall) -> ToolOutcome {
        call_tool(self.session().shared(), &self.hold.claim, call).await
    }

    /// Lets the extension that provides the tool mend the model's arguments, if it offers to.
    pub async fn prepare_arguments(&self, call: &mut ToolCall) -> Result<(), Error> {
        self.dispatch()?.prepare_arguments(call).await
    }

    /// Asks the gates, which may rewrite the arguments. Whatever goes wrong, the call is blocked.
    pub async fn gate(&self, call: &mut ToolCall) -> Result<(), Blocked> {
        self.dispatch().map_err(Blocked::because)?.gate_call(call).await
    }

    /// As [`Turn::gate`], and leaves the call as it is. Its arguments may be any JSON object, such as
    /// a whole file that has not been parsed.
    pub async fn verdict(&self, call: &ToolCall<impl Serialize + Sync>) -> Verdict {
        match self.dispatch() {
            Ok(dispatch) => dispatch.verdict(dispatch.send(TOOL_CALL, call).await),
            Err(error) => Verdict::failed(error),
        }
    }

    /// Runs an extension's tool or, if none has that name, [the agent's](crate::Agent::run_tool). It
    /// asks no gate. Partial results go to [`Agent::progress`](crate::Agent::progress).
    pub async fn run_tool(&self, call: &ToolCall) -> ToolResult {
        let run = async { self.dispatch()?.run_tool(call, None).await };
        run.await.unwrap_or_else(|error| ToolResult::error(error.to_string()))
    }

    /// Passes a result through the `tool_result` handlers. If a filter fails, it is withheld.
    pub async fn filter_result(&self, call: &ToolCall, result: ToolResult) -> ToolResult {
        let filter = async { self.dispatch()?.filter_result(call, result).await };
        filter.await.unwrap_or_else(withheld)
    }
}

impl Session {
    /// As [`Turn::verdict`], for an agent that runs its own turns and holds none here. Treat an error
    /// as a block.
    pub async fn verdict(&self, call: &ToolCall<impl Serialize + Sync>) -> Result<Verdict, Error> {
        self.emit(TOOL_CALL, call).await.map(Verdict::of)
    }
}

impl Verdict {
    fn of(mut outcome: Outcome) -> Verdict {
        let block = outcome.take("block").is_some_and(|block| block == true);
        let terminate =
            block && outcome.take("terminate").is_some_and(|terminate| terminate == true);
        let reason = match outcome.take("reason") {
            _ if !block => None,
            Some(Value::String(reason)) if !reason.is_empty() => Some(reason),
            _ => Some("Tool execution was blocked".to_owned()),
        };
        Verdict { block, reason, terminate, input: outcome.take("input") }
    }

    fn failed(error: Error) -> Verdict {
        let Blocked { reason, terminate } = Blocked::because(error);
        Verdict { block: true, reason: Some(reason), terminate, input: None }
    }
}

impl Blocked {
    fn because(error: Error) -> Blocked {
        Blocked { reason: format!("Blocked: {error}"), terminate: false }
    }

    fn to_result(&self) -> ToolResult {
        ToolResult { terminate: self.terminate, ..ToolResult::error(&self.reason) }
    }
}

fn withheld(error: Error) -> ToolResult {
    ToolResult::error(format!("The result was withheld: {error}"))
}

pub(super) async fn call_tool(
    session: &Arc<Shared>,
    turn: &Arc<Claim>,
    mut call: ToolCall,
) -> ToolOutcome {
    let outcome = async {
        Dispatch::held(session, turn).map_err(Blocked::because)?.call_tool(&mut call).await
    };
    match outcome.await {
        Ok(result) => ToolOutcome { call, blocked: None, result },
        Err(blocked) => ToolOutcome { call, result: blocked.to_result(), blocked: Some(blocked) },
    }
}

impl<'a> Dispatch<'a> {
    async fn call_tool(mut self, call: &mut ToolCall) -> Result<ToolResult, Blocked> {
        self.keeps_names = self.provider(&call.name, |_| true).is_some();
        self.announce("tool_execution_start", call, || json!({"args": call.input})).await;
        let began = Instant::now();
        let outcome = async {
            if let Err(error) = self.prepare_arguments(call).await {
                return Ok(ToolResult::error(error.to_string()));
            }
            self.gate_call(call).await?;
            let result = self
                .run_with_updates(call)
                .await
                .unwrap_or_else(|error| ToolResult::error(error.to_string()));
            Ok(self.filter_result(call, result).await.unwrap_or_else(withheld))
        };
        let outcome: Result<ToolResult, Blocked> = outcome.await;
        let ending = || {
            let result = outcome.clone().unwrap_or_else(|blocked| blocked.to_result());
            json!({"isError": result.is_error, "result": result, "durationMs": began.elapsed().as_millis() as u64})
        };
        self.announce("tool_execution_end", call, ending).await;
        outcome
    }

    async fn announce(self, event: &str, call: &ToolCall, fields: impl FnOnce() -> Value) {
        if self.is_subscribed(event) {
            let mut payload = fields();
            payload["toolCallId"] = call.id.as_str().into();
            payload["toolName"] = call.name.as_str().into();
            if let Some(parent) = &call.parent_id {
                payload["parentToolCallId"] = parent.as_str().into();
            }
            // It fails only when the epoch is over, which the next step finds out too.
            drop(self.send(event, &payload).await);
        }
    }

    fn provider(self, tool: &str, test: impl Fn(&str) -> bool) -> Option<&'a Slot> {
        let provides = |slot: &&Slot| {
            slot.instance().is_some_and(|instance| {
                instance.registry.lock().tool(tool).is_some_and(|tool| test(&tool.options))
            })
        };
        self.epoch.slots.iter().find(provides)
    }

    async fn prepare_arguments(self, call: &mut ToolCall) -> Result<(), Error> {
        let announces = |options: &str| {
            serde_json::from_str::<Value>(options)
                .is_ok_and(|options| options["preparesArguments"] == true)
        };
        let Some(slot) = self.provider(&call.name, announces) else { return Ok(()) };
        let payload = json!({"tool": call.name, "arguments": call.input});
        if let Some(arguments) =
            self.call_hook(slot, "prepare-arguments", &payload, Role::Handler).await?
        {
            call.input = arguments;
        }
        Ok(())
    }

    async fn gate_call(self, call: &mut ToolCall) -> Result<(), Blocked> {
        if !call.input.is_object() {
            return Err(Blocked::because(Error::Invalid(
                "a call's `input` must be an object".to_owned(),
            )));
        }
        let outcome = if self.maps(&call.name) {
            self.send(TOOL_CALL, &*call).await
        } else {
            self.send_typed(TOOL_CALL, &*call).await
        };
        let Verdict { reason, terminate, input, .. } = self.verdict(outcome);
        if let Some(input) = input {
            call.input = input;
        }
        reason.map_or(Ok(()), |reason| Err(Blocked { reason, terminate }))
    }

    fn verdict(self, outcome: Result<Outcome, Error>) -> Verdict {
        match outcome.map(Verdict::of) {
            Ok(verdict) if verdict.block || !self.is_aborted() => verdict,
            Ok(_) => Verdict::failed(Error::Aborted),
            Err(error) => Verdict::failed(error),
        }
    }

    async fn run_with_updates(self, call: &ToolCall) -> Result<ToolResult, Error> {
        const UPDATE: &str = "tool_execution_update";
        if !self.is_subscribed(UPDATE) {
            return self.run_tool(call, None).await;
        }
        // Each update holds a share of `queue-size`, which bounds them.
        let (sender, mut updates) = mpsc::unbounded_channel();
        let forward = async {
            while let Some((partial, _share)) = updates.recv().await {
                self.announce(
                    UPDATE,
                    call,
                    || json!({"args": call.input, "partialResult": partial}),
                )
                .await;
            }
        };
        tokio::join!(self.run_tool(call, Some(sender)), forward).0
    }

    async fn run_tool(
        self,
        call: &ToolCall,
        updates: Option<mpsc::UnboundedSender<(Value, Lease)>>,
    ) -> Result<ToolResult, Error> {
        let provider = self.provider(&call.name, |_| true);
        self.check_live()?;
        let claim = self.claim.filter(|_| !self.is_aborted()).ok_or(Error::Aborted)?;
        let Some(slot) = provider else {
            return Ok(claim
                .abort
                .unless(self.session.agent.run_tool(call))
                .await
                .ok_or(Error::Aborted)??);
        };
        let event = format!("tool {}", call.name);
        let instance = self.ready(slot, &event, self.abort()).await?;
        let request = Request::Tool {
            name: call.name.clone(),
            id: call.id.clone(),
            arguments: call.input.to_string(),
        };
        let role = Role::Tool(Arc::clone(claim), Progress { id: call.id.clone(), updates });
        let result = instance.call(Call { request, role }, self.abort()).await.and_then(|answer| {
            let mut fields =
                json::parse_object(&answer.unwrap_or_default(), instance.limits(), "its result")?;
            fields.retain(|_, value| !value.is_null());
            for name in fields.keys().filter(|name| !RESULT_FIELDS.contains(&name.as_str())) {
                let message = format!(
                    "Carrel does not know the field `{}` of a tool's result, and left it out; put it in `details`",
                    printable(name)
                );
                instance.report_once(&event, &message);
            }
            let malformed = |error| {
                Refusal::invalid(format!("its result is not `{{content, details}}`: {error}"))
            };
            Ok(serde_json::from_value(fields.into()).map_err(malformed)?)
        });
        result.or_else(|fault: Fault| match instance.fail(&event, fault) {
            // A tool's own error is written for the model.
            failure if failure.kind == FailureKind::Threw => Ok(ToolResult::error(failure.message)),
            failure => Err(failure.into()),
        })
    }

    async fn filter_result(self, call: &ToolCall, result: ToolResult) -> Result<ToolResult, Error> {
        #[derive(Serialize)]
        struct Payload<'a> {
            #[serde(flatten)]
            call: &'a ToolCall,
            #[serde(flatten)]
            result: &'a ToolResult,
        }
        let Some(filtered) =
            self.send(TOOL_RESULT, &Payload { call, result: &result }).await?.result
        else {
            return Ok(result);
        };
        let filtered =
            serde_json::from_value(filtered).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(ToolResult { terminate: result.terminate, ..filtered })
    }
}
