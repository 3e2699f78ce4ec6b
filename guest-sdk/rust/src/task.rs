//! Background work and timers.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{AbortHandle, Either, abortable, select};

use crate::bindings::host::timers;
use crate::context::milliseconds;
use crate::{Context, Error, Result};

/// Work in the background. It ends with the instance; dropping this does not stop it.
#[derive(Clone, Debug)]
pub struct Task(AbortHandle);

impl Task {
    /// Stops the work where it is waiting.
    pub fn cancel(&self) {
        self.0.abort();
    }
}

/// Background work and timers. Needs only the baseline.
///
/// Wait with these and not with `std::thread::sleep`, which holds up the whole instance.
impl Context {
    /// Starts work that goes on after the current call has returned. An error that it ends with is
    /// reported as a failure of the extension.
    pub fn spawn(&self, work: impl AsyncFnOnce(Context) -> Result + 'static) -> Task {
        let ctx = self.with_call(None);
        let (work, handle) = abortable(async move {
            if let Err(error) = work(ctx.clone()).await {
                ctx.report_error(error);
            }
        });
        wit_bindgen::spawn_local(async {
            // The only error is that it was cancelled.
            let _ = work.await;
        });
        Task(handle)
    }

    /// Runs `work` in the background after each `pause`, for ever. An error is reported, and the
    /// next round still runs.
    pub fn every(&self, pause: Duration, work: impl AsyncFn(Context) -> Result + 'static) -> Task {
        self.spawn(async move |ctx| {
            loop {
                ctx.sleep(pause).await?;
                if let Err(error) = work(ctx.clone()).await {
                    ctx.report_error(error);
                }
            }
        })
    }

    /// Waits, for at most 49 days.
    pub async fn sleep(&self, duration: Duration) -> Result {
        let slept = timers::sleep(self.raw(), self.origin(), milliseconds(duration));
        slept.await.map_err(Error::refused)
    }

    /// Waits for `work`, or drops it after `limit` and fails with the code `ETIMEDOUT`.
    pub async fn timeout<T>(
        &self,
        limit: Duration,
        work: impl IntoFuture<Output = Result<T>>,
    ) -> Result<T> {
        match select(pin!(work.into_future()), pin!(self.sleep(limit))).await {
            Either::Left((result, _)) => result,
            Either::Right((slept, _)) => {
                slept?;
                let message = format!("timed out after {} ms", milliseconds(limit));
                Err(Error::failed("ETIMEDOUT", message))
            }
        }
    }
}
