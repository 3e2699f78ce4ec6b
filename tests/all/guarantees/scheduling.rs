//! When the epoch advances, and who waits for whom.

use carrel_host::{Compaction, Error, Limit, Replacement, ToolCall, WhenBusy};
use futures::poll;
use serde_json::json;

use super::{FORK, NEW, ask, replace, start_command};
use crate::support::*;

fn controller() -> Probe {
    Probe::new().allow(["session.control", "agent.send"])
}

#[tokio::test]
async fn the_epoch_advances_on_five_things_and_no_others() {
    let memory = memory("first").with_stored_session("stored", Vec::new());
    let fixture = Setup::new().probe(Probe::new()).open_with(memory).await;
    let switch = Replacement::Switch { target: "stored".to_owned() };
    for (epoch, replacement) in (1..).zip([Replacement::Reload, NEW, FORK, switch]) {
        soon(fixture.rename(&format!("name {epoch}"))).await.unwrap();
        soon(fixture.compact(Compaction::default())).await.unwrap();
        fixture.abort();
        assert!(fixture.try_run(json!([["trap"]])).await.is_error);
        assert_eq!(fixture.ok(json!(["session.get-info"])).await["epoch"], epoch);
        replace(&fixture, replacement).await.unwrap();
        assert_eq!(fixture.epoch(), epoch + 1);
    }
    soon(fixture.dispose()).await;
    soon(fixture.dispose()).await;
    assert_eq!(fixture.epoch(), 6);
}

#[tokio::test]
async fn a_compaction_holds_the_epoch() {
    let probe = Probe::new().allow(["session.read"]).on("session_before_compact", json!([ask()]));
    let fixture = probe.open().await;
    let compaction = fixture.spawn(async |fixture| fixture.compact(Compaction::default()).await);
    let question = fixture.agent.question().await;
    let refused = fixture.replace(Replacement::Reload, WhenBusy::Refuse).await;
    assert!(matches!(refused, Err(Error::Busy(_))));
    question.approve();
    assert!(compaction.await.unwrap().unwrap().is_some());
}

#[tokio::test]
async fn a_replacement_can_abort_the_running_tool() {
    let fixture = Probe::new().open().await;
    let tool = fixture.spawn(async |it| it.run(json!([ask(), ["calls.is-aborted"]])).await);
    let question = fixture.agent.question().await;
    soon(fixture.replace(NEW, WhenBusy::Abort)).await.unwrap();
    question.withdrawn().await;
    assert_eq!(tool.await.unwrap(), [json!({"error": "cancelled"}), json!({"ok": true})]);
    assert_eq!(fixture.epoch(), 2);
}

#[tokio::test]
async fn a_turn_that_ignores_its_abort_is_cut_off_and_reaches_no_handler() {
    let limits = carrel_host::Limits::new().with(Limit::GraceTime, 50);
    let probe = Probe::new().on("agent_start", json!([["log", "started"]]));
    let fixture = Setup::with_host(|host| host.limits(limits)).probe(probe).open().await;
    let turn = fixture.turn().await.unwrap();
    soon(fixture.replace(NEW, WhenBusy::Abort)).await.unwrap();

    assert!(turn.is_aborted());
    assert!(matches!(turn.emit("agent_start", &()).await, Err(Error::Stale)));
    assert!(turn.gate(&mut ToolCall::new("call", "bash", json!({}))).await.is_err());
    assert_eq!(fixture.agent.logged(), json!([]));
}

#[tokio::test]
async fn dispose_aborts_the_running_tool() {
    let fixture = Probe::new().open().await;
    let steps = json!([["log", "parked"], ["calls.park"], ["log", "$/last"]]);
    let tool = fixture.spawn(async move |fixture| fixture.try_run(steps).await);
    eventually(|| !fixture.agent.lines().is_empty()).await;
    soon(fixture.dispose()).await;
    tool.await.unwrap();
    assert_eq!(fixture.agent.logged(), json!(["parked", {"ok": "Aborted"}]));
}

#[tokio::test]
async fn a_waiting_replacement_goes_ahead_of_queued_turns() {
    let fixture = Probe::new().open().await;
    let running = fixture.turn().await.unwrap();
    let mut queued = Box::pin(fixture.turn());
    let mut reload = Box::pin(fixture.reload());
    assert!(poll!(&mut queued).is_pending() && poll!(&mut reload).is_pending());
    drop(running);
    let _turn = soon(queued).await.unwrap();
    assert_eq!(fixture.epoch(), 2);
}

#[tokio::test]
async fn a_turn_that_a_running_command_starts_goes_ahead_of_a_waiting_replacement() {
    let fixture = controller().open().await;
    let steps = json!([ask(), ["messages.send-user-message", "go"], ["session.wait-for-idle"]]);
    let command = start_command(&fixture, steps);
    let question = fixture.agent.question().await;
    let mut reload = Box::pin(fixture.reload());
    assert!(poll!(&mut reload).is_pending());
    question.approve();

    let turn = soon(fixture.agent.queued_turn().await.begin()).await.unwrap();
    assert_eq!(fixture.epoch(), 1);
    drop(turn);
    assert_eq!(command.await.unwrap()[2], json!({"ok": null}));
    soon(reload).await.unwrap();
}

#[tokio::test]
async fn a_request_from_inside_a_turn_is_queued_and_answers_at_once() {
    let fixture = controller().open().await;
    let turn = fixture.turn().await.unwrap();
    let steps = json!([["control.reload"], ["control.reload"], ["session.is-idle"]]);
    let result =
        soon(turn.run_tool(&ToolCall::new("call", "probe", json!({"steps": steps})))).await;
    assert_eq!(result.details, Some(json!([{"ok": "queued"}, {"ok": "queued"}, {"ok": false}])));
    assert_eq!(fixture.epoch(), 1);
    drop(turn);
    soon(fixture.settled()).await;
    assert_eq!(fixture.epoch(), 2);
}

#[tokio::test]
async fn a_second_new_fork_or_switch_gets_busy() {
    let fixture = controller().open().await;
    let turn = fixture.turn().await.unwrap();
    let mut first = Box::pin(replace(&fixture, NEW));
    assert!(poll!(&mut first).is_pending());
    assert!(matches!(replace(&fixture, FORK).await, Err(Error::Busy(_))));
    assert_eq!(fixture.command_results(json!([["control.new-session"]])).await[0]["error"], "busy");
    drop(turn);
    first.await.unwrap();
    assert_eq!(fixture.epoch(), 2);
}

#[tokio::test]
async fn a_queued_turn_outlasts_a_reload_but_not_a_new_session() {
    for (replacement, outlasts) in [(Replacement::Reload, true), (NEW, false)] {
        let fixture = controller().open().await;
        let turn = fixture.turn().await.unwrap();
        fixture.command(json!([["messages.send-user-message", "go"]])).await.unwrap();
        let mut replaced = Box::pin(replace(&fixture, replacement));
        assert!(poll!(&mut replaced).is_pending());
        drop(turn);
        replaced.await.unwrap();
        assert_eq!(soon(fixture.agent.queued_turn().await.begin()).await.is_ok(), outlasts);
    }
}
