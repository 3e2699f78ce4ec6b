//! What may not be read is not destroyed, and a write happens whole or not at all.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use carrel_host::{Host, Limit, Report};
use serde_json::json;

use super::machine::*;
use crate::support::*;

const BOTH: &[&str] = &["fs.read=.", "fs.write=."];

#[tokio::test]
async fn an_excluded_file_is_neither_changed_nor_made() {
    let machine = Machine::new().file(".env", "hush").file("draft", "new");
    fs::hard_link(machine.path(".env"), machine.path("hard")).unwrap();
    let denied = "denied fs.write=.env";
    let table = json!([
        [["files.write", ".env", "new"], denied],
        [["files.write", ".env", "new", "Append"], denied],
        [["files.write", ".env", "new", "CreateNew"], denied],
        [["files.write", ".env", "new", {"At": 0}], denied],
        [["files.truncate", ".env", 0], denied],
        [["files.open", ".env", {"write": true, "truncate": true}], denied],
        [["files.begin-write", ".env"], denied],
        [["files.rename", "draft", ".env"], denied],
        [["files.remove-file", ".env"], denied],
        [["files.write", "hard", "new"], "denied fs.write=hard"],
        [["files.write", "missing", "new"], "denied fs.write=missing"],
    ]);
    let probe = Probe::new().allow(BOTH).deny(["fs.read=.env", "fs.read=missing"]);
    expect(&machine.open(probe).await, table).await;
    assert_eq!(machine.read(".env").unwrap(), "hush");
}

#[tokio::test]
async fn a_grant_that_names_an_excluded_file_lets_it_be_replaced_but_not_carried_off() {
    let machine = Machine::new().file(".env", "hush").file("draft", "new");
    let table = json!([
        [["files.rename", ".env", "mine"], "denied fs.write=.env"],
        [["files.write", ".env", "new"], "ok"],
        [["files.read", ".env"], "denied fs.read=.env"],
        [["files.rename", "draft", ".env"], "ok"],
        [["files.remove-file", ".env"], "ok"],
    ]);
    let probe = Probe::new().allow(BOTH).allow(["fs.write=.env"]).deny(["fs.read=.env"]);
    expect(&machine.open(probe).await, table).await;
}

#[tokio::test]
async fn an_extension_that_may_only_write_can_add_to_the_users_files_and_not_destroy_them() {
    let machine = Machine::new().file("docs/notes", "old").file("named", "old").file("empty", "");
    let denied = "denied fs.write=docs/notes";
    let table = json!([
        [["files.write", "docs/notes", "new"], denied],
        [["files.write", "docs/notes", "new", {"At": 0}], denied],
        [["files.truncate", "docs/notes", 0], denied],
        [["files.remove-file", "docs/notes"], denied],
        [["files.remove-directory", "docs", true], denied],
        [["files.write", "draft", "new"], "ok"],
        [["files.rename", "draft", "docs/notes"], denied],
        [["files.open", "docs/notes", {"write": true, "truncate": true}], denied],
        [["files.open", "docs/notes", {"write": true}], {"ok": 1}],
        [["files.read-open", 1], "denied fs.read=docs/notes"],
        [["files.write-open", 1, 0, "new"], denied],
        [["files.truncate-open", 1, 0], denied],
        [["files.write", "docs/notes", " and more", "Append"], "ok"],
        [["files.write", "docs/notes", "new"], denied],
        [["files.write", "named", "new"], "ok"],
        [["files.write", "empty", "new"], "ok"],
    ]);
    expect(&machine.allowing(&["fs.write=.", "fs.write=named"]).await, table).await;
    assert_eq!(machine.read("docs/notes").unwrap(), "old and more");
}

#[tokio::test]
async fn its_own_output_stays_its_own_in_later_sessions() {
    let machine = Machine::new();
    let table = json!([
        [["files.write", "report", "first"], "ok"],
        [["files.write", "report", "second"], "ok"],
        [["files.write", "log", "line", "Append"], "ok"],
        [["files.open", "stream", {"write": true, "create": true}], {"ok": 1}],
        [["files.write-open", 1, null, "data"], "ok"],
    ]);
    expect(&machine.allowing(&["fs.write=."]).await, table).await;

    let stranger = machine.open(Probe::named("other").allow(["fs.write=."])).await;
    expect(&stranger, json!([[["files.write", "report", ""], "denied fs.write=report"]])).await;

    let table = json!([
        [["files.write", "report", "third"], "ok"],
        [["files.truncate", "log", 1], "ok"],
        [["files.remove-file", "stream"], "ok"],
        // Having failed to load it, it would save it empty.
        [["files.read", "report"], "denied fs.read=report"],
        [["files.write", "report", "[]"], "denied fs.write=report"],
    ]);
    expect(&machine.allowing(&["fs.write=."]).await, table).await;
    assert_eq!(machine.read("report").unwrap(), "third");
}

#[tokio::test]
async fn a_write_in_pieces_changes_nothing_until_it_is_finished() {
    let machine = Machine::new().file("db", "old");
    let table = json!([
        [["files.begin-write", "db"], {"ok": 1}],
        [["files.write-open", 1, null, "given up"], "ok"],
        [["files.close", 1], "ok"],
        [["files.begin-write", "db"], {"ok": 2}],
        [["files.write-open", 2, null, "one "], "ok"],
        [["files.write-open", 2, null, "two"], "ok"],
        [["files.read", "db"], {"ok": "old"}],
        [["files.finish-write", 2, true], "ok"],
        [["files.begin-write", "db", "Append"], {"ok": 3}],
        [["files.write-open", 3, null, " three"], "ok"],
        [["files.finish-write", 3, true], "ok"],
        [["files.begin-write", "db", "CreateNew"], "failed EEXIST"],
        [["files.begin-write", "db"], {"ok": 4}],
        [["files.write-open", 4, null, "never finished"], "ok"],
    ]);
    let fixture = machine.allowing(BOTH).await;
    expect(&fixture, table).await;
    fixture.dispose().await;
    assert_eq!(machine.read("db").unwrap(), "one two three");
    assert_eq!(fs::read_dir(machine.path(".")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_write_in_pieces_that_meets_a_quota_leaves_the_old_file_and_names_it() {
    let machine = Machine::new().file("db", "old");
    let private = "/.carrel/storage/db";
    let table = json!([
        [["files.begin-write", "db"], {"ok": 1}],
        [["files.write-open", 1, null, "123456"], "ok"],
        [["files.write-open", 1, null, "123456"], "limit write-size"],
        [["files.finish-write", 1], "failed EBADF"],
        [["files.write", "/.carrel/storage/other", "123"], "ok"],
        [["files.write", private, "123456"], "ok"],
        [["files.begin-write", private], {"ok": 2}],
        [["files.write-open", 2, null, "abcdefgh"], "ok"],
        [["files.finish-write", 2], "limit storage-size"],
        [["files.read", private], {"ok": "123456"}],
        // The old content and the new need not fit side by side.
        [["files.begin-write", private], {"ok": 3}],
        [["files.write-open", 3, null, "abcdefg"], "ok"],
        [["files.finish-write", 3], "ok"],
    ]);
    let probe = Probe::new().allow(BOTH).limit(Limit::WriteSize, 10).limit(Limit::StorageSize, 10);
    let fixture = machine.open(probe).await;
    expect(&fixture, table).await;
    assert_eq!(machine.read("db").unwrap(), "old");
    let seen = fixture.agent.seen();
    let told = seen.reports.iter().filter(|report| matches!(report, Report::Refused { .. }));
    let told: Vec<String> = told.map(Report::to_string).collect();
    assert_eq!(told.len(), 2, "{told:?}");
    assert_contains(&told[0], "`db`");
    assert_contains(&told[1], private);
}

#[tokio::test]
async fn replacing_a_file_keeps_its_mode_and_its_other_names() {
    let machine = Machine::new().file("run", "old").file("shared", "older").link("link", "run");
    let machine = machine.file("locked/file", "old").file("../home/note", "old");
    let set_mode =
        |path, mode| fs::set_permissions(machine.path(path), fs::Permissions::from_mode(mode));
    set_mode("run", 0o751).unwrap();
    set_mode("locked", 0o555).unwrap();
    fs::hard_link(machine.path("shared"), machine.path("twin")).unwrap();
    let fixture = machine.allowing(&["fs.read=.", "fs.write=.", "fs.write=~/note"]).await;
    for path in ["link", "shared", "locked/file", "../home/note"] {
        fixture.ok(json!(["files.write", path, "new"])).await;
    }
    set_mode("locked", 0o755).unwrap();
    for path in ["run", "twin", "locked/file", "../home/note"] {
        assert_eq!(machine.read(path).unwrap(), "new", "{path}");
    }
    assert!(machine.path("link").is_symlink());
    assert_eq!(machine.path("run").metadata().unwrap().mode() & 0o777, 0o751);
    assert_eq!(fs::read_dir(machine.path(".")).unwrap().count(), 5);
    assert_eq!(fs::read_dir(machine.home()).unwrap().count(), 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_reader_sees_half_of_a_write() {
    let contents = ["a".repeat(20_000), "b".repeat(9_000)];
    // WASI empties a file and then writes, as any program does.
    let machine =
        Machine::new().without_wasi().file("plain", &contents[0]).file("linked", &contents[0]);
    fs::hard_link(machine.path("linked"), machine.path("twin")).unwrap();
    let writer = machine.allowing(BOTH).await;
    let reader = machine.allowing(BOTH).await;
    for path in ["plain", "linked", "/.carrel/storage/db"] {
        let writes = contents.each_ref().map(|content| json!(["files.write", path, content]));
        writer.ok(writes[0].clone()).await;
        let writing =
            writer.spawn(async move |writer| writer.ok(json!(["repeat", 50, writes])).await);
        while !writing.is_finished() {
            for result in reader.run(vec![json!(["files.read", path]); 5].into()).await {
                assert!(contents.iter().any(|content| result["ok"] == *content), "{path} was torn");
                assert!(contents.contains(&machine.read("plain").unwrap()));
            }
        }
        writing.await.unwrap();
    }
}

/// Runs itself again under the ulimit, since that is for a whole process.
#[test]
fn an_embedder_survives_a_file_size_ulimit_and_its_children_start_as_usual() {
    const VARIABLE: &str = "CARREL_TEST_LARGE_FILE";
    if let Some(file) = std::env::var_os(VARIABLE) {
        let _host = Host::builder().without_cache().max_instances(1).build().unwrap();
        let error = fs::write(&file, vec![0; 1 << 20]).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::FileTooLarge);
        let mut child = Command::new("head");
        child.args(["-c", "1000000", "/dev/zero"]).stdout(fs::File::create(&file).unwrap());
        const SIGXFSZ: i32 = 25;
        assert_eq!(child.status().unwrap().signal(), Some(SIGXFSZ));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -c 0 && ulimit -f 100 && exec "$@""#, "sh"])
        .arg(std::env::current_exe().unwrap())
        .arg("system::losses::an_embedder_survives_a_file_size_ulimit")
        .env(VARIABLE, folder.path().join("large"))
        .output()
        .unwrap();
    assert_contains(&*String::from_utf8_lossy(&output.stdout), "1 passed");
}

#[test]
fn a_write_past_a_file_size_ulimit_fails_and_leaves_the_old_file() {
    let machine = Machine::new().file("plain", "old").file("linked", "old");
    fs::hard_link(machine.path("linked"), machine.path("twin")).unwrap();
    let large = json!({"$repeat": ["x", 5_000_000]});
    let mut steps = Vec::new();
    for (path, mode) in [
        ("plain", json!("Replace")),
        ("linked", json!("Replace")),
        ("plain", json!("Append")),
        ("plain", json!({"At": 1})),
        ("new", json!("CreateNew")),
    ] {
        steps.extend([json!(["files.write", path, large, mode]), json!(["log", "$/last/code"])]);
    }
    let output = Command::new("sh")
        .args(["-c", r#"ulimit -f 4000 && exec "$@""#, "sh"])
        .arg(carrel())
        .arg("run")
        .arg(probe_component(0))
        .args(["--allow-all", "--json", &format!("--flag={}={}", probe_flag(0), json!(steps))])
        .current_dir(machine.path("."))
        .env_remove("CARREL_CONFIG")
        .env("HOME", machine.home())
        .env("CARREL_CACHE_DIR", cache())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("EFBIG").count(), 5, "{output:?}");
    assert_eq!([machine.read("plain").unwrap(), machine.read("twin").unwrap()], ["old", "old"]);
    assert_eq!(fs::read_dir(machine.path(".")).unwrap().count(), 3);
}
