//! Runs that no recording has. With no model, a reply is a fixed sentence or a given tool call.

use carrel_host::{Entry, Error, Message, QueuedTurn, Session, ToolCall, ToolResult, Turn};
use serde_json::{Value, json};

use super::calls::{Source, result_fields};
use super::run::{Run, prompt_fields};
use super::state::FakeAgent;
use super::transcript::amended;
use super::{Line, Update, context};

const REPLY: &str = "(no model)";
const NOT_RUN: &str = "(not run)";

/// Sends `input` for a user's message. Gives the message as the handlers leave it, or none if one
/// of them took it over or could not decide.
pub(super) async fn emit_input(
    agent: &FakeAgent,
    session: &Session,
    entry: &Entry,
    fields: Value,
) -> Result<Option<Entry>, Error> {
    if !session.is_subscribed("input") {
        return Ok(Some(entry.clone()));
    }
    let payload = prompt_fields("text", &context::message(entry).unwrap_or_default(), fields);
    let outcome = session.emit("input", &payload).await?;
    if outcome.stopped.is_some() {
        agent.output(Update::Cancelled("prompt"));
        return Ok(None);
    }
    let result = outcome.result.unwrap_or_default();
    match result["action"].as_str() {
        Some("handled") => {
            agent.output(Update::Input(None));
            Ok(None)
        }
        Some("transform") => {
            let text = result["text"].as_str().unwrap_or_default();
            agent.output(Update::Input(Some(text.to_owned())));
            let images = result["images"].as_array().into_iter().flatten().cloned();
            let content: Vec<_> =
                [json!({"type": "text", "text": text})].into_iter().chain(images).collect();
            Ok(Some(amended(entry, json!({"content": content}))?))
        }
        _ => Ok(Some(entry.clone())),
    }
}

pub(super) async fn prompt(agent: &FakeAgent, session: &Session, text: &str) -> Result<(), Error> {
    let message = json!({"role": "user", "content": [{"type": "text", "text": text}]});
    let entry = agent.transcript.draft_message(message)?;
    match emit_input(agent, session, &entry, json!({"source": "interactive"})).await? {
        Some(entry) => answer(agent, session.turn().await?, entry).await,
        None => Ok(()),
    }
}

/// Carries out an extension's message that starts a turn.
pub(super) async fn run_queued(
    agent: &FakeAgent,
    session: &Session,
    place: QueuedTurn,
    message: &Message,
    entry: Entry,
) {
    let running = async {
        if message.expand
            && let Ok(Some(Line::Command { name, arguments })) = Line::parse(&message.text())
            && session.registrations().commands.iter().any(|command| command.name == name)
        {
            // The command may wait for the session to be idle.
            drop(place);
            return session.run_command(&name, &arguments).await;
        }
        let turn = place.begin().await?;
        let entry = match message.custom_type {
            None => emit_input(agent, session, &entry, json!({"source": "extension"})).await?,
            Some(_) => Some(entry),
        };
        let Some(entry) = entry else { return Ok(()) };
        answer(agent, turn, entry).await
    };
    match running.await {
        // A command's failure has been reported, and the rest mean that the turn is not wanted now.
        Ok(()) | Err(Error::Extension(_) | Error::Stale | Error::Disposed | Error::Aborted) => {}
        Err(error) => agent.output(Update::Error { extension: None, message: error.to_string() }),
    }
}

async fn answer(agent: &FakeAgent, turn: Turn, prompt: Entry) -> Result<(), Error> {
    let mut run = Run::begin(agent, turn, None, Some(prompt)).await?;
    reply(&mut run, json!({"type": "text", "text": REPLY}), "stop").await?;
    finish(run).await
}

/// One run with one tool call. If there is a `result`, it stands for the tool's, which is not run.
pub(super) async fn tool(
    agent: &FakeAgent,
    session: &Session,
    call: ToolCall,
    result: Option<ToolResult>,
) -> Result<(), Error> {
    let mut run = Run::begin(agent, session.turn().await?, None, None).await?;
    let part =
        json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.input});
    reply(&mut run, part, "toolUse").await?;

    let blank = json!({"role": "toolResult", "toolCallId": call.id, "toolName": call.name});
    let blank = agent.transcript.draft_message(blank)?;
    if result.is_none() && session.registrations().tools.iter().any(|tool| tool.name == call.name) {
        let outcome = run.turn.call_tool(call).await;
        let shown = outcome.blocked.is_none().then(|| json!(outcome.result));
        run.report(outcome.call, outcome.blocked.map(|blocked| blocked.reason), shown, false);
        run.tool_result(amended(&blank, result_fields(&outcome.result))?);
    } else {
        let source = if result.is_some() { Source::Given } else { Source::Placeholder };
        let result = result.unwrap_or_else(|| ToolResult::text(NOT_RUN));
        let gated = run.gate(call).await?;
        run.finish_call(gated, &amended(&blank, result_fields(&result))?, source).await?;
    }
    finish(run).await
}

/// Ends a run, after as many more replies as its handlers ask for.
async fn finish(mut run: Run<'_>) -> Result<(), Error> {
    let agent = run.agent;
    let may_go_on = || agent.allow_more(None).is_ok();
    loop {
        if !(run.end_step().await? && may_go_on()) {
            if !(run.end().await? && may_go_on()) {
                return run.settle().await;
            }
            run.emit("agent_start", || json!({})).await?;
        }
        reply(&mut run, json!({"type": "text", "text": REPLY}), "stop").await?;
    }
}

async fn reply(run: &mut Run<'_>, part: Value, stop_reason: &str) -> Result<(), Error> {
    let message = assistant_message(part, stop_reason);
    let entry = run.agent.transcript.draft_message(message)?;
    run.reply(&entry, stop_reason).await
}

pub(super) fn assistant_message(part: Value, stop_reason: &str) -> Value {
    let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
    json!({
        "role": "assistant",
        "content": [part],
        "api": "carrel",
        "provider": "carrel",
        "model": "none",
        "usage": {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": cost},
        "stopReason": stop_reason,
    })
}
