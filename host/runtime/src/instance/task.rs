//! Who polls an instance's driver.
//!
//! A caller that is about to wait for the instance polls the driver itself, so that a call which the
//! guest answers at once costs no change of task or thread. Anything else that wakes the driver
//! spawns a Tokio task for as long as there is work. An idle instance has no task.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::Instance;
use crate::engine::TICK;
use crate::owner::Owner;

/// A driver that wakes itself usually has one step left, which is not worth a task.
const POLLS_BY_A_CALLER: usize = 2;

thread_local! {
    /// Wasmtime's event loop cannot run inside itself, as it would if an import polled a driver.
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Task<O: Owner> {
    state: Mutex<State<O>>,
    /// Microseconds that the guest has run since a caller last yielded for it.
    unyielded: AtomicU64,
}

struct State<O: Owner> {
    /// None while the driver is being polled or is owned by a Tokio task, and once it has finished.
    parked: Option<Driver<O>>,
    was_woken: bool,
}

struct Driver<O: Owner> {
    future: BoxFuture<'static, ()>,
    instance: Arc<Instance<O>>,
    waker: Waker,
}

impl<O: Owner> Task<O> {
    pub(super) fn new() -> Self {
        Task {
            state: Mutex::new(State { parked: None, was_woken: false }),
            unyielded: AtomicU64::new(0),
        }
    }

    /// Nothing runs until the first [`Task::drive_here`] or [`Task::wake`].
    pub(super) fn install(instance: &Arc<Instance<O>>, future: BoxFuture<'static, ()>) {
        let driver =
            Driver { future, instance: Arc::clone(instance), waker: Arc::clone(instance).into() };
        instance.task.state.lock().parked = Some(driver);
    }

    /// Lets the guest run on this thread, for a time slice or two at most. Hold no lock.
    pub(super) fn drive_here(instance: &Instance<O>) {
        if IS_POLLING.get() {
            return instance.task.wake();
        }
        let Some(driver) = instance.task.take() else { return };
        let _runtime = instance.session.runtime().enter();
        if let Some(driver) =
            (0..POLLS_BY_A_CALLER).try_fold(driver, |driver, _| instance.task.poll(driver))
        {
            driver.spawn();
        }
    }

    pub(super) fn wake(&self) {
        if let Some(driver) = self.take() {
            driver.spawn();
        }
    }

    pub(super) fn charge(&self, time: Duration) {
        self.unyielded
            .store(self.unyielded.load(Relaxed).saturating_add(time.as_micros() as u64), Relaxed);
    }

    /// Whether a caller has kept its thread for long enough, so that other tasks should have a turn.
    pub(super) fn should_yield(&self) -> bool {
        let is_due = Duration::from_micros(self.unyielded.load(Relaxed)) >= TICK / 2;
        if is_due {
            self.unyielded.store(0, Relaxed);
        }
        is_due
    }

    /// Takes the driver, or else tells whoever has it to poll it again.
    fn take(&self) -> Option<Driver<O>> {
        let mut state = self.state.lock();
        state.was_woken = state.parked.is_none();
        state.parked.take()
    }

    /// Gives the driver back if it must be polled again.
    fn poll(&self, mut driver: Driver<O>) -> Option<Driver<O>> {
        let mut context = Context::from_waker(&driver.waker);
        IS_POLLING.set(true);
        // A panic in the agent ends this instance, and not whoever happened to be polling it.
        let polled = catch_unwind(AssertUnwindSafe(|| driver.future.as_mut().poll(&mut context)));
        IS_POLLING.set(false);
        if !matches!(polled, Ok(Poll::Pending)) {
            return None;
        }
        let mut state = self.state.lock();
        if std::mem::take(&mut state.was_woken) {
            return Some(driver);
        }
        state.parked = Some(driver);
        None
    }
}

impl<O: Owner> Driver<O> {
    /// If the runtime has shut down, this ends the instance.
    fn spawn(self) {
        let instance = Arc::clone(&self.instance);
        let runtime = self.instance.session.runtime().clone();
        let mut spawned = Spawned(Some(self));
        runtime.spawn(poll_fn(move |context| {
            let driver = spawned.driver();
            *driver = driver.take().and_then(|driver| instance.task.poll(driver));
            if driver.is_none() {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        }));
    }
}

/// A driver that a Tokio task owns.
struct Spawned<O: Owner>(Option<Driver<O>>);

impl<O: Owner> Spawned<O> {
    fn driver(&mut self) -> &mut Option<Driver<O>> {
        &mut self.0
    }
}

impl<O: Owner> Drop for Spawned<O> {
    /// A runtime that has shut down drops a task inside `spawn`, where whoever woke the instance may
    /// hold a lock that ending it takes. So another thread does that.
    fn drop(&mut self) {
        static UNFINISHED: LazyLock<mpsc::Sender<Box<dyn Send>>> = LazyLock::new(|| {
            let (sender, drivers) = mpsc::channel();
            let thread = std::thread::Builder::new().name("carrel-cleanup".to_owned());
            drop(thread.spawn(move || {
                for driver in drivers {
                    drop(driver);
                }
            }));
            sender
        });
        if let Some(driver) = self.0.take() {
            drop(UNFINISHED.send(Box::new(driver)));
        }
    }
}

impl<O: Owner> Wake for Instance<O> {
    fn wake(self: Arc<Self>) {
        self.task.wake();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.task.wake();
    }
}
