//! Calls into one instance overlap.

use carrel_host::ToolCall;
use futures::future::join_all;
use serde_json::json;

use super::{ask, start_command};
use crate::support::*;

#[tokio::test]
async fn a_gate_answers_while_a_tool_of_the_same_extension_waits() {
    let gate =
        json!([["if", "$/event/toolName", "bash", [["answer", {"block": true, "reason": "no"}]]]]);
    let fixture = Probe::new().allow(["tools.gate"]).on("tool_call", gate).open().await;
    let turn = fixture.turn().await.unwrap();
    let waiting = turn.call_tool(ToolCall::new("one", "probe", json!({"steps": [ask()]})));
    let meanwhile = async {
        let question = fixture.agent.question().await;
        assert_eq!(block_of(turn.call_tool(ToolCall::new("two", "bash", json!({}))).await), "no");
        question.approve();
    };
    let (outcome, ()) = soon(async { tokio::join!(waiting, meanwhile) }).await;
    assert_eq!(outcome.result.details, Some(json!([{"ok": true}])));
}

#[tokio::test]
async fn a_command_waits_for_a_turn_that_needs_its_own_handlers() {
    let probe = Probe::new().allow(["agent.send"]).on("agent_start", json!([["count"]]));
    let fixture = probe.open().await;
    let steps = json!([["messages.send-user-message", "go"], ["session.wait-for-idle"], ["count"]]);
    let command = start_command(&fixture, steps);

    let turn = soon(fixture.agent.queued_turn().await.begin()).await.unwrap();
    soon(turn.emit("agent_start", &())).await.unwrap();
    pause().await;
    assert!(!command.is_finished());
    drop(turn);
    assert_eq!(command.await.unwrap()[2], json!({"ok": 2}));
}

#[tokio::test]
async fn tools_of_one_extension_finish_in_the_order_that_they_are_answered() {
    let fixture = Probe::new().open().await;
    let turn = fixture.turn().await.unwrap();
    let call = ToolCall::new("call", "probe", json!({"steps": [ask(), ["count"]]}));
    let answer_backwards = async {
        let questions = join_all((0..3).map(|_| fixture.agent.question())).await;
        for question in questions.into_iter().rev() {
            question.approve();
            pause().await;
        }
    };
    let calls = join_all((0..3).map(|_| turn.run_tool(&call)));
    let (results, ()) = soon(async { tokio::join!(calls, answer_backwards) }).await;
    let places: Vec<_> =
        results.into_iter().map(|it| it.details.unwrap()[1]["ok"].take()).collect();
    assert_eq!(places, [3, 2, 1]);
}

#[tokio::test]
async fn a_tool_that_calls_a_tool_passes_its_own_gate() {
    let gate = json!([["log", ["$/event/toolName", "$/event/parentToolCallId"]]]);
    let probe = Probe::new().allow(["tools.gate", "tools.control"]).on("tool_call", gate);
    let fixture = probe.open().await;
    let result = fixture.ok(json!(["tools.execute-tool", "bash", {"command": "ls"}])).await;
    assert_eq!(result["content"][0]["text"], "ls");
    assert_eq!(fixture.agent.logged(), json!([["bash", "call"]]));
}

#[tokio::test]
async fn a_tool_cannot_wait_for_the_turn_that_waits_for_it() {
    let result = Probe::new().open().await.step(json!(["session.wait-for-idle"])).await;
    assert_eq!(result["error"], "invalid");
}

#[tokio::test]
async fn a_ticket_ends_only_the_wait_that_it_names() {
    let fixture = Probe::new().open().await;
    let wait = |ticket| json!(["spawn", [["origin", {"ticket": ticket}], ask(), ["log", [ticket, "$/last"]]]]);
    fixture.run(json!([wait(1)])).await;
    let first = fixture.agent.question().await;
    fixture.run(json!([wait(2)])).await;
    let second = fixture.agent.question().await;

    fixture.ok(json!(["calls.cancel", 1])).await;
    first.withdrawn().await;
    second.approve();
    eventually(|| fixture.agent.lines().len() == 2).await;
    assert_eq!(fixture.agent.logged(), json!([[1, {"error": "cancelled"}], [2, {"ok": true}]]));
}
