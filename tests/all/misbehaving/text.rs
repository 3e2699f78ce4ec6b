//! Control sequences in every string that a person is shown.

use carrel_host::{Agent, Artifact};
use serde_json::{Value, json};

use crate::support::*;

/// Clears the screen, sets the window's title, returns the carriage, and reverses what follows.
const HOSTILE: &str = "be\x1b[2J\x1b]0;owned\x07\r\u{9b}\u{202e}\0nign";

/// Checks that all text in `shown` is clean, and that the hostile text's letters are there so often.
#[track_caller]
fn assert_clean(shown: Value, times: usize) {
    let text = shown.to_string();
    assert!(
        !text.contains(['\u{9b}', '\u{202e}']) && !text.contains("\\u00") && !text.contains("\\r"),
        "{text}"
    );
    assert_eq!(text.matches("benign").count(), times, "{text}");
}

#[tokio::test]
async fn in_notices_and_dialogs() {
    let fixture = Probe::new().open().await;
    let x = HOSTILE;
    let steps = json!([
        ["ui.notify", x], ["ui.set-status", x, x], ["ui.set-widget", x, [x]], ["ui.set-title", x],
        ["ui.set-editor-text", x], ["ui.set-hint", "workingIndicator", {"frames": [x]}],
        ["ui.confirm", x, x], ["ui.select", x, [x]], ["ui.input", x, x], ["ui.editor", x, x],
    ]);
    let dismiss = async {
        for _ in 0..4 {
            drop(fixture.agent.question().await);
        }
    };
    beside_a_sibling(&fixture.setup, async { tokio::join!(fixture.run(steps), dismiss) }).await;
    let seen = fixture.agent.seen();
    assert_clean(json!([seen.notices, seen.dialogs]), 16);
}

#[tokio::test]
async fn in_logs_output_and_failures() {
    let fixture = Probe::new().open().await;
    let x = HOSTILE;
    let steps = json!([
        ["log.write", "Info", x],
        ["print", x],
        ["print-error", x],
        ["log.report-error", x, x],
        ["log.report-panic", x],
        ["trap"],
    ]);
    let crashed = beside_a_sibling(&fixture.setup, fixture.try_run(steps)).await;
    let failed = fixture.try_run(json!([["fail", x]])).await;
    assert_clean(json!([fixture.agent.seen().reports, crashed, failed]), 9);
}

#[tokio::test]
async fn in_names_labels_descriptions_and_reasons() {
    let x = HOSTILE;
    let gate = json!([["answer", {"block": true, "reason": x}]]);
    let fixture = Probe::new().allow_all().on("tool_call", gate).open().await;
    let steps = json!([
        ["registry.register-tool", {"name": "a", "label": x, "description": x, "options": {"promptSnippet": x}}],
        ["registry.register-command", {"name": "a", "description": x, "options": {"completesArguments": true}}],
        ["hook", "complete-command", [["answer", [{"value": x, "label": x}]]]],
        ["registry.register-flag", {"name": "a", "description": x, "default_value": {"Text": x}}],
        ["registry.register-shortcut", "ctrl+a", x],
        ["history.append-entry", x, null], ["history.get-leaf-id"], ["history.set-label", "$/last/ok", x],
        ["session.set-session-name", x],
    ]);
    beside_a_sibling(&fixture.setup, fixture.run(steps)).await;
    assert_clean(json!(fixture.registrations()), 7);
    assert_clean(json!([fixture.agent.history().await, fixture.agent.name()]), 4);
    assert_clean(json!(soon(fixture.complete_command("a", "")).await.unwrap()), 2);
    assert_clean(json!(block_of(fixture.bash("ls").await)), 1);
}

#[tokio::test]
async fn in_what_must_be_a_plain_name() {
    let fixture = Probe::new().allow_all().open().await;
    let x = HOSTILE;
    let steps = json!([
        ["tool", x], ["command", x], ["on", x, []], ["listen", x, []], ["bus.emit", x, 1],
        ["registry.register-flag", {"name": x}], ["registry.register-shortcut", x, ""],
        ["models.set-thinking-level", x],
    ]);
    for result in beside_a_sibling(&fixture.setup, fixture.run(steps)).await {
        assert_eq!(result["error"], "invalid");
    }
}

#[tokio::test]
async fn in_what_a_denial_quotes() {
    let x = HOSTILE.replace('\0', "");
    let setup = Setup::new().options(|options| options.variables([(x.clone(), "set".to_owned())]));
    let fixture = setup.probe(Probe::new()).open().await;
    let steps = json!([["files.read", x], ["environment.get-variable", x], ["programs.run", {"program": x}]]);
    beside_a_sibling(&fixture.setup, fixture.run(steps)).await;
    let seen = fixture.agent.seen();
    assert_eq!(seen.reports.len(), 3);
    for text in seen.reports.iter().map(ToString::to_string) {
        assert_eq!(carrel_host::single_line(&text), text);
    }
}

#[test]
fn in_the_manifest() {
    let x = HOSTILE;
    let capabilities = json!([{"grant": "ui", "reason": x}]);
    let manifest = json!({"format": 1, "name": x, "version": x, "description": x, "capabilities": capabilities});
    let section = format!("(@custom \"carrel:manifest\" {:?})", manifest.to_string());
    let artifact = Artifact::new("x.wasm", minimal(&[(";; COMPONENT", &section)])).unwrap();
    assert_clean(json!(artifact.manifest()), 4);
}
