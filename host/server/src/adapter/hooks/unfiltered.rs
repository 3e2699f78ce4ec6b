//! Results that an agent does not let a hook replace.
//!
//! Claude Code keeps the output of a tool that fails, and Codex that of a command which is still running. So
//! the filters see those before the next request to the model. If they would take something out, the
//! conversation is *held*: nothing of it is sent until the user says so, even after it has been resumed.

use std::collections::HashSet;

use carrel_host::{Answer, Dialog, Error, ToolCall, single_line};
use serde_json::{Value, json};
use uuid::Uuid;

use super::response::Response;
use super::tools::call_in;
use super::{Dialect, Hooked, Input, Reply};

const SEND: &str = "Send the conversation as it is";

impl Hooked {
    pub(super) async fn after_failure(&self, input: Input<'_>) -> Result<Reply, Error> {
        let call = call_in(input, None)?;
        let mut reply = Reply::default();
        if !self.is_extensions(&call, input) {
            reply.context.extend(self.inspect(&call, input.fields["error"].clone(), true).await?);
        }
        Ok(reply)
    }

    pub(super) async fn before_model(&self, input: Input<'_>) -> Result<Reply, Error> {
        let results = match self.dialect {
            Dialect::Codex => self.unread_results().await?,
            _ => batch(input)?,
        };
        for (call, output) in results {
            let settled = self.calls.lock().take_settled(&call.id);
            let Some(hidden) = settled else {
                self.inspect(&call, output, self.dialect == Dialect::Claude).await?;
                self.calls.lock().take_settled(&call.id);
                continue;
            };
            // Claude Code passes over a replacement that it finds to be of the wrong shape.
            let text = Response::sent(self.dialect, output).texts().join("\n");
            if hidden.iter().any(|line| text.contains(line)) {
                self.hold_for(&call)?;
            }
        }
        Ok(self.still_held().await?.map(Reply::block).unwrap_or_default())
    }

    /// Claude Code passes on what a background command prints as if it were a prompt. That can be refused.
    pub(super) async fn notification(&self, text: &str) -> Result<Reply, Error> {
        if let Some(reason) = self.still_held().await? {
            return Ok(Reply::block(reason));
        }
        let call = ToolCall::new(Uuid::new_v4().to_string(), "Monitor", json!({"command": ""}));
        let (_, filtered) = self.filter(&call, &[text.to_owned()], false).await?;
        let filtered = filtered.join("\n");
        if filtered.contains(text) {
            return Ok(Reply::default());
        }
        Ok(Reply::block(format!(
            "An extension would hide part of this, so it was not sent:\n{filtered}"
        )))
    }

    /// Filters a result that cannot be replaced, and gives what the filters add to it.
    async fn inspect(
        &self,
        call: &ToolCall,
        output: Value,
        is_error: bool,
    ) -> Result<Option<String>, Error> {
        let shown = Response::sent(self.dialect, output).texts();
        let (result, filtered) = self.filter(call, &shown, is_error).await?;
        let (before, after) = (shown.join("\n"), filtered.join("\n"));
        let added = after.contains(&before).then(|| after.replacen(&before, "", 1));
        if added.is_none() && hides_news(call, &before, &after) {
            self.hold_for(call)?;
        }
        self.finish(call, &result, Vec::new()).await?;
        Ok(added.filter(|text| !text.trim().is_empty()))
    }

    fn hold_for(&self, call: &ToolCall) -> Result<(), Error> {
        let (tool, title) = (single_line(&call.name), self.dialect.profile().title);
        self.hold(&format!(
            "an extension would hide part of a result of `{tool}`, and {title} does not let it be replaced"
        ))
    }

    pub(super) fn hold(&self, reason: &str) -> Result<(), Error> {
        self.hold.lock().set(reason).map_err(unstored)
    }

    /// Asks the user about a conversation that is held, and gives the reason to stop if it still is.
    pub(super) async fn still_held(&self) -> Result<Option<String>, Error> {
        let Some(reason) = self.hold.lock().reason() else { return Ok(None) };
        let agent = &self.conversation.agent;
        let title =
            format!("{reason}. That result stays in this conversation, unless you rewind it.");
        let answer = agent.client.ask_as_host(Dialog::choice(title, ["Stop", SEND])).await;
        if answer != Answer::Selected(1) {
            return Ok(Some(format!(
                "Stopped by Carrel: {reason}. To go on, begin a new conversation, not a fork."
            )));
        }
        self.hold.lock().release().map_err(unstored)?;
        Ok(None)
    }
}

fn unstored(error: std::io::Error) -> Error {
    Error::Setup(format!("cannot store whether the conversation is held: {error}"))
}

/// Whether the filters took out a word that the model did not write itself. A failed edit quotes its call.
fn hides_news(call: &ToolCall, before: &str, after: &str) -> bool {
    let texts =
        call.input.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
    let written: Vec<&str> = texts.collect();
    let kept: HashSet<&str> = after.split_whitespace().collect();
    let removed: HashSet<&str> =
        before.split_whitespace().filter(|word| !kept.contains(word)).collect();
    removed.iter().any(|word| written.iter().all(|text| !text.contains(word)))
}

/// The calls of Claude Code's last batch, each with its result as it will be sent.
fn batch(input: Input<'_>) -> Result<Vec<(ToolCall, Value)>, Error> {
    let calls = match input.json("tool_calls") {
        Value::Null => Vec::new(),
        Value::Array(calls) => calls,
        _ => return Err(Error::Invalid("the hook's `tool_calls` is not a list".to_owned())),
    };
    let with_result = |fields: &Value| {
        Ok((call_in(Input { fields, ..input }, None)?, fields["tool_response"].clone()))
    };
    calls.iter().map(with_result).collect()
}
