//! The bus carries JSON, in order, within one session.

use serde_json::{Value, json};

use super::ask;
use crate::support::*;

fn listener(name: &str, grant: &str, steps: Value) -> Probe {
    Probe::named(name).allow([grant]).at_activation(json!([["listen", "news", steps], ["check"]]))
}

fn logger(name: &str, grant: &str) -> Probe {
    listener(name, grant, json!([["log", "$/event/data"]]))
}

#[tokio::test]
async fn messages_arrive_in_order_and_only_in_their_own_session() {
    let setup = Setup::new().probe(Probe::new().allow(["bus"])).probe(logger("listener", "bus"));
    let fixture = setup.open().await;
    let sibling = setup.open().await;
    fixture.ok(json!(["repeat", 200, [["bus.emit", "news", "$/round"]]])).await;
    soon(fixture.settled()).await;
    assert_eq!(fixture.agent.logged(), json!((0..200).collect::<Vec<_>>()));
    assert_eq!(sibling.agent.logged(), json!([]));
}

#[tokio::test]
async fn emit_returns_while_the_listener_still_waits() {
    let fixture = listener("probe", "bus", json!([ask(), ["log", "$/event"]])).open().await;
    fixture.ok(json!(["bus.emit", "news", {"a": 1}])).await;
    fixture.agent.question().await.approve();
    soon(fixture.settled()).await;
    let event =
        json!({"type": "bus", "channel": "news", "data": {"a": 1}, "sender": "probe", "own": true});
    assert_eq!(fixture.agent.logged(), json!([event]));
}

#[tokio::test]
async fn listeners_do_not_pile_up_over_reloads() {
    let fixture = logger("probe", "bus").open().await;
    for _ in 0..5 {
        soon(fixture.reload()).await.unwrap();
    }
    fixture.ok(json!(["bus.emit", "news", "once"])).await;
    soon(fixture.settled()).await;
    assert_eq!(fixture.agent.logged(), json!(["once"]));
}

#[tokio::test]
async fn a_message_sent_during_activation_reaches_a_listener_that_registers_later() {
    let early = Probe::new().allow(["bus"]).at_activation(json!([["bus.emit", "news", "early"]]));
    let fixture = Setup::new().probe(early).probe(logger("listener", "bus")).open().await;
    soon(fixture.settled()).await;
    assert_eq!(fixture.agent.logged(), json!(["early"]));
}

#[tokio::test]
async fn only_a_channel_that_the_grant_names_reaches_the_agent_or_hears_it() {
    for (grant, is_named) in [("bus", false), ("bus=news", true)] {
        let fixture = logger("probe", grant).open().await;
        fixture.publish("news", &json!("from the agent")).unwrap();
        fixture.ok(json!(["bus.emit", "news", "from the probe"])).await;
        soon(fixture.settled()).await;
        assert_eq!(fixture.agent.logged()[0] == "from the agent", is_named);
        assert_eq!(fixture.agent.seen().published.len(), usize::from(is_named));
    }
}

#[tokio::test]
async fn a_channel_outside_the_grant_is_denied() {
    let fixture = logger("probe", "bus=news").open().await;
    assert_eq!(fixture.step(json!(["bus.emit", "other", 1])).await["grant"], "bus=other");
    assert_eq!(fixture.step(json!(["listen", "other", []])).await["grant"], "bus=other");
}
