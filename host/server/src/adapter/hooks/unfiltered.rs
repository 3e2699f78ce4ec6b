//! Results that an agent does not let a hook replace.
//!
//! Claude Code keeps the output of a tool that fails, and Codex that of a command which is still running. So
//! the filters see those before the next request to the model. If they would take something out, the
//! conversation is *held*: nothing of it is sent until the user says so, even after it has been resumed.

use carrel_host::{Answer, Dialog, Error, ToolCall, single_line};
use serde_json::Value;

use super::response::Response;
use super::tools::call_in;
use super::{Dialect, Hooked, Input, Reply};
use crate::adapter::journal::Line;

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
        if added.is_none() {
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
        self.held.lock().replace(reason.to_owned());
        Ok(self.conversation.agent.store(&Line::Held(reason.to_owned()))?)
    }

    /// Asks the user about a conversation that is held, and gives the reason to stop if it still is.
    pub(super) async fn still_held(&self) -> Result<Option<String>, Error> {
        let Some(reason) = self.held.lock().clone() else { return Ok(None) };
        let agent = &self.conversation.agent;
        let title =
            format!("{reason}. That result stays in this conversation, unless you rewind it.");
        let answer = agent.client.ask_as_host(Dialog::choice(title, ["Stop", SEND])).await;
        if answer != Answer::Selected(1) {
            return Ok(Some(format!(
                "Stopped by Carrel: {reason}. To go on, begin a new conversation."
            )));
        }
        agent.store(&Line::Released {})?;
        self.held.lock().take();
        Ok(None)
    }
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
