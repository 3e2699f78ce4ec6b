//! An extension's private folder, and the files built into it.

use carrel_host::{ExtensionOptions, Grants, Limit};
use serde_json::json;

use super::machine::*;
use crate::support::*;

const NOTE: &str = "/.carrel/storage/note";

#[tokio::test]
async fn the_private_folder_is_shared_by_one_name_in_one_namespace_and_by_nothing_else() {
    let machine = Machine::new();
    let writer = machine.allowing(&[]).await;
    writer.ok(json!(["files.write", NOTE, "kept"])).await;
    writer.dispose().await;
    assert_eq!(machine.allowing(&[]).await.ok(json!(["files.read", NOTE])).await, "kept");

    let tenant = machine.setup.clone().options(|options| options.namespace("../default"));
    for stranger in
        [machine.open(Probe::named("other")).await, tenant.probe(Probe::new()).open().await]
    {
        assert_eq!(verdict(&stranger.step(json!(["files.read", NOTE])).await), "failed ENOENT");
    }
}

#[tokio::test]
async fn the_private_folder_has_no_way_out() {
    let machine = Machine::new().file("a", "");
    let table = json!([
        [["files.write", NOTE, ""], "ok"],
        [["files.real-path", NOTE], {"ok": NOTE}],
        [["files.read-directory", "/.carrel/storage/.."], "denied fs.read=/.carrel"],
        [["files.rename", NOTE, "b"], "failed EXDEV"],
        [["files.rename", "a", NOTE], "failed EXDEV"],
        [["files.remove-directory", "/.carrel/storage", true], "ok"],
        [["files.read-directory", "/.carrel/storage"], {"ok": []}],
    ]);
    expect(&machine.allowing(&["fs.read=.", "fs.write=."]).await, table).await;
}

#[tokio::test]
async fn storage_can_be_denied() {
    let fixture = Machine::new().open(Probe::new().deny(["storage"])).await;
    let table = json!([
        [["files.write", NOTE, ""], "denied storage"],
        [["files.read-directory", "/.carrel/embedded"], "denied storage"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn filling_the_private_folder_is_refused_and_loses_nothing() {
    // Not through WASI, which empties a file before it learns that the rest will not fit.
    let setup = Setup::new().probe(Probe::new().limit(Limit::StorageSize, 10));
    let table = json!([
        [["files.write", NOTE, "12345678"], "ok"],
        [["files.write", NOTE, "123", "Append"], "limit storage-size"],
        [["files.write", NOTE, "12345678901"], "limit storage-size"],
        [["files.write", NOTE, "x", {"At": 1_u64 << 40}], "limit storage-size"],
        [["files.truncate", NOTE, 11], "limit storage-size"],
        [["files.read", NOTE], {"ok": "12345678"}],
    ]);
    let first = setup.open().await;
    expect(&first, table).await;
    first.dispose().await;

    let table = json!([
        [["files.write", "/.carrel/storage/more", "123"], "limit storage-size"],
        [["files.remove-file", NOTE], "ok"],
        [["files.write", "/.carrel/storage/more", "1234567890"], "ok"],
    ]);
    expect(&setup.open().await, table).await;
}

#[tokio::test]
async fn sessions_that_race_share_one_quota_of_files() {
    let setup = Setup::new()
        .through_wasi(super::THROUGH_WASI)
        .probe(Probe::new().limit(Limit::StorageFiles, 50));
    let flood = async |prefix: &str| {
        let path = json!({"$join": ["/.carrel/storage/", prefix, "$/round"]});
        let result =
            setup.open().await.step(json!(["repeat", 99, [["files.write", path, ""]]])).await;
        assert_eq!(verdict(&result), "limit storage-files");
        result["rounds"].as_u64().unwrap()
    };
    // It keeps the count alive between the two.
    let bystander = setup.open().await;
    bystander.ok(json!(["files.read-directory", "/.carrel/storage"])).await;
    let (first, second) =
        beside_a_sibling(&setup, async { tokio::join!(flood("a"), flood("b")) }).await;
    assert_eq!(first + second, 50);
}

/// A custom section of less than 128 bytes.
fn section(name: &str, content: &str) -> Vec<u8> {
    let head = [0, (1 + name.len() + content.len()) as u8, name.len() as u8];
    [&head, name.as_bytes(), content.as_bytes()].concat()
}

#[tokio::test]
async fn embedded_files_are_a_tree_that_cannot_be_changed() {
    let machine = Machine::new();
    let mut component = std::fs::read(guest("probe")).unwrap();
    component.extend(section("carrel:file:prompts/review.md", "Look closely"));
    std::fs::write(machine.path("../built.wasm"), component).unwrap();
    let options = ExtensionOptions::new(Grants::parse(["tools.register"]).unwrap()).name("probe");
    let fixture =
        machine.setup.clone().extension(machine.path("../built.wasm"), options).open().await;
    let file = "/.carrel/embedded/prompts/review.md";
    let listing = json!([{"name": "prompts", "kind": "Directory"}]);
    let table = json!([
        [["files.read", file, 5], {"ok": "closely"}],
        [["files.read-directory", "/.carrel/embedded"], {"ok": listing}],
        [["files.read", "/.carrel/embedded/prompts"], "failed EISDIR"],
        [["files.read", "/.carrel/embedded/prompt"], "failed ENOENT"],
        [["files.write", file, ""], "failed EROFS"],
        [["files.remove-file", file], "failed EROFS"],
    ]);
    expect(&fixture, table).await;
}
