//! The line between effects that land and effects that do not.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use parking_lot::{RwLock, RwLockReadGuard};
use tokio_util::sync::CancellationToken;

/// A system call that takes longer is stuck on a dead disk or mount, and must not take the thread
/// that ends the session with it.
const LONGEST_EFFECT: Duration = Duration::from_secs(2);

/// Open until [`Lifetime::end`].
#[derive(Default)]
pub(super) struct Lifetime {
    ended: CancellationToken,
    effects: RwLock<()>,
}

impl Lifetime {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        if self.ended.is_cancelled() { Err(Refusal::Stale) } else { Ok(()) }
    }

    /// Keeps [`Lifetime::end`] from returning while the guard is held, which must be briefly.
    pub(super) fn enter(&self) -> Result<RwLockReadGuard<'_, ()>, Refusal> {
        // Only `end` writes, and only after it has cancelled.
        let guard = self.effects.try_read().ok_or(Refusal::Stale)?;
        self.check().map(|()| guard)
    }

    /// Runs `work` until it is done or the lifetime ends, and never polls it after that.
    pub(super) async fn during<T>(
        &self,
        work: impl Future<Output = Result<T, Refusal>>,
    ) -> Result<T, Refusal> {
        let mut work = pin!(work);
        let guarded = std::future::poll_fn(|context| match self.enter() {
            Ok(_effect) => work.as_mut().poll(context),
            Err(stale) => Poll::Ready(Err(stale)),
        });
        self.ended.run_until_cancelled(guarded).await.unwrap_or(Err(Refusal::Stale))
    }

    pub(super) fn end(&self) {
        self.ended.cancel();
        if self.effects.try_write_for(LONGEST_EFFECT).is_none() {
            tracing::warn!("a system call made for an extension is stuck, and may yet take effect");
        }
    }
}
