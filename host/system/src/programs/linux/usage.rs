//! Holding a child and all that it starts to the limits on processes, memory and CPU time.

use std::sync::Arc;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use rustix::param::{clock_ticks_per_second, page_size};

use super::cgroup::{Cgroup, THREADS_PER_PROCESS};
use super::family::{Family, Status, value_in};

pub(super) struct Usage {
    pub(super) family: Arc<Family>,
    cgroup: Option<Cgroup>,
}

/// A value for `RLIMIT_NPROC` that stops a flood of forks between two counts. That limit counts all
/// of the user's threads, so it starts from the number on the whole machine.
pub(super) fn most_tasks(limits: &Limits) -> u64 {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let running = load.split(['/', ' ']).nth(4).and_then(|count| count.parse::<u64>().ok());
    let own = limits.get(Limit::ProgramProcesses).saturating_mul(THREADS_PER_PROCESS);
    running.map_or(u64::MAX, |running| running.saturating_mul(2).saturating_add(own))
}

impl Usage {
    pub(super) fn new(family: &Arc<Family>, cgroup: Option<Cgroup>) -> Usage {
        Usage { family: Arc::clone(family), cgroup }
    }

    pub(super) fn check(&self, limits: &Limits, is_running: bool) -> Result<(), Refusal> {
        let met = self.cgroup.as_ref().and_then(Cgroup::limit_met);
        let what = match met.or_else(|| is_running.then(|| self.limit_passed(limits)).flatten()) {
            None => return Ok(()),
            Some(limit @ Limit::ProgramProcesses) => (limit, "started too many processes"),
            Some(limit @ Limit::ProgramMemory) => (limit, "used too much memory"),
            Some(limit) => (limit, "computed for too long"),
        };
        Err(Refusal::limit(limits, what.0, format_args!("the program {}, and was killed", what.1)))
    }

    /// Kills them all in one step, where there is a cgroup.
    pub(super) fn kill(&self) {
        if let Some(cgroup) = &self.cgroup {
            cgroup.kill();
        }
    }

    fn limit_passed(&self, limits: &Limits) -> Option<Limit> {
        let members = self.family.members();
        if members.len() > limits.count(Limit::ProgramProcesses) {
            return Some(Limit::ProgramProcesses);
        }
        let mut ticks = Status::of(self.family.keeper()).map_or(0, |it| it.reaped_ticks());
        let mut pages = 0;
        for status in members.iter().filter_map(|member| Status::of(*member)) {
            ticks += status.own_ticks() + status.reaped_ticks();
            pages += status.resident_pages();
        }
        if ticks * 1000 / clock_ticks_per_second() > limits.get(Limit::ProgramCpuTime) {
            return Some(Limit::ProgramCpuTime);
        }
        // The quick sum counts shared pages once for each process. The exact one is slow.
        let most = limits.get(Limit::ProgramMemory);
        let is_over = pages * page_size() as u64 > most
            && members.iter().map(|member| own_share(*member)).sum::<u64>() > most;
        is_over.then_some(Limit::ProgramMemory)
    }
}

fn own_share(process: i32) -> u64 {
    let kibibytes = value_in(format!("/proc/{process}/smaps_rollup"), "Pss:");
    kibibytes.and_then(|text| text.parse::<u64>().ok()).unwrap_or(0) * 1024
}
