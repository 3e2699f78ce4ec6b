//! Taking each message to its method, and answering it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::{AbortHandle, Abortable};
use parking_lot::Mutex;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;

use crate::call::{Params, Refusal, Reply, reply};
use crate::client::{CANCEL, Client};
use crate::extensions::Extensions;
use crate::loader::Setup;
use crate::message::{INVALID_REQUEST, Message};
use crate::sessions::Sessions;

/// Each load may start a builder and a compiler, which take a core and much memory. The rest wait.
const LOADS_AT_ONCE: usize = 4;

pub(crate) struct Server {
    pub(crate) client: Arc<Client>,
    pub(crate) sessions: Sessions,
    setup: Setup,
    /// Set by the handshake.
    extensions: OnceLock<Extensions>,
    loads: Semaphore,
    /// The client's requests that are under way, by the text of their ids.
    requests: Mutex<HashMap<String, AbortHandle>>,
}

impl Server {
    pub(crate) fn new(setup: Setup) -> Server {
        Server {
            client: Arc::new(Client::new()),
            sessions: Sessions::default(),
            setup,
            extensions: OnceLock::new(),
            loads: Semaphore::new(LOADS_AT_ONCE),
            requests: Mutex::default(),
        }
    }

    pub(crate) async fn take(&self, message: Message) {
        match message {
            Message::Response { id, outcome } => self.client.answered(id, outcome),
            Message::Malformed { id, code, message } => {
                self.client.respond(id.as_deref(), &Err(Refusal::malformed(code, message)));
            }
            Message::Call { id, method, params } => {
                self.answer(id.as_deref(), &method, &Params(params)).await
            }
        }
    }

    pub(crate) fn cancel_all(&self) {
        self.requests.lock().values().for_each(AbortHandle::abort);
    }

    async fn answer(&self, id: Option<&RawValue>, method: &str, params: &Params) {
        let (handle, registration) = AbortHandle::new_pair();
        if let Some(id) = id {
            let mut requests = self.requests.lock();
            let Entry::Vacant(place) = requests.entry(id.get().to_owned()) else {
                let message = format!("the request {id} is still under way; give each its own id");
                return self
                    .client
                    .respond(None, &Err(Refusal::malformed(INVALID_REQUEST, message)));
            };
            place.insert(handle);
        }
        // One session's request must not take the others' down with it.
        let work = AssertUnwindSafe(self.call(method, params)).catch_unwind();
        let reply = match Abortable::new(work, registration).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(_)) => {
                Err(Refusal::internal("the server panicked; its standard error says where"))
            }
            Err(_) => Err(Refusal::cancelled()),
        };
        match (id, reply) {
            (Some(id), reply) => {
                self.client.respond(Some(id), &reply);
                self.requests.lock().remove(id.get());
            }
            (None, Err(refusal)) => {
                tracing::warn!("the notification `{method}` failed: {}", refusal.message)
            }
            (None, Ok(_)) => {}
        }
    }

    async fn call(&self, method: &str, params: &Params) -> Reply {
        let extensions = match (method, self.extensions.get()) {
            ("initialize", None) => {
                let extensions = Extensions::initialize(&self.setup, params)?;
                return self.extensions.get_or_init(|| extensions).greeting();
            }
            ("initialize", Some(_)) => {
                return Err(Refusal::invalid("`initialize` has been sent already"));
            }
            (_, None) => return Err(Refusal::new("notInitialized", "send `initialize` first")),
            (_, Some(extensions)) => extensions,
        };
        match method {
            CANCEL => {
                reply(self.requests.lock().get(params.raw("id").get()).map(AbortHandle::abort))
            }
            "extension/load" | "extension/loadConfigured" => {
                let _place = self.loads.acquire().await;
                match method {
                    "extension/load" => Box::pin(extensions.load(params)).await,
                    _ => Box::pin(extensions.load_configured(params)).await,
                }
            }
            "extension/unload" => extensions.unload(params),
            "host/statistics" => {
                let held = extensions.host().statistics();
                reply(json!({
                    "sessions": self.sessions.count(),
                    "instances": held.instances,
                    "memory": held.memory,
                    "queuedBytes": self.client.output.queued(),
                }))
            }
            "session/open" => Box::pin(self.sessions.open(&self.client, extensions, params)).await,
            "session/dispose" => Box::pin(self.sessions.dispose(params)).await,
            _ if SESSION_METHODS.contains(&method) => {
                self.sessions.call(extensions, method, params).await
            }
            _ => Err(Refusal::unknown_method(method)),
        }
    }
}

/// Listed so that an unknown method is refused as that, whatever its parameters are.
const SESSION_METHODS: &[&str] = &[
    "turn/gate",
    "session/emit",
    "turn/emit",
    "turn/aborted",
    "turn/begin",
    "turn/callTool",
    "turn/compact",
    "turn/end",
    "turn/filterResult",
    "turn/prepareArguments",
    "turn/runTool",
    "session/abort",
    "session/compact",
    "session/completeCommand",
    "session/navigate",
    "session/publish",
    "session/registrations",
    "session/rename",
    "session/replace",
    "session/runBash",
    "session/runCommand",
    "session/runShortcut",
    "session/settled",
    "session/statistics",
    "session/update",
];
