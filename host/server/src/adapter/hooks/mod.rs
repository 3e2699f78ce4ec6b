//! Answering an agent's hooks with the extensions' handlers.

mod dialect;
mod holds;
mod response;
mod runs;
mod sessions;
pub mod socket;
mod stall;
mod tools;
mod transcript;
mod unfiltered;

use std::collections::VecDeque;
use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::sync::{Arc, Weak};

use carrel_host::{Error, Level, Turn, printable, surrogates};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

pub use self::dialect::{Dialect, Hook};
use self::dialect::{Moment, Reply};
use self::holds::Hold;
use self::response::Response;
use self::sessions::Route;
use self::socket::Question;
use self::tools::Calls;
use self::transcript::Transcript;
use super::agent::HOST;
use super::conversation::Conversation;
use super::conversations::Conversations;
use super::journal::Line;
use crate::error::RpcError;

/// The tool that an agent's MCP hooks call. It is not listed, and agents let the model call only those
/// that are.
pub const TOOL: &str = "carrel_hook";

/// Far more calls than an agent has under way at once.
const MOST_CALLS: usize = 1024;

/// The hooks of one agent's process.
pub(super) struct Hooks {
    dialect: Dialect,
    conversations: Arc<Conversations>,
    /// By the agent's ids, and the one used last is last.
    sessions: Mutex<Vec<(String, Arc<Hooked>)>>,
    /// Held while a session opens. It says whether one has.
    opening: tokio::sync::Mutex<bool>,
    /// The sessions of the latest calls, by the agent's ids for the calls.
    routes: Mutex<VecDeque<(String, Route)>>,
    this: Weak<Hooks>,
}

/// A session that hooks drive.
struct Hooked {
    dialect: Dialect,
    conversation: Arc<Conversation>,
    /// The turn and the prompt, from a prompt until the agent stops.
    run: Mutex<Option<(Arc<Turn>, String)>>,
    calls: Mutex<Calls>,
    transcript: tokio::sync::Mutex<Transcript>,
    hold: Mutex<Hold>,
    /// Listens for the servers of its subagents.
    _subagents: Option<JoinSet<()>>,
}

/// A hook's input.
#[derive(Clone, Copy)]
struct Input<'a> {
    dialect: Dialect,
    fields: &'a Value,
}

impl<'a> Input<'a> {
    fn text(self, name: &str) -> Result<&'a str, Error> {
        let profile = self.dialect.profile();
        self.fields[name].as_str().ok_or_else(|| {
            Error::Invalid(format!("the hook has no `{name}`; run `carrel setup {}`", profile.name))
        })
    }

    /// Claude Code passes each field as text.
    fn json(self, name: &str) -> Value {
        let value = &self.fields[name];
        let text = value.as_str().filter(|_| self.dialect == Dialect::Claude);
        let text = text.filter(|text| text.starts_with(['{', '[']));
        let parsed = text.and_then(|text| serde_json::from_str(&surrogates::encode(text)).ok());
        parsed.unwrap_or_else(|| value.clone())
    }
}

impl Hooks {
    pub(super) fn new(dialect: Dialect, conversations: Arc<Conversations>) -> Arc<Hooks> {
        Arc::new_cyclic(|this| Hooks {
            dialect,
            conversations,
            sessions: Mutex::default(),
            opening: tokio::sync::Mutex::default(),
            routes: Mutex::default(),
            this: this.clone(),
        })
    }

    /// If the agent runs `carrel hook`, answers that until the result is dropped. An earlier server that
    /// still does so has the agent's sessions, and keeps them.
    pub(super) fn listen(&self) -> io::Result<Option<JoinSet<()>>> {
        if self.dialect != Dialect::Gemini {
            return Ok(None);
        }
        let path = socket::path(parent_id(), None)?;
        let is_free = UnixStream::connect(&path).is_err();
        is_free.then(|| socket::listen(&path, self.this.clone())).transpose()
    }

    async fn take(&self, question: Question) -> Result<String, String> {
        match question {
            Question::Hook(fields) => self.answer(&fields).await,
            Question::SubagentHook(fields) => self.answer_as(&fields, true).await,
            Question::Call(call) => {
                let result = self.call_tool(call, true).await.map_err(|error| error.to_string())?;
                serde_json::to_string(&result).map_err(|error| error.to_string())
            }
        }
    }

    /// Gives what the hook prints. It fails only if the input is for no hook that Carrel knows: whatever
    /// else goes wrong, the answer stops what the hook guards.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the running handler.
    pub(super) async fn answer(&self, fields: &Value) -> Result<String, String> {
        self.answer_as(fields, false).await
    }

    async fn answer_as(&self, fields: &Value, is_subagent: bool) -> Result<String, String> {
        let Some(hook) = self.dialect.hook(fields) else {
            let (event, agent) = (&fields["hook_event_name"], self.dialect.profile().name);
            return Err(format!("Carrel has no hook {event}; run `carrel setup {agent}`"));
        };
        let input = Input { dialect: self.dialect, fields };
        let outcome = match self.parent(hook, input).await.filter(|_| !is_subagent) {
            None => self.reply(hook, input, is_subagent).await,
            Some(parent) => {
                match socket::forward(parent, &Question::SubagentHook(fields.clone())).await {
                    Ok(answer) => return Ok(answer),
                    Err(error) => Err(Error::Setup(error.to_string()).into()),
                }
            }
        };
        let mut reply = match outcome {
            Ok(reply) => reply,
            Err(error) => self.failed(hook, input, &error.message),
        };
        // A tool's result is for the model alone, and the rest is also shown.
        if hook.moment != Moment::AfterTool {
            reply.block = reply.block.map(|reason| printable(&reason).into_owned());
        }
        let client = &self.conversations.client;
        match (&reply.block, hook.moment) {
            (Some(reason), _) if hook.stalls => match stall::stall(client, reason).await {},
            // Without a terminal, an agent may stop and not say why. `codex exec` does print the log.
            (Some(reason), Moment::Prompt | Moment::BeforeModel) => {
                client.log(HOST, Level::Error, reason);
            }
            _ => {}
        }
        Ok(self.dialect.spell(hook, reply))
    }

    async fn reply(
        &self,
        hook: &Hook,
        input: Input<'_>,
        is_subagent: bool,
    ) -> Result<Reply, RpcError> {
        let id = input.text("session_id")?;
        if hook.moment == Moment::SessionEnd {
            let ended = self.sessions.lock().extract_if(.., |(name, _)| name == id).next();
            if let Some((_, hooked)) = ended {
                hooked.close().await;
            }
            return Ok(Reply::default());
        }
        let hooked = self.session(hook, input).await?;
        hooked.transcript.lock().await.locate(&input.fields["transcript_path"]);
        if hook.is_guard() {
            let gaps = hooked.conversation.session.gaps(self.dialect.profile().name)?;
            if let Some(gap) = gaps.into_iter().find(|gap| gap.refused) {
                return Err(Error::Invalid(gap.message).into());
            }
        }
        let mut reply = match hook.moment {
            Moment::SessionStart | Moment::SessionEnd => Reply::default(),
            // A subagent's run is part of its parent's.
            Moment::Prompt | Moment::Stop if is_subagent => return Ok(Reply::default()),
            Moment::Prompt => hooked.prompt(input.text("prompt")?).await?,
            Moment::BeforeTool => {
                self.note_route(input, Route::Here(Arc::downgrade(&hooked.conversation)));
                hooked.before_tool(input).await?
            }
            Moment::AfterTool => hooked.after_tool(input).await?,
            Moment::AfterFailure => hooked.after_failure(input).await?,
            Moment::BeforeModel => hooked.before_model(input).await?,
            Moment::Stop => hooked.stop(input).await?,
        };
        // These take no other field, or are not shown.
        if !matches!(hook.moment, Moment::BeforeModel | Moment::AfterFailure) {
            reply.notices.extend(hooked.conversation.agent.take_notices());
        }
        Ok(reply)
    }

    fn failed(&self, hook: &Hook, input: Input<'_>, cause: &str) -> Reply {
        let cause = printable(cause);
        let mut reply = match hook.moment {
            Moment::AfterTool => {
                Response::of(input).replaced(vec![format!("The result was withheld: {cause}")])
            }
            _ if hook.is_guard() => Reply::block(format!("Blocked by Carrel: {cause}")),
            _ => Reply::default(),
        };
        if !hook.is_guard() {
            reply.notices.push(format!("[carrel] {cause}"));
        }
        reply
    }
}

impl Hooked {
    async fn close(&self) {
        self.run.lock().take();
        self.conversation.session.dispose().await;
        // At worst, the user is asked about a restart when they resume it.
        self.conversation.agent.store(&Line::Closed {}).ok();
    }
}

/// A tool's name as agents pass it on to the model.
pub(super) fn plain(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}
