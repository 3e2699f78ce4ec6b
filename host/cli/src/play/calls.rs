//! A tool call that does not run, because its result is recorded or nothing provides the tool.

use carrel_host::{Entry, Error, ToolCall, ToolResult};
use serde::Deserialize;
use serde_json::{Value, json};

use super::run::Run;
use super::transcript::amended;
use super::{ToolOutcome, Update, context};

/// A call that the gates have decided on.
pub(super) struct GatedCall {
    pub(super) call: ToolCall,
    blocked: Option<String>,
    is_rewritten: bool,
}

/// Where a call's result comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Recording,
    /// Whoever asked for the call made it up.
    Given,
    /// It only says that nothing ran.
    Placeholder,
}

impl Run<'_> {
    pub(super) async fn gate(&self, mut call: ToolCall) -> Result<GatedCall, Error> {
        let started = || json!({"toolCallId": call.id, "toolName": call.name, "args": call.input});
        self.emit("tool_execution_start", started).await?;
        let asked = call.input.clone();
        let blocked = self.turn.gate(&mut call).await.err().map(|blocked| blocked.reason);
        Ok(GatedCall { is_rewritten: call.input != asked, call, blocked })
    }

    /// Filters the result that `entry` holds, unless the call was blocked, and adds what is left.
    pub(super) async fn finish_call(
        &mut self,
        gated: GatedCall,
        entry: &Entry,
        source: Source,
    ) -> Result<(), Error> {
        let GatedCall { call, blocked, is_rewritten } = gated;
        let mut message = context::message(entry).unwrap_or_default();
        let duration = message.get("durationMs").cloned();
        if let Some(text) = message["content"].as_str() {
            message["content"] = json!([{"type": "text", "text": text}]);
        }
        let given = ToolResult::deserialize(message).unwrap_or_default();
        let result = match &blocked {
            Some(reason) => ToolResult::error(reason),
            None => self.turn.filter_result(&call, given.clone()).await,
        };
        let ended = || {
            let mut ended = json!({"toolCallId": call.id, "toolName": call.name, "result": result});
            ended["isError"] = result.is_error.into();
            if let Some(duration) = duration {
                ended["durationMs"] = duration;
            }
            ended
        };
        self.emit("tool_execution_end", ended).await?;

        let is_changed = result != given;
        let is_shown = blocked.is_none() && (is_changed || source != Source::Placeholder);
        let as_recorded =
            source == Source::Recording && blocked.is_none() && !is_changed && !is_rewritten;
        self.report(call, blocked, is_shown.then(|| json!(result)), as_recorded);
        let entry =
            if is_changed { amended(entry, result_fields(&result))? } else { entry.clone() };
        self.tool_result(entry);
        Ok(())
    }

    /// For a recorded call whose result the file lacks.
    pub(super) fn abandon(&self, GatedCall { call, blocked, is_rewritten }: GatedCall) {
        let as_recorded = blocked.is_none() && !is_rewritten;
        self.report(call, blocked, None, as_recorded);
    }

    pub(super) fn report(
        &self,
        call: ToolCall,
        blocked: Option<String>,
        result: Option<Value>,
        as_recorded: bool,
    ) {
        let ToolCall { name, input, .. } = call;
        self.agent.output(Update::Tool(ToolOutcome { name, input, blocked, result, as_recorded }));
    }
}

/// What a `toolResult` message has of a result. Null stands for what it lacks.
pub(super) fn result_fields(result: &ToolResult) -> Value {
    json!({
        "content": result.content,
        "details": result.details,
        "structuredContent": result.structured_content,
        "usage": result.usage,
        "isError": result.is_error,
    })
}
