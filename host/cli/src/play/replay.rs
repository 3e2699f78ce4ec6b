//! Sends the events that Pi sent while it wrote a recording.
//!
//! The recording decides what happens next. What extensions change goes into the history and is
//! reported, but the model's later replies stay as they were.

use carrel_host::{Agent, Compaction, CompactionReason, Entry, Error, Session, ToolCall};
use serde_json::{Map, Value, json};

use super::calls::{GatedCall, Source};
use super::run::Run;
use super::state::FakeAgent;
use super::{Update, context, script};
use crate::recording::{Kind, Recorded};
use crate::text::text_of;

pub(super) struct Replay<'a> {
    agent: &'a FakeAgent,
    session: &'a Session,
    run: Option<Run<'a>>,
    /// Calls whose results are still to come.
    calls: Vec<GatedCall>,
    /// A system message that belongs to the run which is about to begin.
    system: Option<Entry>,
    /// The system prompt's text under the empty name, then its sections.
    sections: Map<String, Value>,
    /// Until the first message, a model or thinking level is a setting and not a change.
    has_begun: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn new(agent: &'a FakeAgent, session: &'a Session) -> Replay<'a> {
        let sections = Map::from_iter([(String::new(), Value::Null)]);
        Replay {
            agent,
            session,
            run: None,
            calls: Vec::new(),
            system: None,
            sections,
            has_begun: false,
        }
    }

    pub(super) fn is_between_runs(&self) -> bool {
        self.run.is_none()
    }

    /// Plays one entry. `next` is the one after it.
    pub(super) async fn play(
        &mut self,
        recorded: &Recorded,
        next: Option<&Kind>,
    ) -> Result<(), Error> {
        let entry = &recorded.entry;
        match &recorded.kind {
            Kind::System => self.system(entry, next).await,
            Kind::User => self.prompt(entry).await,
            Kind::Assistant { calls, stop_reason } => {
                let calls = calls
                    .iter()
                    .map(|call| ToolCall::new(&call.id, &call.name, call.arguments.clone()));
                let has_failed = stop_reason == "error" || stop_reason == "aborted";
                self.reply(entry, stop_reason, calls.filter(|_| !has_failed).collect()).await
            }
            Kind::ToolResult { call_id } => self.result(entry, call_id).await,
            Kind::Custom => match &mut self.run {
                Some(run) => run.add_message(entry).await.map(drop),
                None if matches!(next, Some(Kind::Assistant { .. })) => {
                    self.begin(Some(entry.clone())).await
                }
                None => self.store(entry),
            },
            Kind::Bash { command, hidden } => {
                let cwd = self.agent.shared.cwd.to_string_lossy();
                let payload = json!({"command": command, "excludeFromContext": hidden, "cwd": cwd});
                self.session.emit("user_bash", &payload).await?;
                self.store(entry)
            }
            Kind::Rename(name) => self.session.rename(name).await.map(drop),
            Kind::Compaction => self.compact(entry).await,
            Kind::BranchSummary => {
                self.finish().await?;
                self.store(entry)?;
                let from = context::fields(entry)["fromId"].take();
                let payload = json!({"newLeafId": entry.id(), "oldLeafId": from, "summaryEntry": entry, "fromExtension": false});
                self.session.emit("session_tree", &payload).await.map(drop)
            }
            Kind::Model { provider, id } => {
                let model = json!({"provider": provider, "id": id, "name": id});
                let previous = self.agent.pending.lock().model.replace(model.clone());
                let payload = json!({"model": model, "previousModel": previous, "source": "set"});
                self.change("model_select", entry, payload).await
            }
            Kind::Thinking(level) => {
                let previous = self.agent.thinking_level().await?;
                self.agent.set_thinking_level(level.clone()).await?;
                let payload = json!({"level": level, "previousLevel": previous});
                self.change("thinking_level_select", entry, payload).await
            }
            Kind::Data => self.store(entry),
            Kind::Unknown(_) | Kind::Skipped => Ok(()),
        }
    }

    /// Ends the run, if one is under way.
    pub(super) async fn finish(&mut self) -> Result<(), Error> {
        self.end_step().await?;
        let Some(mut run) = self.run.take() else { return Ok(()) };
        run.end().await?;
        run.settle().await
    }

    fn store(&self, entry: &Entry) -> Result<(), Error> {
        Ok(self.agent.transcript.append(entry).map(drop)?)
    }

    async fn begin(&mut self, prompt: Option<Entry>) -> Result<(), Error> {
        self.has_begun = true;
        let turn = self.session.turn().await?;
        self.run = Some(Run::begin(self.agent, turn, self.system.take(), prompt).await?);
        Ok(())
    }

    async fn end_step(&mut self) -> Result<(), Error> {
        let Some(run) = &mut self.run else { return Ok(()) };
        for gated in self.calls.drain(..) {
            run.abandon(gated);
        }
        run.end_step().await.map(drop)
    }

    async fn system(&mut self, entry: &Entry, next: Option<&Kind>) -> Result<(), Error> {
        let mut message = context::message(entry).unwrap_or_default();
        let text = text_of(&message["content"]);
        if !text.is_empty() {
            self.sections[""] = text.into();
        }
        if let Value::Object(sections) = message["sections"].take() {
            self.sections.extend(sections);
        }
        let parts: Vec<_> = self.sections.values().filter_map(Value::as_str).collect();
        self.agent.memory().set_system_prompt(parts.join("\n\n"));
        match &mut self.run {
            Some(run) => run.add_message(entry).await.map(drop),
            None if next == Some(&Kind::User) => {
                self.system = Some(entry.clone());
                Ok(())
            }
            None => self.store(entry),
        }
    }

    async fn prompt(&mut self, entry: &Entry) -> Result<(), Error> {
        // A run that still waits for results was cut off. One that has them all is being steered.
        if !self.calls.is_empty() {
            self.finish().await?;
        }
        let mut fields = json!({"source": "interactive"});
        if self.run.is_some() {
            fields["streamingBehavior"] = "steer".into();
        }
        let edited = script::emit_input(self.agent, self.session, entry, fields).await?;
        let entry = edited.unwrap_or_else(|| entry.clone());
        match &mut self.run {
            Some(run) => run.add_message(&entry).await.map(drop),
            None => self.begin(Some(entry)).await,
        }
    }

    async fn reply(
        &mut self,
        entry: &Entry,
        stop_reason: &str,
        calls: Vec<ToolCall>,
    ) -> Result<(), Error> {
        self.end_step().await?;
        if self.run.is_none() {
            self.begin(None).await?;
        }
        if let Some(run) = &mut self.run {
            run.reply(entry, stop_reason).await?;
            for call in calls {
                self.calls.push(run.gate(call).await?);
            }
        }
        if self.calls.is_empty() { self.finish().await } else { Ok(()) }
    }

    async fn result(&mut self, entry: &Entry, call_id: &str) -> Result<(), Error> {
        let position = self.calls.iter().position(|gated| gated.call.id == call_id);
        let Some((position, run)) = position.zip(self.run.as_mut()) else {
            return self.store(entry);
        };
        run.finish_call(self.calls.remove(position), entry, Source::Recording).await?;
        if self.calls.is_empty() { self.end_step().await } else { Ok(()) }
    }

    async fn compact(&mut self, entry: &Entry) -> Result<(), Error> {
        self.end_step().await?;
        self.agent.pending.lock().compaction = Some(entry.clone());
        // The file does not say why. Within a run, nobody can have asked for it.
        let compacted = match &self.run {
            Some(run) => run.turn.compact(Compaction::new(CompactionReason::Threshold)).await,
            None => self.session.compact(Compaction::new(CompactionReason::Manual)).await,
        };
        self.agent.pending.lock().compaction = None;
        match compacted {
            Ok(None) | Err(Error::Aborted) => self.agent.output(Update::Cancelled("compact")),
            other => drop(other?),
        }
        Ok(())
    }

    async fn change(&self, event: &str, entry: &Entry, payload: Value) -> Result<(), Error> {
        self.store(entry)?;
        if self.has_begun {
            self.session.emit(event, &payload).await?;
        }
        Ok(())
    }
}
