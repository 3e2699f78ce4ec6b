//! Replacing an instance that has trapped, when it is next needed.

use std::sync::{Arc, OnceLock};

use tokio::time::Instant;

use super::epoch::Slot;
use super::lifecycle::Transition;
use super::{Epoch, Shared};
use crate::capability::Capability;
use crate::engine::Urgency;
use crate::event::SESSION_START;
use crate::instance::{Fault, Instance, Topic};
use crate::limits::Limit;
use crate::report::{Failure, FailureKind, Report};
use crate::signal::Signal;

#[derive(Default)]
pub(super) struct Recovery {
    /// When each recent restart began.
    began: Vec<Instant>,
    under_way: Option<Arc<Restart>>,
    is_shut_off: bool,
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

    /// Subscribes a dead instance to all that it may guard. It may have been about to subscribe, so
    /// each such event must restart it to find out.
    pub(super) fn presume_guard(&self, dead: &Instance) {
        let has = |capability: &Capability| dead.extension().permissions.has(*capability);
        let events = &self.host.events;
        let guarded = events.iter().filter(|kind| kind.guard().is_some_and(|guard| has(&guard)));
        let visible = guarded.filter(|kind| kind.needs().iter().all(has));
        for event in visible.filter_map(|kind| events.find(kind.name()).ok()) {
            dead.registry.lock().presume_handler(Topic::Event(event.id));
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
        let (recovery, limits) = (&mut state.recovery, &extension.limits);
        if let Some(restart) = &recovery.under_way {
            return Ok(Err(Arc::clone(restart)));
        }
        recovery.began.retain(|began| began.elapsed() < limits.duration(Limit::RestartWindow));
        if recovery.is_shut_off || recovery.began.len() >= limits.count(Limit::Restarts) {
            let is_news = !std::mem::replace(&mut recovery.is_shut_off, true);
            drop(state);
            let what = "it is shut off until the session is reloaded, because it kept failing";
            let fault = Fault::new(FailureKind::ShutOff, limits.exceeded(Limit::Restarts, what));
            return Err(if is_news {
                dead.fail(event, fault)
            } else {
                fault.into_failure(extension, event)
            });
        }
        recovery.began.push(Instant::now());
        let restart = Arc::clone(recovery.under_way.insert(Arc::default()));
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
    state.recovery.under_way = None;
    // A slot that was emptied meanwhile, by the epoch's end or a failed start, must stay so.
    let is_wanted = state.instance.is_some();
    if let (Ok(instance), Some(place)) = (&started, &mut state.instance) {
        *place = Arc::clone(instance);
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
    let room =
        session.host.engine.admission.admit(dead.extension().footprint, Urgency::OpenSession);
    let room =
        room.map_err(|error| dead.fail("activate", Fault::new(FailureKind::Limit, error)))?;
    let (instance, activation) = Instance::spawn(session, epoch, &slot.extension, room);
    let give_up = |event, fault| {
        instance.stop();
        instance.fail(event, fault)
    };
    async { activation?.reply(None).await }.await.map_err(|fault| give_up("activate", fault))?;
    instance.account.count_restart();
    session.agent.report(Report::Restarted { extension: instance.name().to_owned() });
    instance.mark_started();
    match session.greet(epoch, &instance, &Transition::because("restart")).await {
        // The epoch is winding down, and will see to it.
        Err(fault) if fault.kind == FailureKind::Aborted => {
            Err(instance.fail(SESSION_START, fault))
        }
        Err(fault) => Err(give_up(SESSION_START, fault)),
        Ok(()) => Ok(instance),
    }
}
