//! What extensions can ask of the agent in a played session.

use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use carrel_contract::profile::PI;
use carrel_host::{
    Agent, AgentError, Answer, Catalogue, Dialog, Entry, Extension, Failure, FlagValue,
    GrantAnswer, GrantQuestion, Grantor, MemoryAgent, Message, ModelRequest, Notice, QueuedTurn,
    Recovery, Replacement, Report, Request, Session, ToolCall, ToolResult, WeakSession,
};
use serde_json::{Value, json};

use super::state::FakeAgent;
use super::{Update, context, script};

#[async_trait]
impl Agent for FakeAgent {
    fn memory(&self) -> &MemoryAgent {
        &self.transcript.memory
    }

    fn report(&self, report: Report) {
        self.output(Update::Report(report));
    }

    fn flag(&self, _extension: &str, name: &str) -> Option<FlagValue> {
        self.shared.flags.get(name).cloned()
    }

    fn set_name(&self, name: Option<String>) {
        self.memory().set_name(name.clone());
        self.output(Update::Name(name));
    }

    async fn send_message(
        &self,
        extension: &str,
        message: Message,
        turn: Option<QueuedTurn>,
    ) -> Result<(), AgentError> {
        if turn.is_some() {
            self.allow_more(Some(extension))?;
        }
        let custom_type = message.custom_type.clone();
        let text = message.text();
        self.output(Update::Message { extension: Some(extension.to_owned()), custom_type, text });
        let entry = self.transcript.draft(message.to_entry())?;
        let handles = self.this.upgrade().zip(self.session.get().and_then(WeakSession::upgrade));
        match turn.zip(handles) {
            Some((turn, (agent, session))) => {
                let busy = self.budget.busy_guard();
                tokio::spawn(async move {
                    script::run_queued(&agent, &session, turn, &message, entry).await;
                    drop(busy);
                });
            }
            None if message.deliver_as.as_deref() == Some("nextTurn") => {
                self.pending.lock().next_turn.push(entry)
            }
            None => drop(self.transcript.append(&entry)?),
        }
        Ok(())
    }

    /// None of Pi's tools is ever run, but taking one's name needs `tools.control`, as it does in Pi.
    fn has_tool(&self, name: &str) -> bool {
        PI.tools.contains(&name)
    }

    async fn tools(&self) -> Result<Vec<Value>, AgentError> {
        let describe = |name| {
            let description = format!("The agent's `{name}` tool");
            json!({"name": name, "description": description, "parameters": {"type": "object"}})
        };
        Ok(PI.tools.iter().map(describe).collect())
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        let name = &call.name;
        Err(AgentError::failed(format!(
            "no extension provides `{name}`, and `carrel run` runs no other tools"
        )))
    }

    fn progress(&self, _call_id: &str, partial: &Value) {
        self.output(Update::Progress(partial.clone()));
    }

    async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
        let _busy = self.budget.busy_guard();
        Ok(self.shared.frontend.ask(self.number, extension, dialog).await)
    }

    async fn recover(&self, failure: &Failure) -> Recovery {
        let _busy = self.budget.busy_guard();
        self.shared.frontend.recover(self.number, failure).await
    }

    fn grantor(&self) -> Option<&dyn Grantor> {
        self.shared.frontend.grants().then_some(self)
    }

    fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
        self.output(Update::Notice { extension: extension.to_owned(), notice });
        Ok(())
    }

    async fn model(&self) -> Result<Option<Value>, AgentError> {
        Ok(self.pending.lock().model.clone())
    }

    async fn models(&self, _catalogue: Catalogue) -> Result<Vec<Value>, AgentError> {
        Ok(self.pending.lock().model.iter().cloned().collect())
    }

    async fn set_model(&self, provider: &str, id: &str) -> Result<bool, AgentError> {
        let is_current = |model: &Value| model["provider"] == provider && model["id"] == id;
        Ok(self.pending.lock().model.as_ref().is_some_and(is_current))
    }

    async fn call_model(
        &self,
        _extension: &str,
        request: ModelRequest,
    ) -> Result<Value, AgentError> {
        let replies = &self.shared.stand_ins.replies;
        if replies.is_empty() || !request.operation.starts_with("complete") {
            return Err(AgentError::unsupported("calling a model"));
        }
        let mut pending = self.pending.lock();
        let reply = replies.get(pending.replies_used);
        let reply =
            reply.ok_or_else(|| AgentError::failed("every `@model` reply has been used"))?;
        pending.replies_used += 1;
        Ok(script::assistant_message(json!({"type": "text", "text": reply}), "stop"))
    }

    async fn take_over(
        &self,
        extension: &str,
        request: &Request,
    ) -> Result<Option<Value>, AgentError> {
        if !matches!(request, Request::CallTool { .. }) {
            self.allow_more(Some(extension))?;
        }
        Ok(None)
    }

    async fn reload_extensions(&self) -> Result<Option<Vec<Extension>>, AgentError> {
        let _busy = self.budget.busy_guard();
        let extensions = self.shared.frontend.reload().await;
        extensions.map_err(|error| AgentError::failed(format!("{error:#}")))
    }

    async fn check_replacement(&self, replacement: &Replacement) -> Result<(), AgentError> {
        let wanted = self.pending.lock().switch.take();
        match replacement {
            Replacement::Switch { target } if wanted.as_ref() == Some(target) => Ok(()),
            _ => self.memory().check_replacement(replacement).await,
        }
    }

    async fn replace(&self, replacement: &Replacement) {
        let previous = self.info().id;
        self.memory().replace(replacement).await;
        self.transcript.branch_changed();
        let reason = match replacement {
            Replacement::Reload => "reload",
            Replacement::New { .. } => "new",
            Replacement::Fork { .. } => "fork",
            _ => "resume",
        };
        if reason != "reload" {
            self.pending.lock().next_turn.clear();
        }
        self.output(Update::Replaced { reason, id: self.info().id, previous });
    }

    async fn before_start(&self, session: &Session) {
        self.session.get_or_init(|| session.downgrade());
    }

    async fn prepare_compaction(&self) -> Result<Value, AgentError> {
        let Some(recorded) = self.pending.lock().compaction.as_ref().map(context::fields) else {
            return self.memory().prepare_compaction().await;
        };
        let first_kept = recorded["firstKeptEntryId"].as_str().unwrap_or_default();
        let branch = self.transcript.branch().await?;
        Ok(context::preparation(&branch, first_kept, &recorded["tokensBefore"]))
    }

    async fn compact(
        &self,
        instructions: Option<&str>,
        supplied: Option<Value>,
    ) -> Result<Entry, AgentError> {
        let recorded = self.pending.lock().compaction.take();
        let entry = match recorded.filter(|_| supplied.is_none()) {
            Some(recorded) => self.transcript.append(&recorded)?,
            None => self.memory().compact(instructions, supplied).await?,
        };
        self.transcript.branch_changed();
        let summary = context::fields(&entry)["summary"].as_str().unwrap_or_default().to_owned();
        self.output(Update::Compacted { summary });
        Ok(entry)
    }

    async fn navigate(
        &self,
        target_id: &str,
        options: &Value,
        summary: Option<Value>,
    ) -> Result<(), AgentError> {
        let moved = self.memory().navigate(target_id, options, summary).await;
        self.transcript.branch_changed();
        moved
    }

    fn shutdown(&self) -> Result<(), AgentError> {
        if !self.has_quit.swap(true, Relaxed) {
            self.output(Update::Quit);
        }
        Ok(())
    }
}

#[async_trait]
impl Grantor for FakeAgent {
    async fn ask(&self, question: &GrantQuestion) -> Option<GrantAnswer> {
        let _busy = self.budget.busy_guard();
        Some(self.shared.frontend.ask_grant(self.number, question).await)
    }
}
