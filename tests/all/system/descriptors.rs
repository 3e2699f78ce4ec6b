//! Open files.

use std::fs;

use carrel_host::Limit;
use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

const BOTH: &[&str] = &["fs.read=.", "fs.write=."];

fn for_appending() -> Value {
    json!({"read": false, "write": true, "append": true, "create": true})
}

#[tokio::test]
async fn a_descriptor_stays_the_same_file_whatever_happens_to_its_name() {
    let machine = Machine::new().file("log", "one");
    let fixture = machine.allowing(BOTH).await;
    assert_eq!(fixture.ok(json!(["files.open", "log", {"write": true}])).await, 1);
    fs::rename(machine.path("log"), machine.path("log.1")).unwrap();
    let machine = machine.file("log", "another");
    let table = json!([
        [["files.read-open", 1], {"ok": "one"}],
        [["files.write-open", 1, null, " two"], "ok"],
        [["files.read", "log.1"], {"ok": "one two"}],
        [["files.remove-file", "log.1"], "ok"],
        [["files.write-open", 1, 0, "O"], "ok"],
        [["files.truncate-open", 1, 5], "ok"],
        [["files.read-open", 1, 0], {"ok": "One t"}],
        [["files.sync", 1], "ok"],
        [["files.close", 1], "ok"],
        [["files.read-open", 1], "invalid"],
    ]);
    expect(&fixture, table).await;
    assert_eq!(machine.read("log").unwrap(), "another");
}

#[tokio::test]
async fn a_descriptor_does_only_what_it_was_opened_and_granted_for() {
    let machine = Machine::new().file("in/a", "text").file("out/b", "").link("in/link", "a");
    let table = json!([
        [["files.open", "in/a"], {"ok": 1}],
        [["files.write-open", 1, null, "x"], "failed EBADF"],
        [["files.truncate-open", 1, 0], "failed EINVAL"],
        [["files.set-mode-open", 1, 0o777], "denied fs.write=in/a"],
        [["files.open", "in/a", {"truncate": true}], "denied fs.write=in/a"],
        [["files.open", "in/new", {"create": true}], "denied fs.write=in/new"],
        [["files.open", "in/link", {"follow_links": false}], "failed ELOOP"],
        [["files.open", "out/b"], "denied fs.read=out/b"],
        [["files.open", "out/c", {"write": true, "create": true, "permissions": 0o4755}], "unsupported"],
        [["files.open", "out"], {"ok": 2}],
        [["files.sync", 2], "ok"],
    ]);
    expect(&machine.allowing(&["fs.read=in", "fs.write=out"]).await, table).await;
    assert_eq!(machine.read("in/a").unwrap(), "text");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sessions_that_append_lose_nothing_even_after_the_file_is_rewritten() {
    let machine = Machine::new();
    let first = machine.allowing(BOTH).await;
    let second = machine.allowing(BOTH).await;
    for fixture in [&first, &second] {
        fixture.ok(json!(["files.open", "log", for_appending()])).await;
    }
    machine.allowing(BOTH).await.ok(json!(["files.write", "log", "start\n"])).await;
    let lines = |line| json!(["repeat", 200, [["files.write-open", 1, null, line]]]);
    tokio::join!(first.ok(lines("first\n")), second.ok(lines("second\n")));
    let log = machine.read("log").unwrap();
    let count = |wanted| log.lines().filter(|line| *line == wanted).count();
    assert_eq!(["start", "first", "second"].map(count), [1, 200, 200]);
}

#[tokio::test]
async fn open_files_are_bounded() {
    let machine = Machine::new().file("a", "");
    let table = json!([
        [["files.open", "a"], {"ok": 1}],
        [["files.begin-write", "a"], {"ok": 2}],
        [["files.open", "a"], "limit open-files"],
        [["files.write", "b", "needs none"], if super::THROUGH_WASI { "limit open-files" } else { "ok" }],
        [["files.close", 1], "ok"],
        [["files.open", "a"], "ok"],
    ]);
    expect(&machine.open(Probe::new().allow(BOTH).limit(Limit::OpenFiles, 2)).await, table).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn open_files_end_with_their_context() {
    let machine = Machine::new().file("a", "");
    let is_open = || {
        let mut open = fs::read_dir("/proc/self/fd").unwrap().flatten();
        open.any(|entry| entry.path().read_link().is_ok_and(|file| file == machine.path("a")))
    };
    let fixture = machine.open(Probe::new().allow(BOTH).allow(["session.control"])).await;
    fixture.ok(json!(["files.open", "a"])).await;
    assert!(is_open());
    fixture.command(json!([["control.reload"]])).await.unwrap();
    assert!(!is_open());
    assert_eq!(verdict(&fixture.step(json!(["files.read-open", 1])).await), "invalid");
}

#[tokio::test]
async fn a_private_file_that_is_removed_while_open_still_counts() {
    let first = "/.carrel/storage/first";
    let second = "/.carrel/storage/second";
    let table = json!([
        [["files.open", first, for_appending()], {"ok": 1}],
        [["files.write-open", 1, null, "12345678"], "ok"],
        [["files.remove-file", first], "ok"],
        [["files.write-open", 1, null, "123"], "limit storage-size"],
        [["files.write", second, "123"], "limit storage-size"],
        [["files.close", 1], "ok"],
        [["files.write", second, "1234567890"], "ok"],
    ]);
    expect(&Machine::new().open(Probe::new().limit(Limit::StorageSize, 10)).await, table).await;
}
