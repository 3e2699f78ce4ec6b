//! What happens in a session, as the lines of a scenario.
//!
//! Authors keep these lines in their files, so the wording here is a stored format. It leaves out
//! whatever differs between languages or runs: traces, times and ids.

use carrel_host::{Dialog, DialogKind, Level, Notice, Report, printable};

use crate::play::{ToolOutcome, Update};
use crate::text::text_of;

/// The words that an output may start with.
pub(super) const KINDS: &[&str] = &[
    "allowed",
    "arguments",
    "blocked",
    "cancelled",
    "compacted",
    "confirm",
    "denied",
    "details",
    "draft",
    "editor",
    "error",
    "failure",
    "input",
    "log",
    "message",
    "name",
    "notify",
    "progress",
    "prompt",
    "quit",
    "replaced",
    "restarted",
    "result",
    "select",
    "status",
    "title",
    "widget",
];

/// `head`, and after a colon `text`, whose later lines start with `|`.
pub(super) fn entry(head: &str, text: &str) -> Vec<String> {
    let separator = if text.trim().is_empty() { "" } else { ": " };
    continued(&format!("{head}{separator}{text}"))
}

pub(super) fn continued(text: &str) -> Vec<String> {
    let marks = std::iter::once("").chain(std::iter::repeat("| "));
    let line = |(mark, line): (&str, &str)| format!("{mark}{line}").trim_end().to_owned();
    marks.zip(printable(text).trim_end().lines()).map(line).collect()
}

/// `asked` is the input of the step's `:tool` line, if it is one.
pub(super) fn of_update(update: &Update, asked: Option<&serde_json::Value>) -> Vec<String> {
    match update {
        Update::Notice { notice, .. } => of_notice(notice),
        Update::Report(Report::Failure(failure) | Report::LeftOut(failure)) => {
            entry(&format!("error in {}", failure.event), &failure.message)
        }
        Update::Report(Report::Restarted { .. }) => entry("restarted", ""),
        Update::Report(Report::Denied { denial, .. }) => match &denial.grant {
            Some(grant) => entry("denied", &grant.to_string()),
            None => entry("denied", &denial.capability.to_string()),
        },
        Update::Report(Report::Log { text, .. }) => entry("log", text),
        Update::Report(_) => Vec::new(),
        Update::Tool(outcome) => of_tool(outcome, asked),
        Update::Progress(partial) => entry("progress", &text_of(&partial["content"])),
        Update::Name(name) => entry("name", name.as_deref().unwrap_or_default()),
        Update::Message { custom_type: Some(kind), text, .. } => {
            entry(&format!("message {kind}"), text)
        }
        Update::Message { text, .. } => entry("message", text),
        Update::Input(Some(text)) => entry("prompt rewritten", text),
        Update::Input(None) => entry("prompt handled", ""),
        Update::Compacted { summary } => entry("compacted", summary),
        Update::Replaced { reason, .. } => entry("replaced", reason),
        Update::Cancelled(operation) => entry("cancelled", operation),
        Update::Quit => entry("quit", ""),
        Update::Error { message, .. } => entry("error", message),
    }
}

fn of_tool(outcome: &ToolOutcome, asked: Option<&serde_json::Value>) -> Vec<String> {
    let mut lines = Vec::new();
    if asked != Some(&outcome.input) {
        lines.extend(entry("arguments", &outcome.input.to_string()));
    }
    match (&outcome.blocked, &outcome.result) {
        (Some(reason), _) => lines.extend(entry("blocked", reason)),
        (None, None) => lines.extend(entry("allowed", "")),
        (None, Some(result)) => {
            let head = if result["isError"] == true { "failure" } else { "result" };
            lines.extend(entry(head, &text_of(&result["content"])));
            let details = &result["details"];
            if !details.is_null() && *details != serde_json::json!({}) {
                lines.extend(entry("details", &details.to_string()));
            }
        }
    }
    lines
}

fn of_notice(notice: &Notice) -> Vec<String> {
    match notice {
        Notice::Notify { text, level: Level::Warning } => entry("notify warning", text),
        Notice::Notify { text, level: Level::Error } => entry("notify error", text),
        Notice::Notify { text, .. } => entry("notify", text),
        Notice::Status { key, text } => {
            entry(&format!("status {key}"), text.as_deref().unwrap_or_default())
        }
        Notice::Widget { key, lines, .. } => {
            entry(&format!("widget {key}"), &lines.as_deref().unwrap_or_default().join("\n"))
        }
        Notice::Title { text } => entry("title", text),
        Notice::EditorText { text } => entry("draft", text),
        _ => Vec::new(),
    }
}

pub(super) fn of_dialog(dialog: &Dialog) -> Vec<String> {
    let with = |kind, more: &str| entry(kind, &format!("{}\n{more}", dialog.title));
    match &dialog.kind {
        DialogKind::Confirm { message } => with("confirm", message),
        DialogKind::Select { options } => with("select", &options.join("\n")),
        DialogKind::Editor { prefill } => with("editor", prefill.as_deref().unwrap_or_default()),
        _ => with("input", ""),
    }
}
