//! Who may run in a session, and when it may be replaced.
//!
//! Work makes a [`Claim`], and once that is admitted it *holds* the epoch. A replacement is an
//! [`Order`], which starts at the first moment when nothing does. Every change goes through
//! `Shared::reschedule`, which then calls [`Schedule::advance`] to start or admit whatever can be.
//!
//! # States
//!
//! | [`Phase`] | Admits | Starts an order | Goes on to |
//! |---|---|---|---|
//! | `Replacing`, the first | nothing | no | `Starting` once the instances have registered; `Open` if the order is vetoed or fails |
//! | `Starting` | `Passing` claims | no | `Open` once each instance has had `session_start` |
//! | `Open` | all claims, `Exclusive` ones singly | when nothing holds the epoch, or it is forced | `Replacing`, as it starts one |
//! | `Disposed`, from any other | nothing: each claim and order fails | no | nowhere |
//!
//! | A claim that is | Holds the epoch | Goes on to |
//! |---|---|---|
//! | waiting | no | admitted; or refused, if its [`Validity`] lapses or the session is disposed |
//! | admitted | yes | suspended, if it is a command that asks for a replacement |
//! | suspended | no | admitted again, if the replacement does not happen |
//!
//! A claim leaves the schedule when its [`Hold`] is dropped, or when its epoch is revoked. An abort
//! changes no state: it only tells the work to hurry.
//!
//! # Lock order
//!
//! Whoever holds one of these may take only those further down.
//!
//! | Lock | Held while |
//! |---|---|
//! | `Shared::lifecycle` (async) | an epoch is ended or made. Guests and the agent run meanwhile |
//! | `Slot::last_answer` (async) | the user is asked about a guard |
//! | `Epoch::naming` | the agent's name is read or stored |
//! | `Epoch::members` | names are checked for clashes, or `session_start` is submitted |
//! | `Epoch::bus`, `Slot::state`, `Shared::lingering` | they are read or changed; never two at once |
//! | `Shared::schedule` | it is changed. Dropping a [`Hold`] takes it, so none is dropped under a lock below |
//! | `Member::registry`, and the locks of the runtime | they are read or changed |
//!
//! Only the first two are held while a guest runs, or across an `await`.

mod claim;
mod order;

use std::sync::Arc;

use carrel_contract::error::Error;

pub(crate) use self::claim::{Claim, Hold, Kind, Suspension, Validity};
pub(crate) use self::order::{Order, Verdict};
use super::epoch::Epoch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// An epoch is being made, or the old one ended.
    Replacing,
    /// The instances are getting `session_start`.
    Starting,
    Open,
    Disposed,
}

pub(super) struct Schedule {
    pub(super) phase: Phase,
    pub(super) epoch: Arc<Epoch>,
    /// Those that wait and those that hold the current epoch, oldest first.
    claims: Vec<Arc<Claim>>,
    /// The replacements that wait.
    orders: Vec<Arc<Order>>,
    /// How many replacements extensions have asked for during another, since none last waited.
    chained: u32,
    last_claim: u64,
}

impl Schedule {
    pub(super) fn new(epoch: Arc<Epoch>) -> Schedule {
        Schedule {
            phase: Phase::Replacing,
            epoch,
            claims: Vec::new(),
            orders: Vec::new(),
            chained: 0,
            last_claim: 0,
        }
    }

    pub(super) fn length(&self) -> usize {
        self.claims.len()
    }

    fn is_held(&self) -> bool {
        self.claims.iter().any(|claim| claim.holds())
    }

    pub(super) fn is_settled(&self) -> bool {
        let is_steady = matches!(self.phase, Phase::Open | Phase::Disposed);
        is_steady
            && self.orders.is_empty()
            && self.claims.iter().all(|claim| claim.kind != Kind::Exclusive)
    }

    /// The turn or compaction that is running.
    pub(super) fn turn(&self) -> Option<&Arc<Claim>> {
        self.claims.iter().find(|claim| claim.kind == Kind::Exclusive && claim.holds())
    }

    fn abort_holds(&self) {
        for claim in self.claims.iter().filter(|claim| claim.holds()) {
            claim.abort.fire();
        }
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
        for claim in self.claims.drain(..) {
            claim.decide(Err(Error::Disposed));
        }
        for order in self.orders.drain(..) {
            order.finish(Err(Error::Disposed));
        }
        std::mem::replace(&mut self.phase, Phase::Disposed) != Phase::Disposed
    }

    /// Admits the claims whose time has come, and gives the order to carry out, if there is one.
    pub(super) fn advance(&mut self) -> Option<Arc<Order>> {
        let order = self.next_order();
        self.admit();
        order
    }

    /// Does nothing once the session is disposed.
    pub(super) fn enter(&mut self, phase: Phase) {
        if self.phase != Phase::Disposed {
            self.phase = phase;
        }
    }

    fn next_order(&mut self) -> Option<Arc<Order>> {
        if self.phase != Phase::Open {
            return None;
        }
        if self.orders.is_empty() {
            self.chained = 0;
            return None;
        }
        let is_held = self.is_held();
        let number = self.epoch.number;
        let has_lapsed =
            |order: &mut Arc<Order>| order.asked_in().is_some_and(|asked| asked != number);
        for order in self.orders.extract_if(.., has_lapsed) {
            order.finish(Err(Error::Stale));
        }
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
        for claim in self.claims.extract_if(.., has_lapsed) {
            claim.decide(Err(Error::Stale));
        }
        for claim in self.claims.iter().filter(|claim| claim.is_waiting()) {
            let is_its_turn = match claim.kind {
                Kind::Passing => true,
                _ if self.phase != Phase::Open => false,
                Kind::Concurrent => true,
                Kind::Exclusive => {
                    let is_awaited =
                        |other: &Arc<Claim>| Some(other.number) == claim.parent && other.holds();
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
