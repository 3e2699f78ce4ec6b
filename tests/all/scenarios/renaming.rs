//! Renaming must not recurse.

use carrel_host::Agent;

use super::{command, open};
use crate::support::*;

scenarios![
    two_handlers_that_both_write_are_each_called_once,
    a_write_after_an_await_starts_no_new_round,
    a_chain_passes_the_name_along_while_the_old_one_stands,
    a_cancel_stops_the_chain_and_beats_a_write,
    a_write_during_the_chain_replaces_the_proposal,
    a_name_is_trimmed_and_an_unchanged_one_does_nothing,
    a_loop_driven_by_a_timer_meets_a_rate_limit,
];

async fn with_handlers(setup: &Setup, how: &str) -> Fixture {
    let fixture = open(setup, "one").await;
    command(&fixture, "renames", how).await;
    fixture
}

/// Renames, and gives the name that stands with the lines that the handlers printed.
async fn rename(fixture: &Fixture, name: &str) -> (Option<String>, Vec<String>) {
    let before = fixture.agent.lines().len();
    let name = soon(fixture.rename(name)).await.unwrap();
    pause().await;
    assert_eq!((fixture.agent.name(), fixture.agent.failures()), (name.clone(), vec![]));
    (name, fixture.agent.lines().split_off(before))
}

async fn both_write(setup: &Setup, how: &str) {
    let fixture = with_handlers(setup, how).await;
    let (name, lines) = rename(&fixture, "x").await;
    assert_eq!(name.unwrap(), "x-b");
    assert_eq!(lines, ["changed x", "changed x"]);

    command(&fixture, "rename", "y").await;
    soon(fixture.settled()).await;
    assert_eq!(fixture.agent.name().unwrap(), "y-b");
    assert_eq!(fixture.agent.lines()[3..], ["changed y", "changed y"]);
}

async fn two_handlers_that_both_write_are_each_called_once(setup: Setup) {
    both_write(&setup, "write").await;
}

async fn a_write_after_an_await_starts_no_new_round(setup: Setup) {
    both_write(&setup, "await").await;
}

async fn a_chain_passes_the_name_along_while_the_old_one_stands(setup: Setup) {
    let fixture = with_handlers(&setup, "chain").await;
    let (name, lines) = rename(&fixture, "x").await;
    assert_eq!(name.unwrap(), "x-a-b");
    assert_eq!(lines, ["before x was unnamed", "before x-a was unnamed"]);
    assert_eq!(rename(&fixture, "y").await.1, ["before y was x-a-b", "before y-a was x-a-b"]);
}

async fn a_cancel_stops_the_chain_and_beats_a_write(setup: Setup) {
    let fixture = with_handlers(&setup, "chain").await;
    command(&fixture, "renames", "write").await;
    let (name, lines) = rename(&fixture, "cancel").await;
    assert_eq!(name, None);
    assert_eq!(lines, ["before cancel was unnamed", "before cancel-a was unnamed"]);

    let (name, lines) = rename(&fixture, "write-cancel").await;
    assert_eq!(name, None);
    assert_eq!(lines, ["before write-cancel was unnamed"]);
}

async fn a_write_during_the_chain_replaces_the_proposal(setup: Setup) {
    let (name, lines) = rename(&with_handlers(&setup, "chain").await, "write").await;
    assert_eq!(name.unwrap(), "written-b");
    assert_eq!(lines, ["before write was unnamed", "before written was unnamed"]);
}

async fn a_name_is_trimmed_and_an_unchanged_one_does_nothing(setup: Setup) {
    let fixture = with_handlers(&setup, "write").await;
    assert_eq!(rename(&fixture, "  x \n").await.0.unwrap(), "x-b");
    let entries = fixture.agent.history().await;
    assert_eq!(rename(&fixture, " x-b ").await, (Some("x-b".to_owned()), vec![]));
    assert_eq!(fixture.agent.history().await, entries);
}

async fn a_loop_driven_by_a_timer_meets_a_rate_limit(setup: Setup) {
    let fixture = with_handlers(&setup, "timer").await;
    soon(fixture.rename("x")).await.unwrap();
    assert_contains(fixture.agent.failure().await.message, "the `rename-rate` limit is 20");
    assert_eq!(super::count(&fixture).await, "1");
}
