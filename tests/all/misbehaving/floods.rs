//! Doing something harmless far too often.
//!
//! The rates are set low, so that a slow machine cannot stay under them.

use std::time::Duration;

use carrel_host::Limit::{self, *};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::refused_at;
use crate::support::*;

const RATE: u64 = 10;

fn flooder() -> Probe {
    Probe::new().allow_all()
}

fn flood(step: Value) -> Value {
    json!(["repeat", u32::MAX, [step]])
}

fn numbered() -> Value {
    json!({"$join": ["n", "$/round"]})
}

fn large() -> Value {
    json!({"$repeat": ["x", 30_000]})
}

/// Runs a step three seconds' worth of times. None may be refused.
async fn paced_by(rate: Limit, step: Value) -> Fixture {
    let fixture = flooder().limit(rate, RATE).open().await;
    let began = Instant::now();
    let result = fixture.step(json!(["repeat", 3 * RATE, [step]])).await;
    assert_eq!(result["rounds"], 3 * RATE, "{result}");
    // A second's worth goes at once. A slow machine only makes the rest take longer.
    assert!(began.elapsed() >= Duration::from_millis(1800), "{:?}", began.elapsed());
    fixture
}

#[tokio::test]
async fn logging() {
    let step = flood(json!(["log.write", "Info", "again"]));
    let fixture = refused_at(LogRate, flooder().limit(LogRate, RATE), step).await;
    assert_contains(fixture.agent.lines().pop().unwrap(), "some of its output was dropped");
}

#[tokio::test]
async fn reporting_errors() {
    let step = flood(json!(["log.report-error", "again"]));
    refused_at(LogRate, flooder().limit(LogRate, RATE), step).await;
}

#[tokio::test]
async fn printing() {
    let fixture = flooder().limit(LogRate, RATE).open().await;
    let step = json!(["repeat", 2000, [["print", "out"], ["print-error", "err"]]]);
    beside_a_sibling(&fixture.setup, fixture.ok(step)).await;
    let lines = fixture.agent.lines();
    assert!(lines.len() < 1000 && lines[..2] == ["out", "err"], "{}", lines.len());
    assert_eq!(lines.iter().filter(|line| line.contains("`log-rate`")).count(), 1);
}

#[tokio::test]
async fn printing_one_endless_line() {
    let fixture = flooder().limit(TextSize, 1000).open().await;
    beside_a_sibling(&fixture.setup, fixture.ok(json!(["print", {"$repeat": ["x", 1 << 20]}])))
        .await;
    let lines = fixture.agent.lines();
    assert!(!lines.is_empty() && lines.iter().all(|line| line.len() < 1100));
}

#[tokio::test]
async fn being_denied() {
    let fixture = Probe::new().limit(LogRate, RATE).open().await;
    let step = json!(["repeat", 2000, [["session.get-session-name"], ["count"]]]);
    beside_a_sibling(&fixture.setup, fixture.ok(step)).await;
    assert_eq!(fixture.statistics()[0].denials, 2000);
    assert!(fixture.agent.seen().reports.len() < 1000);
}

#[tokio::test]
async fn starting_timers() {
    let step = json!(["race", 200, [["timers.sleep", u32::MAX]]]);
    refused_at(Waits, flooder().limit(Waits, 100), step).await;
}

#[tokio::test]
async fn opening_dialogs() {
    let fixture = flooder().open().await;
    fixture
        .run(json!([["repeat", 12, [["spawn", [["ui.confirm", "?", ""], ["log", "$/last"]]]]]]))
        .await;
    eventually(|| fixture.agent.seen().dialogs.len() == 8).await;
    pause().await;
    assert_eq!(fixture.agent.seen().dialogs.len(), 8);
    for _ in 0..12 {
        fixture.agent.question().await.approve();
    }
    eventually(|| fixture.agent.logged() == json!(vec![json!({"ok": true}); 12])).await;
}

#[tokio::test]
async fn showing_notices() {
    let fixture = paced_by(UiRate, json!(["ui.notify", "again"])).await;
    assert_eq!(fixture.agent.notifications().len(), 30);
}

#[tokio::test]
async fn reporting_progress() {
    let fixture = paced_by(UiRate, json!(["calls.report-progress", {}])).await;
    assert_eq!(fixture.agent.seen().progress.len(), 30);
}

#[tokio::test]
async fn reporting_progress_faster_than_handlers_hear_it() {
    let slow = json!([["timers.sleep", 1], ["log", "$/event/partialResult"]]);
    let fixture = flooder().on("tool_execution_update", slow).open().await;
    fixture
        .call("probe", json!({"steps": [["repeat", 50, [["calls.report-progress", "$/round"]]]]}))
        .await;
    assert_eq!(fixture.agent.logged(), json!(Vec::from_iter(0..50)));
}

#[tokio::test]
async fn changing_registrations() {
    paced_by(RegistrationRate, json!(["tool", "same"])).await;
}

#[tokio::test]
async fn adding_entries() {
    let fixture = paced_by(MessageRate, json!(["history.append-entry", "x", 1])).await;
    assert_eq!(fixture.agent.history().await.len(), 30);
}

#[tokio::test]
async fn aborting() {
    let fixture = flooder().limit(MessageRate, RATE).open().await;
    fixture.command(json!([["repeat", RATE + 2, [["control.abort"]]]])).await.unwrap();
    assert_eq!(fixture.agent.seen().requests, ["abort"; 12]);
}

#[tokio::test]
async fn filling_the_status_line() {
    let step = flood(json!(["ui.set-status", numbered(), "x"]));
    refused_at(Registrations, flooder().limit(Registrations, 100), step).await;
}

#[tokio::test]
async fn sending_messages() {
    let step = json!(["messages.send-message", {"customType": "x", "content": "again"}]);
    assert_eq!(paced_by(MessageRate, step).await.agent.seen().messages.len(), 30);
}

#[tokio::test]
async fn queueing_turns() {
    let step = flood(json!(["messages.send-user-message", "again"]));
    let fixture = refused_at(Queue, flooder().limit(Queue, 20), step).await;
    assert!(fixture.agent.seen().messages.len() <= 20);
}

#[tokio::test]
async fn queueing_compactions() {
    refused_at(Queue, flooder().limit(Queue, 20), flood(json!(["control.compact"]))).await;
}

#[tokio::test]
async fn filling_the_history() {
    let step = flood(json!(["history.append-entry", "x", large()]));
    let fixture = refused_at(HistorySize, flooder().limit(HistorySize, 1 << 20), step).await;
    assert_eq!(fixture.agent.history().await.len(), 34);
}

#[tokio::test]
async fn renaming() {
    let step = flood(json!(["session.set-session-name", numbered()]));
    refused_at(RenameRate, flooder(), step).await;
}

#[tokio::test]
async fn sending_on_the_bus() {
    paced_by(BusRate, json!(["bus.emit", "x", 1])).await;
}

#[tokio::test]
async fn sending_on_the_bus_to_a_listener_that_never_returns() {
    let probe =
        flooder().limit(ShutdownTime, 100).at_activation(json!([["listen", "x", [["hang"]]]]));
    refused_at(Queue, probe.clone().limit(Queue, 100), flood(json!(["bus.emit", "x", 1]))).await;
    refused_at(
        QueueSize,
        probe.limit(QueueSize, 1 << 20),
        flood(json!(["bus.emit", "x", large()])),
    )
    .await;
}

#[tokio::test]
async fn answering_each_bus_message_with_two() {
    let echo = json!([["bus.emit", "x", 1], ["check"], ["bus.emit", "x", 1], ["check"]]);
    let fixture =
        flooder().limit(Queue, 100).at_activation(json!([["listen", "x", echo]])).open().await;
    fixture.ok(json!(["bus.emit", "x", 1])).await;
    assert_contains(beside_a_sibling(&fixture.setup, fixture.agent.failure()).await, "`queue`");
    soon(fixture.dispose()).await;
}

#[tokio::test]
async fn registering() {
    for step in [
        json!(["tool", numbered()]),
        json!(["on", "agent_start", []]),
        json!(["listen", numbered(), []]),
    ] {
        refused_at(Registrations, flooder().limit(Registrations, 100), flood(step)).await;
    }
}

#[tokio::test]
async fn registering_long_descriptions() {
    let step =
        flood(json!(["registry.register-tool", {"name": numbered(), "description": large()}]));
    refused_at(RegistrationSize, flooder().limit(RegistrationSize, 1 << 18), step).await;
}

#[tokio::test]
async fn a_tool_that_calls_itself() {
    let again = json!([["tools.execute-tool", "again"], ["answer", "$/last/ok"]]);
    let fixture = flooder().at_activation(json!([["tool", "again", again]])).open().await;
    let outcome = beside_a_sibling(&fixture.setup, fixture.call("again", json!({}))).await;
    assert_contains(outcome.result.to_text(), "raise `limits.calls`");
}

#[tokio::test]
async fn reloading_each_time_that_it_starts() {
    let fixture =
        flooder().on("session_start", json!([["control.reload"], ["check"]])).open().await;
    assert_eq!(beside_a_sibling(&fixture.setup, fixture.ok(json!(["count"]))).await, 1);
    assert_contains(fixture.agent.failure().await, "each replacement keeps asking for another");
}

#[tokio::test]
async fn asking_for_a_new_session_each_time_that_it_vetoes_one() {
    let again = json!([["control.new-session"], ["answer", {"cancel": true}]]);
    let fixture = flooder().on("session_before_switch", again).open().await;
    assert_eq!(fixture.ok(json!(["control.new-session"])).await, "queued");
    assert_eq!(beside_a_sibling(&fixture.setup, fixture.ok(json!(["count"]))).await, 1);
    assert_eq!(fixture.epoch(), 1);
}
