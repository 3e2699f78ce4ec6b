//! An instance's first and last calls: `activate`, `session_start` and `session_shutdown`.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use carrel_contract::event::{SESSION_SHUTDOWN, SESSION_START};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::versions::Versions;
use carrel_runtime::engine::Room;
use carrel_runtime::instance::{Fault, Request};
use carrel_runtime::signal::until;
use futures::future::join_all;
use serde::Serialize;
use tokio::time::timeout;

use super::epoch::{Epoch, Slot};
use super::instance::{Member, Topic};
use super::role::{Role, handler_call};
use super::{Call, Instance, Pending, Shared, scope};

/// The reason in `session_start` for an instance that takes the place of one that died.
pub(super) const RESTART: &str = "restart";
/// Renames and bus messages that are under way may use one part in this many of the shutdown time.
const SETTLING_SHARE: u32 = 4;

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

/// Starts an instance in `epoch`, in the place of `previous` if there was one. Awaiting the reply
/// instantiates the component and calls `activate`.
pub(super) fn spawn(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    slot: &Slot,
    previous: Option<&Instance>,
    room: Room,
) -> (Arc<Instance>, Result<Pending, Fault>) {
    let extension = &slot.extension;
    let granting = &extension.0.granting;
    let version = granting.permissions.number();
    let environment = Arc::clone(&session.environment.lock());
    let mut answers = slot.answers.lock();
    answers.lent.clear();
    let permissions = Arc::new(Versions::new(granting.derive(&environment.cwd, &answers)));
    drop(answers);
    let member =
        Member::new(extension, &permissions, &slot.answers, previous.map(|previous| &**previous));
    let context = scope::context(session, epoch, permissions);
    let account = session.accounts.of(extension.name(), &session.host.engine);
    let span = tracing::info_span!(
        parent: None, "instance", session = session.number, extension = extension.name(), epoch = epoch.number
    );
    let instance = extension.0.program.start(session, account, context, member, room, span);
    let activation = instance.submit(Call { request: Request::Activate, role: Role::Handler });
    epoch.adopt(&instance);
    granting.enrol(&instance, version);
    (instance, activation)
}

/// Sends one instance its `session_start`. It fails if the instance is unfit to go on.
pub(super) async fn greet(
    session: &Shared,
    epoch: &Epoch,
    instance: &Arc<Instance>,
    transition: &Transition<'_>,
) -> Result<(), Fault> {
    let mut calls = lifecycle_calls(session, instance, SESSION_START, transition);
    loop {
        let pending = {
            // Whoever winds the epoch down takes this lock after revoking it.
            let _members = epoch.members.lock();
            if epoch.revoked.has_fired() {
                return Err(Fault::aborted("its epoch is ending"));
            }
            instance.greeted.store(true, SeqCst);
            let Some(call) = calls.next() else {
                instance.started_blind.store(instance.denied_read().is_some(), SeqCst);
                return Ok(());
            };
            call.map_err(Fault::from).and_then(|call| instance.submit(call))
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
    session: &Shared,
    instance: &Instance,
    event: &str,
    transition: &Transition<'_>,
) -> std::vec::IntoIter<Result<Call, Refusal>> {
    let Ok(event) = session.host.events.find(event) else { return Vec::new().into_iter() };
    let handlers: Vec<_> = instance.registry.lock().handlers(&Topic::Event(event.id)).collect();
    let calls = handlers.into_iter().filter_map(|handler| {
        let payload = event.kind.payload(transition).ok()?;
        let size = payload.size();
        Some(handler_call(instance, handler, event.name, payload, || size))
    });
    calls.collect::<Vec<_>>().into_iter()
}

/// Lets what is under way finish, and sends `session_shutdown`, all within one budget.
pub(super) async fn say_farewell(
    session: &Shared,
    epoch: &Epoch,
    instances: &[Arc<Instance>],
    transition: &Transition<'_>,
) {
    let budgets = instances.iter().map(|instance| instance.limits().duration(Limit::ShutdownTime));
    let budget = budgets.max().unwrap_or_default();
    let settle = || timeout(budget / SETTLING_SHARE, until(&session.changed, || epoch.is_quiet()));
    let farewell = async {
        drop(settle().await);
        join_all(instances.iter().map(|instance| take_leave(session, instance, transition))).await;
        drop(settle().await);
        for instance in instances {
            instance.close_door();
        }
        for instance in instances {
            instance.drained().await;
        }
    };
    let mut farewell = pin!(farewell);
    let started: Vec<u64> = instances.iter().map(|instance| programs_started(instance)).collect();
    if timeout(budget, &mut farewell).await.is_ok() {
        return;
    }
    // A signal would undo a commit that a handler is making, however slow the repository's hooks are.
    let busy = instances.iter().zip(started).filter(|(it, before)| programs_started(it) > *before);
    if let Some(more) = busy.map(|(it, _)| it.limits().duration(Limit::ProgramGrace)).max() {
        drop(timeout(more, farewell).await);
    }
}

fn programs_started(instance: &Instance) -> u64 {
    scope::used_system(&instance.context).map_or(0, |system| system.programs_started())
}

async fn take_leave(session: &Shared, instance: &Arc<Instance>, transition: &Transition<'_>) {
    if !instance.greeted.load(SeqCst) || !instance.is_alive() {
        return;
    }
    let mut overdue = Overdue(Some(instance));
    for call in lifecycle_calls(session, instance, SESSION_SHUTDOWN, transition) {
        if let Err(fault) = async { instance.call(call?, None).await }.await {
            instance.fail(SESSION_SHUTDOWN, fault);
        }
    }
    overdue.0 = None;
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
