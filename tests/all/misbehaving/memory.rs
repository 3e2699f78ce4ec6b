//! Crashing, and asking for too much memory in any form.

use carrel_host::Limit::{CpuTime, Handles, JsonDepth, Memory, ValueSize};
use carrel_host::{ExtensionOptions, Failure, FailureKind, Grants, Limits, LoadErrorKind};
use serde_json::{Value, json};

use super::{assert_past, failure_in_tool, refused_at};
use crate::support::*;

const KIB: u64 = 1024;

async fn crashes(step: Value, cause: &str) {
    let failure = failure_in_tool(Probe::new(), json!([step])).await;
    assert_eq!(failure.kind, FailureKind::Trapped);
    assert_contains(failure, cause);
}

/// Why the smallest extension does not start, once it has been changed like this.
async fn failure_of_minimal(changes: &[(&str, &str)]) -> Failure {
    let setup = Setup::new();
    let path = setup.write("hostile.wasm", minimal(changes));
    let limits = Limits::new().with(CpuTime, 100);
    let setup = setup.extension(path, ExtensionOptions::default().required(true).limits(limits));
    failure_of::<()>(Err(beside_a_sibling(&setup, setup.refusal()).await))
}

fn text_of(size: u64) -> Value {
    json!({"$repeat": ["x", size]})
}

fn nested(depth: u64) -> Value {
    json!({"$raw": {"$join": [{"$repeat": ["[", depth]}, {"$repeat": ["]", depth]}]}})
}

fn with_small_values() -> Probe {
    Probe::new().allow(["session.write"]).limit(ValueSize, 64 * KIB)
}

#[tokio::test]
async fn trapping() {
    crashes(json!(["trap"]), "unreachable").await;
}

#[tokio::test]
async fn exiting() {
    crashes(json!(["exit", 1]), "it exited with status 1").await;
}

#[tokio::test]
async fn recursing_without_end() {
    crashes(json!(["recurse"]), "its stack overflowed").await;
}

#[tokio::test]
async fn asking_for_a_gigabyte_of_randomness() {
    crashes(json!(["random", 1 << 30]), "exceeds").await;
}

#[tokio::test]
async fn answering_with_a_pointer_outside_its_memory() {
    let failure = failure_of_minimal(&[(";; ACTIVATE", "(return (i32.const 0x7ffffff0))")]).await;
    assert_contains(failure, "out of bounds");
}

#[tokio::test]
async fn spinning_before_it_is_instantiated() {
    let spin = "(func $spin (loop br 0)) (start $spin)";
    assert_past(&failure_of_minimal(&[(";; MODULE", spin)]).await, CpuTime, "activate");
}

#[tokio::test]
async fn growing_its_memory_without_end() {
    let failure = failure_in_tool(Probe::new(), json!([["leak-memory"]])).await;
    assert_past(&failure, Memory, "tool probe");
    assert_contains(failure, "512MiB");
}

#[tokio::test]
async fn starting_with_four_gigabytes() {
    assert_past(&failure_of_minimal(&[(";; MODULE", "(memory 65536)")]).await, Memory, "activate");
}

#[tokio::test]
async fn spreading_its_memory_over_several() {
    // Each is 200 MiB.
    let failure = failure_of_minimal(&[(";; MODULE", &"(memory 3200)".repeat(3))]).await;
    assert_past(&failure, Memory, "activate");
}

#[tokio::test]
async fn growing_a_table_without_end() {
    let grow = "(drop (table.grow (ref.null func) (i32.const 100000000)))";
    let failure =
        failure_of_minimal(&[(";; MODULE", "(table 1 funcref)"), (";; ACTIVATE", grow)]).await;
    assert_past(&failure, Memory, "activate");
}

#[tokio::test]
async fn taking_the_pool_with_many_memories_or_instances() {
    let setup = Setup::new();
    let instances =
        format!("(core module $empty) {}", "(core instance (instantiate $empty))".repeat(900));
    for change in [(";; MODULE", &*"(memory 0)".repeat(90)), (";; COMPONENT", &instances)] {
        let path = setup.write("hostile.wasm", minimal(&[change]));
        let error =
            beside_a_sibling(&setup, setup.host.load(path, Grants::new())).await.unwrap_err();
        assert_eq!(error.kind, LoadErrorKind::Limit, "{error}");
    }
}

#[tokio::test]
async fn leaking_wasi_handles() {
    let failure = failure_in_tool(Probe::new(), json!([["leak-handles"]])).await;
    assert_past(&failure, Handles, "tool probe");
}

#[tokio::test]
async fn leaking_streams() {
    let failure = failure_in_tool(Probe::new(), json!([["leak-streams"]])).await;
    assert_past(&failure, Handles, "tool probe");
}

#[tokio::test]
async fn passing_a_value_that_is_a_little_too_large() {
    let step = json!(["history.append-entry", "x", text_of(70 * KIB)]);
    let fixture = refused_at(ValueSize, with_small_values(), step).await;
    assert_eq!(fixture.agent.history().await.len(), 0);
}

#[tokio::test]
async fn passing_a_value_that_is_far_too_large() {
    let steps = json!([["history.append-entry", "x", text_of(4096 * KIB)]]);
    assert_past(&failure_in_tool(with_small_values(), steps).await, ValueSize, "tool probe");
}

#[tokio::test]
async fn answering_with_a_value_that_is_too_large() {
    for size in [70 * KIB, 4096 * KIB] {
        let steps = json!([["answer", {"details": text_of(size)}]]);
        assert_past(&failure_in_tool(with_small_values(), steps).await, ValueSize, "tool probe");
    }
}

#[tokio::test]
async fn passing_short_text_that_parses_to_a_great_many_items() {
    let zeros = json!({"$raw": {"$join": ["[", {"$repeat": ["0,", 30_000]}, "0]"]}});
    refused_at(ValueSize, with_small_values(), json!(["history.append-entry", "x", zeros])).await;
}

#[tokio::test]
async fn passing_a_deeply_nested_value() {
    let step = json!(["history.append-entry", "x", nested(1_000_000)]);
    refused_at(JsonDepth, Probe::new().allow(["session.write"]), step).await;
}

#[tokio::test]
async fn answering_with_a_deeply_nested_value() {
    let failure = failure_in_tool(Probe::new(), json!([["answer", nested(1_000_000)]])).await;
    assert_past(&failure, JsonDepth, "tool probe");
}
