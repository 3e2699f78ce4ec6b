//! Compaction must not crash an extension that remembers things.

use carrel_host::{Compaction, CompactionReason, FailureKind};
use serde_json::json;

use super::{count, open};
use crate::support::*;

scenarios![
    the_handler_has_a_live_context_after_manual_and_automatic_compaction,
    state_and_tools_survive_compaction_and_a_handler_that_throws,
    a_dispose_that_races_the_handler_never_makes_it_stale,
];

async fn compact(fixture: &Fixture) {
    soon(fixture.compact(Compaction::default())).await.unwrap().unwrap();
}

async fn the_handler_has_a_live_context_after_manual_and_automatic_compaction(setup: Setup) {
    let fixture = open(&setup, "one").await;
    compact(&fixture).await;
    let turn = fixture.turn().await.unwrap();
    for reason in [CompactionReason::Threshold, CompactionReason::Overflow] {
        soon(turn.compact(Compaction::new(reason))).await.unwrap().unwrap();
    }

    let line = |reason| format!("compacted {reason} one {}", setup.cwd().display());
    assert_eq!(fixture.agent.lines()[1..], ["manual", "threshold", "overflow"].map(line));
    assert_eq!((fixture.epoch(), fixture.agent.failures()), (1, vec![]));
}

async fn state_and_tools_survive_compaction_and_a_handler_that_throws(setup: Setup) {
    let fixture = open(&setup, "one").await;
    let registered = fixture.registrations();
    assert_eq!(count(&fixture).await, "1");
    compact(&fixture).await;
    assert_eq!(count(&fixture).await, "2");

    let entry = json!({"type": "compaction", "id": "a", "summary": "throw"});
    let payload = json!({"compactionEntry": entry, "reason": "manual"});
    let failures = fixture.send("session_compact", payload).await.failures;
    assert_eq!(failures[0].kind, FailureKind::Threw);
    assert_contains(&failures[0].message, "the summary is unusable");
    assert_eq!(count(&fixture).await, "3");
    assert_eq!(fixture.registrations(), registered);
}

async fn a_dispose_that_races_the_handler_never_makes_it_stale(setup: Setup) {
    for lag in 0..30 {
        let fixture = open(&setup, "one").await;
        let compaction = fixture.spawn(async |it| it.compact(Compaction::default()).await);
        for _ in 0..lag {
            tokio::task::yield_now().await;
        }
        soon(fixture.dispose()).await;
        drop(compaction.await.unwrap());
        assert_eq!(fixture.agent.failures(), []);
        assert!(fixture.agent.lines().contains(&"shutdown quit one".to_owned()));
    }
}
