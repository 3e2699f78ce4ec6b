//! A run of the agent's: its prompt, and its end.

use carrel_host::{Error, Message, Outcome};
use serde_json::{Value, json};

use super::{Dialect, Hooked, Input, Reply};
use crate::adapter::text_of;

impl Hooked {
    /// Hooks can add to a prompt or stop it, and cannot change it.
    pub(super) async fn prompt(&self, prompt: &str) -> Result<Reply, Error> {
        if self.dialect == Dialect::Claude && prompt.starts_with("<task-notification>") {
            return self.notification(prompt).await;
        }
        // An agent that is interrupted sends no hook.
        self.end_run(None).await?;
        if let Some(reason) = self.still_held().await? {
            return Ok(Reply::block(reason));
        }
        let turn = self.conversation.live_turn().await?;
        let mut reply = Reply::default();

        let input = json!({"text": prompt, "source": "interactive"});
        let result = allowed(turn.emit("input", &input).await?)?;
        let text = result["text"].as_str().unwrap_or(prompt);
        if result["action"] == "handled" {
            return Ok(Reply::block("An extension has dealt with this prompt."));
        }
        let Some(added) = text.strip_prefix(prompt) else {
            let title = self.dialect.profile().title;
            return Ok(Reply::block(format!(
                "An extension rewrote this prompt, which {title} cannot do. To go on, send this:\n\n{text}"
            )));
        };
        reply.context.push(added.to_owned());
        refuse_images(&result)?;

        // The agent's own system prompt is not to be had, so what comes back is all the extensions'.
        let options = json!({"cwd": self.conversation.cwd.to_string_lossy()});
        let start = json!({"prompt": text, "systemPrompt": "", "systemPromptOptions": options});
        let result = allowed(turn.emit("before_agent_start", &start).await?)?;
        refuse_images(&result)?;
        if result.get("systemPromptOptions").is_some_and(|changed| *changed != options) {
            return Err(unsupported("changes what the system prompt is built from"));
        }
        reply.context.extend(result["systemPrompt"].as_str().map(str::to_owned));
        let messages = result["messages"].as_array().into_iter().flatten();
        reply.context.extend(messages.map(|message| text_of(&message["content"])));

        turn.emit("agent_start", &()).await?;
        reply.context.extend(self.conversation.agent.take_messages(|_| true));
        reply.context.retain(|text| !text.trim().is_empty());
        *self.run.lock() = Some((turn, prompt.to_owned()));
        Ok(reply)
    }

    /// A message that an extension has sent meanwhile keeps the agent going.
    pub(super) async fn stop(&self, input: Input<'_>) -> Result<Reply, Error> {
        let fields = ["last_assistant_message", "prompt_response"];
        let answer = fields.iter().find_map(|name| input.fields[name].as_str());
        self.end_run(Some(answer.unwrap_or_default())).await?;
        let starts_run = |message: &Message| {
            let is_for_now = message.deliver_as.as_deref() != Some("nextTurn");
            is_for_now && message.trigger_turn.unwrap_or(message.custom_type.is_none())
        };
        let messages = self.conversation.agent.take_messages(starts_run);
        if messages.is_empty() {
            return Ok(Reply::default());
        }
        let prompt = messages.join("\n\n");
        let turn = self.conversation.live_turn().await?;
        turn.emit("agent_start", &()).await?;
        *self.run.lock() = Some((turn, prompt.clone()));
        Ok(Reply::block(prompt))
    }

    /// Without an answer, the run was aborted.
    async fn end_run(&self, answer: Option<&str>) -> Result<(), Error> {
        let Some((turn, prompt)) = self.run.lock().take() else { return Ok(()) };
        let parts = |text| json!([{"type": "text", "text": text}]);
        let mut messages = vec![json!({"role": "user", "content": parts(prompt.as_str())})];
        if let Some(answer) = answer {
            messages
                .push(json!({"role": "assistant", "content": parts(answer), "stopReason": "stop"}));
        }
        turn.emit("agent_end", &json!({"messages": messages})).await?;
        let settled = json!({"aborted": answer.is_none() || turn.is_aborted()});
        drop(turn);
        self.conversation.session.emit("agent_settled", &settled).await.map(drop)
    }
}

/// The handlers' result, or null. It fails if a guard could not decide.
fn allowed(outcome: Outcome) -> Result<Value, Error> {
    match outcome.stopped {
        Some(cause) => Err(Error::Invalid(cause)),
        None => Ok(outcome.result.unwrap_or_default()),
    }
}

fn refuse_images(result: &Value) -> Result<(), Error> {
    let has_images = result["images"].as_array().is_some_and(|images| !images.is_empty());
    if has_images { Err(unsupported("adds images to the prompt")) } else { Ok(()) }
}

fn unsupported(what: &str) -> Error {
    Error::Invalid(format!("an extension {what}, which a hook cannot do"))
}
