//! The example extensions, each with no more than its manifest asks for, and the embedding example.

mod machine;
mod session;

use std::process::Command;

use carrel_host::Grants;
use serde_json::{Value, json};

use crate::support::*;

fn setup(name: &str) -> Setup {
    Setup::new().extension(example(name), Grants::all())
}

/// What the extension makes of a prompt.
async fn prompt(fixture: &Fixture, text: &str) -> Value {
    let payload = json!({"prompt": text, "systemPrompt": "Be brief."});
    let outcome = fixture.send("before_agent_start", payload).await;
    assert_eq!(outcome.failures, []);
    outcome.result.unwrap_or_default()
}

/// Runs a command, and gives what it then showed.
async fn shown_by(fixture: &Fixture, command: &str) -> String {
    soon(fixture.run_command(command, "")).await.unwrap();
    fixture.agent.notifications().pop().unwrap()
}

#[test]
fn the_permission_gate_takes_under_thirty_lines() {
    let source = root().join(EXAMPLES).join("permission-gate/src/lib.rs");
    assert!(std::fs::read_to_string(source).unwrap().lines().count() < 30);
}

#[test]
fn the_workflow_gives_each_step_its_own_session() {
    let mut workflow = Command::new(binary("workflow"));
    workflow.args(["permission-gate", "session-namer"].map(example));
    let output = workflow.env("CARREL_CACHE_DIR", cache()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    insta::assert_snapshot!(String::from_utf8_lossy(&output.stdout), @r#"
    Build the release: done: would run "cargo build --release"
    Run the tests: done: would run "cargo test"
    Check the style: done: would run "cargo clippy"
    Publish it, whatever it takes: blocked: `--force` needs the user's approval
    "#);
}
