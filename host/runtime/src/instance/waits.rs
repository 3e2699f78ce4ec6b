//! The imports that are waiting in an instance.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;

use super::Instance;
use super::calls::{Calls, Record};
use crate::owner::Owner;
use crate::signal::Signal;
use crate::wit::types::Origin;

/// What an import waits for, which decides whether a call's clock runs meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// A timer, or the session. The clock runs.
    Other,
    /// A program or a request that was granted.
    Machine,
    /// A dialog or a model.
    Answer,
}

/// Why a call's clock is paused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Excuse {
    /// It waits for a program or a request, which may hang. So this excuse runs out.
    Limited,
    /// It waits for a person or a model.
    Unlimited,
}

#[derive(Default)]
pub(super) struct Waits {
    waiting: Vec<Waiting>,
    /// Imports that hold the whole instance.
    pub(super) blocking: u32,
}

struct Waiting {
    origin: Origin,
    awaited: Awaited,
    /// The newest call when the wait began.
    newest_call: u32,
    cancelled: Arc<Signal>,
}

impl Waits {
    pub(super) fn cancel_for_call(&self, call: u32) {
        for wait in self.waiting.iter().filter(|wait| wait.origin.call == call) {
            wait.cancelled.fire();
        }
    }
}

impl<O: Owner> Calls<O> {
    pub(super) fn excuse(&self, record: &Record<O>) -> Option<Excuse> {
        let excuse = |wait: &Waiting| {
            let is_its_own = match self.find(wait.origin.call) {
                Some(owner) if owner.id == record.id => true,
                // A gate may ask about parallel tool calls one at a time.
                Some(owner) => {
                    wait.awaited == Awaited::Answer
                        && owner.handler.is_some()
                        && owner.handler == record.handler
                }
                None => record.id <= wait.newest_call,
            };
            match wait.awaited {
                Awaited::Answer if is_its_own => Some(Excuse::Unlimited),
                Awaited::Machine if is_its_own => Some(Excuse::Limited),
                _ => None,
            }
        };
        self.waits.waiting.iter().filter_map(excuse).max()
    }
}

/// Registers a wait until it is dropped.
pub struct Wait<'a, O: Owner> {
    instance: &'a Instance<O>,
    pub cancelled: Arc<Signal>,
}

/// Counts an import as holding the whole instance until it is dropped.
pub(crate) struct Blocking<'a, O: Owner>(&'a Instance<O>);

impl<O: Owner> Instance<O> {
    pub fn begin_wait(&self, origin: Origin, awaited: Awaited) -> Result<Wait<'_, O>, Refusal> {
        let mut calls = self.calls.lock();
        if calls.find(origin.call).is_some_and(|record| record.clock.is_aborted) {
            return Err(Refusal::Cancelled);
        }
        if calls.waits.waiting.len() >= self.limits().count(Limit::Waits) {
            return Err(Refusal::limit(
                self.limits(),
                Limit::Waits,
                "too many timers and other waits are under way",
            ));
        }
        let cancelled = Arc::new(Signal::default());
        let newest_call = calls.last_id;
        calls.waits.waiting.push(Waiting {
            origin,
            awaited,
            newest_call,
            cancelled: Arc::clone(&cancelled),
        });
        Ok(Wait { instance: self, cancelled })
    }

    pub fn cancel_ticket(&self, ticket: u32) {
        for wait in &self.calls.lock().waits.waiting {
            if ticket != 0 && wait.origin.ticket == ticket {
                wait.cancelled.fire();
            }
        }
    }

    pub(crate) fn block(&self) -> Blocking<'_, O> {
        self.calls.lock().waits.blocking += 1;
        Blocking(self)
    }
}

impl<O: Owner> Drop for Wait<'_, O> {
    fn drop(&mut self) {
        let waiting = &mut self.instance.calls.lock().waits.waiting;
        if let Some(index) =
            waiting.iter().rposition(|wait| Arc::ptr_eq(&wait.cancelled, &self.cancelled))
        {
            waiting.swap_remove(index);
        }
    }
}

impl<O: Owner> Drop for Blocking<'_, O> {
    fn drop(&mut self) {
        self.0.calls.lock().waits.blocking -= 1;
    }
}
