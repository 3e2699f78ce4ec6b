//! A child and all that it has started, as `/proc` shows them.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use rustix::process::Pid;

/// Deeper than any real chain of processes, and an end to a walk through ids that were used again.
const MOST_GENERATIONS: usize = 4096;

/// The processes below one keeper. The keeper is none of them, since its memory is the host's.
#[derive(Default)]
pub(super) struct Family {
    keeper: AtomicI32,
    /// Set when the keeper has ended. Any process that is left then escaped with the keeper's death.
    pub(super) is_gone: AtomicBool,
}

/// The numbers in `/proc/PID/stat`.
pub(super) struct Status(Vec<u64>);

impl Family {
    pub(super) fn set_keeper(&self, keeper: Pid) {
        self.keeper.store(keeper.as_raw_pid(), Ordering::SeqCst);
    }

    pub(super) fn keeper(&self) -> i32 {
        self.keeper.load(Ordering::SeqCst)
    }

    pub(super) fn members(&self) -> Vec<i32> {
        let mut members = children(self.keeper());
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            members.extend(children(member));
            next += 1;
        }
        members
    }

    /// Whether the process or thread `id` is one of them.
    pub(super) fn includes(&self, id: i32) -> bool {
        let parent = |id: &i32| Status::of(*id).map(|status| status.parent());
        let mut ancestors = std::iter::successors(parent(&id), parent).take(MOST_GENERATIONS);
        ancestors.any(|ancestor| ancestor == self.keeper())
    }
}

fn children(process: i32) -> Vec<i32> {
    let mut children = Vec::new();
    for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|id| id.parse::<i32>().ok()));
    }
    children
}

impl Status {
    pub(super) fn of(id: i32) -> Option<Status> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name comes before them, and may hold any bytes.
        let fields = str::from_utf8(line.rsplit(|byte| *byte == b')').next()?).ok()?;
        Some(Status(fields.split_whitespace().map(|field| field.parse().unwrap_or(0)).collect()))
    }

    /// By its number in `proc(5)`.
    fn field(&self, number: usize) -> u64 {
        self.0.get(number - 3).copied().unwrap_or(0)
    }

    fn parent(&self) -> i32 {
        self.field(4) as i32
    }

    pub(super) fn group(&self) -> i32 {
        self.field(5) as i32
    }

    pub(super) fn own_ticks(&self) -> u64 {
        self.field(14) + self.field(15)
    }

    /// Those of the children that it has reaped.
    pub(super) fn reaped_ticks(&self) -> u64 {
        self.field(16) + self.field(17)
    }

    pub(super) fn resident_pages(&self) -> u64 {
        self.field(24)
    }
}

/// The word after `key` in a file of `/proc` or of a cgroup.
pub(super) fn value_in(path: impl AsRef<std::path::Path>, key: &str) -> Option<String> {
    let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next().map(str::to_owned)
}
