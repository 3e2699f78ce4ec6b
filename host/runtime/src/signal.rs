//! Waiting for things to become true.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;

use tokio::sync::Notify;

/// Something that happens once. Unlike a cancellation token it needs no allocation of its own, and
/// testing it takes no lock, which matters on the path of every import.
#[derive(Debug, Default)]
pub struct Signal {
    fired: AtomicBool,
    waiters: Notify,
}

impl Signal {
    pub fn fire(&self) {
        if !self.fired.swap(true, SeqCst) {
            self.waiters.notify_waiters();
        }
    }

    pub fn has_fired(&self) -> bool {
        self.fired.load(SeqCst)
    }

    pub async fn fired(&self) {
        until(&self.waiters, || self.has_fired()).await;
    }

    /// Runs `work` unless this fires first, and does not poll it again once this has.
    pub async fn unless<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let guarded = poll_fn(|context| match self.has_fired() {
            true => Poll::Ready(None),
            false => work.as_mut().poll(context).map(Some),
        });
        tokio::select! {
            biased;
            output = guarded => output,
            () = self.fired() => None,
        }
    }
}

/// Waits for `condition`. Whoever changes it must then call `notify_waiters`.
pub async fn until(changed: &Notify, mut condition: impl FnMut() -> bool) {
    loop {
        let notified = changed.notified();
        if condition() {
            return;
        }
        notified.await;
    }
}
