//! What an instance has made the host keep for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;

use super::Instance;
use crate::owner::Owner;

#[derive(Default)]
pub(super) struct Usage {
    queue: AtomicUsize,
    queue_size: AtomicUsize,
    pub(super) has_dropped_output: AtomicBool,
    /// Hashes of the refusals that the agent has been told of.
    pub(super) reported: Mutex<Vec<u64>>,
}

/// Something that an instance may have only so much of.
#[derive(Clone, Copy)]
pub enum Quota {
    Queue,
    QueueSize,
    HistorySize,
}

impl Quota {
    /// How much of the process's memory this amount stands for.
    fn bytes(self, amount: usize) -> u64 {
        if matches!(self, Quota::Queue) { 0 } else { amount as u64 }
    }

    fn counter<O: Owner>(self, instance: &Instance<O>) -> (&AtomicUsize, Limit, &'static str) {
        let usage = &instance.usage;
        match self {
            Quota::Queue => (&usage.queue, Limit::Queue, "too much is queued"),
            Quota::QueueSize => (&usage.queue_size, Limit::QueueSize, "too much data is queued"),
            Quota::HistorySize => (
                &instance.account.history_size,
                Limit::HistorySize,
                "too much was added to the session",
            ),
        }
    }
}

/// A share of a quota, given back when this is dropped.
pub struct Lease<O: Owner> {
    instance: Arc<Instance<O>>,
    quota: Quota,
    amount: usize,
}

impl<O: Owner> Lease<O> {
    pub fn take(instance: &Arc<Instance<O>>, quota: Quota, amount: usize) -> Result<Self, Refusal> {
        let (counter, limit, what) = quota.counter(instance);
        let charged = instance.account.held.charge(quota.bytes(amount));
        charged.map_err(|message| Refusal::Limit { limit, message })?;
        let total = counter.fetch_add(amount, Relaxed) + amount;
        let lease = Lease { instance: Arc::clone(instance), quota, amount };
        if total > instance.limits().count(limit) {
            return Err(Refusal::limit(instance.limits(), limit, what));
        }
        Ok(lease)
    }

    /// Never gives it back.
    pub fn spend(mut self) {
        self.amount = 0;
    }
}

impl<O: Owner> Drop for Lease<O> {
    fn drop(&mut self) {
        self.instance.account.held.release(self.quota.bytes(self.amount));
        // The count of history may have begun again since.
        let give_back = |total: usize| Some(total.saturating_sub(self.amount));
        _ = self.quota.counter(&self.instance).0.fetch_update(Relaxed, Relaxed, give_back);
    }
}
