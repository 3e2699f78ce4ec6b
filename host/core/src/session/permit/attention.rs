//! What a permit offers to a service that knows when the user is waiting for its instance.

use std::sync::Arc;
use std::time::Duration;

use super::Permit;

/// The service may lift the throttle on its instance's background work.
pub(crate) trait UsesAttention {}

impl<Service: UsesAttention> Permit<Service> {
    /// Gives a function that lets the instance use `time` of CPU at full speed, with no call under way.
    pub(crate) fn attention(&self, time: Duration) -> Box<dyn Fn() + Send + Sync> {
        let instance = Arc::downgrade(self.instance());
        Box::new(move || {
            if let Some(instance) = instance.upgrade() {
                instance.attend(time);
            }
        })
    }
}
