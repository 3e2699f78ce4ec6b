//! The agent that extensions see in a played session.

use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use carrel_host::{
    Agent, AgentError, Answer, Catalogue, Dialog, Entry, Extension, Failure, FlagValue,
    MemoryAgent, Message, Notice, QueuedTurn, Recovery, Replacement, Report, Request, Session,
    SessionInfo, ToolCall, ToolResult, WeakSession,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::initiative::Initiative;
use super::transcript::Transcript;
use super::{Output, Stage, context};

/// Pi's own tools. None is ever run, but taking one's name needs `tools.control`, as it does in Pi.
const TOOLS: [&str; 7] = ["read", "bash", "edit", "write", "grep", "find", "ls"];

pub(super) struct StandIn {
    pub(super) stage: Arc<Stage>,
    pub(super) transcript: Transcript,
    pub(super) initiative: Initiative,
    pub(super) cues: Mutex<Cues>,
    pub(super) has_quit: AtomicBool,
    number: usize,
    follow: Follow,
    this: Weak<StandIn>,
    session: OnceLock<WeakSession>,
}

/// Plays the turn that an extension's message asks for.
pub(super) type Follow = fn(
    Arc<StandIn>,
    Session,
    QueuedTurn,
    Message,
    Entry,
) -> Pin<Box<dyn Future<Output = ()> + Send>>;

/// What the player tells the agent ahead of the host's questions.
#[derive(Default)]
pub(super) struct Cues {
    /// The recorded entry that the next compaction should come to.
    pub(super) compaction: Option<Entry>,
    /// A session that the user is switching to, which need not exist yet.
    pub(super) switch: Option<String>,
    pub(super) model: Option<Value>,
    /// Messages that wait for the next prompt.
    pub(super) next_turn: Vec<Entry>,
}

impl StandIn {
    pub(super) fn new(stage: Arc<Stage>, number: usize, follow: Follow) -> Arc<StandIn> {
        let mut info = SessionInfo::default();
        info.has_ui = stage.audience.has_ui();
        // Pi's RPC mode is the one that has dialogs and no terminal components.
        info.mode = if info.has_ui { "rpc" } else { "print" }.to_owned();
        if let Some((file, recording)) = &stage.recording {
            info.file = Some(file.to_string_lossy().into_owned());
            let id = recording.header.get("id").and_then(Value::as_str).unwrap_or("recorded");
            info.id = if number == 1 { id.to_owned() } else { format!("{id}-{number}") };
        }
        Arc::new_cyclic(|this| StandIn {
            transcript: Transcript::new(MemoryAgent::new().with_info(info)),
            initiative: Initiative::new(stage.max_turns),
            cues: Mutex::default(),
            has_quit: AtomicBool::new(false),
            follow,
            this: this.clone(),
            session: OnceLock::new(),
            number,
            stage,
        })
    }

    pub(super) fn tell(&self, output: Output) {
        self.stage.audience.hear(self.number, output);
    }

    /// Lets an extension start one more thing, unless it seems to be going round in a loop.
    pub(super) fn allow_more(&self, extension: Option<&str>) -> Result<(), AgentError> {
        self.initiative.take().map_err(|exhausted| {
            let message = format!(
                "extensions have started {} turns or session operations in a row, and get no more \
                 until the next input; to allow more, raise --max-turns",
                self.stage.max_turns
            );
            if exhausted.is_news {
                let extension = extension.map(str::to_owned);
                self.tell(Output::Error { extension, message: message.clone() });
            }
            AgentError::failed(message)
        })
    }
}

#[async_trait]
impl Agent for StandIn {
    fn memory(&self) -> &MemoryAgent {
        &self.transcript.memory
    }

    fn report(&self, report: Report) {
        self.tell(Output::Report(report));
    }

    fn flag(&self, _extension: &str, name: &str) -> Option<FlagValue> {
        self.stage.flags.get(name).cloned()
    }

    fn set_name(&self, name: Option<String>) {
        self.memory().set_name(name.clone());
        self.tell(Output::Name(name));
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
        self.tell(Output::Message { extension: Some(extension.to_owned()), custom_type, text });
        let entry = self.transcript.draft(message.to_entry())?;
        let handles = self.this.upgrade().zip(self.session.get().and_then(WeakSession::upgrade));
        match turn.zip(handles) {
            Some((turn, (agent, session))) => {
                let busy = self.initiative.occupy();
                let followed = (self.follow)(agent, session, turn, message, entry);
                tokio::spawn(async move {
                    followed.await;
                    drop(busy);
                });
            }
            None if message.deliver_as.as_deref() == Some("nextTurn") => {
                self.cues.lock().next_turn.push(entry)
            }
            None => drop(self.transcript.append(&entry)?),
        }
        Ok(())
    }

    fn has_tool(&self, name: &str) -> bool {
        TOOLS.contains(&name)
    }

    async fn tools(&self) -> Result<Vec<Value>, AgentError> {
        let describe = |name| {
            let description = format!("The agent's `{name}` tool");
            json!({"name": name, "description": description, "parameters": {"type": "object"}})
        };
        Ok(TOOLS.map(describe).into())
    }

    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        let name = &call.name;
        Err(AgentError::failed(format!(
            "no extension provides `{name}`, and `carrel run` runs no other tools"
        )))
    }

    fn progress(&self, _call_id: &str, partial: &Value) {
        self.tell(Output::Progress(partial.clone()));
    }

    async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
        let _busy = self.initiative.occupy();
        Ok(self.stage.audience.ask(self.number, extension, dialog).await)
    }

    async fn recover(&self, failure: &Failure) -> Recovery {
        let _busy = self.initiative.occupy();
        self.stage.audience.recover(self.number, failure).await
    }

    fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
        self.tell(Output::Notice { extension: extension.to_owned(), notice });
        Ok(())
    }

    async fn model(&self) -> Result<Option<Value>, AgentError> {
        Ok(self.cues.lock().model.clone())
    }

    async fn models(&self, _catalogue: Catalogue) -> Result<Vec<Value>, AgentError> {
        Ok(self.cues.lock().model.iter().cloned().collect())
    }

    async fn set_model(&self, provider: &str, id: &str) -> Result<bool, AgentError> {
        let is_current = |model: &Value| model["provider"] == provider && model["id"] == id;
        Ok(self.cues.lock().model.as_ref().is_some_and(is_current))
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
        let _busy = self.initiative.occupy();
        self.stage.audience.reload().await.map_err(|error| AgentError::failed(format!("{error:#}")))
    }

    async fn check_replacement(&self, replacement: &Replacement) -> Result<(), AgentError> {
        let wanted = self.cues.lock().switch.take();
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
            self.cues.lock().next_turn.clear();
        }
        self.tell(Output::Replaced { reason, id: self.info().id, previous });
    }

    async fn before_start(&self, session: &Session) {
        self.session.get_or_init(|| session.downgrade());
    }

    async fn prepare_compaction(&self) -> Result<Value, AgentError> {
        let Some(recorded) = self.cues.lock().compaction.as_ref().map(context::fields) else {
            return self.memory().prepare_compaction().await;
        };
        let first_kept = recorded["firstKeptEntryId"].as_str().unwrap_or_default();
        Ok(context::preparation(
            &self.transcript.branch().await?,
            first_kept,
            &recorded["tokensBefore"],
        ))
    }

    async fn compact(
        &self,
        instructions: Option<&str>,
        supplied: Option<Value>,
    ) -> Result<Entry, AgentError> {
        let recorded = self.cues.lock().compaction.take();
        let entry = match recorded.filter(|_| supplied.is_none()) {
            Some(recorded) => self.transcript.append(&recorded)?,
            None => self.memory().compact(instructions, supplied).await?,
        };
        self.transcript.branch_changed();
        let summary = context::fields(&entry)["summary"].as_str().unwrap_or_default().to_owned();
        self.tell(Output::Compacted { summary });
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
            self.tell(Output::Quit);
        }
        Ok(())
    }
}
