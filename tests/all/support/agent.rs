//! An agent that notes all that extensions do to it, and lets the test play the user.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use carrel_host::{
    Agent, AgentError, Answer, Dialog, Extension, Failure, FlagValue, GrantAnswer, GrantQuestion,
    Grantor, MemoryAgent, Message, ModelRequest, Notice, QueuedTurn, Recovery, Replacement, Report,
    Selection, SessionInfo, Terminal, ToolCall, ToolResult, async_trait,
};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{eventually, pause, soon};

pub(crate) struct TestAgent {
    memory: MemoryAgent,
    seen: Mutex<Seen>,
    questions: Mutex<VecDeque<Question>>,
    turns: Mutex<VecDeque<QueuedTurn>>,
    /// What the user will say about guards that cannot decide. After those, they dismiss the question.
    recoveries: Mutex<VecDeque<Recovery>>,
    /// What the user will say about grants, if they may be asked. With nothing to say, they keep thinking.
    grants: Option<Mutex<VecDeque<GrantAnswer>>>,
    /// As in Pi, which has none until its extensions have registered.
    lacks_screen: AtomicBool,
    /// By extension.
    scripts: Mutex<HashMap<String, Value>>,
    next_build: Mutex<Option<Vec<Extension>>>,
    terminal: Option<Arc<dyn Terminal>>,
}

/// Everything in the order that it came.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub(crate) reports: Vec<Report>,
    pub(crate) notices: Vec<(String, Notice)>,
    pub(crate) dialogs: Vec<(String, Dialog)>,
    /// The failures of guards that the user was asked about.
    pub(crate) recoveries: Vec<Failure>,
    pub(crate) grant_questions: Vec<GrantQuestion>,
    pub(crate) messages: Vec<Message>,
    pub(crate) published: Vec<(String, Value)>,
    pub(crate) progress: Vec<Value>,
    /// Calls of the agent's own tools, which got past the gates.
    pub(crate) tool_calls: Vec<ToolCall>,
    pub(crate) model_requests: Vec<ModelRequest>,
    /// Each entry that an extension added, with the epoch that the agent was in.
    pub(crate) appended: Vec<(u64, Value)>,
    replacements: u64,
    /// `abort` and `shutdown`.
    pub(crate) requests: Vec<&'static str>,
}

/// A dialog that is open.
pub(crate) struct Question(oneshot::Sender<Answer>);

impl Question {
    pub(crate) fn answer(self, answer: Answer) {
        self.0.send(answer).expect("the dialog is still open");
    }

    pub(crate) fn approve(self) {
        self.answer(Answer::Confirmed(true));
    }

    pub(crate) async fn withdrawn(mut self) {
        soon(self.0.closed()).await;
    }
}

/// A memory with a user, the tool `bash` and two models, for the session with this id.
pub(crate) fn memory(id: &str) -> MemoryAgent {
    let mut info = SessionInfo::default();
    (info.id, info.has_ui) = (id.to_owned(), true);
    let model = |id| json!({"provider": "acme", "id": id, "name": id, "headers": {"key": "hush"}});
    MemoryAgent::new()
        .with_info(info)
        .with_tools(vec![json!({"name": "bash", "description": "Runs it", "parameters": {}})])
        .with_models(vec![model("small"), model("large")])
}

impl TestAgent {
    pub(crate) fn new(memory: MemoryAgent) -> TestAgent {
        TestAgent {
            memory,
            seen: Mutex::default(),
            questions: Mutex::default(),
            turns: Mutex::default(),
            recoveries: Mutex::default(),
            grants: None,
            lacks_screen: AtomicBool::new(false),
            scripts: Mutex::default(),
            next_build: Mutex::default(),
            terminal: None,
        }
    }

    pub(crate) fn with_terminal(self, terminal: Arc<dyn Terminal>) -> TestAgent {
        TestAgent { terminal: Some(terminal), ..self }
    }

    pub(crate) fn granting(self, answers: &[GrantAnswer]) -> TestAgent {
        TestAgent { grants: Some(Mutex::new(answers.iter().copied().collect())), ..self }
    }

    pub(crate) fn without_screen_at_first(self) -> TestAgent {
        TestAgent { lacks_screen: AtomicBool::new(true), ..self }
    }

    pub(crate) fn will_grant(&self, answer: GrantAnswer) {
        self.grants.as_ref().unwrap().lock().push_back(answer);
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock()
    }

    /// What the probe of this name runs when it is next activated.
    pub(crate) fn set_script(&self, extension: &str, script: Value) {
        self.scripts.lock().insert(extension.to_owned(), script);
    }

    pub(super) fn set_script_unless_set(&self, extension: &str, script: &Value) {
        self.scripts.lock().entry(extension.to_owned()).or_insert_with(|| script.clone());
    }

    /// Gives the user's answer to the next question about a guard.
    pub(crate) fn will_answer(&self, recovery: Recovery) {
        self.recoveries.lock().push_back(recovery);
    }

    /// The limits and missing features that were reported.
    pub(crate) fn refusals(&self) -> Vec<String> {
        let message = |report: &Report| match report {
            Report::Refused { message, .. } => Some(message.clone()),
            _ => None,
        };
        self.seen().reports.iter().filter_map(message).collect()
    }

    /// What reloads load from now on.
    pub(crate) fn set_next_build(&self, extensions: Vec<Extension>) {
        *self.next_build.lock() = Some(extensions);
    }

    /// The lines that extensions have logged or printed.
    pub(crate) fn lines(&self) -> Vec<String> {
        let line = |report: &Report| match report {
            Report::Log { text, .. } => Some(text.clone()),
            _ => None,
        };
        self.seen().reports.iter().filter_map(line).collect()
    }

    /// What probes have logged with the step `log`, as a JSON array.
    pub(crate) fn logged(&self) -> Value {
        self.lines().iter().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect()
    }

    /// The failures reported, with those that left an extension out.
    pub(crate) fn failures(&self) -> Vec<Failure> {
        let failure = |report: &Report| match report {
            Report::Failure(failure) | Report::LeftOut(failure) => Some(failure.clone()),
            _ => None,
        };
        self.seen().reports.iter().filter_map(failure).collect()
    }

    /// Waits for the first failure.
    pub(crate) async fn failure(&self) -> Failure {
        eventually(|| !self.failures().is_empty()).await;
        self.failures().remove(0)
    }

    /// The texts of the notifications shown.
    pub(crate) fn notifications(&self) -> Vec<String> {
        let text = |(_, notice): &(String, Notice)| match notice {
            Notice::Notify { text, .. } => Some(text.clone()),
            _ => None,
        };
        self.seen().notices.iter().filter_map(text).collect()
    }

    /// The entries of the session that is open.
    pub(crate) async fn history(&self) -> Vec<Value> {
        let entries = self.entries(Selection::All).await.unwrap();
        entries.iter().map(|entry| json!(entry)).collect()
    }

    /// Waits for the next dialog.
    pub(crate) async fn question(&self) -> Question {
        eventually(|| !self.questions.lock().is_empty()).await;
        self.questions.lock().pop_front().unwrap()
    }

    /// Waits for the next turn that an extension asks for.
    pub(crate) async fn queued_turn(&self) -> QueuedTurn {
        eventually(|| !self.turns.lock().is_empty()).await;
        self.turns.lock().pop_front().unwrap()
    }
}

#[async_trait]
impl Agent for TestAgent {
    fn memory(&self) -> &MemoryAgent {
        &self.memory
    }

    fn report(&self, report: Report) {
        self.seen().reports.push(report);
    }

    fn flag(&self, extension: &str, name: &str) -> Option<FlagValue> {
        match self.scripts.lock().get(extension) {
            Some(script) if name.starts_with("probe-script-") => {
                Some(FlagValue::Text(script.to_string()))
            }
            _ => self.memory.flag(extension, name),
        }
    }

    async fn append_entry(&self, _: &str, entry: Value) -> Result<(), AgentError> {
        let mut seen = self.seen();
        let epoch = seen.replacements + 1;
        seen.appended.push((epoch, entry.clone()));
        self.memory.record(entry).map(drop)
    }

    async fn replace(&self, replacement: &Replacement) {
        self.seen().replacements += 1;
        self.memory.replace(replacement).await;
    }

    async fn send_message(
        &self,
        _: &str,
        message: Message,
        turn: Option<QueuedTurn>,
    ) -> Result<(), AgentError> {
        self.memory.record(message.to_entry())?;
        self.seen().messages.push(message);
        self.turns.lock().extend(turn);
        Ok(())
    }

    /// `bash` gives its command back as its output.
    async fn run_tool(&self, call: &ToolCall) -> Result<ToolResult, AgentError> {
        self.seen().tool_calls.push(call.clone());
        Ok(ToolResult::text(call.input["command"].as_str().unwrap_or_default()))
    }

    fn progress(&self, _: &str, partial: &Value) {
        self.seen().progress.push(partial.clone());
    }

    async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
        let (sender, answer) = oneshot::channel();
        self.seen().dialogs.push((extension.to_owned(), dialog));
        self.questions.lock().push_back(Question(sender));
        Ok(answer.await.unwrap_or(Answer::Dismissed))
    }

    async fn recover(&self, failure: &Failure) -> Recovery {
        self.seen().recoveries.push(failure.clone());
        // A person takes long enough for other events to fail meanwhile.
        pause().await;
        self.recoveries.lock().pop_front().unwrap_or(Recovery::Stop)
    }

    fn info(&self) -> SessionInfo {
        let mut info = self.memory.info();
        info.has_ui &= !self.lacks_screen.load(SeqCst);
        info
    }

    async fn before_start(&self, _: &carrel_host::Session) {
        self.lacks_screen.store(false, SeqCst);
    }

    fn grantor(&self) -> Option<&dyn Grantor> {
        self.grants.is_some().then_some(self)
    }

    fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
        self.seen().notices.push((extension.to_owned(), notice));
        Ok(())
    }

    fn terminal(&self) -> Option<Arc<dyn Terminal>> {
        self.terminal.clone()
    }

    fn publish(&self, _: &str, channel: &str, data: &Value) {
        self.seen().published.push((channel.to_owned(), data.clone()));
    }

    async fn call_model(&self, _: &str, request: ModelRequest) -> Result<Value, AgentError> {
        self.seen().model_requests.push(request);
        Ok(json!({"role": "assistant", "content": [{"type": "text", "text": "an answer"}]}))
    }

    async fn reload_extensions(&self) -> Result<Option<Vec<Extension>>, AgentError> {
        Ok(self.next_build.lock().clone())
    }

    fn abort(&self) {
        self.seen().requests.push("abort");
    }

    fn shutdown(&self) -> Result<(), AgentError> {
        self.seen().requests.push("shutdown");
        Ok(())
    }
}

#[async_trait]
impl Grantor for TestAgent {
    async fn ask(&self, question: &GrantQuestion) -> Option<GrantAnswer> {
        self.seen().grant_questions.push(question.clone());
        let answers = self.grants.as_ref()?;
        eventually(|| !answers.lock().is_empty()).await;
        answers.lock().pop_front()
    }
}
