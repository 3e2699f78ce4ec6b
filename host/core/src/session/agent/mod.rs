//! The agent's side of a session.

pub(super) mod features;
mod memory;
mod terminal;

use std::sync::Arc;

use async_trait::async_trait;
use carrel_contract::error::AgentError;
use carrel_contract::report::{Failure, Report};
use serde_json::Value;

use self::features::{Forms, Grantor, ModelStreams, Providers, Settings, Subagents};
pub use self::memory::MemoryAgent;
pub use self::terminal::{Terminal, TerminalClient};
use super::Session;
use super::extension::Extension;
use super::turn::QueuedTurn;
use crate::types::{
    Answer, Catalogue, Dialog, Entry, FlagValue, Message, ModelRequest, Notice, Recovery,
    Replacement, Request, Selection, SessionInfo, ToolCall, ToolResult,
};

/// What an embedder supplies for each session: its history, its user and its models.
///
/// Every method has a default, which uses [`Agent::memory`] or says that it is unsupported, so an
/// embedder overrides only what it has. The host calls a method on an extension's behalf only after
/// checking that extension's epoch, capability and quota.
///
/// Synchronous methods run inside a guest's call and must not block. The future of an asynchronous
/// one is dropped when its call is aborted or its epoch ends; a dialog should then be withdrawn.
///
/// JSON values have the shapes that Pi gives them.
#[async_trait]
pub trait Agent: Send + Sync + 'static {
    /// The state that the default methods use.
    fn memory(&self) -> &MemoryAgent;

    /// Hears of failures, denials, log lines and restarts.
    fn report(&self, report: Report) {
        report.trace();
    }

    /// Which session this is now, and how it is run.
    fn info(&self) -> SessionInfo {
        self.memory().session_info()
    }

    /// The value that the user gave a flag which this extension declared.
    fn flag(&self, _extension: &str, name: &str) -> Option<FlagValue> {
        self.memory().state().flags.get(name).cloned()
    }

    /// False while the agent is busy with work that holds no [`Turn`](crate::Turn).
    fn is_idle(&self) -> bool {
        true
    }

    /// Returns once [`Agent::is_idle`] is true.
    async fn wait_for_idle(&self) -> Result<(), AgentError> {
        Ok(())
    }

    /// Whether messages wait to be delivered to the model.
    async fn has_pending_messages(&self) -> Result<bool, AgentError> {
        Ok(false)
    }

    /// `{tokens, contextWindow, percent}`, if known.
    async fn context_usage(&self) -> Result<Option<Value>, AgentError> {
        Ok(None)
    }

    /// The session's name.
    fn name(&self) -> Option<String> {
        self.memory().state().name.clone()
    }

    /// Stores the session's name, which [`Agent::name`] must give from now on.
    fn set_name(&self, name: Option<String>) {
        self.memory().store_name(name);
    }

    /// The session's entries, oldest first.
    async fn entries(&self, selection: Selection) -> Result<Vec<Entry>, AgentError> {
        Ok(self.memory().select(selection))
    }

    /// One entry.
    async fn entry(&self, id: &str) -> Result<Option<Entry>, AgentError> {
        let entries = self.entries(Selection::All).await?;
        Ok(entries.into_iter().rfind(|entry| entry.id() == id))
    }

    /// The id of the last entry of the current branch.
    async fn leaf_id(&self) -> Result<Option<String>, AgentError> {
        Ok(self.memory().leaf())
    }

    /// The session file's header. The host adds `cwd` if it is missing.
    async fn header(&self) -> Result<Value, AgentError> {
        Ok(self.memory().session_header())
    }

    /// The system prompt.
    async fn system_prompt(&self) -> Result<String, AgentError> {
        Ok(self.memory().state().system_prompt.clone())
    }

    /// What the system prompt is built from.
    async fn system_prompt_options(&self) -> Result<Value, AgentError> {
        Err(AgentError::unsupported("system prompt options"))
    }

    /// The system prompt that these options would give. It is asked for during `before_agent_start`,
    /// so that a handler sees what those before it did. None if the prompt is not built from options.
    async fn render_system_prompt(&self, _options: Value) -> Result<Option<String>, AgentError> {
        Ok(None)
    }

    /// Stores an extension's `custom`, `usage` or `label` entry. The agent adds its `id`,
    /// `parentId` and `timestamp`.
    async fn append_entry(&self, _extension: &str, entry: Value) -> Result<(), AgentError> {
        self.memory().record(entry).map(drop)
    }

    /// Takes a message from an extension.
    ///
    /// If the message should start a turn, `turn` is that turn's place in the queue, and the session
    /// is not idle until it is dropped. Start it on another task: the extension is held until this
    /// returns. Drop it if the message joins a turn that is already running.
    async fn send_message(
        &self,
        _extension: &str,
        message: Message,
        _turn: Option<QueuedTurn>,
    ) -> Result<(), AgentError> {
        self.memory().record(message.to_entry()).map(drop)
    }

    /// Whether a tool of the agent's own has this name. Replacing one needs `tools.control`.
    fn has_tool(&self, name: &str) -> bool {
        self.memory().state().tools.iter().any(|tool| tool["name"] == name)
    }

    /// The agent's tools, each `{name, description, parameters}`. The host adds the extensions'.
    async fn tools(&self) -> Result<Vec<Value>, AgentError> {
        Ok(self.memory().state().tools.clone())
    }

    /// The tools that the model may call, where none means all.
    async fn active_tools(&self) -> Result<Option<Vec<String>>, AgentError> {
        Ok(self.memory().state().active_tools.clone())
    }

    /// Chooses the tools that the model may call.
    async fn set_active_tools(&self, names: Vec<String>) -> Result<(), AgentError> {
        self.memory().state().active_tools = Some(names);
        Ok(())
    }

    /// Sets variables for the commands that the agent runs in this session, or with `None` removes
    /// them, until the epoch ends.
    async fn set_shell_variables(
        &self,
        _extension: &str,
        _changes: Vec<(String, Option<String>)>,
    ) -> Result<(), AgentError> {
        Err(AgentError::unsupported("variables for the shell"))
    }

    /// Runs one of the agent's own tools for [`Turn::call_tool`](crate::Turn::call_tool), after the
    /// gates have allowed it.
    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        Err(AgentError::failed(format!("there is no tool named `{}`", call.name)))
    }

    /// Hears a partial result of the tool call, or the hook call, with this id.
    fn progress(&self, _call_id: &str, _partial: &Value) {}

    /// The agent's commands, each `{name, description, source}`. The host adds the extensions'.
    async fn commands(&self) -> Result<Vec<Value>, AgentError> {
        Ok(Vec::new())
    }

    /// Hears that [`Session::registrations`] has changed within an epoch.
    fn registrations_changed(&self) {}

    /// Asks the user something. Show which extension asks. Called only if [`SessionInfo::has_ui`].
    async fn ask(&self, _extension: &str, _dialog: Dialog) -> Result<Answer, AgentError> {
        Ok(Answer::Dismissed)
    }

    /// Its way to show a form. Without one, each field is put to [`Agent::ask`] in turn.
    fn forms(&self) -> Option<&dyn Forms> {
        None
    }

    /// Asks the user what to do about a guard that failed, could not decide, or was restarted. Called
    /// only if [`SessionInfo::has_ui`], and at most once for each event and extension.
    async fn recover(&self, _failure: &Failure) -> Recovery {
        Recovery::Stop
    }

    /// Whom to ask when an extension reaches for more than it was granted. With nobody, it is denied.
    fn grantor(&self) -> Option<&dyn Grantor> {
        None
    }

    /// Returns once the agent has room for more of what extensions tell it, such as notices. The
    /// extension waits meanwhile, so an agent that queues them need not drop any.
    async fn room(&self) {}

    /// Shows the user something. Show which extension it is from.
    fn show(&self, _extension: &str, _notice: Notice) -> Result<(), AgentError> {
        Ok(())
    }

    /// Where extensions may draw while [`SessionInfo::mode`] is `tui`.
    fn terminal(&self) -> Option<Arc<dyn Terminal>> {
        None
    }

    /// Hears a bus message on a channel that the sender's grant names.
    fn publish(&self, _extension: &str, _channel: &str, _data: &Value) {}

    /// The current model's record.
    async fn model(&self) -> Result<Option<Value>, AgentError> {
        Ok(self.memory().state().model.clone())
    }

    /// Model records, each with `provider` and `id`.
    async fn models(&self, _catalogue: Catalogue) -> Result<Vec<Value>, AgentError> {
        Ok(self.memory().state().models.clone())
    }

    /// Changes the model; false if it cannot be used.
    async fn set_model(&self, provider: &str, id: &str) -> Result<bool, AgentError> {
        Ok(self.memory().choose_model(provider, id))
    }

    /// The thinking level, such as `off` or `high`.
    async fn thinking_level(&self) -> Result<String, AgentError> {
        Ok(self.memory().state().thinking_level.clone().unwrap_or_else(|| "off".to_owned()))
    }

    /// Changes the thinking level.
    async fn set_thinking_level(&self, level: String) -> Result<(), AgentError> {
        self.memory().state().thinking_level = Some(level);
        Ok(())
    }

    /// Calls a model with the agent's own keys.
    async fn call_model(
        &self,
        _extension: &str,
        _request: ModelRequest,
    ) -> Result<Value, AgentError> {
        Err(AgentError::unsupported("calling a model"))
    }

    /// Its way to stream a model's answer, if it has one.
    fn model_streams(&self) -> Option<&dyn ModelStreams> {
        None
    }

    /// Its way to run subagents, if it has one.
    fn subagents(&self) -> Option<&dyn Subagents> {
        None
    }

    /// Its way to hear from the extensions' providers, if it uses them.
    fn providers(&self) -> Option<&dyn Providers> {
        None
    }

    /// Its configuration, if extensions may read that.
    fn settings(&self) -> Option<&dyn Settings> {
        None
    }

    /// Lets an agent that runs its own sessions carry out what an extension asked for. With none,
    /// the default, the host carries it out. See [`Request`] for the answers.
    ///
    /// Unlike the others, this future outlives the epoch, so that it can await a replacement.
    async fn take_over(
        &self,
        _extension: &str,
        _request: &Request,
    ) -> Result<Option<Value>, AgentError> {
        Ok(None)
    }

    /// New builds for a reload. With none, the same extensions start afresh.
    async fn reload_extensions(&self) -> Result<Option<Vec<Extension>>, AgentError> {
        Ok(None)
    }

    /// Says whether [`Agent::replace`] would work, while the replacement can still be called off.
    async fn check_replacement(&self, replacement: &Replacement) -> Result<(), AgentError> {
        self.memory().check(replacement)
    }

    /// The file of the session that this replacement leads to, for `session_shutdown`.
    fn target_file(&self, replacement: &Replacement) -> Option<String> {
        replacement.target().map(str::to_owned)
    }

    /// Moves to the new, forked or stored history. It runs between the epochs, for reloads too.
    async fn replace(&self, replacement: &Replacement) {
        self.memory().apply(replacement);
    }

    /// Runs in each epoch, the first included, when the extensions have registered and before any
    /// gets `session_start`. To keep the session, keep [`Session::downgrade`].
    async fn before_start(&self, _session: &Session) {}

    /// What `session_before_compact` shows as `preparation`.
    async fn prepare_compaction(&self) -> Result<Value, AgentError> {
        Ok(self.memory().preparation())
    }

    /// Compacts the history and gives the new `compaction` entry. `supplied` is an extension's own
    /// `{summary, firstKeptEntryId, tokensBefore, details}`, to use in place of the agent's.
    async fn compact(
        &self,
        _instructions: Option<&str>,
        supplied: Option<Value>,
    ) -> Result<Entry, AgentError> {
        self.memory().summarise(supplied)
    }

    /// Moves the leaf to another entry. `summary` is an extension's own summary of the branch left.
    async fn navigate(
        &self,
        target_id: &str,
        _options: &Value,
        summary: Option<Value>,
    ) -> Result<(), AgentError> {
        self.memory().move_leaf(target_id, summary)
    }

    /// Hears that an extension aborted the running turn. [`Turn::aborted`](crate::Turn::aborted)
    /// says so too.
    fn abort(&self) {}

    /// An extension asks the agent to quit.
    fn shutdown(&self) -> Result<(), AgentError> {
        Err(AgentError::unsupported("quitting"))
    }
}

impl Agent for MemoryAgent {
    fn memory(&self) -> &MemoryAgent {
        self
    }
}
