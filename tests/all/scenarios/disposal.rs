//! Disposing one session must not poison another.

use carrel_host::{Agent, Error};
use serde_json::json;

use super::{command, count, open};
use crate::support::*;

scenarios![
    a_thousand_sessions_in_a_row_all_work,
    a_hundred_sessions_side_by_side_work_in_any_order_of_disposal,
    a_context_kept_in_a_global_belongs_to_its_own_session,
    unlocking_one_gate_leaves_the_other_locked,
    a_context_used_after_its_replacement_is_stale_and_does_nothing,
    a_disposed_session_refuses_everything,
    a_timer_ends_with_its_session,
];

async fn finish(fixture: &Fixture, step: &str) {
    assert_eq!(fixture.send("agent_end", json!({"messages": []})).await.failures, []);
    soon(fixture.dispose()).await;
    let lines = [
        format!("start startup step={step} idle=true"),
        format!("end step={step} idle=false"),
        format!("shutdown quit {step}"),
    ];
    assert_eq!(fixture.agent.lines(), lines);
    assert_eq!(fixture.agent.failures(), []);
}

async fn a_thousand_sessions_in_a_row_all_work(setup: Setup) {
    for step in (0..1000).map(|step| step.to_string()) {
        finish(&open(&setup, &step).await, &step).await;
    }
}

async fn a_hundred_sessions_side_by_side_work_in_any_order_of_disposal(setup: Setup) {
    // Each stride is coprime to 100: oldest first, newest first, and scattered.
    for stride in [1, 99, 37] {
        let mut sessions = Vec::new();
        for step in 0..100 {
            sessions.push(open(&setup, &step.to_string()).await);
        }
        for step in (0..100).map(|round| round * stride % 100) {
            finish(&sessions[step], &step.to_string()).await;
        }
    }
}

async fn a_context_kept_in_a_global_belongs_to_its_own_session(setup: Setup) {
    let one = open(&setup, "one").await;
    let two = open(&setup, "two").await;
    command(&two, "rename", "second").await;
    assert_eq!((one.agent.name(), two.agent.name()), (None, Some("second".to_owned())));

    finish(&one, "one").await;
    command(&two, "rename", "still second").await;
    assert_eq!((one.agent.name(), two.agent.name()), (None, Some("still second".to_owned())));
    finish(&two, "two").await;
}

async fn unlocking_one_gate_leaves_the_other_locked(setup: Setup) {
    let one = open(&setup, "one").await;
    let two = open(&setup, "two").await;
    command(&one, "allow", "").await;
    assert_eq!(one.bash("ls").await.blocked, None);
    assert_eq!(block_of(two.bash("ls").await), "locked");
    assert_eq!([count(&one).await, count(&one).await, count(&two).await], ["1", "2", "1"]);
}

async fn a_context_used_after_its_replacement_is_stale_and_does_nothing(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let failure = failure_of(soon(fixture.run_command("leave", "")).await);
    assert_contains(failure.message, "stale after new");
    assert_eq!((fixture.epoch(), fixture.agent.name()), (2, None));
    assert_eq!(fixture.agent.history().await.len(), 0);
}

async fn a_disposed_session_refuses_everything(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let held = fixture.spawn(async |fixture| fixture.run_command("hold", "").await);
    let question = fixture.agent.question().await;
    soon(fixture.dispose()).await;

    question.withdrawn().await;
    assert!(held.await.unwrap().is_err());
    assert!(matches!(fixture.turn().await, Err(Error::Disposed)));
    assert!(matches!(fixture.run_command("rename", "late").await, Err(Error::Disposed)));
    assert!(matches!(fixture.rename("late").await, Err(Error::Disposed)));
    assert!(matches!(fixture.reload().await, Err(Error::Disposed)));
    assert!(matches!(fixture.emit("agent_end", &()).await, Err(Error::Disposed)));
    assert_eq!(fixture.agent.name(), None);
}

async fn a_timer_ends_with_its_session(setup: Setup) {
    let one = open(&setup, "one").await;
    let two = open(&setup, "two").await;
    let ticks = async |fixture: &Fixture| fixture.agent.history().await.len();
    let tick_past = async |fixture: &Fixture, number| {
        while ticks(fixture).await <= number {
            pause().await;
        }
    };
    command(&one, "tick", "").await;
    command(&two, "tick", "").await;
    soon(tick_past(&one, 0)).await;
    soon(one.dispose()).await;

    let at_disposal = ticks(&one).await;
    soon(tick_past(&two, ticks(&two).await + 5)).await;
    assert_eq!(ticks(&one).await, at_disposal);
}
