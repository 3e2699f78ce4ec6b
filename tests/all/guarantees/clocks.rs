//! The three clocks: CPU time, wall time, and time spent waiting for a person.

use std::time::Duration;

use carrel_host::{FailureKind, Limit};
use serde_json::{Value, json};

use super::ask;
use crate::support::*;

/// Activation has to fit in it too, on a loaded machine.
const HANDLER_TIME: Duration = Duration::from_millis(1500);

fn gate(steps: Value) -> Probe {
    let probe = Probe::new().allow(["tools.gate"]).on("tool_call", steps);
    probe.limit(Limit::HandlerTime, HANDLER_TIME.as_millis() as u64)
}

#[tokio::test]
async fn the_clock_pauses_while_a_person_reads_a_dialog() {
    let fixture = gate(json!([ask()])).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    let question = fixture.agent.question().await;
    tokio::time::sleep(HANDLER_TIME * 3 / 2).await;
    question.approve();
    assert_eq!(call.await.unwrap().blocked, None);
}

#[tokio::test]
async fn a_dialog_does_not_pause_the_clock_of_another_handler() {
    let fixture = gate(json!([["timers.sleep", u32::MAX]])).open().await;
    fixture.run(json!([["spawn", [ask()]]])).await;
    let _in_the_background = fixture.agent.question().await;
    let _command = super::start_command(&fixture, json!([ask()]));
    let _in_a_command = fixture.agent.question().await;
    assert_contains(block_of(fixture.bash("ls").await), "`handler-time`");
}

#[tokio::test]
async fn waiting_for_a_granted_program_or_request_is_not_handler_time() {
    let longer = HANDLER_TIME * 3 / 2;
    let server = Server::start(|_| Reply::Stalled(String::new())).await;
    let address = format!("127.0.0.1:{}", server.port);
    let sleep = json!({"program": "sleep", "arguments": [longer.as_secs_f64().to_string()]});
    let request =
        json!({"url": format!("http://{address}"), "timeout_ms": longer.as_millis() as u64});
    let waits = [
        json!([["programs.run", sleep], ["check"]]),
        json!([["programs.run-blocking", sleep], ["check"]]),
        json!([["origin", {"call": 0}], ["programs.run", sleep], ["check"]]),
        json!([["http.send", request]]),
    ];
    let calls = waits.map(async |steps| {
        let fixture = gate(steps).allow(["exec=sleep", &format!("net={address}")]).open().await;
        assert_eq!(fixture.bash("ls").await.blocked, None);
    });
    futures::future::join_all(calls).await;
}

#[tokio::test]
async fn the_clock_runs_again_once_the_dialog_is_answered() {
    let fixture = gate(json!([ask(), ["timers.sleep", u32::MAX]])).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    fixture.agent.question().await.approve();
    assert_contains(block_of(call.await.unwrap()), "`handler-time`");
}

#[tokio::test]
async fn a_dialog_is_withdrawn_with_its_call() {
    let fixture = gate(json!([ask()])).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    let question = fixture.agent.question().await;
    fixture.abort();
    question.withdrawn().await;
    block_of(call.await.unwrap());

    let dropped = fixture.spawn(async |fixture| fixture.bash("ls").await);
    let question = fixture.agent.question().await;
    dropped.abort();
    question.withdrawn().await;
    assert_eq!((fixture.statistics()[0].restarts, fixture.agent.failures()), (0, vec![]));
}

#[tokio::test]
async fn a_tool_has_no_time_limit_by_default() {
    let fixture = gate(json!([])).open().await;
    fixture.ok(json!(["timers.sleep", (HANDLER_TIME * 3 / 2).as_millis() as u64])).await;
}

#[tokio::test]
async fn a_limit_holds_in_a_host_call_and_on_every_call() {
    let fixture = Probe::new().limit(Limit::ToolTime, 100).limit(Limit::CpuTime, 300).open().await;
    for _ in 0..3 {
        let result = fixture.try_run(json!([["timers.sleep", u32::MAX]])).await;
        assert_contains(result.to_text(), "the `tool-time` limit is 100ms");
    }
    assert_eq!(fixture.statistics()[0].restarts, 0);

    let fixture = Probe::new().limit(Limit::CpuTime, 200).open().await;
    for _ in 0..3 {
        fixture.ok(json!(["count"])).await;
        assert_contains(fixture.try_run(json!([["spin"]])).await.to_text(), "`cpu-time`");
    }
}

#[tokio::test]
async fn work_that_waits_now_and_then_may_take_longer_than_one_stretch() {
    let fixture = Probe::new().limit(Limit::CpuTime, 200).open().await;
    fixture.ok(json!(["repeat", 25, [["spin-for", 20], ["timers.sleep", 1]]])).await;
}

/// Blocking the runtime's only thread stops the host as closing a laptop does.
#[tokio::test]
async fn time_that_the_process_was_asleep_is_not_charged() {
    let nap = HANDLER_TIME * 3 / 2;
    let steps =
        json!([["log", "busy"], ["spin-for", nap.as_millis() as u64], ["timers.sleep", 60]]);
    let fixture = gate(steps).limit(Limit::CpuTime, 1000).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    eventually(|| !fixture.agent.lines().is_empty()).await;
    std::thread::sleep(nap);
    assert_eq!(call.await.unwrap().blocked, None);
}

#[tokio::test]
async fn a_handler_that_timed_out_and_then_returns_keeps_its_instance() {
    let steps = json!([["count"], ["timers.sleep", u32::MAX], ["log", "$/last"]]);
    let fixture = gate(steps).open().await;
    block_of(fixture.bash("ls").await);
    assert_eq!(fixture.agent.failure().await.kind, FailureKind::Limit);
    eventually(|| fixture.agent.logged() == json!([{"error": "cancelled"}])).await;
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}

#[tokio::test]
async fn an_abort_during_a_blocking_program_does_not_cost_the_instance_its_state() {
    let fixture =
        Probe::new().allow(["exec=sh", "fs.read=."]).limit(Limit::GraceTime, 1000).open().await;
    let wait =
        json!({"program": "sh", "arguments": ["-c", "until [ -e go ]; do sleep 0.05; done"]});
    let steps = json!([["count"], ["log", "began"], ["programs.run-blocking", wait]]);
    let tool = fixture.spawn(async move |fixture| fixture.try_run(steps).await);
    eventually(|| !fixture.agent.lines().is_empty()).await;
    fixture.abort();
    assert_contains(tool.await.unwrap().to_text(), "aborted");
    fixture.setup.write("go", "");
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}
