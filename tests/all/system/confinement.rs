//! What Landlock and the seccomp filter keep a child from.
//!
//! What to expect comes from the kernel, never from Carrel. A test that the kernel is too old for
//! says so in the run's output.

use std::io::Write;
use std::process::{Command, Stdio};

use carrel_host::Confinement;
use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

#[cfg(target_os = "linux")]
fn landlock_version() -> u32 {
    // SAFETY: With no attributes and flag 1, the call only gives the version.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1) };
    u32::try_from(version).unwrap_or(0)
}

#[cfg(not(target_os = "linux"))]
fn landlock_version() -> u32 {
    0
}

fn kernel_lacks_landlock(version: u32) -> bool {
    let lacks = landlock_version() < version;
    if lacks {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        #[expect(
            clippy::explicit_write,
            reason = "the harness would swallow what `eprintln!` prints"
        )]
        writeln!(std::io::stderr(), "NOT CHECKED: {test} needs Landlock {version}").unwrap();
    }
    lacks
}

/// Runs a Python statement in a child, and gives `ok` or the name of the error that it met.
async fn attempt(fixture: &Fixture, statement: &str) -> String {
    let script = format!(
        "import ctypes, errno, os\nfrom socket import *\n\
         def call(*numbers):\n \
           if ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers)) < 0:\n  \
             raise OSError(ctypes.get_errno(), '')\n\
         try: {statement}; print('ok')\n\
         except OSError as error: print(errno.errorcode[error.errno])"
    );
    let invocation = json!({"program": "python3", "arguments": ["-I", "-c", script]});
    let output = fixture.ok(json!(["programs.run", invocation])).await;
    assert_eq!(output["status"]["code"], 0, "{statement}: {output}");
    output["out"].as_str().unwrap().trim_end().to_owned()
}

async fn succeeds(fixture: &Fixture, invocation: Value) -> bool {
    fixture.ok(json!(["programs.run", invocation])).await["status"]["code"] == 0
}

#[test]
fn the_user_is_told_what_the_kernel_offers() {
    let told = match Confinement::new(true) {
        Confinement::Landlock { version, .. } => Some(version),
        _ => None,
    };
    assert_eq!(told, Some(landlock_version()).filter(|version| *version > 0));
}

#[tokio::test]
async fn a_child_has_the_extensions_folders_and_no_others() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let machine = Machine::new().file("in/a", "").file("out/a", "").link("in/link", "../../home");
    let fixture = machine.allowing(&["exec=sh", "fs.read=in", "fs.write=out"]).await;
    for script in ["cat in/a", "ls in", "echo >out/b", "mkdir out/c", "echo >/dev/null"] {
        assert!(succeeds(&fixture, shell(script)).await, "{script}");
    }
    let outside = ["cat ../home/secret", "ls ../home", "cat in/link/secret", "cat out/a"];
    let changes = ["echo >in/b", "echo >../home/b", "ln ../home/secret out/hard", "rm in/a"];
    for script in outside.iter().chain(&changes) {
        assert!(!succeeds(&fixture, shell(script)).await, "{script}");
    }
    assert_eq!(machine.read("in/a").as_deref(), Some(""));
    for path in ["in/b", "../home/b", "out/hard"] {
        assert_eq!(machine.read(path), None, "{path}");
    }
}

#[tokio::test]
async fn git_reads_the_repository_but_not_the_home_folder() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let machine = Machine::new().file("draft", "");
    assert!(
        Command::new("git").args(["init", "-q"]).arg(machine.path(".")).status().unwrap().success()
    );
    let fixture = machine.allowing(&["exec=git", "fs.read=."]).await;
    let git = |arguments: &[&str]| json!({"program": "git", "arguments": arguments});
    let status = fixture.ok(json!(["programs.run", git(&["status", "--short"])])).await;
    assert_eq!(status["out"], "?? draft\n", "{status}");
    assert!(succeeds(&fixture, git(&["hash-object", "draft"])).await);
    assert!(!succeeds(&fixture, git(&["hash-object", "../home/secret"])).await);
}

#[tokio::test]
async fn a_link_in_the_workspace_gives_a_child_nothing() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let fixture =
        Machine::new().link("docs", "../home").allowing(&["exec=sh", "fs.read=docs"]).await;
    let output = fixture.ok(json!(["programs.run", shell("cat docs/secret")])).await;
    assert_eq!(output["out"], "");
    assert_contains(&output["err"], "Permission denied");
}

#[tokio::test]
async fn a_confined_child_has_a_temporary_folder_that_goes_with_it() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    let script = shell(r#"test "$TMPDIR" && echo >"$TMPDIR/a" && printf %s "$TMPDIR/a""#);
    let file = fixture.ok(json!(["programs.run", script])).await["out"].take();
    assert_contains(&file, "carrel-child-");
    eventually(|| !std::path::Path::new(file.as_str().unwrap()).exists()).await;
}

#[tokio::test]
async fn a_child_connects_only_to_the_ports_granted() {
    if kernel_lacks_landlock(4) {
        return;
    }
    let granted = Server::start(|_| Reply::text(200, "")).await;
    let other = Server::start(|_| Reply::text(200, "")).await;
    let fixture = Machine::new().allowing(&["exec=bash", &granted.grant()]).await;
    let connect = |server: &Server| {
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.port);
        json!({"program": "bash", "arguments": ["-c", script]})
    };
    assert!(succeeds(&fixture, connect(&granted)).await);
    assert!(!succeeds(&fixture, connect(&other)).await);
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn no_other_kind_of_socket_or_call_reaches_a_port() {
    if kernel_lacks_landlock(4) {
        return;
    }
    let granted = Server::start(|_| Reply::text(200, "")).await;
    let other = Server::start(|_| Reply::text(200, "")).await;
    let fixture = Machine::new().allowing(&["exec=python3", &granted.grant()]).await;
    let allowed = format!("('127.0.0.1', {})", granted.port);
    let refused = format!("('127.0.0.1', {})", other.port);
    let unsupported = ["ENOTSUP", "EOPNOTSUPP"].as_slice();
    let cases: [(&str, &[&str]); 11] = [
        (&format!("socket(AF_INET, SOCK_STREAM, IPPROTO_TCP).connect({allowed})"), &["ok"]),
        ("socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK)", &["ok"]),
        (&format!("socket().connect({refused})"), &["EACCES"]),
        // Multipath TCP.
        (&format!("socket(AF_INET, SOCK_STREAM, 262).connect({refused})"), &["EACCES"]),
        ("socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 262)", &["EACCES"]),
        ("socket(AF_INET, SOCK_SEQPACKET, IPPROTO_SCTP)", &["EACCES"]),
        ("socket(AF_NETLINK, SOCK_RAW)", &["EACCES"]),
        (&format!("socket().sendto(b'x', MSG_FASTOPEN, {refused})"), unsupported),
        (&format!("socket().sendmsg([b'x'], [], MSG_FASTOPEN, {refused})"), unsupported),
        ("socket().bind(('127.0.0.1', 0))", &["EACCES"]),
        ("socket().listen()", &["EACCES"]),
    ];
    for (statement, expected) in cases {
        let outcome = attempt(&fixture, statement).await;
        assert!(expected.contains(&outcome.as_str()), "{statement} gave {outcome}");
    }
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn a_child_with_no_net_grant_has_only_unix_sockets() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let fixture = Machine::new().allowing(&["exec=python3"]).await;
    for (statement, expected) in [
        ("socket().listen()", "EACCES"),
        ("socket(AF_INET, SOCK_STREAM, 262)", "EACCES"),
        ("socket(AF_INET6, SOCK_DGRAM)", "EACCES"),
        ("socketpair()", "ok"),
        ("own = socket(AF_UNIX); own.bind(os.environ['TMPDIR'] + '/s'); own.listen()", "ok"),
    ] {
        assert_eq!(attempt(&fixture, statement).await, expected, "{statement}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_child_has_threads_and_children_but_no_way_round_the_filter() {
    if kernel_lacks_landlock(1) {
        return;
    }
    let fixture = Machine::new().allowing(&["exec=python3"]).await;
    // Without the filter each of these would succeed, or fail in another way for its arguments.
    let cases = [
        (format!("call({}, 1, 0)", libc::SYS_io_uring_setup), "ENOSYS"),
        (format!("call({}, 0, 0)", libc::SYS_clone3), "ENOSYS"),
        (format!("call({}, {})", libc::SYS_unshare, libc::CLONE_NEWUSER), "EPERM"),
        (format!("call({}, -1)", libc::SYS_keyctl), "EPERM"),
        (format!("call({}, -1, 0)", libc::SYS_setns), "EPERM"),
        ("import threading; threading.Thread().start()".to_owned(), "ok"),
        ("import subprocess; subprocess.run('true', check=True)".to_owned(), "ok"),
    ];
    for (statement, expected) in cases {
        assert_eq!(attempt(&fixture, &statement).await, expected, "{statement}");
    }
}

#[tokio::test]
async fn a_child_cannot_signal_a_process_that_it_did_not_start() {
    if kernel_lacks_landlock(6) {
        return;
    }
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    assert!(succeeds(&fixture, shell("kill -CONT $$")).await);
    assert!(!succeeds(&fixture, shell(&format!("kill -CONT {}", bystander.id()))).await);
    bystander.wait().unwrap();
}

#[tokio::test]
async fn the_user_can_turn_it_off_and_is_told_what_that_means() {
    let probe = Probe::new().allow(["exec=sh"]);
    let setup = Machine::new().setup.probe_with(&probe, probe.options().confine_programs(false));
    assert!(succeeds(&setup.open().await, shell("cat ../home/secret")).await);
    assert_contains(Confinement::new(false), "they can use every file and host that you can");
}

#[tokio::test]
async fn an_exclusion_does_not_bind_a_child_and_the_user_is_told() {
    let probe = Probe::new().allow(["exec=sh", "fs.read=."]).deny(["fs.read=.env"]);
    let fixture = Machine::new().file(".env", "hush").open(probe).await;
    assert!(succeeds(&fixture, shell("cat .env")).await);
    let admission = if landlock_version() > 0 { "excluded" } else { "not confined" };
    assert_contains(Confinement::new(true), admission);
}
