//! Keeping effects on the machine from following the end of their context.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use parking_lot::{RwLock, RwLockReadGuard};
use tokio_util::sync::CancellationToken;

/// A system call that takes longer is stuck on a dead disk or mount, and must not take the thread
/// that ends the session with it.
const LONGEST_EFFECT: Duration = Duration::from_secs(2);

/// Open until [`EffectLock::close`].
#[derive(Default)]
pub(crate) struct EffectLock {
    closed: CancellationToken,
    running: RwLock<()>,
}

impl EffectLock {
    pub(crate) fn check_open(&self) -> Result<(), Refusal> {
        if self.closed.is_cancelled() { Err(Refusal::Stale) } else { Ok(()) }
    }

    /// Keeps [`EffectLock::close`] from returning while the guard is held, which must be briefly.
    pub(crate) fn enter(&self) -> Result<RwLockReadGuard<'_, ()>, Refusal> {
        // Only `close` writes, and only after it has cancelled.
        let guard = self.running.try_read().ok_or(Refusal::Stale)?;
        self.check_open()?;
        Ok(guard)
    }

    /// Runs `work` until it is done or this is closed, and never polls it after that.
    pub(crate) async fn during<T>(
        &self,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let mut work = pin!(work);
        let guarded = std::future::poll_fn(|context| match self.enter() {
            Ok(_effect) => work.as_mut().poll(context),
            Err(stale) => Poll::Ready(Err(stale)),
        });
        self.closed.run_until_cancelled(guarded).await.unwrap_or(Err(Refusal::Stale))
    }

    pub(crate) fn close(&self) {
        self.closed.cancel();
        if self.running.try_write_for(LONGEST_EFFECT).is_none() {
            tracing::warn!("a system call made for an extension is stuck, and may yet take effect");
        }
    }
}
