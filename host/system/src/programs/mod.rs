//! Programs.
//!
//! Each child gets a thread of its own, which asks the policy, starts it, reaps it, and stays until
//! its process group is empty. That thread needs no runtime, so nothing is left behind when one shuts
//! down. Its output is read only a piece ahead of the guest, so a child that prints too much just waits.

mod child;
mod confinement;
mod group;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg_attr(not(target_os = "linux"), path = "launch_portable.rs")]
mod launch;
#[cfg(target_os = "linux")]
mod seccomp;
mod signals;

use std::sync::{Arc, Weak};

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::process::Signal;

use self::child::Child;
pub use self::confinement::Confinement;
use self::group::ProcessGroup;
use crate::System;
use crate::budget::{Budget, Reservation};
pub use crate::policy::programs::Invocation;
use crate::table::Table;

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
}

impl Programs {
    pub(super) fn new(limits: &Arc<Limits>) -> Programs {
        let unread = "too many programs are running or unread";
        Programs {
            running: Budget::new(limits, Limit::Children, "too many programs are running"),
            unreleased: Budget::new(limits, Limit::Children, unread),
            streamed: Table::new("child"),
            groups: Mutex::default(),
        }
    }

    pub(super) fn close(&self) {
        for group in self.groups.lock().drain(..).filter_map(|group| group.upgrade()) {
            group.signal(Signal::KILL);
        }
        self.streamed.close();
    }
}

impl System {
    /// Runs a program to its end. Dropping the future kills it.
    pub async fn run(&self, invocation: Invocation, input: Vec<u8>) -> Result<Output, Refusal> {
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
        self.programs.streamed.remove(id)?.0.signal(Signal::KILL);
        Ok(())
    }
}
