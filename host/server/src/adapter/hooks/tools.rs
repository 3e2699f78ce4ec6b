//! Gating a call of the agent's own tools, and filtering its result.

use std::collections::VecDeque;

use carrel_contract::event::TOOL_RESULT;
use carrel_host::{Error, Message, ToolCall, ToolResult};
use serde_json::{Value, json};
use uuid::Uuid;

use super::response::Response;
use super::{Dialect, Hooked, Input, MOST_CALLS, Reply, plain};

/// A shorter line may well stand in a result by chance.
const SHORTEST_TELLING_LINE: usize = 8;

/// What is known of the latest calls.
#[derive(Default)]
pub(super) struct Calls {
    /// Those that the gates allowed, and no filter has seen.
    pub(super) running: VecDeque<ToolCall>,
    /// The ids of those that need no more filtering, each with the lines that were taken out of its result.
    settled: VecDeque<(String, Vec<String>)>,
}

impl Calls {
    pub(super) fn settle(&mut self, id: &str, hidden: Vec<String>) {
        self.running.retain(|call| call.id != id);
        self.settled.truncate(MOST_CALLS);
        self.settled.push_front((id.to_owned(), hidden));
    }

    /// If the call is settled, forgets it and gives the lines that the model must not see.
    pub(super) fn take_settled(&mut self, id: &str) -> Option<Vec<String>> {
        let position = self.settled.iter().position(|(other, _)| other == id)?;
        self.settled.remove(position).map(|(_, hidden)| hidden)
    }

    /// For an agent that has no ids.
    fn id_of(&self, tool: &str, input: &Value) -> Option<String> {
        let mut same_tool = self.running.iter().rev().filter(|call| call.name == tool);
        let call = same_tool.clone().find(|call| call.input == *input).or_else(|| same_tool.next());
        call.map(|call| call.id.clone())
    }
}

impl Hooked {
    pub(super) async fn before_tool(&self, input: Input<'_>) -> Result<Reply, Error> {
        let mut call = call_in(input, None)?;
        // Some providers use an id again.
        self.calls.lock().take_settled(&call.id);
        if self.is_extensions(&call, input) {
            self.calls.lock().settle(&call.id, Vec::new());
            return Ok(Reply::default());
        }
        let turn = self.conversation.turn().await?;
        let about = |name: &str, value: Value| json!({"toolCallId": call.id, "toolName": call.name, name: value});
        turn.emit("tool_execution_start", &about("args", call.input.clone())).await?;
        let verdict = turn.verdict(&call).await;
        let reason = match verdict.reason {
            Some(reason) => Some(reason),
            None => self.objection(&call, verdict.input.as_ref()).await,
        };
        if let Some(reason) = reason {
            self.finish(&call, &ToolResult::error(&reason), Vec::new()).await?;
            let ends_run = verdict.terminate || turn.is_aborted();
            return Ok(Reply { ends_run, ..Reply::block(reason) });
        }
        call.input = verdict.input.clone().unwrap_or(call.input);
        let mut calls = self.calls.lock();
        calls.running.truncate(MOST_CALLS);
        calls.running.push_front(call);
        Ok(Reply { input: verdict.input, ..Reply::default() })
    }

    /// Why a call that the gates allow must not run even so.
    async fn objection(&self, call: &ToolCall, rewritten: Option<&Value>) -> Option<String> {
        let map = (self.dialect.profile().tool_map)();
        let calls = map.get(&call.name).map(|mapping| mapping.calls(&call.input));
        for in_pi in calls.unwrap_or_default() {
            if !self.conversation.is_active(&in_pi.name).await {
                return Some(format!("Blocked: an extension has turned `{}` off", in_pi.name));
            }
        }
        // Gemini CLI lays a rewrite over the model's arguments.
        let rewritten = rewritten.filter(|_| self.dialect == Dialect::Gemini)?;
        let removed = call.input.as_object()?.keys().find(|name| rewritten.get(name).is_none())?;
        Some(format!("Blocked: an extension wants this call without `{removed}`; leave that out"))
    }

    pub(super) async fn after_tool(&self, input: Input<'_>) -> Result<Reply, Error> {
        let known = self.calls.lock().id_of(input.text("tool_name")?, &input.fields["tool_input"]);
        let call = call_in(input, known)?;
        let mut reply = Reply::default();
        if !self.is_extensions(&call, input) {
            let response = Response::of(input);
            let shown = response.texts();
            let (result, filtered) = self.filter(&call, &shown, response.is_error()).await?;
            let (before, after) = (shown.join("\n"), filtered.join("\n"));
            let is_hidden =
                |line: &&str| line.len() >= SHORTEST_TELLING_LINE && !after.contains(line);
            let hidden = match after.strip_prefix(&before) {
                Some(added) => {
                    reply.context.push(added.to_owned());
                    Vec::new()
                }
                None => {
                    reply = response.replaced(filtered);
                    changed_lines(&before, &after)
                        .filter(is_hidden)
                        .take(MOST_CALLS)
                        .map(str::to_owned)
                        .collect()
                }
            };
            self.finish(&call, &result, hidden).await?;
        }
        // What is added to a refused result is lost.
        if reply.block.is_none() {
            let steers = |it: &Message| it.deliver_as.as_deref().is_none_or(|how| how == "steer");
            reply.context.extend(self.conversation.agent.take_messages(steers));
        }
        reply.context.retain(|text| !text.trim().is_empty());
        Ok(reply)
    }

    /// Gives the result as the filters leave it, and its text parts.
    pub(super) async fn filter(
        &self,
        call: &ToolCall,
        texts: &[String],
        is_error: bool,
    ) -> Result<(ToolResult, Vec<String>), Error> {
        let mut result = ToolResult::default();
        result.content = texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        result.is_error = is_error;
        let result = self.conversation.turn().await?.filter_result(call, result).await;
        let texts = result.content.iter().filter_map(|part| part["text"].as_str());
        let texts = texts.map(str::to_owned).collect();
        Ok((result, texts))
    }

    pub(super) async fn finish(
        &self,
        call: &ToolCall,
        result: &ToolResult,
        hidden: Vec<String>,
    ) -> Result<(), Error> {
        self.calls.lock().settle(&call.id, hidden);
        let session = &self.conversation.session;
        if session.is_subscribed("tool_execution_end") {
            let end = json!({
                "toolCallId": call.id,
                "toolName": call.name,
                "args": call.input,
                "result": result,
                "isError": result.is_error,
            });
            session.emit("tool_execution_end", &end).await?;
        }
        Ok(())
    }

    pub(super) fn has_filters(&self) -> bool {
        self.conversation.session.is_subscribed(TOOL_RESULT)
    }

    /// Whether it is a tool of Carrel's own server, which gates and filters the call as it runs it.
    pub(super) fn is_extensions(&self, call: &ToolCall, input: Input<'_>) -> bool {
        let Some(name) = call.name.strip_prefix(self.dialect.tool_prefix()) else { return false };
        // Another server may have a name that begins as Carrel's does.
        let is_ours = match self.dialect {
            Dialect::Gemini => input.fields["mcp_context"]["server_name"] == "carrel",
            _ => !name.contains("__"),
        };
        let tools = self.conversation.session.registrations().tools;
        is_ours && tools.iter().any(|tool| plain(&tool.name) == plain(name))
    }
}

/// The lines of `before` that are not lines of `after`, trimmed.
fn changed_lines<'a>(before: &'a str, after: &'a str) -> impl Iterator<Item = &'a str> {
    let kept: std::collections::HashSet<&str> = after.lines().collect();
    before.lines().filter(move |line| !kept.contains(line)).map(str::trim)
}

/// `id` is for an agent that gives none.
pub(super) fn call_in(input: Input<'_>, id: Option<String>) -> Result<ToolCall, Error> {
    let given = input.fields["tool_use_id"].as_str().map(str::to_owned);
    let id = given.or(id).unwrap_or_else(|| Uuid::new_v4().to_string());
    // Codex passes on arguments that are not JSON as the model wrote them.
    let arguments = match input.json("tool_input") {
        object @ Value::Object(_) => object,
        Value::String(text) if input.dialect == Dialect::Codex => json!({"input": text}),
        _ => return Err(Error::Invalid("the call's `tool_input` is not a JSON object".to_owned())),
    };
    Ok(ToolCall::new(id, input.text("tool_name")?, arguments))
}
