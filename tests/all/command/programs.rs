//! What becomes of programs when the command is killed, or cannot confine them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::fs::{CWD, FileType, Mode, OFlags};
use serde_json::json;

use super::User;
use crate::support::{self, assert_contains, eventually, probe_flag};

/// `carrel run` with a probe that runs `script` as it starts.
fn running(user: &User, script: &str) -> Command {
    let steps = json!([["programs.run", {"program": "sh", "arguments": ["-c", script]}]]);
    let flag = format!("--flag={}={}", probe_flag(0), json!([["on", "session_start", steps]]));
    let mut command = user.command(support::carrel());
    command.args(["run", &user.download("probe"), &flag, "--allow-all"]);
    command
        .args(["--limit", "program-grace=50ms"])
        .env("TMPDIR", user.0.path())
        .stdin(Stdio::null());
    command
}

#[tokio::test]
async fn not_even_a_daemon_outlives_a_kill() {
    let user = User::new();
    rustix::fs::mknodat(CWD, user.path("pulse"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let pulse = File::from(rustix::fs::open(user.path("pulse"), flags, Mode::empty()).unwrap());
    let is_alive = || (&pulse).read(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
    // Once the host is gone no program can be started, so the daemon only waits.
    let daemon =
        "trap '' TERM HUP; exec 3>pulse; mkfifo never; exec 4<>never; : >born; read line <&4";
    let mut carrel =
        running(&user, &format!("setsid -f sh -c \"{daemon}\"; sleep 600")).spawn().unwrap();
    eventually(|| user.path("born").exists()).await;
    assert!(is_alive());
    carrel.kill().unwrap();
    carrel.wait().unwrap();
    eventually(|| !is_alive()).await;
}

/// Makes the kernel seem to lack the call `hidden`, as a container's filter does. Gives what `seccomp` does.
fn install_filter(hidden: libc::c_long, flags: libc::c_ulong) -> io::Result<libc::c_long> {
    let step = |code: u32, k: u32, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, hidden as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true)?;
    let mode = libc::c_ulong::from(libc::SECCOMP_SET_MODE_FILTER);
    // SAFETY: The kernel only reads the filter.
    match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const filter) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

fn hide_landlock() -> io::Result<()> {
    install_filter(libc::SYS_landlock_create_ruleset, 0).map(drop)
}

/// A process can have only one broker above it, and this stands for another tool's.
fn take_the_brokers_place() -> io::Result<()> {
    let listener = install_filter(libc::SYS_acct, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: This only makes a copy of the descriptor, which stays open across `exec`.
    unsafe { libc::dup(listener as libc::c_int) };
    Ok(())
}

#[test]
fn a_program_that_cannot_be_confined_is_refused_with_the_reason_and_the_way_out() {
    let user = User::new();
    let mut without_landlock = running(&user, ": >ran");
    let mut below_a_broker = running(&user, ": >ran");
    // SAFETY: The functions make only system calls.
    unsafe {
        without_landlock.pre_exec(hide_landlock);
        below_a_broker.pre_exec(take_the_brokers_place);
    }
    let mut without_cgroup = running(&user, ": >ran");
    without_cgroup.env("CARREL_CGROUP", user.path("missing"));
    for (mut command, reason) in [
        (without_landlock, "no Landlock"),
        (below_a_broker, "already being brokered"),
        (without_cgroup, "CARREL_CGROUP"),
    ] {
        let output = command.output().unwrap();
        let told = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_contains(&told, reason);
        assert_contains(&told, "`confine = false`");
        assert!(!fs::exists(user.path("ran")).unwrap());
    }
}

#[test]
fn a_childs_denial_comes_with_the_option_that_grants_it() {
    let user = User::new();
    fs::create_dir(user.path(".vscode")).unwrap();
    let output = running(&user, ": >.vscode/tasks.json").output().unwrap();
    let told = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_contains(told, "--allow fs.write=.vscode/tasks.json");
}
