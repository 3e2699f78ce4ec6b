//! Refusing instances while the process still has room to work.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_contract::error::Error;
use carrel_contract::limits::Limit;
use parking_lot::Mutex;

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
pub struct Capacity {
    pub instances: Option<u32>,
    pub memory: Option<u64>,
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

    /// By default three quarters of the machine's memory, or of what the process's cgroup may use.
    pub(super) fn memory(self) -> u64 {
        self.memory.unwrap_or_else(|| {
            let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
            let container = cgroup_limit(Path::new("/sys/fs/cgroup"), &groups).unwrap_or(u64::MAX);
            physical_memory().unwrap_or(DEFAULT_MEMORY).min(container) / 4 * 3
        })
    }
}

/// How many of a pool's slots no new session gets.
fn spare(slots: u32) -> u32 {
    slots.div_ceil(SPARE_SHARE).max(slots.div_ceil(2).min(FEWEST_SPARE))
}

/// The lowest memory limit on the process's cgroup and those above it. `groups` is the text of
/// `/proc/self/cgroup`.
fn cgroup_limit(mount: &Path, groups: &str) -> Option<u64> {
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (mount.to_owned(), "memory.max", group),
            [_, "memory", group] => (mount.join("memory"), "memory.limit_in_bytes", group),
            _ => continue,
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            limits.extend(number_in(root.join(folder).join(file)));
        }
    }
    limits.into_iter().min()
}

fn number_in(path: impl AsRef<Path>) -> Option<u64> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn physical_memory() -> Option<u64> {
    let report = std::fs::read_to_string("/proc/meminfo").ok()?;
    let total = report.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// How many slots of each of the pool's kinds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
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
pub enum Urgency {
    NewSession,
    OpenSession,
}

pub struct Admission {
    pool: [u32; 3],
    /// The slots taken, and the instances that took them.
    taken: Mutex<([u32; 3], usize)>,
    memory_budget: u64,
    memory: AtomicU64,
}

impl Admission {
    pub(super) fn new(pool: Footprint, memory_budget: u64) -> Admission {
        Admission { pool: pool.kinds(), taken: Mutex::default(), memory_budget, memory: 0.into() }
    }

    pub fn admit(self: &Arc<Self>, footprint: Footprint, urgency: Urgency) -> Result<Room, Error> {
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
        Ok(Room { slots: wanted, memory: MemoryShare::new(self) })
    }

    pub fn instances(&self) -> usize {
        self.taken.lock().1
    }

    pub fn memory(&self) -> u64 {
        self.memory.load(Relaxed)
    }

    fn memory_exhausted(&self) -> String {
        let budget = Limit::Memory.format_value(self.memory_budget >> 20 << 20);
        format!(
            "extensions have used up the process's {budget}; dispose some sessions or raise `memory-budget`"
        )
    }
}

/// One instance's share of the process, given back when this is dropped.
pub struct Room {
    slots: [u32; 3],
    pub memory: MemoryShare,
}

impl Drop for Room {
    fn drop(&mut self) {
        self.memory.release(u64::MAX);
        let (taken, instances) = &mut *self.memory.admission.taken.lock();
        *taken = std::array::from_fn(|kind| taken[kind] - self.slots[kind]);
        *instances -= 1;
    }
}

/// A part of the process's memory budget, given back when this is dropped.
pub struct MemoryShare {
    admission: Arc<Admission>,
    bytes: AtomicU64,
}

impl MemoryShare {
    /// Any share may have this much whatever the others hold, so that a greedy extension cannot make
    /// its modest neighbours fail.
    const ASSURED: u64 = 4 << 20;

    pub fn new(admission: &Arc<Admission>) -> MemoryShare {
        MemoryShare { admission: Arc::clone(admission), bytes: AtomicU64::new(0) }
    }

    pub fn charge(&self, bytes: u64) -> Result<(), String> {
        let all = self.admission.memory.fetch_add(bytes, Relaxed) + bytes;
        let own = self.bytes.fetch_add(bytes, Relaxed) + bytes;
        if bytes > 0 && own > MemoryShare::ASSURED && all > self.admission.memory_budget {
            self.release(bytes);
            return Err(format!("out of memory: {}", self.admission.memory_exhausted()));
        }
        Ok(())
    }

    /// Gives back this much, or all that it holds if that is less.
    pub fn release(&self, bytes: u64) {
        let less = |own: u64| Some(own.saturating_sub(bytes));
        let (Ok(before) | Err(before)) = self.bytes.fetch_update(Relaxed, Relaxed, less);
        self.admission.memory.fetch_sub(before.min(bytes), Relaxed);
    }
}

impl Drop for MemoryShare {
    fn drop(&mut self) {
        self.release(u64::MAX);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_processs_own_cgroup_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("memory.max", "max"),
            ("user/memory.max", "3000"),
            ("user/agent/memory.max", "max"),
            ("user/small/memory.max", "2000"),
            ("memory/old/memory.limit_in_bytes", "1000"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, format!("{limit}\n")).unwrap();
        }
        let limit = |groups| cgroup_limit(mount.path(), groups);
        assert_eq!(limit("0::/\n"), None);
        assert_eq!(limit("0::/user/agent\n"), Some(3000));
        assert_eq!(limit("0::/user/small\n"), Some(2000));
        assert_eq!(limit("5:cpu:/user\n4:memory:/old\n"), Some(1000));
    }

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
