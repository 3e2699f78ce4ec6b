//! Variables.

use serde_json::json;

use super::machine::*;
use crate::support::*;

fn machine() -> Machine {
    Machine::new().variables(&[("APP_MODE", "fast"), ("APP_KEY", "hush"), ("TOKEN", "hush")])
}

#[tokio::test]
async fn without_a_grant_only_harmless_and_unset_variables_can_be_read() {
    let table = json!([
        [["environment.get-variable", "TOKEN"], "denied env=TOKEN"],
        [["environment.get-variable", "UNSET"], {"ok": null}],
        [["environment.get-variable", "TERM"], {"ok": "dumb"}],
        [["environment.get-variable", "LANG"], "denied env=LANG"],
        [["environment.get-variables"], "ok"],
    ]);
    let machine = Machine::new().variables(&[("TOKEN", "hush"), ("TERM", "dumb"), ("LANG", "C")]);
    expect(&machine.open(Probe::new().deny(["env=LANG"])).await, table).await;
}

#[tokio::test]
async fn only_the_variables_named_are_seen_by_the_extension_and_its_children() {
    let probe = Probe::new().allow(["env=APP_*", "exec=env"]).deny(["env=APP_KEY"]);
    let machine = machine();
    let fixture = machine.open(probe).await;
    let temp = fixture.ok(json!(["environment.get-platform"])).await["temp"].take();
    let all = json!([["APP_MODE", "fast"], ["HOME", machine.home()], ["TMPDIR", temp]]);
    let table = json!([
        [["environment.get-variable", "APP_MODE"], {"ok": "fast"}],
        [["environment.get-variable", "APP_UNSET"], {"ok": null}],
        [["environment.get-variable", "APP_KEY"], "denied env=APP_KEY"],
        [["environment.get-variable", "APP_KEY=h"], "invalid"],
        [["environment.get-variable", "TOKEN"], "denied env=TOKEN"],
        [["environment.get-variables"], {"ok": all}],
    ]);
    expect(&fixture, table).await;

    let env = json!({"program": "env", "variables": [["ADDED", "1"]]});
    let output = fixture.ok(json!(["programs.run", env])).await;
    let lines = output["out"].as_str().unwrap().lines();
    let is_ours = |line: &&str| ["ADDED", "APP_", "TOKEN"].iter().any(|it| line.starts_with(it));
    assert_eq!(lines.filter(is_ours).collect::<Vec<_>>(), ["ADDED=1", "APP_MODE=fast"]);
}

#[tokio::test]
async fn the_processes_variables_stand_in_only_for_a_session_that_has_none() {
    let read = json!(["environment.get-variable", "CARGO_PKG_NAME"]);
    let probe = Probe::new().allow(["env=CARGO_PKG_NAME"]);
    assert_eq!(machine().open(probe.clone()).await.ok(read.clone()).await, json!(null));
    assert_eq!(probe.open().await.ok(read).await, json!(std::env::var("CARGO_PKG_NAME").ok()));
}

#[tokio::test]
async fn the_platform_is_the_sessions() {
    let machine = Machine::new().variables(&[("TMPDIR", "/scratch")]);
    let os = std::env::consts::OS;
    let arch = std::env::consts::ARCH;
    let mut platform = machine.allowing(&[]).await.ok(json!(["environment.get-platform"])).await;
    assert_contains(platform["temp"].take(), "\"/scratch/carrel-tmp-");
    assert_eq!(platform, json!({"os": os, "arch": arch, "home": machine.home(), "temp": null}));
}

#[tokio::test]
async fn the_time_zone_is_the_sessions_unless_another_is_named() {
    const IMPORT: &str = "environment.get-time-zone";
    const JULY_2020: i64 = 1_593_561_600;
    let zone = |name: &str, hours: i32, abbreviation: &str| {
        let seconds = hours * 3600;
        json!({"ok": {"name": name, "offset_seconds": seconds, "abbreviation": abbreviation}})
    };
    let table = json!([
        [[IMPORT, null, 0], zone("Europe/Paris", 1, "CET")],
        [[IMPORT, null, JULY_2020], zone("Europe/Paris", 2, "CEST")],
        [[IMPORT, "asia/tokyo", i64::MAX], zone("Asia/Tokyo", 9, "JST")],
        [[IMPORT, "Mars/Olympus", 0], "invalid"],
        [[IMPORT, "../zoneinfo/Asia/Tokyo", 0], "invalid"],
    ]);
    expect(&Machine::new().variables(&[("TZ", "Europe/Paris")]).allowing(&[]).await, table).await;
}

#[tokio::test]
async fn new_variables_reach_the_instances_that_start_afterwards() {
    let fixture = machine().allowing(&["env=APP_MODE"]).await;
    let read = json!(["environment.get-variable", "APP_MODE"]);
    fixture.set_variables([("APP_MODE".to_owned(), "slow".to_owned())]);
    assert_eq!(fixture.ok(read.clone()).await, "fast");
    soon(fixture.reload()).await.unwrap();
    assert_eq!(fixture.ok(read).await, "slow");
}
