//! Calling a provider that an extension serves.

use carrel_contract::capability::Capability;
use carrel_contract::error::Error;
use serde_json::Value;

use super::Session;
use super::dispatch::Dispatch;
use super::role::{Progress, Role};
use super::schedule::Kind;

impl Session {
    /// Runs the `provider` hook of an extension that holds `provider.register`. It runs beside any
    /// turn, for as long as a tool may. Its messages meanwhile go to [`Providers`](crate::Providers).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future aborts the hook.
    pub async fn run_provider(&self, extension: &str, payload: &Value) -> Result<Value, Error> {
        // A `session_start` handler may be waiting for the model.
        let hold = self.shared().hold(Kind::Passing).await?;
        let dispatch = Dispatch::held(self.shared(), &hold.claim)?;
        let slot = dispatch
            .epoch
            .slot(extension)
            .filter(|slot| slot.with_permissions(|it| it.has(Capability::ProviderRegister)))
            .ok_or_else(|| Error::not_found("extension with providers", extension))?;
        let role = Role::Job(Progress { id: String::new(), updates: None });
        Ok(dispatch.call_hook(slot, "provider", payload, role).await?.unwrap_or_default())
    }
}
