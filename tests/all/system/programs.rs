//! Which programs run, and what they are given.

use carrel_host::Limit;
use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

fn ended(code: Value, signal: Value) -> Value {
    json!({"code": code, "signal": signal, "timed_out": false})
}

#[tokio::test]
async fn a_program_gets_its_input_and_gives_its_output_and_status() {
    let machine = Machine::new().file("sub/a", "");
    let mut script = shell("cat; pwd >&2; exit 3");
    script["cwd"] = "sub".into();
    let err = format!("{}\n", machine.path("sub").display());
    let output = json!({"ok": {"status": ended(json!(3), json!(null)), "out": "é", "err": err}});
    let table = json!([
        [["programs.run", script, "é"], output],
        [["programs.run-blocking", script, "é"], output],
    ]);
    expect(&machine.allowing(&["exec=sh"]).await, table).await;
}

#[tokio::test]
async fn input_larger_than_a_pipe_does_not_deadlock_whether_or_not_it_is_read() {
    let fixture = Machine::new().allowing(&["exec=cat", "exec=true"]).await;
    for (program, length) in [("cat", 300_000), ("true", 0)] {
        let step = json!(["programs.run", {"program": program}, {"$repeat": ["x", 300_000]}]);
        assert_eq!(fixture.ok(step).await["out"].as_str().unwrap().len(), length);
    }
}

#[tokio::test]
async fn arguments_pass_through_no_shell() {
    let fixture = Machine::new().allowing(&["exec=echo"]).await;
    let echo = json!({"program": "echo", "arguments": ["$HOME; `id` *"]});
    assert_eq!(fixture.ok(json!(["programs.run", echo])).await["out"], "$HOME; `id` *\n");
}

#[tokio::test]
async fn only_the_programs_named_run() {
    let machine = Machine::new().script("echo", "exit 9").script("check.sh", "exit 0");
    let table = json!([
        [["programs.run", shell("true")], "denied exec=sh"],
        [["programs.run-blocking", shell("true")], "denied exec=sh"],
        [["programs.spawn", shell("true")], "denied exec=sh"],
        [["programs.run", {"program": "./echo"}], "denied exec=./echo"],
        [["programs.run", {"program": "./check.sh"}], "ok"],
        [["programs.run", {"program": "no-such-program"}], "failed ENOENT"],
        [["programs.run", {"program": ""}], "invalid"],
        [["programs.run", {"program": "echo", "arguments": ["\0"]}], "invalid"],
        [["programs.run", {"program": "echo", "cwd": "../home"}], "denied fs.read=~"],
        [["programs.run", {"program": "echo", "cwd": "missing"}], "failed ENOENT"],
    ]);
    let grants = ["exec=echo", "exec=./check.sh", "exec=no-such-program"];
    expect(&machine.allowing(&grants).await, table).await;
}

#[tokio::test]
async fn a_denial_tells_nothing_of_which_folders_exist() {
    let machine = Machine::new().file("present/a", "");
    let table = json!([
        [["programs.run", {"program": "true", "cwd": "present"}], "denied exec=true"],
        [["programs.run", {"program": "true", "cwd": "missing"}], "denied exec=true"],
        [["programs.next-event", 1], "denied exec"],
    ]);
    expect(&machine.allowing(&[]).await, table).await;
}

#[tokio::test]
async fn a_workspace_cannot_supply_a_program_by_name() {
    let machine = Machine::new().script("bin/echo", "exit 9").script("echo", "exit 9");
    let path = format!(".::bin:{}:{SYSTEM_PATH}", machine.path("bin").display());
    let fixture = machine.variables(&[("PATH", &path)]).allowing(&["exec", "env=PATH"]).await;
    let echo = json!({"program": "echo", "arguments": ["real"]});
    assert_eq!(fixture.ok(json!(["programs.run", echo])).await["out"], "real\n");
    let output = fixture.ok(json!(["programs.run", shell("printf %s \"$PATH\"")])).await;
    assert_eq!(output["out"], SYSTEM_PATH);
}

#[tokio::test]
async fn a_variable_that_loads_code_needs_the_shell() {
    let with = |name| json!(["programs.run", {"program": "true", "variables": [[name, "."]]}]);
    let table = json!([
        [with("LD_PRELOAD"), "denied exec=sh"],
        [with("PATH"), "denied exec=sh"],
        [with("GIT_CONFIG_COUNT"), "denied exec=sh"],
        [with("PATH=.:"), "invalid"],
        [with("LANG"), "ok"],
    ]);
    expect(&Machine::new().allowing(&["exec=true"]).await, table).await;
}

#[tokio::test]
async fn a_streamed_child_answers_as_it_is_fed() {
    let table = json!([
        [["programs.spawn", shell("cat; echo done >&2")], {"ok": 1}],
        [["programs.write-input", 1, "one"], "ok"],
        [["programs.next-event", 1], {"ok": {"out": "one"}}],
        [["programs.close-input", 1], "ok"],
        [["programs.write-input", 1, "two"], "failed EPIPE"],
        [["programs.next-event", 1], {"ok": {"err": "done\n"}}],
        [["programs.next-event", 1], {"ok": {"exited": ended(json!(0), json!(null))}}],
        [["programs.next-event", 1], "invalid"],
        [["programs.spawn", shell("exec cat")], {"ok": 2}],
        [["programs.kill", 2, "SIGNOTHING"], "invalid"],
        [["programs.kill", 2, "SIGTERM"], "ok"],
        [["programs.next-event", 2], {"ok": {"exited": ended(json!(null), json!("SIGTERM"))}}],
    ]);
    expect(&Machine::new().allowing(&["exec=sh"]).await, table).await;
}

#[tokio::test]
async fn a_child_is_known_only_to_the_instance_that_started_it() {
    let setup = Machine::new().setup.probe(Probe::new().allow(["exec=cat"]));
    let owner = setup.open().await;
    let other = setup.open().await;
    let child = owner.ok(json!(["programs.spawn", {"program": "cat"}])).await;
    assert_eq!(verdict(&other.step(json!(["programs.kill", child, "SIGKILL"])).await), "invalid");
    owner.ok(json!(["programs.write-input", child, "alive"])).await;
    assert_eq!(owner.ok(json!(["programs.next-event", child])).await["out"], "alive");
}

#[tokio::test]
async fn a_program_that_prints_for_ever_is_stopped() {
    let probe = Probe::new().allow(["exec=yes"]).limit(Limit::ValueSize, 200_000);
    let table = json!([[["programs.run", {"program": "yes"}], "limit value-size"]]);
    expect(&Machine::new().open(probe).await, table).await;
}

#[tokio::test]
async fn a_flood_of_children_meets_the_limit() {
    let probe = Probe::new().allow(["exec=cat", "exec=true"]).limit(Limit::Children, 3);
    let fixture = Machine::new().open(probe).await;
    let table = json!([
        [["repeat", 10, [["programs.run", {"program": "true"}]]], "ok"],
        [["repeat", 99, [["programs.spawn", {"program": "cat"}]]], "limit children"],
        [["programs.run", {"program": "true"}], "limit children"],
        [["programs.close-input", 1], "ok"],
        [["programs.next-event", 1], "ok"],
        [["programs.run", {"program": "true"}], "ok"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn input_that_a_child_never_reads_is_bounded() {
    let probe = Probe::new().allow(["exec=sleep"]).limit(Limit::QueueSize, 500_000);
    let write = json!(["programs.write-input", 1, {"$repeat": ["x", 200_000]}]);
    let table = json!([
        [["programs.spawn", {"program": "sleep", "arguments": ["600"]}], "ok"],
        [["race", 5, [write]], "limit queue-size"],
    ]);
    expect(&Machine::new().open(probe).await, table).await;
}

#[tokio::test]
async fn an_extension_with_no_exec_grant_is_denied_before_any_limit_is_met() {
    let fixture = Probe::new().limit(carrel_host::Limit::Children, 0).open().await;
    let table = json!([
        [["programs.run", shell("true")], "denied exec=sh"],
        [["programs.spawn", {"program": "./check.sh", "cwd": "tools"}], "denied exec=tools/check.sh"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn a_child_has_the_sessions_home_zone_and_locale_unless_they_are_denied() {
    let variables = [("TZ", "XYZ-9"), ("LANG", "C.UTF-8"), ("LC_TIME", "C"), ("TOKEN", "hush")];
    let probe = Probe::new().allow(["exec=sh"]).deny(["env=LC_TIME"]);
    let machine = Machine::new().variables(&variables);
    let fixture = machine.open(probe).await;
    let script = shell(r#"echo "$(date +%z),$LANG,$LC_TIME,$TOKEN,$HOME""#);
    let expected = format!("+0900,C.UTF-8,,,{}\n", machine.home().display());
    assert_eq!(fixture.ok(json!(["programs.run", script])).await["out"], expected);
}
