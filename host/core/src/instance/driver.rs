//! The outer layer of an instance's driver: all that must happen whatever the guest does.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::time::timeout;

use super::clocks::Clocks;
use super::cpu::{Meter, Rest};
use super::{Fault, Instance, store};
use crate::engine::Room;
use crate::report::FailureKind;

/// A guest that has queued this long for a slice takes one anyway, so that a runtime which has
/// stopped while holding one cannot stall another.
const LONGEST_SLICE_WAIT: Duration = Duration::from_secs(1);

/// Answers the instance's callers when the task ends, however it ends.
struct Burial(Arc<Instance>, Option<Fault>);

impl Drop for Burial {
    fn drop(&mut self) {
        self.0.bury(self.1.take().unwrap_or_else(|| match std::thread::panicking() {
            true => {
                Fault::new(FailureKind::Trapped, "the host or its agent panicked while serving it")
            }
            false => Fault::aborted("the runtime shut down"),
        }));
    }
}

pub(super) fn drive(instance: Arc<Instance>, room: Room) -> impl Future<Output = ()> {
    // Made out here so that it is dropped even if the task never runs.
    let burial = Burial(instance, None);
    async move {
        let mut burial = burial;
        burial.1 = Some(supervise(&burial.0, room).await);
    }
}

/// Runs the store until something ends it, and drops it.
async fn supervise(instance: &Arc<Instance>, room: Room) -> Fault {
    let engine = &instance.session.host.engine;
    let (meter, mut clocks) = (Meter::new(), Clocks::default());
    let mut running = pin!(store::run(instance, &meter, room));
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
            Ok(Rest::Throttle(pause)) => drop(Box::pin(timeout(pause, needed(instance))).await),
        }
    }
}

/// Waits until the instance has a call that someone waits for, or must end. Both see that the driver is polled.
async fn needed(instance: &Instance) {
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
