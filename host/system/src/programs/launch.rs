//! Starting a child on Linux.
//!
//! The child must take on its Landlock rules and seccomp filter between its creation and `exec`,
//! and the standard library has no good way to do that. `pre_exec` forks, which copies the mappings
//! of thousands of instances while every session waits. Confining a thread of the host and spawning
//! from it would put that thread in the child's domain, where the child could trace it. So this does
//! what `posix_spawn` does, with one more step.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

use rustix::io::{fcntl_dupfd_cloexec, retry_on_intr};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tempfile::TempDir;

use super::{Confinement, landlock, seccomp};
use crate::policy::programs::Command;
use crate::{Allowed, System};

/// For a few calls into libc, with room for the dynamic linker to resolve them.
const STACK_SIZE: usize = 256 * 1024;

/// What must be made before the child, and last as long as it does.
#[derive(Default)]
pub(super) struct Prepared {
    ruleset: Option<OwnedFd>,
    filter: Vec<libc::sock_filter>,
    /// Replaces `TMPDIR`, unless the extension chose that itself.
    tmpdir: Option<String>,
    _scratch: Option<TempDir>,
}

pub(super) fn prepare(system: &System, command: &Allowed<Command>) -> io::Result<Prepared> {
    if !Confinement::new(system.config.confine_children).binds_files() {
        return Ok(Prepared::default());
    }
    // Many programs need temporary files, and the shared folder for them holds other people's.
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let scratch =
        tempfile::Builder::new().prefix("carrel-child-").permissions(private).tempdir()?;
    let own = command.variables.get("TMPDIR");
    let is_chosen = own.is_some() && own != system.environment.variable("TMPDIR").as_ref();
    let tmpdir = (!is_chosen).then(|| scratch.path().to_string_lossy().into_owned());
    let ruleset = landlock::ruleset(system, &command.file, scratch.path())?;
    let has_network = system.permissions.ports().is_none_or(|ports| !ports.is_empty());
    let filter = seccomp::filter(has_network)?;
    Ok(Prepared { ruleset: Some(ruleset), filter, tmpdir, _scratch: Some(scratch) })
}

/// All that the child reads, made beforehand because it may not allocate.
struct ChildSetup {
    file: CString,
    cwd: CString,
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    streams: [RawFd; 3],
    ruleset: Option<RawFd>,
    /// Applied along with the ruleset.
    filter: libc::sock_fprog,
    last_signal: c_int,
    errno: AtomicI32,
}

/// Starts the leader of a new session and process group, which is killed if the calling thread
/// ends first. The caller reaps it.
pub(super) fn launch(
    command: &Allowed<Command>,
    prepared: &mut Prepared,
    streams: [OwnedFd; 3],
) -> io::Result<Pid> {
    // Above the standard streams, so that putting one in place cannot close another.
    let [input, out, err] = streams.map(|stream| fcntl_dupfd_cloexec(stream, 3));
    let streams = [input?, out?, err?];
    let ruleset = prepared.ruleset.take();
    let arguments = command.arguments.iter().map(|argument| CString::new(argument.as_str()));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let mut variables = command.variables.clone();
    variables.extend(prepared.tmpdir.take().map(|folder| ("TMPDIR".to_owned(), folder)));
    let variables = variables.iter().map(|(name, value)| CString::new(format!("{name}={value}")));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let pointers =
        |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
    let setup = ChildSetup {
        file: CString::new(command.file.as_os_str().as_bytes())?,
        cwd: CString::new(command.cwd.as_os_str().as_bytes())?,
        arguments: pointers(&arguments),
        variables: pointers(&variables),
        streams: streams.each_ref().map(AsRawFd::as_raw_fd),
        ruleset: ruleset.as_ref().map(AsRawFd::as_raw_fd),
        filter: libc::sock_fprog {
            len: u16::try_from(prepared.filter.len()).map_err(io::Error::other)?,
            filter: prepared.filter.as_mut_ptr(),
        },
        last_signal: libc::SIGRTMAX(),
        errno: AtomicI32::new(0),
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_SIZE / size_of::<u128>());
    let stack_top = stack.spare_capacity_mut().as_mut_ptr_range().end;

    // SAFETY: With CLONE_VFORK this thread sleeps until the child has called `exec` or ended, so
    // `setup`, what it points to and the stack outlive the child's use of them, and nothing else
    // uses this thread's locals meanwhile. The stack is 16-byte aligned. Signals are blocked across
    // the call, so that none of the host's handlers runs in the child. Zeroes are a valid sigset.
    let (pid, error) = unsafe {
        let mut all = mem::zeroed();
        let mut before = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let pid =
            libc::clone(child_main, stack_top.cast(), flags, (&raw const setup).cast_mut().cast());
        let error = io::Error::last_os_error();
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
        (pid, error)
    };
    let pid = Pid::from_raw(pid.max(0)).ok_or(error)?;
    match setup.errno.load(Ordering::SeqCst) {
        0 => Ok(pid),
        errno => {
            _ = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED));
            Err(io::Error::from_raw_os_error(errno))
        }
    }
}

/// Runs in the child, in the host's memory: it must not allocate, lock or panic.
extern "C" fn child_main(setup: *mut c_void) -> c_int {
    const ON: libc::c_ulong = 1;
    const UNUSED: libc::c_ulong = 0;

    // SAFETY: `launch` passes its `ChildSetup`, whose strings, filter and null-ended arrays stay alive.
    // Each call is a plain system call on those or on locals, and the descriptors, signal handlers
    // and working folder that they change are the child's own copies. A zeroed sigaction is SIG_DFL.
    unsafe {
        let setup = &*setup.cast::<ChildSetup>();
        let default: libc::sigaction = mem::zeroed();
        for signal in 1..=setup.last_signal {
            libc::sigaction(signal, &raw const default, ptr::null_mut());
        }
        let confine = |ruleset: RawFd| {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, ON, UNUSED, UNUSED, UNUSED) == 0
                && libc::syscall(
                    libc::SYS_landlock_restrict_self,
                    libc::c_long::from(ruleset),
                    UNUSED,
                ) == 0
                && libc::prctl(
                    libc::PR_SET_SECCOMP,
                    libc::c_ulong::from(libc::SECCOMP_MODE_FILTER),
                    &raw const setup.filter,
                ) == 0
        };
        // A session of its own also keeps the child off the user's terminal.
        let is_ready = libc::setsid() >= 0
            && setup.ruleset.is_none_or(confine)
            && libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) == 0
            && (0..).zip(setup.streams).all(|(number, stream)| libc::dup2(stream, number) >= 0)
            && libc::chdir(setup.cwd.as_ptr()) == 0;
        if is_ready {
            // An embedder may have descriptors that are not close-on-exec. Every kernel with
            // Landlock has this call.
            libc::syscall(
                libc::SYS_close_range,
                3 as libc::c_ulong,
                libc::c_ulong::from(u32::MAX),
                UNUSED,
            );
            libc::sigprocmask(libc::SIG_SETMASK, &raw const default.sa_mask, ptr::null_mut());
            libc::execve(setup.file.as_ptr(), setup.arguments.as_ptr(), setup.variables.as_ptr());
        }
        setup.errno.store(*libc::__errno_location(), Ordering::SeqCst);
        libc::_exit(127)
    }
}
