//! Replacing an instance that has trapped, when it is next needed.
//!
//! The new instance has none of the old one's state. A gate that had been switched on may now be off,
//! or not even subscribed, so what it guarded stays closed until the user agrees or reloads.

use std::sync::{Arc, OnceLock};

use carrel_contract::event::{EventId, SESSION_START};
use carrel_contract::limits::Limit;
use carrel_contract::report::{Failure, FailureKind, Report};
use carrel_runtime::engine::Urgency;
use carrel_runtime::signal::Signal;
use tokio::time::Instant;

use super::epoch::Slot;
use super::lifecycle::{RESTART, Transition};
use super::{Epoch, Shared};
use crate::instance::{self, Fault, Instance, Registry};

#[derive(Default)]
pub(super) struct Restarts {
    /// When each recent restart began.
    began: Vec<Instant>,
    under_way: Option<Arc<Restart>>,
    is_shut_off: bool,
    /// The instance in the slot has no state that anyone would miss: it never started, or the user
    /// has agreed to lose it.
    is_expendable: bool,
    /// It was restarted, and the user has not agreed to that.
    has_lost_state: bool,
    /// The events that it guards although its instance may have no handler for them: those of the
    /// instances before, or those that it would have guarded had it started.
    pub(super) presumed_guards: Vec<EventId>,
}

impl Restarts {
    pub(super) fn lose_state(&mut self, guarded: Vec<EventId>) {
        self.has_lost_state = true;
        self.presume(guarded);
    }

    fn presume(&mut self, guarded: Vec<EventId>) {
        for event in guarded {
            if !self.presumed_guards.contains(&event) {
                self.presumed_guards.push(event);
            }
        }
    }
}

impl Slot {
    pub(super) fn has_lost_state(&self) -> bool {
        self.state.lock().restarts.has_lost_state
    }

    /// Whether it has an instance that started, even if that has trapped since.
    pub(super) fn was_running(&self) -> bool {
        let state = self.state.lock();
        state.instance.is_some() && !state.restarts.is_expendable
    }

    /// The user agrees to go on with a fresh instance, even one that has used up its restarts.
    pub(super) fn accept_restart(&self) {
        let state = &mut *self.state.lock();
        let restarts = &mut state.restarts;
        restarts.began.clear();
        restarts.is_shut_off = false;
        restarts.has_lost_state = false;
        restarts.is_expendable =
            state.instance.as_ref().is_some_and(|instance| !instance.is_alive());
        // Otherwise they stand until it has started again.
        if !restarts.is_expendable {
            restarts.presumed_guards.clear();
        }
    }

    /// Keeps a required extension that failed to start as a guard of all that it may guard. It may
    /// have been about to subscribe, so each such event must start it again to find out.
    pub(super) fn keep_closed(&self, failed: &Arc<Instance>) {
        failed.stop();
        let mut guarded = failed.guarded_events();
        guarded.extend(&self.extension.0.guards.events);
        if !failed.has_started() {
            *failed.registry.lock() = Registry::default();
        }
        let mut state = self.state.lock();
        // An epoch that has closed must keep its slots empty.
        if !failed.context.epoch.closed.has_fired() {
            state.instance = Some(Arc::clone(failed));
            state.restarts.is_expendable = true;
            state.restarts.presume(guarded);
        }
    }
}

#[derive(Default)]
struct Restart {
    failure: OnceLock<Failure>,
    finished: Signal,
}

impl Shared {
    /// The slot's instance, restarted if it has to be. A failure has been reported already.
    pub(super) async fn ready(
        self: &Arc<Self>,
        epoch: &Arc<Epoch>,
        slot: &Slot,
        event: &str,
    ) -> Result<Arc<Instance>, Failure> {
        loop {
            let restart = match self.inspect(epoch, slot, event)? {
                Ok(instance) => return Ok(instance),
                Err(restart) => restart,
            };
            restart.finished.fired().await;
            if let Some(failure) = restart.failure.get() {
                return Err(failure.clone());
            }
        }
    }

    /// A live instance, or the restart to wait for.
    fn inspect(
        self: &Arc<Self>,
        epoch: &Arc<Epoch>,
        slot: &Slot,
        event: &str,
    ) -> Result<Result<Arc<Instance>, Arc<Restart>>, Failure> {
        let (extension, mut state) = (&slot.extension.0, slot.state.lock());
        let dead = match &state.instance {
            Some(instance) if instance.is_alive() => return Ok(Ok(Arc::clone(instance))),
            Some(instance) if !epoch.revoked.has_fired() => Arc::clone(instance),
            _ => {
                return Err(Fault::stopped().into_failure(extension, event));
            }
        };
        let restarts = &mut state.restarts;
        let limits = &extension.limits;
        if let Some(restart) = &restarts.under_way {
            return Ok(Err(Arc::clone(restart)));
        }
        restarts.began.retain(|began| began.elapsed() < limits.duration(Limit::RestartWindow));
        if restarts.is_shut_off || restarts.began.len() >= limits.count(Limit::Restarts) {
            let is_news = !std::mem::replace(&mut restarts.is_shut_off, true);
            drop(state);
            let what = "it is shut off until the session is reloaded, because it kept failing";
            let fault = Fault::new(FailureKind::ShutOff, limits.exceeded(Limit::Restarts, what));
            return Err(if is_news {
                dead.fail(event, fault)
            } else {
                fault.into_failure(extension, event)
            });
        }
        if !restarts.is_expendable {
            restarts.lose_state(dead.guarded_events());
        }
        restarts.began.push(Instant::now());
        let restart = Arc::clone(restarts.under_way.insert(Arc::default()));
        drop(state);
        // On a task of its own, so that a caller who gives up does not leave it half done.
        self.runtime.spawn(recover(Arc::clone(epoch), dead, Finish(Arc::clone(&restart))));
        Ok(Err(restart))
    }
}

/// Releases those who wait, even if the task is dropped.
struct Finish(Arc<Restart>);

impl Drop for Finish {
    fn drop(&mut self) {
        self.0.finished.fire();
    }
}

async fn recover(epoch: Arc<Epoch>, dead: Arc<Instance>, finish: Finish) {
    let Some(slot) = epoch.slot(dead.name()) else { return };
    let started = start_again(&epoch, slot, &dead).await;
    let mut state = slot.state.lock();
    state.restarts.under_way = None;
    // A slot that was emptied meanwhile, by the epoch's end or a failed start, must stay so.
    let is_wanted = state.instance.is_some();
    if let (Ok(instance), Some(place)) = (&started, &mut state.instance) {
        *place = Arc::clone(instance);
        if std::mem::take(&mut state.restarts.is_expendable) {
            state.restarts.presumed_guards.clear();
        }
    }
    drop(state);
    match started {
        Ok(instance) if !is_wanted => instance.stop(),
        Ok(_) => dead.session.agent.registrations_changed(),
        Err(failure) => drop(finish.0.failure.set(failure)),
    }
}

async fn start_again(
    epoch: &Arc<Epoch>,
    slot: &Slot,
    dead: &Instance,
) -> Result<Arc<Instance>, Failure> {
    let session = &dead.session;
    dead.gone().await;
    let room = session
        .host
        .engine
        .admission
        .admit(dead.extension().program.footprint, Urgency::OpenSession);
    let room =
        room.map_err(|error| dead.fail("activate", Fault::new(FailureKind::Limit, error)))?;
    let (instance, activation) = instance::spawn(session, epoch, &slot.extension, Some(dead), room);
    let give_up = |event, fault| {
        instance.stop();
        instance.fail(event, fault)
    };
    async { activation?.reply(None).await }.await.map_err(|fault| give_up("activate", fault))?;
    instance.account.count_restart();
    session.agent.report(Report::restarted(instance.name()));
    instance.mark_started();
    match session.greet(epoch, &instance, &Transition::because(RESTART)).await {
        // The epoch is winding down, and will see to it.
        Err(fault) if fault.kind == FailureKind::Aborted => {
            Err(instance.fail(SESSION_START, fault))
        }
        Err(fault) => Err(give_up(SESSION_START, fault)),
        Ok(()) => Ok(instance),
    }
}
