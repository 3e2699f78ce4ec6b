//! Waiting for the user to grant what the policy has denied.
//!
//! The policy judges before any effect, so an operation that it denied can simply start over.

use std::sync::Arc;

use carrel_contract::capability::Denial;
use carrel_contract::refusal::Refusal;
use futures::future::BoxFuture;

use crate::{System, unblock};

/// Is given the child that was denied, if it was one, the denial, and the version of the permissions
/// from before it. It gives whether to try again. Its future needs no runtime.
pub type Asker =
    Arc<dyn Fn(Option<&str>, &Denial, usize) -> BoxFuture<'static, bool> + Send + Sync>;

impl System {
    /// Makes the attempt until it is no longer denied, or the user's answer is no.
    pub(crate) async fn asking<T, Attempt: Future<Output = Result<T, Refusal>>>(
        &self,
        mut attempt: impl FnMut() -> Attempt,
    ) -> Result<T, Refusal> {
        loop {
            let version = self.permissions.number();
            let denial = match attempt().await {
                Err(Refusal::Denied(denial)) => denial,
                outcome => return outcome,
            };
            let Some(ask) = &self.asker else { return Err(denial.into()) };
            if !ask(None, &denial, version).await {
                return Err(denial.into());
            }
        }
    }

    /// Runs `work` on a thread that may block, and again if the user grants what it was denied.
    pub async fn on_thread<T: Send + 'static>(
        &self,
        work: impl Fn(&System) -> Result<T, Refusal> + Send + Sync + 'static,
    ) -> Result<T, Refusal> {
        let job = Arc::new((self.clone(), work));
        self.asking(|| {
            let job = Arc::clone(&job);
            unblock(move || job.1(&job.0))
        })
        .await
    }
}
