//! One extension running in one epoch of one session.
//!
//! # Who owns what
//!
//! A future, the *driver*, owns the Wasmtime store, and nothing else ever touches it. The rest of the
//! host holds an [`Instance`], which is the driver's mailbox: a caller adds a record to `calls`, sees
//! that the driver is polled ([`task`]), and waits for the reply.
//!
//! The driver has two layers. The inner one ([`store`]) runs inside Wasmtime's event loop and starts
//! calls. A guest that spins or blocks starves it, so all that must happen regardless is in the outer
//! one ([`driver`]): the clocks, the sharing of the CPU, and dropping the store.
//!
//! Wasmtime cannot cancel one call. Aborting one ends the imports that wait on its behalf and starts
//! its grace time; if that runs out, the whole instance ends.
//!
//! `calls` is a leaf lock. A record can own a [`Hold`](crate::session::Hold), whose drop locks the
//! session's schedule, so records are dropped only after `calls` is released.

mod calls;
mod clocks;
mod cpu;
mod driver;
mod fault;
mod memory;
mod output;
mod refusals;
mod registrations;
mod store;
mod task;
mod waits;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tracing::Instrument;

use self::calls::Calls;
pub(crate) use self::calls::{Call, Pending, Progress, Request, Role};
pub(crate) use self::fault::Fault;
pub(crate) use self::registrations::{Command, Handler, Item, Registry, Topic};
pub(crate) use self::store::{Guest, Template};
use self::task::Task;
pub(crate) use self::waits::Awaited;
use crate::capability::Grant;
use crate::checkpoint::{Context, Usage};
use crate::engine::Room;
use crate::extension::{Extension, Loaded};
use crate::limits::{Limit, Limits};
use crate::report::{Failure, FailureKind, Report};
use crate::session::{Account, Epoch, Shared};
use crate::signal::until;

pub(crate) struct Instance {
    extension: Extension,
    pub(crate) session: Arc<Shared>,
    pub(crate) account: Arc<Account>,
    /// The context that `activate` is given.
    pub(crate) context: Arc<Context>,
    /// Contexts for later epochs, each with the call that it ends with.
    pub(crate) successors: Mutex<Vec<(u32, Arc<Context>)>>,
    pub(crate) registry: Mutex<Registry>,
    pub(crate) usage: Usage,
    /// Whether it may act on the session yet.
    started: AtomicBool,
    /// Whether it has been sent `session_start`, and so is owed `session_shutdown`.
    pub(crate) greeted: AtomicBool,
    calls: Mutex<Calls>,
    task: Task,
    /// Told when a call ends after the door has closed, and when the store is gone.
    wound_down: Notify,
}

impl Instance {
    /// Awaiting the reply instantiates the component and calls `activate`.
    pub(crate) fn spawn(
        session: &Arc<Shared>,
        epoch: &Arc<Epoch>,
        extension: &Extension,
        room: Room,
    ) -> (Arc<Instance>, Result<Pending, Fault>) {
        let instance = Arc::new(Instance {
            extension: extension.clone(),
            session: Arc::clone(session),
            account: session.account(extension.name()),
            context: Context::new(session, epoch, Arc::clone(&extension.0.permissions), false),
            successors: Mutex::default(),
            registry: Mutex::default(),
            usage: Usage::default(),
            started: AtomicBool::new(false),
            greeted: AtomicBool::new(false),
            calls: Mutex::default(),
            task: Task::default(),
            wound_down: Notify::new(),
        });
        let activation = instance.submit(Call { request: Request::Activate, role: Role::Handler });
        let span = tracing::info_span!(
            parent: None, "instance", session = session.number, extension = extension.name(), epoch = epoch.number
        );
        Task::install(
            &instance,
            Box::pin(driver::drive(Arc::clone(&instance), room).instrument(span)),
        );
        epoch.adopt(&instance);
        (instance, activation)
    }

    pub(crate) fn extension(&self) -> &Loaded {
        &self.extension.0
    }

    pub(crate) fn name(&self) -> &str {
        &self.extension.0.name
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.extension.0.limits
    }

    /// Counts one use against a rate limit, or says how long it will be until that is possible.
    pub(crate) fn take_from(&self, rate: Limit) -> Result<(), Duration> {
        self.account.take(rate, self.limits(), self.session.errands())
    }

    pub(crate) fn has_started(&self) -> bool {
        self.started.load(Acquire)
    }

    pub(crate) fn mark_started(&self) {
        self.started.store(true, Release);
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.lock().records.is_empty()
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.calls.lock().ending.is_none()
    }

    /// Ends it now, because its epoch is over or it is not wanted.
    pub(crate) fn stop(&self) {
        self.end(Fault::stopped());
        self.task.wake();
    }

    /// No effect lands after this. The driver drops the store when it is next polled.
    fn end(&self, fault: Fault) {
        self.calls.lock().ending.get_or_insert(fault);
        self.context.close();
        let successors = self.successors.lock().clone();
        successors.iter().for_each(|(_, context)| context.close());
    }

    /// Waits until the store has been dropped.
    pub(crate) async fn gone(&self) {
        until(&self.wound_down, || self.calls.lock().is_gone).await;
    }

    /// Names a fault, and tells the agent of it unless it is only an abort.
    pub(crate) fn fail(&self, event: &str, fault: Fault) -> Failure {
        let failure = fault.into_failure(self.extension(), event);
        if failure.kind != FailureKind::Aborted {
            self.session.report_failure(&self.account, Report::Failure(failure.clone()));
        }
        failure
    }

    pub(crate) fn used(&self, operation: &str, grant: impl FnOnce() -> Grant) {
        if self.session.audit {
            let (extension, operation) = (self.name().to_owned(), operation.to_owned());
            self.session.agent.report(Report::Used { extension, operation, grant: grant() });
        }
    }
}
