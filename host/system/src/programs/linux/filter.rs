//! Which system calls a child may make, which it may not, and at which it is stopped for the broker.
//!
//! The filter is a classic BPF program with one register, made of blocks that each end in a verdict.

use std::ffi::{c_int, c_long};
use std::mem::offset_of;

use libc::{seccomp_data, sock_filter};

use super::calls::{self, OPENING, SIGNALLING};

type Block = Vec<sock_filter>;

/// Tracing, the user's keys in the kernel, kernel programs, other views of the machine, and the memory
/// and queues that any process can find by a number.
const REFUSED: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_tree,
    libc::SYS_pivot_root,
    libc::SYS_umount2,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];

/// These keep their orders in memory, where a filter cannot read them. Programs that find them
/// missing use the older calls.
const HIDDEN: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
];

/// Extended attributes hold access lists, and the mark of a file's maker. Programs do without them,
/// as they do on a file system that has none.
const SETTING_ATTRIBUTES: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// The requests that change a file through a descriptor that was opened only to read it:
/// `FS_IOC_SETFLAGS`, `FS_IOC_SETVERSION` and its ext4 form, `FS_IOC_FSSETXATTR`,
/// `FS_IOC_ENABLE_VERITY` and `FS_IOC_SET_ENCRYPTION_POLICY`.
const CHANGING_FILES: &[u32] =
    &[0x4008_6602, 0x4008_7602, 0x4008_6604, 0x401c_5820, 0x4080_6685, 0x800c_6613];

/// The requests that name a process to be signalled: `FIOSETOWN` and `SIOCSPGRP`.
const NAMING_OWNERS: &[u32] = &[0x8901, 0x8902];
/// The same for `fcntl`: `F_SETOWN` and `F_SETOWN_EX`.
const SETTING_OWNERS: &[u32] = &[8, 15];

/// The socket options, by their level, that send packets by way of a host which was never judged.
const ROUTING: &[(c_int, &[u32])] = &[
    (libc::IPPROTO_IP, &[libc::IP_OPTIONS as u32]),
    (libc::IPPROTO_IPV6, &[libc::IPV6_RTHDR as u32, libc::IPV6_2292PKTOPTIONS as u32]),
];

/// Calls from this one on have not been thought through, and several of them change files. Programs
/// take them to be missing, as they are before Linux 6.5. The calls of the x32 interface are higher
/// still.
const FIRST_UNKNOWN: u32 = 451;

/// The calls that send, and which argument holds their flags.
const SENDING: &[(c_long, usize)] =
    &[(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];

const NEW_NAMESPACES: c_int = libc::CLONE_NEWCGROUP
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWUSER
    | libc::CLONE_NEWUTS;

/// The rest of a socket's type is flags, such as `SOCK_CLOEXEC`.
pub(super) const SOCKET_KIND: u32 = 0xf;

/// The kernel's `AUDIT_ARCH_*` for this processor. All of these are little-endian.
pub(super) const ARCHITECTURE: Option<u32> = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => Some(0xc000_003e),
    b"aarch64" => Some(0xc000_00b7),
    b"riscv64" => Some(0xc000_00f3),
    _ => None,
};

/// The first Linux that can give a child a descriptor as the result of its call.
pub(super) const OLDEST_KERNEL: (u32, u32) = (5, 14);

/// The first two numbers of the running kernel's version.
pub(super) fn kernel_release() -> (u32, u32) {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let mut numbers =
        release.split(|c: char| !c.is_ascii_digit()).map(|it| it.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

pub(super) fn build(landlock_scopes_signals: bool) -> Vec<sock_filter> {
    // A 32-bit program has other numbers for the same calls.
    let mut native = when(ARCHITECTURE.unwrap_or(0), verdict(libc::SECCOMP_RET_KILL_PROCESS));
    (native[0].jt, native[0].jf) = (native[0].jf, 0);
    let mut blocks = vec![load(offset_of!(seccomp_data, arch)), native];
    blocks.push(load(offset_of!(seccomp_data, nr)));
    blocks.push(branch(libc::BPF_JGE, FIRST_UNKNOWN, fail(libc::ENOSYS)));
    let mut on = |call: c_long, block: Block| blocks.push(when(call as u32, block));

    // A descriptor that only names a file shows no more than `stat` does.
    for &(call, flags) in OPENING {
        on(call, [argument(flags), when_any(libc::O_PATH as u32, allow()), stop()].concat());
    }
    on(libc::SYS_socket, sockets());
    // A datagram socket can send to any address, with no `connect` for the broker to judge.
    let pairs = [libc::SOCK_STREAM, libc::SOCK_SEQPACKET].map(|kind| when(kind as u32, allow()));
    let unix =
        when(libc::AF_UNIX as u32, [socket_kind(), pairs.concat(), fail(libc::EACCES)].concat());
    on(libc::SYS_socketpair, [argument(0), unix, fail(libc::EACCES)].concat());
    for call in calls::brokered() {
        on(call, stop());
    }
    for &(call, flags) in SENDING {
        on(call, without_flags(flags, libc::MSG_FASTOPEN, libc::EOPNOTSUPP));
    }
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        on(call, without_flags(0, NEW_NAMESPACES, libc::EPERM));
    }
    let levels = ROUTING
        .iter()
        .flat_map(|&(level, names)| when(level as u32, except(2, names, libc::EPERM)));
    on(libc::SYS_setsockopt, [argument(1), levels.collect(), allow()].concat());
    // The kernel says the same only while the broker lives. After that, a child could answer its own calls.
    let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int;
    on(libc::SYS_seccomp, without_flags(1, listens, libc::EBUSY));
    // Lowering the limits of another process would be a way to end it.
    let only_reads = [upper_argument(2), when(0, allow()), fail(libc::EPERM)].concat();
    let limits =
        [argument(0), when(0, allow()), argument(2), when(0, only_reads), fail(libc::EPERM)];
    on(libc::SYS_prlimit64, limits.concat());
    // The broker could not read the calls of a child that hides its memory, so it is told that it has.
    on(libc::SYS_prctl, except(0, &[libc::PR_SET_DUMPABLE as u32], 0));
    let mut requests = CHANGING_FILES.to_vec();
    if !landlock_scopes_signals {
        requests.extend(NAMING_OWNERS);
        on(libc::SYS_fcntl, except(1, SETTING_OWNERS, libc::EPERM));
        on(libc::SYS_pidfd_send_signal, fail(libc::ENOSYS));
        for &call in SIGNALLING {
            on(call, stop());
        }
    }
    on(libc::SYS_ioctl, except(1, &requests, libc::EPERM));
    let refusals =
        [(REFUSED, libc::EPERM), (HIDDEN, libc::ENOSYS), (SETTING_ATTRIBUTES, libc::EOPNOTSUPP)];
    for (calls, errno) in refusals {
        for &call in calls {
            on(call, fail(errno));
        }
    }
    blocks.push(allow());
    blocks.concat()
}

/// Leaves Unix sockets, plain TCP and UDP to the broker. Multipath TCP, SCTP and raw sockets are refused.
fn sockets() -> Block {
    let protocols = [0, libc::IPPROTO_TCP, libc::IPPROTO_UDP].map(|it| when(it as u32, stop()));
    let internet = [argument(2), protocols.concat(), fail(libc::EACCES)].concat();
    let mut blocks = vec![argument(0), when(libc::AF_UNIX as u32, stop())];
    for family in [libc::AF_INET, libc::AF_INET6] {
        blocks.push(when(family as u32, internet.clone()));
    }
    blocks.push(fail(libc::EACCES));
    blocks.concat()
}

fn socket_kind() -> Block {
    [argument(1), instruction(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, SOCKET_KIND)].concat()
}

/// Allows a call unless the argument at `index` is one of `values`.
fn except(index: usize, values: &[u32], errno: c_int) -> Block {
    let tests = values.iter().flat_map(|value| when(*value, fail(errno)));
    [argument(index), tests.collect(), allow()].concat()
}

/// Allows a call unless the argument at `index` has one of `flags`.
fn without_flags(index: usize, flags: c_int, errno: c_int) -> Block {
    [argument(index), when_any(flags as u32, fail(errno)), allow()].concat()
}

/// Loads the low half of an argument, which is all that the kernel reads of those judged here.
fn argument(index: usize) -> Block {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>())
}

fn upper_argument(index: usize) -> Block {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>() + size_of::<u32>())
}

fn load(offset: usize) -> Block {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

/// Runs `block` if the register equals `value`.
fn when(value: u32, block: Block) -> Block {
    branch(libc::BPF_JEQ, value, block)
}

/// Runs `block` if the register has one of `bits`.
fn when_any(bits: u32, block: Block) -> Block {
    branch(libc::BPF_JSET, bits, block)
}

fn branch(test: u32, operand: u32, block: Block) -> Block {
    let mut jump = instruction(libc::BPF_JMP | test | libc::BPF_K, operand);
    jump[0].jf = u8::try_from(block.len()).expect("the filter's blocks are short enough to skip");
    [jump, block].concat()
}

fn allow() -> Block {
    verdict(libc::SECCOMP_RET_ALLOW)
}

fn stop() -> Block {
    verdict(libc::SECCOMP_RET_USER_NOTIF)
}

fn fail(errno: c_int) -> Block {
    verdict(libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn verdict(action: u32) -> Block {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}

fn instruction(code: u32, operand: u32) -> Block {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }]
}
