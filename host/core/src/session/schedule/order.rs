//! A replacement's place in the schedule.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use carrel_contract::error::Error;
use carrel_runtime::signal::Signal;

use super::{Phase, Schedule};
use crate::session::epoch::Epoch;
use crate::types::{Replaced, Replacement, WhenBusy};

/// Replacements go ahead of turns, so an extension that asks for one in each `session_start` would
/// otherwise keep every turn from running.
const LONGEST_CHAIN: u32 = 8;

/// How an order ended, and the epoch that was current then.
pub(crate) type Verdict = Result<(Replaced, Arc<Epoch>), Error>;

/// A replacement that has been asked for.
pub(crate) struct Order {
    pub(crate) replacement: Replacement,
    /// The agent has replaced its session already, so nobody is asked.
    pub(crate) is_decided: bool,
    /// It goes ahead even if something holds the epoch.
    is_forced: AtomicBool,
    /// The epoch of the extension that asked, with which it lapses; or 0 once the embedder has asked.
    asked_in: AtomicU64,
    verdict: OnceLock<Verdict>,
    pub(crate) finished: Signal,
}

impl Order {
    /// `asker` is the epoch of the extension that wants it.
    pub(crate) fn new(
        replacement: Replacement,
        when_busy: WhenBusy,
        asker: Option<&Epoch>,
    ) -> Arc<Order> {
        let is_decided = when_busy == WhenBusy::Follow;
        Arc::new(Order {
            replacement,
            is_decided,
            is_forced: AtomicBool::new(is_decided),
            asked_in: AtomicU64::new(asker.map_or(0, |epoch| epoch.number)),
            verdict: OnceLock::new(),
            finished: Signal::default(),
        })
    }

    pub(crate) fn force(&self) {
        self.is_forced.store(true, SeqCst);
    }

    pub(crate) fn asked_in(&self) -> Option<u64> {
        Some(self.asked_in.load(SeqCst)).filter(|number| *number > 0)
    }

    pub(crate) fn is_forced(&self) -> bool {
        self.is_forced.load(SeqCst)
    }

    pub(crate) fn finish(&self, verdict: Verdict) {
        self.verdict.get_or_init(|| verdict);
        self.finished.fire();
    }

    pub(crate) async fn verdict(self: Arc<Self>) -> Verdict {
        self.finished.fired().await;
        self.verdict.get().cloned().unwrap_or(Err(Error::Stale))
    }
}

impl Schedule {
    /// Gives the order to wait for, which is an earlier one if the two merge.
    pub(crate) fn enqueue(
        &mut self,
        order: Arc<Order>,
        when_busy: WhenBusy,
        is_pointless: bool,
    ) -> Result<Arc<Order>, Error> {
        let is_steady = self.phase == Phase::Open && self.orders.is_empty();
        if self.phase == Phase::Disposed {
            return Err(Error::Disposed);
        }
        if is_pointless && is_steady {
            order.finish(Ok((Replaced::Unchanged, Arc::clone(&self.epoch))));
            return Ok(order);
        }
        if when_busy == WhenBusy::Refuse && (!is_steady || self.is_held()) {
            return Err(Error::Busy("a turn, command, compaction or replacement is under way"));
        }
        let is_reload = |order: &Order| order.replacement == Replacement::Reload;
        let twin = self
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
                if order.asked_in().is_some() && self.phase != Phase::Open {
                    if self.chained >= LONGEST_CHAIN {
                        return Err(Error::Busy("each replacement keeps asking for another"));
                    }
                    self.chained += 1;
                }
                self.orders.push(Arc::clone(&order));
                order
            }
        };
        if when_busy == WhenBusy::Abort {
            self.abort_holds();
        }
        Ok(order)
    }
}
