//! The system calls that a child may not make, and what it may know of other processes.

use std::process::{Command, Stdio};

use carrel_host::Confinement;

use super::*;

#[test]
fn the_user_is_told_what_the_kernel_offers() {
    // SAFETY: With no attributes and flag 1, the call only gives the version.
    let offered = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1) };
    let confinement = Confinement::new(true);
    let Confinement::Landlock { version, .. } = confinement else { panic!("{confinement}") };
    assert_eq!(i64::from(version), offered);
}

#[tokio::test]
async fn a_child_has_threads_and_children_but_no_way_round_the_broker() {
    let fixture = Machine::new().allowing(&["exec=python3"]).await;
    let host = std::process::id();
    let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // Without the filter each of these would succeed, or fail in another way for its arguments.
    let cases = [
        (format!("call({}, 1, 0)", libc::SYS_io_uring_setup), "ENOSYS"),
        (format!("call({}, 0, 0)", libc::SYS_clone3), "ENOSYS"),
        (format!("call({}, -100, 0, 0, 0)", libc::SYS_openat2), "ENOSYS"),
        // `fchmodat2`.
        ("call(452, -100, 0, 0, 0)".to_owned(), "ENOSYS"),
        (format!("call({}, {})", libc::SYS_unshare, libc::CLONE_NEWUSER), "EPERM"),
        (format!("call({}, 1, {listens}, 0)", libc::SYS_seccomp), "EBUSY"),
        (format!("call({}, 1, 0, 0)", libc::SYS_seccomp), "EFAULT"),
        (format!("call({}, -1)", libc::SYS_keyctl), "EPERM"),
        (format!("call({}, -1, 0)", libc::SYS_setns), "EPERM"),
        (format!("call({}, -1, 0, 0)", libc::SYS_shmat), "EPERM"),
        (format!("call({}, {host}, 0, 1, 0)", libc::SYS_prlimit64), "EPERM"),
        (
            format!("call({}, {}, 0); open('/dev/null')", libc::SYS_prctl, libc::PR_SET_DUMPABLE),
            "ok",
        ),
        ("import threading; threading.Thread().start()".to_owned(), "ok"),
        ("import subprocess; subprocess.run('true', check=True)".to_owned(), "ok"),
        ("import multiprocessing; multiprocessing.Lock()".to_owned(), "ok"),
    ];
    for (statement, expected) in cases {
        assert_eq!(attempt(&fixture, &statement).await, expected, "{statement}");
    }
}

#[tokio::test]
async fn a_child_cannot_signal_a_process_that_it_did_not_start() {
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    assert!(succeeds(&fixture, "kill -CONT $$ && kill -CONT -$$").await);
    assert!(!succeeds(&fixture, &format!("kill -CONT {}", bystander.id())).await);
    assert!(!succeeds(&fixture, "kill -CONT $PPID").await);
    bystander.wait().unwrap();
}

#[tokio::test]
async fn proc_self_is_the_child_and_never_the_host() {
    let fixture = Machine::new().file("a", "own").allowing(&["exec=sh", "fs.read"]).await;
    let script = "cat /proc/self/comm /proc/$$/comm /proc/self/cwd/a; echo piped | cat /dev/stdin";
    assert_eq!(printed(&fixture, script).await, "cat\nsh\nownpiped\n");
    let host = std::process::id();
    for path in [&format!("/proc/{host}/environ"), "/proc/$PPID/environ", "/proc/$PPID/mem"] {
        assert!(!succeeds(&fixture, &format!("exec 3<{path}")).await, "{path}");
    }
    assert!(!succeeds(&fixture, &format!("ls /proc/{host}/cwd/")).await);
}

#[tokio::test]
async fn a_denied_program_cannot_be_started_by_another() {
    let fixture = Machine::new().open(Probe::new().allow(["exec=sh"]).deny(["exec=id"])).await;
    assert!(succeeds(&fixture, "uname").await && !succeeds(&fixture, "id").await);
    assert_eq!(denials(&fixture), ["exec=id"]);
}

#[tokio::test]
async fn the_user_can_turn_it_off_and_is_told_what_that_means() {
    let probe = Probe::new().allow(["exec=sh"]);
    let setup = Machine::new().setup.probe_with(&probe, probe.options().confine_programs(false));
    assert!(succeeds(&setup.open().await, "cat ../home/secret").await);
    assert_contains(Confinement::new(false), "they can use every file and host that you can");
}

#[tokio::test]
async fn no_signal_can_interrupt_the_broker() {
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    let child = fixture.ok(json!(["programs.spawn", shell("echo up; read line")])).await;
    assert_eq!(fixture.ok(json!(["programs.next-event", child])).await["out"], "up\n");
    let blocked_in_broker = |thread: std::fs::DirEntry| {
        let status = std::fs::read_to_string(thread.path().join("status")).ok()?;
        let mask = status.strip_prefix("Name:\tcarrel-broker")?.split_once("SigBlk:\t")?.1;
        u64::from_str_radix(mask.lines().next()?, 16).ok()
    };
    let wanted = 1 << (libc::SIGCHLD - 1) | 1 << (libc::SIGWINCH - 1) | 1 << (libc::SIGINT - 1);
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    assert!(threads.filter_map(blocked_in_broker).any(|mask| mask & wanted == wanted));
}
