//! The imports that are waiting in an instance.

use std::sync::Arc;

use super::Instance;
use crate::checkpoint::wit::types::Origin;
use crate::limits::Limit;
use crate::refusal::Refusal;
use crate::signal::Signal;

#[derive(Default)]
pub(super) struct Waits {
    waiting: Vec<(Origin, Arc<Signal>)>,
    /// Dialogs and model calls. Any of them pauses every handler of the instance, because one
    /// handler may be waiting its turn behind another's dialog.
    pub(super) excused: u32,
    /// Imports that hold the whole instance.
    pub(super) blocking: u32,
}

impl Waits {
    pub(super) fn cancel_for_call(&self, call: u32) {
        self.waiting
            .iter()
            .filter(|(origin, _)| origin.call == call)
            .for_each(|(_, signal)| signal.fire());
    }
}

/// Why the handlers' clocks should not run.
#[derive(Clone, Copy)]
pub(crate) enum Pause {
    Excused,
    Blocking,
}

/// Registers a wait until it is dropped.
pub(crate) struct Wait<'a> {
    instance: &'a Instance,
    pub(crate) cancelled: Arc<Signal>,
}

/// Pauses the clocks until it is dropped.
pub(crate) struct Paused<'a>(&'a Instance, Pause);

impl Instance {
    pub(crate) fn begin_wait(&self, origin: Origin) -> Result<Wait<'_>, Refusal> {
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
        calls.waits.waiting.push((origin, Arc::clone(&cancelled)));
        Ok(Wait { instance: self, cancelled })
    }

    pub(crate) fn cancel_ticket(&self, ticket: u32) {
        let calls = self.calls.lock();
        let named =
            calls.waits.waiting.iter().filter(|(origin, _)| ticket != 0 && origin.ticket == ticket);
        named.for_each(|(_, signal)| signal.fire());
    }

    pub(crate) fn pause(&self, pause: Pause) -> Paused<'_> {
        self.count_pause(pause, 1);
        Paused(self, pause)
    }

    fn count_pause(&self, pause: Pause, change: i32) {
        let waits = &mut self.calls.lock().waits;
        let count = match pause {
            Pause::Excused => &mut waits.excused,
            Pause::Blocking => &mut waits.blocking,
        };
        *count = count.saturating_add_signed(change);
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        let waiting = &mut self.instance.calls.lock().waits.waiting;
        if let Some(index) =
            waiting.iter().rposition(|(_, signal)| Arc::ptr_eq(signal, &self.cancelled))
        {
            waiting.swap_remove(index);
        }
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        self.0.count_pause(self.1, -1);
    }
}
