//! Programs.
//!
//! [`plan`] decides what may run and with which variables. Each child then gets a thread of its
//! own in [`group`], which starts it, reaps it, and stays until its process group is empty. That
//! thread needs no runtime, so nothing is left behind when one shuts down. The pipes belong to a
//! [`Child`], and are read only when the guest asks, so a child that prints too much just waits.

mod child;
mod confinement;
mod group;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg_attr(not(target_os = "linux"), path = "launch_portable.rs")]
mod launch;
mod plan;
#[cfg(target_os = "linux")]
mod seccomp;
mod signals;

use std::sync::{Arc, Weak};
use std::time::Duration;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::process::Signal;

use self::child::Child;
pub use self::confinement::Confinement;
use self::group::Group;
use super::System;
use super::meter::Meter;
use super::table::Table;

#[derive(Debug, Default)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    pub cwd: Option<String>,
    pub variables: Vec<(String, String)>,
    pub timeout: Option<Duration>,
}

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
    running: Meter,
    /// Children that have ended but whose output is unread still hold their pipes.
    unreleased: Meter,
    streamed: Table<(Child, super::meter::Share)>,
    groups: Mutex<Vec<Weak<Group>>>,
}

impl Programs {
    pub(super) fn new(limits: &Arc<Limits>) -> Programs {
        Programs {
            running: Meter::new(limits, Limit::Children, "too many programs are running"),
            unreleased: Meter::new(
                limits,
                Limit::Children,
                "too many programs are running or unread",
            ),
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
        self.check_any_program(&invocation)?;
        let mut held = self.buffered.hold(input.len())?;
        let child = self.start(invocation).await?;
        let feed = child.write(input)?;
        child.close_input();
        let feed = async {
            // A program is free not to read its input.
            _ = feed.await;
            std::future::pending().await
        };
        let collect = async {
            let (mut out, mut err) = (Vec::new(), Vec::new());
            loop {
                let (stream, data) = match child.next_event().await {
                    ChildEvent::Out(data) => (&mut out, data),
                    ChildEvent::Err(data) => (&mut err, data),
                    ChildEvent::Exited(status) => return Ok(Output { status, out, err }),
                };
                stream.extend_from_slice(&data);
                if out.len() + err.len() > self.limits.count(Limit::ValueSize) {
                    return Err(Refusal::limit(
                        &self.limits,
                        Limit::ValueSize,
                        "the program printed too much, and was killed",
                    ));
                }
                held.grow(data.len())?;
            }
        };
        self.lifetime
            .during(async {
                tokio::select! { never = feed => never, output = collect => output }
            })
            .await
    }

    pub async fn spawn(&self, invocation: Invocation) -> Result<u32, Refusal> {
        self.check_any_program(&invocation)?;
        let share = self.programs.unreleased.hold(1)?;
        self.programs.streamed.insert((self.start(invocation).await?, share))
    }

    /// Dropping the future loses no output.
    pub async fn next_event(&self, id: u32) -> Result<ChildEvent, Refusal> {
        let entry = self.programs.streamed.get(id)?;
        let event = self.lifetime.during(async { Ok(entry.0.next_event().await) }).await?;
        if matches!(event, ChildEvent::Exited(_)) {
            _ = self.programs.streamed.remove(id);
        }
        Ok(event)
    }

    /// Dropping the future may leave `data` partly written.
    pub async fn write_input(&self, id: u32, data: Vec<u8>) -> Result<(), Refusal> {
        let _held = self.buffered.hold(data.len())?;
        let entry = self.programs.streamed.get(id)?;
        self.lifetime.during(entry.0.write(data)?).await
    }

    pub fn close_input(&self, id: u32) -> Result<(), Refusal> {
        self.programs.streamed.get(id).map(|entry| entry.0.close_input())
    }

    pub fn kill(&self, id: u32, signal: &str) -> Result<(), Refusal> {
        let signal = signals::parse(signal)?;
        self.programs.streamed.get(id).map(|entry| entry.0.signal(signal))
    }

    pub fn release(&self, id: u32) -> Result<(), Refusal> {
        self.programs.streamed.remove(id).map(|entry| entry.0.signal(Signal::KILL))
    }
}
