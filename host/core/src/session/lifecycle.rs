//! Opening and disposing a session, and beginning and ending each of its epochs.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use carrel_contract::error::Error;
use carrel_contract::event::{SESSION_SHUTDOWN, SESSION_START};
use carrel_contract::report::{FailureKind, Report};
use carrel_runtime::engine::Urgency;
use carrel_runtime::signal::{Signal, until};
use carrel_system::Environment;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::accounts::Accounts;
use super::agent::MemoryAgent;
use super::epoch::{Epoch, Slot};
use super::greeting::{RESTART, Transition, greet, say_farewell, spawn};
use super::instance::Topic;
use super::lingering::Lingering;
use super::options::SessionOptions;
use super::schedule::{Phase, Schedule};
use super::{Handle, HostState, Instance, Session, Shared, WeakSession, bus, consent, scope};

const DISPOSE: &str = "dispose";

/// Abandons the session when dropped, which does nothing if disposal has finished.
struct Disposal<'a>(&'a Arc<Shared>);

impl Drop for Disposal<'_> {
    fn drop(&mut self) {
        abandon(self.0);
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
        if let Some(map) = &options.tool_map {
            map.check()?;
        }
        let epoch = Epoch::new(1, 1, options.extensions);
        let session = Session(Arc::new_cyclic(|handle| {
            Handle(Arc::new(Shared {
                host,
                agent: options.agent.unwrap_or_else(|| Arc::new(MemoryAgent::new())),
                environment: Mutex::new(Arc::new(Environment {
                    cwd,
                    namespace: options.namespace,
                    agent_dir,
                    variables: options.variables,
                    stand_ins: options.stand_ins,
                })),
                audit: options.audit,
                is_partial: options.is_partial,
                tool_map: options.tool_map,
                number: OPENED.fetch_add(1, Relaxed),
                runtime: tokio::runtime::Handle::current(),
                handle: WeakSession(handle.clone()),
                schedule: Mutex::new(Schedule::new(Arc::clone(&epoch))),
                epoch_number: AtomicU64::new(epoch.number),
                has_turn: AtomicBool::new(false),
                changed: Notify::new(),
                disposed: Signal::default(),
                is_over: AtomicBool::new(false),
                lifecycle: tokio::sync::Mutex::new(()),
                asking: tokio::sync::Mutex::new(()),
                accounts: Accounts::default(),
                lingering: Lingering::default(),
                requests: AtomicU64::new(0),
            }))
        }));
        let shared = session.shared();
        activate(shared, &epoch, None).await?;
        let reason = options.start_reason.as_deref().unwrap_or("startup");
        if reason == RESTART {
            for slot in &epoch.slots {
                slot.state.lock().restarts.lose_state(Vec::new());
            }
        }
        shared.agent.before_start(&session).await;
        if let Err(error) = start(shared, &epoch, &Transition::because(reason)).await {
            // Those that did start are owed their shutdown.
            Box::pin(session.dispose()).await;
            return Err(error);
        }
        Ok(session)
    }

    /// Aborts whatever is running, sends `session_shutdown`, and ends the instances with their timers,
    /// dialogs, requests and children. It may be repeated, and takes at most
    /// [`Limit::ShutdownTime`](crate::Limit::ShutdownTime) unless programs are running, which get
    /// [`Limit::ProgramGrace`](crate::Limit::ProgramGrace).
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
            wind_down(shared, &epoch, DISPOSE, &Transition::because("quit")).await;
        }
        for instance in shared.lingering.stop_all() {
            instance.gone().await;
        }
        shared.accounts.release_memory();
        shared.is_over.store(true, SeqCst);
    }
}

/// Instantiates an epoch's extensions and lets them register. On failure the caller abandons it.
pub(super) async fn activate(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    old: Option<&Epoch>,
) -> Result<(), Error> {
    let urgency = if old.is_some() { Urgency::OpenSession } else { Urgency::NewSession };
    let mut rooms = Vec::with_capacity(epoch.slots.len());
    for (index, Slot { extension, .. }) in epoch.slots.iter().enumerate() {
        let name = extension.name();
        if !Arc::ptr_eq(&extension.0.host, &session.host) {
            return Err(Error::Invalid(format!(
                "`{name}` was loaded by another host; load it with this one"
            )));
        }
        if epoch.slots[..index].iter().any(|earlier| earlier.extension.name() == name) {
            return Err(Error::Invalid(format!(
                "two extensions are named `{name}`; give one another name"
            )));
        }
        rooms.push(session.host.engine.admission.admit(extension.0.program.footprint, urgency)?);
    }
    let old_slot = |slot: &Slot| old.and_then(|old| old.slot(slot.extension.name()));
    let is_reload = old.is_some_and(|old| old.conversation == epoch.conversation);
    let mut activations = Vec::new();
    for (slot, room) in std::iter::zip(&epoch.slots, rooms) {
        if !is_reload && old_slot(slot).is_some_and(|old| old.state.lock().is_dismissed) {
            slot.dismiss();
            continue;
        }
        // What was allowed for the session was allowed to that code.
        let is_same = |old: &&Slot| is_reload && old.extension.digest() == slot.extension.digest();
        if let Some(old) = old_slot(slot).filter(is_same) {
            slot.answers.lock().allowed = old.answers.lock().allowed.clone();
        }
        let previous = old_slot(slot).and_then(Slot::instance);
        let (instance, activation) = spawn(session, epoch, slot, previous.as_deref(), room);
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
        if old_slot(slot).is_some_and(Slot::was_running) || (is_required && !session.is_partial) {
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
        session.report_failure(&instance.account, report);
    }
    Ok(())
}

/// Gives a slot a fresh instance, if the user grants what the first was denied as it registered. If that
/// one fails, the first goes on.
async fn register_again(session: &Arc<Shared>, epoch: &Arc<Epoch>, slot: &Slot) -> Option<()> {
    let first = slot.instance().filter(|instance| instance.is_alive())?;
    consent::catch_up(&first).await.then_some(())?;
    let footprint = slot.extension.0.program.footprint;
    let room = session.host.engine.admission.admit(footprint, Urgency::OpenSession).ok()?;
    let (instance, activation) = spawn(session, epoch, slot, Some(&first), room);
    let activated = async { activation?.reply(None).await }.await;
    let unwanted = match (activated, &mut slot.state.lock().instance) {
        (Ok(_), Some(place)) => std::mem::replace(place, instance),
        _ => instance,
    };
    unwanted.stop();
    session.agent.registrations_changed();
    Some(())
}

/// Sends `session_start` to each instance in turn, and opens the session for work. A required
/// extension that fails is stopped, so that it must start again before it guards anything.
pub(super) async fn start(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    transition: &Transition<'_>,
) -> Result<(), Error> {
    let is_first = epoch.number == 1;
    for slot in epoch.slots.iter().filter(|slot| !slot.answers.lock().unasked.is_empty()) {
        Box::pin(register_again(session, epoch, slot)).await;
    }
    let running = || epoch.slots.iter().filter(|slot| slot.was_running());
    for instance in running().filter_map(Slot::instance) {
        instance.mark_started();
    }
    session.reschedule(|schedule| schedule.enter(Phase::Starting));
    bus::open(session, epoch);
    let mut outcome = Ok(());
    for slot in running() {
        // One that trapped and was restarted meanwhile has had its `session_start`.
        let instance = slot.instance().filter(|instance| !instance.greeted.load(SeqCst));
        let Some(instance) = instance else { continue };
        let Err(fault) = greet(session, epoch, &instance, transition).await else { continue };
        let failure = fault.into_failure(instance.extension(), SESSION_START);
        if failure.kind == FailureKind::Aborted {
            continue;
        }
        if !instance.is_required() {
            slot.leave_out();
            session.report_failure(&instance.account, Report::LeftOut(failure));
            session.agent.registrations_changed();
            continue;
        }
        slot.keep_closed(&instance);
        if is_first && !session.is_partial {
            return Err(failure.into());
        }
        session.report_failure(&instance.account, Report::Failure(failure.clone()));
        session.agent.registrations_changed();
        if !session.is_partial {
            outcome = outcome.and(Err(failure.into()));
        }
    }
    if is_first {
        session.reschedule(|schedule| schedule.enter(Phase::Open));
    }
    outcome
}

/// Ends an epoch that has been revoked. Its contexts stay live until its handlers have returned,
/// or its time is up.
pub(super) async fn wind_down(
    session: &Shared,
    epoch: &Epoch,
    ended_by: &'static str,
    transition: &Transition<'_>,
) {
    let instances = epoch.instances();
    let shutdown = session.host.events.find(SESSION_SHUTDOWN).map(|event| Topic::Event(event.id));
    let is_owed_time = |instance: &Arc<Instance>| {
        instance.has_calls()
            || shutdown
                .iter()
                .any(|topic| instance.registry.lock().handlers(topic).next().is_some())
    };
    if !epoch.is_quiet() || instances.iter().any(is_owed_time) {
        Box::pin(say_farewell(session, epoch, &instances, transition)).await;
    }

    // Stopped before their contexts close, so that no handler runs on to see that.
    let (lingering, stopped): (Vec<_>, Vec<_>) =
        epoch.instances().into_iter().partition(|instance| {
            instance.close_door();
            instance.linger_or_stop()
        });
    session.lingering.keep(&lingering);
    let contexts = epoch.close(ended_by);
    for context in &contexts {
        context.quiet().await;
    }
    for system in contexts.into_iter().filter_map(|context| scope::used_system(&context)) {
        Box::pin(system.programs_ended()).await;
    }
    for instance in stopped {
        instance.gone().await;
    }
    until(&session.changed, || epoch.is_quiet()).await;
    session.epoch_number.store(epoch.number + 1, SeqCst);
}

/// Ends everything at once, with no `session_shutdown`.
pub(super) fn abandon(session: &Arc<Shared>) {
    if session.is_over.load(SeqCst) {
        return;
    }
    let epoch = session.reschedule(|schedule| {
        schedule.dispose();
        Arc::clone(&schedule.epoch)
    });
    session.disposed.fire();
    epoch.abandon(DISPOSE);
    session.lingering.stop_all();
    session.accounts.release_memory();
    session.epoch_number.store(epoch.number + 1, SeqCst);
}
