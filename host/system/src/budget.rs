//! Counting what is held against a limit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

/// An amount that may not pass one limit. Clones share it.
#[derive(Clone)]
pub(crate) struct Budget {
    used: Arc<AtomicU64>,
    limits: Arc<Limits>,
    limit: Limit,
    complaint: &'static str,
}

/// A part of a [`Budget`]'s amount, given back on drop.
pub(crate) struct Reservation {
    budget: Budget,
    amount: u64,
}

impl Budget {
    pub(crate) fn new(limits: &Arc<Limits>, limit: Limit, complaint: &'static str) -> Budget {
        Budget { used: Arc::default(), limits: Arc::clone(limits), limit, complaint }
    }

    /// Takes `amount` for good.
    pub(crate) fn spend(&self, amount: u64) -> Result<(), Refusal> {
        let most = self.limits.get(self.limit);
        let add = |used: u64| used.checked_add(amount).filter(|total| *total <= most);
        match self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(_) => Err(Refusal::limit(&self.limits, self.limit, self.complaint)),
        }
    }

    /// Takes `amount` even past the limit, for what has happened already.
    #[cfg(target_os = "linux")]
    pub(crate) fn charge(&self, amount: u64) -> Result<(), Refusal> {
        let add = |used: u64| Some(used.saturating_add(amount));
        _ = self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        self.spend(0)
    }

    pub(crate) fn reserve(&self, amount: usize) -> Result<Reservation, Refusal> {
        self.spend(amount as u64)?;
        Ok(Reservation { budget: self.clone(), amount: amount as u64 })
    }
}

impl Reservation {
    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), Refusal> {
        self.budget.spend(amount as u64)?;
        self.amount += amount as u64;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.amount, Ordering::Relaxed);
    }
}

/// One of an instance's requests or open files, and one of the process's descriptors.
pub(crate) type Slot = (Reservation, SemaphorePermit<'static>);

fn part_of_descriptors(divisor: u64, most: u64) -> Semaphore {
    let allowed = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    Semaphore::new((allowed / divisor).min(most) as usize)
}

/// Reserves descriptors for a child or a request. Each instance has limits of its own, but a
/// thousand of them could still use up the process's, so together they get only half.
pub(crate) fn reserve_descriptors(count: u32) -> Result<SemaphorePermit<'static>, Refusal> {
    /// Each child also costs two threads and their mappings. This allows 2,048 children.
    const MOST: u64 = 16_384;
    static BUDGET: LazyLock<Semaphore> = LazyLock::new(|| part_of_descriptors(2, MOST));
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
pub(crate) fn reserve_file_descriptor() -> Result<SemaphorePermit<'static>, Refusal> {
    /// For a process without a limit.
    const MOST: u64 = 1 << 18;
    static BUDGET: LazyLock<Semaphore> = LazyLock::new(|| part_of_descriptors(4, MOST));
    BUDGET.try_acquire().map_err(|_| Refusal::Limit {
        limit: Limit::OpenFiles,
        message:
            "the host's extensions have too many files open; start it with a higher `ulimit -n`"
                .to_owned(),
    })
}
