//! Every import checks the epoch and the capability, and a refusal has no effect.

mod table;
mod witness;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::table::{Row, rows};
use self::witness::Witness;
use crate::support::*;

/// Runs the row's step in a call from which it could take effect, and gives its result.
async fn attempt(fixture: &Fixture, row: &Row) -> Value {
    let needs_a_tool = ["calls.report-progress", "tools.execute-tool"].contains(&row.name());
    let steps = json!([row.step]);
    let mut results = if needs_a_tool || row.capability == "ui" {
        fixture.run(steps).await
    } else {
        fixture.command_results(steps).await
    };
    results.remove(0)
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Import,
    Wasi,
}

/// Each row, and again through WASI those for files and the network.
fn both_ways(url: &str) -> impl Iterator<Item = (Way, Row)> + use<> {
    let has_wasi_form =
        |row: &Row| ["files.", "http.", "sockets."].iter().any(|it| row.name().starts_with(it));
    // WASI reads an address itself, without the host.
    let again =
        rows(url).into_iter().filter(has_wasi_form).filter(|row| row.name() != "sockets.look-up");
    rows(url).into_iter().map(|row| (Way::Import, row)).chain(again.map(|row| (Way::Wasi, row)))
}

async fn take(fixture: &Fixture, way: Way) {
    if way == Way::Wasi {
        fixture.run(json!([["through-wasi"]])).await;
    }
}

#[test]
fn the_table_has_every_import_of_the_wit() {
    let imports = imports().into_iter().map(|(interface, name)| format!("{interface}.{name}"));
    let imports: BTreeSet<String> = imports.collect();
    let tested: BTreeSet<String> = rows("").iter().map(|row| row.name().to_owned()).collect();
    let differing: Vec<_> = imports.symmetric_difference(&tested).collect();
    assert!(differing.is_empty(), "the WIT and checkpoint/table.rs differ in {differing:?}");
}

#[tokio::test]
async fn every_import_refuses_a_stale_context() {
    let witness = Witness::new();
    let setup = witness.setup([]);
    // These read only what the instance was given while its epoch lasted, and have no effect.
    let only_rereads =
        |row: &Row| row.name().starts_with("values.") || row.name() == "wasi.take-refusal";
    for (way, row) in both_ways(&witness.url()).filter(|(_, row)| !only_rereads(row)) {
        let fixture = witness.open(&setup).await;
        take(&fixture, way).await;
        let mut expected = witness.look(&fixture).await;
        expected["epoch"] = 2.into();

        let results = fixture.command_results(json!([["control.reload"], row.step])).await;
        let stale = json!({"error": "stale", "held": 1, "current": 2, "ended_by": "reload"});
        assert_eq!(results, [json!({"ok": "done"}), stale], "{}", row.name());
        assert_eq!(witness.look(&fixture).await, expected, "{}", row.name());
    }
}

#[tokio::test]
async fn every_import_is_denied_without_its_capability() {
    let witness = Witness::new();
    for (way, row) in both_ways(&witness.url()) {
        // Whoever may write a file may also see that it is there, and any file can be open.
        let also: &[&str] =
            if row.capability == "fs.read" { &["fs.write", "storage"] } else { &[] };
        let denied = also.iter().copied().chain([row.capability]);
        let fixture = witness.open(&witness.setup(denied)).await;
        take(&fixture, way).await;
        let before = witness.look(&fixture).await;

        let result = attempt(&fixture, &row).await;
        let refusal = json!([row.name(), result["error"], result["capability"]]);
        assert_eq!(refusal, json!([row.name(), "denied", row.capability]), "{result}");
        assert_contains(&result["grant"], row.capability);
        assert_eq!(witness.look(&fixture).await, before, "{}", row.name());
    }
}

/// Without this, the two tests above would pass for steps that could never do anything.
#[tokio::test]
async fn every_import_works_with_a_live_context_and_its_capability() {
    let witness = Witness::new();
    let setup = witness.setup([]);
    // `park` would wait for ever; the tests of aborting use it.
    for (way, row) in both_ways(&witness.url()).filter(|(_, row)| row.name() != "calls.park") {
        let fixture = witness.open(&setup).await;
        take(&fixture, way).await;
        let before = witness.look(&fixture).await;
        let result = tokio::select! {
            result = attempt(&fixture, &row) => result,
            () = async { loop { drop(fixture.agent.question().await) } } => unreachable!(),
        };
        let allowed = [Value::Null, "invalid".into(), "failed".into(), "unsupported".into()];
        assert!(allowed.contains(&result["error"]), "{} gave {result}", row.name());
        soon(async {
            while row.acts && witness.look(&fixture).await == before {
                assert!(result.get("ok").is_some(), "{} gave {result}", row.name());
                pause().await;
            }
        })
        .await;
    }
}

#[tokio::test]
async fn a_stale_context_is_refused_before_its_capability_is_looked_at() {
    let fixture = Probe::new().allow(["session.control"]).open().await;
    let write = json!(["session.set-session-name", "x"]);
    let results = fixture.command_results(json!([write, ["control.new-session"], write])).await;
    assert_eq!([&results[0]["error"], &results[2]["error"]], ["denied", "stale"]);
}

#[tokio::test]
async fn a_wait_that_began_in_an_epoch_ends_with_it() {
    let fixture = Probe::new().allow(["session.control", "session.write"]).open().await;
    let ask = json!([["ui.confirm", "late?", ""], ["session.set-session-name", "late"]]);
    // The command keeps the instance alive past its epoch, with the dialog still open.
    let steps =
        json!([["spawn", ask], ["ui.confirm", "go?", ""], ["control.reload"], ["spin-for", 20]]);
    let command = fixture.spawn(async move |fixture| fixture.command(steps).await);
    let go = fixture.agent.question().await;
    let late = fixture.agent.question().await;
    assert_eq!(fixture.agent.seen().dialogs[0].1.title, "go?");
    go.approve();
    late.withdrawn().await;
    command.await.unwrap().unwrap();
    assert_eq!(fixture.agent.history().await.len(), 0);
}
