//! The process between the host and a child, which sees to it that nothing outlives the host.
//!
//! The keeper adopts whatever the child leaves behind, even a daemon in a session of its own. It ends
//! them all when it is told to, or when its socket from the host closes, as after `kill -9`.
//!
//! An embedder has no program of ours to run as a keeper, and forking is too slow. So the keeper is a
//! process in the host's own memory, and must not allocate, lock or panic. It also shares `errno` with
//! the thread that made it. Until the child has started that thread only waits, and afterwards the
//! keeper uses only `rustix`, which does not go through the C library.

use std::ffi::{CStr, c_int, c_void};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;
use std::{mem, ptr};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags, Shutdown, recv, send, shutdown};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::time::{ClockId, clock_gettime};

use super::family::Family;
use super::start::{Setup, Stage, check, child_main, close_range};
use crate::programs::plan::Exit;

/// Lists the children of whichever thread opens it.
pub(super) const CHILDREN: &CStr = c"/proc/thread-self/children";

/// For a few calls into libc, with room for the dynamic linker to resolve them.
const STACK_SIZE: usize = 256 * 1024;

/// Nothing announces an adoption, so while it is ending them the keeper looks this often.
const ENDING_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

/// Each process group is asked to end only once. Any beyond this many are just killed in the end.
const MOST_ASKED: usize = 1024;

/// The order to end them all. Any other is the number of a signal.
const END: u8 = 0;

/// What the keeper tells the host, each with a number.
const STARTED: i32 = 0;
const FAILED_STARTING: i32 = 1;
const FAILED_CONFINING: i32 = 2;
const EXITED_ALONE: i32 = 3;
const EXITED_BEFORE_OTHERS: i32 = 4;

/// The host's hold on a keeper. Dropping it ends the keeper's processes, and waits for that.
pub(super) struct Keeper {
    pid: Pid,
    pub(super) orders: Orders,
    _stack: Stack,
}

/// The host's end of the socket.
#[derive(Clone)]
pub(crate) struct Orders(Arc<OwnedFd>);

pub(super) enum News {
    Nothing,
    Exited(Exit),
    Gone,
}

struct Stack(Vec<u128>);

/// What the keeper reads until it has said whether the child started.
struct Start<'a> {
    setup: &'a Setup,
    family: &'a Family,
    child_stack: *mut c_void,
    host: RawFd,
    grace: Duration,
}

impl Stack {
    fn new() -> Stack {
        Stack(Vec::with_capacity(STACK_SIZE / size_of::<u128>()))
    }

    fn top(&mut self) -> *mut c_void {
        self.0.spare_capacity_mut().as_mut_ptr_range().end.cast()
    }
}

impl Orders {
    pub(crate) fn signal(&self, signal: Signal) {
        self.send(signal.as_raw() as u8);
    }

    pub(crate) fn end(&self) {
        self.send(END);
    }

    fn send(&self, order: u8) {
        // The socket may be full of signals, and closing it is an order that always arrives.
        let sent = send(&self.0, &[order], SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        if sent.is_err() && (order == END || i32::from(order) == libc::SIGKILL) {
            _ = shutdown(&self.0, Shutdown::Write);
        }
    }
}

impl Keeper {
    /// Returns once the child is running its program. The result must be dropped on this thread.
    pub(super) fn start(
        setup: Setup,
        grace: Duration,
        family: &Family,
    ) -> Result<Keeper, (Stage, Errno)> {
        let starting = |errno| (Stage::Starting, errno);
        let (ours, theirs) = super::channel().map_err(starting)?;
        let orders = Orders(Arc::new(ours));
        let mut stack = Stack::new();
        let mut child_stack = Stack::new();
        let host = theirs.as_raw_fd();
        let start = Start { setup: &setup, family, child_stack: child_stack.top(), host, grace };

        // SAFETY: `start`, what it points to and the child's stack are used only until the keeper
        // first writes or ends, which this waits for. The keeper's own stack lives until `Keeper` has
        // reaped it. Both are 16-byte aligned. Signals are blocked across the call and stay so in the
        // keeper, so none of the host's handlers runs there. Zeroes are a valid signal set.
        let pid = unsafe {
            let mut all = mem::zeroed();
            let mut before = mem::zeroed();
            libc::sigfillset(&raw mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
            // With no signal for its exit, an embedder that reaps its own children never sees it.
            let argument = (&raw const start).cast_mut().cast();
            let pid = check(libc::clone(keeper_main, stack.top(), libc::CLONE_VM, argument).into());
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
            pid.map_err(starting)?
        };
        let pid = Pid::from_raw(pid as i32).ok_or(starting(Errno::CHILD))?;
        let keeper = Keeper { pid, orders, _stack: stack };
        drop(theirs);
        match keeper.receive() {
            Some((STARTED, _)) => Ok(keeper),
            Some((FAILED_CONFINING, errno)) => {
                Err((Stage::Confining, Errno::from_raw_os_error(errno)))
            }
            Some((_, errno)) => Err(starting(Errno::from_raw_os_error(errno))),
            None => Err(starting(Errno::CHILD)),
        }
    }

    pub(super) fn news(&self, patience: Option<Duration>) -> News {
        let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
        let mut socket = [PollFd::new(&self.orders.0, PollFlags::IN)];
        if !matches!(poll(&mut socket, patience.as_ref()), Ok(1..)) {
            return News::Nothing;
        }
        let Some((kind, status)) = self.receive() else { return News::Gone };
        News::Exited(Exit {
            code: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
            signal: libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)),
            has_left_others: kind == EXITED_BEFORE_OTHERS,
        })
    }

    fn receive(&self) -> Option<(i32, i32)> {
        let mut message = [0; 8];
        loop {
            match recv(&self.orders.0, &mut message, RecvFlags::empty()) {
                // A keeper that ends with orders unread resets the socket, ahead of its last words.
                Err(Errno::INTR | Errno::CONNRESET) => {}
                Ok((1.., _)) => break,
                _ => return None,
            }
        }
        let message = i64::from_ne_bytes(message);
        Some(((message >> 32) as i32, message as i32))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.orders.end();
        let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
        _ = retry_on_intr(|| process::waitpid(Some(self.pid), any_kind));
    }
}

extern "C" fn keeper_main(start: *mut c_void) -> c_int {
    // SAFETY: `Keeper::start` passes a `Start`, and keeps it until it has been told something.
    let start = unsafe { &*start.cast::<Start<'_>>() };
    // SAFETY: This process has its own copy of the descriptor, and never closes it.
    let host = unsafe { BorrowedFd::borrow_raw(start.host) };
    match Keeping::begin(start, host) {
        Ok(keeping) => {
            tell(host, STARTED, 0);
            keeping.run();
        }
        Err((Stage::Starting, errno)) => tell(host, FAILED_STARTING, errno.raw_os_error()),
        Err((Stage::Confining, errno)) => tell(host, FAILED_CONFINING, errno.raw_os_error()),
    }
    0
}

fn tell(host: BorrowedFd<'_>, kind: i32, number: i32) {
    let message = i64::from(kind) << 32 | i64::from(number as u32);
    _ = send(host, &message.to_ne_bytes(), SendFlags::NOSIGNAL);
}

/// The keeper's own state, on its own stack.
struct Keeping<'a> {
    host: BorrowedFd<'a>,
    hears_host: bool,
    /// Readable when a child has ended.
    exits: OwnedFd,
    leader: Pid,
    has_leader: bool,
    grace: Duration,
    /// When to kill them, once they are being ended.
    deadline: Option<Duration>,
    asked: [Option<Pid>; MOST_ASKED],
}

impl<'a> Keeping<'a> {
    fn begin(start: &Start<'_>, host: BorrowedFd<'a>) -> Result<Keeping<'a>, (Stage, Errno)> {
        let starting = |errno| (Stage::Starting, errno);
        let own = process::getpid();
        start.family.set_keeper(own);
        // Neither a key pressed in the terminal nor `killall carrel` must take it with the host.
        _ = rustix::thread::set_name(c"keeper");
        process::setsid().map_err(starting)?;
        process::set_child_subreaper(Some(own)).map_err(starting)?;

        // SAFETY: The handlers and descriptors that these change are this process's own copies, and it
        // uses no descriptor afterwards but `host` and the new one. Zeroes are the default action, and
        // a valid signal set. With CLONE_VFORK this sleeps while the child uses `setup` and its stack.
        let (leader, exits) = unsafe {
            let default: libc::sigaction = mem::zeroed();
            for signal in 1..=libc::SIGRTMAX() {
                libc::sigaction(signal, &raw const default, ptr::null_mut());
            }
            let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
            let setup = ptr::from_ref(start.setup).cast_mut().cast();
            let leader = check(libc::clone(child_main, start.child_stack, flags, setup).into());
            close_range(0, start.host - 1);
            close_range(start.host + 1, RawFd::MAX);
            let mut exit = mem::zeroed();
            libc::sigaddset(&raw mut exit, libc::SIGCHLD);
            let exits = check(libc::signalfd(-1, &raw const exit, libc::SFD_NONBLOCK).into());
            (leader, exits.map(|exits| OwnedFd::from_raw_fd(exits as RawFd)))
        };
        let leader =
            Pid::from_raw(leader.map_err(starting)? as i32).ok_or(starting(Errno::CHILD))?;
        if let Some(failure) = start.setup.failure() {
            _ = process::waitpid(Some(leader), WaitOptions::empty());
            return Err(failure);
        }
        _ = process::chdir(c"/");
        Ok(Keeping {
            host,
            hears_host: true,
            exits: exits.map_err(starting)?,
            leader,
            has_leader: true,
            grace: start.grace,
            deadline: None,
            asked: [None; MOST_ASKED],
        })
    }

    fn run(mut self) {
        while self.reap() {
            match self.deadline {
                None => {}
                Some(deadline) if now() < deadline => self.ask_to_end(),
                Some(_) if self.kill_all() => {}
                Some(_) => return,
            }
            let mut sources = [self.exits.as_fd(), self.host]
                .map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
            let sources = &mut sources[..1 + usize::from(self.hears_host)];
            _ = poll(sources, self.deadline.map(|_| &ENDING_INTERVAL));
            _ = rustix::io::read(&self.exits, &mut [0; size_of::<libc::signalfd_siginfo>()]);
            self.obey();
        }
    }

    /// Reaps those that have ended, and says whether any are left.
    fn reap(&mut self) -> bool {
        let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(libc::__WALL as u32);
        let mut status = None;
        let has_others = loop {
            match process::wait(options) {
                Ok(Some((pid, exit))) if pid == self.leader && self.has_leader => {
                    self.has_leader = false;
                    status = Some(exit.as_raw());
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(_) => break false,
            }
        };
        if let Some(status) = status {
            tell(self.host, if has_others { EXITED_BEFORE_OTHERS } else { EXITED_ALONE }, status);
        }
        has_others
    }

    fn obey(&mut self) {
        while self.hears_host {
            let mut order = [END];
            match recv(self.host, &mut order, RecvFlags::DONTWAIT) {
                Err(Errno::AGAIN | Errno::INTR) => return,
                Ok((1.., _)) => {}
                _ => self.hears_host = false,
            }
            match Signal::from_named_raw(order[0].into()) {
                None => self.deadline = self.deadline.or(Some(now().saturating_add(self.grace))),
                Some(Signal::KILL) => self.deadline = Some(Duration::ZERO),
                Some(signal) => {
                    // The group's number is certain to be its own only while it has a child of ours.
                    let mut has_member = self.has_leader;
                    each_child(|_, group| has_member |= group == self.leader);
                    if has_member {
                        _ = process::kill_process_group(self.leader, signal);
                    }
                }
            }
        }
    }

    fn ask_to_end(&mut self) {
        let mut ask = |group: Pid| {
            let place = self.asked.iter_mut().find(|it| it.is_none_or(|asked| asked == group));
            if let Some(place @ None) = place {
                *place = Some(group);
                _ = process::kill_process_group(group, Signal::TERM);
                _ = process::kill_process_group(group, Signal::CONT);
            }
        };
        if self.has_leader {
            ask(self.leader);
        }
        each_child(|_, group| ask(group));
    }

    /// Their children are then adopted, and killed in the next round. Says whether any could be found.
    fn kill_all(&self) -> bool {
        if self.has_leader {
            _ = process::kill_process_group(self.leader, Signal::KILL);
        }
        let is_listed = each_child(|child, group| {
            _ = process::kill_process_group(group, Signal::KILL);
            _ = process::kill_process(child, Signal::KILL);
        });
        is_listed || self.has_leader
    }
}

/// Visits the keeper's children, each with its process group, which is in a session below the keeper.
/// Says whether the kernel lists them.
fn each_child(mut visit: impl FnMut(Pid, Pid)) -> bool {
    let Ok(list) = rustix::fs::open(CHILDREN, OFlags::RDONLY, Mode::empty()) else { return false };
    let mut piece = [0; 4096];
    let mut number: i32 = 0;
    while let Ok(length @ 1..) = rustix::io::read(&list, &mut piece) {
        for byte in piece.iter().take(length) {
            if byte.is_ascii_digit() {
                number = number.saturating_mul(10).saturating_add((byte - b'0').into());
            } else if let Some(child) = Pid::from_raw(mem::take(&mut number))
                && let Ok(group) = process::getpgid(Some(child))
            {
                visit(child, group);
            }
        }
    }
    true
}

fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or(Duration::MAX)
}
