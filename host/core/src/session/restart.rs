//! Replacing an instance that has trapped, when it is next needed.
//!
//! The new instance has none of the old one's state. A gate that had been switched on may now be off,
//! or not even subscribed, so what it guarded stays closed until the user agrees or reloads.

use std::sync::Arc;

use carrel_contract::event::SESSION_START;
use carrel_contract::limits::Limit;
use carrel_contract::report::{Failure, FailureKind, Report};
use carrel_runtime::engine::Urgency;
use carrel_runtime::instance::Fault;
use tokio::time::Instant;

use super::epoch::{Epoch, Restart, Slot};
use super::greeting::{RESTART, Transition, greet, spawn};
use super::{Instance, Shared};

/// The slot's instance, restarted if it has to be. A failure has been reported already.
pub(super) async fn ready(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    slot: &Slot,
    event: &str,
) -> Result<Arc<Instance>, Failure> {
    loop {
        let restart = match instance_or_restart(session, epoch, slot, event)? {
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
fn instance_or_restart(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    slot: &Slot,
    event: &str,
) -> Result<Result<Arc<Instance>, Arc<Restart>>, Failure> {
    let extension = &slot.extension.0;
    let mut state = slot.state.lock();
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
    session.runtime.spawn(recover(Arc::clone(epoch), dead, Finish(Arc::clone(&restart))));
    Ok(Err(restart))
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
    let (instance, activation) = spawn(session, epoch, slot, Some(dead), room);
    let give_up = |event, fault| {
        instance.stop();
        instance.fail(event, fault)
    };
    async { activation?.reply(None).await }.await.map_err(|fault| give_up("activate", fault))?;
    instance.account.count_restart();
    session.agent.report(Report::restarted(instance.name()));
    instance.mark_started();
    match greet(session, epoch, &instance, &Transition::because(RESTART)).await {
        // The epoch is winding down, and will see to it.
        Err(fault) if fault.kind == FailureKind::Aborted => {
            Err(instance.fail(SESSION_START, fault))
        }
        Err(fault) => Err(give_up(SESSION_START, fault)),
        Ok(()) => Ok(instance),
    }
}
