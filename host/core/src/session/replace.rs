//! Reload, new, fork and switch: all or nothing, when nothing holds the epoch.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use carrel_contract::error::Error;
use carrel_contract::limits::Limit;
use carrel_runtime::signal::Signal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::lifecycle::Transition;
use super::schedule::{Phase, Schedule};
use super::{Dispatch, Epoch, Session, Shared};

/// Replacements go ahead of turns, so an extension that asks for one in each `session_start` would
/// otherwise keep every turn from running.
const LONGEST_CHAIN: u32 = 8;

/// A way of ending one epoch and beginning the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Replacement {
    /// The same history, with fresh instances of [the latest builds](crate::Agent::reload_extensions).
    Reload,
    /// An empty history.
    New {
        /// The session that it continues, for the agent's records.
        parent: Option<String>,
    },
    /// A copy of the history up to an entry.
    Fork {
        /// None means the current leaf.
        entry_id: Option<String>,
        /// Whether the copy has that entry.
        position: ForkPosition,
    },
    /// A stored history.
    Switch {
        /// Its id or file.
        target: String,
    },
}

/// Where a fork's history ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ForkPosition {
    /// Just before the entry.
    Before,
    /// With the entry.
    At,
}

impl Replacement {
    /// As in a stale context's `ended-by`.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Replacement::Reload => "reload",
            Replacement::New { .. } => "new",
            Replacement::Fork { .. } => "fork",
            Replacement::Switch { .. } => "switch",
        }
    }

    /// As in Pi's events.
    fn reason(&self) -> &'static str {
        if self.target().is_some() { "resume" } else { self.name() }
    }

    pub(crate) fn target(&self) -> Option<&str> {
        if let Replacement::Switch { target } = self { Some(target) } else { None }
    }
}

/// What a replacement does about a turn, command or compaction that is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum WhenBusy {
    /// Waits for it, ahead of the turns that are queued.
    #[default]
    Wait,
    /// Fails with [`Error::Busy`].
    Refuse,
    /// Aborts it, and waits at most [`Limit::GraceTime`].
    Abort,
    /// Goes ahead at once, and asks nobody for a veto. It is for following an agent that has replaced
    /// its session already.
    Follow,
}

/// What came of a replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Replaced {
    /// The next epoch has begun.
    Done,
    /// An extension cancelled it.
    Vetoed,
    /// It was a switch to the session that is open.
    Unchanged,
}

/// How an order ended, and the epoch that was current then.
pub(crate) type Verdict = Result<(Replaced, Arc<Epoch>), Error>;

/// A replacement that has been asked for.
pub(crate) struct Order {
    replacement: Replacement,
    is_decided: bool,
    is_forced: AtomicBool,
    /// The epoch of the extension that asked, with which it lapses; or 0 once the embedder has asked.
    asked_in: AtomicU64,
    verdict: OnceLock<Verdict>,
    finished: Signal,
}

impl Order {
    pub(super) fn asked_in(&self) -> Option<u64> {
        Some(self.asked_in.load(SeqCst)).filter(|number| *number > 0)
    }

    pub(super) fn is_forced(&self) -> bool {
        self.is_forced.load(SeqCst)
    }

    pub(super) fn finish(&self, verdict: Verdict) {
        self.verdict.get_or_init(|| verdict);
        self.finished.fire();
    }

    pub(crate) async fn verdict(self: Arc<Self>) -> Verdict {
        self.finished.fired().await;
        self.verdict.get().cloned().unwrap_or(Err(Error::Stale))
    }
}

impl Session {
    /// As [`Session::replace`], for a reload that waits.
    pub async fn reload(&self) -> Result<(), Error> {
        self.replace(Replacement::Reload, WhenBusy::Wait).await.map(drop)
    }

    /// Ends this epoch and begins the next. Reloads that are waiting merge, and a second new, fork or
    /// switch is [`Error::Busy`].
    ///
    /// If a new instance fails to activate, the old ones go on. If a required one fails later, in
    /// `session_start`, the error comes with the epoch advanced, and it is started again on next use.
    ///
    /// # Cancel safety
    ///
    /// Once polled, the replacement happens even if the future is dropped.
    pub async fn replace(
        &self,
        replacement: Replacement,
        when_busy: WhenBusy,
    ) -> Result<Replaced, Error> {
        self.shared().count_request();
        let order = self.shared().order(replacement, when_busy, None)?;
        Ok(order.verdict().await?.0)
    }
}

impl Shared {
    /// Queues a replacement. `asker` is the epoch of the extension that wants it.
    pub(crate) fn order(
        self: &Arc<Self>,
        replacement: Replacement,
        when_busy: WhenBusy,
        asker: Option<&Epoch>,
    ) -> Result<Arc<Order>, Error> {
        let is_decided = when_busy == WhenBusy::Follow;
        let is_pointless = !is_decided && self.is_open_already(&replacement);
        let order = Arc::new(Order {
            replacement,
            is_decided,
            is_forced: AtomicBool::new(is_decided),
            asked_in: AtomicU64::new(asker.map_or(0, |epoch| epoch.number)),
            verdict: OnceLock::new(),
            finished: Signal::default(),
        });
        let order =
            self.reschedule(|schedule| enqueue(schedule, order, when_busy, is_pointless))?;
        if when_busy == WhenBusy::Abort {
            let (session, order) = (Arc::clone(self), Arc::clone(&order));
            self.runtime.spawn(async move {
                order
                    .finished
                    .unless(tokio::time::sleep(session.host.limits.duration(Limit::GraceTime)))
                    .await;
                session.reschedule(|_| order.is_forced.store(true, SeqCst));
            });
        }
        Ok(order)
    }

    fn is_open_already(&self, replacement: &Replacement) -> bool {
        replacement.target().is_some_and(|target| {
            let info = self.agent.info();
            info.id == target || info.file.as_deref() == Some(target)
        })
    }

    /// Everything that can still be called off. On success `draft` holds the next epoch.
    async fn prepare(
        self: &Arc<Self>,
        order: &Order,
        old: &Arc<Epoch>,
        draft: &mut Option<Arc<Epoch>>,
    ) -> Result<Replaced, Error> {
        let replacement = &order.replacement;
        if !order.is_decided {
            if self.is_open_already(replacement) {
                return Ok(Replaced::Unchanged);
            }
            self.agent.check_replacement(replacement).await?;
            if self.is_vetoed(replacement, old).await? {
                return Ok(Replaced::Vetoed);
            }
        }
        let is_reload = *replacement == Replacement::Reload;
        let rebuilt = if is_reload { self.agent.reload_extensions().await? } else { None };
        let extensions = rebuilt
            .unwrap_or_else(|| old.slots.iter().map(|slot| slot.extension.clone()).collect());
        let number = old.number + 1;
        let new = draft.insert(Epoch::new(
            number,
            if is_reload { old.conversation } else { number },
            extensions,
        ));
        self.activate(new, Some(old)).await?;
        Ok(Replaced::Done)
    }

    async fn is_vetoed(
        self: &Arc<Self>,
        replacement: &Replacement,
        old: &Arc<Epoch>,
    ) -> Result<bool, Error> {
        let dispatch = Dispatch::unheld(self, old);
        let outcome = match replacement {
            Replacement::Reload => return Ok(false),
            Replacement::Fork { entry_id, position } => {
                let entry_id = if entry_id.is_some() {
                    entry_id.clone()
                } else {
                    self.agent.leaf_id().await?
                };
                let payload =
                    json!({"entryId": entry_id.unwrap_or_default(), "position": position});
                dispatch.send("session_before_fork", &payload).await?
            }
            _ => {
                let payload = Transition {
                    target_session_file: replacement.target(),
                    ..Transition::because(replacement.reason())
                };
                dispatch.send("session_before_switch", &payload).await?
            }
        };
        Ok(outcome.is_cancelled())
    }

    async fn replace(self: &Arc<Self>, order: &Order, draft: &mut Option<Arc<Epoch>>) -> Verdict {
        let lifecycle = self.lifecycle.lock().await;
        let (replacement, old) = (&order.replacement, self.epoch());
        let prepared = self
            .disposed
            .unless(self.prepare(order, &old, draft))
            .await
            .ok_or(Error::Disposed)??;
        let Some(new) = draft.clone() else { return Ok((prepared, old)) };

        self.reschedule(Schedule::revoke);
        let previous = self.agent.info().file.filter(|_| *replacement != Replacement::Reload);
        let target = self.agent.target_file(replacement);
        let leaving = Transition {
            target_session_file: target.as_deref(),
            ..Transition::because(replacement.reason())
        };
        self.wind_down(&old, replacement.name(), &leaving).await;
        self.reschedule(|schedule| match schedule.phase {
            Phase::Disposed => Err(Error::Disposed),
            _ => Ok(std::mem::replace(&mut schedule.epoch, Arc::clone(&new))),
        })?;
        *draft = None;
        if order.asked_in().is_none() {
            self.renew_history_quotas();
        }
        let handover = async {
            self.agent.replace(replacement).await;
            self.agent.before_start(&self.owner.upgrade()?).await;
            Some(())
        };
        self.disposed.unless(handover).await.flatten().ok_or(Error::Disposed)?;
        // A dispose does not wait for `session_start`; it aborts it.
        drop(lifecycle);
        let arriving = Transition {
            previous_session_file: previous.as_deref(),
            ..Transition::because(replacement.reason())
        };
        self.start(&new, &arriving).await?;
        Ok((Replaced::Done, new))
    }
}

fn enqueue(
    schedule: &mut Schedule,
    order: Arc<Order>,
    when_busy: WhenBusy,
    is_pointless: bool,
) -> Result<Arc<Order>, Error> {
    let is_steady = schedule.phase == Phase::Open && schedule.orders.is_empty();
    if schedule.phase == Phase::Disposed {
        return Err(Error::Disposed);
    }
    if is_pointless && is_steady {
        order.finish(Ok((Replaced::Unchanged, Arc::clone(&schedule.epoch))));
        return Ok(order);
    }
    if when_busy == WhenBusy::Refuse && (!is_steady || schedule.is_held()) {
        return Err(Error::Busy("a turn, command, compaction or replacement is under way"));
    }
    let is_reload = |order: &Order| order.replacement == Replacement::Reload;
    let twin = schedule
        .orders
        .iter()
        .find(|other| is_reload(other) == is_reload(&order) && !order.is_decided);
    let order = match twin.cloned() {
        Some(_) if !is_reload(&order) => {
            return Err(Error::Busy("another new, fork or switch is waiting"));
        }
        Some(twin) => {
            let asked_in = twin
                .asked_in()
                .zip(order.asked_in())
                .map_or(0, |(first, second)| first.max(second));
            twin.asked_in.store(asked_in, SeqCst);
            twin
        }
        None => {
            if order.asked_in().is_some() && schedule.phase != Phase::Open {
                if schedule.chained >= LONGEST_CHAIN {
                    return Err(Error::Busy("each replacement keeps asking for another"));
                }
                schedule.chained += 1;
            }
            schedule.orders.push(Arc::clone(&order));
            order
        }
    };
    if when_busy == WhenBusy::Abort {
        schedule.abort_holds();
    }
    Ok(order)
}

/// Tidies up after a replacement, even one whose agent panicked.
struct Attempt {
    session: Arc<Shared>,
    order: Arc<Order>,
    draft: Option<Arc<Epoch>>,
    verdict: Verdict,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.draft.take().inspect(|draft| draft.abandon(self.order.replacement.name()));
        if std::thread::panicking() {
            self.session.abandon();
        }
        self.session.enter(Phase::Open);
        self.order.finish(std::mem::replace(&mut self.verdict, Err(Error::Disposed)));
    }
}

pub(super) fn carry_out(
    session: Arc<Shared>,
    order: Arc<Order>,
) -> impl Future<Output = ()> + Send {
    let attempt = Attempt { session, order, draft: None, verdict: Err(Error::Disposed) };
    async move {
        let mut attempt = attempt;
        attempt.verdict = attempt.session.replace(&attempt.order, &mut attempt.draft).await;
    }
}
