//! Payloads are held to their schemas before a typed guest or a guard sees them.

use carrel_host::{Capability, Combine, Error, EventKind, JsonType};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{open, visit};
use crate::support::*;

#[tokio::test]
async fn a_payload_that_does_not_fit_names_its_field_and_reaches_nobody() {
    let fixture = open().await;
    visit(&fixture, "events").await;
    let printed = fixture.agent.lines().len();
    let cases = [
        ("tool_call", r#"{"name": "bash", "input": {}}"#, "a string as its `toolName`"),
        ("tool_call", r#"{"toolName": "bash", "input": null}"#, "an object as its `input`"),
        ("user_bash", r#"{"cwd": "/"}"#, "a string as its `command`"),
        ("input", r#"{ "novel" : ["\"text\":", "\ud83d"] , "t\u0065xt" : 1 }"#, "its `text`"),
        ("turn_start", r#"{"turnIndex": -1}"#, "a whole number from 0 up as its `turnIndex`"),
        ("session_before_tree", r#"{"preparation": {"label": 1}}"#, "its `preparation.label`"),
        ("after_provider_response", r#"{"status": 70000}"#, "an HTTP status as its `status`"),
        ("after_provider_response", r#"{"headers": {"a": "", "b": null}}"#, "its `headers.b`"),
    ];
    for (event, payload, wanted) in cases {
        let payload = RawValue::from_string(payload.to_owned()).unwrap();
        let error = fixture.emit(event, &payload).await.unwrap_err();
        assert!(matches!(error, Error::Invalid(_)));
        assert_contains(error, wanted);
    }
    assert_eq!(fixture.agent.lines().len(), printed);

    let headers = json!({"headers": {"suppressed": null}});
    assert_eq!(fixture.send("before_provider_headers", headers).await.failures, []);
}

#[tokio::test]
async fn the_host_and_a_typed_guest_agree_with_the_published_schema() {
    let schema = std::fs::read(root().join("docs/events.schema.json")).unwrap();
    let schema: Value = serde_json::from_slice(&schema).unwrap();
    let fixture = open().await;
    visit(&fixture, "events").await;
    let samples = json!({"string": "", "integer": 1, "number": 0.5, "boolean": true, "array": [], "object": {}, "null": null});
    for event in fixture.setup.host.events().filter(|event| !event.is_reserved()) {
        let event = event.name();
        let fields = schema["$defs"][event]["properties"].as_object();
        assert!(fields.is_some() || event == "agent_start", "{event} has no schema");
        for (name, field) in fields.into_iter().flatten() {
            for (kind, sample) in samples.as_object().unwrap() {
                let mut payload = json!({"toolName": "", "input": {}, "command": ""});
                payload[name] = sample.clone();
                let kinds = field["type"].to_string().replace("number", "number integer");
                let fits = field["type"].is_null() || kinds.contains(kind);
                match fixture.emit(event, &payload).await {
                    Ok(outcome) => {
                        assert!(fits && outcome.failures.is_empty(), "{event} {payload}")
                    }
                    Err(error) if fits => panic!("{error}, but {payload} fits"),
                    Err(error) => assert_contains(error, &format!("`{name}`")),
                }
            }
        }
    }
}

#[tokio::test]
async fn a_payload_that_no_handler_will_see_may_be_left_out() {
    let subscribe = json!([["on-timing", "user_bash", [["log", "heard"]]]]);
    let fixture = Probe::new().at_activation(subscribe).open().await;
    assert_eq!(fixture.send("user_bash", json!({})).await.failures, []);
    assert_eq!(fixture.agent.lines().len(), 1);
}

#[tokio::test]
async fn a_declared_event_has_the_types_of_its_fields_checked() {
    let deploy = EventKind::new("deploy", Capability::SessionRead)
        .required_payload_field("target", JsonType::String)
        .payload_field("replicas", JsonType::Integer)
        .combined_by(Combine::Chain)
        .typed_field("replicas", JsonType::Integer, Capability::Ui);
    let probe = Probe::new().allow_all().on("deploy", json!([["answer", {"replicas": "two"}]]));
    let fixture = Setup::with_host(|host| host.event(deploy)).probe(probe).open().await;
    let refusal = async |payload: Value| fixture.emit("deploy", &payload).await.unwrap_err();
    assert_contains(refusal(json!({})).await, "`deploy` must have a string as its `target`");
    assert_contains(refusal(json!({"target": "a", "replicas": 0.5})).await, "its `replicas`");

    let outcome = fixture.send("deploy", json!({"target": "a"})).await;
    assert_eq!(outcome.result, None);
    assert_contains(&outcome.failures[0], "the `replicas` of its result must be a whole number");
}
