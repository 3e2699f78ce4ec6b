//! Scopes that stand for many places.

use serde_json::json;

use super::machine::*;
use crate::support::*;

#[tokio::test]
async fn a_denied_name_is_covered_at_every_depth_and_cannot_be_carried_off() {
    let machine =
        Machine::new().file("api/.env", "hush").file("api/plain", "").file("../home/.env", "");
    let machine = machine.file("live", "hush").link("web/.env", "../live");
    let table = json!([
        [["files.read", "api/.env"], "denied fs.read=api/.env"],
        [["files.read", "web/.env"], "denied fs.read=live"],
        [["files.read", "../home/.env"], "denied fs.read=~/.env"],
        [["files.read-directory", "api"], {"ok": [{"name": "plain", "kind": "File"}]}],
        [["files.rename", "api/.env", "api/mine"], "denied fs.write=api/.env"],
        [["files.remove-directory", "api", true], "denied fs.write=api/.env"],
        [["files.write", "web/.ENV", ""], "denied fs.write=web/.ENV"],
        [["files.read", "api/plain"], "ok"],
    ]);
    let probe = Probe::new().allow(["fs.read=.", "fs.read=~", "fs.write=."]).deny(["fs.read=.env"]);
    expect(&machine.open(probe).await, table).await;
}

#[tokio::test]
async fn wildcards_deny_what_they_match_but_not_the_way_to_the_working_folder() {
    let machine =
        Machine::new().file("a/.env.local", "").file("a/b/secrets/key", "").file("a/x.key", "");
    let machine = machine.file("keys/x.key", "").file("keys/old/x.key", "").file("a/work", "");
    let table = json!([
        [["files.read", "a/.env.local"], "denied fs.read=a/.env.local"],
        [["files.read", "a/b/secrets/key"], "denied fs.read=a/b/secrets/key"],
        [["files.read", "keys/x.key"], "denied fs.read=keys/x.key"],
        [["files.read", "a/work"], "denied fs.read=a/work"],
        [["files.read", "keys/old/x.key"], "ok"],
        [["files.read", "a/x.key"], "ok"],
    ]);
    let rules = ["fs.read=.env*", "fs.read=**/secrets", "fs.read=keys/*.key", "fs.read=work"];
    expect(&machine.open(Probe::new().allow(["fs.read=."]).deny(rules)).await, table).await;
}

#[tokio::test]
async fn a_grant_is_wide_only_where_it_has_a_wildcard() {
    let machine = Machine::new().file("docs/a.md", "").file("lib/src/a", "").file("src/a", "");
    let machine = machine.file("../home/a.md", "").file("app/[id]/page", "").file(".vscode/a", "");
    let table = json!([
        [["files.read", "docs/a.md"], "ok"],
        [["files.read", "../home/a.md"], "denied fs.read=~/a.md"],
        [["files.read", "src/a"], "ok"],
        [["files.read", "lib/src/a"], "denied fs.read=lib/src/a"],
        [["files.read", "app/[id]/page"], "ok"],
        [["files.write", "docs/a.json", ""], "ok"],
        [["files.write", ".vscode/tasks.json", ""], "denied fs.write=.vscode/tasks.json"],
    ]);
    let grants = ["fs.read=*.md", "fs.read=src", "fs.read=app/[id]", "fs.write=*.json"];
    expect(&machine.allowing(&grants).await, table).await;
}

#[tokio::test]
async fn a_folder_cannot_be_made_into_a_bare_repository() {
    let table = json!([
        [["files.write", "HEAD", "ref: refs/heads/a"], "denied fs.write=HEAD"],
        [["files.write", "header", ""], "ok"],
    ]);
    expect(&Machine::new().allowing(&["fs.write=."]).await, table).await;
}
