//! Refusing instances while the process still has room to work.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::error::Error;
use crate::limits::Limit;

/// Linux's default `vm.max_map_count`, also assumed where there is no such setting.
const DEFAULT_MAPPINGS: u64 = 65_530;
/// Left for the embedder's heap, threads and libraries. A process that runs out of mappings can
/// no longer allocate.
const MAPPINGS_KEPT_FREE: u64 = 4096;
/// A memory takes up to four mappings, and a stack with its guard page two.
const MAPPINGS_FOR_EACH_SLOT: u64 = 6;
/// Memory slots for this many take half of a 47-bit address space.
const DEFAULT_SLOTS: u32 = 16_000;
/// These take three quarters of it.
const MOST_SLOTS: u32 = 24_000;
/// One slot in this many is kept for replacements and restarts, so that a full host can reload.
const SPARE_SHARE: u32 = 64;
/// A replacement needs a slot for each extension of its session, so a small pool keeps more.
const FEWEST_SPARE: u32 = 32;
/// Assumed where the machine's memory cannot be found out.
const DEFAULT_MEMORY: u64 = 8 << 30;

/// What the embedder asked for, where none means what the machine allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Capacity {
    pub(crate) instances: Option<u32>,
    pub(crate) memory: Option<u64>,
}

impl Capacity {
    pub(super) fn wanted_slots(self) -> Option<u32> {
        let wanted = self.instances?.clamp(1, u32::MAX / 2);
        (wanted..).find(|slots| slots - spare(*slots) >= wanted)
    }

    /// As many of those as a pool can have.
    pub(super) fn slots(self) -> u32 {
        let allowed = number_in("/proc/sys/vm/max_map_count").unwrap_or(DEFAULT_MAPPINGS);
        let fit = allowed.saturating_sub(MAPPINGS_KEPT_FREE) / MAPPINGS_FOR_EACH_SLOT;
        let fit = u32::try_from(fit).unwrap_or(u32::MAX).clamp(2, MOST_SLOTS);
        self.wanted_slots().map_or(fit.min(DEFAULT_SLOTS), |wanted| wanted.min(fit))
    }

    /// By default three quarters of the machine's memory, or of the container's.
    pub(super) fn memory(self) -> u64 {
        self.memory.unwrap_or_else(|| {
            let container = number_in("/sys/fs/cgroup/memory.max").unwrap_or(u64::MAX);
            physical_memory().unwrap_or(DEFAULT_MEMORY).min(container) / 4 * 3
        })
    }
}

/// How many of a pool's slots no new session gets.
fn spare(slots: u32) -> u32 {
    slots.div_ceil(SPARE_SHARE).max(slots.div_ceil(2).min(FEWEST_SPARE))
}

fn number_in(path: &str) -> Option<u64> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn physical_memory() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let total = report.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// How many slots of each of the pool's kinds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub(crate) stacks: u32,
    pub(crate) memories: u32,
    pub(crate) tables: u32,
}

impl Footprint {
    fn kinds(self) -> [u32; 3] {
        [self.stacks, self.memories, self.tables]
    }
}

/// Whether an instance may use the spare slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    NewSession,
    OpenSession,
}

pub(crate) struct Admission {
    pool: [u32; 3],
    /// The slots taken, and the instances that took them.
    taken: Mutex<([u32; 3], usize)>,
    memory_budget: u64,
    memory: AtomicU64,
}

impl Admission {
    pub(super) fn new(pool: Footprint, memory_budget: u64) -> Admission {
        Admission {
            pool: pool.kinds(),
            taken: Mutex::default(),
            memory_budget,
            memory: AtomicU64::new(0),
        }
    }

    pub(crate) fn admit(
        self: &Arc<Self>,
        footprint: Footprint,
        urgency: Urgency,
    ) -> Result<Room, Error> {
        if urgency == Urgency::NewSession && self.memory() >= self.memory_budget {
            return Err(Error::Full(format!("the host is full: {}", self.memory_exhausted())));
        }
        let (taken, instances) = &mut *self.taken.lock();
        let wanted = footprint.kinds();
        for kind in 0..wanted.len() {
            let spare = if urgency == Urgency::NewSession { spare(self.pool[kind]) } else { 0 };
            if taken[kind].saturating_add(wanted[kind]) > self.pool[kind] - spare {
                return Err(Error::Full(format!(
                    "the host is full, with {instances} live instances; dispose some sessions, use \
                     another process, or raise `max-instances`"
                )));
            }
        }
        *taken = std::array::from_fn(|kind| taken[kind] + wanted[kind]);
        *instances += 1;
        Ok(Room { admission: Arc::clone(self), slots: wanted, memory: AtomicU64::new(0) })
    }

    pub(crate) fn instances(&self) -> usize {
        self.taken.lock().1
    }

    pub(crate) fn memory(&self) -> u64 {
        self.memory.load(Relaxed)
    }

    fn memory_exhausted(&self) -> String {
        let budget = Limit::Memory.format_value(self.memory_budget >> 20 << 20);
        format!(
            "instances have used up the process's {budget}; dispose some sessions or raise `memory-budget`"
        )
    }
}

/// One instance's share of the process, given back when this is dropped.
pub(crate) struct Room {
    admission: Arc<Admission>,
    slots: [u32; 3],
    memory: AtomicU64,
}

impl Room {
    /// Any instance may have this much whatever the others hold, so that a greedy one cannot make
    /// its modest neighbours fail.
    const ASSURED_MEMORY: u64 = 4 << 20;

    pub(crate) fn charge_memory(&self, bytes: u64) -> Result<(), String> {
        let own = self.memory.fetch_add(bytes, Relaxed) + bytes;
        let all = self.admission.memory.fetch_add(bytes, Relaxed) + bytes;
        if own > Room::ASSURED_MEMORY && all > self.admission.memory_budget {
            return Err(format!("out of memory: {}", self.admission.memory_exhausted()));
        }
        Ok(())
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.admission.memory.fetch_sub(*self.memory.get_mut(), Relaxed);
        let (taken, instances) = &mut *self.admission.taken.lock();
        *taken = std::array::from_fn(|kind| taken[kind] - self.slots[kind]);
        *instances -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_instances_asked_for_fit_and_a_reload_still_does() {
        for wanted in [1, 4, 62, 63, 64, 200] {
            let slots = Capacity { instances: Some(wanted), memory: None }.slots();
            let pool = Footprint { stacks: slots, memories: slots, tables: 4 * slots };
            let admission = Arc::new(Admission::new(pool, u64::MAX));
            let one = Footprint { stacks: 1, memories: 1, tables: 2 };
            let rooms: Vec<Room> =
                std::iter::from_fn(|| admission.admit(one, Urgency::NewSession).ok()).collect();
            assert_eq!(rooms.len(), wanted as usize);
            let reload = (0..wanted.min(16)).map(|_| admission.admit(one, Urgency::OpenSession));
            assert!(reload.collect::<Result<Vec<Room>, _>>().is_ok());
        }
    }
}
