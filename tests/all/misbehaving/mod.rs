//! Guests that are broken or hostile. Each is stopped with the right error, beside a session of the
//! same host that keeps answering. The tests of files, programs and HTTP have more.

mod floods;
mod memory;
mod text;
mod time;

use carrel_host::{Failure, FailureKind, Limit};
use serde_json::Value;

use crate::support::*;

/// Opens the probe, makes `trouble` with it, and gives the first failure that is reported.
async fn failure_from(probe: Probe, trouble: impl AsyncFnOnce(&Fixture)) -> Failure {
    let setup = Setup::new().probe(probe);
    let work = async {
        let fixture = setup.open().await;
        trouble(&fixture).await;
        fixture.agent.failure().await
    };
    beside_a_sibling(&setup, work).await
}

/// The failure of a tool that runs these steps. The extension works again afterwards.
async fn failure_in_tool(probe: Probe, steps: Value) -> Failure {
    let trouble = async |fixture: &Fixture| {
        assert!(fixture.try_run(steps).await.is_error);
        fixture.ok(serde_json::json!(["count"])).await;
    };
    failure_from(probe, trouble).await
}

/// Runs a step that must meet this limit as an error value, which leaves the instance alive.
async fn refused_at(limit: Limit, probe: Probe, step: Value) -> Fixture {
    let fixture = probe.open().await;
    let result = beside_a_sibling(&fixture.setup, fixture.step(step)).await;
    assert_eq!([&result["error"], &result["name"]], ["limit", limit.name()], "{result}");
    assert_contains(&result["message"], &format!("raise `limits.{limit}`"));
    assert_eq!(fixture.statistics()[0].restarts, 0);
    fixture
}

#[track_caller]
fn assert_past(failure: &Failure, limit: Limit, event: &str) {
    assert_eq!((failure.kind, &*failure.event), (FailureKind::Limit, event), "{failure}");
    assert_contains(failure, &format!("raise `limits.{limit}`"));
}
