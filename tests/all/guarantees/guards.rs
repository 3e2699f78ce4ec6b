//! Guards fail closed.

use carrel_host::{Grants, Limit, Report};
use serde_json::{Value, json};

use super::ask;
use crate::support::*;

fn gate(name: &str, steps: Value) -> Probe {
    Probe::named(name).allow(["tools.gate"]).on("tool_call", steps)
}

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
async fn a_session_does_not_open_without_an_extension_that_may_guard() {
    for grants in [&["tools.gate"][..], &["session.read", "context.edit"], &["provider"]] {
        let guard = Probe::named("guard").allow(grants);
        let broken = guard.clone().at_activation(json!([["fail", "no rules"]]));
        for probe in [broken.clone(), guard.on("session_start", json!([["fail", "no rules"]]))] {
            let refusal = Setup::new().probe(probe).refusal().await;
            assert_contains(&refusal, "extension `guard` failed");
            assert_contains(&refusal, "no rules");
        }
        assert_eq!(broken.required(false).open().await.registrations().extensions.len(), 0);
    }
}

#[tokio::test]
async fn a_real_gate_that_is_denied_its_subscription_says_which_grant_it_lacks() {
    let fixture = Setup::new().extension(example("permission-gate"), Grants::new()).open().await;
    assert_contains(fixture.agent.failure().await, "this needs `tools.gate`");
}
