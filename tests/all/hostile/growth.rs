//! Ways of getting a fresh quota, or of keeping what should have gone.

use carrel_host::{Limit, Replacement, WhenBusy};
use serde_json::{Value, json};

use crate::support::*;

fn controller() -> Probe {
    Probe::new().allow(["session.control"])
}

#[tokio::test]
async fn switching_to_the_open_session_gives_no_fresh_quotas() {
    let probe = controller().allow(["fs.write=."]).limit(Limit::WriteSize, 10_000);
    let write = json!([["files.write", "log", {"$repeat": ["x", 1000]}, "Append"]]);
    let round = json!([["control.switch-session", "first"], ["with-next", write]]);
    let results = probe.open().await.command_results(json!([["repeat", 50, round]])).await;
    assert_eq!(results[0]["name"], "write-size", "{results:?}");
}

#[tokio::test]
async fn only_the_embedders_replacement_renews_the_quota_of_history() {
    let probe = controller().allow(["session.write"]).limit(Limit::HistorySize, 15_000);
    let fixture = probe.open().await;
    let data = json!({"$repeat": ["x", 10_000]});
    let append = json!(["history.append-entry", "note", data]);
    fixture.ok(append.clone()).await;
    fixture.command(json!([["control.reload"]])).await.unwrap();
    assert_eq!(fixture.step(append.clone()).await["name"], "history-size");

    soon(fixture.replace(Replacement::New { parent: None }, WhenBusy::Wait)).await.unwrap();
    fixture.ok(append).await;
}

#[tokio::test]
async fn a_chain_of_new_sessions_meets_the_quota_of_history() {
    let again = json!([["control.new-session"], ["check"]]);
    let probe = controller().limit(Limit::HistorySize, 100_000).required(false);
    let fixture = probe.on("session_start", again).open().await;
    let failure = beside_a_sibling(&fixture.setup, fixture.agent.failure()).await;
    assert_contains(failure.message, "history-size");
}

#[tokio::test]
async fn commands_that_never_return_from_a_reload_keep_few_instances() {
    let fixture = Setup::with_room_for(32).probe(controller()).open().await;
    let mut commands = Vec::new();
    for epoch in 2..=20 {
        let steps = json!([["control.reload"], ["hang"]]);
        commands.push(fixture.spawn(async |fixture| fixture.command(steps).await));
        eventually(|| fixture.epoch() == epoch).await;
        soon(fixture.settled()).await;
    }
    assert!(commands.remove(0).await.unwrap().is_err());
    eventually(|| fixture.setup.host.statistics().instances <= 9).await;
}

#[tokio::test]
async fn the_results_that_an_event_collects_from_one_extension_are_one_values_worth() {
    let adding = |name, handlers| {
        let message = json!({"customType": "note", "content": {"$repeat": ["x", 30_000]}});
        let subscribe = json!(["on", "before_agent_start", [["answer", {"message": message}]]]);
        let probe = Probe::named(name).allow(["session.read", "context.edit"]);
        probe.limit(Limit::ValueSize, 100_000).at_activation(json!([[
            "repeat",
            handlers,
            [subscribe]
        ]]))
    };
    let fixture = Setup::new().probe(adding("full", 3)).probe(adding("modest", 1)).open().await;
    let outcome = fixture.send("before_agent_start", json!({})).await;
    let messages: Value = outcome.result.unwrap()["messages"].take();
    assert_eq!(messages.as_array().unwrap().len(), 3 + 1);

    let fixture = Setup::new().probe(adding("greedy", 4)).open().await;
    let outcome = fixture.send("before_agent_start", json!({})).await;
    assert_contains(outcome.stopped.unwrap(), "value-size");
}
