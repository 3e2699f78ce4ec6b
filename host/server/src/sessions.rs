//! The `session/` methods.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use carrel_host::{Error, Replacement, Session, SessionOptions};
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::agent::RemoteAgent;
use crate::call::{Params, Refusal, Reply, reply};
use crate::channel::Channel;
use crate::client::Client;
use crate::extensions::Extensions;
use crate::turns;

/// Four times the calls that one instance takes at once. More are refused, not left unread, since
/// those under way may be waiting for answers that are further down the stream.
const SESSION_REQUESTS: usize = 1024;

const OPEN_PARAMETERS: &[&str] = &[
    "session",
    "extensions",
    "answers",
    "cwd",
    "agentDir",
    "namespace",
    "variables",
    "audit",
    "partial",
    "startReason",
    "info",
    "flags",
    "idle",
    "name",
    "tools",
];

/// The open sessions, by the client's names for them.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Arc<Served>>>);

struct Served {
    agent: Arc<RemoteAgent>,
    /// Keeps it open.
    session: OnceLock<Session>,
    requests: Semaphore,
    disposed: CancellationToken,
}

/// Forgets a session that did not open.
struct Opening<'a>(&'a Sessions, &'a str, &'a Arc<Served>);

impl Drop for Opening<'_> {
    fn drop(&mut self) {
        let Opening(sessions, id, served) = self;
        if served.session.get().is_none() {
            sessions.0.lock().retain(|name, other| name != id || !Arc::ptr_eq(other, served));
            served.agent.turns.end_all();
        }
    }
}

impl Sessions {
    pub(crate) fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub(crate) async fn open(
        &self,
        client: &Arc<Client>,
        extensions: &Extensions,
        params: &Params,
    ) -> Reply {
        params.only(OPEN_PARAMETERS)?;
        let id = params.text("session")?;
        let agent = RemoteAgent::new(
            Channel::new(Arc::clone(client), id.clone()),
            params.or_default("answers")?,
        )?;
        agent.update(params)?;
        let agent = Arc::new(agent);
        let chosen =
            params.get::<Option<_>>("extensions")?.map(|ids| extensions.find(ids)).transpose()?;
        let options = options(params)?.agent(Arc::<RemoteAgent>::clone(&agent));

        let (requests, disposed) = (Semaphore::new(SESSION_REQUESTS), CancellationToken::new());
        let served = Arc::new(Served { agent, session: OnceLock::new(), requests, disposed });
        if !Arc::ptr_eq(
            self.0.lock().entry(id.clone()).or_insert_with(|| Arc::clone(&served)),
            &served,
        ) {
            return Err(Refusal::invalid(format!("the session `{id}` is open already")));
        }
        let _opening = Opening(self, &id, &served);
        let open = async {
            let chosen = match chosen {
                Some(chosen) => chosen,
                None => Box::pin(extensions.given(&served.agent.channel)).await?,
            };
            Ok::<_, Refusal>(extensions.host().open(options.extensions(&chosen)).await?)
        };
        let session = served.disposed.run_until_cancelled(open).await;
        let session = session.ok_or(Error::Disposed)??;
        served.agent.channel.announce();
        reply(registrations(served.session.get_or_init(|| session)))
    }

    pub(crate) async fn dispose(&self, params: &Params) -> Reply {
        let served = self.0.lock().remove(&params.text("session")?);
        if let Some(served) = served {
            served.dispose().await;
        }
        reply(())
    }

    pub(crate) async fn dispose_all(&self) {
        let sessions = std::mem::take(&mut *self.0.lock());
        join_all(sessions.values().map(|served| served.dispose())).await;
    }

    /// Any other method of a session, or of one of its turns.
    pub(crate) async fn call(
        &self,
        extensions: &Extensions,
        method: &str,
        params: &Params,
    ) -> Reply {
        let id = params.text("session")?;
        let served =
            self.0.lock().get(&id).cloned().ok_or_else(|| Refusal::not_found("session", &id))?;
        if method == "session/update" {
            return reply(served.agent.update(params)?);
        }
        let session = served.agent.channel.session().ok_or(Error::Busy("it is still opening"))?;
        let place = served.requests.try_acquire();
        if place.is_err() && !matches!(method, "session/abort" | "session/statistics" | "turn/end")
        {
            return Err(Error::Busy("it has too many requests under way").into());
        }
        let result = match method {
            "session/emit" => {
                reply(session.emit(&params.text("event")?, params.raw("payload")).await?)
            }
            _ if method.starts_with("turn/") => {
                served.agent.turns.call(&session, method, params).await
            }
            _ => Box::pin(served.call(&session, extensions, method, params)).await,
        };
        served.agent.channel.announce();
        result
    }
}

impl Served {
    async fn dispose(&self) {
        let _disposed = self.disposed.drop_guard_ref();
        let session = self.agent.channel.session();
        self.agent.turns.end_all();
        if let Some(session) = session {
            session.dispose().await;
        }
    }

    async fn call(
        &self,
        session: &Session,
        extensions: &Extensions,
        method: &str,
        params: &Params,
    ) -> Reply {
        match method {
            "session/runCommand" => {
                let arguments: String = params.or_default("arguments")?;
                reply(session.run_command(&params.text("name")?, &arguments).await?)
            }
            "session/completeCommand" => reply(
                session.complete_command(&params.text("name")?, &params.text("prefix")?).await?,
            ),
            "session/runShortcut" => reply(session.run_shortcut(&params.text("key")?).await?),
            "session/runBash" => {
                let (operations, call_id) = (params.get("operations")?, params.text("callId")?);
                reply(session.run_bash(&operations, &call_id, params.get("request")?).await?)
            }
            "session/publish" => {
                reply(session.publish(&params.text("channel")?, &params.get("data")?)?)
            }
            "session/rename" => reply(session.rename(&params.text("name")?).await?),
            "session/replace" => self.replace(session, extensions, params).await,
            "session/compact" => reply(session.compact(turns::compaction(params)?).await?),
            "session/navigate" => {
                reply(session.navigate(&params.text("targetId")?, params.get("options")?).await?)
            }
            "session/abort" => {
                session.abort();
                reply(())
            }
            "session/settled" => {
                session.settled().await;
                reply(())
            }
            "session/registrations" => reply(registrations(session)),
            "session/statistics" => reply(json!({
                "epoch": session.epoch(),
                "idle": session.is_idle(),
                "requests": SESSION_REQUESTS - self.requests.available_permits() - 1,
                "queuedBytes": self.agent.channel.queued(),
                "droppedMessages": self.agent.channel.dropped(),
                "extensions": session.statistics(),
            })),
            _ => Err(Refusal::unknown_method(method)),
        }
    }

    async fn replace(&self, session: &Session, extensions: &Extensions, params: &Params) -> Reply {
        let (replacement, when_busy) = (params.get("replacement")?, params.or_default("whenBusy")?);
        if let Some(variables) = params.get::<Option<HashMap<String, String>>>("variables")? {
            session.set_variables(variables);
        }
        let Some(ids) = params.get("extensions")? else {
            *self.agent.next_file.lock() = params.get("targetSessionFile")?;
            let replaced = session.replace(replacement, when_busy).await;
            // It is still there if the replacement was called off.
            self.agent.next_file.lock().take();
            return reply(replaced?);
        };
        if replacement != Replacement::Reload {
            return Err(Refusal::invalid("only a reload can change a session's extensions"));
        }
        let earlier = self.agent.next_extensions.lock().replace(extensions.find(ids)?);
        let replaced = session.replace(replacement, when_busy).await;
        if matches!(replaced, Err(Error::Busy(_))) {
            *self.agent.next_extensions.lock() = earlier;
        }
        reply(replaced?)
    }
}

fn registrations(session: &Session) -> Value {
    json!({"epoch": session.epoch(), "registrations": session.registrations()})
}

fn options(params: &Params) -> Result<SessionOptions, Refusal> {
    let mut options = SessionOptions::new()
        .audit(params.or_default("audit")?)
        .partial(params.or_default("partial")?);
    if let Some(cwd) = params.get::<Option<PathBuf>>("cwd")? {
        options = options.cwd(cwd);
    }
    if let Some(folder) = params.get::<Option<PathBuf>>("agentDir")? {
        options = options.agent_dir(folder);
    }
    if let Some(namespace) = params.get::<Option<String>>("namespace")? {
        options = options.namespace(namespace);
    }
    if let Some(variables) = params.get::<Option<HashMap<String, String>>>("variables")? {
        options = options.variables(variables);
    }
    if let Some(reason) = params.get::<Option<String>>("startReason")? {
        options = options.start_reason(reason);
    }
    Ok(options)
}
