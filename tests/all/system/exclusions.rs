//! What the user has denied inside a granted folder, and what no grant reaches.

use serde_json::json;

use super::machine::*;
use crate::support::*;

fn in_the_workspace() -> Probe {
    Probe::new().allow(["fs.read=.", "fs.write=."])
}

#[tokio::test]
async fn an_excluded_file_is_hidden_under_every_name() {
    let machine = Machine::new().file(".env", "hush").file("app/.env", "other");
    let machine = machine.link("app/soft", "../.env");
    std::fs::hard_link(machine.path(".env"), machine.path("hard")).unwrap();
    let table = json!([
        [["files.read", ".env"], "denied fs.read=.env"],
        [["files.read", "app/.././.env"], "denied fs.read=.env"],
        [["files.read", ".ENV"], "denied fs.read=.ENV"],
        [["files.read", "app/soft"], "denied fs.read=.env"],
        [["files.read", "hard"], "denied fs.read=hard"],
        [["files.stat", ".env"], "denied fs.read=.env"],
        [["files.read-directory", "."], {"ok": [{"name": "app", "kind": "Directory"}]}],
        [["files.read", "app/.env"], {"ok": "other"}],
    ]);
    expect(&machine.open(in_the_workspace().deny(["fs.read=./.env"])).await, table).await;
}

#[tokio::test]
async fn an_exclusion_holds_in_another_unicode_form_and_for_a_file_made_later() {
    let machine = Machine::new();
    let fixture = machine.open(in_the_workspace().deny(["fs.read=cl\u{e9}s"])).await;
    fixture.ok(json!(["files.read-directory", "."])).await;
    let _machine = machine.file("cl\u{e9}s/key", "hush");
    let table = json!([
        [["files.read", "cl\u{e9}s/key"], "denied fs.read=cl\u{e9}s/key"],
        [["files.read", "cle\u{301}s/key"], "denied fs.read=cle\u{301}s/key"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn excluding_a_link_excludes_its_target() {
    let machine = Machine::new().file("config/live", "hush").link(".env", "config/live");
    let table = json!([
        [["files.read", "config/live"], "denied fs.read=config/live"],
        [["files.remove-file", ".env"], "denied fs.write=.env"],
    ]);
    expect(&machine.open(in_the_workspace().deny(["fs.read=.env"])).await, table).await;
}

#[tokio::test]
async fn an_excluded_file_cannot_be_carried_out_from_under_its_exclusion() {
    let machine = Machine::new().file("app/keys/live", "hush").file("app/main", "code");
    let table = json!([
        [["files.rename", "app/keys/live", "mine"], "denied fs.write=app/keys/live"],
        [["files.rename", "app/keys", "mine"], "denied fs.write=app/keys"],
        [["files.rename", "app", "mine"], "denied fs.write=app"],
        [["files.remove-directory", "app", true], "denied fs.write=app"],
        [["files.set-mode", "app/keys", 0o777], "denied fs.write=app/keys"],
    ]);
    expect(&machine.open(in_the_workspace().deny(["fs.read=app/keys"])).await, table).await;
    assert_eq!(machine.read("app/main").unwrap(), "code");
}

#[tokio::test]
async fn a_write_exclusion_leaves_the_file_readable_and_whole() {
    let machine = Machine::new().file("Cargo.lock", "pinned").file("draft", "new");
    let table = json!([
        [["files.write", "Cargo.lock", ""], "denied fs.write=Cargo.lock"],
        [["files.rename", "draft", "Cargo.lock"], "denied fs.write=Cargo.lock"],
        [["files.read", "Cargo.lock"], {"ok": "pinned"}],
    ]);
    expect(&machine.open(in_the_workspace().deny(["fs.write=Cargo.lock"])).await, table).await;
}

#[tokio::test]
async fn no_grant_reaches_what_is_protected() {
    let vault = tempfile::tempdir().unwrap();
    let keys = vault.path().join("agent/keys");
    let cache = vault.path().join("cache");
    let setup = Setup::with_host(|host| host.protect(&keys));
    let machine = Machine::on(setup).file(keys.to_str().unwrap(), "hush");
    let machine = machine.link("shortcut", keys.to_str().unwrap());
    let named = [format!("fs.read={}", keys.display()), format!("fs.write={}", keys.display())];
    let table = json!([
        [["files.read", keys], "denied"],
        [["files.read", "shortcut"], "denied"],
        [["files.write", keys, "new"], "denied"],
        [["files.read-directory", keys.parent()], {"ok": []}],
        [["files.rename", keys.parent(), cache], "denied"],
        [["files.read-directory", crate::support::cache()], "denied"],
        [["files.write", "/.carrel/storage/a", "mine"], "ok"],
        [["files.read-directory", "../kept"], "denied"],
    ]);
    expect(&machine.open(Probe::new().allow_all().allow(named)).await, table).await;
}

#[tokio::test]
async fn the_agent_is_not_sent_to_read_what_the_extension_may_not() {
    let machine = Machine::new().file("skills/a.md", "").link("mixed/a.md", "../../home/secret");
    for (path, is_allowed) in [("skills", true), ("../home", false), ("mixed", false), (".", false)]
    {
        let answer = json!([["answer", {"skillPaths": [path]}]]);
        let probe = Probe::new().allow(["context.edit", "fs.read=."]).deny(["fs.read=.env"]);
        let fixture = machine.open(probe.on("resources_discover", answer)).await;
        let outcome = fixture.send("resources_discover", json!({})).await;
        assert_eq!(outcome.result.is_some(), is_allowed, "{path}: {outcome:?}");
        assert_eq!(outcome.failures.is_empty(), is_allowed, "{path}");
    }
}
