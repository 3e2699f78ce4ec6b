//! Answering an agent's hooks with the extensions' handlers.

mod dialect;
mod response;
mod runs;
pub mod socket;
mod stall;
mod tools;
mod transcript;
mod unfiltered;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use carrel_host::{Error, Level, Turn, printable, surrogates};
use parking_lot::Mutex;
use serde_json::Value;

pub use self::dialect::{Dialect, Hook};
use self::dialect::{Moment, Reply};
use self::response::Response;
use self::tools::Calls;
use self::transcript::Transcript;
use super::agent::HOST;
use super::conversation::Conversation;
use super::conversations::{Conversations, Name};
use super::journal::Line;
use crate::error::RpcError;

/// The tool that an agent's MCP hooks call. It is not listed, and agents let the model call only those
/// that are.
pub const TOOL: &str = "carrel_hook";

/// Codex never says that a session has ended. Beyond this many, the one used least lately does.
const MOST_SESSIONS: usize = 64;
/// Far more calls than an agent has under way at once.
const MOST_CALLS: usize = 1024;

/// The hooks of one agent's process.
pub(super) struct Hooks {
    dialect: Dialect,
    conversations: Arc<Conversations>,
    /// By the agent's ids, and the one used last is last.
    sessions: Mutex<Vec<(String, Arc<Hooked>)>>,
    /// Held while a session opens.
    opening: tokio::sync::Mutex<()>,
    /// The sessions of the latest calls, by the agent's ids for the calls.
    routes: Mutex<VecDeque<(String, Weak<Conversation>)>>,
}

/// A session that hooks drive.
struct Hooked {
    dialect: Dialect,
    conversation: Arc<Conversation>,
    /// The turn and the prompt, from a prompt until the agent stops.
    run: Mutex<Option<(Arc<Turn>, String)>>,
    calls: Mutex<Calls>,
    transcript: tokio::sync::Mutex<Transcript>,
    /// Why the conversation must not be sent to the model.
    held: Mutex<Option<String>>,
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
    pub(super) fn new(dialect: Dialect, conversations: Arc<Conversations>) -> Hooks {
        Hooks {
            dialect,
            conversations,
            sessions: Mutex::default(),
            opening: tokio::sync::Mutex::default(),
            routes: Mutex::default(),
        }
    }

    /// Gives what the hook prints. It fails only if the input is for no hook that Carrel knows: whatever
    /// else goes wrong, the answer stops what the hook guards.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the running handler.
    pub(super) async fn answer(&self, fields: &Value) -> Result<String, String> {
        let Some(hook) = self.dialect.hook(fields) else {
            let (event, agent) = (&fields["hook_event_name"], self.dialect.profile().name);
            return Err(format!("Carrel has no hook {event}; run `carrel setup {agent}`"));
        };
        let input = Input { dialect: self.dialect, fields };
        let mut reply = match self.reply(hook, input).await {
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

    async fn reply(&self, hook: &Hook, input: Input<'_>) -> Result<Reply, RpcError> {
        let id = input.text("session_id")?;
        if hook.moment == Moment::SessionEnd {
            let ended = self.sessions.lock().extract_if(.., |(name, _)| name == id).next();
            if let Some((_, hooked)) = ended {
                hooked.close().await;
            }
            return Ok(Reply::default());
        }
        let hooked = self.session(id, hook, input).await?;
        hooked.transcript.lock().await.locate(&input.fields["transcript_path"]);
        if hook.is_guard() {
            let gaps = hooked.conversation.session.gaps(self.dialect.profile().name)?;
            if let Some(gap) = gaps.into_iter().find(|gap| gap.refused) {
                return Err(Error::Invalid(gap.message).into());
            }
        }
        let mut reply = match hook.moment {
            Moment::SessionStart | Moment::SessionEnd => Reply::default(),
            Moment::Prompt => hooked.prompt(input.text("prompt")?).await?,
            Moment::BeforeTool => {
                self.note_route(input, &hooked.conversation);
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

    async fn session(
        &self,
        id: &str,
        hook: &Hook,
        input: Input<'_>,
    ) -> Result<Arc<Hooked>, RpcError> {
        if let Some(hooked) = self.find(id) {
            return Ok(hooked);
        }
        let _opening = self.opening.lock().await;
        if let Some(hooked) = self.find(id) {
            return Ok(hooked);
        }
        let name = Name {
            agent: self.dialect.profile().name,
            id,
            // Claude Code's follows its shell, so its hooks do not send it.
            cwd: input.fields["cwd"].as_str().map(PathBuf::from),
            is_starting: hook.moment == Moment::SessionStart && input.fields["source"] != "compact",
        };
        let (conversation, held) = self.conversations.named(name).await?;
        let hooked = Arc::new(Hooked {
            dialect: self.dialect,
            conversation,
            run: Mutex::default(),
            calls: Mutex::default(),
            transcript: tokio::sync::Mutex::default(),
            held: Mutex::new(held),
        });
        let evicted = {
            let mut sessions = self.sessions.lock();
            sessions.push((id.to_owned(), Arc::clone(&hooked)));
            (sessions.len() > MOST_SESSIONS).then(|| sessions.remove(0).1)
        };
        // Not marked as closed, so that its guards know of their loss if it goes on.
        if let Some(evicted) = evicted {
            evicted.conversation.session.dispose().await;
        }
        Ok(hooked)
    }

    fn find(&self, id: &str) -> Option<Arc<Hooked>> {
        let mut sessions = self.sessions.lock();
        let position = sessions.iter().position(|(name, _)| name == id)?;
        sessions[position..].rotate_left(1);
        sessions.last().map(|(_, hooked)| Arc::clone(hooked))
    }

    fn note_route(&self, input: Input<'_>, conversation: &Arc<Conversation>) {
        let id = input.fields["tool_use_id"].as_str().unwrap_or_default();
        let mut routes = self.routes.lock();
        routes.truncate(MOST_CALLS);
        routes.push_front((id.to_owned(), Arc::downgrade(conversation)));
    }

    /// The session in which a hook has announced this call. Gemini CLI has no ids, and one session at a time.
    pub(super) fn route(&self, call_id: Option<&str>) -> Result<Arc<Conversation>, RpcError> {
        let routes = self.routes.lock();
        let route = routes.iter().find(|(id, _)| id == call_id.unwrap_or_default());
        route.and_then(|(_, conversation)| conversation.upgrade()).ok_or_else(|| {
            let profile = self.dialect.profile();
            RpcError::invalid(format!(
                "{} did not run Carrel's hooks for this call, so no gate is at work; run `carrel setup {}`",
                profile.title, profile.name
            ))
        })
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
