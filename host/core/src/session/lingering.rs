//! Instances of ended epochs, each alive only for a command that asked for the replacement.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Instance;

/// A real command returns within an epoch or two of the one that it ended.
const MOST_LINGERING: usize = 8;

#[derive(Default)]
pub(super) struct Lingering(Mutex<Vec<Weak<Instance>>>);

impl Lingering {
    /// Stops the oldest, if there are too many.
    pub(super) fn keep(&self, instances: &[Arc<Instance>]) {
        let mut lingering = self.0.lock();
        lingering.retain(|instance| instance.upgrade().is_some_and(|instance| instance.is_alive()));
        lingering.extend(instances.iter().map(Arc::downgrade));
        let excess = lingering.len().saturating_sub(MOST_LINGERING);
        let oldest: Vec<_> = lingering.drain(..excess).collect();
        drop(lingering);
        stop(&oldest);
    }

    pub(super) fn stop_all(&self) -> Vec<Arc<Instance>> {
        let lingering = std::mem::take(&mut *self.0.lock());
        stop(&lingering)
    }
}

fn stop(instances: &[Weak<Instance>]) -> Vec<Arc<Instance>> {
    let instances: Vec<_> = instances.iter().filter_map(Weak::upgrade).collect();
    for instance in &instances {
        instance.stop();
    }
    instances
}
