//! Taking each message to its method, and answering it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use carrel_host::{API_VERSION, EventKind, Limit};
use futures::FutureExt;
use futures::future::{AbortHandle, Abortable};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::client::Client;
use crate::error::{ErrorKind, Reply, RpcError};
use crate::events::EventDeclaration;
use crate::extensions::{self, Extensions};
use crate::loader::Setup;
use crate::message::{INVALID_REQUEST, Message};
use crate::method::{self, methods};
use crate::sessions::{self, Sessions};
use crate::tasks::Tasks;
use crate::{LONGEST_MESSAGE, terminal, turns};

/// Changes only when a client that speaks the last one would break.
pub(crate) const PROTOCOL: u64 = 1;

pub(crate) struct Server {
    pub(crate) client: Arc<Client>,
    /// Set by the handshake.
    pub(crate) sessions: OnceLock<Sessions>,
    setup: Setup,
    /// The client's requests that are under way, by the text of their ids.
    requests: Mutex<HashMap<String, AbortHandle>>,
}

/// The parameters that say where a request goes.
#[derive(Deserialize)]
struct Address {
    session: Option<String>,
    turn: Option<String>,
}

/// The server's side of the handshake.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ServerInfo {
    protocol: u64,
    version: &'static str,
    api_version: &'static str,
    max_message_size: usize,
    /// The most bytes that one session's shared values may take.
    max_shared_size: u64,
    /// The configuration file, which need not exist.
    config: String,
    /// The events that a client may send.
    events: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HostStatistics {
    sessions: usize,
    instances: usize,
    memory: u64,
    queued_bytes: usize,
}

methods! {
    METHODS for server: Server;

    /// The handshake, which comes first.
    "initialize"(
        /// It must be 1.
        protocol: u64,
        /// Events of the agent's own, which it can then send like any other.
        events: Option<Vec<EventDeclaration>>,
    ) -> ServerInfo {
        server.initialize(protocol, events.into_iter().flatten().map(EventKind::from).collect())?
    }

    /// What the process holds. Sizes are in bytes.
    "host/statistics"() -> HostStatistics {
        let sessions = server.sessions()?;
        let held = sessions.extensions.host().statistics();
        HostStatistics {
            sessions: sessions.count(),
            instances: held.instances,
            memory: held.memory,
            queued_bytes: server.client.output.queued(),
        }
    }

    /// Aborts the handler, tool or command that a request waits for. Send it as a notification.
    "$/cancelRequest"(id: &RawValue) -> () {
        if let Some(request) = server.requests.lock().get(id.get()) {
            request.abort();
        }
    }
}

impl Server {
    pub(crate) fn new(setup: Setup, client: Client) -> Server {
        let client = Arc::new(client);
        Server { client, sessions: OnceLock::new(), setup, requests: Mutex::default() }
    }

    pub(crate) fn take(self: &Arc<Self>, message: Message, tasks: &mut Tasks) {
        match message {
            Message::Response { id, outcome } => self.client.answered(id, outcome),
            Message::Malformed { id, code, message } => {
                self.client.respond(id.as_deref(), &Err(RpcError::malformed(code, message)));
            }
            Message::Call { id, method, params } => {
                let address = method::parse::<Address>(&params);
                let session = address.as_ref().ok().and_then(|address| address.session.clone());
                let server = Arc::clone(self);
                let request = async move {
                    // Pinned here, so that it is not moved into each future that wraps it.
                    let reply = pin!(server.call(&method, address, &params));
                    server.answer(id.as_deref(), &method, reply).await;
                };
                tasks.begin(session, Box::pin(request));
            }
        }
    }

    pub(crate) fn cancel_all(&self) {
        for request in self.requests.lock().values() {
            request.abort();
        }
    }

    async fn answer(
        &self,
        id: Option<&RawValue>,
        method: &str,
        reply: impl Future<Output = Reply>,
    ) {
        let (handle, registration) = AbortHandle::new_pair();
        if let Some(id) = id {
            let mut requests = self.requests.lock();
            let Entry::Vacant(place) = requests.entry(id.get().to_owned()) else {
                let message = format!("the request {id} is still under way; give each its own id");
                return self
                    .client
                    .respond(None, &Err(RpcError::malformed(INVALID_REQUEST, message)));
            };
            place.insert(handle);
        }
        // One session's request must not take the others' down with it.
        let reply = match Abortable::new(AssertUnwindSafe(reply).catch_unwind(), registration).await
        {
            Ok(Ok(reply)) => reply,
            Ok(Err(_)) => Err(RpcError::new(
                ErrorKind::Internal,
                "the server panicked; its standard error says where",
            )),
            Err(_) => Err(RpcError::cancelled()),
        };
        if let Some(id) = id {
            // First, because a client that has the response may use the id again.
            self.requests.lock().remove(id.get());
            self.client.respond(Some(id), &reply);
        } else if let Err(refusal) = reply {
            tracing::warn!("the notification `{method}` failed: {}", refusal.message);
        }
    }

    async fn call(
        &self,
        name: &str,
        address: Result<Address, RpcError>,
        params: &RawValue,
    ) -> Reply {
        let address = address?;
        if let Some(method) = method::find(METHODS, name) {
            return (method.run)(self, params).await;
        }
        let sessions = self.sessions()?;
        let session = || {
            sessions.enter(
                address.session.as_deref().ok_or_else(|| RpcError::missing("session"))?,
                name,
            )
        };
        if let Some(method) = method::find(turns::METHODS, name) {
            let request = session()?;
            let turn = address.turn.as_deref().ok_or_else(|| RpcError::missing("turn"))?;
            request.agent().turns.call(turn, method, params).await
        } else if let Some(method) = method::find(sessions::METHODS, name) {
            (method.run)(&session()?, params).await
        } else if let Some(method) = method::find(terminal::METHODS, name) {
            (method.run)(&session()?.agent().terminal, params).await
        } else if let Some(method) = method::find(sessions::LIFECYCLE, name) {
            (method.run)(sessions, params).await
        } else if let Some(method) = method::find(extensions::METHODS, name) {
            (method.run)(&sessions.extensions, params).await
        } else {
            Err(RpcError::unknown_method(name))
        }
    }

    fn sessions(&self) -> Result<&Sessions, RpcError> {
        let early = || RpcError::new(ErrorKind::NotInitialized, "send `initialize` first");
        self.sessions.get().ok_or_else(early)
    }

    fn initialize(&self, wanted: u64, events: Vec<EventKind>) -> Result<ServerInfo, RpcError> {
        if self.sessions.get().is_some() {
            return Err(RpcError::invalid("`initialize` has been sent already"));
        }
        if wanted != PROTOCOL {
            let older = if wanted > PROTOCOL { "Carrel" } else { "the client" };
            let message = format!(
                "the client speaks protocol {wanted} and this Carrel speaks {PROTOCOL}; upgrade {older}"
            );
            return Err(RpcError::new(ErrorKind::Version, message));
        }
        let loader = (self.setup)(events)?;
        let events = loader.host().events().filter(|event| !event.is_reserved());
        let info = ServerInfo {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION"),
            api_version: API_VERSION,
            max_message_size: LONGEST_MESSAGE,
            max_shared_size: loader.host().limits().get(Limit::SharedSize),
            config: loader.configuration().to_string_lossy().into_owned(),
            events: events.map(|event| event.name().to_owned()).collect(),
        };
        self.sessions.get_or_init(|| Sessions::new(&self.client, Extensions::new(loader)));
        Ok(info)
    }
}
