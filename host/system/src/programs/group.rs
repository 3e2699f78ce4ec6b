//! A child's process group, from its start until it is empty.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};
use tokio::sync::watch;

use super::{ExitStatus, signals};
use crate::budget::Reservation;

/// How often to see whether what a child left running has ended. No call waits for a whole group.
/// Its number is free from then on, and ids cannot come round again in so short a time.
const LINGER_CHECK: Duration = Duration::from_millis(100);

pub(super) struct ProcessGroup {
    /// `None` once the group is killed or empty, so that a number in new use is never signalled.
    leader: Mutex<Option<Pid>>,
    killed: Condvar,
    timed_out: AtomicBool,
    status: watch::Sender<Option<ExitStatus>>,
}

/// Kills the group if it is dropped before the child has been seen to end.
pub(super) struct KillOnDrop {
    pub(super) group: Arc<ProcessGroup>,
    pub(super) is_armed: AtomicBool,
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if *self.is_armed.get_mut() {
            self.group.signal(Signal::KILL);
        }
    }
}

impl ProcessGroup {
    pub(super) fn new(leader: Pid) -> ProcessGroup {
        ProcessGroup {
            leader: Mutex::new(Some(leader)),
            killed: Condvar::new(),
            timed_out: AtomicBool::new(false),
            status: watch::Sender::new(None),
        }
    }

    /// Waits for the leader to end.
    pub(super) async fn exit(&self) -> ExitStatus {
        _ = self.status.subscribe().wait_for(Option::is_some).await;
        self.status.borrow().clone().unwrap_or_default()
    }

    pub(super) fn signal(&self, signal: Signal) {
        let mut leader = self.leader.lock();
        if let Some(leader) = *leader {
            // It fails only if the group has just emptied.
            _ = kill_process_group(leader, signal);
        }
        if signal == Signal::KILL {
            *leader = None;
            self.killed.notify_all();
        }
    }

    pub(super) async fn limit_time(self: Arc<Self>, timeout: Duration) {
        if tokio::time::timeout(timeout, self.exit()).await.is_err() {
            self.timed_out.store(true, Ordering::SeqCst);
            self.signal(Signal::KILL);
        }
    }

    /// Blocks until the group is empty or killed. `slot` is given up before the exit is told if
    /// it can be, so that a guest may start the next program at once.
    pub(super) fn reap(&self, pid: Pid, slot: Reservation) {
        // An embedder that ignores SIGCHLD has taken the status, and the guest gets none.
        let exit = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED)).ok().flatten();
        let status = ExitStatus {
            code: exit.and_then(|exit| exit.exit_status()),
            signal: exit.and_then(|exit| exit.terminating_signal()).map(signals::name),
            timed_out: self.timed_out.load(Ordering::SeqCst),
        };
        let mut leader = self.leader.lock();
        let has_members = |leader: &Pid| test_kill_process_group(*leader).is_ok();
        *leader = leader.filter(has_members);
        let _slot = leader.and(Some(slot));
        self.status.send_replace(Some(status));
        while leader.is_some() {
            self.killed.wait_for(&mut leader, LINGER_CHECK);
            *leader = leader.filter(has_members);
        }
    }
}
