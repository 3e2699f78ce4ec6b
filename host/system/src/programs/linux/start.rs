//! What the child does between its creation and `exec`.
//!
//! The standard library has no good way to confine a process in that gap. `pre_exec` forks, which
//! copies the mappings of thousands of instances while every session waits. So this does what
//! `posix_spawn` does, with more steps.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int, c_long, c_ulong, c_void};
use std::io::{self, IoSlice};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{self, Resource, Rlimit, Signal};
use rustix::thread::{self, CapabilitySet};

use crate::Allowed;
use crate::policy::programs::Command;

/// The first descriptor after the standard streams.
const FIRST_FREE: RawFd = 3;

/// All that the child reads, made beforehand because it may not allocate.
pub(super) struct Setup {
    file: CString,
    cwd: CString,
    arguments: Texts,
    variables: Texts,
    streams: [OwnedFd; 3],
    pub(super) sandbox: Option<Sandbox>,
    errno: AtomicI32,
    is_confining: AtomicBool,
}

pub(super) struct Sandbox {
    pub(super) ruleset: OwnedFd,
    pub(super) filter: Vec<libc::sock_filter>,
    /// Where to send the descriptor on which stopped calls arrive.
    pub(super) broker: OwnedFd,
    /// The `cgroup.procs` of the group to join.
    pub(super) cgroup: Option<OwnedFd>,
    pub(super) limits: Vec<(Resource, u64)>,
}

/// What the child was doing when it failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Starting,
    Confining,
}

/// Strings, and the null-ended array of them that `execve` takes.
struct Texts {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Texts {
    fn new(texts: impl Iterator<Item = String>) -> io::Result<Texts> {
        let owned = texts.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Ok(Texts { pointers, _owned: owned })
    }
}

pub(super) fn above_streams(descriptor: OwnedFd) -> Result<OwnedFd, Errno> {
    if descriptor.as_raw_fd() >= FIRST_FREE {
        return Ok(descriptor);
    }
    fcntl_dupfd_cloexec(descriptor, FIRST_FREE)
}

impl Setup {
    pub(super) fn new(
        command: &Allowed<Command>,
        variables: &BTreeMap<String, String>,
        streams: [OwnedFd; 3],
    ) -> io::Result<Setup> {
        let [input, out, err] = streams.map(above_streams);
        Ok(Setup {
            file: CString::new(command.file.as_os_str().as_bytes())?,
            cwd: CString::new(command.cwd.as_os_str().as_bytes())?,
            arguments: Texts::new(command.arguments.iter().cloned())?,
            variables: Texts::new(variables.iter().map(|(name, value)| format!("{name}={value}")))?,
            streams: [input?, out?, err?],
            sandbox: None,
            errno: AtomicI32::new(0),
            is_confining: AtomicBool::new(false),
        })
    }

    /// Why the child did not get as far as its program, once it has ended or called `exec`.
    pub(super) fn failure(&self) -> Option<(Stage, Errno)> {
        let is_confining = self.is_confining.load(Ordering::SeqCst);
        let stage = if is_confining { Stage::Confining } else { Stage::Starting };
        let errno = self.errno.load(Ordering::SeqCst);
        (errno != 0).then(|| (stage, Errno::from_raw_os_error(errno)))
    }

    /// Returns only if it fails.
    fn become_program(&self) -> Result<(), Errno> {
        // A session of its own also keeps the child off the user's terminal.
        process::setsid()?;
        process::chdir(&*self.cwd)?;
        if let Some(sandbox) = &self.sandbox {
            self.is_confining.store(true, Ordering::SeqCst);
            sandbox.enter()?;
            self.is_confining.store(false, Ordering::SeqCst);
        }
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // SAFETY: The descriptors and the signal mask that these change are the child's own copies,
        // and zeroes are an empty signal set. The strings and null-ended arrays belong to `self`.
        unsafe {
            for (number, stream) in (0..).zip(&self.streams) {
                check(libc::dup2(stream.as_raw_fd(), number).into())?;
            }
            // An embedder may have descriptors that are not close-on-exec.
            close_range(FIRST_FREE, RawFd::MAX);
            let none: libc::sigset_t = mem::zeroed();
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
            let arguments = self.arguments.pointers.as_ptr();
            check(
                libc::execve(self.file.as_ptr(), arguments, self.variables.pointers.as_ptr())
                    .into(),
            )?;
        }
        Ok(())
    }
}

impl Sandbox {
    fn enter(&self) -> Result<(), Errno> {
        if let Some(members) = &self.cgroup {
            rustix::io::write(members, b"0")?;
        }
        for &(resource, most) in &self.limits {
            let most = process::getrlimit(resource).current.map_or(most, |now| now.min(most));
            process::setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
        }
        // Root keeps its way into other users' folders, as for a project mounted in a container.
        let mut capabilities = thread::capabilities(None)?;
        capabilities.permitted &= CapabilitySet::DAC_OVERRIDE;
        capabilities.effective &= CapabilitySet::DAC_OVERRIDE;
        capabilities.inheritable = CapabilitySet::empty();
        thread::set_capabilities(None, capabilities)?;
        thread::set_no_new_privs(true)?;
        let ruleset = c_long::from(self.ruleset.as_raw_fd());
        // SAFETY: The call takes a descriptor and flags, and touches no memory.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0 as c_ulong) })?;

        // Without this flag of Linux 5.19, a signal could interrupt a call that the broker has made.
        let listener = match self.install_filter(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
            Err(Errno::INVAL) => self.install_filter(0),
            installed => installed,
        };
        send_descriptor(self.broker.as_fd(), listener?.as_fd())
    }

    fn install_filter(&self, flags: c_ulong) -> Result<OwnedFd, Errno> {
        let program = libc::sock_fprog {
            len: u16::try_from(self.filter.len()).map_err(|_| Errno::TOOBIG)?,
            filter: self.filter.as_ptr().cast_mut(),
        };
        // Older kernels would otherwise slow the child down against side channels of its own making.
        let flags =
            flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let mode = c_ulong::from(libc::SECCOMP_SET_MODE_FILTER);
        // SAFETY: The kernel only reads the filter, and gives a new descriptor that nothing else owns.
        unsafe {
            let listener =
                check(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
            Ok(OwnedFd::from_raw_fd(listener as RawFd))
        }
    }
}

fn send_descriptor(socket: BorrowedFd<'_>, descriptor: BorrowedFd<'_>) -> Result<(), Errno> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = [descriptor];
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL).map(drop)
}

/// The result of a call into the C library, or its error.
pub(super) fn check(result: c_long) -> Result<c_long, Errno> {
    if result >= 0 {
        return Ok(result);
    }
    Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
}

/// # Safety
///
/// Nothing in this process may use the descriptors from `first` to `last` afterwards.
pub(super) unsafe fn close_range(first: RawFd, last: RawFd) {
    // SAFETY: The caller gives the descriptors up, and the calls touch no memory.
    unsafe {
        let range = [first, last, 0].map(c_long::from);
        if first <= last && libc::syscall(libc::SYS_close_range, range[0], range[1], range[2]) < 0 {
            // Before Linux 5.9.
            let most = process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
            for descriptor in first..=last.min(RawFd::try_from(most).unwrap_or(RawFd::MAX)) {
                libc::close(descriptor);
            }
        }
    }
}

/// Runs in the child, in the host's memory: it must not allocate, lock or panic.
pub(super) extern "C" fn child_main(setup: *mut c_void) -> c_int {
    // SAFETY: The keeper passes a `Setup`, and sleeps until this has called `exec` or ended.
    let setup = unsafe { &*setup.cast::<Setup>() };
    if let Err(errno) = setup.become_program() {
        setup.errno.store(errno.raw_os_error(), Ordering::SeqCst);
    }
    127
}
