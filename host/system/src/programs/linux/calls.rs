//! The system calls at which a child is stopped, and what their arguments mean.

use std::ffi::c_long;

use libc::AT_FDCWD;

/// A path in the child's memory, and the descriptor of the folder from which it starts. With no
/// address it stands for the descriptor itself.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub(super) descriptor: i32,
    pub(super) address: u64,
}

/// How the two times of a file are laid out.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only older calls have them"))]
pub(super) enum Precision {
    Seconds,
    Microseconds,
    Nanoseconds,
}

#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Mode(u32),
    Owner { user: u32, group: u32 },
    Times { address: u64, precision: Precision },
}

#[derive(Clone, Copy)]
pub(super) enum Call {
    Open { path: At, flags: i32, mode: u32 },
    Run { path: At, flags: i32 },
    MakeFolder { path: At, mode: u32 },
    MakeNode { path: At, mode: u32 },
    Remove { path: At, flags: i32 },
    Rename { old: At, new: At, flags: u32 },
    HardLink { old: At, new: At, flags: i32 },
    SoftLink { target: u64, path: At },
    Truncate { path: At, length: u64 },
    Set { path: At, flags: i32, attribute: Attribute },
    Socket { family: i32, kind: i32 },
    Connect { socket: i32, address: u64, length: usize },
    Bind { socket: i32, address: u64, length: usize },
    Listen { socket: i32, backlog: i32 },
    Signal { target: i32 },
}

type Row = (c_long, fn(&[u64; 6]) -> Call);

fn at(descriptor: u64, address: u64) -> At {
    At { descriptor: descriptor as i32, address }
}

fn here(address: u64) -> At {
    At { descriptor: AT_FDCWD, address }
}

fn set(path: At, flags: u64, attribute: Attribute) -> Call {
    Call::Set { path, flags: flags as i32, attribute }
}

fn owner(user: u64, group: u64) -> Attribute {
    Attribute::Owner { user: user as u32, group: group as u32 }
}

fn times(address: u64, precision: Precision) -> Attribute {
    Attribute::Times { address, precision }
}

/// The calls that open, and which argument holds their flags.
pub(super) const OPENING: &[(c_long, usize)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

const COMMON: &[Row] = &[
    (libc::SYS_openat, |a| Call::Open {
        path: at(a[0], a[1]),
        flags: a[2] as i32,
        mode: a[3] as u32,
    }),
    (libc::SYS_execve, |a| Call::Run { path: here(a[0]), flags: 0 }),
    (libc::SYS_execveat, |a| Call::Run { path: at(a[0], a[1]), flags: a[4] as i32 }),
    (libc::SYS_mkdirat, |a| Call::MakeFolder { path: at(a[0], a[1]), mode: a[2] as u32 }),
    (libc::SYS_mknodat, |a| Call::MakeNode { path: at(a[0], a[1]), mode: a[2] as u32 }),
    (libc::SYS_unlinkat, |a| Call::Remove { path: at(a[0], a[1]), flags: a[2] as i32 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, |a| Call::Rename { old: at(a[0], a[1]), new: at(a[2], a[3]), flags: 0 }),
    // The C library has no name for it on this processor.
    #[cfg(target_arch = "aarch64")]
    (38, |a| Call::Rename { old: at(a[0], a[1]), new: at(a[2], a[3]), flags: 0 }),
    (libc::SYS_renameat2, |a| Call::Rename {
        old: at(a[0], a[1]),
        new: at(a[2], a[3]),
        flags: a[4] as u32,
    }),
    (libc::SYS_linkat, |a| Call::HardLink {
        old: at(a[0], a[1]),
        new: at(a[2], a[3]),
        flags: a[4] as i32,
    }),
    (libc::SYS_symlinkat, |a| Call::SoftLink { target: a[0], path: at(a[1], a[2]) }),
    (libc::SYS_truncate, |a| Call::Truncate { path: here(a[0]), length: a[1] }),
    (libc::SYS_fchmod, |a| set(at(a[0], 0), 0, Attribute::Mode(a[1] as u32))),
    (libc::SYS_fchmodat, |a| set(at(a[0], a[1]), 0, Attribute::Mode(a[2] as u32))),
    (libc::SYS_fchown, |a| set(at(a[0], 0), 0, owner(a[1], a[2]))),
    (libc::SYS_fchownat, |a| set(at(a[0], a[1]), a[4], owner(a[2], a[3]))),
    (libc::SYS_utimensat, |a| set(at(a[0], a[1]), a[3], times(a[2], Precision::Nanoseconds))),
    (libc::SYS_socket, |a| Call::Socket { family: a[0] as i32, kind: a[1] as i32 }),
    (libc::SYS_connect, |a| Call::Connect {
        socket: a[0] as i32,
        address: a[1],
        length: a[2] as u32 as usize,
    }),
    (libc::SYS_bind, |a| Call::Bind {
        socket: a[0] as i32,
        address: a[1],
        length: a[2] as u32 as usize,
    }),
    (libc::SYS_listen, |a| Call::Listen { socket: a[0] as i32, backlog: a[1] as i32 }),
];

/// The forms that newer processors never had.
#[cfg(target_arch = "x86_64")]
const OLDER: &[Row] = &[
    (libc::SYS_open, |a| Call::Open { path: here(a[0]), flags: a[1] as i32, mode: a[2] as u32 }),
    (libc::SYS_creat, |a| {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
        Call::Open { path: here(a[0]), flags, mode: a[1] as u32 }
    }),
    (libc::SYS_mkdir, |a| Call::MakeFolder { path: here(a[0]), mode: a[1] as u32 }),
    (libc::SYS_mknod, |a| Call::MakeNode { path: here(a[0]), mode: a[1] as u32 }),
    (libc::SYS_unlink, |a| Call::Remove { path: here(a[0]), flags: 0 }),
    (libc::SYS_rmdir, |a| Call::Remove { path: here(a[0]), flags: libc::AT_REMOVEDIR }),
    (libc::SYS_rename, |a| Call::Rename { old: here(a[0]), new: here(a[1]), flags: 0 }),
    (libc::SYS_link, |a| Call::HardLink { old: here(a[0]), new: here(a[1]), flags: 0 }),
    (libc::SYS_symlink, |a| Call::SoftLink { target: a[0], path: here(a[1]) }),
    (libc::SYS_chmod, |a| set(here(a[0]), 0, Attribute::Mode(a[1] as u32))),
    (libc::SYS_chown, |a| set(here(a[0]), 0, owner(a[1], a[2]))),
    (libc::SYS_lchown, |a| set(here(a[0]), libc::AT_SYMLINK_NOFOLLOW as u64, owner(a[1], a[2]))),
    (libc::SYS_utime, |a| set(here(a[0]), 0, times(a[1], Precision::Seconds))),
    (libc::SYS_utimes, |a| set(here(a[0]), 0, times(a[1], Precision::Microseconds))),
    (libc::SYS_futimesat, |a| set(at(a[0], a[1]), 0, times(a[2], Precision::Microseconds))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[Row] = &[];

/// Each takes its target first. They are stopped only where Landlock does not judge them.
pub(super) const SIGNALLING: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

pub(super) fn brokered() -> impl Iterator<Item = c_long> {
    COMMON.iter().chain(OLDER).map(|(number, _)| *number)
}

pub(super) fn decode(number: c_long, arguments: &[u64; 6]) -> Option<Call> {
    match COMMON.iter().chain(OLDER).find(|(known, _)| *known == number) {
        Some((_, decode)) => Some(decode(arguments)),
        None => {
            SIGNALLING.contains(&number).then_some(Call::Signal { target: arguments[0] as i32 })
        }
    }
}
