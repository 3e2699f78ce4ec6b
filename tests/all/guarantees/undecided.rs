//! A guard that was refused something, and then allowed, has not decided.

use carrel_host::{FailureKind, Limit, Recovery};
use serde_json::{Value, json};

use super::gate;
use crate::support::*;

/// A session whose gate runs this step, and allows whatever it gives.
async fn lenient(step: Value, change: impl FnOnce(Probe) -> Probe) -> Fixture {
    let variables =
        [("MODE", "strict"), ("LANG", "C")].map(|(name, value)| (name.into(), value.into()));
    let setup = Setup::new().options(|options| options.variables(variables));
    setup.write("rules", "x".repeat(10_000));
    setup.probe(change(gate("gate", json!([step])))).open().await
}

#[tokio::test]
async fn a_missing_grant_a_limit_and_a_missing_feature_each_block() {
    let table = [
        (json!(["files.read", "rules"]), FailureKind::Denied, "rules`, which has not been granted"),
        (json!(["environment.get-variable", "MODE"]), FailureKind::Denied, "`env=MODE`"),
        (json!(["programs.run", {"program": "git"}]), FailureKind::Denied, "`exec=git`"),
        (json!(["ui.confirm", {"$repeat": ["x", 5000]}, ""]), FailureKind::Limit, "`text-size`"),
        (
            json!(["log.report-unsupported", "no `ui.custom`"]),
            FailureKind::Unsupported,
            "no `ui.custom`",
        ),
    ];
    for (step, kind, cause) in table {
        let fixture = lenient(step, |gate| gate.limit(Limit::TextSize, 1000)).await;
        let reason = block_of(fixture.bash("rm -rf .").await);
        assert_contains(&reason, "its answer does not count, because it was refused something");
        assert_contains(&reason, cause);
        assert_eq!(fixture.agent.failure().await.kind, kind);
    }
}

#[tokio::test]
async fn what_the_user_denied_what_is_not_there_and_what_is_harmless_do_not_count() {
    for step in [
        json!(["files.read", "rules"]),
        json!(["environment.get-variable", "MODE"]),
        json!(["environment.get-variable", "UNSET"]),
        json!(["environment.get-variable", "LANG"]),
        json!(["repeat", 50, [["log.write", "Info", "again"]]]),
    ] {
        let change =
            |gate: Probe| gate.deny(["fs.read=rules", "env=MODE"]).limit(Limit::LogRate, 5);
        assert_eq!(lenient(step.clone(), change).await.bash("ls").await.blocked, None, "{step}");
    }
}

#[tokio::test]
async fn a_gate_that_was_refused_and_then_blocks_keeps_its_own_reason() {
    let steps =
        json!([["session.get-session-name"], ["answer", {"block": true, "reason": "mine"}]]);
    assert_eq!(block_of(gate("gate", steps).open().await.bash("ls").await), "mine");
}

#[tokio::test]
async fn a_refusal_in_an_earlier_call_does_not_count() {
    let fixture = gate("gate", json!([])).open().await;
    assert_eq!(fixture.step(json!(["session.get-session-name"])).await["error"], "denied");
    assert_eq!(fixture.bash("ls").await.blocked, None);
}

#[tokio::test]
async fn the_edit_of_a_redactor_that_was_refused_its_rules_is_not_taken() {
    let steps = json!([["environment.get-variables"], ["answer", {"messages": ["half redacted"]}]]);
    let redactor = Probe::new().allow(["session.read", "context.edit"]).on("context", steps);
    let outcome = redactor.open().await.send("context", json!({"messages": ["the secret"]})).await;
    assert_contains(outcome.stopped.unwrap(), "this needs `env`");
    assert_eq!(outcome.result.unwrap()["messages"], json!([]));
}

#[tokio::test]
async fn a_refusal_that_the_guest_catches_is_reported_once() {
    let fixture = Probe::new().limit(Limit::TextSize, 1000).limit(Limit::LogRate, 1).open().await;
    let long = json!(["ui.set-editor-text", {"$repeat": ["x", 5000]}]);
    let missing = json!(["log.report-unsupported", "no themes"]);
    fixture.run(json!([["print", "a"], ["print", "b"], long, long, missing, missing])).await;
    let [limit, feature] = &fixture.agent.refusals()[..] else {
        panic!("{:?}", fixture.agent.refusals())
    };
    assert_contains(limit, "raise `limits.text-size`");
    assert_eq!(feature, "no themes");
}

#[tokio::test]
async fn a_field_of_a_tools_result_that_is_left_out_is_reported() {
    let fixture = Probe::new().open().await;
    let result = fixture.try_run(json!([["answer", {"content": [], "attachments": [1]}]])).await;
    assert!(!result.is_error);
    assert_contains(&fixture.agent.refusals()[0], "the field `attachments` of a tool's result");
}

/// A gate that reads its rules as it starts, and carries on without them.
fn starters() -> [Probe; 2] {
    let read = json!([["files.read", "rules"]]);
    let lenient = || gate("gate", json!([]));
    [lenient().at_activation(read.clone()), lenient().on("session_start", read)]
}

#[tokio::test]
async fn a_gate_that_could_not_read_as_it_started_allows_nothing_until_the_user_accepts_that() {
    for probe in starters() {
        let setup = Setup::new();
        setup.write("rules", "rm");
        let fixture = setup.probe(probe).open().await;
        let reason = block_of(fixture.bash("rm -rf .").await);
        assert_contains(&reason, "it was refused something as it started");
        assert_contains(&reason, "rules`, which has not been granted");

        fixture.agent.will_answer(Recovery::TryAgain);
        for _ in 0..2 {
            assert_eq!(fixture.bash("ls").await.blocked, None);
        }
        assert_contains(&fixture.agent.seen().recoveries[1], "trying again accepts it");
    }
}

#[tokio::test]
async fn a_start_that_missed_nothing_which_the_user_could_grant_is_trusted() {
    for probe in starters() {
        assert_eq!(probe.open().await.bash("ls").await.blocked, None, "there is no such file");
    }
    for probe in starters() {
        let setup = Setup::new();
        setup.write("rules", "rm");
        let fixture = setup.probe(probe.deny(["fs.read=rules"])).open().await;
        assert_eq!(fixture.bash("ls").await.blocked, None);
    }
}

#[tokio::test]
async fn an_edit_that_lacks_its_grant_stops_the_event_unless_the_user_denied_that() {
    let table = [
        (
            "input",
            json!({"text": "secret"}),
            json!({"action": "transform", "text": "x"}),
            "agent.send",
        ),
        ("context", json!({"messages": ["secret"]}), json!({"messages": []}), "context.edit"),
    ];
    for (event, payload, edit, grant) in table {
        let redactor = || Probe::new().allow(["session.read"]).on(event, json!([["answer", edit]]));
        let outcome = redactor().open().await.send(event, payload.clone()).await;
        assert_contains(outcome.stopped.unwrap(), &format!("this needs `{grant}`"));

        let outcome = redactor().deny([grant]).open().await.send(event, payload).await;
        assert_eq!((outcome.stopped, outcome.result), (None, None));
    }
}
