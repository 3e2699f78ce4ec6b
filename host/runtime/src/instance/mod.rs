//! One extension running in one epoch of one session.
//!
//! # Who owns what
//!
//! A future, the *driver*, owns the Wasmtime store, and nothing else ever touches it. The rest of the
//! host holds an [`Instance`], which is the driver's mailbox: a caller adds a record to `calls`, sees
//! that the driver is polled ([`task`]), and waits for the reply.
//!
//! The driver has two layers. The inner one, in [`program`](crate::program), runs inside Wasmtime's event
//! loop and starts calls. A guest that spins or blocks starves it, so all that must happen regardless is
//! in the outer one ([`driver`]): the clocks, the sharing of the CPU, and dropping the store.
//!
//! Wasmtime cannot cancel one call. Aborting one ends the imports that wait on its behalf and starts
//! its grace time; if that runs out, the whole instance ends.
//!
//! Only `position` is locked under `calls`. Dropping a call's role may lock the session's schedule, so
//! records are dropped only after `calls` is released.

mod calls;
mod clocks;
mod cpu;
mod driver;
mod fault;
mod memory;
mod output;
mod question;
mod records;
mod refusals;
mod task;
mod usage;
mod waits;
mod wasi;

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use carrel_contract::capability::Grant;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::report::{Failure, FailureKind, Report};
use carrel_contract::text::bounded;
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::calls::Pending;
pub(crate) use self::cpu::CpuMeter;
pub(crate) use self::driver::Supervisor;
pub use self::fault::Fault;
pub(crate) use self::memory::MemoryLimiter;
pub use self::output::CapturedOutput;
pub use self::question::OpenQuestion;
use self::records::Calls;
pub use self::records::{Awaited, Call, Finished, Reply, Request};
use self::task::Task;
use self::usage::Usage;
pub use self::usage::{Lease, Quota};
pub use self::waits::Wait;
pub use self::wasi::WasiNotes;
use crate::account::Account;
use crate::context::Context;
use crate::definition::Definition;
use crate::owner::Owner;
use crate::signal::until;

/// It dereferences to what its owner keeps with it.
pub struct Instance<O: Owner> {
    pub definition: Arc<Definition>,
    pub session: Arc<O>,
    pub account: Arc<Account>,
    /// The context that `activate` is given.
    pub context: Arc<Context<O>>,
    /// Contexts for later epochs, each with the call that it ends with.
    pub successors: Mutex<Vec<(u32, Arc<Context<O>>)>>,
    state: O::State,
    usage: Usage,
    /// Whether it may act on the session yet.
    started: AtomicBool,
    /// What the guest said before it trapped.
    pub panic: Mutex<Option<String>>,
    /// Where the guest last said it was, in the stretch of computing that is under way. A leaf lock.
    position: Mutex<Option<String>>,
    denied_read: OnceLock<Box<str>>,
    pub wasi: WasiNotes,
    calls: Mutex<Calls<O>>,
    task: Task<O>,
    /// Told when a call ends after the door has closed, and when the store is gone.
    wound_down: Notify,
}

impl<O: Owner> Deref for Instance<O> {
    type Target = O::State;

    fn deref(&self) -> &O::State {
        &self.state
    }
}

impl<O: Owner> Instance<O> {
    pub fn new(
        definition: Arc<Definition>,
        session: Arc<O>,
        account: Arc<Account>,
        context: Arc<Context<O>>,
        state: O::State,
    ) -> Arc<Self> {
        Arc::new(Instance {
            definition,
            session,
            account,
            context,
            successors: Mutex::default(),
            state,
            usage: Usage::default(),
            started: AtomicBool::new(false),
            panic: Mutex::default(),
            position: Mutex::default(),
            denied_read: OnceLock::new(),
            wasi: WasiNotes::default(),
            calls: Mutex::new(Calls::new()),
            task: Task::new(),
            wound_down: Notify::new(),
        })
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn limits(&self) -> &Limits {
        &self.definition.limits
    }

    /// Keeps what the guest says as it is about to trap, for the report of that.
    pub fn note_panic(&self, message: &str) {
        *self.panic.lock() = Some(bounded(message, self.limits().count(Limit::TextSize)));
    }

    /// Counts one use against a rate limit, or says how long it will be until that is possible.
    pub(crate) fn take_from(&self, rate: Limit) -> Result<(), Duration> {
        self.account.take(rate, self.limits(), self.session.requests())
    }

    pub fn has_started(&self) -> bool {
        self.started.load(Acquire)
    }

    pub fn mark_started(&self) {
        self.started.store(true, Release);
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.lock().records.is_empty()
    }

    pub fn is_alive(&self) -> bool {
        self.calls.lock().ending.is_none()
    }

    /// Ends it now, because its epoch is over or it is not wanted.
    pub fn stop(&self) {
        self.interrupt(Fault::stopped());
    }

    /// Ends it now, as a trap would.
    pub fn interrupt(&self, fault: Fault) {
        self.end(fault);
        self.task.wake();
    }

    /// No effect happens after this. The driver drops the store when it is next polled.
    fn end(&self, fault: Fault) {
        self.calls.lock().ending.get_or_insert(fault);
        self.context.close();
        let successors = self.successors.lock().clone();
        for (_, context) in successors {
            context.close();
        }
    }

    /// Waits until the store has been dropped.
    pub async fn gone(&self) {
        until(&self.wound_down, || self.calls.lock().is_gone).await;
    }

    /// Names a fault, and tells the agent of it unless it is only an abort.
    pub fn fail(&self, event: &str, fault: Fault) -> Failure {
        let failure = fault.into_failure(&self.definition, event);
        if failure.kind != FailureKind::Aborted {
            self.account.count_error();
            self.session.report(Report::Failure(failure.clone()));
        }
        failure
    }

    pub fn used(&self, operation: &str, grant: impl FnOnce() -> Grant) {
        if self.session.audits() {
            self.session.report(Report::used(self.name(), operation, grant()));
        }
    }
}
