//! The `session/` methods.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use carrel_host::{
    Entry, Error, ExtensionStatistics, Gap, Grant, Outcome, Replaced, Replacement, Session,
    SharedValue, ToolCall, Verdict, WhenBusy,
};
use futures::future::join_all;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::agent::{RemoteAgent, SessionState};
use crate::channel::{Channel, EpochRegistrations};
use crate::client::Client;
use crate::error::RpcError;
use crate::extensions::Extensions;
use crate::method::{Object, methods};
use crate::settings::SessionSettings;
use crate::sharing::{Definition, Sharing};
use crate::turns::{Compaction, check_input};

/// Four times the calls that one instance takes at once. More are refused, not left unread, since
/// those under way may be waiting for answers that are further down the stream.
const SESSION_REQUESTS: usize = 1024;

pub(crate) struct Sessions {
    pub(crate) extensions: Arc<Extensions>,
    client: Arc<Client>,
    /// By the client's names for them.
    open: Mutex<HashMap<String, Arc<Served>>>,
    /// Their shutdown handlers may still ask for entries, which the client shares first.
    disposing: Mutex<HashMap<String, Arc<Served>>>,
}

struct Served {
    agent: Arc<RemoteAgent>,
    extensions: Arc<Extensions>,
    /// Keeps it open.
    session: OnceLock<Session>,
    requests: Arc<Semaphore>,
    disposed: CancellationToken,
}

/// A request that a session has admitted.
pub(crate) struct Request {
    served: Arc<Served>,
    session: Session,
    _place: Option<OwnedSemaphorePermit>,
}

/// Forgets a session that did not open.
struct Opening<'a>(&'a Sessions, &'a str, &'a Arc<Served>);

impl Drop for Opening<'_> {
    fn drop(&mut self) {
        let Opening(sessions, id, served) = self;
        if served.session.get().is_none() {
            sessions.open.lock().retain(|name, other| name != id || !Arc::ptr_eq(other, served));
            served.agent.turns.end_all();
        }
    }
}

/// Forgets a session whose disposal has ended, or has been cancelled.
struct Disposing<'a>(&'a Sessions, &'a str, &'a Arc<Served>);

impl Drop for Disposing<'_> {
    fn drop(&mut self) {
        let Disposing(sessions, id, served) = *self;
        let mut disposing = sessions.disposing.lock();
        if disposing.get(id).is_some_and(|other| Arc::ptr_eq(other, served)) {
            disposing.remove(id);
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SessionStatistics {
    epoch: u64,
    idle: bool,
    /// This client's other requests that are under way.
    requests: usize,
    queued_bytes: usize,
    /// Reports that were dropped because this client was behind.
    dropped_messages: u64,
    extensions: Vec<ExtensionStatistics>,
}

#[derive(Serialize, JsonSchema)]
struct SessionGrants {
    allow: Vec<String>,
    deny: Vec<String>,
}

// Three shapes that pass between client and extension untouched, and so exist only in the schema.

#[derive(JsonSchema)]
#[schemars(extend("properties" = {"value": {"type": "string"}, "label": {"type": "string"}}))]
#[schemars(extend("required" = ["value"]))]
struct Completion {}

#[derive(JsonSchema)]
#[schemars(extend("properties" = {"command": {"type": "string"}, "cwd": {"type": "string"}, "timeout": {"type": "number"}}))]
#[schemars(extend("required" = ["command", "cwd"]))]
struct BashRequest {}

#[derive(JsonSchema)]
#[schemars(extend("properties" = {"exitCode": {"type": ["integer", "null"]}}))]
struct BashExit {}

methods! {
    LIFECYCLE for sessions: Sessions;

    /// Gives a new session its own instance of each extension, and answers after `session_start`.
    #[schemars(deny_unknown_fields)]
    "session/open"(
        session: String,
        /// Their ids, in the order that handlers run. By default they are those of the command line and
        /// the configuration, as `extension/loadConfigured` last loaded them.
        extensions: Option<Vec<u64>>,
        /// The server's requests that the client answers, without `agent/`.
        answers: Option<Vec<String>>,
        /// Random text that starts a place, for a client that uses `session/share`.
        marker: Option<String>;
        ..settings: SessionSettings,
        ..state: SessionState,
    ) -> EpochRegistrations {
        let channel = Channel::new(Arc::clone(&sessions.client), session.clone());
        let sharing = Sharing::new(sessions.extensions.host(), marker)?;
        let agent = RemoteAgent::new(channel, sharing, &answers.unwrap_or_default())?;
        agent.update(state);
        sessions.open(&session, Arc::new(agent), extensions, settings).await?
    }

    /// Replaces the parts of the state that are given.
    "session/update"(session: String; ..state: SessionState) -> () {
        sessions.find(&session)?.agent.update(state);
    }

    /// Defines values that payloads and entries can refer to, and then releases others. Send it as a
    /// notification.
    "session/share"(session: String, define: Option<Vec<Definition>>, release: Option<Vec<u64>>) -> () {
        let disposing = |missing| sessions.disposing.lock().get(&session).cloned().ok_or(missing);
        let agent = &sessions.find(&session).or_else(disposing)?.agent;
        let updated = agent.sharing.update(&define.unwrap_or_default(), release.unwrap_or_default());
        updated.inspect_err(|error| agent.channel.share_refused(&error.message))?;
    }

    /// Aborts what is running, sends `session_shutdown`, and ends the instances. It may be repeated.
    "session/dispose"(session: String) -> () {
        let served = sessions.open.lock().remove(&session);
        if let Some(served) = served {
            sessions.dispose(&session, &served).await;
        }
    }
}

methods! {
    METHODS for request: Request;

    /// Sends an event that belongs to no turn.
    "session/emit"(event: String, payload: Option<&RawValue> as Option<Object>) -> Outcome<SharedValue> as Outcome {
        let sharing = &request.agent().sharing;
        let payload = sharing.payload(payload)?;
        sharing.outcome(&event, &payload, request.session.emit_shared(&event, &payload).await?)
    }

    /// As `turn/gate`, for an agent that runs its own turns and holds none here.
    "session/gate"(call: ToolCall<&RawValue> as ToolCall) -> Verdict {
        check_input(call.input.get().starts_with('{'))?;
        request.session.verdict(&call).await?
    }

    /// What `claude`, `codex`, `gemini` or `opencode` cannot offer the extensions, as they are registered
    /// now.
    "session/gaps"(agent: String) -> Vec<Gap> {
        request.session.gaps(&agent)?
    }

    /// Runs an extension's command.
    "session/runCommand"(name: String, arguments: Option<String>) -> () {
        request.session.run_command(&name, &arguments.unwrap_or_default()).await?;
    }

    /// Suggests arguments for a command.
    "session/completeCommand"(name: String, prefix: String) -> Vec<Value> as Vec<Completion> {
        request.session.complete_command(&name, &prefix).await?
    }

    /// Runs the handler of a key.
    "session/runShortcut"(key: String) -> () {
        request.session.run_shortcut(&key).await?;
    }

    /// Runs a shell command through the `operations` of a `user_bash` result. Its output is progress,
    /// `{output}`, under `callId`.
    "session/runBash"(
        operations: Value,
        call_id: String,
        #[serde(rename = "request")]
        command: Value as BashRequest,
    ) -> Value as Option<BashExit> {
        request.session.run_bash(&operations, &call_id, command).await?
    }

    /// Runs the `provider` hook of an extension in `registrations.offers`. Its messages meanwhile come
    /// as `agent/providerReply`.
    "session/runProvider"(extension: String, payload: Value as Object) -> Value {
        request.session.run_provider(&extension, &payload).await?
    }

    /// Queues a bus message for the extensions whose grants name this channel.
    "session/publish"(channel: String, data: Option<Value>) -> () {
        request.session.publish(&channel, &data.unwrap_or_default())?;
    }

    /// Gives the name that stands once the extensions have had their say. An empty one clears it.
    "session/rename"(name: String) -> Option<String> {
        request.session.rename(&name).await?
    }

    /// Ends this epoch and begins the next. If a new instance fails to activate, the old ones go on.
    "session/replace"(
        replacement: Replacement,
        /// What to do about a running turn or command. By default it waits.
        when_busy: Option<WhenBusy>,
        /// For the new instances.
        variables: Option<HashMap<String, String>>,
        /// The file of the session that comes next, for `session_shutdown`.
        target_session_file: Option<String>,
        /// For a reload, the extensions to start in place of those that run.
        extensions: Option<Vec<u64>>,
    ) -> Replaced {
        if let Some(variables) = variables {
            request.session.set_variables(variables);
        }
        let when_busy = when_busy.unwrap_or_default();
        request.replace(replacement, when_busy, target_session_file, extensions).await?
    }

    /// Compacts the history. It gives the new entry, or null if an extension cancelled it.
    "session/compact"(; ..compaction: Compaction) -> Option<Entry> {
        request.session.compact(compaction.into()).await?
    }

    /// Moves the leaf to another entry. It gives false if an extension cancelled it.
    "session/navigate"(target_id: String, options: Option<Value> as Option<Object>) -> bool {
        request.session.navigate(&target_id, options.unwrap_or_default()).await?
    }

    /// Aborts the running turn or compaction.
    "session/abort"() -> () {
        request.session.abort();
    }

    /// Waits until nothing that extensions have asked for is outstanding.
    "session/settled"() -> () {
        request.session.settled().await;
    }

    /// What the extensions offer now.
    "session/registrations"() -> EpochRegistrations {
        EpochRegistrations::of(&request.session)
    }

    /// What an extension is allowed and denied now, with its project's grants and the user's answers.
    "session/grants"(extension: String) -> SessionGrants {
        let grants = request.session.grants(&extension);
        let grants = grants.ok_or_else(|| RpcError::not_found("extension", &extension))?;
        let written = |list: &[Grant]| list.iter().map(Grant::to_string).collect();
        SessionGrants { allow: written(grants.allowed()), deny: written(grants.denied()) }
    }

    /// What the session and each of its extensions have done and hold.
    "session/statistics"() -> SessionStatistics {
        SessionStatistics {
            epoch: request.session.epoch(),
            idle: request.session.is_idle(),
            requests: SESSION_REQUESTS - request.served.requests.available_permits() - 1,
            queued_bytes: request.agent().channel.queued(),
            dropped_messages: request.agent().channel.dropped(),
            extensions: request.session.statistics(),
        }
    }

    /// Begins a turn, once the turns before it and any replacement are done.
    "turn/begin"(turn: String) -> () {
        request.agent().turns.begin(&request.session, &request.agent().sharing, turn).await?;
    }

    /// Ends a turn, and cancels its requests that are still under way. It may be repeated.
    "turn/end"(turn: String) -> () {
        request.agent().turns.end(&turn);
    }
}

impl Sessions {
    pub(crate) fn new(client: &Arc<Client>, extensions: Extensions) -> Sessions {
        let extensions = Arc::new(extensions);
        let client = Arc::clone(client);
        Sessions { extensions, client, open: Mutex::default(), disposing: Mutex::default() }
    }

    pub(crate) fn count(&self) -> usize {
        self.open.lock().len()
    }

    fn find(&self, id: &str) -> Result<Arc<Served>, RpcError> {
        self.open.lock().get(id).cloned().ok_or_else(|| RpcError::not_found("session", id))
    }

    async fn open(
        &self,
        id: &str,
        agent: Arc<RemoteAgent>,
        extensions: Option<Vec<u64>>,
        settings: SessionSettings,
    ) -> Result<EpochRegistrations, RpcError> {
        let chosen = extensions.map(|ids| self.extensions.find(ids)).transpose()?;
        let cwd = settings.cwd.clone().unwrap_or_else(|| ".".into());
        let options = settings.into_options()?.agent(Arc::<RemoteAgent>::clone(&agent));
        let served = Arc::new(Served {
            agent,
            extensions: Arc::clone(&self.extensions),
            session: OnceLock::new(),
            requests: Arc::new(Semaphore::new(SESSION_REQUESTS)),
            disposed: CancellationToken::new(),
        });
        if !Arc::ptr_eq(
            self.open.lock().entry(id.to_owned()).or_insert_with(|| Arc::clone(&served)),
            &served,
        ) {
            return Err(RpcError::invalid(format!("the session `{id}` is open already")));
        }
        let _opening = Opening(self, id, &served);
        let open = async {
            let chosen = match chosen {
                Some(chosen) => chosen,
                None => self.extensions.given(&cwd, &served.agent.channel).await?,
            };
            Ok::<_, RpcError>(self.extensions.host().open(options.extensions(&chosen)).await?)
        };
        let session = served.disposed.run_until_cancelled(open).await;
        let session = session.ok_or(Error::Disposed)??;
        served.agent.channel.announce();
        Ok(EpochRegistrations::of(served.session.get_or_init(|| session)))
    }

    pub(crate) async fn dispose_all(&self) {
        let sessions = std::mem::take(&mut *self.open.lock());
        join_all(sessions.iter().map(|(id, served)| self.dispose(id, served))).await;
    }

    async fn dispose(&self, id: &str, served: &Arc<Served>) {
        self.disposing.lock().insert(id.to_owned(), Arc::clone(served));
        let _disposing = Disposing(self, id, served);
        served.dispose().await;
    }

    /// Admits a request to a session, or to one of its turns.
    pub(crate) fn enter(&self, id: &str, method: &str) -> Result<Request, RpcError> {
        let served = self.find(id)?;
        let session = served.agent.channel.session().ok_or(Error::Busy("it is still opening"))?;
        let place = Arc::clone(&served.requests).try_acquire_owned().ok();
        if place.is_none() && !matches!(method, "session/abort" | "session/statistics" | "turn/end")
        {
            return Err(Error::Busy("it has too many requests under way").into());
        }
        Ok(Request { served, session, _place: place })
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
}

impl Request {
    pub(crate) fn agent(&self) -> &RemoteAgent {
        &self.served.agent
    }

    async fn replace(
        &self,
        replacement: Replacement,
        when_busy: WhenBusy,
        next_file: Option<String>,
        extensions: Option<Vec<u64>>,
    ) -> Result<Replaced, RpcError> {
        let agent = self.agent();
        let Some(ids) = extensions else {
            *agent.next_file.lock() = next_file;
            let replaced = self.session.replace(replacement, when_busy).await;
            // It is still there if the replacement was called off.
            agent.next_file.lock().take();
            return Ok(replaced?);
        };
        if replacement != Replacement::Reload {
            return Err(RpcError::invalid("only a reload can change a session's extensions"));
        }
        let earlier = agent.next_extensions.lock().replace(self.served.extensions.find(ids)?);
        let replaced = self.session.replace(replacement, when_busy).await;
        if matches!(replaced, Err(Error::Busy(_))) {
            *agent.next_extensions.lock() = earlier;
        }
        Ok(replaced?)
    }
}

/// The response, which comes next, may depend on new registrations.
impl Drop for Request {
    fn drop(&mut self) {
        self.agent().channel.announce();
    }
}
