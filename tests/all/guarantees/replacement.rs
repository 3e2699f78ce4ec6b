//! A replacement is all or nothing.

use carrel_host::{Agent, Error, Replaced, Replacement};
use serde_json::json;

use super::{FORK, NEW, ask, logging_its_life, replace, start_command};
use crate::support::*;

#[tokio::test]
async fn the_new_registers_then_the_old_shuts_down_then_the_new_starts() {
    let note =
        |label| json!([["session.get-info"], ["log", [label, "$/last/ok/epoch", "$/last/ok/id"]]]);
    let probe = Probe::new().at_activation(note("activate"));
    let probe = probe.on("session_start", note("start")).on("session_shutdown", note("shutdown"));
    let memory = memory("first").with_stored_session("stored", Vec::new());
    let fixture = Setup::new().probe(probe).open_with(memory).await;
    replace(&fixture, Replacement::Switch { target: "stored".to_owned() }).await.unwrap();

    let expected =
        json!([["activate", 2, "first"], ["shutdown", 1, "first"], ["start", 2, "stored"]]);
    assert_eq!(fixture.agent.logged().as_array().unwrap()[2..], expected.as_array().unwrap()[..]);
}

#[tokio::test]
async fn session_actions_are_refused_until_the_start() {
    let actions = [
        json!(["session.set-session-name", "early"]),
        json!(["history.append-entry", "early", 1]),
        json!(["history.get-entries", "All"]),
        json!(["messages.send-user-message", "early"]),
        json!(["control.reload"]),
        json!(["tools.set-active-tools", []]),
        json!(["ui.notify", "early"]),
    ];
    let steps = actions.iter().flat_map(|step| [step.clone(), json!(["log", "$/last/error"])]);
    let fixture = Probe::new().allow_all().at_activation(steps.collect()).open().await;
    soon(fixture.reload()).await.unwrap();
    assert_eq!(fixture.agent.logged(), json!(vec!["invalid"; 2 * actions.len()]));
    assert_eq!(fixture.agent.history().await.len(), 0);
}

#[tokio::test]
async fn one_extension_that_fails_calls_off_the_whole_replacement() {
    let steady = logging_its_life(Probe::named("steady"), "steady");
    let fixture = Setup::with_room_for(8).probe(steady).probe(Probe::named("shaky")).open().await;
    fixture.ok(json!(["count"])).await;
    fixture.agent.set_script("shaky", json!([["fail", "not today"]]));

    for replacement in [Replacement::Reload, NEW, FORK] {
        let failure = failure_of(replace(&fixture, replacement).await);
        assert_eq!(failure.to_string(), "extension `shaky` failed in activate: not today");
    }
    assert_eq!((fixture.epoch(), fixture.agent.info().id.as_str()), (1, "first"));
    assert_eq!(fixture.ok(json!(["count"])).await, 2);
    assert_eq!(fixture.through("shaky").ok(json!(["count"])).await, 1);
    assert_eq!(fixture.agent.logged(), json!([["steady", "session_start", "startup"]]));
    eventually(|| fixture.setup.host.statistics().instances == 2).await;
}

#[tokio::test]
async fn a_command_whose_replacement_fails_is_told_and_keeps_its_context() {
    let fixture = Probe::new().allow(["session.control"]).open().await;
    fixture.agent.set_script("probe", json!([["fail", "not today"]]));
    let steps =
        json!([["control.reload"], ["control.switch-session", "nowhere"], ["session.is-idle"]]);
    let results = fixture.command_results(steps).await;
    assert_contains(&results[0]["message"], "not today");
    assert_contains(&results[1]["message"], "no stored session `nowhere`");
    assert_eq!((&results[2], fixture.epoch()), (&json!({"ok": true}), 1));
}

#[tokio::test]
async fn a_veto_leaves_everything_as_it_was() {
    let veto = json!([["answer", {"cancel": true}]]);
    let probe = Probe::new().allow(["session.control"]).on("session_before_switch", veto.clone());
    let fixture = probe.on("session_before_fork", veto).open().await;
    assert_eq!(replace(&fixture, NEW).await.unwrap(), Replaced::Vetoed);
    let results = fixture.command_results(json!([["control.fork", null, "At"], ["count"]])).await;
    assert_eq!((results, fixture.epoch()), (vec![json!({"ok": "vetoed"}), json!({"ok": 1})], 1));
}

#[tokio::test]
async fn the_command_that_asked_acts_on_the_new_session_but_cannot_register_there() {
    let fixture = Probe::new().allow(["session.control", "session.write"]).open().await;
    let rename = |name| json!(["session.set-session-name", name]);
    let next =
        json!(["with-next", [rename("new"), ["command", "late"], ["on", "agent_start", []]]]);
    let results =
        fixture.command_results(json!([["control.new-session"], next, rename("old")])).await;
    let errors: Vec<_> = results.iter().map(|result| &result["error"]).collect();
    assert_eq!(json!(errors), json!([null, null, "invalid", "invalid", "stale"]));
    assert_eq!(fixture.agent.name().unwrap(), "new");
}

#[tokio::test]
async fn the_context_for_the_new_session_holds_nothing_and_ends_with_its_epoch() {
    let fixture = Probe::new().allow(["session.control"]).open().await;
    let command = start_command(&fixture, json!([["control.new-session"], ["with-next", [ask()]]]));
    let question = fixture.agent.question().await;
    soon(fixture.reload()).await.unwrap();
    question.withdrawn().await;
    let stale = json!({"error": "stale", "held": 2, "current": 3, "ended_by": "reload"});
    assert_eq!(command.await.unwrap()[1], stale);
}

#[tokio::test]
async fn the_context_for_the_new_session_ends_with_the_command() {
    let fixture =
        Setup::with_room_for(4).probe(Probe::new().allow(["session.control"])).open().await;
    let steps = json!([["control.new-session"], ["with-next", [["spawn", [ask()]], ask()]]]);
    let command = start_command(&fixture, steps);
    let awaited = fixture.agent.question().await;
    let left_behind = fixture.agent.question().await;
    awaited.approve();
    command.await.unwrap();
    left_behind.withdrawn().await;
    eventually(|| fixture.setup.host.statistics().instances == 1).await;
}

#[tokio::test]
async fn a_reload_gives_the_new_build_its_own_grants() {
    let fixture = Probe::new().allow(["session.write"]).open().await;
    let narrower = fixture.setup.emptied().probe(Probe::new());
    fixture.agent.set_next_build(narrower.extensions().await);
    soon(fixture.reload()).await.unwrap();
    assert_eq!(fixture.step(json!(["session.set-session-name", "x"])).await["error"], "denied");
}

#[tokio::test]
async fn a_gate_that_fails_to_start_after_a_replacement_still_blocks() {
    let fixture = Probe::new().allow(["tools.gate"]).on("tool_call", json!([])).open().await;
    let script = json!([["on", "tool_call", []], ["on", "session_start", [["fail", "no rules"]]]]);
    fixture.agent.set_script("probe", script);
    assert!(matches!(replace(&fixture, NEW).await, Err(Error::Extension(_))));
    assert_contains(block_of(fixture.bash("ls").await), "no rules");
}
