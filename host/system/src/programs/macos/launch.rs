//! Starting a child through `sandbox-exec`, and ending its process group.
//!
//! macOS lets no process adopt another, so a daemon that leaves the group is not found. It stays
//! confined.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use carrel_contract::capability::{Capability, Grant};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit,
    test_kill_process_group,
};

use super::seatbelt::{Ports, profile};
use crate::System;
use crate::errors::OrFail;
use crate::http::ChildProxy;
use crate::programs::confinement::Confinement;
use crate::programs::plan::{Exit, Plan};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Ends the group `$1` after the grace `$2`, if its input closes with no line, as when the host dies.
const WATCHER: &str = r#"read line || { kill -TERM "-$1" && sleep "$2" && kill -KILL "-$1"; }"#;

/// How often to see whether the child has ended. No call waits both for that and for an order.
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

/// `None` is the order to end.
pub(crate) struct Orders(Sender<Option<Signal>>);

pub(crate) struct Running {
    child: Child,
    watcher: Option<Child>,
    orders: Receiver<Option<Signal>>,
    grace: Duration,
    deadline: Option<Instant>,
    _proxy: Option<ChildProxy>,
}

pub(crate) fn offered() -> Result<Confinement, &'static str> {
    let is_there = cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).is_file();
    if is_there { Ok(Confinement::Seatbelt) } else { Err("this system has no `sandbox-exec`") }
}

pub(crate) fn launch(plan: Plan<'_>) -> Result<(Running, Orders), Refusal> {
    let Plan { system, command, variables, streams: [input, out, err], bounds } = plan;
    let program = &command.arguments[0];
    let mut process = Command::new(&command.file);
    process.arg0(program);
    let mut kept_proxy = None;
    if let Some((reach, proxy)) = bounds {
        let name = command.file.file_name().unwrap_or_default().to_string_lossy();
        let ports = ports(system, proxy.address.port());
        process = Command::new(SANDBOX_EXEC);
        process.arg("-p").arg(profile(&reach.outline(&name), &ports, &system.scopes().temporary));
        process.arg(&command.file);
        limit(&mut process, system);
        kept_proxy = Some(proxy);
    }
    process.args(&command.arguments[1..]).current_dir(&command.cwd);
    process.env_clear().envs(&variables).stdin(input).stdout(out).stderr(err);
    let child = process.process_group(0).spawn().or_fail(program)?;

    let grace = system.limits.duration(Limit::ProgramGrace);
    let mut watcher = Command::new("/bin/sh");
    watcher.args(["-c", WATCHER, "sh", &child.id().to_string(), &grace.as_secs_f64().to_string()]);
    watcher.env_clear().env("PATH", "/bin").process_group(0);
    let watcher = watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let (sender, orders) = channel();
    let mut running =
        Running { child, watcher: None, orders, grace, deadline: None, _proxy: kept_proxy };
    running.watcher = Some(watcher.or_fail(program)?);
    Ok((running, Orders(sender)))
}

fn ports(system: &System, proxy: u16) -> Ports {
    let permissions = &system.permissions;
    let is_open = |port: &Option<u16>| {
        permissions.check_listening(([127, 0, 0, 1], port.unwrap_or(0)).into()).is_ok()
    };
    let granted = permissions.mentions(Capability::Net).map(Grant::port).filter(is_open).collect();
    let denied = permissions.exclusions(Capability::Net).filter_map(Grant::port);
    Ports { proxy, granted, denied: denied.filter(|port| !is_open(&Some(*port))).collect() }
}

/// These hold for each process and each file, since nothing here adds them up.
fn limit(process: &mut Command, system: &System) {
    let limits = [
        (Resource::Core, 0),
        (Resource::Cpu, system.limits.get(Limit::ProgramCpuTime).div_ceil(1000)),
        (Resource::Fsize, system.limits.get(Limit::WriteSize)),
    ];
    let apply = move || {
        for (resource, most) in limits {
            let most = Some(getrlimit(resource).current.map_or(most, |now| now.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        Ok(())
    };
    // SAFETY: The closure makes only system calls, and neither allocates nor locks.
    unsafe { process.pre_exec(apply) };
}

impl Orders {
    pub(crate) fn signal(&self, signal: Signal) {
        _ = self.0.send(Some(signal));
    }

    pub(crate) fn end(&self) {
        _ = self.0.send(None);
    }
}

impl Running {
    pub(crate) fn wait_for_exit(&mut self) -> Exit {
        loop {
            match self.child.try_wait() {
                Ok(None) => self.obey(),
                Ok(Some(status)) => {
                    let has_left_others = self.has_members();
                    return Exit { code: status.code(), signal: status.signal(), has_left_others };
                }
                // An embedder that ignores SIGCHLD has taken the status, and the guest gets none.
                Err(_) => return Exit::default(),
            }
        }
    }

    pub(crate) fn wait_for_others(mut self) {
        while self.has_members() {
            self.obey();
        }
    }

    fn has_members(&self) -> bool {
        test_kill_process_group(Pid::from_child(&self.child)).is_ok()
    }

    fn obey(&mut self) {
        let signal = match self.orders.recv_timeout(CHECK_INTERVAL) {
            Ok(Some(signal)) => signal,
            Ok(None) if self.deadline.is_none() => {
                self.deadline = Some(Instant::now() + self.grace);
                Signal::TERM
            }
            _ if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) => Signal::KILL,
            _ => return,
        };
        _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            _ = self.child.wait();
        }
        if let Some(mut watcher) = self.watcher.take() {
            _ = watcher.kill();
            _ = watcher.wait();
        }
    }
}
