//! The three clocks: CPU time, wall time, and time spent waiting for a person.

use std::time::Duration;

use carrel_host::{FailureKind, Limit};
use serde_json::{Value, json};

use super::ask;
use crate::support::*;

/// Activation has to fit in it too, on a loaded machine.
const HANDLER_TIME: Duration = Duration::from_millis(1500);

/// Far past `handler-time`, and short of the limits on a wait.
const LONG: Duration = Duration::from_secs(20);

fn gate(steps: Value) -> Probe {
    let probe = Probe::new().allow(["tools.gate"]).on("tool_call", steps);
    probe.limit(Limit::HandlerTime, HANDLER_TIME.as_millis() as u64)
}

/// A program that ends once there is a file named `go`.
fn until_told() -> Value {
    json!({"program": "sh", "arguments": ["-c", "until [ -e go ]; do sleep 0.05; done"]})
}

#[tokio::test]
async fn the_clock_pauses_while_a_person_reads_a_dialog() {
    let fixture = gate(json!([ask()])).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    let question = fixture.agent.question().await;
    skip(LONG).await;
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
    assert_contains(block_of(on_paused_clock(fixture.bash("ls")).await), "`handler-time`");
}

#[tokio::test]
async fn waiting_for_a_granted_program_or_request_is_not_handler_time() {
    let server = Server::start(|_| Reply::Stalled(String::new())).await;
    let address = format!("127.0.0.1:{}", server.port);
    let request =
        json!({"url": format!("http://{address}"), "timeout_ms": LONG.as_millis() as u64 / 2});
    let waits = [
        json!([["log", "began"], ["programs.run", until_told()], ["check"]]),
        json!([["log", "began"], ["programs.run-blocking", until_told()], ["check"]]),
        json!([["log", "began"], ["origin", {"call": 0}], ["programs.run", until_told()], ["check"]]),
        json!([["log", "began"], ["http.send", request]]),
    ];
    for steps in waits {
        let grants = ["exec=sh", "fs.read=.", &format!("net={address}")];
        let fixture = gate(steps).allow(grants).open().await;
        let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
        eventually(|| !fixture.agent.lines().is_empty()).await;
        skip(LONG).await;
        fixture.setup.write("go", "");
        assert_eq!(call.await.unwrap().blocked, None);
    }
}

#[tokio::test]
async fn the_clock_runs_again_once_the_dialog_is_answered() {
    let fixture = gate(json!([ask(), ["timers.sleep", u32::MAX]])).open().await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    fixture.agent.question().await.approve();
    assert_contains(block_of(on_paused_clock(call).await.unwrap()), "`handler-time`");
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
    on_paused_clock(fixture.ok(json!(["timers.sleep", LONG.as_millis() as u64]))).await;
}

#[tokio::test]
async fn a_limit_holds_in_a_host_call_and_on_every_call() {
    let fixture = Probe::new().limit(Limit::ToolTime, 100).limit(Limit::CpuTime, 300).open().await;
    for _ in 0..3 {
        let result = on_paused_clock(fixture.try_run(json!([["timers.sleep", u32::MAX]]))).await;
        assert_contains(result.to_text(), "the `tool-time` limit is 100ms");
    }
    assert_eq!(fixture.statistics()[0].restarts, 0);

    let fixture = Probe::new().limit(Limit::CpuTime, 40).open().await;
    for _ in 0..3 {
        fixture.ok(json!(["count"])).await;
        assert_contains(fixture.try_run(json!([["spin"]])).await.to_text(), "`cpu-time`");
    }
}

#[tokio::test]
async fn work_that_waits_now_and_then_may_take_longer_than_one_stretch() {
    let fixture = Probe::new().limit(Limit::CpuTime, 20).open().await;
    fixture.ok(json!(["repeat", 25, [["spin-for", 20], ["timers.sleep", 1]]])).await;
}

/// The clock jumps with nothing running meanwhile, as when a laptop is closed.
#[tokio::test]
async fn time_that_the_process_was_asleep_is_not_charged() {
    let awake = HANDLER_TIME / 6;
    let wait = (awake + LONG + awake).as_millis() as u64;
    let steps = json!([["spin-for", 20], ["timers.sleep", wait], ["check"], ["spin-for", 20]]);
    let fixture = gate(steps).limit(Limit::CpuTime, 1000).open().await;
    let nap = async {
        tokio::time::sleep(awake).await;
        tokio::time::advance(LONG).await;
    };
    let (outcome, ()) = on_paused_clock(async { tokio::join!(fixture.bash("ls"), nap) }).await;
    assert_eq!(outcome.blocked, None);
}

#[tokio::test]
async fn a_handler_that_timed_out_and_then_returns_keeps_its_instance() {
    let steps = json!([["count"], ["timers.sleep", u32::MAX], ["log", "$/last"]]);
    let fixture = gate(steps).open().await;
    block_of(on_paused_clock(fixture.bash("ls")).await);
    assert_eq!(fixture.agent.failure().await.kind, FailureKind::Limit);
    eventually(|| fixture.agent.logged() == json!([{"error": "cancelled"}])).await;
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}

#[tokio::test]
async fn an_abort_during_a_blocking_program_does_not_cost_the_instance_its_state() {
    let fixture =
        Probe::new().allow(["exec=sh", "fs.read=."]).limit(Limit::GraceTime, 1000).open().await;
    let steps = json!([["count"], ["log", "began"], ["programs.run-blocking", until_told()]]);
    let tool = fixture.spawn(async move |fixture| fixture.try_run(steps).await);
    eventually(|| !fixture.agent.lines().is_empty()).await;
    fixture.abort();
    assert_contains(tool.await.unwrap().to_text(), "aborted");
    fixture.setup.write("go", "");
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}
