//! Children on Linux, confined with no privilege and no namespaces.
//!
//! | Part | Is | Does |
//! |---|---|---|
//! | [`keeper`] | a process above the child | adopts all that the child starts, and ends them |
//! | [`filter`] | a seccomp filter on the child | refuses some calls, and stops it at others |
//! | [`broker`] | a thread of the host | judges each stopped call, and makes it for the child |
//! | [`landlock`] | a ruleset on the child | refuses whatever the filter let through by mistake |
//! | [`usage`] | the thread that started the child | adds up what the processes use |
//!
//! An unconfined child has only a keeper.

mod broker;
mod calls;
mod cgroup;
mod family;
mod filter;
mod keeper;
mod landlock;
mod start;
mod usage;
mod writes;

use std::os::fd::OwnedFd;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fs, io};

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use rustix::process::{Resource, Signal};

use self::cgroup::Cgroup;
use self::family::Family;
pub(super) use self::keeper::Orders;
use self::keeper::{Keeper, News};
use self::start::{Sandbox, Setup, Stage};
use self::usage::Usage;
use self::writes::Writes;
use super::confinement::{Confinement, cannot_confine};
use super::plan::{Exit, Plan};
use crate::System;
use crate::errors::{OrFail, failure};
use crate::http::ChildProxy;

/// A program can allocate or write some hundred megabytes in this time, and adding up costs little.
const USAGE_INTERVAL: Duration = Duration::from_millis(100);

/// A child that has started. Dropping it waits for all of its processes to end.
pub(super) struct Running {
    // Dropped in this order, so that the last process has ended before its proxy and cgroup go.
    keeper: Keeper,
    watch: Option<Watch>,
}

/// What only a confined child has.
struct Watch {
    system: System,
    program: String,
    usage: Usage,
    writes: Arc<Writes>,
    _proxy: ChildProxy,
}

/// How this machine confines children, or why it cannot.
pub(super) fn offered() -> Result<Confinement, &'static str> {
    static OFFERED: LazyLock<Result<Confinement, &str>> = LazyLock::new(|| {
        let tracing = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        let is_root = rustix::process::geteuid().is_root();
        match landlock::kernel_version() {
            0 => Err("this kernel has no Landlock, or it is turned off"),
            _ if filter::ARCHITECTURE.is_none() => Err("Carrel has no filter for this processor"),
            _ if filter::kernel_release() < filter::OLDEST_KERNEL => {
                Err("this kernel is older than Linux 5.14")
            }
            _ if fs::metadata(keeper::CHILDREN.to_string_lossy().as_ref()).is_err() => {
                Err("`/proc` does not list the children of a process")
            }
            _ if tracing.trim() == "3" || (tracing.trim() == "2" && !is_root) => {
                Err("`kernel.yama.ptrace_scope` keeps Carrel from seeing what a program asks for")
            }
            version => Ok(Confinement::Landlock { version }),
        }
    });
    *OFFERED
}

pub(super) fn launch(plan: Plan<'_>) -> Result<(Running, Orders), Refusal> {
    let Plan { system, command, variables, streams, bounds } = plan;
    let program = &command.arguments[0];
    let mut setup = Setup::new(command, &variables, streams).or_fail(program)?;
    let family = Arc::new(Family::default());
    let mut watch = None;
    if let Some((reach, proxy)) = bounds {
        let cannot = |error: io::Error| cannot_confine(program, &error.to_string());
        let cgroup = Cgroup::make(&system.limits).map_err(cannot)?;
        let (ours, theirs) = channel().or_fail(program)?;
        let (ruleset, floor) = landlock::ruleset(system, &reach).map_err(cannot)?;
        setup.sandbox = Some(Sandbox {
            ruleset,
            filter: filter::build(landlock::scopes_signals()),
            broker: theirs,
            cgroup: cgroup.as_ref().map(Cgroup::entrance).transpose().map_err(cannot)?,
            limits: vec![
                (Resource::Core, 0),
                (Resource::Fsize, system.limits.get(Limit::WriteSize)),
                (Resource::Nproc, usage::most_tasks(&system.limits)),
            ],
        });
        let writes = Arc::new(Writes::new(system, &family));
        let client = broker::Client {
            system: system.clone(),
            program: program.clone(),
            family: Arc::clone(&family),
            writes: Arc::clone(&writes),
            proxy: proxy.address,
            floor,
        };
        let thread = std::thread::Builder::new().name("carrel-broker".into());
        thread.spawn(move || broker::serve(&client, reach, ours)).or_fail(program)?;
        watch = Some(Watch {
            system: system.clone(),
            program: program.clone(),
            usage: Usage::new(&family, cgroup),
            writes,
            _proxy: proxy,
        });
    }
    let grace = system.limits.duration(Limit::ProgramGrace);
    match Keeper::start(setup, grace, &family) {
        Ok(keeper) => {
            let orders = keeper.orders.clone();
            Ok((Running { keeper, watch }, orders))
        }
        Err((Stage::Confining, Errno::BUSY)) => {
            Err(cannot_confine(program, "Carrel's own system calls are already being brokered"))
        }
        Err((Stage::Confining, errno)) => {
            Err(cannot_confine(program, &format!("the kernel refused the sandbox: {errno}")))
        }
        Err((Stage::Starting, errno)) => Err(failure(errno, program)),
    }
}

impl Running {
    pub(super) fn wait_for_exit(&mut self) -> Exit {
        let exit = self.next_exit().unwrap_or_default();
        // Before the exit is told, so that a limit counts against the call that waits for it.
        self.check_limits(exit.has_left_others);
        exit
    }

    pub(super) fn wait_for_others(mut self) {
        self.next_exit();
        self.check_limits(false);
    }

    /// Gives `None` when the keeper has ended.
    fn next_exit(&mut self) -> Option<Exit> {
        loop {
            match self.keeper.news(self.watch.as_ref().map(|_| USAGE_INTERVAL)) {
                News::Exited(exit) => return Some(exit),
                News::Gone => return None,
                News::Nothing => self.check_limits(true),
            }
        }
    }

    fn check_limits(&self, is_running: bool) {
        let Some(watch) = &self.watch else { return };
        let used = watch.usage.check(&watch.system.limits, is_running);
        if let Err(refusal) = used.and(watch.writes.settle()) {
            watch.system.tell_refused(&watch.program, &refusal);
            self.keeper.orders.signal(Signal::KILL);
            watch.usage.kill();
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.usage.family.is_gone.store(true, Ordering::Relaxed);
    }
}

/// The second end is above the standard streams, so that putting those in place cannot close it.
fn channel() -> Result<(OwnedFd, OwnedFd), Errno> {
    let (ours, theirs) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    Ok((ours, start::above_streams(theirs)?))
}
