//! One entry of a session: its JSON, and the little that a replay must know about it.

use carrel_host::Entry;
use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

#[derive(Debug)]
pub(crate) struct Recorded {
    pub(crate) entry: Entry,
    pub(crate) kind: Kind,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    System,
    User,
    Assistant {
        calls: Vec<RecordedCall>,
        stop_reason: String,
    },
    ToolResult {
        call_id: String,
    },
    /// A shell command that the user ran.
    Bash {
        command: String,
        hidden: bool,
    },
    /// A message from an extension.
    Custom,
    Rename(String),
    Compaction,
    BranchSummary,
    Model {
        provider: String,
        id: String,
    },
    Thinking(String),
    /// Known, and the cause of no event: a label or an extension's data, for instance.
    Data,
    /// An entry type or message role of this name.
    Unknown(String),
    /// It cannot be played, and only links its children to its parent.
    Skipped,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct RecordedCall {
    pub(crate) id: String,
    pub(crate) name: String,
    #[serde(default = "no_arguments")]
    pub(crate) arguments: Value,
}

fn no_arguments() -> Value {
    json!({})
}

impl Recorded {
    /// Fails with a description of what is missing.
    pub(super) fn new(fields: &Value) -> Result<Recorded, String> {
        let kind = classify(fields)?;
        text(fields, "id")?;
        if !fields["parentId"].is_null() {
            text(fields, "parentId")?;
        }
        let entry = to_raw_value(fields).and_then(Entry::new).map_err(|error| error.to_string())?;
        Ok(Recorded { entry, kind })
    }

    /// The links of an entry that cannot be played, if it has any.
    pub(super) fn skipped(json: &str) -> Option<Recorded> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Links {
            id: String,
            parent_id: Option<String>,
        }
        // Serde would also take a list for these fields.
        if !json.trim_start().starts_with('{') {
            return None;
        }
        let Links { id, parent_id } = serde_json::from_str(json).ok()?;
        let links = json!({"type": "skipped", "id": id, "parentId": parent_id});
        let entry = to_raw_value(&links).and_then(Entry::new).ok()?;
        Some(Recorded { entry, kind: Kind::Skipped })
    }
}

fn classify(entry: &Value) -> Result<Kind, String> {
    Ok(match text(entry, "type")?.as_str() {
        "message" => classify_message(&entry["message"])?,
        "custom_message" => Kind::Custom,
        "compaction" => Kind::Compaction,
        "branch_summary" => Kind::BranchSummary,
        "session_info" => Kind::Rename(text(entry, "name").unwrap_or_default()),
        "model_change" => {
            Kind::Model { provider: text(entry, "provider")?, id: text(entry, "modelId")? }
        }
        "thinking_level_change" => Kind::Thinking(text(entry, "thinkingLevel")?),
        "custom" | "label" | "usage" | "context_edit" => Kind::Data,
        other => Kind::Unknown(other.to_owned()),
    })
}

fn classify_message(message: &Value) -> Result<Kind, String> {
    let parts = |kind: &'static str| {
        let all = message["content"].as_array().into_iter().flatten();
        all.filter(move |part| part["type"] == kind)
    };
    Ok(match text(message, "role")?.as_str() {
        "system" => Kind::System,
        "user" => Kind::User,
        "assistant" => Kind::Assistant {
            calls: parts("toolCall")
                .map(RecordedCall::deserialize)
                .collect::<Result<_, _>>()
                .map_err(|error| format!("a tool call is malformed: {error}"))?,
            stop_reason: message["stopReason"].as_str().unwrap_or("stop").to_owned(),
        },
        "toolResult" => Kind::ToolResult { call_id: text(message, "toolCallId")? },
        "bashExecution" => Kind::Bash {
            command: text(message, "command")?,
            hidden: message["excludeFromContext"] == true,
        },
        "custom" => Kind::Custom,
        other => Kind::Unknown(other.to_owned()),
    })
}

fn text(object: &Value, name: &str) -> Result<String, String> {
    let text = object[name].as_str().map(str::to_owned);
    text.ok_or_else(|| format!("`{name}` is missing, or is not a string"))
}
