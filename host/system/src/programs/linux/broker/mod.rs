//! The thread that judges a child's stopped calls with the extension's policy.
//!
//! A child can change its memory and descriptors after they have been read. So the broker copies the
//! arguments once, judges the copy, and makes the call itself. It lets the kernel go on with a call
//! only where that is safe whatever the arguments have become.
//!
//! Nothing here may wait for the child or for the network. Such a call is answered [`Answer::Later`],
//! on a thread of its own, while the child's other threads and processes go on being served.
//! Only a question to the user holds them all, since the next call would mostly raise it again.

mod attributes;
mod changes;
mod listener;
mod open;
mod paths;
mod processes;
mod shortcut;
mod sockets;

use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use carrel_contract::capability::Denial;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use futures::FutureExt;
use parking_lot::Mutex;
use rustix::io::Errno;

use self::listener::{Listener, Received, Request};
use self::shortcut::Shortcut;
use self::sockets::Sockets;
use super::calls::Call;
use super::family::Family;
use super::landlock::Floor;
use super::writes::Writes;
use crate::System;
use crate::errors::errno_of;
use crate::policy::files::{Access, Identity, Lookup, Rules, resolve};
use crate::policy::reach::Reach;

/// How long the rules serve before the links and inodes of the places that they name are looked up
/// again, which takes a hundred system calls. Names are compared at every call.
const RULES_LIFETIME: Duration = Duration::from_millis(20);

/// Comparing Landlock's rules with the policy pays only for a program that reads more than this.
const READS_BEFORE_FLOOR: usize = 200;

/// Calls that wait at one time, for a connection or the other end of a pipe. Each takes a thread.
const MOST_WAITING: usize = 64;

/// How often a call that waits sees whether it can go on, and whether its thread still wants it to.
const WAIT_INTERVAL: Duration = Duration::from_millis(5);

/// Whose calls are being judged.
pub(super) struct Client {
    pub(super) system: System,
    /// The name under which the extension started it.
    pub(super) program: String,
    pub(super) family: Arc<Family>,
    pub(super) writes: Arc<Writes>,
    pub(super) proxy: SocketAddr,
    pub(super) floor: Floor,
}

struct Broker<'a> {
    client: &'a Client,
    reach: Reach,
    rules: Rules<'a>,
    rules_made: Instant,
    /// The version of the permissions that the rules and the floor were made from.
    version: usize,
    shortcut: Shortcut<'a>,
    reads: usize,
    /// The folders in which reading can be left to Landlock.
    exact_floor: Vec<Identity>,
    sockets: &'a Mutex<Sockets>,
    /// The granted hosts' addresses, once the child has asked for any.
    hosts: &'a OnceLock<Vec<(String, IpAddr)>>,
}

enum Answer<'a> {
    Done,
    File { file: OwnedFd, closes_on_exec: bool },
    Resume,
    Later(Box<dyn FnOnce() -> Outcome<'a> + Send + 'a>),
}

enum Failure {
    /// What the system would have said anyway, or what nobody need be told of.
    Plain(Errno),
    Refused(Refusal),
}

type Outcome<'a> = Result<Answer<'a>, Failure>;

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Failure {
        Failure::Plain(errno)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Failure {
        Failure::Refused(refusal)
    }
}

/// Returns when the child and all that it started have ended.
pub(super) fn serve(client: &Client, reach: Reach, socket: OwnedFd) {
    block_signals();
    let hosts = OnceLock::new();
    let waiting = AtomicUsize::new(0);
    let version = client.system.permissions.number();
    let rules = Rules::new(&client.system);
    let shortcut = Shortcut::new(&rules);
    let Some(listener) = Listener::from_child(socket) else { return };
    let sockets = &Mutex::default();
    let mut broker = Broker {
        client,
        reach,
        rules,
        rules_made: Instant::now(),
        version,
        shortcut,
        reads: 0,
        exact_floor: Vec::new(),
        sockets,
        hosts: &hosts,
    };
    thread::scope(|scope| {
        loop {
            match listener.receive() {
                _ if client.family.is_gone.load(Ordering::Relaxed) => break,
                Received::Call(request, Some(call)) => {
                    client.answer(request, broker.handle_asking(request, call), scope, &waiting);
                }
                Received::Call(request, None) => request.finish(Err(Errno::NOSYS)),
                Received::Nothing => {}
                Received::End => break,
            }
        }
    });
}

/// A signal that interrupted the handing over of a descriptor would make the child's `open` give 0.
/// The threads that this one starts inherit its mask.
fn block_signals() {
    // SAFETY: Zeroes are a valid signal set. The calls use only that set, and change only this thread.
    unsafe {
        let mut all: libc::sigset_t = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
    }
}

impl Client {
    /// A refusal is told before the child hears of it, and so before anything can act on its exit.
    fn answer<'scope, 'a: 'scope>(
        &'a self,
        request: Request<'a>,
        outcome: Outcome<'a>,
        scope: &'scope Scope<'scope, '_>,
        waiting: &'a AtomicUsize,
    ) {
        match outcome {
            Ok(Answer::Done) => request.finish(Ok(())),
            Ok(Answer::File { file, closes_on_exec }) => request.give(&file, closes_on_exec),
            Ok(Answer::Resume) => request.resume(),
            Ok(Answer::Later(work)) => {
                let finish = move || {
                    self.answer(request, work(), scope, waiting);
                    waiting.fetch_sub(1, Ordering::Relaxed);
                };
                if waiting.fetch_add(1, Ordering::Relaxed) >= MOST_WAITING
                    || thread::Builder::new().spawn_scoped(scope, finish).is_err()
                {
                    waiting.fetch_sub(1, Ordering::Relaxed);
                    request.finish(Err(Errno::AGAIN));
                }
            }
            Err(Failure::Plain(errno)) => request.finish(Err(errno)),
            Err(Failure::Refused(refusal)) => {
                self.system.tell_refused(&self.program, &refusal);
                request.finish(Err(match refusal {
                    Refusal::Denied(_) => Errno::ACCESS,
                    Refusal::Limit { limit: Limit::WriteSize, .. } => Errno::DQUOT,
                    Refusal::Limit { .. } => Errno::NFILE,
                    Refusal::Failed { code, .. } => errno_of(code),
                    _ => Errno::PERM,
                }));
            }
        }
    }

    /// Sleeps a moment on behalf of `request`, and fails if that is no longer wanted.
    fn pause(&self, request: Request<'_>) -> Result<(), Errno> {
        thread::sleep(WAIT_INTERVAL);
        self.check_wanted(request)
    }

    fn check_wanted(&self, request: Request<'_>) -> Result<(), Errno> {
        if self.family.is_gone.load(Ordering::Relaxed) {
            Err(Errno::INTR)
        } else {
            request.check_waiting()
        }
    }
}

impl<'a> Broker<'a> {
    fn handle_asking(&mut self, request: Request<'a>, call: Call) -> Outcome<'a> {
        loop {
            let outcome = self.handle(request, call);
            let (Err(Failure::Refused(Refusal::Denied(denial))), Some(ask)) =
                (&outcome, &self.client.system.asker)
            else {
                return outcome;
            };
            let mut answer = ask(Some(&self.client.program), denial, self.version);
            loop {
                match (&mut answer).now_or_never() {
                    Some(true) => break,
                    Some(false) => return outcome,
                    None => self.client.pause(request)?,
                }
            }
        }
    }

    fn handle(&mut self, request: Request<'a>, call: Call) -> Outcome<'a> {
        let version = self.client.system.permissions.number();
        if std::mem::replace(&mut self.version, version) != version {
            // Landlock still allows what was granted when the child started.
            self.exact_floor.clear();
            self.reads = 0;
            self.renew_rules();
        } else if self.rules_made.elapsed() > RULES_LIFETIME {
            self.renew_rules();
        }
        match call {
            Call::Open { path, flags, mode } => self.open(request, path, flags, mode),
            Call::Run { path, flags } => self.run(request, path, flags),
            Call::MakeFolder { path, mode } => self.make_folder(request, path, mode),
            Call::MakeNode { path, mode } => self.make_node(request, path, mode),
            Call::Remove { path, flags } => self.remove(request, path, flags),
            Call::Rename { old, new, flags } => self.rename(request, old, new, flags),
            Call::HardLink { old, new, flags } => self.hard_link(request, old, new, flags),
            Call::SoftLink { target, path } => self.soft_link(request, target, path),
            Call::Truncate { path, length } => self.truncate(request, path, length),
            Call::Set { path, flags, attribute } => self.set(request, path, flags, attribute),
            Call::Socket { family, kind } => self.socket(family, kind),
            Call::Connect { socket, address, length } => {
                self.connect(request, socket, address, length)
            }
            Call::Bind { socket, address, length } => self.bind(request, socket, address, length),
            Call::Listen { socket, backlog } => self.listen(request, socket, backlog),
            Call::Signal { target } => self.signal(target),
        }
    }

    /// Landlock alone can judge reads if there is nothing on its floor that the policy would bar.
    fn count_read(&mut self) {
        self.reads += 1;
        if self.reads != READS_BEFORE_FLOOR {
            return;
        }
        let floor = &self.client.floor;
        let guarded = self.reach.guarded_settings(&self.rules);
        let is_exact = |(path, identity): &(PathBuf, Identity)| {
            let place = resolve(path);
            place.identity() == Some(*identity)
                && !guarded.iter().any(|file| file.starts_with(path))
                && self.reach.reads_all_below(&self.rules, &place)
        };
        if floor.iter().all(is_exact) {
            self.exact_floor = floor.iter().map(|(_, identity)| *identity).collect();
            self.shortcut.forget_folders();
        }
    }

    fn renew_rules(&mut self) {
        self.rules = Rules::new(&self.client.system);
        self.rules_made = Instant::now();
        self.shortcut = Shortcut::new(&self.rules);
    }

    /// Every judgment of `access` to a file passes here. A denial is checked with fresh rules, since a
    /// new file may have been given the inode of a denied one.
    fn judge<T>(
        &mut self,
        lookup: &Lookup,
        access: Access,
        allow: impl Fn(&Reach, &Rules<'_>) -> Result<T, Denial>,
    ) -> Result<T, Failure> {
        if let Ok(allowed) = allow(&self.reach, &self.rules) {
            return Ok(allowed);
        }
        if self.reach.is_optional(lookup, access) {
            return Err(Errno::ACCESS.into());
        }
        self.renew_rules();
        allow(&self.reach, &self.rules).map_err(|denial| Failure::Refused(denial.into()))
    }
}
