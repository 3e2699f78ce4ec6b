//! The client as a session's [`Agent`].
//!
//! What the host must know at once, the client sends ahead as [`SessionState`]. The rest is a request
//! if the client said that it answers that method, and otherwise falls to an agent in memory. To put
//! a new method of [`Agent`] to the client, add its signature to [`forwarded`].

use std::collections::HashMap;
use std::sync::Arc;

use carrel_host::{
    Agent, AgentError, Answer, Catalogue, Dialog, DialogKind, Entry, Extension, Failure, FlagValue,
    GrantAnswer, GrantQuestion, Grantor, MemoryAgent, Message, ModelRequest, ModelStreams, Notice,
    Providers, QueuedTurn, Recovery, Replacement, Report, Request, Selection, Session, SessionInfo,
    Settings, Subagents, Terminal, ToolCall, ToolResult, async_trait,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::channel::Channel;
use crate::error::RpcError;
use crate::method::{Call, Object, calls, last};
use crate::models::{self, RemoteModels};
use crate::sharing::Sharing;
use crate::terminal::{self, RemoteTerminal};
use crate::turns::Turns;

const PREFIX: &str = "agent/";
/// The one notification that a client must ask for, so that an extension can be told if nobody listens.
const SHUTDOWN: &str = "agent/shutdown";

/// What extensions may read at any moment, and so must be told ahead.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct SessionState {
    info: Option<SessionInfo>,
    /// The value of each command-line flag, by its name.
    flags: Option<HashMap<String, FlagValue>>,
    /// False while the agent is busy with work that holds no turn.
    idle: Option<bool>,
    /// The session's name, which null clears. Setting it sends no event; renaming does.
    #[serde(default, deserialize_with = "present")]
    name: Option<Option<String>>,
    /// The names of the agent's own tools. Replacing one needs `tools.control`.
    tools: Option<Vec<String>>,
}

/// Tells a null from a field that is left out.
fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(crate) enum DialogAnswer {
    Confirmed(bool),
    Text(String),
    #[schemars(with = "()")]
    Dismissed(IgnoredAny),
}

/// What to do about a guard that cannot decide.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum RecoveryChoice {
    /// Asks it again, and accepts that a restart has reset its state.
    Retry,
    /// Leaves its extension out until the next reload.
    Without,
}

pub(crate) struct RemoteAgent {
    pub(crate) channel: Arc<Channel>,
    pub(crate) turns: Arc<Turns>,
    pub(crate) sharing: Arc<Sharing>,
    pub(crate) terminal: Arc<RemoteTerminal>,
    /// What the next reload starts.
    pub(crate) next_extensions: Mutex<Option<Vec<Extension>>>,
    /// The file of the session that the next new or fork leads to.
    pub(crate) next_file: Mutex<Option<String>>,
    answers: Vec<String>,
    /// Looked at for each use of the machine.
    answers_grants: bool,
    memory: MemoryAgent,
    models: RemoteModels,
    state: Mutex<SessionState>,
    idle: watch::Sender<bool>,
}

/// The methods that a client may say that it answers.
pub(crate) fn answerable() -> impl Iterator<Item = &'static str> {
    let requests = own::ALL
        .iter()
        .chain(forwarded::ALL)
        .chain(models::own::ALL)
        .filter(|call| call.result.is_some());
    requests.map(|call| call.name).chain([SHUTDOWN, terminal::ASK])
}

impl RemoteAgent {
    pub(crate) fn new(
        channel: Channel,
        sharing: Sharing,
        answers: &[String],
    ) -> Result<RemoteAgent, RpcError> {
        let known = || answerable().map(|method| method.trim_start_matches(PREFIX));
        if let Some(name) = answers.iter().find(|name| !known().any(|known| known == *name)) {
            return Err(RpcError::misspelt("agent method", name, known()));
        }
        let channel = Arc::new(channel);
        let has_assignment = answers.iter().any(|name| name == "assignment");
        Ok(RemoteAgent {
            terminal: Arc::new(RemoteTerminal::new(Arc::clone(&channel))),
            models: RemoteModels::new(Arc::clone(&channel), has_assignment),
            channel,
            turns: Arc::default(),
            sharing: Arc::new(sharing),
            next_extensions: Mutex::new(None),
            next_file: Mutex::new(None),
            answers: answers.iter().map(|name| [PREFIX, name].concat()).collect(),
            answers_grants: answers.iter().any(|name| name == "askGrant"),
            memory: MemoryAgent::new(),
            state: Mutex::default(),
            idle: watch::Sender::new(true),
        })
    }

    /// Takes the parts of the state that are given.
    pub(crate) fn update(&self, given: SessionState) {
        let mut state = self.state.lock();
        state.info = given.info.or(state.info.take());
        state.flags = given.flags.or(state.flags.take());
        state.name = given.name.or(state.name.take());
        state.tools = given.tools.or(state.tools.take());
        if let Some(idle) = given.idle {
            self.idle.send_replace(idle);
        }
    }

    fn answers(&self, method: &str) -> bool {
        self.answers.iter().any(|answered| answered == method)
    }

    fn keeps_history(&self) -> bool {
        self.answers("agent/entries")
    }

    /// For a method that has no way to fail, and whose answer only says that the client is ready.
    async fn wait_for(&self, call: Call<impl Serialize, IgnoredAny>) {
        let method = call.method;
        if self.answers(method)
            && let Err(error) = self.channel.ask(call).await
        {
            tracing::warn!("the client failed in `{method}`: {error}");
        }
    }

    fn store_name(&self, name: Option<String>) {
        self.state.lock().name = Some(name.clone());
        self.channel.tell(own::name_changed(name));
    }
}

#[async_trait]
impl Grantor for RemoteAgent {
    async fn ask(&self, question: &GrantQuestion) -> Option<GrantAnswer> {
        self.channel.ask(own::ask_grant(question)).await.ok().flatten()
    }
}

calls! {
    mod own;

    /// Something to show the user. Show which extension it is from.
    "agent/show" => show(extension: &str, notice: Notice);
    /// A partial result of a tool call, or some output of `session/runBash`.
    "agent/progress" => progress(call_id: &str, partial: &Value);
    /// An extension's bus message.
    "agent/publish" => publish(extension: &str, channel: &str, data: &Value);
    /// The session has another name, or none.
    "agent/nameChanged" => name_changed(name: Option<String>);
    /// An extension has aborted the run.
    "agent/abort" => abort();
    /// An extension asks the agent to quit. It is sent only if `answers` has `shutdown`.
    "agent/shutdown" => shutdown();

    /// Runs in each epoch, when the extensions have registered. `session_start` waits for the answer.
    "agent/beforeStart" => before_start() -> IgnoredAny as ();
    /// Asks the user, and only while `info.hasUI` is true. Answer true or false, the chosen option,
    /// the text, or null if it was dismissed.
    "agent/ask" => ask(extension: &str, dialog: &Dialog) -> DialogAnswer;
    /// Puts a guard's failure to the user, and only while `info.hasUI` is true. Ask as the host, not
    /// as the extension. Null stops the event.
    "agent/recover" => recover(failure: &Failure) -> Option<RecoveryChoice>;
    /// Asks the user for a grant that an extension lacks, and only while `info.hasUI` is true. Ask as the
    /// host, not as the extension. Null means that nobody could be asked.
    "agent/askGrant" => ask_grant(question: &GrantQuestion) -> Option<GrantAnswer>;

    /// Takes a message from an extension, which is held until the answer.
    "agent/sendMessage" => send_message(
        extension: &str,
        message: &Message,
        /// If the message should start a turn, the name of that turn's place in the queue.
        queued_turn: Option<&str>,
    ) -> ();
    /// The session's entries, oldest first. The answer may hold places.
    "agent/entries" => entries(selection: Selection) -> Box<RawValue> as Vec<Entry>;
    /// One entry. The answer may hold places.
    "agent/entry" => entry(id: &str) -> Box<RawValue> as Option<Entry>;
    /// Moves to the new history. It comes between the epochs.
    "agent/replace" => replace(replacement: &Replacement) -> IgnoredAny as ();
}

/// Implements [`Agent`] with the methods in the second block, and those that the first declares. Each
/// of those asks the client if it answers. Otherwise it runs its body or, with none, asks the memory.
macro_rules! forward {
    (mod $module:ident for $self:ident { $(
        $(#[$meta:meta])*
        $name:literal => $function:ident($($field:ident: $type:ty $(as $shape:ty)?),* $(,)?)
            -> $result:ty $(as $result_shape:ty)? $($otherwise:block)?;
    )* } impl Agent for RemoteAgent { $($by_hand:tt)* }) => {
        calls! { mod $module; $(
            $(#[$meta])*
            $name => $function($($field: $type $(as $shape)?),*) -> $result $(as $result_shape)?;
        )* }

        #[async_trait]
        #[allow(unused_braces, reason = "`last` takes a block")]
        impl Agent for RemoteAgent {
            $(async fn $function(&$self, $($field: $type),*) -> Result<$result, AgentError> {
                if $self.answers($name) {
                    return $self.channel.ask($module::$function($($field),*)).await;
                }
                last!({ $self.memory.$function($($field),*).await } $($otherwise)?)
            })*
            $($by_hand)*
        }
    };
}

forward! {
    mod forwarded for self {
        /// Stores an entry of the type `custom`, `label` or `usage`. Add its `id`, `parentId` and
        /// `timestamp`.
        "agent/appendEntry" => append_entry(extension: &str, entry: Value as Object) -> ();
        /// The id of the last entry of the current branch.
        "agent/leafId" => leaf_id() -> Option<String> {
            Ok(self.entries(Selection::Branch).await?.last().map(|entry| entry.id().to_owned()))
        };
        /// The first line of the session's file.
        "agent/header" => header() -> Value as Object {
            let mut header = self.memory.header().await?;
            header["id"] = self.info().id.into();
            Ok(header)
        };
        /// The system prompt.
        "agent/systemPrompt" => system_prompt() -> String;
        /// What the system prompt is built from.
        "agent/systemPromptOptions" => system_prompt_options() -> Value as Object;
        /// During `before_agent_start`, the system prompt that these options would give. Null if the
        /// agent cannot say.
        "agent/renderSystemPrompt" => render_system_prompt(options: Value as Object) -> Option<String>;
        /// Whether messages wait to be delivered to the model.
        "agent/hasPendingMessages" => has_pending_messages() -> bool;
        /// `{tokens, contextWindow, percent}`, if known.
        "agent/contextUsage" => context_usage() -> Option<Value> as Option<Object>;
        /// The agent's tools, each `{name, description, parameters}`.
        "agent/tools" => tools() -> Vec<Value> as Vec<Object> {
            Ok(self.state.lock().tools.iter().flatten().map(|name| json!({"name": name})).collect())
        };
        /// The tools that the model may call, or null for all.
        "agent/activeTools" => active_tools() -> Option<Vec<String>>;
        /// Chooses the tools that the model may call.
        "agent/setActiveTools" => set_active_tools(names: Vec<String>) -> ();
        /// Sets variables for the commands that the agent runs in this session, until the epoch ends.
        /// Each change is a name and a value, or null to remove it.
        "agent/setShellVariables" => set_shell_variables(
            extension: &str,
            changes: Vec<(String, Option<String>)> as Vec<Vec<Option<String>>>,
        ) -> ();
        /// Runs one of the agent's own tools, which the gates have allowed.
        "agent/runTool" => run_tool(call: &ToolCall) -> ToolResult;
        /// The agent's commands, each `{name, description, source}`.
        "agent/commands" => commands() -> Vec<Value> as Vec<Object>;
        /// The current model.
        "agent/model" => model() -> Option<Value> as Option<Object>;
        /// Models, each with `provider` and `id`.
        "agent/models" => models(catalogue: Catalogue) -> Vec<Value> as Vec<Object>;
        /// Changes the model. Answer false if it cannot be used.
        "agent/setModel" => set_model(provider: &str, id: &str) -> bool;
        /// The thinking level, such as `off` or `high`.
        "agent/thinkingLevel" => thinking_level() -> String;
        /// Changes the thinking level.
        "agent/setThinkingLevel" => set_thinking_level(level: String) -> ();
        /// Calls a model with the agent's own keys. For `complete`, answer an assistant message.
        "agent/callModel" => call_model(extension: &str, request: ModelRequest) -> Value;
        /// Lets an agent that runs its own sessions carry out what an extension asked for. Answer
        /// null to let the host carry it out.
        "agent/takeOver" => take_over(extension: &str, request: &Request) -> Option<Value> as Option<Object>;
        /// Says whether a replacement would work. An error calls it off.
        "agent/checkReplacement" => check_replacement(replacement: &Replacement) -> () {
            if self.keeps_history() { Ok(()) } else { self.memory.check_replacement(replacement).await }
        };
        /// The `preparation` of `session_before_compact`.
        "agent/prepareCompaction" => prepare_compaction() -> Value as Object;
        /// Compacts the history, and gives the new entry. `supplied` is an extension's own summary.
        "agent/compact" => compact(
            instructions: Option<&str>,
            supplied: Option<Value> as Option<Object>,
        ) -> Entry;
        /// Moves the leaf to another entry. `summary` is an extension's own, of the branch that is left.
        "agent/navigate" => navigate(
            target_id: &str,
            options: &Value as Object,
            summary: Option<Value> as Option<Object>,
        ) -> ();
    }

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
            self.state.lock().flags.as_ref()?.get(name).cloned()
        }

        fn is_idle(&self) -> bool {
            *self.idle.borrow()
        }

        async fn wait_for_idle(&self) -> Result<(), AgentError> {
            self.idle.subscribe().wait_for(|idle| *idle).await.map(drop).map_err(AgentError::failed)
        }

        fn name(&self) -> Option<String> {
            self.state.lock().name.clone().flatten()
        }

        fn set_name(&self, name: Option<String>) {
            if !self.keeps_history() {
                self.memory.set_name(name.clone());
            }
            self.store_name(name);
        }

        async fn entries(&self, selection: Selection) -> Result<Vec<Entry>, AgentError> {
            if !self.keeps_history() {
                return self.memory.entries(selection).await;
            }
            let question = self.sharing.question();
            question.entries(selection, &self.channel.ask(own::entries(selection)).await?)
        }

        async fn entry(&self, id: &str) -> Result<Option<Entry>, AgentError> {
            if !self.answers("agent/entry") {
                let entries = self.entries(Selection::All).await?;
                return Ok(entries.into_iter().rfind(|entry| entry.id() == id));
            }
            let question = self.sharing.question();
            question.entry(&self.channel.ask(own::entry(id)).await?)
        }

        async fn send_message(
            &self,
            extension: &str,
            message: Message,
            turn: Option<QueuedTurn>,
        ) -> Result<(), AgentError> {
            if !self.answers("agent/sendMessage") {
                return self.memory.send_message(extension, message, turn).await;
            }
            // Given up when this returns, unless the client has begun it.
            let place = turn.map(|turn| self.turns.queue(turn));
            let queued = place.as_ref().map(|place| place.id.as_str());
            self.channel.ask(own::send_message(extension, &message, queued)).await
        }

        fn model_streams(&self) -> Option<&dyn ModelStreams> {
            self.answers("agent/openModelStream").then_some(&self.models)
        }

        fn subagents(&self) -> Option<&dyn Subagents> {
            self.answers("agent/openSubagent").then_some(&self.models)
        }

        fn providers(&self) -> Option<&dyn Providers> {
            self.answers("agent/providerReply").then_some(&self.models)
        }

        fn settings(&self) -> Option<&dyn Settings> {
            self.answers("agent/settings").then_some(&self.models)
        }

        fn has_tool(&self, name: &str) -> bool {
            self.state.lock().tools.iter().flatten().any(|tool| tool == name)
        }

        fn progress(&self, call_id: &str, partial: &Value) {
            self.channel.tell(own::progress(call_id, partial));
        }

        fn registrations_changed(&self) {
            self.channel.registrations_changed();
        }

        async fn ask(&self, extension: &str, dialog: Dialog) -> Result<Answer, AgentError> {
            if !self.answers("agent/ask") {
                return Ok(Answer::Dismissed);
            }
            let answer = self.channel.ask(own::ask(extension, &dialog)).await?;
            Ok(match (answer, dialog.kind) {
                (DialogAnswer::Confirmed(yes), _) => Answer::Confirmed(yes),
                (DialogAnswer::Text(text), DialogKind::Select { options }) => options
                    .iter()
                    .position(|option| *option == text)
                    .map_or(Answer::Dismissed, Answer::Selected),
                (DialogAnswer::Text(text), _) => Answer::Text(text),
                (DialogAnswer::Dismissed(_), _) => Answer::Dismissed,
            })
        }

        async fn recover(&self, failure: &Failure) -> Recovery {
            if !self.answers("agent/recover") {
                return Recovery::Stop;
            }
            match self.channel.ask(own::recover(failure)).await {
                Ok(Some(RecoveryChoice::Retry)) => Recovery::TryAgain,
                Ok(Some(RecoveryChoice::Without)) => Recovery::GoOnWithout,
                Ok(None) | Err(_) => Recovery::Stop,
            }
        }

        fn grantor(&self) -> Option<&dyn Grantor> {
            self.answers_grants.then_some(self)
        }

        async fn room(&self) {
            self.channel.room().await;
        }

        fn show(&self, extension: &str, notice: Notice) -> Result<(), AgentError> {
            self.channel.tell(own::show(extension, notice));
            Ok(())
        }

        fn terminal(&self) -> Option<Arc<dyn Terminal>> {
            self.answers(terminal::ASK).then(|| Arc::clone(&self.terminal) as _)
        }

        fn publish(&self, extension: &str, channel: &str, data: &Value) {
            self.channel.tell(own::publish(extension, channel, data));
        }

        async fn reload_extensions(&self) -> Result<Option<Vec<Extension>>, AgentError> {
            Ok(self.next_extensions.lock().take())
        }

        fn target_file(&self, replacement: &Replacement) -> Option<String> {
            self.next_file.lock().take().or_else(|| self.memory.target_file(replacement))
        }

        async fn replace(&self, replacement: &Replacement) {
            if !self.keeps_history() && *replacement != Replacement::Reload {
                self.memory.replace(replacement).await;
                self.store_name(self.memory.name());
            }
            self.sharing.forget_entries();
            self.wait_for(own::replace(replacement)).await;
        }

        async fn before_start(&self, session: &Session) {
            self.channel.begin_epoch(session);
            self.wait_for(own::before_start()).await;
        }

        fn abort(&self) {
            self.channel.tell(own::abort());
        }

        fn shutdown(&self) -> Result<(), AgentError> {
            if !self.answers(SHUTDOWN) {
                return self.memory.shutdown();
            }
            self.channel.tell(own::shutdown());
            Ok(())
        }
    }
}
