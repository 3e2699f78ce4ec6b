//! A cgroup for one child, in which the kernel itself enforces the limits on memory and processes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use carrel_contract::limits::{Limit, Limits};
use uuid::Uuid;

use super::family::value_in;

/// Names a version 2 cgroup in which Carrel may make others. Carrel's own will not do, since one that
/// has processes cannot pass the memory controller on.
const DELEGATED: &str = "CARREL_CGROUP";

/// The kernel counts threads where `program-processes` does not. Node has about ten.
pub(super) const THREADS_PER_PROCESS: u64 = 16;

/// Removed when dropped.
pub(super) struct Cgroup(PathBuf);

impl Cgroup {
    /// Gives `None` if no cgroup has been delegated. A controller that it lacks is done without.
    pub(super) fn make(limits: &Limits) -> io::Result<Option<Cgroup>> {
        let Some(parent) = std::env::var_os(DELEGATED).filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let path = PathBuf::from(parent).join(format!("carrel-{}", Uuid::new_v4().simple()));
        fs::create_dir(&path).map_err(unusable)?;
        let cgroup = Cgroup(path);
        let tasks = limits.get(Limit::ProgramProcesses).saturating_mul(THREADS_PER_PROCESS);
        for (file, value) in [("memory.max", limits.get(Limit::ProgramMemory)), ("pids.max", tasks)]
        {
            // A value past the kernel's own bound is refused, and is then no limit anyway.
            _ = cgroup.set(file, value);
        }
        Ok(Some(cgroup))
    }

    /// A process joins by writing `0` to this.
    pub(super) fn entrance(&self) -> io::Result<OwnedFd> {
        Ok(File::options().write(true).open(self.0.join("cgroup.procs")).map_err(unusable)?.into())
    }

    pub(super) fn limit_met(&self) -> Option<Limit> {
        let events = [
            ("memory.events", "oom ", Limit::ProgramMemory),
            ("pids.events", "max ", Limit::ProgramProcesses),
        ];
        events.into_iter().find_map(|(file, event, limit)| {
            value_in(self.0.join(file), event).filter(|count| count != "0").map(|_| limit)
        })
    }

    pub(super) fn kill(&self) {
        // The keeper does the same, more slowly.
        _ = self.set("cgroup.kill", 1);
    }

    fn set(&self, file: &str, value: u64) -> io::Result<()> {
        File::options().write(true).open(self.0.join(file))?.write_all(value.to_string().as_bytes())
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_dir(&self.0) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}

fn unusable(error: io::Error) -> io::Error {
    io::Error::other(format!("{DELEGATED} names no cgroup that Carrel can use ({error})"))
}
