//! What the user can do about a guard that cannot decide.

use std::sync::Arc;

use carrel_host::Recovery::{GoOnWithout, TryAgain};
use carrel_host::{ExtensionOptions, FailureKind, Grants, Limit, MemoryAgent, ToolCall};
use serde_json::json;

use super::{NEW, gate, replace};
use crate::support::*;

fn broken(name: &str) -> Probe {
    gate(name, json!([["fail", "no rules"]]))
}

async fn crash(fixture: &Fixture) {
    assert!(fixture.try_run(json!([["trap"]])).await.is_error);
}

fn questions(fixture: &Fixture) -> Vec<FailureKind> {
    fixture.agent.seen().recoveries.iter().map(|failure| failure.kind).collect()
}

#[tokio::test]
async fn trying_again_asks_only_the_handler_that_failed() {
    let add = json!([["answer", {"systemPrompt": {"$join": ["$/event/systemPrompt", "+"]}}]]);
    let flaky = json!([["count"], ["if", "$/last/ok", 1, [["fail", "not yet"]]]]);
    let probe = Probe::new().allow(["session.read", "context.edit"]);
    let fixture = probe.on("before_agent_start", add).on("before_agent_start", flaky).open().await;
    fixture.agent.will_answer(TryAgain);
    let outcome = fixture.send("before_agent_start", json!({"systemPrompt": "p"})).await;
    assert_eq!((outcome.stopped, outcome.result), (None, Some(json!({"systemPrompt": "p+"}))));
}

#[tokio::test]
async fn the_user_is_asked_once_for_an_event() {
    let fixture = broken("gate").open().await;
    fixture.agent.will_answer(TryAgain);
    fixture.agent.will_answer(TryAgain);
    assert_contains(block_of(fixture.bash("ls").await), "no rules");
    assert_eq!(questions(&fixture), [FailureKind::Threw]);
}

#[tokio::test]
async fn nobody_is_asked_where_there_is_no_user() {
    let fixture = Setup::new().probe(broken("gate")).open_with(MemoryAgent::new()).await;
    fixture.agent.will_answer(GoOnWithout);
    block_of(fixture.bash("ls").await);
    assert_eq!(questions(&fixture), []);
}

#[tokio::test]
async fn a_dismissal_holds_for_the_rest_of_the_turn() {
    let fixture = broken("gate").open().await;
    let turn = soon(fixture.turn()).await.unwrap();
    for _ in 0..3 {
        block_of(soon(turn.call_tool(ToolCall::new("call", "bash", json!({})))).await);
    }
    drop(turn);
    assert_eq!(questions(&fixture).len(), 1);
    block_of(fixture.bash("ls").await);
    assert_eq!(questions(&fixture).len(), 2);
}

#[tokio::test]
async fn parallel_calls_share_one_question() {
    let fixture = broken("gate").open().await;
    fixture.agent.will_answer(GoOnWithout);
    let call = json!({"toolName": "bash", "input": {}});
    let gated = || fixture.emit("tool_call", &call);
    let (first, second) = soon(async { tokio::join!(gated(), gated()) }).await;
    assert_eq!((first.unwrap().stopped, second.unwrap().stopped), (None, None));
    assert_eq!(questions(&fixture).len(), 1);
}

#[tokio::test]
async fn going_on_without_one_keeps_the_others_and_lasts_until_a_reload() {
    let strict = json!([["if", "$/event/input/command", "rm", [["answer", {"block": true, "reason": "no"}]]]]);
    let fixture = Setup::new().probe(broken("broken")).probe(gate("strict", strict)).open().await;
    fixture.agent.will_answer(GoOnWithout);
    assert_eq!(block_of(fixture.bash("rm").await), "no");
    assert_eq!(fixture.registrations().extensions, ["strict"]);

    replace(&fixture, NEW).await.unwrap();
    assert_eq!(fixture.bash("ls").await.blocked, None);
    soon(fixture.reload()).await.unwrap();
    assert_contains(block_of(fixture.bash("ls").await), "no rules");
}

#[tokio::test]
async fn a_restarted_gate_allows_nothing_until_the_user_agrees() {
    let steps = json!([["if", "$/event/input/command", "rm", [["answer", {"block": true, "reason": "no"}]]]]);
    let fixture = gate("gate", steps).open().await;
    crash(&fixture).await;
    assert_eq!(block_of(fixture.bash("rm").await), "no");
    for _ in 0..2 {
        assert_contains(
            block_of(fixture.bash("ls").await),
            "it was restarted and has lost its state",
        );
    }
    fixture.agent.will_answer(TryAgain);
    for _ in 0..2 {
        assert_eq!(fixture.bash("ls").await.blocked, None);
    }
    assert_eq!(questions(&fixture), [FailureKind::Restarted; 3]);

    crash(&fixture).await;
    block_of(fixture.bash("ls").await);
    soon(fixture.reload()).await.unwrap();
    assert_eq!(fixture.bash("ls").await.blocked, None);
}

#[tokio::test]
async fn a_gate_that_had_subscribed_late_is_not_lost_in_a_restart() {
    let fixture = Probe::new().allow(["tools.gate"]).open().await;
    fixture.ok(json!(["on", "tool_call", [["answer", {"block": true}]]])).await;
    crash(&fixture).await;
    assert_eq!(fixture.ok(json!(["count"])).await, 1);
    let subscription = fixture.registrations().events.remove(0);
    assert_eq!((&*subscription.event, subscription.guard), ("tool_call", true));
    assert_contains(block_of(fixture.bash("ls").await), "has lost its state");
}

#[tokio::test]
async fn one_answer_covers_a_crash_and_the_restart_even_past_the_limit() {
    let steps = json!([["count"], ["if", "$/last/ok", 2, [["trap"]]]]);
    let fixture = gate("gate", steps).limit(Limit::Restarts, 1).open().await;
    assert_eq!(fixture.bash("ls").await.blocked, None);
    for _ in 0..3 {
        fixture.agent.will_answer(TryAgain);
        assert_eq!(fixture.bash("ls").await.blocked, None);
    }
    assert_eq!(questions(&fixture), [FailureKind::Trapped; 3]);
    assert_contains(&fixture.agent.seen().recoveries[0], "its state is reset");
}

#[tokio::test]
async fn a_session_that_is_opened_as_a_restart_trusts_no_guard() {
    let setup = Setup::new().probe(gate("gate", json!([])));
    let fixture = setup.options(|options| options.start_reason("restart")).open().await;
    assert_contains(block_of(fixture.bash("ls").await), "has lost its state");
}

#[tokio::test]
async fn a_partial_session_runs_the_others_and_holds_what_the_failed_one_may_guard() {
    let unready = gate("gate", json!([])).at_activation(json!([["fail", "no rules"]]));
    let setup =
        Setup::new().probe(Probe::new()).probe(unready).options(|options| options.partial(true));
    let agent = Arc::new(TestAgent::new(memory("first")));
    let fixture = setup.try_open(&agent).await.unwrap();
    assert_eq!(fixture.ok(json!(["count"])).await, 1);
    assert_eq!(fixture.registrations().tools.len(), 1);
    replace(&fixture, NEW).await.unwrap();
    assert_contains(block_of(fixture.bash("ls").await), "failed in activate: no rules");

    // It never had any state, so once it starts there is nothing to agree to.
    agent.set_script("gate", gate("gate", json!([])).script());
    assert_eq!(fixture.bash("ls").await.blocked, None);
}

#[tokio::test]
async fn a_required_gate_that_fails_for_lack_of_its_grant_still_holds_tool_calls() {
    let options = ExtensionOptions::new(Grants::new()).required(true);
    let setup = Setup::new().extension(example("permission-gate"), options);
    let fixture = setup.options(|options| options.partial(true)).open().await;
    assert!(fixture.registrations().events.iter().any(|it| it.event == "tool_call" && it.guard));
    for _ in 0..2 {
        fixture.agent.will_answer(TryAgain);
        assert_contains(block_of(fixture.bash("sudo ls").await), "this needs `tools.gate`");
    }
}
