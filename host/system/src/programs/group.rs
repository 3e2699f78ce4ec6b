//! A child's process group, from its start until it is empty.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use parking_lot::{Condvar, Mutex};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};
use tokio::sync::{oneshot, watch};

use super::child::Child;
use super::{ExitStatus, Invocation, launch, signals};
use crate::System;
use crate::errors::failure;
use crate::meter::{Share, reserve_descriptors};

/// Three pipes, and one to spare while starting.
const DESCRIPTORS: u32 = 4;

/// How often to see whether what a child left running has ended. No call waits for a whole group.
/// Its number is free from then on, and ids cannot come round again in so short a time.
const LINGER_CHECK: Duration = Duration::from_millis(100);

pub(super) struct Group {
    /// `None` once the group is killed or empty, so that a number in new use is never signalled.
    leader: Mutex<Option<Pid>>,
    killed: Condvar,
    timed_out: AtomicBool,
    pub(super) status: watch::Sender<Option<ExitStatus>>,
}

/// The host's ends of a child's standard streams.
pub(super) struct Pipes {
    pub(super) input: PipeWriter,
    pub(super) out: PipeReader,
    pub(super) err: PipeReader,
}

/// Kills the group if it is dropped before the child has been seen to end.
pub(super) struct Leash {
    pub(super) group: Arc<Group>,
    pub(super) is_loose: AtomicBool,
}

impl Drop for Leash {
    fn drop(&mut self) {
        if !*self.is_loose.get_mut() {
            self.group.signal(Signal::KILL);
        }
    }
}

impl Group {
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

    async fn limit_time(self: Arc<Self>, timeout: Duration) {
        let mut status = self.status.subscribe();
        if tokio::time::timeout(timeout, status.wait_for(Option::is_some)).await.is_err() {
            self.timed_out.store(true, Ordering::SeqCst);
            self.signal(Signal::KILL);
        }
    }

    /// Blocks until the group is empty or killed. `place` is given up before the exit is told if
    /// it can be, so that a guest may start the next program at once.
    fn attend(&self, pid: Pid, place: Share) {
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
        let _place = leader.and(Some(place));
        self.status.send_replace(Some(status));
        while leader.is_some() {
            self.killed.wait_for(&mut leader, LINGER_CHECK);
            *leader = leader.filter(has_members);
        }
    }
}

impl System {
    /// Dropping the future kills whatever it has started.
    pub(super) async fn start(&self, invocation: Invocation) -> Result<Child, Refusal> {
        self.lifetime.check()?;
        let place = self.programs.running.hold(1)?;
        let descriptors = Arc::new(reserve_descriptors(DESCRIPTORS)?);
        let (program, timeout) =
            (carrel_contract::capability::printable(&invocation.program), invocation.timeout);
        let (answer, answered) = oneshot::channel();
        let (system, thread_share) = (self.clone(), Arc::clone(&descriptors));
        let attend = move || {
            let _descriptors = thread_share;
            let launched = system.launch(invocation, || answer.is_closed());
            drop(system);
            match launched {
                Ok((pid, group, pipes, _scratch)) => {
                    let leash =
                        Leash { group: Arc::clone(&group), is_loose: AtomicBool::new(false) };
                    drop(answer.send(Ok((leash, pipes))));
                    group.attend(pid, place);
                }
                Err(refusal) => {
                    drop(place);
                    drop(answer.send(Err(refusal)));
                }
            }
        };
        let thread = std::thread::Builder::new().name("carrel-child".to_owned());
        thread.spawn(attend).map_err(|error| failure(error, &program))?;
        let (leash, pipes) =
            answered.await.map_err(|error| failure(io::Error::other(error), &program))??;
        if let Some(timeout) = timeout {
            tokio::spawn(Arc::clone(&leash.group).limit_time(timeout));
        }
        Child::new(leash, pipes, descriptors).map_err(|error| failure(error, &program))
    }

    fn launch(
        &self,
        invocation: Invocation,
        is_abandoned: impl Fn() -> bool,
    ) -> Result<(Pid, Arc<Group>, Pipes, launch::Prepared), Refusal> {
        let mut plan = self.plan(invocation)?;
        let program = plan.arguments[0].clone();
        let fail = |error: io::Error| failure(error, &program);
        let mut prepared = launch::prepare(self, &mut plan).map_err(fail)?;
        let (child_input, input) = io::pipe().map_err(fail)?;
        let (out, child_out) = io::pipe().map_err(fail)?;
        let (err, child_err) = io::pipe().map_err(fail)?;
        let streams: [OwnedFd; 3] = [child_input.into(), child_out.into(), child_err.into()];

        // Held until the group is listed, so that `close` either prevents it or finds it.
        let _effect = self.lifetime.enter()?;
        if is_abandoned() {
            return Err(Refusal::Cancelled);
        }
        let pid = launch::launch(&plan, &mut prepared, streams).map_err(fail)?;
        let group = Arc::new(Group {
            leader: Mutex::new(Some(pid)),
            killed: Condvar::new(),
            timed_out: AtomicBool::new(false),
            status: watch::Sender::new(None),
        });
        let mut groups = self.programs.groups.lock();
        groups.retain(|group| group.strong_count() > 0);
        groups.push(Arc::downgrade(&group));
        // `close` does not wait for ever.
        if self.lifetime.check().is_err() {
            group.signal(Signal::KILL);
        }
        Ok((pid, group, Pipes { input, out, err }, prepared))
    }
}
