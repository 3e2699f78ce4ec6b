//! The temporary folder of an extension and its children.

use std::path::Path;

use carrel_host::Limit;
use serde_json::json;

use super::machine::*;
use crate::support::*;

async fn folder_of(fixture: &Fixture) -> String {
    fixture.ok(json!(["environment.get-platform"])).await["temp"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn an_extension_shares_it_with_its_children_without_a_grant_until_it_ends() {
    let fixture =
        Machine::new().open(Probe::new().allow(["exec=sh"]).deny(["fs.read=*.txt"])).await;
    let folder = folder_of(&fixture).await;
    let script = r#"cd "$TMPDIR" && tr a b <a.txt >b.txt && mkdir -p c/d && chmod 500 c"#;
    let table = json!([
        [["files.write", format!("{folder}/a.txt"), "aa"], "ok"],
        [["programs.run", shell(script)], "ok"],
        [["files.read", format!("{folder}/b.txt")], {"ok": "bb"}],
        [["files.remove-directory", folder, true], "denied"],
    ]);
    expect(&fixture, table).await;
    fixture.dispose().await;
    assert!(!Path::new(&folder).exists());
}

#[tokio::test]
async fn no_grant_reaches_that_of_another_instance() {
    let machine = Machine::new();
    let owner = machine.allowing(&[]).await;
    let file = format!("{}/a", folder_of(&owner).await);
    owner.ok(json!(["files.write", file, "hush"])).await;
    let other = machine.open(Probe::new().allow_all()).await;
    assert_eq!(verdict(&other.step(json!(["files.read", file])).await), "denied");
    assert_eq!(other.ok(json!(["programs.run", shell(&format!("cat {file}"))])).await["out"], "");
}

#[tokio::test]
async fn what_is_written_there_counts() {
    let fixture = Machine::new().open(Probe::new().limit(Limit::WriteSize, 10_000)).await;
    let write =
        json!(["files.write", format!("{}/a", folder_of(&fixture).await), "x".repeat(10_001)]);
    assert_eq!(verdict(&fixture.step(write).await), "limit write-size");
}
