//! Messages, and the parts that they are made of.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde_json::{Value, json};

open_enum! {
    /// Who a [`Message`] is from.
    Role {
        /// The system prompt.
        System = "system",
        /// The person.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// A tool.
        ToolResult = "toolResult",
        /// An extension; see [`CustomMessage`].
        Custom = "custom",
        /// A shell command that the person ran.
        BashExecution = "bashExecution",
        /// What stands for the messages that were compacted.
        CompactionSummary = "compactionSummary",
        /// What stands for a branch that was left.
        BranchSummary = "branchSummary",
    }
}

json_record! {
    /// One piece of content: text, an image, the model's thinking or a tool call.
    Part
}

impl Part {
    /// A piece of text.
    pub fn text(text: impl Into<String>) -> Part {
        Part(json!({"type": "text", "text": text.into()}))
    }

    /// An image, from its type (such as `image/png`) and its bytes in base64.
    pub fn image(mime_type: &str, base64: &str) -> Part {
        Part(json!({"type": "image", "data": base64, "mimeType": mime_type}))
    }

    /// `text`, `image`, `thinking`, `toolCall`, or something newer.
    pub fn kind(&self) -> &str {
        self.0["type"].as_str().unwrap_or_default()
    }

    /// The text, if this is text.
    pub fn as_text(&self) -> Option<&str> {
        text_of(&self.0)
    }

    /// The text to be changed, if this is text.
    pub fn as_text_mut(&mut self) -> Option<&mut String> {
        text_of_mut(&mut self.0)
    }

    /// The tool's name and arguments, if this is a tool call.
    pub fn as_tool_call(&self) -> Option<(&str, &Value)> {
        let name = self.0["name"].as_str().filter(|_| self.kind() == "toolCall")?;
        Some((name, &self.0["arguments"]))
    }
}

fn text_of(part: &Value) -> Option<&str> {
    part["text"].as_str().filter(|_| part["type"] == "text")
}

fn text_of_mut(part: &mut Value) -> Option<&mut String> {
    text_of(part)?;
    match part.get_mut("text") {
        Some(Value::String(text)) => Some(text),
        _ => None,
    }
}

json_record! {
    /// One message of a conversation, of any role.
    Message
}

impl Message {
    /// A message from the person, dated now.
    pub fn user(text: impl Into<String>) -> Message {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let timestamp = u64::try_from(now.as_millis()).unwrap_or_default();
        Message(json!({"role": "user", "content": [Part::text(text)], "timestamp": timestamp}))
    }

    /// Who it is from.
    pub fn role(&self) -> Role {
        self.0["role"].as_str().unwrap_or_default().into()
    }

    /// Its text parts, one after another with a line break between.
    pub fn text(&self) -> String {
        match &self.0["content"] {
            Value::String(text) => text.clone(),
            Value::Array(parts) => parts.iter().filter_map(text_of).collect::<Vec<_>>().join("\n"),
            _ => String::new(),
        }
    }

    /// Each of its texts, to be changed in place.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let (whole, parts) = match self.0.get_mut("content") {
            Some(Value::String(text)) => (Some(text), &mut [][..]),
            Some(Value::Array(parts)) => (None, &mut parts[..]),
            _ => (None, &mut [][..]),
        };
        whole.into_iter().chain(parts.iter_mut().filter_map(text_of_mut))
    }

    /// A copy of its content. Content that is a plain string comes as one text part.
    pub fn parts(&self) -> Vec<Part> {
        match &self.0["content"] {
            Value::String(text) => vec![Part::text(text)],
            Value::Array(parts) => parts.iter().cloned().map(Part).collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces its content.
    pub fn set_parts(&mut self, parts: impl IntoIterator<Item = Part>) {
        self.0["content"] = parts.into_iter().collect();
    }

    /// The tool that a tool result is from.
    pub fn tool_name(&self) -> Option<&str> {
        self.0["toolName"].as_str()
    }

    /// The type that an extension gave a custom message.
    pub fn custom_type(&self) -> Option<&str> {
        self.0["customType"].as_str()
    }

    /// What a tool or an extension attached, which the model does not see. Null if nothing.
    pub fn details(&self) -> &Value {
        &self.0["details"]
    }

    /// Whether it is the result of a tool that failed, or an answer that the model failed to give.
    pub fn is_error(&self) -> bool {
        self.0["isError"] == true || self.0["stopReason"] == "error"
    }
}

/// A message from an extension to the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct CustomMessage {
    custom_type: String,
    content: Vec<Part>,
    display: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
}

impl CustomMessage {
    /// A message that the person sees too. `custom_type` lets the extension know it again.
    pub fn new(custom_type: impl Into<String>, text: impl Into<String>) -> CustomMessage {
        let content = vec![Part::text(text)];
        CustomMessage { custom_type: custom_type.into(), content, display: true, details: None }
    }

    /// Adds more content.
    pub fn part(mut self, part: Part) -> CustomMessage {
        self.content.push(part);
        self
    }

    /// Keeps it off the person's screen.
    pub fn hidden(mut self) -> CustomMessage {
        self.display = false;
        self
    }

    /// Attaches data that is stored with it, and that the model does not see.
    pub fn details(mut self, details: Value) -> CustomMessage {
        self.details = Some(details);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn editing_a_message_keeps_what_the_sdk_does_not_know() {
        let text = r#"{"role":"oracle","z":0.30000000000000004,"content":[{"type":"text","text":"a","signature":"s"},{"type":"smell","text":"a"}]}"#;
        let mut message: Message = serde_json::from_str(text).unwrap();
        assert_eq!((message.role().as_str(), message.text().as_str()), ("oracle", "a"));
        for text in message.texts_mut() {
            text.push('b');
        }
        assert_eq!(serde_json::to_string(&message).unwrap(), text.replacen("\"a\"", "\"ab\"", 1));
    }

    #[test]
    fn content_may_be_a_plain_string_or_missing() {
        let plain = Message::from(json!({"role": "user", "content": "hello"}));
        assert_eq!(plain.parts(), [Part::text("hello")]);
        assert_eq!(Message::from(json!({"role": "bashExecution"})).text(), "");
    }
}
