//! Spinning, and waiting for ever.

use std::time::Duration;

use carrel_host::Limit::{
    BlockingTime, BurstTime, CpuTime, GraceTime, HandlerTime, ShutdownTime, ToolTime,
};
use serde_json::{Value, json};

use super::{assert_past, failure_from, failure_in_tool};
use crate::support::*;

/// Work that someone waits for gets ten times this.
fn spinner() -> Probe {
    Probe::new().limit(CpuTime, 60)
}

/// Activation has to fit in its time too, on a loaded machine.
fn sleeper() -> Probe {
    Probe::new().limit(HandlerTime, 1500).limit(GraceTime, 100)
}

async fn start_a_run(fixture: &Fixture) {
    fixture.send("agent_start", json!({})).await;
}

async fn waits_in_a_handler(step: Value) {
    let trouble = async |fixture: &Fixture| {
        start_a_run(fixture).await;
        // A call that arrives in the grace time may end with the instance.
        while fixture.try_run(json!([["count"]])).await.is_error {}
    };
    let failure = failure_from(sleeper().on("agent_start", json!([step])), trouble).await;
    assert_past(&failure, HandlerTime, "agent_start");
}

#[tokio::test]
async fn spinning_in_activation() {
    let failure = failure_from(spinner().at_activation(json!([["spin"]])), async |_| {}).await;
    assert_past(&failure, CpuTime, "activate");
}

#[tokio::test]
async fn spinning_in_a_handler() {
    let failure = failure_from(spinner().on("agent_start", json!([["spin"]])), start_a_run).await;
    assert_past(&failure, CpuTime, "agent_start");
}

#[tokio::test]
async fn spinning_in_a_tool() {
    assert_past(&failure_in_tool(spinner(), json!([["spin"]])).await, CpuTime, "tool probe");
}

#[tokio::test]
async fn work_that_someone_waits_for_goes_on_past_the_limit() {
    let fixture = Probe::new().limit(CpuTime, 100).open().await;
    fixture.ok(json!(["spin-for", 900])).await;
}

#[tokio::test]
async fn a_time_out_has_the_position_that_the_guest_gave() {
    let steps =
        json!([["repeat", u32::MAX, [["log.report-position", "at line 7"], ["spin-for", 5]]]]);
    assert_eq!(failure_in_tool(spinner(), steps).await.trace.as_deref(), Some("at line 7"));
}

#[tokio::test]
async fn spinning_on_imports_that_answer_at_once() {
    let steps = json!([["repeat", u32::MAX, [["session.is-idle"], ["tools.get-active-tools"]]]]);
    assert_past(&failure_in_tool(spinner(), steps).await, CpuTime, "tool probe");
}

#[tokio::test]
async fn spinning_by_yielding() {
    waits_in_a_handler(json!(["yield-for-ever"])).await;
}

#[tokio::test]
async fn spinning_in_a_timer() {
    let timer = json!([["spawn", [["timers.sleep", 1], ["ui.confirm", "spin?", ""], ["spin"]]]]);
    let release = async |fixture: &Fixture| fixture.agent.question().await.approve();
    let failure = failure_from(spinner().on("session_start", timer), release).await;
    assert_past(&failure, CpuTime, "background");
}

#[tokio::test]
async fn spinning_in_shutdown() {
    let probe = Probe::new().limit(ShutdownTime, 300).on("session_shutdown", json!([["spin"]]));
    let failure = failure_from(probe, async |fixture| soon(fixture.dispose()).await).await;
    assert_past(&failure, ShutdownTime, "session_shutdown");
}

#[tokio::test]
async fn many_spinners_do_not_hold_up_a_sibling() {
    let setup = Setup::new().probe(Probe::new().limit(CpuTime, 600_000));
    let sibling = setup.open().await;
    let mut spinners = Vec::new();
    for _ in 0..8 {
        let fixture = setup.open().await;
        spinners.push(fixture.spawn(async |it| it.try_run(json!([["log", 1], ["spin"]])).await));
        eventually(|| !fixture.agent.lines().is_empty()).await;
    }
    for round in 1..=20 {
        assert_eq!(sibling.ok(json!(["count"])).await, round);
    }
    assert!(spinners.iter().all(|spinner| !spinner.is_finished()));
}

fn grind() -> Value {
    json!([["repeat", u32::MAX, [["spin-for", 5], ["timers.sleep", 0]]]])
}

/// Moves a paused clock on by three seconds, and at each step offers the guest more CPU time than passed.
async fn assert_throttled(fixture: &Fixture) {
    const STEP: Duration = Duration::from_millis(10);
    const STEPS: u32 = 300;
    let sibling = fixture.setup.emptied().probe(Probe::named("sibling")).open().await;
    let before = fixture.statistics()[0].time;
    tokio::time::pause();
    for round in 1..=STEPS {
        tokio::time::advance(STEP).await;
        for _ in 0..20 {
            tokio::task::yield_now().await;
        }
        assert_eq!(sibling.ok(json!(["count"])).await, round);
    }
    tokio::time::resume();
    // It gets half a second at once, and then a tenth of a core.
    let used = fixture.statistics()[0].time - before;
    assert!(used < Duration::from_millis(700) + STEP * STEPS / 8, "{used:?}");
}

#[tokio::test]
async fn steady_work_in_the_background_is_throttled() {
    let fixture = Probe::new().open().await;
    fixture.run(json!([["spawn", grind()]])).await;
    assert_throttled(&fixture).await;
    assert_eq!(fixture.ok(json!(["count"])).await, 1);
}

#[tokio::test]
async fn a_listener_that_keeps_calling_itself_is_throttled() {
    let again = json!([["spin-for", 5], ["bus.emit", "x", 1]]);
    let fixture =
        Probe::new().allow(["bus"]).at_activation(json!([["listen", "x", again]])).open().await;
    fixture.ok(json!(["bus.emit", "x", 1])).await;
    assert_throttled(&fixture).await;
    assert_eq!(fixture.ok(json!(["count"])).await, 1);
}

#[tokio::test]
async fn work_that_is_always_ready_and_keeps_a_listener_busy_is_throttled() {
    let listen = json!([["listen", "x", [["spin-for", 5], ["bus.emit", "x", 1], ["spin-for", 5]]]]);
    let fixture = Probe::new().allow(["bus"]).at_activation(listen).open().await;
    fixture.run(json!([["repeat", 8, [["bus.emit", "x", 1]]]])).await;
    assert_throttled(&fixture).await;
}

#[tokio::test]
async fn a_tool_that_computes_for_ever_is_throttled_and_the_user_is_told() {
    let fixture = Probe::new().limit(BurstTime, 100).open().await;
    let tool = fixture.spawn(async |fixture| fixture.try_run(grind()).await);
    eventually(|| !fixture.agent.refusals().is_empty()).await;
    assert_contains(&fixture.agent.refusals()[0], "raise `limits.burst-time`");
    assert_throttled(&fixture).await;
    fixture.abort();
    tool.await.unwrap();
}

#[tokio::test]
async fn hanging_in_activation() {
    let failure = failure_from(sleeper().at_activation(json!([["hang"]])), async |_| {}).await;
    assert_past(&failure, HandlerTime, "activate");
}

#[tokio::test]
async fn hanging_in_a_handler() {
    waits_in_a_handler(json!(["hang"])).await;
}

#[tokio::test]
async fn sleeping_for_ever_on_a_timer() {
    waits_in_a_handler(json!(["timers.sleep", u32::MAX])).await;
}

#[tokio::test]
async fn sleeping_for_ever_in_wasi() {
    waits_in_a_handler(json!(["block", u32::MAX])).await;
}

#[tokio::test]
async fn sleeping_for_ever_in_wasi_in_a_tool() {
    let probe = Probe::new().limit(BlockingTime, 1500);
    let failure = failure_in_tool(probe, json!([["block", u32::MAX]])).await;
    assert_past(&failure, BlockingTime, "tool probe");
}

#[tokio::test]
async fn a_tool_that_outlasts_the_time_that_it_was_given() {
    let trouble = async |fixture: &Fixture| drop(fixture.try_run(json!([["hang"]])).await);
    let failure = failure_from(Probe::new().limit(ToolTime, 100), trouble).await;
    assert_past(&failure, ToolTime, "tool probe");
}

#[tokio::test]
async fn a_tool_that_ignores_an_abort() {
    let probe = sleeper().allow(["session.control"]);
    let failure = failure_in_tool(probe, json!([["control.abort"], ["hang"]])).await;
    assert_past(&failure, GraceTime, "tool probe");
}
