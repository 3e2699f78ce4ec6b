//! The client as a session's [`Agent`].
//!
//! What the host must know at once, the client sends ahead as [`State`]. The rest is a request if
//! the client said that it answers that method, and otherwise falls to an agent in memory.

use std::collections::HashMap;
use std::sync::Arc;

use carrel_host::{
    Agent, AgentError, Answer, Catalogue, Dialog, DialogKind, Entry, Extension, Failure, FlagValue,
    MemoryAgent, Message, ModelRequest, Notice, QueuedTurn, Recovery, Replacement, Report, Request,
    Selection, Session, SessionInfo, ToolCall, ToolResult, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::call::{Params, Refusal, one_of};
use crate::channel::Channel;
use crate::turns::Turns;

/// What a client may say that it answers.
const METHODS: &[&str] = &[
    "activeTools",
    "appendEntry",
    "ask",
    "beforeStart",
    "callModel",
    "checkReplacement",
    "commands",
    "compact",
    "contextUsage",
    "entries",
    "entry",
    "hasPendingMessages",
    "header",
    "leafId",
    "model",
    "models",
    "navigate",
    "prepareCompaction",
    "recover",
    "renderSystemPrompt",
    "replace",
    "runTool",
    "sendMessage",
    "setActiveTools",
    "setModel",
    "setThinkingLevel",
    "shutdown",
    "systemPrompt",
    "systemPromptOptions",
    "takeOver",
    "thinkingLevel",
    "tools",
];

#[derive(Default)]
struct State {
    info: Option<SessionInfo>,
    flags: HashMap<String, FlagValue>,
    name: Option<String>,
    tools: Vec<String>,
}

pub(crate) struct RemoteAgent {
    pub(crate) channel: Arc<Channel>,
    pub(crate) turns: Arc<Turns>,
    /// What the next reload starts.
    pub(crate) next_extensions: Mutex<Option<Vec<Extension>>>,
    /// The file of the session that the next new or fork leads to.
    pub(crate) next_file: Mutex<Option<String>>,
    answers: Vec<String>,
    memory: MemoryAgent,
    state: Mutex<State>,
    idle: watch::Sender<bool>,
}

/// Returns the client's answer, if this is a method that it answers.
macro_rules! ask {
    ($agent:ident, $method:literal, $params:tt) => {
        if $agent.answers($method) {
            return $agent.channel.ask($method, json!($params)).await;
        }
    };
}

impl RemoteAgent {
    pub(crate) fn new(channel: Channel, answers: Vec<String>) -> Result<RemoteAgent, Refusal> {
        answers.iter().try_for_each(|method| one_of("agent method", method, METHODS))?;
        Ok(RemoteAgent {
            channel: Arc::new(channel),
            turns: Arc::default(),
            next_extensions: Mutex::new(None),
            next_file: Mutex::new(None),
            answers,
            memory: MemoryAgent::new(),
            state: Mutex::default(),
            idle: watch::Sender::new(true),
        })
    }

    /// Takes the parts of the state that `params` has, all or none.
    pub(crate) fn update(&self, params: &Params) -> Result<(), Refusal> {
        let (info, flags, tools) =
            (params.get::<Option<_>>("info")?, params.get("flags")?, params.get("tools")?);
        let (name, idle) = (params.get("name")?, params.get("idle")?);
        let state = &mut *self.state.lock();
        state.info = info.or(state.info.take());
        if let Some(flags) = flags {
            state.flags = flags;
        }
        if let Some(tools) = tools {
            state.tools = tools;
        }
        if params.0.contains_key("name") {
            state.name = name;
        }
        if let Some(idle) = idle {
            self.idle.send_replace(idle);
        }
        Ok(())
    }

    fn answers(&self, method: &str) -> bool {
        self.answers.iter().any(|answered| answered == method)
    }

    fn keeps_history(&self) -> bool {
        self.answers("entries")
    }

    /// For a method that has no way to fail, and whose answer only says that the client is ready.
    async fn wait_for(&self, method: &str, params: Value) {
        if let Err(error) = self.channel.ask::<Value>(method, params).await {
            tracing::warn!("the client failed in `agent/{method}`: {error}");
        }
    }

    fn store_name(&self, name: Option<String>) {
        self.state.lock().name.clone_from(&name);
        self.channel.tell("agent/nameChanged", json!({"name": name}));
    }
}

#[async_trait]
impl Agent for RemoteAgent {
    fn memory(&self) -> &MemoryAgent {
        &self.memory
    }

    fn report(&self, report: Report) {
        self.channel.report(&report);
    }

    fn info(&self) -> SessionInfo {
        self.state.lock().info.clone().unwrap_or_else(|| self.memory.info())
    }

    fn flag(&self, _extension: &str, name: &str) -> Option<FlagValue> {
        self.state.lock().flags.get(name).cloned()
    }

    fn is_idle(&self) -> bool {
        *self.idle.borrow()
    }

    async fn wait_for_idle(&self) -> Result<(), AgentError> {
        self.idle.subscribe().wait_for(|idle| *idle).await.map(drop).map_err(AgentError::failed)
    }

    async fn has_pending_messages(&self) -> Result<bool, AgentError> {
        ask!(self, "hasPendingMessages", {});
        self.memory.has_pending_messages().await
    }

    async fn context_usage(&self) -> Result<Option<Value>, AgentError> {
        ask!(self, "contextUsage", {});
        self.memory.context_usage().await
    }

    fn name(&self) -> Option<String> {
        self.state.lock().name.clone()
    }

    fn set_name(&self, name: Option<String>) {
        if !self.keeps_history() {
            self.memory.set_name(name.clone());
        }
        self.store_name(name);
    }

    async fn entries(&self, selection: Selection) -> Result<Vec<Entry>, AgentError> {
        ask!(self, "entries", {"selection": selection});
        self.memory.entries(selection).await
    }

    async fn entry(&self, id: &str) -> Result<Option<Entry>, AgentError> {
        ask!(self, "entry", {"id": id});
        Ok(self.entries(Selection::All).await?.into_iter().rfind(|entry| entry.id() == id))
    }

    async fn leaf_id(&self) -> Result<Option<String>, AgentError> {
        ask!(self, "leafId", {});
        Ok(self.entries(Selection::Branch).await?.last().map(|entry| entry.id().to_owned()))
    }

    async fn header(&self) -> Result<Value, AgentError> {
        ask!(self, "header", {});
        let mut header = self.memory.header().await?;
        header["id"] = self.info().id.into();
        Ok(header)
    }

    async fn system_prompt(&self) -> Result<String, AgentError> {
        ask!(self, "systemPrompt", {});
        self.memory.system_prompt().await
    }

    async fn system_prompt_options(&self) -> Result<Value, AgentError> {
        ask!(self, "systemPromptOptions", {});
        self.memory.system_prompt_options().await
    }

    async fn render_system_prompt(&self, options: Value) -> Result<Option<String>, AgentError> {
        ask!(self, "renderSystemPrompt", {"options": options});
        Ok(None)
    }

    async fn append_entry(&self, extension: &str, entry: Value) -> Result<(), AgentError> {
        ask!(self, "appendEntry", {"extension": extension, "entry": entry});
        self.memory.append_entry(extension, entry).await
    }

    async fn send_message(
        &self,
        extension: &str,
        message: Message,
        turn: Option<QueuedTurn>,
    ) -> Result<(), AgentError> {
        if !self.answers("sendMessage") {
            return self.memory.send_message(extension, message, turn).await;
        }
        // Given up when this returns, unless the client has begun it.
        let place = turn.map(|turn| self.turns.queue(turn));
        let queued = place.as_ref().map(|place| &place.id);
        let params = json!({"extension": extension, "message": message, "queuedTurn": queued});
        self.channel.ask("sendMessage", params).await
    }

    fn has_tool(&self, name: &str) -> bool {
        self.state.lock().tools.iter().any(|tool| tool == name)
    }

    async fn tools(&self) -> Result<Vec<Value>, AgentError> {
        ask!(self, "tools", {});
        Ok(self.state.lock().tools.iter().map(|name| json!({"name": name})).collect())
    }

    async fn active_tools(&self) -> Result<Option<Vec<String>>, AgentError> {
        ask!(self, "activeTools", {});
        self.memory.active_tools().await
    }

    async fn set_active_tools(&self, names: Vec<String>) -> Result<(), AgentError> {
        ask!(self, "setActiveTools", {"names": names});
        self.memory.set_active_tools(names).await
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        ask!(self, "runTool", {"call": call});
        self.memory.run_tool(call).await
    }

    fn progress(&self, call_id: &str, partial: &Value) {
        self.channel.tell("agent/progress", json!({"callId": call_id, "partial": partial}));
    }

    async fn commands(&self) -> Result<Vec<Value>, AgentError> {
        ask!(self, "commands", {});
        self.memory.commands().await
    }

    fn registrations_changed(&self) {
        self.channel.registrations_changed();
    }

    async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
        if !self.answers("ask") {
            return Ok(Answer::Dismissed);
        }
        let answer =
            self.channel.ask("ask", json!({"extension": extension, "dialog": dialog})).await?;
        Ok(match (answer, dialog.kind) {
            (Value::Bool(yes), _) => Answer::Confirmed(yes),
            (Value::String(text), DialogKind::Select { options }) => options
                .iter()
                .position(|option| *option == text)
                .map_or(Answer::Dismissed, Answer::Selected),
            (Value::String(text), _) => Answer::Text(text),
            _ => Answer::Dismissed,
        })
    }

    async fn recover(&self, failure: &Failure) -> Recovery {
        if !self.answers("recover") {
            return Recovery::Stop;
        }
        let answer = self.channel.ask::<Value>("recover", json!({"failure": failure})).await;
        match answer.unwrap_or_default().as_str() {
            Some("retry") => Recovery::TryAgain,
            Some("without") => Recovery::GoOnWithout,
            _ => Recovery::Stop,
        }
    }

    async fn room(&self) {
        self.channel.room().await;
    }

    fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
        self.channel.tell("agent/show", json!({"extension": extension, "notice": notice}));
        Ok(())
    }

    fn publish(&self, extension: &str, channel: &str, data: &Value) {
        self.channel.tell(
            "agent/publish",
            json!({"extension": extension, "channel": channel, "data": data}),
        );
    }

    async fn model(&self) -> Result<Option<Value>, AgentError> {
        ask!(self, "model", {});
        self.memory.model().await
    }

    async fn models(&self, catalogue: Catalogue) -> Result<Vec<Value>, AgentError> {
        ask!(self, "models", {"catalogue": catalogue});
        self.memory.models(catalogue).await
    }

    async fn set_model(&self, provider: &str, id: &str) -> Result<bool, AgentError> {
        ask!(self, "setModel", {"provider": provider, "id": id});
        self.memory.set_model(provider, id).await
    }

    async fn thinking_level(&self) -> Result<String, AgentError> {
        ask!(self, "thinkingLevel", {});
        self.memory.thinking_level().await
    }

    async fn set_thinking_level(&self, level: String) -> Result<(), AgentError> {
        ask!(self, "setThinkingLevel", {"level": level});
        self.memory.set_thinking_level(level).await
    }

    async fn call_model(
        &self,
        extension: &str,
        request: ModelRequest,
    ) -> Result<Value, AgentError> {
        ask!(self, "callModel", {"extension": extension, "request": request});
        self.memory.call_model(extension, request).await
    }

    async fn take_over(
        &self,
        extension: &str,
        request: &Request,
    ) -> Result<Option<Value>, AgentError> {
        ask!(self, "takeOver", {"extension": extension, "request": request});
        Ok(None)
    }

    async fn reload_extensions(&self) -> Result<Option<Vec<Extension>>, AgentError> {
        Ok(self.next_extensions.lock().take())
    }

    async fn check_replacement(&self, replacement: &Replacement) -> Result<(), AgentError> {
        ask!(self, "checkReplacement", {"replacement": replacement});
        if self.keeps_history() { Ok(()) } else { self.memory.check_replacement(replacement).await }
    }

    fn target_file(&self, replacement: &Replacement) -> Option<String> {
        self.next_file.lock().take().or_else(|| self.memory.target_file(replacement))
    }

    async fn replace(&self, replacement: &Replacement) {
        if !self.keeps_history() && *replacement != Replacement::Reload {
            self.memory.replace(replacement).await;
            self.store_name(self.memory.name());
        }
        if self.answers("replace") {
            self.wait_for("replace", json!({"replacement": replacement})).await;
        }
    }

    async fn before_start(&self, session: &Session) {
        self.channel.begin_epoch(session);
        if self.answers("beforeStart") {
            self.wait_for("beforeStart", json!({})).await;
        }
    }

    async fn prepare_compaction(&self) -> Result<Value, AgentError> {
        ask!(self, "prepareCompaction", {});
        self.memory.prepare_compaction().await
    }

    async fn compact(
        &self,
        instructions: Option<&str>,
        supplied: Option<Value>,
    ) -> Result<Entry, AgentError> {
        ask!(self, "compact", {"instructions": instructions, "supplied": supplied});
        self.memory.compact(instructions, supplied).await
    }

    async fn navigate(
        &self,
        target_id: &str,
        options: &Value,
        summary: Option<Value>,
    ) -> Result<(), AgentError> {
        ask!(self, "navigate", {"targetId": target_id, "options": options, "summary": summary});
        self.memory.navigate(target_id, options, summary).await
    }

    fn abort(&self) {
        self.channel.tell("agent/abort", json!({}));
    }

    fn shutdown(&self) -> Result<(), AgentError> {
        if !self.answers("shutdown") {
            return self.memory.shutdown();
        }
        self.channel.tell("agent/shutdown", json!({}));
        Ok(())
    }
}
