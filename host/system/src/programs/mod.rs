//! Programs.
//!
//! Each child gets a thread of its own, which asks the policy, starts it, and stays until all that it
//! started has ended. That thread needs no runtime, so nothing is left behind when one shuts down. Its
//! output is read only a piece ahead of the guest, so a child that prints too much just waits.

mod child;
mod confinement;
mod group;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(not(target_os = "linux"), test))]
mod macos;
mod plan;
mod signals;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use tokio::sync::watch;

use self::child::Child;
pub use self::confinement::Confinement;
use self::group::ProcessGroup;
#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(not(target_os = "linux"))]
use self::macos::launch as platform;
use self::platform::offered;
use crate::System;
use crate::budget::{Budget, Reservation};
pub use crate::policy::programs::Invocation;
use crate::table::Table;

/// A process that takes longer to die is stuck on a dead disk, and must not hold up the session.
const LONGEST_KILL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct ExitStatus {
    pub code: Option<i32>,
    pub signal: Option<String>,
    pub timed_out: bool,
}

pub struct Output {
    pub status: ExitStatus,
    pub out: Vec<u8>,
    pub err: Vec<u8>,
}

pub enum ChildEvent {
    Out(Vec<u8>),
    Err(Vec<u8>),
    Exited(ExitStatus),
}

/// One context's children.
pub(super) struct Programs {
    running: Budget,
    /// Children that have ended but whose output is unread still hold their pipes.
    unreleased: Budget,
    streamed: Table<(Child, Reservation)>,
    groups: Mutex<Vec<Weak<ProcessGroup>>>,
    started: AtomicU64,
    /// Each thread that must finish before the process exits holds a receiver.
    unfinished: watch::Sender<()>,
}

impl Programs {
    pub(super) fn new(limits: &Arc<Limits>) -> Programs {
        let unread = "too many programs are running or unread";
        Programs {
            running: Budget::new(limits, Limit::Children, "too many programs are running"),
            unreleased: Budget::new(limits, Limit::Children, unread),
            streamed: Table::new("child"),
            groups: Mutex::default(),
            started: AtomicU64::new(0),
            unfinished: watch::Sender::new(()),
        }
    }

    pub(super) fn close(&self) {
        for group in self.groups.lock().drain(..).filter_map(|group| group.upgrade()) {
            group.end();
        }
        self.streamed.close();
    }

    /// For what takes long to drop. If no thread can be had, it is dropped here.
    pub(super) fn drop_later(&self, value: impl Send + 'static) {
        let held = (value, self.unfinished.subscribe());
        _ = std::thread::Builder::new().name("carrel-cleanup".into()).spawn(|| drop(held));
    }
}

impl System {
    /// For a call that names a child, which was judged when it started. That grant may have been for once.
    pub fn check_children(&self) -> Result<(), Refusal> {
        if self.programs_started() > 0 {
            return Ok(());
        }
        Ok(self.permissions.require(Capability::Exec)?)
    }

    /// How many programs it has been asked to start.
    pub fn programs_started(&self) -> u64 {
        self.programs.started.load(Ordering::Relaxed)
    }

    /// After [`State::close`](crate::State::close), waits until the children have ended and the
    /// temporary folder is gone. A confined child can clean up only for as long as the host runs.
    pub async fn programs_ended(&self) {
        let patience = self.limits.duration(Limit::ProgramGrace) + LONGEST_KILL;
        if self.programs.unfinished.receiver_count() > 0 {
            _ = tokio::time::timeout(patience, self.programs.unfinished.closed()).await;
        }
    }

    /// Runs a program to its end. Dropping the future ends it.
    pub async fn run(&self, invocation: Invocation, input: Vec<u8>) -> Result<Output, Refusal> {
        self.refuse_placeholders(&input, "a program's input")?;
        let mut held = self.buffered.reserve(input.len())?;
        let child = self.start(invocation).await?;
        let feed = async {
            // A program is free not to read its input.
            _ = child.write(input).await;
            child.close_input();
            std::future::pending().await
        };
        let collect = async {
            let mut out = Vec::new();
            let mut err = Vec::new();
            loop {
                let (stream, data) = match child.next_event().await? {
                    ChildEvent::Out(data) => (&mut out, data),
                    ChildEvent::Err(data) => (&mut err, data),
                    ChildEvent::Exited(status) => return Ok(Output { status, out, err }),
                };
                stream.extend_from_slice(&data);
                if out.len() + err.len() > self.limits.count(Limit::ValueSize) {
                    let what = "the program printed too much, and was killed";
                    return Err(Refusal::limit(&self.limits, Limit::ValueSize, what));
                }
                held.grow(data.len())?;
            }
        };
        let both = async {
            tokio::select! { never = feed => never, output = collect => output }
        };
        self.effects.during(both).await
    }

    pub async fn spawn(&self, invocation: Invocation) -> Result<u32, Refusal> {
        let slot = self.programs.unreleased.reserve(1)?;
        self.programs.streamed.insert((self.start(invocation).await?, slot))
    }

    /// Dropping the future loses no output.
    pub async fn next_event(&self, id: u32) -> Result<ChildEvent, Refusal> {
        let entry = self.programs.streamed.get(id)?;
        let event = self.effects.during(entry.0.next_event()).await?;
        if matches!(event, ChildEvent::Exited(_)) {
            _ = self.programs.streamed.remove(id);
        }
        Ok(event)
    }

    /// Dropping the future may leave `data` partly written.
    pub async fn write_input(&self, id: u32, data: Vec<u8>) -> Result<(), Refusal> {
        self.refuse_placeholders(&data, "a program's input")?;
        let _held = self.buffered.reserve(data.len())?;
        let entry = self.programs.streamed.get(id)?;
        self.effects.during(entry.0.write(data)).await
    }

    pub fn close_input(&self, id: u32) -> Result<(), Refusal> {
        self.programs.streamed.get(id)?.0.close_input();
        Ok(())
    }

    pub fn kill(&self, id: u32, signal: &str) -> Result<(), Refusal> {
        let signal = signals::parse(signal)?;
        self.programs.streamed.get(id)?.0.signal(signal);
        Ok(())
    }

    pub fn release(&self, id: u32) -> Result<(), Refusal> {
        self.programs.streamed.remove(id)?.0.end();
        Ok(())
    }
}
