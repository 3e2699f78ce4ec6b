//! What passes between the host and an [`Agent`](crate::Agent).
//!
//! These serialise in camel case, with an enum's case under `type`.

use carrel_contract::report::{Failure, Level};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Replacement, ToolCall};

/// Which session the agent has open, and how it is run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Changes with a new, fork or switch.
    pub id: String,
    /// Where the session is stored, if it is.
    #[schemars(with = "String")]
    pub file: Option<String>,
    /// `tui`, `rpc`, `json` or `print`.
    #[schemars(extend("enum" = ["tui", "rpc", "json", "print"]))]
    pub mode: String,
    /// Whether someone can answer dialogs.
    #[serde(rename = "hasUI")]
    pub has_ui: bool,
    /// Whether the user trusts the working folder.
    pub project_trusted: bool,
}

impl Default for SessionInfo {
    fn default() -> SessionInfo {
        let mode = "print".to_owned();
        SessionInfo { id: String::new(), file: None, mode, has_ui: false, project_trusted: false }
    }
}

/// The value of a command-line flag.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FlagValue {
    /// On or off.
    Boolean(bool),
    /// Text. For a boolean flag the host reads `true` and `false` as those values.
    Text(String),
}

/// Which entries an extension wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    /// Every entry, in the order written.
    All,
    /// The entries from the root to the current leaf.
    Branch,
}

/// Which models an extension wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Catalogue {
    /// Every known model.
    All,
    /// Those that the agent has a key for.
    Available,
    /// Those that the user chose for this session.
    Scoped,
}

/// An extension's call to a model.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelRequest {
    /// A method of Pi's model registry, such as `complete`.
    pub operation: String,
    /// The model's provider.
    pub provider: String,
    /// The model's id.
    pub id: String,
    /// For `complete`, `{systemPrompt, messages, tools}`.
    pub input: Value,
    /// Sampling options only: no key, header or address.
    #[schemars(extend("type" = "object"))]
    pub options: Value,
}

/// A message from an extension.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Message {
    /// None for a message sent as the user.
    pub custom_type: Option<String>,
    /// A string, or an array of text and image parts.
    #[schemars(extend("type" = ["string", "array"], "items" = {"type": "object"}))]
    pub content: Value,
    /// Whether to show it to the user.
    pub display: bool,
    /// The extension's own data.
    pub details: Option<Value>,
    /// During a turn: `steer`, `followUp` or `nextTurn`.
    #[schemars(extend("enum" = ["steer", "followUp", "nextTurn", null]))]
    pub deliver_as: Option<String>,
    /// Whether it should start a turn, if the extension said.
    pub trigger_turn: Option<bool>,
    /// Whether a leading `/name` should be expanded. It names no other extension's command.
    pub expand: bool,
}

impl Message {
    /// Its text parts, joined by line breaks.
    pub fn text(&self) -> String {
        match &self.content {
            Value::Array(parts) => {
                let texts: Vec<&str> =
                    parts.iter().filter_map(|part| part["text"].as_str()).collect();
                texts.join("\n")
            }
            content => content.as_str().unwrap_or_default().to_owned(),
        }
    }

    /// The entry that stores it, for [`MemoryAgent::record`](super::MemoryAgent::record).
    pub fn to_entry(&self) -> Value {
        let Some(custom_type) = &self.custom_type else {
            let content = match &self.content {
                Value::String(text) => json!([{"type": "text", "text": text}]),
                parts => parts.clone(),
            };
            let timestamp = jiff::Timestamp::now().as_millisecond();
            let message = json!({"role": "user", "content": content, "timestamp": timestamp});
            return json!({"type": "message", "message": message});
        };
        let mut entry = json!({
            "type": "custom_message",
            "customType": custom_type,
            "content": self.content,
            "display": self.display,
        });
        if let Some(details) = &self.details {
            entry["details"] = details.clone();
        }
        entry
    }
}

/// A question for the user. Its text is free of control sequences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Dialog {
    /// The question.
    pub title: String,
    /// How it is answered.
    #[serde(flatten)]
    pub kind: DialogKind,
    /// When the host will withdraw it, for an agent that shows a countdown.
    pub timeout_ms: Option<u32>,
}

impl Dialog {
    /// A question of the agent's own, which is answered with [`Answer::Selected`].
    pub fn choice<'a>(title: String, options: impl IntoIterator<Item = &'a str>) -> Dialog {
        let options = options.into_iter().map(str::to_owned).collect();
        Dialog { title, kind: DialogKind::Select { options }, timeout_ms: None }
    }

    /// The question of [`Agent::recover`](super::Agent::recover), for an agent that asks it as it
    /// would an extension's. Show that it is the host's own, and read it with [`Answer::recovery`].
    pub fn recovery(failure: &Failure) -> Dialog {
        let without = format!("Go on without `{}`", failure.extension);
        Dialog::choice(failure.to_string(), ["Try again", &without])
    }
}

impl Answer {
    /// What this says as an answer to [`Dialog::recovery`].
    pub fn recovery(&self) -> Recovery {
        match self {
            Answer::Selected(0) => Recovery::TryAgain,
            Answer::Selected(1) => Recovery::GoOnWithout,
            _ => Recovery::Stop,
        }
    }
}

/// How a [`Dialog`] is answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum DialogKind {
    /// With [`Answer::Confirmed`].
    Confirm {
        /// What is being confirmed.
        message: String,
    },
    /// With [`Answer::Selected`].
    Select {
        /// What to choose from.
        options: Vec<String>,
    },
    /// With one line, as [`Answer::Text`].
    Input {
        /// A hint to show while it is empty.
        placeholder: Option<String>,
    },
    /// With any number of lines, as [`Answer::Text`].
    Editor {
        /// The text to start from.
        prefill: Option<String>,
    },
}

/// The user's answer to a [`Dialog`]. One of the wrong kind counts as dismissed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// No answer.
    Dismissed,
    /// Yes or no.
    Confirmed(bool),
    /// The index of an option.
    Selected(usize),
    /// What was typed.
    Text(String),
}

/// What the user wants done about a guard that cannot decide. See
/// [`Agent::recover`](super::Agent::recover).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// What it guards does not go on.
    Stop,
    /// It is asked again. This also accepts the loss of its state, if the failure speaks of that.
    TryAgain,
    /// The session goes on without the whole extension, until the next reload.
    GoOnWithout,
}

/// Something to show the user. Its text is free of control sequences, but for colours and links if the
/// agent has a terminal for extensions and its mode is `tui`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Notice {
    /// A message.
    Notify {
        /// What it says.
        text: String,
        /// How much it matters.
        level: Level,
    },
    /// A piece of the status line.
    Status {
        /// Which of this extension's pieces.
        key: String,
        /// None removes it.
        text: Option<String>,
    },
    /// Lines by the editor.
    Widget {
        /// Which of this extension's widgets.
        key: String,
        /// None removes it.
        lines: Option<Vec<String>>,
        /// `aboveEditor` or `belowEditor`.
        #[schemars(extend("enum" = ["aboveEditor", "belowEditor", null]))]
        placement: Option<String>,
    },
    /// The window's title.
    Title {
        /// One line.
        text: String,
    },
    /// A draft of the user's next input.
    EditorText {
        /// The draft.
        text: String,
    },
    /// Something cosmetic, such as `workingMessage`.
    Hint {
        /// What it sets.
        name: String,
        /// Null resets it.
        value: Value,
    },
}

/// Something that an extension asked for, offered to [`Agent::take_over`](super::Agent::take_over).
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Request {
    /// Answer `{"cancelled": bool}`, after following it with
    /// [`WhenBusy::Follow`](crate::WhenBusy::Follow).
    #[non_exhaustive]
    Replace {
        /// What was asked for.
        replacement: Replacement,
        /// False unless a command waits for it: then answer at once, and carry it out later.
        awaited: bool,
    },
    /// Answer with the compaction entry.
    #[non_exhaustive]
    Compact {
        /// What the summary should keep.
        instructions: Option<String>,
        /// False if it comes from inside a turn: then answer at once, with anything.
        awaited: bool,
    },
    /// Answer `{"cancelled": bool}`.
    #[non_exhaustive]
    Navigate {
        /// The entry to move to.
        target_id: String,
        /// `{summarize, customInstructions, replaceInstructions, label}`.
        #[schemars(extend("type" = "object"))]
        options: Value,
    },
    /// Answer `{content, details, isError}`, after gating and filtering the call.
    #[non_exhaustive]
    CallTool {
        /// The call, whose `parent_id` is the calling tool's.
        call: ToolCall,
    },
}
