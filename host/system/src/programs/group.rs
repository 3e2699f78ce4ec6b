//! A child and all that it starts, from its start until the last of them has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use tokio::sync::watch;

use super::platform::{Orders, Running};
use super::{ExitStatus, signals};
use crate::budget::Reservation;

pub(super) struct ProcessGroup {
    orders: Orders,
    timed_out: AtomicBool,
    status: watch::Sender<Option<ExitStatus>>,
}

/// Ends the group if it is dropped before the child has been seen to end.
pub(super) struct EndOnDrop {
    pub(super) group: Arc<ProcessGroup>,
    pub(super) is_armed: AtomicBool,
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        if *self.is_armed.get_mut() {
            self.group.end();
        }
    }
}

impl ProcessGroup {
    pub(super) fn new(orders: Orders) -> ProcessGroup {
        ProcessGroup { orders, timed_out: AtomicBool::new(false), status: watch::Sender::new(None) }
    }

    /// Waits for the child itself to end.
    pub(super) async fn exit(&self) -> ExitStatus {
        _ = self.status.subscribe().wait_for(Option::is_some).await;
        self.status.borrow().clone().unwrap_or_default()
    }

    /// `SIGKILL` reaches all that the child started, and any other signal its process group.
    pub(super) fn signal(&self, signal: Signal) {
        self.orders.signal(signal);
    }

    /// Sends them all `SIGTERM`, and kills those that are left after `program-grace`.
    pub(super) fn end(&self) {
        self.orders.end();
    }

    pub(super) async fn limit_time(self: Arc<Self>, timeout: Duration) {
        if tokio::time::timeout(timeout, self.exit()).await.is_err() {
            self.timed_out.store(true, Ordering::SeqCst);
            self.end();
        }
    }

    /// Blocks until all have ended. `slot` is given up before the exit is told if it can be, so that
    /// a guest may start the next program at once.
    pub(super) fn reap(&self, mut running: Running, slot: Reservation) {
        let exit = running.wait_for_exit();
        let _slot = exit.has_left_others.then_some(slot);
        self.status.send_replace(Some(ExitStatus {
            code: exit.code,
            signal: exit.signal.map(signals::name),
            timed_out: self.timed_out.load(Ordering::SeqCst),
        }));
        running.wait_for_others();
    }
}
