//! What the file imports do within their grants.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use carrel_host::Limit;
use serde_json::json;

use super::machine::*;
use crate::support::*;

const BOTH: &[&str] = &["fs.read=.", "fs.write=."];

#[tokio::test]
async fn each_way_of_writing_reads_back() {
    let machine = Machine::new();
    let table = json!([
        [["files.write", "é b.txt", "a long first draft"], "ok"],
        [["files.write", "é b.txt", "one"], "ok"],
        [["files.write", "é b.txt", " two", "Append"], "ok"],
        [["files.write", "é b.txt", "T", {"At": 4}], "ok"],
        [["files.read", "é b.txt"], {"ok": "one Two"}],
        [["files.read", "é b.txt", 4, 2], {"ok": "Tw"}],
        [["files.read", "é b.txt", 99], {"ok": ""}],
        [["files.write", "é b.txt", "lost", "CreateNew"], "failed EEXIST"],
        [["files.truncate", "é b.txt", 3], "ok"],
        [["files.write", "missing", "x", {"At": 0}], "failed ENOENT"],
        [["files.write", "no/folder", "x"], "failed ENOENT"],
    ]);
    expect(&machine.allowing(BOTH).await, table).await;
    assert_eq!(machine.read("é b.txt").unwrap(), "one");
}

#[tokio::test]
async fn folders_are_made_listed_moved_and_removed() {
    let machine = Machine::new();
    let listing = json!([{"name": "b", "kind": "Directory"}, {"name": "z", "kind": "File"}]);
    let table = json!([
        [["files.create-directory", "a/b"], "failed ENOENT"],
        [["files.create-directory", "a/b", true], "ok"],
        [["files.create-directory", "a/b", true], "ok"],
        [["files.create-directory", "a/b"], "failed EEXIST"],
        [["files.write", "a/z", "text"], "ok"],
        [["files.create-directory", "a/z", true], "failed EEXIST"],
        [["files.rename", "a", "c"], "ok"],
        [["files.read-directory", "c"], {"ok": listing}],
        [["files.read-directory", "c/z"], "failed ENOTDIR"],
        [["files.read", "c"], "failed EISDIR"],
        [["files.remove-directory", "c"], "failed ENOTEMPTY"],
        [["files.remove-file", "c/z"], "ok"],
        [["files.remove-directory", "c", true], "ok"],
        [["files.read-directory", "."], {"ok": []}],
    ]);
    expect(&machine.allowing(BOTH).await, table).await;
}

#[tokio::test]
async fn a_link_within_the_scope_is_followed_or_described() {
    let machine = Machine::new().file("notes/today", "text").link("latest", "notes/today");
    let fixture = machine.allowing(BOTH).await;
    let table = json!([
        [["files.read", "latest"], {"ok": "text"}],
        [["files.read-link", "latest"], {"ok": "notes/today"}],
        [["files.real-path", "latest"], {"ok": machine.path("notes/today")}],
        [["files.set-mode", "latest", 0o640], "ok"],
    ]);
    expect(&fixture, table).await;
    let file = fixture.ok(json!(["files.stat", "latest"])).await;
    assert_eq!(json!([file["kind"], file["size"], file["mode"]]), json!(["File", 4, 0o640]));
    assert_eq!(fixture.ok(json!(["files.stat", "latest", false])).await["kind"], "Symlink");

    fixture.ok(json!(["files.remove-file", "latest"])).await;
    assert_eq!(machine.read("notes/today").unwrap(), "text");
}

#[tokio::test]
async fn a_fifo_or_socket_is_refused_without_waiting() {
    let machine = Machine::new().fifo("pipe");
    let _socket = UnixListener::bind(machine.path("socket")).unwrap();
    let table = json!([
        [["files.read", "pipe"], "unsupported"],
        [["files.write", "pipe", "x"], "unsupported"],
        [["files.truncate", "pipe", 0], "unsupported"],
        [["files.set-mode", "pipe", 0o777], "unsupported"],
        [["files.read-directory", "pipe"], "failed ENOTDIR"],
        [["files.read", "pipe/below"], "failed ENOTDIR"],
        [["files.read", "socket"], "unsupported"],
    ]);
    expect(&machine.allowing(BOTH).await, table).await;
}

#[tokio::test]
async fn malformed_paths_and_offsets_are_errors() {
    let machine = Machine::new().link("loop", "loop").file("a", "text");
    let table = json!([
        // C libraries take an empty path for the working folder.
        [["files.read", ""], if super::THROUGH_WASI { "failed EISDIR" } else { "failed ENOENT" }],
        [["files.read", "a\0b"], "invalid"],
        [["files.read", {"$repeat": ["a", 5000]}], "failed ENAMETOOLONG"],
        [["files.create-directory", {"$repeat": ["d/", 200]}, true], "failed ENAMETOOLONG"],
        [["files.read", "loop"], "failed ELOOP"],
        [["files.read", "a", u64::MAX, u64::MAX], "failed EINVAL"],
        [["files.write", "a", "x", {"At": if super::THROUGH_WASI { 1 << 62 } else { u64::MAX }}], "limit write-size"],
        [["files.truncate", "a", if super::THROUGH_WASI { 1 << 62 } else { u64::MAX }], "limit write-size"],
    ]);
    expect(&machine.allowing(BOTH).await, table).await;
    assert_eq!(machine.read("a").unwrap(), "text");
}

#[tokio::test]
async fn an_error_quotes_a_path_without_its_control_sequences() {
    let fixture = Machine::new().allowing(BOTH).await;
    for path in ["\x1b[2Jgone\r", "../home/\x1b]0;title\x07"] {
        let message = fixture.step(json!(["files.read", path])).await["message"].take();
        assert!(!message.as_str().unwrap().contains(char::is_control), "{message}");
    }
}

#[tokio::test]
async fn nothing_can_be_made_to_run_as_its_owner() {
    let machine = Machine::new().file("plain", "").file("setuid", "old");
    std::fs::set_permissions(machine.path("setuid"), PermissionsExt::from_mode(0o4755)).unwrap();
    let table = json!([
        [["files.set-mode", "plain", 0o4755], "unsupported"],
        [["files.write", "setuid", "new"], "unsupported"],
    ]);
    expect(&machine.allowing(BOTH).await, table).await;
    assert_eq!(machine.read("setuid").unwrap(), "old");
}

#[tokio::test]
async fn a_file_larger_than_one_value_is_read_in_pieces() {
    // WASI always reads and writes in pieces.
    let machine = Machine::new().without_wasi().file("large", &"x".repeat(10_000));
    let fixture = machine.open(Probe::new().allow(BOTH).limit(Limit::ValueSize, 8192)).await;
    let table = json!([
        [["files.read", "large"], "limit value-size"],
        [["files.read", "large", 9998], {"ok": "xx"}],
    ]);
    expect(&fixture, table).await;
    let large = json!({"$repeat": ["x", 10_000]});
    for result in
        fixture.run(json!([["files.read", "large"], ["files.write", "large", large]])).await
    {
        assert_contains(&result["message"], "`large` is too large");
    }
}

#[tokio::test]
async fn filling_a_granted_folder_meets_the_write_limit() {
    let machine = Machine::new();
    let probe = || Probe::new().allow(BOTH).limit(Limit::WriteSize, 100_000);
    let bytes = json!(["files.write", "log", {"$repeat": ["x", 1000]}, "Append"]);
    let table = json!([[["repeat", 1000, [bytes]], "limit write-size"]]);
    expect(&machine.open(probe()).await, table).await;
    assert!((90_000..=100_000).contains(&machine.read("log").unwrap().len()));

    let entries = json!(["files.create-directory", {"$join": ["empty-", "$/round"]}]);
    let table = json!([[["repeat", 1000, [entries]], "limit write-size"]]);
    expect(&machine.open(probe()).await, table).await;
}

#[tokio::test]
async fn a_context_that_has_been_replaced_touches_nothing() {
    let machine = Machine::new().file("old", "text");
    let server = Server::start(|_| Reply::text(200, "")).await;
    let fixture = machine.open(Probe::new().allow_all().allow([server.grant()])).await;
    let steps = json!([
        ["control.reload"],
        ["files.write", "new", "text"],
        ["files.remove-file", "old"],
        ["files.read", "old"],
        ["programs.run", shell("echo > new")],
        ["programs.spawn", shell("echo > new")],
        ["environment.get-variable", "HOME"],
        get(&server.url("/")),
    ]);
    let verdicts: Vec<_> = fixture.command_results(steps).await.iter().map(verdict).collect();
    assert_eq!(verdicts[1..], ["stale"; 7]);
    assert_eq!((machine.read("new"), machine.read("old")), (None, Some("text".into())));
    assert_eq!(server.connections(), 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_write_lands_after_dispose_has_returned() {
    let machine = Machine::new().fifo("start");
    let wait = json!(["programs.run", {"program": "cat", "arguments": ["start"]}]);
    let append = json!(["repeat", u32::MAX, [["files.write", "log", "x", "Append"]]]);
    let writer = Probe::new().allow(BOTH).allow(["exec=cat"]).limit(Limit::ShutdownTime, 50);
    let fixture = machine.open(writer.at_activation(json!([["spawn", [wait, append]]]))).await;
    soon(tokio::fs::write(machine.path("start"), "")).await.unwrap();
    eventually(|| machine.read("log").is_some_and(|log| log.len() > 20)).await;
    soon(fixture.dispose()).await;
    let written = machine.read("log");
    pause().await;
    assert_eq!(machine.read("log"), written);
}
