//! Receiving a child's stopped calls from the kernel, reading their arguments, and answering them.

use std::ffi::{OsString, c_void};
use std::io::IoSliceMut;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use crate::policy::files::LONGEST_PATH;
use crate::programs::linux::calls::{self, Call};
use crate::programs::linux::filter::kernel_release;
use crate::programs::linux::start::check;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the broker runs on the core that the child has just left.
const SAME_CORE: usize = 1;

/// Most paths are shorter, and no page is.
const TEXT_PIECE: u64 = 256;

/// From this version on, a wait for the next call also ends when no process is left to make one.
const NOTICES_THE_END: (u32, u32) = (6, 11);

pub(super) struct Listener {
    descriptor: OwnedFd,
    must_poll: bool,
}

/// One stopped call. Its thread sleeps until it is answered.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    listener: &'a Listener,
    id: u64,
    pub(super) thread: i32,
}

pub(super) enum Received<'a> {
    Call(Request<'a>, Option<Call>),
    Nothing,
    /// No process has the filter any more.
    End,
}

impl Listener {
    /// Waits for the child to send it, and gives `None` if the child failed before that.
    pub(super) fn from_child(socket: OwnedFd) -> Option<Listener> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags))
            .ok()?;
        let RecvAncillaryMessage::ScmRights(mut sent) = control.drain().next()? else {
            return None;
        };
        let descriptor = sent.next()?;
        // SAFETY: This request takes a number. Before Linux 6.6 it fails, and calls are only slower.
        unsafe {
            libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SAME_CORE)
        };
        Some(Listener { descriptor, must_poll: kernel_release() < NOTICES_THE_END })
    }

    pub(super) fn receive(&self) -> Received<'_> {
        if self.must_poll && self.has_ended(None) {
            return Received::End;
        }
        // SAFETY: Zeroes are a valid notification, and the one that the kernel asks for.
        let mut stopped: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: That is what this request fills in.
        if unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut stopped) }.is_err() {
            let has_ended = self.has_ended(Some(&Timespec::default()));
            return if has_ended { Received::End } else { Received::Nothing };
        }
        let request = Request { listener: self, id: stopped.id, thread: stopped.pid as i32 };
        Received::Call(request, calls::decode(stopped.data.nr.into(), &stopped.data.args))
    }

    /// Waits for a call or for the end, and says which came.
    fn has_ended(&self, patience: Option<&Timespec>) -> bool {
        let mut source = [PollFd::new(&self.descriptor, PollFlags::IN)];
        _ = retry_on_intr(|| poll(&mut source, patience));
        source[0].revents().contains(PollFlags::HUP)
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` takes.
    unsafe fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        let argument = std::ptr::from_mut(argument);
        // SAFETY: The caller vouches for the type, and the reference for the memory.
        let call = || unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, argument) };
        retry_on_intr(|| check(call().into()))?;
        Ok(())
    }
}

impl Request<'_> {
    /// Fails if the thread has been killed or interrupted. Its id may then be another's, and so may
    /// whatever was read by that id.
    pub(super) fn check_waiting(&self) -> Result<(), Errno> {
        // SAFETY: This request takes the id.
        unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }
    }

    pub(super) fn finish(&self, result: Result<(), Errno>) {
        self.respond(result.err().map_or(0, |errno| -errno.raw_os_error()), 0);
    }

    /// Lets the kernel make the call. The child can change any memory and descriptor before it does.
    pub(super) fn resume(&self) {
        self.respond(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    /// Makes a copy of `file` the result of the call.
    pub(super) fn give(&self, file: &OwnedFd, closes_on_exec: bool) {
        let mut gift = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: That is what this request takes.
        let given = unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift) };
        if let Err(errno) = given {
            self.finish(Err(errno));
        }
    }

    fn respond(&self, error: i32, flags: u32) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags };
        // SAFETY: That is what this request takes. It fails only if nobody waits any more.
        _ = unsafe { self.listener.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Fills `buffer` from the child's memory.
    pub(super) fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let theirs = libc::iovec { iov_base: address as *mut c_void, iov_len: buffer.len() };
        // SAFETY: The kernel writes only to `buffer`, and checks the address in the other process.
        let count = unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) };
        if check(count as _)? as usize == buffer.len() { Ok(()) } else { Err(Errno::FAULT) }
    }

    /// Copies a path out of the child's memory. Only the copy is ever used.
    pub(super) fn read_path(&self, mut address: u64) -> Result<PathBuf, Errno> {
        let mut path = Vec::new();
        while path.len() < LONGEST_PATH {
            let mut piece = [0; TEXT_PIECE as usize];
            let piece = &mut piece[..(TEXT_PIECE - address % TEXT_PIECE) as usize];
            self.read(address, piece)?;
            let end = piece.iter().position(|byte| *byte == 0);
            path.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(path).into());
            }
            address = address.wrapping_add(piece.len() as u64);
        }
        Err(Errno::NAMETOOLONG)
    }
}
