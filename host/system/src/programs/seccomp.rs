//! The system calls that a child may not make, because they lead round its Landlock rules.
//!
//! Landlock judges only `bind` and `connect`, and only for plain TCP and UDP. Multipath TCP, SCTP
//! and raw sockets are free of it, `listen` picks a port without `bind`, and TCP Fast Open connects
//! without `connect`. The filter is a classic BPF program with one register, made of blocks that
//! each end in a verdict.

use std::ffi::{c_int, c_long};
use std::io;
use std::mem::offset_of;

use libc::{seccomp_data, sock_filter};

type Block = Vec<sock_filter>;

/// Tracing, the user's keys in the kernel, kernel programs, and other views of the machine.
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
];

/// These keep their orders in memory, where a filter cannot read them. Programs that find them
/// missing use the older calls.
const HIDDEN: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
];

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

/// Marks a call of the x32 interface, which shares x86-64's architecture but not its numbers.
const X32_CALL: u32 = 0x4000_0000;
/// The rest of a socket's type is flags, such as `SOCK_CLOEXEC`.
const SOCKET_KIND: u32 = 0xf;

/// The filter for a child. One that `has_network` has some `net` grant.
pub(super) fn filter(has_network: bool) -> io::Result<Vec<sock_filter>> {
    let kill = || verdict(libc::SECCOMP_RET_KILL_PROCESS);
    let mut calls = vec![load(offset_of!(seccomp_data, nr)), when_any(X32_CALL, kill())];
    let mut on = |call: c_long, block: Block| calls.push(when(call as u32, block));

    on(libc::SYS_socket, sockets(has_network));
    on(libc::SYS_socketpair, sockets(false));
    // A filter cannot see a descriptor's family. Without the network, it can only be a Unix socket.
    if has_network {
        on(libc::SYS_listen, fail(libc::EACCES));
    }
    for &(call, flags) in SENDING {
        on(call, without_flags(flags, libc::MSG_FASTOPEN, libc::EOPNOTSUPP));
    }
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        on(call, without_flags(0, NEW_NAMESPACES, libc::EPERM));
    }
    for &call in REFUSED {
        on(call, fail(libc::EPERM));
    }
    for &call in HIDDEN {
        on(call, fail(libc::ENOSYS));
    }
    calls.push(allow());

    // A 32-bit program has other numbers for the same calls.
    let native = when(architecture()?, calls.concat());
    Ok([load(offset_of!(seccomp_data, arch)), native, kill()].concat())
}

/// The kernel's `AUDIT_ARCH_*` for this processor. All of these are little-endian.
fn architecture() -> io::Result<u32> {
    match std::env::consts::ARCH {
        "x86_64" => Ok(0xc000_003e),
        "aarch64" => Ok(0xc000_00b7),
        "riscv64" => Ok(0xc000_00f3),
        other => Err(io::Error::other(format!(
            "programs cannot be confined on {other}; to run them unconfined, set `confine = false`"
        ))),
    }
}

/// Allows Unix sockets and, with the network, the two protocols that Landlock judges.
fn sockets(has_network: bool) -> Block {
    let mut blocks = vec![argument(0), when(libc::AF_UNIX as u32, allow())];
    if has_network {
        let only = |protocol: c_int| {
            [argument(2), when(0, allow()), when(protocol as u32, allow()), fail(libc::EACCES)]
                .concat()
        };
        let internet = [
            argument(1),
            instruction(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, SOCKET_KIND),
            when(libc::SOCK_STREAM as u32, only(libc::IPPROTO_TCP)),
            when(libc::SOCK_DGRAM as u32, only(libc::IPPROTO_UDP)),
            fail(libc::EACCES),
        ];
        for family in [libc::AF_INET, libc::AF_INET6] {
            blocks.push(when(family as u32, internet.concat()));
        }
    }
    blocks.push(fail(libc::EACCES));
    blocks.concat()
}

/// Allows a call unless the argument at `index` has one of `flags`.
fn without_flags(index: usize, flags: c_int, errno: c_int) -> Block {
    [argument(index), when_any(flags as u32, fail(errno)), allow()].concat()
}

/// Loads the low half of an argument, which is all that the kernel reads of those judged here.
fn argument(index: usize) -> Block {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>())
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

fn fail(errno: c_int) -> Block {
    verdict(libc::SECCOMP_RET_ERRNO | errno as u32)
}

fn verdict(action: u32) -> Block {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}

fn instruction(code: u32, operand: u32) -> Block {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k: operand }]
}
