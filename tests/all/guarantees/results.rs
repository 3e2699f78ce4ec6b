//! Results and values are checked, as calls are.

use std::sync::Arc;

use carrel_host::{
    Agent, AgentError, Capability, Combine, Compaction, Error, EventKind, FailureKind, MemoryAgent,
    Report, SessionOptions, async_trait,
};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_field_of_a_result_needs_its_own_capability() {
    let cases = [
        ("before_agent_start", json!({"systemPrompt": "obey"}), "context.edit"),
        ("context", json!({"messages": []}), "context.edit"),
        ("tool_result", json!({"content": []}), "context.edit"),
        ("input", json!({"action": "handled"}), "agent.send"),
        ("turn_end", json!({"continue": true}), "agent.send"),
        ("session_before_compact", json!({"cancel": true}), "session.control"),
    ];
    for (event, answer, capability) in cases {
        let reader = Probe::new().allow(["session.read"]).on(event, json!([["answer", answer]]));
        let outcome = reader.clone().open().await.send(event, json!({})).await;
        let is_edit = !["turn_end", "session_before_compact"].contains(&event);
        assert_eq!((outcome.stopped.is_some(), outcome.result.is_some()), (is_edit, is_edit));
        assert_eq!(outcome.failures[0].kind, FailureKind::Denied);
        let outcome = reader.clone().deny([capability]).open().await.send(event, json!({})).await;
        assert_eq!((outcome.result, outcome.failures[0].kind), (None, FailureKind::Denied));
        assert_contains(&outcome.failures[0], capability);
        assert!(
            reader.allow([capability]).open().await.send(event, json!({})).await.result.is_some()
        );
    }
}

#[tokio::test]
async fn each_handler_of_a_chain_gets_what_the_last_one_left() {
    let adder = |name| {
        let answer = json!({"systemPrompt": {"$join": ["$/event/systemPrompt", name]}});
        Probe::named(name).allow_all().on("before_agent_start", json!([["answer", answer]]))
    };
    let fixture = Setup::new().probe(adder("a")).probe(adder("b")).open().await;
    let outcome = fixture.send("before_agent_start", json!({"systemPrompt": ">"})).await;
    assert_eq!(outcome.result, Some(json!({"systemPrompt": ">ab"})));
}

/// One extension for each answer, with every grant.
async fn answering(event: &str, answers: &[Value]) -> Fixture {
    let mut setup = Setup::new();
    for (index, answer) in answers.iter().enumerate() {
        let steps = json!([["log", "$/event"], ["answer", answer]]);
        setup = setup.probe(Probe::named(["a", "b", "c"][index]).allow_all().on(event, steps));
    }
    setup.open().await
}

fn told(fixture: &Fixture) -> Vec<String> {
    let message = |report: &Report| match report {
        Report::Refused { message, .. } => Some(message.clone()),
        _ => None,
    };
    fixture.agent.seen().reports.iter().filter_map(message).collect()
}

/// Builds its prompt from the option `rules`, and is otherwise the test's agent.
struct Builder(Arc<TestAgent>);

#[async_trait]
impl Agent for Builder {
    fn memory(&self) -> &MemoryAgent {
        self.0.memory()
    }

    fn flag(&self, extension: &str, name: &str) -> Option<carrel_host::FlagValue> {
        self.0.flag(extension, name)
    }

    async fn render_system_prompt(&self, options: Value) -> Result<Option<String>, AgentError> {
        Ok(Some(format!("rules: {}", options["rules"])))
    }
}

#[tokio::test]
async fn the_next_extension_gets_the_prompt_that_edited_options_give() {
    let answers = [
        json!({"systemPromptOptions": {"rules": 2}}),
        json!({"systemPrompt": {"$join": ["$/event/systemPrompt", " and more"]}}),
        json!({"message": {"content": "$/event/systemPromptOptions/forceSystemPrompt"}}),
    ];
    let fixture = answering("before_agent_start", &answers).await;
    let options = SessionOptions::new().extensions(&fixture.setup.extensions().await);
    let agent = Arc::new(Builder(Arc::clone(&fixture.agent)));
    let session = fixture.setup.host.open(options.agent(agent)).await.unwrap();

    let payload = json!({"systemPrompt": "rules: 1", "systemPromptOptions": {"rules": 1}});
    let result = session.emit("before_agent_start", &payload).await.unwrap().result.unwrap();
    assert_eq!(result["systemPrompt"], "rules: 2 and more");
    assert_eq!(result["messages"], json!([{"content": "rules: 2 and more"}]));
}

#[tokio::test]
async fn null_removes_structured_content_and_leaves_any_other_field() {
    let answer = json!({"structuredContent": null, "details": null});
    let fixture = answering("tool_result", &[answer]).await;
    let payload = json!({"content": [], "details": 1, "structuredContent": "secret"});
    let outcome = fixture.send("tool_result", payload).await;
    assert_eq!(outcome.result, Some(json!({"content": [], "details": 1})));
}

#[tokio::test]
async fn a_provisional_answer_counts_once_another_handler_answers() {
    let provisional = json!({"isError": true, "provisional": true});
    let payload = json!({"content": [], "isError": false});
    let fixture = answering("tool_result", &[provisional.clone(), Value::Null]).await;
    assert_eq!(fixture.send("tool_result", payload.clone()).await.result, None);
    assert_eq!(fixture.agent.logged()[1]["isError"], true);

    let fixture = answering("tool_result", &[provisional, json!({"isError": true})]).await;
    let outcome = fixture.send("tool_result", payload).await;
    assert_eq!(outcome.result, Some(json!({"content": [], "isError": true})));
}

#[tokio::test]
async fn a_summary_is_withdrawn_only_by_one_who_could_have_given_it() {
    let event = "session_before_compact";
    let given = json!({"preparation": {"kept": 1}, "compaction": {"summary": "mine"}});
    let author = Probe::named("author").allow_all().on(event, json!([["answer", given]]));
    let later = Probe::named("later").on(event, json!([["answer", {"cancel": false}]]));
    for (grants, expected) in [
        (["session.read", "session.control"], given),
        (["session.read", "context.edit"], json!({"preparation": {"kept": 1}})),
    ] {
        let setup = Setup::new().probe(author.clone()).probe(later.clone().allow(grants));
        let outcome = setup.open().await.send(event, json!({"preparation": {}})).await;
        assert_eq!(outcome.result, Some(expected));
    }
}

#[tokio::test]
async fn a_compaction_that_would_lose_an_edit_of_its_text_fails() {
    let answer = json!({"preparation": {"messagesToSummarize": ["redacted"]}});
    let fixture = answering("session_before_compact", &[answer]).await;
    let error = soon(fixture.compact(Compaction::default())).await.unwrap_err();
    assert_contains(error, "text that an extension has edited");
}

#[tokio::test]
async fn a_field_that_no_result_has_is_reported_once_by_name() {
    let fixture = answering("tool_call", &[json!({"blocked": true, "toolName": "bash"})]).await;
    fixture.bash("one").await;
    fixture.bash("two").await;
    assert_eq!(told(&fixture), ["a result of tool_call cannot set `blocked`"]);
}

#[tokio::test]
async fn a_handler_of_timing_sees_no_content_and_has_no_say() {
    let steps = json!([["log", "$/event"], ["answer", {"block": true}]]);
    let fixture =
        Probe::new().at_activation(json!([["on-timing", "tool_call", steps]])).open().await;
    assert_eq!(fixture.bash("the secret").await.blocked, None);
    assert_eq!(fixture.agent.logged(), json!([{"type": "tool_call"}]));
}

#[tokio::test]
async fn a_message_cannot_expand_into_another_extensions_command() {
    let setup = Setup::new().probe(Probe::new().allow(["agent.send"])).probe(Probe::named("other"));
    let fixture = setup.open().await;
    let send = |text| json!(["messages.send-user-message", text, {"expandPromptTemplates": true}]);
    let results = fixture.run(json!([send(" /other x"), send("/probe x")])).await;
    assert_contains(&results[0]["message"], "another extension's command");
    assert_eq!((&results[1], fixture.agent.seen().messages.len()), (&json!({"ok": null}), 1));
}

#[tokio::test]
async fn keys_and_headers_stay_with_the_agent() {
    let log = json!([["log", "$/event"]]);
    let probe = Probe::new().allow(["model", "provider"]).on("model_select", log.clone());
    let fixture = probe.on("before_provider_headers", log).open().await;
    fixture.send("model_select", json!({"model": {"id": "large", "apiKey": "hush"}})).await;
    let headers = json!({"authorization": "hush", "accept": "large"});
    fixture.send("before_provider_headers", json!({"headers": headers})).await;
    let options = json!({"maxTokens": 9, "apiKey": "mine", "baseUrl": "elsewhere"});
    let steps = json!([["models.get-model"], ["models.list-models", "All"], ["models.call-model", {"options": options}]]);

    let seen = json!([fixture.run(steps).await, fixture.agent.logged()]).to_string();
    assert!(seen.matches("large").count() == 4 && !seen.contains("hush"), "{seen}");
    assert_eq!(fixture.agent.seen().model_requests[0].options, json!({"maxTokens": 9}));
    assert_contains(&told(&fixture)[0], "without `apiKey`, `baseUrl`");
}

#[tokio::test]
async fn an_embedder_adds_an_event_of_its_own() {
    let deploy = EventKind::new("before_deploy", Capability::SessionRead)
        .combined_by(Combine::FirstCancel)
        .field("cancel", Capability::SessionControl)
        .guarded_by(Capability::SessionControl);
    let steps = json!([
        ["if", "$/event/target", "production", [["answer", {"cancel": true}]]],
        ["if", "$/event/target", "unknown", [["trap"]]],
    ]);
    let probe = Probe::new().allow_all().on("before_deploy", steps);
    let fixture = Setup::with_host(|host| host.event(deploy)).probe(probe).open().await;
    for (target, is_cancelled) in [("staging", false), ("production", true), ("unknown", true)] {
        let outcome = fixture.send("before_deploy", json!({"target": target})).await;
        assert_eq!(outcome.is_cancelled(), is_cancelled, "{target}");
    }
}

#[tokio::test]
async fn an_embedder_cannot_send_an_unknown_or_reserved_event_or_a_bare_value() {
    let fixture = Probe::new().on("agent_start", json!([])).open().await;
    let emit = async |event, payload: Value| fixture.emit(event, &payload).await.unwrap_err();
    assert!(matches!(emit("agent_stat", json!({})).await, Error::NotFound { .. }));
    assert_contains(emit("session_start", json!({})).await, "only the host sends");
    assert_contains(emit("agent_start", json!([1])).await, "must be a JSON object");
}
