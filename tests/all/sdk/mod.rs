//! The Rust SDK against the real host, through `tests/guests/tour`.

mod context;
mod events;
mod network;
mod payloads;

use carrel_host::{Artifact, FailureKind, Grants, Limits};
use serde_json::{Value, json};

use crate::support::*;

fn tour(grants: Grants) -> Setup {
    Setup::new().extension(guest("tour"), grants)
}

async fn open() -> Fixture {
    tour(Grants::all()).open().await
}

/// What one part of the tour saw.
async fn visit(fixture: &Fixture, part: &str) -> Value {
    let result = fixture.call("visit", json!({"part": part})).await.result;
    assert!(!result.is_error, "{}", result.to_text());
    result.details.unwrap_or_default()
}

#[test]
fn the_manifest_in_the_source_reaches_the_component() {
    let artifact = Artifact::read(guest("tour"), &Limits::new()).unwrap();
    let manifest = artifact.manifest().unwrap();
    assert_eq!((&*manifest.name, &*manifest.version), ("The \"tour\"", "2.0.0"));
    assert_eq!(
        json!(manifest.capabilities[0]),
        json!({"grant": "session.read", "reason": "to \\ read"})
    );
}

#[tokio::test]
async fn a_tool_has_the_schema_of_its_type_and_checks_its_arguments() {
    let fixture = open().await;
    let tool = fixture.registrations().tools.remove(0);
    assert_eq!((&*tool.label, &tool.parameters["required"]), ("Visit", &json!(["part"])));
    let part = json!({"description": "Which part of the SDK to use.", "type": "string"});
    assert_eq!(tool.parameters["properties"]["part"], part);

    let unfit = fixture.call("visit", json!({"part": 1})).await.result;
    assert_contains(unfit.to_text(), "the arguments do not fit the tool: invalid type");
    let mended = fixture.call("visit", json!({"old-part": "timing"})).await;
    assert_eq!(
        (mended.call.input, mended.result.to_text()),
        (json!({"part": "timing"}), "visited".into())
    );
}

#[tokio::test]
async fn a_tool_reports_progress_and_hears_of_its_abort() {
    let fixture = open().await;
    let call = fixture.spawn(async |fixture| fixture.call("wait", json!({})).await);
    eventually(|| !fixture.agent.seen().progress.is_empty()).await;
    assert_eq!(fixture.agent.seen().progress[0]["content"][0]["text"], "call false");
    fixture.abort();
    assert_eq!(call.await.unwrap().result.to_text(), "stopped");
    assert_eq!(fixture.agent.lines(), ["aborted true"]);
}

#[tokio::test]
async fn a_command_completes_its_arguments_and_a_shortcut_runs() {
    let fixture = open().await;
    let items = soon(fixture.complete_command("visit", "tim")).await.unwrap();
    assert_eq!(items, [json!({"value": "timing", "label": "more"})]);
    soon(fixture.run_shortcut("ctrl+alt+t")).await.unwrap();
    assert_eq!(fixture.agent.notifications(), ["pressed"]);
}

#[tokio::test]
async fn a_panic_and_an_error_reach_the_host_with_their_message_and_line() {
    let source = std::fs::read_to_string(root().join(GUESTS).join("tour/src/parts.rs")).unwrap();
    let place = |text| {
        format!("parts.rs:{}:", source.lines().position(|line| line.contains(text)).unwrap() + 1)
    };
    let fixture = open().await;
    fixture.call("visit", json!({"part": "error", "with": "x"})).await;
    fixture.call("visit", json!({"part": "nine"})).await;

    let [error, panic] = &fixture.agent.failures()[..] else { panic!("two failures") };
    assert_eq!(
        (error.kind, &*error.message),
        (FailureKind::Threw, "invalid digit found in string")
    );
    assert_contains(error.trace.as_ref().unwrap(), &place("with.parse"));
    assert_eq!(panic.kind, FailureKind::Trapped);
    assert_contains(&panic.message, &place("panic!(\"there is no part"));
    assert_contains(&panic.message, "there is no part nine");
    assert_contains(panic.trace.as_ref().unwrap(), "tour::");
}
