//! Payloads and entries that are read part by part: who may read them, for how long, and at what cost.

use carrel_host::{FailureKind, Limit, Limits, SharedValue};
use serde_json::{Value, json};

use crate::support::*;

/// The place of a part of the running handler's payload.
fn at(pointer: &str) -> Value {
    json!({"$join": ["$/event/0", pointer]})
}

fn lazy(probe: Probe, event: &str, steps: Value) -> Probe {
    probe.allow(["session.read"]).at_activation(json!([["on-lazily", event, steps], ["check"]]))
}

fn editor(event: &str, steps: Value) -> Probe {
    lazy(Probe::new().allow(["context.edit"]), event, steps)
}

fn context(length: usize) -> Value {
    json!({"messages": [{"role": "user", "content": "x".repeat(length)}, {"role": "custom"}]})
}

#[tokio::test]
async fn a_result_shares_with_the_payload_what_the_handlers_left_alone() {
    let filter = editor("context", json!([["answer", {"messages": [at("/messages/0..1")]}]]));
    let fixture = filter.limit(Limit::ValueSize, 64 << 10).open().await;
    let payload = SharedValue::from(context(1 << 20));
    let outcome = fixture.emit_shared("context", &payload).await.unwrap();
    let kept = outcome.result.unwrap().get("messages").unwrap().items();
    assert_eq!(kept.len(), 1);
    assert!(kept[0].is(&payload.get("messages").unwrap().items()[0]));
}

#[tokio::test]
async fn handing_a_payload_back_is_no_edit_and_leaving_a_part_out_is() {
    for (range, is_stopped) in [("/messages/0..2", false), ("/messages/0..1", true)] {
        let steps = json!([["answer", {"messages": [at(range)]}]]);
        let fixture = lazy(Probe::new(), "context", steps).open().await;
        let outcome = fixture.send("context", context(10)).await;
        assert_eq!(outcome.stopped.is_some(), is_stopped, "{outcome:?}");
    }
}

#[tokio::test]
async fn a_tool_call_that_comes_by_a_place_needs_its_grant_too() {
    let message = json!({"role": "assistant", "content": [at("/message/hidden")]});
    let fixture = editor("message_end", json!([["answer", {"message": message}]])).open().await;
    let call = json!({"type": "toolCall", "id": "1", "name": "bash", "arguments": {}});
    let payload = json!({"message": {"role": "assistant", "content": [], "hidden": call}});
    let outcome = fixture.send("message_end", payload).await;
    assert_contains(outcome.stopped.unwrap(), "tools.control");
}

#[tokio::test]
async fn repeating_a_part_counts_as_a_change_of_that_size() {
    let repeated = json!([["answer", {"messages": vec![at("/messages/0"); 100]}]]);
    let fixture = editor("context", repeated).limit(Limit::ValueSize, 1 << 20).open().await;
    let outcome = fixture.send("context", context(100_000)).await;
    assert_contains(outcome.stopped.unwrap(), "what its result changes is too large");
}

#[tokio::test]
async fn a_place_means_nothing_to_another_instance_or_once_it_is_released() {
    let reader = lazy(Probe::new(), "context", json!([["log", "$/event/0"]]));
    let other = lazy(Probe::named("other"), "context", json!([]));
    let fixture = Setup::new().probe(reader).probe(other).open().await;
    fixture.send("context", context(3)).await;
    let place = fixture.agent.logged()[0].take();
    let read =
        json!(["values.read-text", format!("{}/messages/0/content", place.as_str().unwrap())]);

    assert_eq!(fixture.through("other").step(read.clone()).await["error"], "invalid");
    assert_eq!(fixture.ok(read.clone()).await, "xxx");
    fixture.ok(json!(["values.release", place])).await;
    assert_eq!(fixture.step(read).await["error"], "invalid");
    assert_eq!(fixture.step(json!(["values.release", place])).await["error"], "invalid");
}

#[tokio::test]
async fn an_answer_may_refer_to_a_payload_that_its_handler_has_released() {
    let steps = json!([["values.release", at("")], ["answer", {"messages": [at("/messages/1")]}]]);
    let outcome = editor("context", steps).open().await.send("context", context(3)).await;
    assert_eq!(outcome.result, Some(json!({"messages": [{"role": "custom"}]})));
}

#[tokio::test]
async fn only_an_extension_that_keeps_its_payloads_meets_the_limit_on_them() {
    for (steps, failures) in [(json!([]), 1), (json!([["values.release", at("")]]), 0)] {
        let probe = lazy(Probe::new(), "context", steps).limit(Limit::SharedSize, 1 << 20);
        let fixture = probe.open().await;
        for _ in 0..4 {
            fixture.send("context", context(400_000)).await;
        }
        let seen = fixture.agent.failures();
        assert_eq!(seen.len(), failures, "{seen:?}");
        assert!(seen.iter().all(|each| each.kind == FailureKind::Limit && each.message.contains("shared-size")));
    }
}

#[tokio::test]
async fn a_command_reads_the_entries_that_it_had_after_it_has_left_their_session() {
    let fixture =
        Probe::new().allow(["session.read", "session.write", "session.control"]).open().await;
    let steps = json!([
        ["history.append-entry", "note", "kept"],
        ["history.list-entries", "Branch"],
        ["control.new-session"],
        ["values.read-text", {"$join": ["$/results/1/ok/entries", "/0/data"]}],
        ["history.list-entries", "Branch"],
    ]);
    let results = fixture.command_results(steps).await;
    assert_eq!([&results[3]["ok"], &results[4]["error"]], ["kept", "stale"]);
}

#[tokio::test]
async fn an_entry_keeps_its_number_when_the_branch_changes() {
    let fixture = Probe::new().allow(["session.read", "session.write"]).open().await;
    let append = json!(["history.append-entry", "note", 1]);
    fixture.run(json!([append, append, append, ["history.list-entries", "All"]])).await;
    let first = fixture.agent.history().await[0]["id"].clone();
    fixture.navigate(first.as_str().unwrap(), json!({})).await.unwrap();
    fixture.ok(append).await;
    let branch = fixture.ok(json!(["history.list-entries", "Branch"])).await;
    assert_eq!(branch["runs"], json!([{"start": 0, "end": 1}, {"start": 3, "end": 4}]));
}

#[tokio::test]
async fn what_is_too_large_is_refused_with_its_limit_and_the_way_round() {
    let limits = Limits::new().with(Limit::SharedSize, 100_000);
    let probe = Probe::new().allow(["session.read", "session.write"]).on("context", json!([]));
    let setup = Setup::with_host(|host| host.limits(limits));
    let fixture = setup.probe(probe.limit(Limit::ValueSize, 64 << 10)).open().await;
    let append = json!(["history.append-entry", "note", {"$repeat": ["x", 40_000]}]);

    fixture.run(json!([append, append])).await;
    assert_contains(
        &fixture.step(json!(["history.get-entries", "All"])).await["message"],
        "lazily",
    );
    fixture.ok(json!(["history.list-entries", "All"])).await;
    fixture.ok(append).await;
    assert_eq!(fixture.step(json!(["history.list-entries", "All"])).await["name"], "shared-size");
    assert_contains(&fixture.send("context", context(70_000)).await.failures[0].message, "lazy");
}

#[tokio::test]
async fn a_handler_may_compute_for_longer_the_more_it_is_given_to_read() {
    for (length, failures) in [(20_000_000, 0), (10, 1)] {
        let probe = lazy(Probe::new(), "context", json!([["spin-for", 600]]));
        let fixture = probe.limit(Limit::CpuTime, 20).open().await;
        assert_eq!(fixture.send("context", context(length)).await.failures.len(), failures);
    }
}

#[tokio::test]
async fn messages_that_are_added_count_with_all_that_they_refer_to() {
    let added = json!([["answer", {"message": {"customType": "copy", "content": at("/images")}}]]);
    let probe = (0..3).fold(editor("before_agent_start", added.clone()), |probe, _| {
        lazy(probe, "before_agent_start", added.clone())
    });
    let fixture = probe.limit(Limit::ValueSize, 1 << 20).open().await;
    let images = json!({"images": [{"type": "image", "data": "x".repeat(400_000)}]});
    let outcome = fixture.send("before_agent_start", images).await;
    assert_contains(outcome.stopped.unwrap(), "too large together");
}

#[tokio::test]
async fn answers_that_build_on_each_other_are_bounded_together() {
    let padding = json!({"role": "user", "content": {"$repeat": ["x", 60_000]}});
    let steps = json!([["count"], ["answer", {"messages": [at("/messages/0"), padding, {"round": "$/last"}]}]]);
    let probe = (0..12)
        .fold(editor("context", steps.clone()), |probe, _| lazy(probe, "context", steps.clone()));
    let outcome =
        probe.limit(Limit::ValueSize, 64 << 10).open().await.send("context", context(3)).await;
    assert_contains(outcome.stopped.unwrap(), "the results that it builds on are too large");
}

#[tokio::test]
async fn a_part_of_an_earlier_payload_is_copied_into_an_answer() {
    let earlier = json!({"$join": ["$/event/2/0/earlier", "/messages/0"]});
    let steps = json!([["if", "$/event/2/0/turn", 2, [["answer", {"messages": [earlier]}]]], ["log", "$/event/0"]]);
    let fixture = editor("context", steps).open().await;
    let first = SharedValue::from(context(1000));
    fixture.emit_shared("context", &first).await.unwrap();
    let second = json!({"turn": 2, "earlier": fixture.agent.logged()[0], "messages": []});
    let outcome = fixture.emit_shared("context", &second.into()).await.unwrap();
    let [copy, original] =
        [outcome.result.unwrap(), first].map(|value| value.field("messages").items().remove(0));
    assert!(copy == original && !copy.is(&original));
}
