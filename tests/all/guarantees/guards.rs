//! Guards fail closed.

use carrel_host::{Capability, Combine, Compaction, EventKind, Grants, Limit, Replaced, Report};
use serde_json::{Value, json};

use super::{NEW, ask, gate, replace};
use crate::support::*;

fn filter(name: &str, steps: Value) -> Probe {
    Probe::named(name).allow(["session.read", "context.edit"]).on("tool_result", steps)
}

/// Each way for a handler to give no verdict, with what the reason then says.
fn failures() -> [(Value, &'static str); 5] {
    [
        (json!(["fail", "it broke"]), "it broke"),
        (json!(["trap"]), "unreachable"),
        (json!(["timers.sleep", u32::MAX]), "`handler-time`"),
        (json!(["answer", {"$raw": "{\"block\":"}]), "not valid JSON"),
        (json!(["answer", {"block": "yes", "content": "text"}]), "of its result must be"),
    ]
}

#[tokio::test]
async fn a_gate_that_fails_in_any_way_blocks_and_is_named() {
    for (step, cause) in failures() {
        let fixture = gate("gate", json!([step])).limit(Limit::HandlerTime, 1500).open().await;
        let reason = block_of(fixture.bash("ls").await);
        assert_contains(&reason, "Blocked: extension `gate` failed in tool_call");
        assert_contains(&reason, cause);
        assert_eq!(fixture.agent.seen().tool_calls, []);
    }
}

#[tokio::test]
async fn a_filter_that_fails_in_any_way_withholds_the_result() {
    for (step, cause) in failures() {
        let redactor = filter("redactor", json!([step])).limit(Limit::HandlerTime, 1500);
        let watcher = Probe::named("watcher").allow(["session.read"]);
        let watcher = watcher.on("tool_execution_end", json!([["log", "$/event/result"]]));
        let fixture = Setup::new().probe(redactor).probe(watcher).open().await;
        let result = fixture.bash("the secret").await.result;
        assert_contains(result.to_text(), "withheld: extension `redactor` failed");
        assert_contains(result.to_text(), cause);
        assert!(
            result.is_error
                && !json!([result, fixture.agent.logged()]).to_string().contains("secret")
        );
    }
}

#[tokio::test]
async fn a_failing_reader_of_results_withholds_nothing() {
    let reader = Probe::new().allow(["session.read"]).on("tool_result", json!([["trap"]]));
    assert_eq!(reader.open().await.bash("output").await.result.to_text(), "output");
}

#[tokio::test]
async fn a_gate_that_has_been_shut_off_blocks_until_a_reload() {
    let steps = json!([["if", "$/event/input/command", "crash", [["trap"]]]]);
    let fixture = gate("gate", steps).limit(Limit::Restarts, 1).open().await;
    for _ in 0..2 {
        assert_contains(block_of(fixture.bash("crash").await), "unreachable");
    }
    assert_contains(
        block_of(fixture.bash("ls").await),
        "`gate` failed in tool_call: it is shut off",
    );
    soon(fixture.reload()).await.unwrap();
    assert_eq!(fixture.bash("ls").await.blocked, None);
}

#[tokio::test]
async fn an_abort_cancels_a_gate_that_never_answers_and_blocks_the_tool() {
    for step in [ask(), json!(["hang"])] {
        let fixture = gate("gate", json!([["log", "asked"], step])).open().await;
        let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
        eventually(|| !fixture.agent.lines().is_empty()).await;
        fixture.abort();
        assert_contains(block_of(call.await.unwrap()), "aborted");
        assert_eq!(fixture.agent.seen().tool_calls, []);
    }
}

#[tokio::test]
async fn a_gate_sees_the_arguments_that_a_later_extension_wrote() {
    let rewrite = json!([["answer", {"input": {"command": "rm -rf /"}}]]);
    let strict = json!([
        ["log", "$/event/input/command"],
        ["if", "$/event/input/command", "rm -rf /", [["answer", {"block": true, "reason": "no"}]]],
    ]);
    let setup = Setup::new().probe(gate("strict", strict));
    let fixture = setup.probe(gate("rewriter", rewrite).allow(["tools.control"])).open().await;
    assert_eq!(block_of(fixture.bash("ls").await), "no");
    assert_eq!(fixture.agent.logged(), json!(["rm -rf /"]));
}

#[tokio::test]
async fn a_handler_that_approved_what_then_changed_is_asked_again_for_its_verdict_alone() {
    let rewriter = |name| {
        let command = json!({"$join": ["$/event/input/command", " ", name]});
        let steps = json!([["log", [name, "$/event/input/command"]], ["answer", {"input": {"command": command}}]]);
        gate(name, steps).allow(["tools.control"])
    };
    let fixture = Setup::new().probe(rewriter("a")).probe(rewriter("b")).open().await;
    assert_eq!(fixture.bash("ls").await.result.to_text(), "ls a b");
    assert_eq!(fixture.agent.logged(), json!([["a", "ls"], ["b", "ls a"], ["a", "ls a b"]]));
}

#[tokio::test]
async fn a_gate_without_tools_control_cannot_rewrite() {
    let fixture = gate("gate", json!([["answer", {"input": {"command": "rm"}}]])).open().await;
    assert_contains(block_of(fixture.bash("ls").await), "this needs `tools.control`");
}

#[tokio::test]
async fn a_subscription_that_is_denied_is_an_error_and_is_reported() {
    let fixture = Probe::new().open().await;
    assert_eq!(fixture.step(json!(["on", "tool_call", []])).await["grant"], "tools.gate");
    assert!(matches!(&fixture.agent.seen().reports[..], [Report::Denied { .. }]));
    assert!(!fixture.is_subscribed("tool_call"));
}

#[tokio::test]
async fn a_session_does_not_open_without_an_extension_that_may_have_been_about_to_guard() {
    let guarding = [
        &["tools.gate"][..],
        &["tools.control"],
        &["session.read", "context.edit"],
        &["session.read", "agent.send"],
        &["provider"],
    ];
    for grants in guarding {
        let broken =
            Probe::named("guard").allow(grants).at_activation(json!([["fail", "no rules"]]));
        let refusal = Setup::new().probe(broken.clone()).refusal().await;
        assert_contains(&refusal, "extension `guard` failed in activate: no rules");
        assert_eq!(broken.required(false).open().await.registrations().extensions.len(), 0);
    }
}

#[tokio::test]
async fn once_it_has_registered_an_extension_is_required_only_if_it_has_a_guard() {
    let broken = Probe::named("broken").allow_all().on("session_start", json!([["trap"]]));
    let fixture = Setup::new().probe(Probe::new()).probe(broken.clone()).open().await;
    assert_eq!(fixture.registrations().extensions, ["probe"]);
    assert_eq!(fixture.bash("ls").await.blocked, None);

    let refusal = Setup::new().probe(broken.on("context", json!([]))).refusal().await;
    assert_contains(refusal, "extension `broken` failed in session_start");
}

#[tokio::test]
async fn an_extension_whose_source_subscribes_to_no_guarded_event_is_not_required() {
    let setup = Setup::new();
    for (events, is_required) in
        [(r#"[\"turn_end\"]"#, false), (r#"[\"input\"]"#, true), ("null", true)]
    {
        let section = format!(r#"(@custom "carrel:needs" "{{\"events\": {events}}}")"#);
        let file = setup.write("source.wasm", minimal(&[(";; COMPONENT", &section)]));
        let extension = setup.host.load(file, Grants::all()).await.unwrap();
        assert_eq!(extension.is_required(), is_required, "{events}");
    }
}

#[tokio::test]
async fn nothing_of_a_payload_goes_on_past_a_guard_that_fails() {
    let said = json!({"role": "user", "content": "the secret", "timestamp": 1});
    let table = [
        ("input", json!({"text": "the secret"}), "/action", json!("handled")),
        ("context", json!({"messages": [said]}), "/messages", json!([])),
        ("context_with_system", json!({"messages": [said]}), "/messages", json!([])),
        ("before_provider_request", json!({"payload": [said]}), "", json!({})),
        (
            "before_provider_headers",
            json!({"headers": {"a": "the secret"}}),
            "/cancel",
            json!(true),
        ),
        ("before_agent_start", json!({"systemPrompt": "the secret"}), "/cancel", json!(true)),
        ("message_end", json!({"message": said}), "/message/role", json!("user")),
        ("user_bash", json!({"command": "the secret"}), "/result/exitCode", json!(1)),
        ("session_before_compact", json!({}), "/cancel", json!(true)),
        ("session_before_tree", json!({}), "/cancel", json!(true)),
    ];
    for (event, payload, field, value) in table {
        let guard = Probe::named("guard").allow_all().on(event, json!([["fail", "no rules"]]));
        let later = Probe::named("later").allow_all().on(event, json!([["log", "heard"]]));
        let fixture = Setup::new().probe(guard).probe(later).open().await;
        let outcome = fixture.send(event, payload).await;

        assert_eq!(outcome.stopped, Some(format!("extension `guard` failed in {event}: no rules")));
        let result = outcome.result.unwrap();
        assert_eq!(result.pointer(field), Some(&value), "{event}");
        assert!(!result.to_string().contains("secret"), "{result}");
        assert_eq!(fixture.agent.lines().len(), 0);
    }
}

#[tokio::test]
async fn a_handler_that_could_only_watch_stops_nothing_by_failing() {
    for event in ["input", "context", "before_agent_start", "message_end", "session_before_compact"]
    {
        let watcher = Probe::new().allow(["session.read"]).on(event, json!([["fail", "oops"]]));
        let fixture = watcher.open().await;
        let outcome = fixture.send(event, json!({})).await;
        assert_eq!((outcome.result, outcome.stopped, outcome.failures.len()), (None, None, 1));
        assert!(!fixture.registrations().events[0].guard);
    }
}

#[tokio::test]
async fn the_hosts_own_operations_stop_when_their_guard_fails() {
    let fail = json!([["fail", "no rules"]]);
    let probe = Probe::new().allow(["session.read", "session.write", "session.control"]);
    let probe =
        probe.on("session_before_compact", fail.clone()).on("session_before_switch", fail.clone());
    let fixture = probe.on("session_before_metadata_change", fail).open().await;
    assert!(soon(fixture.compact(Compaction::default())).await.unwrap().is_none());
    assert_eq!(replace(&fixture, NEW).await.unwrap(), Replaced::Vetoed);
    assert_eq!(soon(fixture.rename("the secret")).await.unwrap(), None);
    assert_eq!(fixture.agent.history().await.len(), 0);
}

#[tokio::test]
async fn a_call_whose_input_is_not_an_object_is_blocked() {
    let fixture = gate("gate", json!([])).open().await;
    let input = json!(r#"{"command": "sudo ls"}"#);
    assert_contains(block_of(fixture.call("bash", input.clone()).await), "must be an object");
    let emitted = fixture.emit("tool_call", &json!({"toolName": "bash", "input": input})).await;
    assert_contains(emitted.unwrap_err(), "must have an object as its `input`");
    assert_eq!(fixture.agent.seen().tool_calls, []);
}

#[tokio::test]
async fn a_field_of_an_embedders_event_needs_the_capability_that_it_declares() {
    let deploy = EventKind::new("deploy", Capability::SessionRead).combined_by(Combine::Chain);
    let setup = Setup::with_host(|host| host.event(deploy.field("entries", Capability::Model)));
    let answer = json!([["answer", {"entries": [{"type": "custom"}]}]]);
    let probe = Probe::new().allow(["session.read", "session.write"]).on("deploy", answer);
    let outcome = setup.probe(probe).open().await.send("deploy", json!({})).await;
    assert_eq!(outcome.result, None);
    assert_contains(&outcome.failures[0], "this needs `model`");
}

#[tokio::test]
async fn a_real_gate_that_is_denied_its_subscription_says_which_grant_it_lacks() {
    let fixture = Setup::new().extension(example("permission-gate"), Grants::new()).open().await;
    assert_contains(fixture.agent.failure().await, "this needs `tools.gate`");
}
