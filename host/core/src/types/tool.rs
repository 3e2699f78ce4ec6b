//! A tool call, and what comes of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A call that the model, or a tool, wants to make. It serialises as the payload of `tool_call`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCall<Input = Value> {
    /// The model's id for the call.
    #[serde(rename = "toolCallId")]
    pub id: String,
    /// The tool.
    #[serde(rename = "toolName")]
    pub name: String,
    /// The arguments.
    pub input: Input,
    /// The call of the tool that makes this one.
    #[serde(rename = "parentToolCallId", skip_serializing_if = "Option::is_none")]
    #[schemars(default, with = "String")]
    pub parent_id: Option<String>,
}

impl ToolCall {
    /// A call from the model.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: Value) -> ToolCall {
        ToolCall { id: id.into(), name: name.into(), input, parent_id: None }
    }
}

/// What a tool gives back, in Pi's shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(extend("required" = ["content"]))]
#[non_exhaustive]
pub struct ToolResult {
    /// Text and image parts, for the model.
    #[schemars(extend("items" = {"type": "object"}))]
    pub content: Vec<Value>,
    /// The tool's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// What its `outputSchema` describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    /// What its own model calls cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = "object"))]
    pub usage: Option<Value>,
    /// Whether it failed.
    pub is_error: bool,
    /// Whether the agent should stop after it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminate: bool,
}

impl ToolResult {
    /// A result with one text part.
    pub fn text(text: impl Into<String>) -> ToolResult {
        ToolResult {
            content: vec![json!({"type": "text", "text": text.into()})],
            ..ToolResult::default()
        }
    }

    /// A failure with one text part.
    pub fn error(text: impl Into<String>) -> ToolResult {
        ToolResult { is_error: true, ..ToolResult::text(text) }
    }

    /// Its text parts, joined by line breaks.
    pub fn to_text(&self) -> String {
        self.content.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
    }
}

/// A tool call must not run: a gate said so, or could not answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error, JsonSchema)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Blocked {
    /// For the model.
    pub reason: String,
    /// Whether the gate also wants the agent to stop.
    pub terminate: bool,
}

/// What the gates say of a tool call.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(extend("oneOf" = [
    {"type": "object", "properties": {"block": {"const": true}, "reason": {"type": "string"}}, "required": ["block", "reason"]},
    {"type": "object", "properties": {"block": {"const": false}}, "required": ["block"]},
]))]
#[non_exhaustive]
pub struct Verdict {
    /// Whether it must not run.
    pub block: bool,
    /// Why not, for the model. A block always has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub reason: Option<String>,
    /// Whether the gate that blocked it also wants the agent to stop.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminate: bool,
    /// The arguments, if a gate rewrote them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = "object"))]
    pub input: Option<Value>,
}

/// What came of [`Turn::call_tool`].
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolOutcome {
    /// The call, with the arguments that the gates left.
    pub call: ToolCall,
    /// Why it did not run, if it did not.
    pub blocked: Option<Blocked>,
    /// For the model: the filtered result, or an error with the reason for the block.
    pub result: ToolResult,
}
