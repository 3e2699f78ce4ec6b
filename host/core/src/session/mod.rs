//! A session, from open to dispose.
//!
//! # Who owns what
//!
//! The embedder's [`Session`]s share one `Handle`, whose drop abandons the session. Everything else
//! (instances, background tasks) holds only [`Shared`], and so never keeps a session open.
//!
//! The [`schedule`] owns the current [`Epoch`] and decides who runs in it; its page has the states and
//! the lock order. The epoch owns the instances, which point back at it and at `Shared`;
//! [`Epoch::close`] breaks those cycles.
//!
//! Each row uses only those above it:
//!
//! | Modules | Are |
//! |---|---|
//! | [`extension`], [`instance`], [`epoch`], [`schedule`], [`accounts`], [`lingering`] | The state |
//! | [`consent`] | Asking the user for a grant |
//! | [`role`], [`scope`] | What is kept with each call and each context |
//! | [`greeting`], [`restart`], [`dispatch`] | Starting an instance, and calling it |
//! | [`turn`], [`tools`], [`commands`], [`history`], [`naming`], [`bus`], [`gaps`] | The kinds of work |
//! | [`agent`], [`options`] | What the embedder supplies |
//! | [`lifecycle`], [`replace`] | Beginning and ending epochs |
//! | [`permit`] | What a service may do with all that |

mod accounts;
mod agent;
mod bus;
mod commands;
mod consent;
mod dispatch;
mod epoch;
mod extension;
mod gaps;
mod greeting;
mod history;
mod instance;
mod lifecycle;
mod lingering;
mod naming;
mod options;
mod permit;
mod providers;
mod replace;
mod restart;
mod role;
mod schedule;
mod scope;
mod tools;
mod turn;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use carrel_contract::capability::{Denial, Grants};
use carrel_contract::error::Error;
use carrel_contract::event::{EventTable, Outcome};
use carrel_contract::limits::Limits;
use carrel_contract::profile::ToolMap;
use carrel_contract::report::Report;
use carrel_contract::value::SharedValue;
use carrel_runtime::account::{Account, ExtensionStatistics};
use carrel_runtime::engine::Engine;
use carrel_runtime::signal::{Signal, until};
use carrel_runtime::wit::types::StaleError;
use carrel_system::Environment;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;

use self::accounts::Accounts;
pub use self::agent::features::*;
pub use self::agent::{Agent, MemoryAgent, Terminal, TerminalClient};
use self::dispatch::{Dispatch, MakePayload};
use self::epoch::Epoch;
pub use self::extension::{Extension, GrantStore, WeakExtension};
pub(crate) use self::extension::{Granting, Guards, Loaded};
use self::instance::Member;
pub(crate) use self::instance::{Command, Handler, Interest, Item, Topic};
use self::lingering::Lingering;
pub use self::options::SessionOptions;
pub(crate) use self::permit::*;
use self::role::Role;
use self::schedule::{Hold, Kind, Phase, Schedule, Validity};
use self::scope::Scope;
pub(crate) use self::scope::ServiceState;
pub use self::turn::{QueuedTurn, Turn};
use crate::types::Registrations;

type Call = carrel_runtime::instance::Call<Shared>;
type Context = carrel_runtime::context::Context<Shared>;
type Instance = carrel_runtime::instance::Instance<Shared>;
pub(crate) type Lease = carrel_runtime::instance::Lease<Shared>;
type Pending = carrel_runtime::instance::Pending<Shared>;

/// What all the sessions of one host have in common.
pub(crate) struct HostState {
    pub(crate) engine: Arc<Engine>,
    pub(crate) events: EventTable,
    pub(crate) limits: Limits,
}

/// One conversation, with its own instance of each extension. Clones are cheap.
///
/// Dropping the last clone frees everything, but only [`Session::dispose`] sends `session_shutdown`.
///
/// An [`Agent`] must not await its own session's methods, which may be waiting for it: spawn a task.
#[derive(Clone)]
pub struct Session(Arc<Handle>);

/// A handle that does not keep its session open. An [`Agent`] should keep no other kind.
#[derive(Clone, Debug, Default)]
pub struct WeakSession(Weak<Handle>);

struct Handle(Arc<Shared>);

impl Drop for Handle {
    fn drop(&mut self) {
        lifecycle::abandon(&self.0);
    }
}

/// What lasts through all of a session's epochs.
pub(crate) struct Shared {
    host: Arc<HostState>,
    agent: Arc<dyn Agent>,
    environment: Mutex<Arc<Environment>>,
    audit: bool,
    /// See [`SessionOptions::partial`].
    is_partial: bool,
    /// See [`SessionOptions::tool_map`].
    tool_map: Option<ToolMap>,
    /// Names the session in spans. The agent's id would change with a new, fork or switch.
    number: u64,
    runtime: tokio::runtime::Handle,
    handle: WeakSession,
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
    /// Held while the user is being asked for a grant.
    asking: tokio::sync::Mutex<()>,
    accounts: Accounts,
    lingering: Lingering,
    /// How many things the embedder has asked for. Each refills the rate limits a little.
    requests: AtomicU64,
}

impl Shared {
    /// Changes the schedule, and then starts whatever may now run.
    fn reschedule<T>(self: &Arc<Self>, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let mut schedule = self.schedule.lock();
        let output = change(&mut schedule);
        let order = schedule.advance();
        self.has_turn.store(schedule.turn().is_some(), SeqCst);
        drop(schedule);
        if let Some(order) = order {
            self.runtime.spawn(replace::carry_out(Arc::clone(self), order));
        }
        self.changed.notify_waiters();
        output
    }

    /// Holds the epoch for something that the embedder asked for.
    async fn hold(self: &Arc<Self>, kind: Kind) -> Result<Hold, Error> {
        self.count_request();
        Hold::new(self, kind, Validity::None, None).admitted().await
    }

    fn abort_turn(&self) {
        if let Some(claim) = self.schedule.lock().turn() {
            claim.abort.fire();
        }
    }

    fn is_disposed(&self) -> bool {
        self.schedule.lock().phase == Phase::Disposed
    }

    fn epoch(&self) -> Arc<Epoch> {
        Arc::clone(&self.schedule.lock().epoch)
    }

    /// The current epoch, unless the session is between two.
    fn open_epoch(&self) -> Option<Arc<Epoch>> {
        let schedule = self.schedule.lock();
        (schedule.phase == Phase::Open).then(|| Arc::clone(&schedule.epoch))
    }

    fn epoch_number(&self) -> u64 {
        self.epoch_number.load(SeqCst)
    }

    fn count_request(&self) {
        self.requests.fetch_add(1, Relaxed);
    }

    fn is_idle(&self) -> bool {
        !self.has_turn.load(SeqCst) && self.agent.is_idle()
    }

    async fn wait_for_idle(&self) -> Result<(), Error> {
        loop {
            until(&self.changed, || !self.has_turn.load(SeqCst)).await;
            self.agent.wait_for_idle().await?;
            if !self.has_turn.load(SeqCst) {
                return Ok(());
            }
        }
    }

    fn report_failure(&self, account: &Account, report: Report) {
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

impl carrel_runtime::checkpoint::Consent for Shared {
    fn may_ask(&self) -> bool {
        self.agent.grantor().is_some()
    }

    fn ask(instance: &Arc<Instance>, denial: &Denial, version: usize) -> BoxFuture<'static, bool> {
        consent::ask(instance, None, denial, version)
    }

    fn advise(instance: &Instance, denial: &mut Denial) {
        consent::advise(instance, denial);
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
        self.send(event, |kind| kind.payload(payload)).await?.parsed()
    }

    /// As [`Session::emit`], for a payload that may hold the whole conversation. Nothing is serialised or
    /// copied: the result shares with the payload all that the handlers left unchanged.
    pub async fn emit_shared(
        &self,
        event: &str,
        payload: &SharedValue,
    ) -> Result<Outcome<SharedValue>, Error> {
        self.send(event, |kind| kind.shared_payload(payload)).await
    }

    async fn send(
        &self,
        event: &str,
        payload: impl MakePayload,
    ) -> Result<Outcome<SharedValue>, Error> {
        let shared = self.shared();
        let event = shared.host.events.for_embedder(event)?;
        let topic = Topic::Event(event.id);
        // Looked at again afterwards, since an epoch that has just closed has no subscribers either.
        if shared
            .open_epoch()
            .is_some_and(|epoch| !epoch.is_subscribed(&topic) && !epoch.revoked.has_fired())
        {
            return Ok(Outcome::new(None, Vec::new(), None));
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

    /// What the extensions offer now. It never waits, and during a replacement gives the old epoch's
    /// or the new one's.
    pub fn registrations(&self) -> Registrations {
        loop {
            let epoch = self.shared().epoch();
            let registrations = epoch.registrations(&self.shared().host.events);
            if Arc::ptr_eq(&epoch, &self.shared().epoch()) {
                return registrations;
            }
        }
    }

    /// The totals of each extension that has run in this session. They outlast disposal.
    pub fn statistics(&self) -> Vec<ExtensionStatistics> {
        self.shared().accounts.statistics()
    }

    /// What an extension of this session is allowed and denied now, with its project's grants and the
    /// user's answers.
    pub fn grants(&self, extension: &str) -> Option<Grants> {
        let epoch = self.shared().epoch();
        let slot = epoch.slot(extension)?;
        let environment = Arc::clone(&self.shared().environment.lock());
        Some(slot.extension.0.granting.grants_in(&environment.cwd, &slot.answers.lock()))
    }

    /// Changes [the session's variables](SessionOptions::variables) for the instances that start from
    /// now on, as those of the next replacement do.
    pub fn set_variables(&self, variables: impl IntoIterator<Item = (String, String)>) {
        let variables = Some(variables.into_iter().collect());
        let mut environment = self.shared().environment.lock();
        Arc::make_mut(&mut environment).variables = variables;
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
