//! A session, from open to dispose.
//!
//! # Who owns what
//!
//! The embedder's [`Session`] handles share one `Owner`, whose drop abandons the session. Everything
//! else (instances, background tasks) holds only [`Shared`], and so never keeps a session open.
//!
//! [`schedule`] owns the current [`Epoch`] and decides who runs in it. The epoch owns the instances,
//! which point back at it and at `Shared`; [`Epoch::close`] breaks those cycles. [`lifecycle`] starts
//! and ends epochs, and [`delivery`] carries events to the instances of one.
//!
//! The schedule's lock is never held while the agent or a guest runs.

mod accounts;
mod answers;
mod bus;
mod commands;
mod delivery;
mod dispatch;
mod epoch;
mod history;
mod lifecycle;
mod naming;
mod options;
mod recovery;
mod registrations;
mod replace;
mod restart;
mod schedule;
mod tools;
mod turn;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use carrel_contract::error::Error;
use carrel_contract::event::Outcome;
use carrel_contract::report::Report;
use carrel_runtime::account::Account;
use carrel_runtime::signal::{Signal, until};
use carrel_runtime::wit::types::StaleError;
use carrel_system::Workplace;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;

pub(crate) use self::bus::Parcel;
use self::dispatch::Dispatch;
pub(crate) use self::epoch::Epoch;
pub use self::history::{Compaction, CompactionReason};
pub use self::options::SessionOptions;
pub use self::registrations::{
    RegisteredCommand, RegisteredFlag, RegisteredShortcut, RegisteredTool, Registrations,
    Subscription,
};
pub use self::replace::{ForkPosition, Replaced, Replacement, WhenBusy};
use self::schedule::Schedule;
pub(crate) use self::schedule::{Claim, Hold, Kind, Validity};
pub use self::tools::{Blocked, ToolCall, ToolOutcome, ToolResult};
pub use self::turn::{QueuedTurn, Turn};
use crate::agent::Agent;
use crate::checkpoint::Scope;
use crate::host::HostState;
use crate::instance::{Instance, Member, Role, Topic};

/// One conversation, with its own instance of each extension. Clones are cheap.
///
/// Dropping the last clone frees everything, but only [`Session::dispose`] sends `session_shutdown`.
///
/// An [`Agent`] must not await its own session's methods, which may be waiting for it: spawn a task.
#[derive(Clone)]
pub struct Session(Arc<Owner>);

/// A handle that does not keep its session open. An [`Agent`] should keep no other kind.
#[derive(Clone, Debug, Default)]
pub struct WeakSession(Weak<Owner>);

struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

/// What lasts through all of a session's epochs.
pub(crate) struct Shared {
    pub(crate) host: Arc<HostState>,
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) workplace: Mutex<Arc<Workplace>>,
    pub(crate) audit: bool,
    /// See [`SessionOptions::partial`].
    is_partial: bool,
    /// Names the session in spans. The agent's id would change with a new, fork or switch.
    pub(crate) number: u64,
    pub(crate) runtime: tokio::runtime::Handle,
    owner: WeakSession,
    schedule: Mutex<Schedule>,
    /// Copies of what the schedule knows, for imports that must not take its lock.
    epoch_number: AtomicU64,
    has_turn: AtomicBool,
    /// Told whenever the schedule changes, or an epoch's background work does.
    changed: Notify,
    disposed: Signal,
    /// Disposal has finished, and there is nothing left to free.
    is_over: AtomicBool,
    /// Held while an epoch is being ended or made.
    lifecycle: tokio::sync::Mutex<()>,
    accounts: Mutex<Vec<Arc<Account>>>,
    /// Instances of ended epochs, each alive only for a command that asked for the replacement.
    lingering: Mutex<Vec<Weak<Instance>>>,
    /// How many things the embedder has asked for. Each refills the rate limits a little.
    requests: AtomicU64,
}

impl Shared {
    pub(crate) fn epoch_number(&self) -> u64 {
        self.epoch_number.load(SeqCst)
    }

    fn count_request(&self) {
        self.requests.fetch_add(1, Relaxed);
    }

    pub(crate) fn is_idle(&self) -> bool {
        !self.has_turn.load(SeqCst) && self.agent.is_idle()
    }

    pub(crate) async fn wait_for_idle(&self) -> Result<(), Error> {
        loop {
            until(&self.changed, || !self.has_turn.load(SeqCst)).await;
            self.agent.wait_for_idle().await?;
            if !self.has_turn.load(SeqCst) {
                return Ok(());
            }
        }
    }

    pub(crate) fn report_failure(&self, account: &Account, report: Report) {
        account.count_error();
        self.agent.report(report);
    }
}

impl carrel_runtime::Owner for Shared {
    type State = Member;
    type Scope = Scope;
    type Role = Role;

    fn report(&self, report: Report) {
        self.agent.report(report);
    }

    fn audits(&self) -> bool {
        self.audit
    }

    fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    async fn room(&self) {
        self.agent.room().await;
    }

    fn runtime(&self) -> &tokio::runtime::Handle {
        &self.runtime
    }

    fn staleness(&self, scope: &Scope) -> StaleError {
        let held = scope.epoch.number;
        let ended_by = scope.epoch.ended_by();
        // The session's counter moves a moment after the contexts close.
        let current = self.epoch_number().max(held + u64::from(ended_by.is_some()));
        StaleError { held, current, ended_by: ended_by.unwrap_or("command").to_owned() }
    }
}

impl Session {
    fn shared(&self) -> &Arc<Shared> {
        &self.0.0
    }

    /// Sends an event that belongs to no turn, and holds the epoch until its handlers are done.
    /// `payload` is a JSON object in Pi's shape, to which the host adds `type`; `&()` is an empty one.
    /// If nobody has subscribed, it is not serialised.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the running handler, and skips the rest.
    pub async fn emit(
        &self,
        event: &str,
        payload: &(impl Serialize + Sync + ?Sized),
    ) -> Result<Outcome, Error> {
        let shared = self.shared();
        let event = shared.host.events.for_embedder(event)?;
        let topic = Topic::Event(event.id);
        // Looked at again afterwards, since an epoch that has just closed has no subscribers either.
        if shared
            .open_epoch()
            .is_some_and(|epoch| !epoch.is_subscribed(&topic) && !epoch.revoked.has_fired())
        {
            return Ok(Outcome::default());
        }
        let hold = shared
            .hold(if event.kind.guard().is_some() { Kind::Concurrent } else { Kind::Passing })
            .await?;
        Dispatch::held(shared, &hold.claim)?.emit(event, payload).await
    }

    /// Whether any extension handles this event now, so that its payload is worth building.
    pub fn is_subscribed(&self, event: &str) -> bool {
        let event = self.shared().host.events.find(event);
        event.is_ok_and(|event| self.shared().epoch().is_subscribed(&Topic::Event(event.id)))
    }

    /// Changes [the session's variables](SessionOptions::variables) for the instances that start from
    /// now on, as those of the next replacement do.
    pub fn set_variables(&self, variables: impl IntoIterator<Item = (String, String)>) {
        let variables = Some(variables.into_iter().collect());
        let mut workplace = self.shared().workplace.lock();
        Arc::make_mut(&mut workplace).variables = variables;
    }

    /// Aborts the running turn or compaction. Queued ones still run.
    pub fn abort(&self) {
        self.shared().abort_turn();
    }

    /// Whether no turn or compaction is running, and the agent is idle.
    pub fn is_idle(&self) -> bool {
        self.shared().is_idle()
    }

    /// Waits until nothing that extensions have asked for is outstanding: no turn or compaction
    /// running or queued, no replacement, no rename and no bus message. Timers do not count.
    pub async fn settled(&self) {
        let shared = self.shared();
        // In this order, because a bus listener may queue a turn as its last act.
        until(&shared.changed, || shared.epoch().is_quiet() && shared.schedule.lock().is_settled())
            .await;
    }

    /// Starts at 1, and advances on reload, new, fork, switch and dispose.
    pub fn epoch(&self) -> u64 {
        self.shared().epoch_number()
    }

    /// The agent that it was opened with.
    pub fn agent(&self) -> &Arc<dyn Agent> {
        &self.shared().agent
    }

    /// A handle that does not keep it open.
    pub fn downgrade(&self) -> WeakSession {
        WeakSession(Arc::downgrade(&self.0))
    }
}

impl WeakSession {
    /// The session, unless its last handle has been dropped.
    pub fn upgrade(&self) -> Option<Session> {
        self.0.upgrade().map(Session)
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Session({}, epoch {})", self.shared().number, self.epoch())
    }
}
