//! Ways out of a granted folder.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, thread};

use serde_json::json;

use super::machine::*;
use crate::support::*;

#[tokio::test]
async fn without_a_grant_every_operation_is_denied_with_the_grant_that_would_allow_it() {
    let machine = Machine::new().file("a", "text").file("folder/b", "").link("link", "a");
    let table = json!([
        [["files.read", "a"], "denied fs.read=a"],
        [["files.read", "missing"], "denied fs.read=missing"],
        [["files.stat", "a"], "denied fs.read=a"],
        [["files.read-directory", "."], "denied fs.read=."],
        [["files.real-path", "a"], "denied fs.read=a"],
        [["files.read-link", "link"], "denied fs.read=link"],
        [["files.write", "a", "new"], "denied fs.write=a"],
        [["files.truncate", "a", 0], "denied fs.write=a"],
        [["files.set-mode", "a", 0], "denied fs.write=a"],
        [["files.create-directory", "new", true], "denied fs.write=new"],
        [["files.remove-file", "a"], "denied fs.write=a"],
        [["files.remove-directory", "folder", true], "denied fs.write=folder"],
        [["files.rename", "a", "b"], "denied fs.write=a"],
        [["wasi-read", machine.path("a")], "wasi"],
    ]);
    expect(&machine.allowing(&[]).await, table).await;
    assert_eq!(machine.read("a").unwrap(), "text");
}

#[tokio::test]
async fn reading_and_writing_are_granted_apart() {
    let machine = Machine::new().file("in/a", "text").file("inner/b", "").file("out/c", "old");
    let table = json!([
        [["files.read", "in/a"], {"ok": "text"}],
        [["files.write", "in/a", ""], "denied fs.write=in/a"],
        [["files.read", "inner/b"], "denied fs.read=inner/b"],
        [["files.write", "out/c", "new", "Append"], "ok"],
        [["files.stat", "out/c"], "ok"],
        [["files.read", "out/c"], "denied fs.read=out/c"],
        [["files.stat", "."], "ok"],
        [["files.read-directory", "."], "denied fs.read=."],
    ]);
    expect(&machine.allowing(&["fs.read=in", "fs.write=out"]).await, table).await;
}

#[tokio::test]
async fn climbing_out_is_denied_whether_or_not_the_file_exists() {
    let machine = Machine::new().file("a/b", "text");
    let table = json!([
        [["files.read", "../home/secret"], "denied fs.read=~/secret"],
        [["files.read", "a/../../home/secret"], "denied fs.read=~/secret"],
        [["files.read", machine.home().join("secret")], "denied fs.read=~/secret"],
        [["files.read", "../home/secret/below"], "denied fs.read=~/secret/below"],
        [["files.stat", "../home/missing"], "denied fs.read=~/missing"],
        [["files.write", "../home/new", ""], "denied fs.write=~/new"],
        [["files.rename", "a/b", "../home/b"], "denied fs.write=~/b"],
        [["files.read", "../home/missing/../../work/a/b"], {"ok": "text"}],
    ]);
    expect(&machine.allowing(&["fs.read=.", "fs.write=."]).await, table).await;
}

#[tokio::test]
async fn a_link_out_of_the_scope_leads_nowhere() {
    let machine = Machine::new()
        .link("file", "../home/secret")
        .link("folder", "../home")
        .link("chain", "file")
        .link("dangling", "../home/new");
    let table = json!([
        [["files.read", "file"], "denied fs.read=~/secret"],
        [["files.read", "chain"], "denied fs.read=~/secret"],
        [["files.stat", "folder/secret", false], "denied fs.read=~/secret"],
        [["files.read-directory", "folder"], "denied fs.read=~"],
        [["files.write", "file", "new"], "denied fs.write=~/secret"],
        [["files.write", "dangling", "new"], "denied fs.write=~/new"],
        [["files.write", "dangling", "new", "CreateNew"], "failed EEXIST"],
        [["files.set-mode", "file", 0o777], "denied fs.write=~/secret"],
        [["files.create-directory", "folder/new", true], "denied fs.write=~/new"],
        [["files.remove-file", "folder/secret"], "denied fs.write=~/secret"],
    ]);
    expect(&machine.allowing(&["fs.read=.", "fs.write=."]).await, table).await;
    assert_eq!(machine.read("../home/secret").unwrap(), "hush");
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 1);
}

#[tokio::test]
async fn removing_a_folder_does_not_follow_its_links() {
    let machine = Machine::new().link("build/home", "../../home");
    machine
        .allowing(&["fs.write=."])
        .await
        .ok(json!(["files.remove-directory", "build", true]))
        .await;
    assert_eq!(machine.read("../home/secret").unwrap(), "hush");
}

#[tokio::test]
async fn a_link_in_the_workspace_does_not_widen_a_grant_that_names_it() {
    let machine = Machine::new().link("docs", "../home");
    let table = json!([[["files.read", "docs/secret"], "denied fs.read=~/secret"]]);
    expect(&machine.allowing(&["fs.read=docs"]).await, table).await;
}

#[tokio::test]
async fn a_grant_may_name_the_users_own_link() {
    let machine =
        Machine::new().file("../disk/notes/a", "text").link("../home/notes", "../disk/notes");
    let table = json!([[["files.read", "../home/notes/a"], {"ok": "text"}]]);
    expect(&machine.allowing(&["fs.read=~/notes"]).await, table).await;
}

#[tokio::test]
async fn a_link_cannot_be_planted_by_moving_one() {
    let machine = Machine::new()
        .file("a/b/inside", "")
        .link("a/b/up", "../../home")
        .file("tidy/file", "")
        .link("tidy/near", "file");
    let table = json!([
        [["files.rename", "a/b/up", "a/up"], "denied"],
        [["files.rename", "a/b", "b"], "denied"],
        [["files.rename", "tidy", "moved"], "ok"],
    ]);
    expect(&machine.allowing(&["fs.write=."]).await, table).await;
}

#[tokio::test]
async fn moving_a_file_does_not_make_it_readable() {
    let machine = Machine::new();
    let table = json!([[["files.rename", "../home/secret", "mine"], "denied fs.read=~/secret"]]);
    expect(&machine.allowing(&["fs.read=.", "fs.write=.", "fs.write=~"]).await, table).await;
}

#[tokio::test]
async fn swapping_a_folder_for_a_link_during_a_read_never_leads_out() {
    let machine = Machine::new().file("folder/secret", "harmless").link("link", "../home");
    let fixture = machine.allowing(&["fs.read=."]).await;
    let cwd = machine.setup.cwd();
    let is_over = Arc::new(AtomicBool::new(false));
    let stop = Arc::clone(&is_over);
    let swapper = thread::spawn(move || {
        for name in ["folder", "link"].iter().cycle().take_while(|_| !stop.load(Relaxed)) {
            fs::rename(cwd.join(name), cwd.join("swapped")).unwrap();
            thread::yield_now();
            fs::rename(cwd.join("swapped"), cwd.join(name)).unwrap();
        }
    });
    let mut allowed = 0;
    let mut denied = 0;
    while allowed < 20 || denied < 20 {
        for result in fixture.run(vec![json!(["files.read", "swapped/secret"]); 100].into()).await {
            assert_ne!(result["ok"], "hush");
            allowed += usize::from(result["ok"] == "harmless");
            denied += usize::from(result["error"] == "denied");
        }
    }
    is_over.store(true, Relaxed);
    swapper.join().unwrap();
}

#[tokio::test]
async fn scopes_start_at_each_sessions_own_folder() {
    let machine = Machine::new().file("a", "first").file("../other/a", "second");
    let setup = machine.setup.clone().probe(Probe::new().allow(["fs.read=."]));
    let other = setup.cwd().with_file_name("other");
    let first = setup.open().await;
    let second = setup.options(|options| options.cwd(&other)).open().await;
    assert_eq!(first.ok(json!(["files.read", "a"])).await, "first");
    assert_eq!(second.ok(json!(["files.read", "a"])).await, "second");
    assert_eq!(second.ok(json!(["session.get-info"])).await["cwd"], json!(other));
    assert_eq!(second.step(json!(["files.read", "../work/a"])).await["error"], "denied");
}

#[tokio::test]
async fn a_gate_that_is_denied_a_file_has_decided_only_if_there_was_nothing_to_read() {
    let machine = Machine::new().file("rules", "").link("link", "rules");
    for grants in [&[][..], &["fs.read=elsewhere", "fs.write=elsewhere"]] {
        for (step, decides) in [
            (json!(["files.read", "missing"]), true),
            (json!(["files.stat", "rules/below"]), true),
            (json!(["files.read-directory", "missing"]), true),
            (json!(["files.real-path", "missing"]), true),
            (json!(["files.open", "missing"]), true),
            (json!(["files.read", "rules"]), false),
            (json!(["files.stat", "link"]), false),
            (json!(["files.write", "missing", ""]), false),
        ] {
            let gate = Probe::new().allow(["tools.gate"]).allow(grants);
            let fixture = machine.open(gate.on("tool_call", json!([step]))).await;
            assert_eq!(fixture.bash("ls").await.blocked.is_none(), decides, "{step} {grants:?}");
        }
    }
}

#[tokio::test]
async fn a_denial_is_the_same_whether_or_not_the_file_exists() {
    let machine = Machine::new();
    let fixture = machine.allowing(&[]).await;
    let steps = json!([["files.read", "a"], ["files.stat", "a"], ["files.write", "a", ""]]);
    let before = fixture.run(steps.clone()).await;
    let _machine = machine.file("a", "text");
    assert_eq!(fixture.run(steps).await, before);
}

#[test]
fn a_change_without_the_capability_is_denied_while_every_thread_is_busy() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().max_blocking_threads(1).build().unwrap().block_on(async {
        let fixture = Machine::new().allowing(&[]).await;
        let (_release, held) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || held.recv());
        let steps = json!([
            ["files.write", "a", ""],
            ["files.rename", "a", "b"],
            ["files.open", "a", {"write": true}],
        ]);
        for result in fixture.run(steps).await {
            assert_eq!(verdict(&result), "denied fs.write=a");
        }
    });
}
