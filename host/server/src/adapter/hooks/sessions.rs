//! Finding the session that a hook or a tool call belongs to, in this process or another.

use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use carrel_host::{Error, ToolCall, ToolResult};
use parking_lot::Mutex;
use tokio::net::UnixStream;

use super::holds::Hold;
use super::socket::{self, Question};
use super::{Dialect, Hook, Hooked, Hooks, Input, MOST_CALLS, Moment, transcript};
use crate::adapter::conversation::Conversation;
use crate::adapter::conversations::Name;
use crate::adapter::parent;
use crate::error::RpcError;

/// Codex never says that a session has ended. Beyond this many, the one used least lately does.
const MOST_SESSIONS: usize = 64;

/// Where a call that a hook has announced is to run.
#[derive(Clone)]
pub(super) enum Route {
    Here(Weak<Conversation>),
    /// In the server that has the session of this id.
    Parent(String),
}

impl Hooks {
    pub(super) async fn session(
        &self,
        hook: &Hook,
        input: Input<'_>,
    ) -> Result<Arc<Hooked>, RpcError> {
        let id = input.text("session_id")?;
        if let Some(hooked) = self.find(id) {
            return Ok(hooked);
        }
        let mut has_opened = self.opening.lock().await;
        if let Some(hooked) = self.find(id) {
            return Ok(hooked);
        }
        let agent = self.dialect.profile().name;
        // Claude Code's follows its shell, so its hooks do not send it.
        let cwd = input.fields["cwd"].as_str().map(PathBuf::from);
        let name = Name { agent, id, cwd, is_starting: is_starting(hook, input) };
        let (conversation, is_new) = self.conversations.named(name).await?;

        let unstored = |error| Error::Setup(format!("cannot keep the session: {error}"));
        let mut hold = Hold::of(agent, id, &conversation.cwd).map_err(unstored)?;
        // Claude Code sends no MCP hook as it starts.
        let began_as_fork = !*has_opened && parent::has_argument("--fork-session");
        if is_new && (input.fields["source"] == "fork" || began_as_fork) {
            let origin = transcript::forked_from(&input.fields["transcript_path"]);
            hold.inherit(agent, origin.as_deref()).map_err(unstored)?;
        }
        let listen = || socket::listen(&socket::path(parent_id(), Some(id))?, self.this.clone());
        let hooked = Arc::new(Hooked {
            dialect: self.dialect,
            conversation,
            run: Mutex::default(),
            calls: Mutex::default(),
            transcript: tokio::sync::Mutex::default(),
            hold: Mutex::new(hold),
            _subagents: (self.dialect == Dialect::Codex)
                .then(listen)
                .transpose()
                .map_err(unstored)?,
        });
        *has_opened = true;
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

    /// Codex starts a server for each subagent. That passes everything on to the one which has the session,
    /// so that delegating does not reset a gate's state.
    pub(super) async fn parent(&self, hook: &Hook, input: Input<'_>) -> Option<UnixStream> {
        let id = input.fields["session_id"].as_str()?;
        if self.dialect != Dialect::Codex || is_starting(hook, input) || self.find(id).is_some() {
            return None;
        }
        let stream = connect(id).await.ok()?;
        if hook.moment == Moment::BeforeTool {
            self.note_route(input, Route::Parent(id.to_owned()));
        }
        Some(stream)
    }

    pub(super) fn note_route(&self, input: Input<'_>, route: Route) {
        let id = input.fields["tool_use_id"].as_str().unwrap_or_default();
        let mut routes = self.routes.lock();
        routes.truncate(MOST_CALLS);
        routes.push_front((id.to_owned(), route));
    }

    /// Runs an extension's tool in the session whose hook announced the call. Gemini CLI has no ids, and one
    /// session at a time.
    pub(in crate::adapter) async fn call_tool(
        &self,
        call: ToolCall,
        has_id: bool,
    ) -> Result<ToolResult, Error> {
        let key = if has_id { call.id.as_str() } else { "" };
        let route = self.routes.lock().iter().find(|(id, _)| id == key).map(|(_, it)| it.clone());
        match route {
            Some(Route::Here(conversation)) => {
                conversation.upgrade().ok_or(Error::Disposed)?.call_tool(call).await
            }
            Some(Route::Parent(session)) => {
                let forward = async {
                    let result =
                        socket::forward(connect(&session).await?, &Question::Call(call)).await?;
                    std::io::Result::Ok(serde_json::from_str(&result)?)
                };
                Ok(forward.await.unwrap_or_else(|error| ToolResult::error(error.to_string())))
            }
            None => {
                let profile = self.dialect.profile();
                Ok(ToolResult::error(format!(
                    "{} did not run Carrel's hooks for this call, so no gate is at work; run `carrel setup {}`",
                    profile.title, profile.name
                )))
            }
        }
    }
}

/// Whether the agent says that it begins or resumes the session now.
fn is_starting(hook: &Hook, input: Input<'_>) -> bool {
    hook.moment == Moment::SessionStart && input.fields["source"] != "compact"
}

async fn connect(session: &str) -> std::io::Result<UnixStream> {
    UnixStream::connect(socket::path(parent_id(), Some(session))?).await
}
