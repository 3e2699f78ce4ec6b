//! What Landlock keeps a child from. Where the kernel cannot, these check that Carrel says so.

use std::process::{Command, Stdio};

use carrel_host::Confinement;
use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

async fn succeeds(fixture: &Fixture, invocation: Value) -> bool {
    fixture.ok(json!(["programs.run", invocation])).await["status"]["code"] == 0
}

#[tokio::test]
async fn a_child_has_the_extensions_folders_and_no_others() {
    let machine = Machine::new().file("in/a", "").file("out/a", "").link("in/link", "../../home");
    let fixture = machine.allowing(&["exec=sh", "fs.read=in", "fs.write=out"]).await;
    for script in ["cat in/a", "ls in", "echo >out/b", "mkdir out/c", "echo >/dev/null"] {
        assert!(succeeds(&fixture, shell(script)).await, "{script}");
    }
    let outside = ["cat ../home/secret", "ls ../home", "cat in/link/secret", "cat out/a"];
    let changes = ["echo >in/b", "echo >../home/b", "ln ../home/secret out/hard", "rm in/a"];
    let is_bound = Confinement::new(true).binds_files();
    for script in outside.iter().chain(&changes) {
        assert_eq!(succeeds(&fixture, shell(script)).await, !is_bound, "{script}");
    }
}

#[tokio::test]
async fn git_reads_the_repository_but_not_the_home_folder() {
    let machine = Machine::new().file("draft", "");
    assert!(
        Command::new("git").args(["init", "-q"]).arg(machine.path(".")).status().unwrap().success()
    );
    let fixture = machine.allowing(&["exec=git", "fs.read=."]).await;
    let git = |arguments: &[&str]| json!({"program": "git", "arguments": arguments});
    let status = fixture.ok(json!(["programs.run", git(&["status", "--short"])])).await;
    assert_eq!(status["out"], "?? draft\n", "{status}");
    let read = succeeds(&fixture, git(&["hash-object", "../home/secret"])).await;
    assert_eq!(read, !Confinement::new(true).binds_files());
}

#[tokio::test]
async fn a_link_in_the_workspace_gives_a_child_nothing() {
    let fixture =
        Machine::new().link("docs", "../home").allowing(&["exec=sh", "fs.read=docs"]).await;
    let read = succeeds(&fixture, shell("cat docs/secret")).await;
    assert_eq!(read, !Confinement::new(true).binds_files());
}

#[tokio::test]
async fn a_confined_child_has_a_temporary_folder_that_goes_with_it() {
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    let script = shell(r#"test "$TMPDIR" && echo >"$TMPDIR/a" && printf %s "$TMPDIR/a""#);
    let file = fixture.ok(json!(["programs.run", script])).await["out"].take();
    assert_eq!(file != "", Confinement::new(true).binds_files());
    eventually(|| !std::path::Path::new(file.as_str().unwrap()).exists()).await;
}

#[tokio::test]
async fn a_child_connects_only_to_the_ports_granted() {
    let granted = Server::start(|_| Reply::text(200, "")).await;
    let other = Server::start(|_| Reply::text(200, "")).await;
    let fixture = Machine::new().allowing(&["exec=bash", &granted.grant()]).await;
    let connect = |server: &Server| {
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.port);
        json!({"program": "bash", "arguments": ["-c", script]})
    };
    assert!(succeeds(&fixture, connect(&granted)).await);
    assert_eq!(succeeds(&fixture, connect(&other)).await, !Confinement::new(true).binds_ports());
}

#[tokio::test]
async fn a_child_cannot_signal_a_process_that_it_did_not_start() {
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let fixture = Machine::new().allowing(&["exec=sh"]).await;
    let signalled = succeeds(&fixture, shell(&format!("kill -CONT {}", bystander.id()))).await;
    let is_bound = matches!(Confinement::new(true), Confinement::Landlock { version: 6.., .. });
    assert_eq!(signalled, !is_bound);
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
    let confinement = Confinement::new(true);
    assert_contains(
        confinement,
        if confinement.binds_files() { "excluded" } else { "not confined" },
    );
}
