//! What instances share, how they start and end, and who gets a name that two want.

use std::sync::Arc;

use carrel_host::{Agent, Error, FailureKind, Limit, Report};
use serde_json::json;

use super::{ask, logging_its_life};
use crate::support::*;

#[tokio::test]
async fn two_extensions_of_one_session_share_no_state() {
    let fixture = Setup::new().probe(Probe::named("a")).probe(Probe::named("b")).open().await;
    assert_eq!(fixture.run(json!([["count"], ["count"]])).await[1]["ok"], 2);
    assert_eq!(fixture.through("b").ok(json!(["count"])).await, 1);
    let flag = json!(["registry.get-flag", probe_flag(0)]);
    assert_eq!(fixture.through("b").ok(flag).await, json!(null));
}

#[tokio::test]
async fn each_session_has_its_own_working_folder() {
    let setup = Setup::new().probe(Probe::new());
    let elsewhere = setup.cwd().join("elsewhere");
    let other = setup.clone().options(|options| options.cwd(&elsewhere)).open().await;
    for (fixture, cwd) in [(setup.open().await, setup.cwd()), (other, elsewhere)] {
        assert_eq!(fixture.ok(json!(["session.get-info"])).await["cwd"], json!(cwd));
    }
}

#[tokio::test]
async fn shutdown_comes_once_with_a_live_context_however_often_it_is_disposed() {
    let farewell = json!([["timers.sleep", 1], ["history.append-entry", "bye", "$/event/reason"]]);
    let fixture =
        Probe::new().allow(["session.write"]).on("session_shutdown", farewell).open().await;
    soon(async { tokio::join!(fixture.dispose(), fixture.dispose()) }).await;
    soon(fixture.dispose()).await;
    let history = fixture.agent.history().await;
    assert_eq!((history.len(), &history[0]["data"]), (1, &json!("quit")));
}

#[tokio::test]
async fn hung_shutdown_handlers_share_one_budget() {
    let hung = |name| {
        let steps = json!([["log", name], ["timers.sleep", u32::MAX]]);
        Probe::named(name).limit(Limit::ShutdownTime, 1500).on("session_shutdown", steps)
    };
    let fixture = Setup::new().probe(hung("a")).probe(hung("b")).probe(hung("c")).open().await;
    let disposal = fixture.spawn(async |fixture| fixture.dispose().await);
    // All three have begun before the first is given up on, so their waits do not add up.
    eventually(|| fixture.agent.lines().len() == 3).await;
    disposal.await.unwrap();
    let seen = fixture.agent.seen();
    assert!(seen.reports[..3].iter().all(|report| matches!(report, Report::Log { .. })));
    assert_eq!(seen.reports.len(), 6);
    for report in seen.reports[3..].iter() {
        assert_contains(report, "`shutdown-time`");
    }
}

#[tokio::test]
async fn dropping_a_session_frees_everything_without_a_shutdown() {
    let setup = Setup::with_room_for(4).probe(logging_its_life(Probe::new(), "probe"));
    let fixture = setup.open().await;
    fixture.run(json!([["spawn", [ask()]], ["spawn", [["timers.sleep", u32::MAX]]]])).await;
    let question = fixture.agent.question().await;
    let agent = Arc::clone(&fixture.agent);
    drop(fixture);

    question.withdrawn().await;
    eventually(|| Arc::strong_count(&agent) == 1).await;
    assert_eq!((setup.host.statistics().instances, setup.host.statistics().memory), (0, 0));
    assert_eq!(agent.logged(), json!([["probe", "session_start", "startup"]]));
}

#[tokio::test]
async fn giving_up_on_an_open_frees_what_had_started() {
    let setup = Setup::with_room_for(4).probe(Probe::new().on("session_start", json!([ask()])));
    setup.extensions().await;
    let agent = Arc::new(TestAgent::new(memory("first")));
    let question = tokio::select! {
        _ = setup.try_open(&agent) => panic!("it opened before its start had returned"),
        question = agent.question() => question,
    };
    question.withdrawn().await;
    eventually(|| setup.host.statistics().instances == 0).await;
}

#[tokio::test]
async fn an_extension_that_fails_to_activate_is_reported_and_left_out() {
    for step in ["fail", "trap"] {
        let broken = Probe::named("broken").at_activation(json!([[step, "no"]]));
        let fixture = Setup::new().probe(Probe::new()).probe(broken).open().await;
        assert!(
            matches!(&fixture.agent.seen().reports[..], [Report::LeftOut(it)] if it.extension == "broken")
        );
        assert_eq!(fixture.registrations().extensions, ["probe"]);
        assert_eq!(fixture.registrations().tools.len(), 1);
        soon(fixture.reload()).await.unwrap();
    }
}

#[tokio::test]
async fn those_that_started_are_shut_down_when_a_required_one_then_fails() {
    let late = Probe::named("late").required(true).on("session_start", json!([["fail", "no"]]));
    let setup = Setup::new().probe(logging_its_life(Probe::new(), "early")).probe(late);
    let agent = Arc::new(TestAgent::new(memory("first")));
    assert_eq!(failure_of(setup.try_open(&agent).await.map(drop)).event, "session_start");
    assert_eq!(agent.logged()[1], json!(["early", "session_shutdown", "quit"]));
}

fn with_shared_tool(name: &str) -> Probe {
    let tool =
        json!(["tool", "shared", [["answer", {"content": [{"type": "text", "text": name}]}]]]);
    Probe::named(name).at_activation(json!([tool]))
}

#[tokio::test]
async fn of_two_tools_with_one_name_the_later_extension_is_left_out_whole() {
    let fixture =
        Setup::new().probe(with_shared_tool("a")).probe(with_shared_tool("b")).open().await;
    let failure = fixture.agent.failure().await;
    assert_eq!((&*failure.extension, failure.kind), ("b", FailureKind::Clash));
    assert_contains(failure, "the tool `shared` belongs to the extension `a`");
    assert_eq!(fixture.call("shared", json!({})).await.result.to_text(), "a");
    assert!(matches!(fixture.run_command("b", "[]").await, Err(Error::NotFound { .. })));
}

#[tokio::test]
async fn a_required_extension_wins_a_clash() {
    let setup = Setup::new().probe(with_shared_tool("a"));
    let fixture = setup.probe(with_shared_tool("b").required(true)).open().await;
    assert_eq!(fixture.registrations().extensions, ["b"]);
    assert_eq!(fixture.call("shared", json!({})).await.result.to_text(), "b");
}

#[tokio::test]
async fn a_tool_cannot_be_registered_later_under_a_name_that_is_taken() {
    let fixture = Setup::new().probe(Probe::new()).probe(with_shared_tool("owner")).open().await;
    assert_eq!(fixture.step(json!(["tool", "shared"])).await["error"], "invalid");
    assert_eq!(fixture.step(json!(["tool", "bash"])).await["capability"], "tools.control");
    assert_eq!(fixture.call("shared", json!({})).await.result.to_text(), "owner");
}

#[tokio::test]
async fn a_rename_reads_back_at_once_and_never_waits_for_handlers() {
    let probe = Probe::new().allow(["session.read", "session.write"]);
    let probe = probe.on("session_info_changed", json!([ask()]));
    let fixture =
        probe.on("session_metadata_change", json!([["log", "$/event/update"]])).open().await;
    let steps = json!([["session.set-session-name", " x "], ["session.get-session-name"]]);
    assert_eq!(fixture.run(steps).await[1], json!({"ok": "x"}));
    assert_eq!(fixture.agent.name().unwrap(), "x");

    fixture.agent.question().await.approve();
    soon(fixture.settled()).await;
    assert_eq!(fixture.agent.logged(), json!([{"name": "x"}]));
}
