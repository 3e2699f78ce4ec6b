//! Work that a guest starts, and then waits for or asks about.

use futures::FutureExt;
use futures::future::BoxFuture;
use wasmtime_wasi::runtime::{AbortOnDropJoinHandle, spawn};

/// Dropping it ends the work.
pub(super) enum Job<T> {
    Idle,
    Running(AbortOnDropJoinHandle<T>),
    Done(T),
}

impl<T: Send + 'static> Job<T> {
    /// The work goes on whether or not the guest waits.
    pub(super) fn start(mut work: BoxFuture<'static, T>) -> Job<T> {
        match work.as_mut().now_or_never() {
            Some(outcome) => Job::Done(outcome),
            None => Job::Running(spawn(work)),
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        matches!(self, Job::Idle)
    }

    /// Dropping the future loses nothing.
    pub(super) async fn wait(&mut self) {
        if let Job::Running(task) = self {
            *self = Job::Done(task.await);
        }
    }

    /// The outcome, if there is one by now. The job is then idle.
    pub(super) fn take(&mut self) -> Option<T> {
        self.wait().now_or_never()?;
        match std::mem::replace(self, Job::Idle) {
            Job::Done(outcome) => Some(outcome),
            _ => None,
        }
    }
}
