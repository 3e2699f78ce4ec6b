//! One session's share of the stream, so that a flood from it neither grows the server nor holds
//! up the others.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use carrel_host::{AgentError, Session, WeakSession};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::Client;
use super::stdio::Share;

/// What one session may have waiting for the client: sixteen log lines of the greatest length, which
/// a client reads in a few milliseconds.
const SESSION_BACKLOG: usize = 1024 * 1024;

pub(super) struct Channel {
    client: Arc<Client>,
    id: String,
    session: OnceLock<WeakSession>,
    share: Share,
    dropped: AtomicU64,
    has_new_registrations: AtomicBool,
    /// Held from clearing that flag until they are sent, so that nothing overtakes them.
    announcing: Mutex<()>,
}

#[derive(Serialize)]
struct Addressed<'a, Params> {
    session: &'a str,
    #[serde(flatten)]
    params: Params,
}

impl Channel {
    pub(super) fn new(client: Arc<Client>, id: String) -> Channel {
        Channel {
            client,
            id,
            session: OnceLock::new(),
            share: Share::default(),
            dropped: AtomicU64::new(0),
            has_new_registrations: AtomicBool::new(false),
            announcing: Mutex::new(()),
        }
    }

    /// None until its extensions have registered.
    pub(super) fn session(&self) -> Option<Session> {
        self.session.get()?.upgrade()
    }

    pub(super) fn begin_epoch(&self, session: &Session) {
        self.session.get_or_init(|| session.downgrade());
        self.has_new_registrations.store(true, SeqCst);
        self.announce();
    }

    /// For what the client must hear, and a limit of the host bounds.
    pub(super) fn tell(&self, method: &str, params: Value) {
        self.client.notify(method, Addressed { session: &self.id, params }, Some(&self.share));
    }

    /// For the rest, which is dropped and counted while the client is behind.
    pub(super) fn offer(&self, method: &str, params: Value) -> Result<(), AgentError> {
        if !self.has_room() {
            self.dropped.fetch_add(1, SeqCst);
            return Err(AgentError::failed("the agent is behind with this session's messages"));
        }
        self.tell(method, params);
        Ok(())
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, AgentError> {
        self.room().await;
        self.announce();
        let params = Addressed { session: &self.id, params };
        let result = self.client.request(&format!("agent/{method}"), params, &self.share).await?;
        serde_json::from_str(result.get()).map_err(|error| {
            AgentError::failed(format!("the agent's answer to `{method}` is wrong: {error}"))
        })
    }

    /// Many changes in a row are announced once.
    pub(super) fn registrations_changed(self: &Arc<Self>) {
        if !self.has_new_registrations.swap(true, SeqCst) {
            let channel = Arc::clone(self);
            tokio::spawn(async move {
                channel.room().await;
                channel.announce();
            });
        }
    }

    /// Sends the registrations if they have changed. It goes before each request and response, which
    /// may depend on them.
    pub(super) fn announce(&self) {
        let _announcing = self.announcing.lock();
        if self.has_new_registrations.swap(false, SeqCst)
            && let Some(session) = self.session()
        {
            let params =
                json!({"epoch": session.epoch(), "registrations": session.registrations()});
            self.tell("agent/registrationsChanged", params);
        }
    }

    pub(super) fn queued(&self) -> usize {
        self.share.load(SeqCst)
    }

    pub(super) fn dropped(&self) -> u64 {
        self.dropped.load(SeqCst)
    }

    fn has_room(&self) -> bool {
        self.queued() < SESSION_BACKLOG
    }

    async fn room(&self) {
        self.client.output.until(|| self.has_room()).await;
    }
}
