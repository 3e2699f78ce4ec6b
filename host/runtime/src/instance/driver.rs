//! The outer layer of an instance's driver: all that must happen whatever the guest does.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use carrel_contract::report::FailureKind;
use futures::future::BoxFuture;
use tokio::time::timeout;
use tracing::{Instrument, Span};

use super::clocks::Clocks;
use super::cpu::{CpuMeter, Rest};
use super::task::Task;
use super::{Fault, Instance};
use crate::owner::Owner;

/// A guest that has queued this long for a slice takes one anyway, so that a runtime which has
/// stopped while holding one cannot stall another.
const LONGEST_SLICE_WAIT: Duration = Duration::from_secs(1);

/// Answers the instance's callers when it is dropped, however the driver ends.
pub(crate) struct Supervisor<O: Owner> {
    instance: Arc<Instance<O>>,
    meter: CpuMeter,
    /// Why the store ended, if it ended in order.
    fault: Option<Fault>,
}

impl<O: Owner> Supervisor<O> {
    pub(crate) fn new(instance: &Arc<Instance<O>>) -> Supervisor<O> {
        Supervisor { instance: Arc::clone(instance), meter: CpuMeter::new(), fault: None }
    }

    pub(crate) fn meter(&self) -> CpuMeter {
        self.meter.clone()
    }

    /// Makes the driver out of this and its inner layer, which owns the store.
    pub(crate) fn install(self, running: impl Future<Output = Fault> + Send + 'static, span: Span) {
        let instance = Arc::clone(&self.instance);
        // Boxed once, because each future that took it by value would keep room for a copy.
        let running = Box::pin(running);
        let driver = async move {
            let mut supervisor = self;
            supervisor.fault =
                Some(supervise(&supervisor.instance, &supervisor.meter, running).await);
        };
        Task::install(&instance, Box::pin(driver.instrument(span)));
    }
}

impl<O: Owner> Drop for Supervisor<O> {
    fn drop(&mut self) {
        let fault = match self.fault.take() {
            Some(fault) => fault,
            None if std::thread::panicking() => {
                Fault::new(FailureKind::Trapped, "the host or its agent panicked while serving it")
            }
            None => Fault::aborted("the runtime shut down"),
        };
        self.instance.answer_all(fault);
    }
}

/// Runs the store until something ends it, and drops it.
async fn supervise<O: Owner>(
    instance: &Instance<O>,
    meter: &CpuMeter,
    mut running: BoxFuture<'static, Fault>,
) -> Fault {
    let engine = &instance.definition.engine;
    let mut clocks = Clocks::default();
    let mut slice = None;
    loop {
        let step = poll_fn(|context| {
            let _slice = slice.take();
            let is_background = match &*instance.calls.lock() {
                calls if calls.ending.is_some() => return Poll::Ready(Err(calls.ending.clone())),
                calls => calls.is_background(),
            };
            engine.ticks.wanted();
            meter.begin_poll();
            let polled = running.as_mut().poll(context);
            let (is_responsive, rest) = meter.end_poll(instance, is_background);
            match (polled, clocks.poll(instance, is_responsive, context), rest) {
                (Poll::Ready(fault), ..) | (_, Err(fault), _) => Poll::Ready(Err(Some(fault))),
                (.., Some(rest)) => Poll::Ready(Ok(rest)),
                (.., None) => Poll::Pending,
            }
        });
        match step.await {
            Err(fault) => {
                let fault = fault.unwrap_or_else(Fault::stopped);
                instance.end(fault.clone());
                return fault;
            }
            Ok(Rest::Slice) => {
                slice = Box::pin(timeout(LONGEST_SLICE_WAIT, engine.slices.acquire())).await.ok();
                // Tokio resumes this only after it has run every other ready task, timer and socket.
                tokio::task::yield_now().await;
            }
            Ok(Rest::Slowed(pause)) => Box::pin(tokio::time::sleep(pause)).await,
            Ok(Rest::Throttle(pause)) => drop(Box::pin(timeout(pause, needed(instance))).await),
        }
    }
}

/// Waits until the instance has a call that someone waits for, or must end. Both see that the driver is polled.
async fn needed<O: Owner>(instance: &Instance<O>) {
    poll_fn(|_| {
        let calls = instance.calls.lock();
        if calls.ending.is_some() || !calls.is_background() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}
