//! The methods of a context.

use carrel_host::{Agent, Answer, FlagValue, Grants};
use serde_json::json;

use super::{open, tour, visit};
use crate::support::*;

#[tokio::test]
async fn flags_and_the_state_of_the_session() {
    let memory = memory("first").with_flag("loud", FlagValue::Text("true".to_owned()));
    let fixture = tour(Grants::all()).open_with(memory).await;
    let expected = json!({
        "flags": [true, "hi", null], "info": ["first", fixture.setup.cwd(), "print", true],
        "state": [false, false, false], "name": "toured", "os": std::env::consts::OS,
    });
    assert_eq!(visit(&fixture, "session").await, expected);
    assert_eq!(fixture.agent.lines(), ["logged"]);
}

#[tokio::test]
async fn history() {
    let fixture = open().await;
    let message = json!({"type": "message", "message": {"role": "user", "content": "hello"}});
    fixture.agent.memory().record(message).unwrap();
    fixture.agent.memory().set_system_prompt("Be brief.");
    let expected = json!({
        "kinds": ["message", "custom", "custom", "label"], "texts": ["hello"],
        "data": [[1, 2], [[1, 2]]], "header": "session", "prompt": "Be brief.",
    });
    assert_eq!(visit(&fixture, "history").await, expected);
}

#[tokio::test]
async fn dialogs_and_notices() {
    let fixture = open().await;
    let seen = fixture.spawn(async |fixture| visit(&fixture, "dialogs").await);
    let text = |text: &str| Answer::Text(text.to_owned());
    for answer in [Answer::Confirmed(true), Answer::Selected(1), text("typed"), text("edited")] {
        fixture.agent.question().await.answer(answer);
    }
    assert_eq!(seen.await.unwrap(), json!([true, "b", "typed", "edited", false, "ETIMEDOUT"]));
    for _ in ["timed", "dropped"] {
        fixture.agent.question().await.withdrawn().await;
    }
    let notices = fixture
        .agent
        .seen()
        .notices
        .iter()
        .map(|(_, it)| json!(it).to_string())
        .collect::<Vec<_>>();
    insta::assert_snapshot!(notices.join("\n"), @r#"
    {"type":"notify","text":"careful","level":"warning"}
    {"type":"status","key":"key","text":"busy"}
    {"type":"status","key":"key","text":null}
    {"type":"widget","key":"key","lines":["line"],"placement":"belowEditor"}
    {"type":"widget","key":"key","lines":null,"placement":null}
    {"type":"title","text":"title"}
    {"type":"editorText","text":"draft"}
    {"type":"hint","name":"workingMessage","value":"touring"}
    "#);
}

#[tokio::test]
async fn models() {
    let fixture = open().await;
    assert_eq!(
        visit(&fixture, "models").await,
        json!([true, "large", "xhigh", "assistant", "an answer"])
    );
    let request = fixture.agent.seen().model_requests.remove(0);
    assert_eq!((&*request.id, &request.options), ("large", &json!({"maxTokens": 9})));
    assert_eq!(request.input["systemPrompt"], "be brief");
}

#[tokio::test]
async fn other_tools() {
    let tools = ["bash", "visit", "wait"];
    let expected =
        json!({"tools": tools, "commands": ["visit"], "active": ["visit"], "output": "ls"});
    assert_eq!(visit(&open().await, "tools").await, expected);
}

#[tokio::test]
async fn messages() {
    let fixture = open().await;
    visit(&fixture, "messages").await;
    let seen = fixture.agent.seen();
    let sent: Vec<_> = seen.messages.iter().map(|it| json!([it.text(), it.deliver_as])).collect();
    assert_eq!(json!(sent), json!([["one", "nextTurn"], ["two", "steer"], ["three", "followUp"]]));
}

#[tokio::test]
async fn one_call_wakes_another() {
    assert_eq!(visit(&open().await, "bus").await, json!(["tour", 7, "tour", true]));
}

#[tokio::test]
async fn background_work_can_be_cancelled_and_reports_its_errors() {
    let fixture = open().await;
    assert_eq!(visit(&fixture, "tasks").await, true);
    assert_eq!(
        fixture.agent.failure().await.to_string(),
        "extension `tour` failed in background: late news"
    );
}

#[tokio::test]
async fn a_fork_gives_a_new_context_and_makes_the_old_one_stale() {
    let fixture = open().await;
    soon(fixture.run_command("visit", "fork")).await.unwrap();
    assert_eq!(
        fixture.agent.notifications(),
        [r#"Stale { held: 1, current: 2, ended_by: "fork" }"#]
    );
}

#[tokio::test]
async fn a_denial_names_its_grant() {
    let fixture = tour(Grants::all().deny("env".parse().unwrap())).open().await;
    let expected = r#"Denied { capability: "env", grant: Some("env=HOME") }"#;
    assert_eq!(visit(&fixture, "denied").await, expected);
}

#[tokio::test]
async fn files() {
    let seen = json!({
        "text": ["Jello w", "el"], "metadata": [7, 0o600], "names": ["b", "two"],
        "again": "EEXIST", "binary": "EILSEQ", "embedded": "name = \"tour\"",
    });
    assert_eq!(visit(&open().await, "files").await, json!([seen, false]));
}

#[tokio::test]
async fn programs() {
    let seen = visit(&open().await, "programs").await;
    let failed = "`sh` exited with 3: oh";
    assert_eq!(seen, json!(["set\n", "blocking", failed, "timed out", "streamed, exited with 0"]));
}

#[tokio::test]
async fn http() {
    let server = Server::start(|request| Reply::text(201, &request.body)).await;
    let fixture = tour(Grants::all().allow(server.grant().parse().unwrap())).open().await;
    let result =
        fixture.call("visit", json!({"part": "http", "with": server.url("/")})).await.result;
    assert_eq!(result.details, Some(json!([[201, null], [1, 2]])), "{}", result.to_text());
    let request = server.requests().remove(0);
    assert_eq!(
        ["x-tour", "content-type"].map(|name| request.header(name)),
        ["1", "application/json"].map(Some)
    );
}
