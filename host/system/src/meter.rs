//! Counting what is held against a limit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

/// An amount that may not pass one limit. Clones share it.
#[derive(Clone)]
pub(super) struct Meter {
    used: Arc<AtomicU64>,
    limits: Arc<Limits>,
    limit: Limit,
    complaint: &'static str,
}

/// A part of a [`Meter`]'s amount, given back on drop.
pub(super) struct Share {
    meter: Meter,
    amount: u64,
}

impl Meter {
    pub(super) fn new(limits: &Arc<Limits>, limit: Limit, complaint: &'static str) -> Meter {
        Meter { used: Arc::default(), limits: Arc::clone(limits), limit, complaint }
    }

    /// Takes `amount` for good.
    pub(super) fn spend(&self, amount: u64) -> Result<(), Refusal> {
        let most = self.limits.get(self.limit);
        let add = |used: u64| used.checked_add(amount).filter(|total| *total <= most);
        match self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(_) => Err(Refusal::limit(&self.limits, self.limit, self.complaint)),
        }
    }

    pub(super) fn hold(&self, amount: usize) -> Result<Share, Refusal> {
        let mut share = Share { meter: self.clone(), amount: 0 };
        share.grow(amount).map(|()| share)
    }
}

impl Share {
    pub(super) fn grow(&mut self, amount: usize) -> Result<(), Refusal> {
        self.meter.spend(amount as u64)?;
        self.amount += amount as u64;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.meter.used.fetch_sub(self.amount, Ordering::Relaxed);
    }
}

/// Reserves descriptors for a child or a request. Each instance has limits of its own, but a
/// thousand of them could still use up the process's, so together they get only half.
pub(super) fn reserve_descriptors(count: u32) -> Result<SemaphorePermit<'static>, Refusal> {
    /// Each child also costs a thread and its mappings, of which this allows 2,048.
    const MOST: u64 = 8192;
    static BUDGET: LazyLock<Semaphore> = LazyLock::new(|| {
        let allowed = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Semaphore::new((allowed / 2).min(MOST) as usize)
    });
    BUDGET.try_acquire_many(count).map_err(|_| Refusal::Failed {
        code: "EMFILE",
        message:
            "the host has too many programs and requests under way; try again later, or start \
                  it with a higher `ulimit -n`"
                .to_owned(),
    })
}

/// Reserves a descriptor for an open file. Those of all instances get a quarter of the process's, so
/// that they can starve neither the host nor children and requests.
pub(super) fn reserve_file_descriptor() -> Result<SemaphorePermit<'static>, Refusal> {
    /// For a process without a limit.
    const MOST: u64 = 1 << 18;
    static BUDGET: LazyLock<Semaphore> = LazyLock::new(|| {
        let allowed = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Semaphore::new((allowed / 4).min(MOST) as usize)
    });
    BUDGET.try_acquire().map_err(|_| Refusal::Limit {
        limit: Limit::OpenFiles,
        message:
            "the host's extensions have too many files open; start it with a higher `ulimit -n`"
                .to_owned(),
    })
}
