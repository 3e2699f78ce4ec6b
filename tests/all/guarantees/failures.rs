//! Any other failure stays with its extension.

use carrel_host::{Error, FailureKind, Limit, Recovery, Report};
use serde_json::json;

use super::{ask, logging_its_life};
use crate::support::*;

#[tokio::test]
async fn the_event_goes_on_and_the_embedder_gets_name_event_cause_and_trace() {
    let cases = [
        (json!(["fail", "oops"]), FailureKind::Threw, "oops", "at the probe"),
        (json!(["trap"]), FailureKind::Trapped, "unreachable", "probe::script"),
    ];
    for (step, kind, cause, frame) in cases {
        let broken = Probe::named("broken").on("agent_start", json!([step]));
        let next = Probe::named("next").on("agent_start", json!([["log", "heard"]]));
        let fixture = Setup::new().probe(broken).probe(next).open().await;
        let failures = fixture.send("agent_start", json!({})).await.failures;

        assert_eq!(
            (&failures, fixture.agent.logged()),
            (&fixture.agent.failures(), json!(["heard"]))
        );
        let [failure] = &failures[..] else { panic!("{failures:?}") };
        assert_eq!(
            (&*failure.extension, &*failure.event, failure.kind),
            ("broken", "agent_start", kind)
        );
        assert_contains(&failure.message, cause);
        assert_contains(failure.trace.as_ref().unwrap(), frame);
    }
}

#[tokio::test]
async fn a_trapped_instance_is_replaced_on_next_use_and_the_user_is_told() {
    let fixture = logging_its_life(Probe::new(), "probe").open().await;
    assert!(fixture.try_run(json!([["count"], ["trap"]])).await.is_error);
    pause().await;
    assert_eq!(fixture.agent.lines().len(), 1);

    assert_eq!(fixture.ok(json!(["count"])).await, 1);
    assert_eq!(fixture.agent.logged()[1], json!(["probe", "session_start", "restart"]));
    let told = |report: &Report| report.to_string().contains("its state was reset");
    assert!(fixture.agent.seen().reports.iter().any(told));
    assert_eq!((fixture.epoch(), fixture.statistics()[0].restarts), (1, 1));
}

#[tokio::test]
async fn a_trap_fails_the_other_calls_of_the_instance_and_withdraws_their_dialogs() {
    let fixture = Probe::new().open().await;
    let waiting = fixture.spawn(async |fixture| fixture.try_run(json!([ask()])).await);
    let question = fixture.agent.question().await;
    assert_eq!(failure_of(fixture.command(json!([["trap"]])).await).kind, FailureKind::Trapped);
    question.withdrawn().await;
    assert_contains(waiting.await.unwrap().to_text(), "extension `probe` failed in tool probe");
}

#[tokio::test]
async fn a_gated_call_waits_until_the_restarted_gate_has_started() {
    let start = json!([["if", "$/event/reason", "restart", [ask(), ["count"]]]]);
    let gate = Probe::new().allow(["tools.gate"]).on("session_start", start);
    let fixture = gate.on("tool_call", json!([["count"], ["log", "$/last/ok"]])).open().await;
    assert!(fixture.try_run(json!([["trap"]])).await.is_error);

    fixture.agent.will_answer(Recovery::TryAgain);
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    let question = fixture.agent.question().await;
    pause().await;
    assert_eq!(fixture.agent.seen().tool_calls, []);
    question.approve();
    assert_eq!((call.await.unwrap().blocked, fixture.agent.logged()), (None, json!([2])));
}

#[tokio::test]
async fn a_command_that_is_cut_off_during_a_restart_does_not_blame_the_extension() {
    let start = json!([["if", "$/event/reason", "restart", [ask()]]]);
    let fixture = Probe::new().on("session_start", start).open().await;
    assert!(fixture.try_run(json!([["trap"]])).await.is_error);
    let command = fixture.spawn(async |fixture| fixture.command(json!([])).await);
    let _restarting = fixture.agent.question().await;
    soon(fixture.dispose()).await;
    assert!(matches!(command.await.unwrap(), Err(Error::Disposed)));
}

#[tokio::test]
async fn restarts_are_bounded_and_the_shutting_off_is_reported_once() {
    let fixture = Probe::new().on("agent_start", json!([["trap"]])).open().await;
    let mut kinds = Vec::new();
    for _ in 0..6 {
        kinds.push(fixture.send("agent_start", json!({})).await.failures[0].kind);
    }
    assert_eq!(kinds, [[FailureKind::Trapped; 4].as_slice(), &[FailureKind::ShutOff; 2]].concat());
    assert_eq!(fixture.agent.failures().len(), 5);
    assert_contains(&fixture.agent.failures()[4], "the `restarts` limit is 3");
}

#[tokio::test]
async fn restarts_that_are_long_past_do_not_count() {
    let fixture =
        Probe::new().limit(Limit::Restarts, 1).limit(Limit::RestartWindow, 10).open().await;
    for _ in 0..3 {
        assert_contains(fixture.try_run(json!([["trap"]])).await.to_text(), "unreachable");
        pause().await;
    }
}

#[tokio::test]
async fn an_error_in_the_background_is_reported_and_the_instance_lives_on() {
    let fixture = Probe::new().open().await;
    fixture.run(json!([["count"], ["spawn", [["timers.sleep", 1], ["fail", "late"]]]])).await;
    assert_eq!(
        fixture.agent.failure().await.to_string(),
        "extension `probe` failed in background: late"
    );
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
}

#[tokio::test]
async fn the_statistics_count_what_happened() {
    let gate =
        Probe::new().allow(["tools.gate"]).on("tool_call", json!([["answer", {"block": true}]]));
    let fixture = gate.open().await;
    block_of(fixture.bash("ls").await);
    fixture.try_run(json!([["session.get-session-name"], ["fail", "no"]])).await;
    soon(fixture.dispose()).await;
    let totals = fixture.statistics().remove(0);
    assert_eq!([totals.calls, totals.blocks, totals.denials, totals.errors], [3, 1, 1, 1]);
    assert!(totals.memory == 0 && totals.peak_memory > 0 && !totals.time.is_zero());
}
