//! The imports that are waiting in an instance.

use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;

use super::Instance;
use super::records::{Awaited, Waiting};
use crate::owner::Owner;
use crate::signal::Signal;
use crate::wit::types::Origin;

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
