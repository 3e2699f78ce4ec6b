//! A resumed session must not run with dead hooks.

use carrel_host::{
    Agent, Failure, FailureKind, ForkPosition, MemoryAgent, Replaced, Replacement, WhenBusy,
};
use futures::FutureExt;
use futures::future::join_all;
use serde_json::json;

use super::prompt;
use crate::support::*;

scenarios![
    listing_switching_and_prompting_work_in_every_order,
    a_stored_session_opens_directly,
    switching_to_the_open_session_does_nothing,
    each_instance_starts_once_with_the_right_reason,
    a_gate_that_cannot_answer_blocks,
    a_change_to_the_request_arrives_or_its_failure_can_be_stored,
];

fn with_stored() -> MemoryAgent {
    memory("default").with_stored_session("stored", Vec::new())
}

async fn switch(fixture: &Fixture, target: &str) -> Replaced {
    let switch = Replacement::Switch { target: target.to_owned() };
    soon(fixture.replace(switch, WhenBusy::Wait)).await.unwrap()
}

async fn capped(fixture: &Fixture) {
    let outcome = fixture.send("before_provider_request", json!({"payload": {"model": "m"}})).await;
    assert_eq!(outcome.result, Some(json!({"model": "m", "max_tokens": 100})));
}

async fn listing_switching_and_prompting_work_in_every_order(setup: Setup) {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    // Each lets the others get this many polls ahead, so that it meets every stage of them.
    for (order, lag) in orders.into_iter().flat_map(|order| (0..12).map(move |lag| (order, lag))) {
        let fixture = &setup.open_with(with_stored()).await;
        let act = async |place: usize, action| {
            for _ in 0..place * lag {
                tokio::task::yield_now().await;
            }
            match action {
                0 => assert_eq!(fixture.registrations().commands.len(), 6, "{order:?}, {lag}"),
                1 => assert_eq!(switch(fixture, "stored").await, Replaced::Done),
                _ => {
                    prompt(fixture).await;
                    capped(fixture).await;
                    assert_eq!(block_of(fixture.bash("ls").await), "locked");
                }
            }
        };
        let racers = order.into_iter().enumerate();
        join_all(racers.map(|(place, action)| act(place, action).boxed_local())).await;

        assert_eq!(fixture.agent.failures(), []);
        let mut lines = fixture.agent.lines();
        let prompted = lines.iter().position(|line| line.starts_with("prompt")).unwrap();
        let expected = if prompted == 1 { "prompt default" } else { "prompt stored" };
        assert!([1, 3].contains(&prompted) && lines.remove(prompted) == expected, "{lines:?}");
        let starts = ["startup", "resume"].map(|why| format!("start {why} step=none idle=true"));
        assert_eq!(lines, [&starts[0], "shutdown resume default", &starts[1]]);
    }
}

async fn a_stored_session_opens_directly(setup: Setup) {
    let earlier = MemoryAgent::new();
    let named = earlier.record(json!({"type": "session_info", "name": "Yesterday"})).unwrap();
    let setup = setup.options(|options| options.start_reason("resume"));
    let fixture = setup.open_with(memory("stored").with_entries(vec![named])).await;
    prompt(&fixture).await;
    assert_eq!(fixture.agent.lines(), ["start resume step=none idle=true", "prompt stored"]);
    assert_eq!((fixture.epoch(), fixture.agent.name().as_deref()), (1, Some("Yesterday")));
}

async fn switching_to_the_open_session_does_nothing(setup: Setup) {
    let fixture = setup.open_with(with_stored()).await;
    assert_eq!(switch(&fixture, "default").await, Replaced::Unchanged);
    assert_eq!((fixture.epoch(), fixture.agent.lines().len()), (1, 1));

    assert_eq!(switch(&fixture, "stored").await, Replaced::Done);
    assert_eq!(switch(&fixture, "stored").await, Replaced::Unchanged);
    assert_eq!((fixture.epoch(), fixture.agent.lines().len()), (2, 3));
}

async fn each_instance_starts_once_with_the_right_reason(setup: Setup) {
    let fixture = setup.open_with(with_stored()).await;
    let fork = Replacement::Fork { entry_id: None, position: ForkPosition::At };
    for replacement in [Replacement::Reload, Replacement::New { parent: None }, fork] {
        soon(fixture.replace(replacement, WhenBusy::Wait)).await.unwrap();
    }
    switch(&fixture, "stored").await;
    soon(fixture.dispose()).await;

    let lines = fixture.agent.lines();
    let heads: Vec<_> = lines.iter().flat_map(|line| line.split(' ').take(2)).collect();
    let expected = "start startup shutdown reload start reload shutdown new start new \
        shutdown fork start fork shutdown resume start resume shutdown quit";
    assert_eq!(heads.join(" "), expected);
}

async fn a_gate_that_cannot_answer_blocks(setup: Setup) {
    let fixture = setup.open().await;
    super::command(&fixture, "allow", "").await;
    let reason = block_of(fixture.bash("throw").await);
    assert_contains(&reason, "extension `scenario` failed in tool_call");
    assert_contains(&reason, "the gate broke");
    assert_eq!(fixture.agent.seen().tool_calls, []);
}

async fn a_change_to_the_request_arrives_or_its_failure_can_be_stored(setup: Setup) {
    let fixture = setup.open().await;
    capped(&fixture).await;

    let request = json!({"payload": {"model": "throw"}});
    let outcome = fixture.send("before_provider_request", request).await;
    assert_eq!((outcome.result, &outcome.failures), (Some(json!({})), &fixture.agent.failures()));
    assert_contains(outcome.stopped.unwrap(), "the cap broke");
    let stored = serde_json::to_string(&outcome.failures[0]).unwrap();
    let failure: Failure = serde_json::from_str(&stored).unwrap();
    assert_eq!((&*failure.event, failure.kind), ("before_provider_request", FailureKind::Threw));
    assert_contains(failure, "the cap broke");
}
