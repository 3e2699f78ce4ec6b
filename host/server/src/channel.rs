//! One session's share of the stream, so that a flood from it neither grows the server nor holds
//! up the others.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use carrel_host::{AgentError, Registrations, Report, Session, WeakSession};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::client::Client;
use crate::method::{Call, calls};
use crate::output::Share;

/// What one session may have waiting for the client: sixteen log lines of the greatest length, which
/// a client reads in a few milliseconds.
const SESSION_BACKLOG: usize = 1024 * 1024;
/// The bytes of registrations that a client is sent in a second, when extensions keep changing them.
/// It has to parse and compare them all each time.
const ANNOUNCED_RATE: f64 = 256.0 * 1024.0;
/// What even the shortest announcement counts for.
const SMALLEST_ANNOUNCEMENT: usize = 16 * 1024;
/// How much of that rate may be used at once: enough for a server's tools, registered one by one.
const ANNOUNCED_BURST: Duration = Duration::from_secs(30);

calls! {
    mod news;

    /// It comes in each epoch before `session_start`, and ahead of any request or response that follows
    /// a late registration.
    "agent/registrationsChanged" => registrations_changed(epoch: u64, registrations: Registrations);
    /// A value in `session/share` was refused, and those after it. Release all, and begin again.
    "agent/shareRefused" => share_refused(message: &str);
    /// A failure, a refusal or a log line of an extension.
    "agent/report" => report(report: &Report);
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct EpochRegistrations {
    epoch: u64,
    registrations: Registrations,
}

impl EpochRegistrations {
    pub(crate) fn of(session: &Session) -> EpochRegistrations {
        EpochRegistrations { epoch: session.epoch(), registrations: session.registrations() }
    }
}

pub(crate) struct Channel {
    client: Arc<Client>,
    id: String,
    session: OnceLock<WeakSession>,
    share: Share,
    /// Reports cannot wait for room. They have shares of their own, so that neither a large message
    /// nor a flood of log lines can crowd out a failure or a refusal.
    logs: Share,
    warnings: Share,
    dropped: AtomicU64,
    has_new_registrations: AtomicBool,
    /// Held from clearing that flag until they are sent, so that nothing overtakes them. It holds the
    /// time at which those sent so far will have been paid for.
    announcing: Mutex<Instant>,
}

#[derive(Serialize)]
struct Addressed<'a, Params> {
    session: &'a str,
    #[serde(flatten)]
    params: Params,
}

impl Channel {
    pub(crate) fn new(client: Arc<Client>, id: String) -> Channel {
        Channel {
            client,
            id,
            session: OnceLock::new(),
            share: Share::default(),
            logs: Share::default(),
            warnings: Share::default(),
            dropped: AtomicU64::new(0),
            has_new_registrations: AtomicBool::new(false),
            announcing: Mutex::new(Instant::now()),
        }
    }

    /// None until its extensions have registered.
    pub(crate) fn session(&self) -> Option<Session> {
        self.session.get()?.upgrade()
    }

    pub(crate) fn begin_epoch(&self, session: &Session) {
        self.session.get_or_init(|| session.downgrade());
        self.has_new_registrations.store(true, SeqCst);
        self.announce();
    }

    /// For what a limit of the host bounds, or what has waited for [`Channel::room`].
    pub(crate) fn tell(&self, call: Call<impl Serialize, ()>) {
        self.notify(call, &self.share);
    }

    pub(crate) fn share_refused(&self, message: &str) {
        self.tell(news::share_refused(message));
    }

    /// It is dropped and counted if the client is behind with reports of its kind.
    pub(crate) fn report(&self, report: &Report) {
        let is_log = matches!(report, Report::Log { .. } | Report::Used { .. });
        let share = if is_log { &self.logs } else { &self.warnings };
        if share.load(SeqCst) < SESSION_BACKLOG {
            self.notify(news::report(report), share);
        } else {
            self.dropped.fetch_add(1, SeqCst);
        }
    }

    /// Gives the size of the message.
    fn notify(&self, call: Call<impl Serialize, ()>, share: &Share) -> usize {
        let params = Addressed { session: &self.id, params: call.params };
        self.client.notify(call.method, params, Some(share))
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        Call { method, params, .. }: Call<impl Serialize, T>,
    ) -> Result<T, AgentError> {
        self.announce_in_turn().await;
        let params = Addressed { session: &self.id, params };
        let result = self.client.request(method, params, &self.share).await?;
        serde_json::from_str(result.get()).map_err(|error| {
            AgentError::failed(format!("the agent's answer to `{method}` is wrong: {error}"))
        })
    }

    /// Many changes in a row are announced once.
    pub(crate) fn registrations_changed(self: &Arc<Self>) {
        if !self.has_new_registrations.swap(true, SeqCst) {
            let channel = Arc::clone(self);
            tokio::spawn(async move { channel.announce_in_turn().await });
        }
    }

    /// As [`Channel::announce`], for when an extension and not the client sets the pace.
    async fn announce_in_turn(&self) {
        if self.has_new_registrations.load(SeqCst) {
            let debt = self.announcing.lock().saturating_duration_since(Instant::now());
            if debt > ANNOUNCED_BURST {
                tokio::time::sleep(debt - ANNOUNCED_BURST).await;
            }
        }
        self.room().await;
        self.announce();
    }

    /// Sends the registrations if they have changed. It goes before each request and response, which
    /// may depend on them.
    pub(crate) fn announce(&self) {
        let mut paid_at = self.announcing.lock();
        if self.has_new_registrations.swap(false, SeqCst)
            && let Some(session) = self.session()
        {
            let call = news::registrations_changed(session.epoch(), session.registrations());
            let size = self.notify(call, &self.share);
            let cost =
                Duration::from_secs_f64(size.max(SMALLEST_ANNOUNCEMENT) as f64 / ANNOUNCED_RATE);
            let now = Instant::now();
            // Those that the client's own requests brought on leave no debt beyond the burst.
            *paid_at = (*paid_at).clamp(now, now + ANNOUNCED_BURST) + cost;
        }
    }

    pub(crate) fn queued(&self) -> usize {
        self.share.load(SeqCst) + self.logs.load(SeqCst) + self.warnings.load(SeqCst)
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(SeqCst)
    }

    pub(crate) async fn room(&self) {
        self.client.output.until(|| self.share.load(SeqCst) < SESSION_BACKLOG).await;
    }
}
