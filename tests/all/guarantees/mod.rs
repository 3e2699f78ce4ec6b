//! The guarantees of docs/architecture.md, as far as the scenarios leave them untested.

mod admission;
mod bus;
mod clocks;
mod failures;
mod guards;
mod lifecycle;
mod overlap;
mod recovery;
mod replacement;
mod results;
mod scheduling;
mod undecided;
mod values;

use carrel_host::{Error, ForkPosition, Replaced, Replacement, WhenBusy};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::*;

const NEW: Replacement = Replacement::New { parent: None };
const FORK: Replacement = Replacement::Fork { entry_id: None, position: ForkPosition::At };

/// The step that waits until the test answers [`TestAgent::question`].
fn ask() -> Value {
    json!(["ui.confirm", "go on?", ""])
}

fn gate(name: &str, steps: Value) -> Probe {
    Probe::named(name).allow(["tools.gate"]).on("tool_call", steps)
}

async fn replace(fixture: &Fixture, replacement: Replacement) -> Result<Replaced, Error> {
    soon(fixture.replace(replacement, WhenBusy::Wait)).await
}

/// Starts a command, which will give the results of these steps.
fn start_command(fixture: &Fixture, steps: Value) -> JoinHandle<Vec<Value>> {
    fixture.spawn(async move |fixture| fixture.command_results(steps).await)
}

/// Logs `[label, type, reason]` for each start and shutdown.
fn logging_its_life(probe: Probe, label: &str) -> Probe {
    let log = json!([["log", [label, "$/event/type", "$/event/reason"]]]);
    probe.on("session_start", log.clone()).on("session_shutdown", log)
}
