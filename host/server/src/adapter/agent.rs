//! The agent's side of a session, as far as MCP and hooks can stand for it.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Once};

use carrel_contract::profile::PI;
use carrel_contract::text::bounded;
use carrel_host::{
    Agent, AgentError, Answer, Dialog, Entry, Failure, Forms, GrantAnswer, GrantQuestion, Grantor,
    Level, MemoryAgent, Message, Notice, QueuedTurn, Recovery, Replacement, Report, Selection,
    SessionInfo, async_trait,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::client::Client;
use super::journal::{Journal, Line, Past};

/// The label of what Carrel itself says. No extension has this name.
pub(super) const HOST: &str = "carrel";
/// More would fill the agent's screen. The log has them all.
const MOST_NOTICES: usize = 16;
const LONGEST_NOTICE: usize = 2048;
/// Bounds the messages of an extension whose timer runs while the user is away.
const MOST_MESSAGES: usize = 256;

pub(super) struct HookedAgent {
    memory: MemoryAgent,
    pub(super) client: Arc<Client>,
    /// Whether hooks will come to fetch notices and messages.
    has_hooks: bool,
    /// There once the agent has named the session. Until then entries wait in `memory`.
    journal: Mutex<Option<Journal>>,
    notices: Mutex<VecDeque<String>>,
    messages: Mutex<Vec<Message>>,
    history_warning: Once,
}

impl HookedAgent {
    pub(super) fn new(client: Arc<Client>, has_hooks: bool, past: &Past) -> HookedAgent {
        let mut info = SessionInfo::default();
        info.id = past.id.clone().unwrap_or_default();
        info.has_ui = client.has_user();
        info.mode = if info.has_ui { "rpc" } else { "print" }.to_owned();
        let tool =
            |name| json!({"name": name, "description": "", "parameters": {"type": "object"}});
        let memory = MemoryAgent::new()
            .with_info(info)
            .with_entries(past.entries.clone())
            .with_tools(PI.tools.iter().map(tool).collect());
        HookedAgent {
            memory,
            client,
            has_hooks,
            journal: Mutex::default(),
            notices: Mutex::default(),
            messages: Mutex::default(),
            history_warning: Once::new(),
        }
    }

    /// Stores what happens from now on, and the entries after the first `stored`.
    pub(super) async fn keep_in(&self, journal: Journal, stored: usize) -> io::Result<()> {
        journal.begin(self.info().id)?;
        for entry in self.memory.entries(Selection::All).await.iter().flatten().skip(stored) {
            journal.add(&Line::Entry(entry.json().to_owned()))?;
        }
        *self.journal.lock() = Some(journal);
        Ok(())
    }

    pub(super) fn store(&self, line: &Line) -> Result<(), AgentError> {
        let stored = self.journal.lock().as_ref().map_or(Ok(()), |journal| journal.add(line));
        stored.map_err(|error| AgentError::failed(format!("cannot store the session: {error}")))
    }

    pub(super) fn record(&self, entry: Value) -> Result<(), AgentError> {
        self.store(&Line::Entry(self.memory.record(entry)?.json().to_owned()))
    }

    /// Logs it, and shows it with the answer to the next hook.
    pub(super) fn tell(&self, label: &str, level: Level, text: &str) {
        self.client.log(label, level, text);
        let notice = format!("[{label}] {}", bounded(text, LONGEST_NOTICE).replace('\n', "\n  "));
        let mut notices = self.notices.lock();
        if notices.len() == MOST_NOTICES {
            notices.pop_front();
        }
        notices.push_back(notice);
    }

    pub(super) fn take_notices(&self) -> Vec<String> {
        self.notices.lock().drain(..).collect()
    }

    /// The text of the waiting messages that are due.
    pub(super) fn take_messages(&self, is_due: impl Fn(&Message) -> bool) -> Vec<String> {
        self.messages.lock().extract_if(.., |it| is_due(it)).map(|it| it.text()).collect()
    }
}

#[async_trait]
impl Agent for HookedAgent {
    fn memory(&self) -> &MemoryAgent {
        &self.memory
    }

    fn report(&self, report: Report) {
        match &report {
            Report::Log { extension, level, text, .. } => self.client.log(extension, *level, text),
            Report::Denied { denial, .. } if denial.is_harmless => {
                self.client.log(HOST, Level::Debug, &report.to_string());
            }
            _ => self.tell(HOST, Level::Warning, &report.to_string()),
        }
    }

    async fn has_pending_messages(&self) -> Result<bool, AgentError> {
        Ok(!self.messages.lock().is_empty())
    }

    async fn entries(&self, selection: Selection) -> Result<Vec<Entry>, AgentError> {
        self.history_warning.call_once(|| {
            let text = "an extension reads the history, which here holds only the extensions' own \
                entries and tool results";
            self.client.log(HOST, Level::Warning, text);
        });
        self.memory.entries(selection).await
    }

    async fn append_entry(&self, _: &str, entry: Value) -> Result<(), AgentError> {
        self.record(entry)
    }

    async fn send_message(
        &self,
        _: &str,
        message: Message,
        _: Option<QueuedTurn>,
    ) -> Result<(), AgentError> {
        if !self.has_hooks {
            return Err(AgentError::unsupported("messages for the model, over MCP alone"));
        }
        if message.content.as_array().into_iter().flatten().any(|part| part["type"] != "text") {
            return Err(AgentError::unsupported("images in a message, through hooks"));
        }
        let mut messages = self.messages.lock();
        if messages.len() == MOST_MESSAGES {
            return Err(AgentError::failed(format!("{MOST_MESSAGES} messages wait for the model")));
        }
        self.record(message.to_entry())?;
        messages.push(message);
        Ok(())
    }

    async fn set_active_tools(&self, names: Vec<String>) -> Result<(), AgentError> {
        self.memory.set_active_tools(names).await?;
        self.client.announce_tools();
        Ok(())
    }

    fn progress(&self, call_id: &str, partial: &Value) {
        self.client.progress(call_id, partial);
    }

    fn registrations_changed(&self) {
        self.client.announce_tools();
    }

    async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
        self.client.ask_for(extension, dialog).await
    }

    async fn recover(&self, failure: &Failure) -> Recovery {
        self.client.ask_as_host(Dialog::recovery(failure)).await.recovery()
    }

    fn forms(&self) -> Option<&dyn Forms> {
        Some(&*self.client)
    }

    fn grantor(&self) -> Option<&dyn Grantor> {
        Some(self)
    }

    async fn room(&self) {
        self.client.room().await;
    }

    fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
        match notice {
            Notice::Notify { text, level } => self.tell(extension, level, &text),
            Notice::Status { text: Some(text), .. } => {
                self.client.log(extension, Level::Debug, &text)
            }
            Notice::EditorText { .. } => return Err(AgentError::unsupported("drafting a prompt")),
            _ => {}
        }
        Ok(())
    }

    async fn set_thinking_level(&self, _: String) -> Result<(), AgentError> {
        Err(AgentError::unsupported("choosing the thinking level"))
    }

    /// A reload starts the extensions afresh, which needs nothing of the agent.
    async fn check_replacement(&self, replacement: &Replacement) -> Result<(), AgentError> {
        match replacement {
            Replacement::Reload => Ok(()),
            _ => Err(AgentError::unsupported("moving to another conversation")),
        }
    }

    async fn prepare_compaction(&self) -> Result<Value, AgentError> {
        Err(AgentError::unsupported("compacting the conversation"))
    }

    async fn navigate(&self, _: &str, _: &Value, _: Option<Value>) -> Result<(), AgentError> {
        Err(AgentError::unsupported("moving in the conversation"))
    }
}

#[async_trait]
impl Grantor for HookedAgent {
    async fn ask(&self, question: &GrantQuestion) -> Option<GrantAnswer> {
        Some(question.answer(&self.client.ask_as_host(question.dialog()).await))
    }
}
