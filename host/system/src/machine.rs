//! What the operating system tells any program about the machine. None of it is a secret, and asking
//! has no effect, so the policy has no part in it.

use rustix::io::Errno;
use rustix::process::Pid;

pub struct Identity {
    pub host_name: String,
    pub release: String,
    pub version: String,
    pub user: u32,
    pub group: u32,
    pub process: u32,
}

pub struct Load {
    pub uptime_seconds: u64,
    pub total_memory: u64,
    pub free_memory: u64,
    pub averages: [f64; 3],
}

pub fn identity() -> Identity {
    let names = rustix::system::uname();
    Identity {
        host_name: names.nodename().to_string_lossy().into_owned(),
        release: names.release().to_string_lossy().into_owned(),
        version: names.version().to_string_lossy().into_owned(),
        user: rustix::process::geteuid().as_raw(),
        group: rustix::process::getegid().as_raw(),
        process: std::process::id(),
    }
}

/// Another user's process counts too.
pub fn is_running(process: u32) -> bool {
    let id = i32::try_from(process).ok().and_then(Pid::from_raw);
    id.is_some_and(|id| rustix::process::test_kill_process(id) != Err(Errno::SRCH))
}

#[cfg(target_os = "linux")]
pub fn load() -> Option<Load> {
    /// The kernel gives load averages as fractions of this.
    const LOAD_UNIT: f64 = 65536.0;

    let system = rustix::system::sysinfo();
    let unit = u64::from(system.mem_unit);
    Some(Load {
        uptime_seconds: system.uptime.unsigned_abs(),
        total_memory: system.totalram.saturating_mul(unit),
        free_memory: system.freeram.saturating_mul(unit),
        averages: system.loads.map(|load| load as f64 / LOAD_UNIT),
    })
}

#[cfg(not(target_os = "linux"))]
pub fn load() -> Option<Load> {
    None
}
