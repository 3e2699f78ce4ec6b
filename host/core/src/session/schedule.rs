//! Who may run in a session, and when it may be replaced.
//!
//! Work makes a [`Claim`], and once that is admitted it holds the epoch. A replacement is an
//! [`Order`], which starts at the first moment when nothing does. Every change goes through
//! [`Shared::reschedule`], which then starts or admits whatever can be.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};

use carrel_contract::error::Error;
use carrel_runtime::signal::Signal;

use super::replace::{self, Order};
use super::{Epoch, Shared};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// An epoch is being made, or the old one ended.
    Replacing,
    /// The instances are getting `session_start`.
    Starting,
    Open,
    Disposed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A turn or compaction. These run one at a time, in order, and behind a waiting replacement.
    Exclusive,
    /// Anything else. It goes ahead of a waiting replacement, since a turn may be waiting for it.
    Concurrent,
    /// As `Concurrent`, and also while the session starts: an event that a `session_start` handler
    /// may be waiting for, such as the `model_select` that it caused.
    Passing,
}

/// What must not have changed by the time that a claim is admitted.
#[derive(Clone, Copy)]
pub(crate) enum Validity {
    None,
    /// The epoch with this number.
    Epoch(u64),
    /// The conversation, which a reload keeps. See [`Epoch::conversation`].
    Conversation(u64),
}

pub(crate) struct Claim {
    kind: Kind,
    validity: Validity,
    /// The command that started this, and may be waiting for it.
    parent: Weak<Claim>,
    admission: OnceLock<Result<Arc<Epoch>, Error>>,
    decided: Signal,
    pub(super) abort: Signal,
    /// How many replacements this command has asked for.
    suspensions: AtomicU32,
}

impl Claim {
    pub(crate) fn is_suspended(&self) -> bool {
        self.suspensions.load(SeqCst) > 0
    }

    /// The epoch that it was admitted to.
    pub(super) fn epoch(&self) -> Result<&Arc<Epoch>, Error> {
        self.admission.get().ok_or(Error::Stale)?.as_ref().map_err(Error::clone)
    }

    pub(super) fn is_by_embedder(&self) -> bool {
        matches!(self.validity, Validity::None)
    }

    fn is_waiting(&self) -> bool {
        self.admission.get().is_none()
    }

    fn holds(&self) -> bool {
        !self.is_waiting() && !self.is_suspended()
    }

    fn decide(&self, admission: Result<Arc<Epoch>, Error>) {
        self.admission.get_or_init(|| admission);
        self.decided.fire();
    }
}

/// Withdraws its claim when dropped. It does not keep the session, so an agent may store one.
pub(crate) struct Hold {
    pub(crate) claim: Arc<Claim>,
    session: Weak<Shared>,
}

impl Hold {
    pub(super) async fn admitted(self) -> Result<Hold, Error> {
        if self.claim.is_waiting() {
            self.claim.decided.fired().await;
        }
        self.claim.epoch()?;
        Ok(self)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(session) = self.session.upgrade() {
            session.reschedule(|schedule| {
                schedule.claims.retain(|claim| !Arc::ptr_eq(claim, &self.claim))
            });
        }
    }
}

/// A command's giving up of its hold. If the replacement does not happen, it takes the hold back.
pub(crate) struct Suspension(Arc<Shared>, Arc<Claim>);

impl Drop for Suspension {
    fn drop(&mut self) {
        self.0.reschedule(|schedule| {
            let is_listed = schedule.claims.iter().any(|claim| Arc::ptr_eq(claim, &self.1));
            if is_listed && schedule.phase == Phase::Open {
                self.1.suspensions.fetch_sub(1, SeqCst);
            }
        });
    }
}

pub(super) struct Schedule {
    pub(super) phase: Phase,
    pub(super) epoch: Arc<Epoch>,
    /// Those that wait and those that hold the current epoch, oldest first.
    claims: Vec<Arc<Claim>>,
    /// The replacements that wait.
    pub(super) orders: Vec<Arc<Order>>,
    /// How many replacements extensions have asked for during another, since none last waited.
    pub(super) chained: u32,
}

impl Schedule {
    pub(super) fn new(epoch: Arc<Epoch>) -> Schedule {
        Schedule {
            phase: Phase::Replacing,
            epoch,
            claims: Vec::new(),
            orders: Vec::new(),
            chained: 0,
        }
    }

    pub(super) fn length(&self) -> usize {
        self.claims.len()
    }

    pub(super) fn is_held(&self) -> bool {
        self.claims.iter().any(|claim| claim.holds())
    }

    pub(super) fn is_settled(&self) -> bool {
        let is_steady = matches!(self.phase, Phase::Open | Phase::Disposed);
        is_steady
            && self.orders.is_empty()
            && self.claims.iter().all(|claim| claim.kind != Kind::Exclusive)
    }

    fn turn(&self) -> Option<&Arc<Claim>> {
        self.claims.iter().find(|claim| claim.kind == Kind::Exclusive && claim.holds())
    }

    pub(super) fn abort_holds(&self) {
        self.claims.iter().filter(|claim| claim.holds()).for_each(|claim| claim.abort.fire());
    }

    /// Cuts off whatever still runs in the current epoch, which is about to end.
    pub(super) fn revoke(&mut self) {
        self.epoch.revoked.fire();
        self.abort_holds();
        self.claims.retain(|claim| claim.is_waiting());
    }

    /// Gives false if that had been done already.
    pub(super) fn dispose(&mut self) -> bool {
        self.revoke();
        self.claims.drain(..).for_each(|claim| claim.decide(Err(Error::Disposed)));
        self.orders.drain(..).for_each(|order| order.finish(Err(Error::Disposed)));
        std::mem::replace(&mut self.phase, Phase::Disposed) != Phase::Disposed
    }

    fn next_order(&mut self) -> Option<Arc<Order>> {
        if self.phase != Phase::Open {
            return None;
        }
        if self.orders.is_empty() {
            self.chained = 0;
            return None;
        }
        let (is_held, number) = (self.is_held(), self.epoch.number);
        let has_lapsed =
            |order: &mut Arc<Order>| order.asked_in().is_some_and(|asked| asked != number);
        self.orders.extract_if(.., has_lapsed).for_each(|order| order.finish(Err(Error::Stale)));
        let ready =
            self.orders.iter().enumerate().filter(|(_, order)| !is_held || order.is_forced());
        // An extension's request goes first, because it would lapse with the epoch.
        let (index, _) = ready.min_by_key(|(_, order)| order.asked_in().is_none())?;
        self.phase = Phase::Replacing;
        Some(self.orders.remove(index))
    }

    fn admit(&mut self) {
        if self.phase == Phase::Replacing {
            return;
        }
        let epoch = &self.epoch;
        let has_lapsed = |claim: &mut Arc<Claim>| match claim.validity {
            Validity::None => false,
            Validity::Epoch(number) => number != epoch.number,
            Validity::Conversation(number) => number != epoch.conversation,
        };
        self.claims.extract_if(.., has_lapsed).for_each(|claim| claim.decide(Err(Error::Stale)));
        for claim in self.claims.iter().filter(|claim| claim.is_waiting()) {
            let is_its_turn = match claim.kind {
                Kind::Passing => true,
                _ if self.phase != Phase::Open => false,
                Kind::Concurrent => true,
                Kind::Exclusive => {
                    let is_awaited = |other: &Arc<Claim>| {
                        Arc::as_ptr(other) == claim.parent.as_ptr() && other.holds()
                    };
                    self.turn().is_none()
                        && (self.orders.is_empty() || self.claims.iter().any(is_awaited))
                }
            };
            if is_its_turn {
                claim.decide(Ok(Arc::clone(&self.epoch)));
            }
        }
    }
}

impl Shared {
    pub(super) fn reschedule<T>(self: &Arc<Self>, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let mut schedule = self.schedule.lock();
        let output = change(&mut schedule);
        let order = schedule.next_order();
        schedule.admit();
        self.has_turn.store(schedule.turn().is_some(), SeqCst);
        drop(schedule);
        if let Some(order) = order {
            self.runtime.spawn(replace::carry_out(Arc::clone(self), order));
        }
        self.changed.notify_waiters();
        output
    }

    /// Takes a place in the queue.
    pub(crate) fn claim(
        self: &Arc<Self>,
        kind: Kind,
        validity: Validity,
        parent: Option<&Arc<Claim>>,
    ) -> Hold {
        let claim = Arc::new(Claim {
            kind,
            validity,
            parent: parent.map(Arc::downgrade).unwrap_or_default(),
            admission: OnceLock::new(),
            decided: Signal::default(),
            abort: Signal::default(),
            suspensions: AtomicU32::new(0),
        });
        self.reschedule(|schedule| match schedule.phase {
            Phase::Disposed => claim.decide(Err(Error::Disposed)),
            _ => schedule.claims.push(Arc::clone(&claim)),
        });
        Hold { claim, session: Arc::downgrade(self) }
    }

    /// Holds the epoch for something that the embedder asked for.
    pub(super) async fn hold(self: &Arc<Self>, kind: Kind) -> Result<Hold, Error> {
        self.count_request();
        self.claim(kind, Validity::None, None).admitted().await
    }

    /// This starts nothing by itself, so that the command's own request can be the next to run.
    pub(crate) fn suspend(self: &Arc<Self>, command: Arc<Claim>) -> Suspension {
        command.suspensions.fetch_add(1, SeqCst);
        Suspension(Arc::clone(self), command)
    }

    pub(crate) fn abort_turn(&self) {
        self.schedule.lock().turn().inspect(|claim| claim.abort.fire());
    }

    pub(super) fn is_disposed(&self) -> bool {
        self.schedule.lock().phase == Phase::Disposed
    }

    pub(crate) fn epoch(&self) -> Arc<Epoch> {
        Arc::clone(&self.schedule.lock().epoch)
    }

    /// The current epoch, unless the session is between two.
    pub(super) fn open_epoch(&self) -> Option<Arc<Epoch>> {
        let schedule = self.schedule.lock();
        (schedule.phase == Phase::Open).then(|| Arc::clone(&schedule.epoch))
    }
}
