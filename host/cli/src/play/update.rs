//! What happens in a played session, and who is told of it.

use std::fmt;

use async_trait::async_trait;
use carrel_host::{
    Answer, Dialog, Error, Extension, Failure, GrantAnswer, GrantQuestion, Level, Notice, Recovery,
    Report,
};
use serde_json::{Value, json};

use crate::text::text_of;

/// The person, or the test, in front of played sessions. They are numbered from 1.
#[async_trait]
pub(crate) trait Frontend: Send + Sync + 'static {
    fn show(&self, session: usize, update: Update);

    /// Is told why a session did not open, which whoever opened it also gets as an error.
    fn cannot_open(&self, _session: usize, _cause: Update) {}

    /// Whether [`Frontend::ask`] has anyone to ask.
    fn has_ui(&self) -> bool {
        false
    }

    /// Dropping the future withdraws the dialog.
    async fn ask(&self, _session: usize, _extension: &str, _dialog: Dialog) -> Answer {
        Answer::Dismissed
    }

    /// What to do about a guard that cannot decide.
    async fn recover(&self, _session: usize, _failure: &Failure) -> Recovery {
        Recovery::Stop
    }

    /// Whether [`Frontend::ask_grant`] has anyone to ask.
    fn grants(&self) -> bool {
        false
    }

    async fn ask_grant(&self, _session: usize, _question: &GrantQuestion) -> GrantAnswer {
        GrantAnswer::No
    }

    /// New builds for a reload. With none, the same ones start afresh.
    async fn reload(&self) -> anyhow::Result<Option<Vec<Extension>>> {
        Ok(None)
    }
}

/// One thing that happened.
#[derive(Clone, Debug)]
pub(crate) enum Update {
    Notice {
        extension: String,
        notice: Notice,
    },
    Report(Report),
    Tool(ToolOutcome),
    /// A running tool's partial result.
    Progress(Value),
    Name(Option<String>),
    /// An extension spoke to the model, as the user if there is no `custom_type`.
    Message {
        extension: Option<String>,
        custom_type: Option<String>,
        text: String,
    },
    /// An extension rewrote a prompt, or with none took it over.
    Input(Option<String>),
    Compacted {
        summary: String,
    },
    /// A new epoch began, for the reason that `session_start` gives.
    Replaced {
        reason: &'static str,
        id: String,
        previous: String,
    },
    /// An extension vetoed this operation.
    Cancelled(&'static str),
    /// An extension asked the agent to quit, so the session takes no more input.
    Quit,
    /// Something failed that no running extension reported.
    Error {
        extension: Option<String>,
        message: String,
    },
}

/// How one tool call went.
#[derive(Clone, Debug)]
pub(crate) struct ToolOutcome {
    pub(crate) name: String,
    /// As the gates left it.
    pub(crate) input: Value,
    /// The reason, if it was blocked.
    pub(crate) blocked: Option<String>,
    /// As the filters left it. None if the call was blocked, or nothing ran it.
    pub(crate) result: Option<Value>,
    /// Whether the call is from a recording, and no extension changed anything about it.
    pub(crate) as_recorded: bool,
}

impl Update {
    pub(crate) fn failure(error: &Error) -> Update {
        match error {
            Error::Extension(failure) => Update::Report(Report::Failure((**failure).clone())),
            _ => Update::Error { extension: None, message: error.to_string() },
        }
    }

    /// Its line of `--json` output.
    pub(crate) fn to_json(&self, session: usize) -> Value {
        let (kind, fields) = match self {
            Update::Notice { extension, notice } => {
                return joined(json!({"session": session, "extension": extension}), json!(notice));
            }
            Update::Report(Report::Failure(failure)) => ("error", json!(failure)),
            Update::Report(Report::LeftOut(failure)) => {
                ("error", joined(json!(failure), json!({"leftOut": true})))
            }
            Update::Report(Report::Denied { extension, operation, denial, .. }) => {
                let who = json!({"extension": extension, "operation": operation});
                ("denied", joined(who, json!(denial)))
            }
            Update::Report(report) => return joined(json!({"session": session}), json!(report)),
            Update::Tool(ToolOutcome { name, input, blocked, result, .. }) => {
                let verdict =
                    json!({"blocked": blocked.is_some(), "reason": blocked, "result": result});
                ("tool", joined(json!({"name": name, "input": input}), verdict))
            }
            Update::Progress(partial) => ("progress", json!({"result": partial})),
            Update::Name(name) => ("name", json!({"name": name})),
            Update::Message { extension, custom_type, text } => (
                "message",
                json!({"extension": extension, "customType": custom_type, "text": text}),
            ),
            Update::Input(text) => ("input", json!({"text": text})),
            Update::Compacted { summary } => ("compact", json!({"summary": summary})),
            Update::Replaced { reason, id, previous } => {
                ("replace", json!({"reason": reason, "id": id, "previous": previous}))
            }
            Update::Cancelled(operation) => ("cancelled", json!({"operation": operation})),
            Update::Quit => ("quit", json!({})),
            Update::Error { extension, message } => {
                ("error", json!({"extension": extension, "message": message}))
            }
        };
        joined(json!({"type": kind, "session": session}), fields)
    }

    /// Whether it is a diagnostic, which a person reads on standard error.
    pub(crate) fn is_diagnostic(&self) -> bool {
        matches!(self, Update::Report(_) | Update::Error { .. })
    }
}

/// The fields of both objects, with `type` first.
fn joined(first: Value, second: Value) -> Value {
    let mut all = serde_json::Map::from_iter([("type".to_owned(), Value::Null)]);
    for object in [first, second] {
        if let Value::Object(fields) = object {
            all.extend(fields);
        }
    }
    if all["type"].is_null() {
        all.shift_remove("type");
    }
    Value::Object(all)
}

/// For a person. It may hold control characters, and is empty if it is not worth their time.
impl fmt::Display for Update {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Update::Notice { extension, notice } => match describe(notice) {
                Some(text) => write!(out, "[{extension}] {text}"),
                None => Ok(()),
            },
            Update::Report(report @ (Report::Failure(failure) | Report::LeftOut(failure))) => {
                write!(out, "error: {report}")?;
                let Some(trace) = &failure.trace else { return Ok(()) };
                write!(out, "\n{}", trace.trim_end())
            }
            Update::Report(Report::Log { extension, text, .. }) => {
                write!(out, "[{extension}] log: {text}")
            }
            Update::Report(Report::Used { .. }) => Ok(()),
            Update::Report(report) => write!(out, "warning: {report}"),
            Update::Tool(outcome) => outcome.fmt(out),
            Update::Progress(partial) => write!(out, "progress: {}", text_of(&partial["content"])),
            Update::Name(Some(name)) => write!(out, "session named \"{name}\""),
            Update::Name(None) => write!(out, "session name cleared"),
            Update::Message { extension: Some(extension), text, .. } => {
                write!(out, "[{extension}] to the model: {text}")
            }
            Update::Message { text, .. } => write!(out, "added to the prompt: {text}"),
            Update::Input(Some(text)) => write!(out, "prompt rewritten: {text}"),
            Update::Input(None) => write!(out, "prompt handled by an extension"),
            Update::Compacted { summary } => write!(out, "compacted: {}", brief(summary)),
            Update::Replaced { reason: "reload", .. } => write!(out, "reloaded"),
            Update::Replaced { id, previous, .. } => {
                write!(out, "left session {previous} for {id}")
            }
            Update::Cancelled(operation) => write!(out, "{operation} cancelled by an extension"),
            Update::Quit => write!(out, "an extension ended the session"),
            Update::Error { message, .. } => write!(out, "error: {message}"),
        }
    }
}

impl fmt::Display for ToolOutcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.as_recorded {
            return Ok(());
        }
        write!(out, "tool {} {}: ", self.name, brief(&self.input.to_string()))?;
        match (&self.blocked, &self.result) {
            (Some(reason), _) => write!(out, "blocked: {reason}"),
            (None, None) => write!(out, "allowed; no extension provides it, so nothing ran"),
            (None, Some(result)) => {
                let verdict = if result["isError"] == true { "error" } else { "result" };
                write!(out, "{verdict}: {}", text_of(&result["content"]).trim_end())
            }
        }
    }
}

fn describe(notice: &Notice) -> Option<String> {
    Some(match notice {
        Notice::Notify { text, level: Level::Warning } => format!("warning: {text}"),
        Notice::Notify { text, level: Level::Error } => format!("error: {text}"),
        Notice::Notify { text, .. } => text.clone(),
        Notice::Status { key, text } => format!("status {key}: {}", text.as_ref()?),
        Notice::Widget { key, lines, .. } => {
            format!("widget {key}:\n{}", lines.as_ref()?.join("\n"))
        }
        Notice::Title { text } => format!("title: {text}"),
        Notice::EditorText { text } => format!("draft: {text}"),
        _ => return None,
    })
}

/// The start of the first line.
fn brief(text: &str) -> String {
    let start: String = text.lines().next().unwrap_or_default().chars().take(100).collect();
    if start.len() < text.trim_end().len() { start + "…" } else { start }
}
