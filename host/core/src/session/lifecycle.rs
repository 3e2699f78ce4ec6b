//! Opening and disposing a session, and beginning and ending each of its epochs.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use carrel_contract::error::Error;
use carrel_contract::event::{SESSION_SHUTDOWN, SESSION_START};
use carrel_contract::limits::Limit;
use carrel_contract::report::{FailureKind, Report};
use carrel_runtime::engine::Urgency;
use carrel_runtime::signal::{Signal, until};
use carrel_system::Workplace;
use futures::future::join_all;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::epoch::Slot;
use super::schedule::{Phase, Schedule};
use super::{Epoch, Owner, Session, SessionOptions, Shared, WeakSession};
use crate::agent::MemoryAgent;
use crate::host::HostState;
use crate::instance::{self, Fault, Instance, Topic};

const DISPOSE: &str = "dispose";
/// The reason in `session_start` for an instance that takes the place of one that died.
pub(super) const RESTART: &str = "restart";
/// Renames and bus messages that are under way may use one part in this many of the shutdown time.
const SETTLING_SHARE: u32 = 4;
/// Instances kept for commands that asked for a replacement and have not returned. A real one does
/// so within an epoch or two.
const MOST_LINGERING: usize = 8;

/// The payload of `session_start` or `session_shutdown`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transition<'a> {
    pub(super) reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) previous_session_file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) target_session_file: Option<&'a str>,
}

impl Transition<'_> {
    pub(super) fn because(reason: &str) -> Transition<'_> {
        Transition { reason, ..Transition::default() }
    }
}

/// Abandons the session when dropped, which does nothing if disposal has finished.
struct Disposal<'a>(&'a Arc<Shared>);

impl Drop for Disposal<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Session {
    pub(crate) async fn open(
        host: Arc<HostState>,
        options: SessionOptions,
    ) -> Result<Session, Error> {
        static OPENED: AtomicU64 = AtomicU64::new(1);
        let cwd = options.cwd.map_or_else(std::env::current_dir, std::path::absolute);
        let cwd = cwd.map_err(|error| {
            Error::Invalid(format!("the working folder cannot be used: {error}"))
        })?;
        let agent_dir = options.agent_dir.map(std::path::absolute).transpose();
        let agent_dir = agent_dir.map_err(|error| {
            Error::Invalid(format!("the agent's folder cannot be used: {error}"))
        })?;
        let epoch = Epoch::new(1, 1, options.extensions);
        let session = Session(Arc::new_cyclic(|owner| {
            Owner(Arc::new(Shared {
                host,
                agent: options.agent.unwrap_or_else(|| Arc::new(MemoryAgent::new())),
                workplace: Mutex::new(Arc::new(Workplace {
                    cwd,
                    namespace: options.namespace,
                    agent_dir,
                    variables: options.variables,
                })),
                audit: options.audit,
                is_partial: options.is_partial,
                number: OPENED.fetch_add(1, Relaxed),
                runtime: tokio::runtime::Handle::current(),
                owner: WeakSession(owner.clone()),
                schedule: Mutex::new(Schedule::new(Arc::clone(&epoch))),
                epoch_number: AtomicU64::new(epoch.number),
                has_turn: AtomicBool::new(false),
                changed: Notify::new(),
                disposed: Signal::default(),
                is_over: AtomicBool::new(false),
                lifecycle: tokio::sync::Mutex::new(()),
                accounts: Mutex::default(),
                lingering: Mutex::default(),
                requests: AtomicU64::new(0),
            }))
        }));
        let shared = session.shared();
        shared.activate(&epoch, None).await?;
        let reason = options.start_reason.as_deref().unwrap_or("startup");
        if reason == RESTART {
            for slot in &epoch.slots {
                slot.state.lock().restarts.lose_state(Vec::new());
            }
        }
        shared.agent.before_start(&session).await;
        if let Err(error) = shared.start(&epoch, &Transition::because(reason)).await {
            // Those that did start are owed their shutdown.
            Box::pin(session.dispose()).await;
            return Err(error);
        }
        Ok(session)
    }

    /// Aborts whatever is running, sends `session_shutdown`, and ends the instances with their timers,
    /// dialogs, requests and children. It takes at most [`Limit::ShutdownTime`], and may be repeated.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future ends the instances at once.
    pub async fn dispose(&self) {
        let shared = self.shared();
        let _disposal = shared.reschedule(Schedule::dispose).then(|| Disposal(shared));
        shared.disposed.fire();
        let _lifecycle = shared.lifecycle.lock().await;
        let epoch = shared.epoch();
        if !epoch.closed.has_fired() {
            shared.wind_down(&epoch, DISPOSE, &Transition::because("quit")).await;
        }
        for instance in shared.stop_lingering() {
            instance.gone().await;
        }
        shared.release_memory();
        shared.is_over.store(true, SeqCst);
    }
}

impl Shared {
    /// Instantiates an epoch's extensions and lets them register. On failure the caller abandons it.
    pub(super) async fn activate(
        self: &Arc<Self>,
        epoch: &Arc<Epoch>,
        old: Option<&Epoch>,
    ) -> Result<(), Error> {
        let urgency = if old.is_some() { Urgency::OpenSession } else { Urgency::NewSession };
        let mut rooms = Vec::with_capacity(epoch.slots.len());
        for (index, Slot { extension, .. }) in epoch.slots.iter().enumerate() {
            let name = extension.name();
            if !Arc::ptr_eq(&extension.0.host, &self.host) {
                return Err(Error::Invalid(format!(
                    "`{name}` was loaded by another host; load it with this one"
                )));
            }
            if epoch.slots[..index].iter().any(|earlier| earlier.extension.name() == name) {
                return Err(Error::Invalid(format!(
                    "two extensions are named `{name}`; give one another name"
                )));
            }
            rooms.push(self.host.engine.admission.admit(extension.0.program.footprint, urgency)?);
        }
        let old_slot = |slot: &Slot| old.and_then(|old| old.slot(slot.extension.name()));
        let is_reload = old.is_some_and(|old| old.conversation == epoch.conversation);
        let mut activations = Vec::new();
        for (slot, room) in std::iter::zip(&epoch.slots, rooms) {
            if !is_reload && old_slot(slot).is_some_and(|old| old.state.lock().is_dismissed) {
                slot.dismiss();
                continue;
            }
            let previous = old_slot(slot).and_then(Slot::instance);
            let (instance, activation) =
                instance::spawn(self, epoch, &slot.extension, previous.as_deref(), room);
            slot.state.lock().instance = Some(Arc::clone(&instance));
            activations.push(async move {
                let fault = async { activation?.reply(None).await }.await.err()?;
                slot.leave_out();
                Some((slot, instance, fault))
            });
        }
        let mut faults: Vec<_> = join_all(activations).await.into_iter().flatten().collect();
        faults.extend(epoch.settle_names());

        let mut reports = Vec::new();
        for (slot, instance, fault) in faults {
            // One that did not finish registering may have been about to register a guard.
            let is_required = instance.is_required()
                || (fault.kind != FailureKind::Clash && slot.extension.is_required());
            let failure = fault.into_failure(instance.extension(), "activate");
            // A replacement is all or nothing: it may not lose an extension that is running.
            if old_slot(slot).is_some_and(Slot::was_running) || (is_required && !self.is_partial) {
                instance.account.count_error();
                return Err(failure.into());
            }
            if is_required {
                slot.keep_closed(&instance);
                reports.push((instance, Report::Failure(failure)));
            } else {
                reports.push((instance, Report::LeftOut(failure)));
            }
        }
        for (instance, report) in reports {
            self.report_failure(&instance.account, report);
        }
        Ok(())
    }

    /// Sends `session_start` to each instance in turn, and opens the session for work. A required
    /// extension that fails is stopped, so that it must start again before it guards anything.
    pub(super) async fn start(
        self: &Arc<Self>,
        epoch: &Arc<Epoch>,
        transition: &Transition<'_>,
    ) -> Result<(), Error> {
        let is_first = epoch.number == 1;
        let running = || epoch.slots.iter().filter(|slot| slot.was_running());
        for instance in running().filter_map(Slot::instance) {
            instance.mark_started();
        }
        self.enter(Phase::Starting);
        self.open_bus(epoch);
        let mut outcome = Ok(());
        for slot in running() {
            // One that trapped and was restarted meanwhile has had its `session_start`.
            let instance = slot.instance().filter(|instance| !instance.greeted.load(SeqCst));
            let Some(instance) = instance else { continue };
            let Err(fault) = self.greet(epoch, &instance, transition).await else { continue };
            let failure = fault.into_failure(instance.extension(), SESSION_START);
            if failure.kind == FailureKind::Aborted {
                continue;
            }
            if !instance.is_required() {
                slot.leave_out();
                self.report_failure(&instance.account, Report::LeftOut(failure));
                self.agent.registrations_changed();
                continue;
            }
            slot.keep_closed(&instance);
            if is_first && !self.is_partial {
                return Err(failure.into());
            }
            self.report_failure(&instance.account, Report::Failure(failure.clone()));
            self.agent.registrations_changed();
            if !self.is_partial {
                outcome = outcome.and(Err(failure.into()));
            }
        }
        if is_first {
            self.enter(Phase::Open);
        }
        outcome
    }

    pub(super) fn enter(self: &Arc<Self>, phase: Phase) {
        self.reschedule(|schedule| {
            if schedule.phase != Phase::Disposed {
                schedule.phase = phase;
            }
        });
    }

    /// Sends one instance its `session_start`. It fails if the instance is unfit to go on.
    pub(super) async fn greet(
        &self,
        epoch: &Epoch,
        instance: &Arc<Instance>,
        transition: &Transition<'_>,
    ) -> Result<(), Fault> {
        let mut calls = self.lifecycle_calls(instance, SESSION_START, transition);
        loop {
            let pending = {
                // Whoever winds the epoch down takes this lock after revoking it.
                let _members = epoch.members.lock();
                if epoch.revoked.has_fired() {
                    return Err(Fault::aborted("its epoch is ending"));
                }
                instance.greeted.store(true, SeqCst);
                let Some(call) = calls.next() else { return Ok(()) };
                instance.submit(call)
            };
            match async { pending?.reply(None).await }.await {
                Err(fault) if instance.is_required() || !instance.is_alive() => {
                    return Err(fault);
                }
                Err(fault) => drop(instance.fail(SESSION_START, fault)),
                Ok(_) => {}
            }
        }
    }

    fn lifecycle_calls(
        &self,
        instance: &Instance,
        event: &str,
        transition: &Transition<'_>,
    ) -> std::vec::IntoIter<crate::instance::Call> {
        let Ok(event) = self.host.events.find(event) else { return Vec::new().into_iter() };
        let handlers: Vec<_> = instance.registry.lock().handlers(&Topic::Event(event.id)).collect();
        let calls = handlers.into_iter().filter_map(|handler| {
            Some(handler.call(event.name, event.kind.payload(transition).ok()?.into()))
        });
        calls.collect::<Vec<_>>().into_iter()
    }

    /// Ends an epoch that has been revoked. Its contexts stay live until its handlers have returned,
    /// or its time is up.
    pub(super) async fn wind_down(
        &self,
        epoch: &Epoch,
        ended_by: &'static str,
        transition: &Transition<'_>,
    ) {
        let instances = epoch.instances();
        let shutdown = self.host.events.find(SESSION_SHUTDOWN).map(|event| Topic::Event(event.id));
        let is_owed_time = |instance: &Arc<Instance>| {
            instance.has_calls()
                || shutdown
                    .iter()
                    .any(|topic| instance.registry.lock().handlers(topic).next().is_some())
        };
        if !epoch.is_quiet() || instances.iter().any(is_owed_time) {
            Box::pin(self.say_farewell(epoch, &instances, transition)).await;
        }

        // Stopped before their contexts close, so that no handler runs on to see that.
        let (lingering, stopped): (Vec<_>, Vec<_>) =
            epoch.instances().into_iter().partition(|instance| {
                instance.close_door();
                instance.linger_or_stop()
            });
        self.keep_lingering(&lingering);
        for context in epoch.close(ended_by) {
            context.quiet().await;
        }
        for instance in stopped {
            instance.gone().await;
        }
        until(&self.changed, || epoch.is_quiet()).await;
        self.epoch_number.store(epoch.number + 1, SeqCst);
    }

    /// Lets what is under way finish, and sends `session_shutdown`, all within one budget.
    async fn say_farewell(
        &self,
        epoch: &Epoch,
        instances: &[Arc<Instance>],
        transition: &Transition<'_>,
    ) {
        let budgets =
            instances.iter().map(|instance| instance.limits().duration(Limit::ShutdownTime));
        let budget = budgets.max().unwrap_or_default();
        let settle = || timeout(budget / SETTLING_SHARE, until(&self.changed, || epoch.is_quiet()));
        let farewell = async {
            drop(settle().await);
            join_all(instances.iter().map(|instance| self.take_leave(instance, transition))).await;
            drop(settle().await);
            instances.iter().for_each(|instance| instance.close_door());
            for instance in instances {
                instance.drained().await;
            }
        };
        drop(timeout(budget, farewell).await);
    }

    async fn take_leave(&self, instance: &Arc<Instance>, transition: &Transition<'_>) {
        if !instance.greeted.load(SeqCst) || !instance.is_alive() {
            return;
        }
        let mut overdue = Overdue(Some(instance));
        for call in self.lifecycle_calls(instance, SESSION_SHUTDOWN, transition) {
            if let Err(fault) = instance.call(call, None).await {
                instance.fail(SESSION_SHUTDOWN, fault);
            }
        }
        overdue.0 = None;
    }

    fn keep_lingering(&self, instances: &[Arc<Instance>]) {
        let mut lingering = self.lingering.lock();
        lingering.retain(|instance| instance.upgrade().is_some_and(|instance| instance.is_alive()));
        lingering.extend(instances.iter().map(Arc::downgrade));
        let excess = lingering.len().saturating_sub(MOST_LINGERING);
        let oldest: Vec<_> = lingering.drain(..excess).filter_map(|old| old.upgrade()).collect();
        drop(lingering);
        oldest.iter().for_each(|instance| instance.stop());
    }

    fn stop_lingering(&self) -> Vec<Arc<Instance>> {
        let lingering = std::mem::take(&mut *self.lingering.lock());
        lingering
            .iter()
            .filter_map(std::sync::Weak::upgrade)
            .inspect(|instance| instance.stop())
            .collect()
    }

    /// Ends everything at once, with no `session_shutdown`.
    pub(super) fn abandon(self: &Arc<Self>) {
        if self.is_over.load(SeqCst) {
            return;
        }
        let epoch = self.reschedule(|schedule| {
            schedule.dispose();
            Arc::clone(&schedule.epoch)
        });
        self.disposed.fire();
        epoch.abandon(DISPOSE);
        self.stop_lingering();
        self.release_memory();
        self.epoch_number.store(epoch.number + 1, SeqCst);
    }
}

/// Reports an instance whose shutdown handlers were cut off.
struct Overdue<'a>(Option<&'a Instance>);

impl Drop for Overdue<'_> {
    fn drop(&mut self) {
        if let Some(instance) = self.0 {
            instance.fail(
                SESSION_SHUTDOWN,
                Fault::limit(instance.limits(), Limit::ShutdownTime, "it took too long"),
            );
        }
    }
}
