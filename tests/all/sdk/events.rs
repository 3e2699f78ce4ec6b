//! Typed events, and typed answers.

use std::collections::BTreeSet;

use carrel_host::{Agent, Capability, Combine, Compaction, EventKind, Grants};
use serde_json::{from_value, json};

use super::visit;
use crate::support::*;

async fn open() -> Fixture {
    let deploy = EventKind::new("before_deploy", Capability::SessionRead);
    let deploy = deploy.combined_by(Combine::FirstCancel).field("cancel", Capability::Ui);
    let setup = Setup::with_host(|host| host.event(deploy));
    setup.extension(guest("tour"), Grants::all()).open().await
}

#[tokio::test]
async fn every_event_of_the_host_has_a_type() {
    let fixture = open().await;
    let typed: BTreeSet<String> = from_value(visit(&fixture, "events").await).unwrap();
    let events = || fixture.setup.host.events();
    assert_eq!(typed, events().map(|event| event.name().to_owned()).collect());

    // Fields that an agent leaves out, or adds, are no error.
    let payload = json!({"target": "x", "toolName": "", "input": {}, "command": "", "novel": [1]});
    for event in events().filter(|event| !event.is_reserved()) {
        let printed = fixture.agent.lines().len();
        let outcome = fixture.send(event.name(), payload.clone()).await;
        assert_eq!((outcome.failures, fixture.agent.lines().len()), (vec![], printed + 1));
    }
    soon(fixture.rename("x")).await.unwrap();
    assert_contains(fixture.agent.lines().pop().unwrap(), r#"MetadataUpdate { name: Some("x") }"#);
}

#[tokio::test]
async fn the_host_takes_every_typed_answer() {
    let fixture = open().await;
    visit(&fixture, "answers").await;
    let said =
        |text| json!([{"role": "user", "content": [{"type": "text", "text": text}], "novel": 1}]);
    let cases = json!([
        ["resources_discover", {}, {"skillPaths": ["s"], "promptPaths": ["p"], "themePaths": ["t"]}],
        ["session_before_switch", {}, {"cancel": true}],
        ["session_before_fork", {}, {"skipConversationRestore": true}],
        ["session_before_tree", {}, {"summary": {"summary": "left"}, "customInstructions": "i", "replaceInstructions": true, "label": "l"}],
        ["input", {"text": "a"}, {"action": "transform", "text": "a!"}],
        ["before_agent_start", {"prompt": "a", "systemPrompt": "b"}, {"systemPrompt": "b!", "messages": [{"customType": "tour", "content": [{"type": "text", "text": "a"}], "display": false, "details": 1}]}],
        ["turn_end", {}, {"entries": [{"type": "custom", "customType": "tour"}], "continue": true}],
        ["context", {"messages": said("a")}, {"messages": said("a!")}],
        ["before_provider_headers", {"headers": {"authorization": "k"}}, {"headers": {"authorization": "k", "x-tour": "1"}}],
        ["cache_warming_decision", {"action": "warm"}, {"action": "stop"}],
        ["message_end", {"message": {"role": "user"}}, {"message": {"role": "user", "content": [{"type": "image", "mimeType": "image/png", "data": "AA=="}]}}],
        ["tool_call", {"toolName": "bash", "input": {}}, {"input": {"command": "true"}}],
        ["tool_call", {"toolName": "write", "input": {}}, {"block": true, "reason": "no", "terminate": true}],
        ["user_bash", {"command": "quick"}, {"result": {"output": "done", "exitCode": 3, "cancelled": false, "truncated": false}}],
        ["before_deploy", {"target": "production"}, {"cancel": true}],
    ]);
    for case in cases.as_array().unwrap() {
        let outcome = fixture.send(case[0].as_str().unwrap(), case[1].clone()).await;
        assert_eq!(
            (outcome.failures, outcome.result.as_ref()),
            (vec![], Some(&case[2])),
            "{}",
            case[0]
        );
    }
}

#[tokio::test]
async fn an_answer_supplies_a_summary_or_runs_a_shell_command() {
    let fixture = open().await;
    visit(&fixture, "answers").await;
    let kept = fixture.agent.memory().record(json!({"type": "custom"})).unwrap();
    let entry = json!(soon(fixture.compact(Compaction::default())).await.unwrap());
    assert_eq!([&entry["summary"], &entry["firstKeptEntryId"]], ["short", kept.id()]);

    let answer = fixture.send("user_bash", json!({"command": "slow"})).await.result.unwrap();
    let run = fixture.run_bash(&answer["operations"], "1", json!({"command": "slow", "cwd": "/"}));
    assert_eq!(soon(run).await.unwrap(), json!({"exitCode": 7}));
    assert_eq!(fixture.agent.seen().progress, [json!({"output": "slow"})]);
}

#[tokio::test]
async fn a_handler_of_timing_can_cancel_itself() {
    let fixture = open().await;
    visit(&fixture, "timing").await;
    for _ in 0..2 {
        fixture.send("agent_end", json!({"messages": []})).await;
    }
    assert_eq!(fixture.agent.lines(), [r#"Timing("agent_end")"#]);
    assert!(!fixture.is_subscribed("agent_end"));
}
