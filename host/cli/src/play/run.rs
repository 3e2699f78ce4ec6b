//! One run of the agent, with Pi's events in Pi's order.
//!
//! A run is what the host calls a [`Turn`]. What Pi's events call a turn is one reply of the model
//! with the results of its tool calls, and here that is a step.

use carrel_host::{Agent, Entry, Error, Turn};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::state::FakeAgent;
use super::transcript::amended;
use super::{Update, context};
use crate::text::text_of;

/// What `turn_end` and `agent_before_settle` handlers may add to the history.
const DRAFT_TYPES: [&str; 4] = ["custom", "custom_message", "context_edit", "compaction"];

pub(super) struct Run<'a> {
    pub(super) agent: &'a FakeAgent,
    pub(super) turn: Turn,
    messages: Vec<Entry>,
    steps: usize,
    step: Option<Step>,
    /// `completed`, `aborted` or `error`.
    outcome: &'static str,
}

#[derive(Default)]
struct Step {
    reply: Option<Entry>,
    results: Vec<Entry>,
}

impl<'a> Run<'a> {
    /// `prompt` is the user's or an extension's message, and `system` what Pi puts ahead of it.
    pub(super) async fn begin(
        agent: &'a FakeAgent,
        turn: Turn,
        system: Option<Entry>,
        prompt: Option<Entry>,
    ) -> Result<Run<'a>, Error> {
        let mut run =
            Run { agent, turn, messages: Vec::new(), steps: 0, step: None, outcome: "completed" };
        let added = match &prompt {
            Some(prompt) => run.prepare(prompt).await?,
            None => Vec::new(),
        };
        run.emit("agent_start", || json!({})).await?;
        for entry in system.iter().chain(&prompt).chain(&added) {
            run.add_message(entry).await?;
        }
        Ok(run)
    }

    /// Sends `before_agent_start`, and gives the messages that follow the prompt.
    async fn prepare(&self, prompt: &Entry) -> Result<Vec<Entry>, Error> {
        let system_prompt = self.agent.system_prompt().await?;
        let payload = || {
            let message = context::message(prompt).unwrap_or_default();
            let mut payload = match message["role"] == "user" {
                true => prompt_fields("prompt", &message, json!({"messageType": "user"})),
                false => json!({"messageType": "custom", "message": message}),
            };
            payload["systemPrompt"] = system_prompt.into();
            payload["systemPromptOptions"] =
                json!({"cwd": self.agent.shared.cwd.to_string_lossy()});
            payload
        };
        let result = self.emit("before_agent_start", payload).await?;
        let mut added = std::mem::take(&mut self.agent.pending.lock().next_turn);
        for message in result["messages"].as_array().into_iter().flatten() {
            let custom_type = message["customType"].as_str().map(str::to_owned);
            let text = text_of(&message["content"]);
            self.agent.output(Update::Message { extension: None, custom_type, text });
            let mut entry = message.clone();
            entry["type"] = "custom_message".into();
            added.push(self.agent.transcript.draft(entry)?);
        }
        Ok(added)
    }

    /// Gives the handlers' result, or null.
    pub(super) async fn emit(
        &self,
        event: &str,
        payload: impl FnOnce() -> Value,
    ) -> Result<Value, Error> {
        if !self.turn.session().is_subscribed(event) {
            return Ok(Value::Null);
        }
        let outcome = self.turn.emit(event, &payload()).await?;
        // There is no model to keep it from, so the run goes on, and says what an agent would do.
        if outcome.stopped.is_some() && event != "message_end" {
            self.agent.output(Update::Cancelled("request"));
        }
        Ok(outcome.result.unwrap_or_default())
    }

    async fn open_step(&mut self) -> Result<(), Error> {
        if self.step.is_none() {
            self.step = Some(Step::default());
            let now = || Timestamp::now().as_millisecond();
            self.emit("turn_start", || json!({"turnIndex": self.steps, "timestamp": now()}))
                .await?;
        }
        Ok(())
    }

    /// Adds a message to the history, as its handlers leave it.
    pub(super) async fn add_message(&mut self, entry: &Entry) -> Result<Entry, Error> {
        self.open_step().await?;
        let payload = || json!({"message": context::message(entry)});
        self.emit("message_start", payload).await?;
        let entry = match self.emit("message_end", payload).await?["message"].take() {
            Value::Null => self.agent.transcript.append(entry)?,
            message => self.agent.transcript.append(&amended(entry, message)?)?,
        };
        self.messages.push(entry.clone());
        Ok(entry)
    }

    /// The model is asked, and this is its answer.
    pub(super) async fn reply(&mut self, entry: &Entry, stop_reason: &str) -> Result<(), Error> {
        self.open_step().await?;
        self.show_context().await?;
        let reply = self.add_message(entry).await?;
        self.step.get_or_insert_default().reply = Some(reply);
        let ends_badly = ["aborted", "error"].into_iter().find(|reason| *reason == stop_reason);
        self.outcome = ends_badly.unwrap_or("completed");
        Ok(())
    }

    /// Results become messages when their step ends, as they do for tools that run in parallel.
    pub(super) fn tool_result(&mut self, entry: Entry) {
        self.step.get_or_insert_default().results.push(entry);
    }

    async fn show_context(&self) -> Result<(), Error> {
        const EVENTS: [&str; 2] = ["context", "context_with_system"];
        if !EVENTS.iter().any(|event| self.turn.session().is_subscribed(event)) {
            return Ok(());
        }
        let all = self.agent.transcript.context().await?.into_iter();
        let (mut system, mut rest): (Vec<_>, _) =
            all.partition(|message| message["role"] == "system");
        let mut result = self.emit(EVENTS[0], || json!({"messages": rest})).await?;
        if let Value::Array(edited) = result["messages"].take() {
            rest = edited;
        }
        system.append(&mut rest);
        self.emit(EVENTS[1], || json!({"messages": system})).await.map(drop)
    }

    /// Ends the step, if the model has replied in it. Gives whether a handler wants another.
    pub(super) async fn end_step(&mut self) -> Result<bool, Error> {
        let Some(reply) = self.step.as_mut().and_then(|step| step.reply.take()) else {
            return Ok(false);
        };
        let mut results = std::mem::take(&mut self.step.get_or_insert_default().results);
        for result in &mut results {
            *result = self.add_message(result).await?;
        }
        self.step = None;
        let index = self.steps;
        self.steps += 1;
        let payload = || {
            json!({
                "turnIndex": index,
                "message": context::message(&reply),
                "toolResults": messages_of(&results),
                "messageEntryId": reply.id(),
                "toolResultEntryIds": results.iter().map(Entry::id).collect::<Vec<_>>(),
            })
        };
        self.boundary("turn_end", payload).await
    }

    /// Sends `agent_end`. Gives whether a handler wants the agent to go on instead of settling.
    pub(super) async fn end(&mut self) -> Result<bool, Error> {
        self.end_step().await?;
        let messages = std::mem::take(&mut self.messages);
        self.emit("agent_end", || json!({"messages": messages_of(&messages)})).await?;
        self.steps = 0;
        self.step = None;
        self.boundary("agent_before_settle", || json!({})).await
    }

    /// Sends `agent_settled`, with the session idle unless another run has been asked for.
    pub(super) async fn settle(self) -> Result<(), Error> {
        let session = self.turn.session().clone();
        let aborted = self.outcome() == "aborted";
        drop(self);
        session.emit("agent_settled", &json!({"aborted": aborted})).await.map(drop)
    }

    fn outcome(&self) -> &'static str {
        if self.turn.is_aborted() { "aborted" } else { self.outcome }
    }

    async fn boundary(&self, event: &str, fields: impl FnOnce() -> Value) -> Result<bool, Error> {
        let payload = || {
            let mut payload = fields();
            payload["entries"] = json!([]);
            payload["continue"] = false.into();
            payload["outcome"] = self.outcome().into();
            // Pi also puts the whole context here, three times over, which would make the time of a
            // replay grow with the square of its length.
            payload["context"] = json!({"pendingMessages": [], "canContinue": true});
            payload
        };
        let result = self.emit(event, payload).await?;
        for draft in result["entries"].as_array().into_iter().flatten() {
            if DRAFT_TYPES.iter().any(|kind| draft["type"] == *kind) {
                self.agent.transcript.append(&self.agent.transcript.draft(draft.clone())?)?;
            } else {
                let message = format!("`{event}` cannot add an entry of type {}", draft["type"]);
                self.agent.output(Update::Error { extension: None, message });
            }
        }
        Ok(result["continue"] == true && !self.turn.is_aborted())
    }
}

fn messages_of(entries: &[Entry]) -> Vec<Value> {
    entries.iter().filter_map(context::message).collect()
}

/// `payload`, with a user's message as text under `name` and as `images`.
pub(super) fn prompt_fields(name: &str, message: &Value, mut payload: Value) -> Value {
    payload[name] = text_of(&message["content"]).into();
    let parts = message["content"].as_array().into_iter().flatten();
    let images: Vec<_> = parts.filter(|part| part["type"] == "image").collect();
    if !images.is_empty() {
        payload["images"] = json!(images);
    }
    payload
}
