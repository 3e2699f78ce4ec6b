//! Setting a file's times.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::machine::*;

fn modified_seconds(machine: &Machine, name: &str) -> i64 {
    std::fs::symlink_metadata(machine.path(name)).unwrap().mtime()
}

#[tokio::test]
async fn times_are_set_by_path_and_by_descriptor() {
    // WASI has no times before 1970.
    let machine = Machine::new().without_wasi().file("a", "").file("b", "").link("link", "a");
    let fixture = machine.allowing(&["fs.read=.", "fs.write=."]).await;
    let table = json!([
        [["files.set-times", "link", 1000, 2500], "ok"],
        [["files.set-times", "link", 0, 7000, false], "ok"],
        [["files.open", "b"], {"ok": 1}],
        [["files.set-times-open", 1, 0, -3000], "ok"],
        [["files.set-times", "a", 0, 1e300], "failed EINVAL"],
        [["files.set-times", "missing", 0, 0], "failed ENOENT"],
    ]);
    expect(&fixture, table).await;
    assert_eq!(["a", "link", "b"].map(|name| modified_seconds(&machine, name)), [2, 7, -3]);
    assert_eq!(fixture.ok(json!(["files.stat", "a"])).await["modified_ms"], 2500.0);
    assert_eq!(fixture.ok(json!(["files.stat", "b"])).await["modified_ms"], -3000.0);
}

#[tokio::test]
async fn times_are_set_only_where_the_extension_may_write() {
    let machine = Machine::new().file("in/a", "").file("out/b", "").link("out/link", "../in/a");
    let before = modified_seconds(&machine, "in/a");
    let table = json!([
        [["files.set-times", "in/a", 0, 0], "denied fs.write=in/a"],
        [["files.set-times", "out/link", 0, 0], "denied fs.write=in/a"],
        [["files.open", "in/a"], {"ok": 1}],
        [["files.set-times-open", 1, 0, 0], "denied fs.write=in/a"],
        [["files.set-times", "out/b", 0, 0], "ok"],
    ]);
    expect(&machine.allowing(&["fs.read=in", "fs.write=out"]).await, table).await;
    assert_eq!(["in/a", "out/b"].map(|name| modified_seconds(&machine, name)), [before, 0]);
}
