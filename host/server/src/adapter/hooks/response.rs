//! The text in a tool's response, whose shape is the agent's own.

use serde_json::{Value, json};

use super::{Dialect, Input, Reply};

/// Fields of a part, or of a built-in tool's response, that give it its shape and are no text for the model.
const SHAPE: &[&str] = &["type", "mode", "status", "mimeType", "media_type"];
const MEDIA_FIELDS: &[&str] = &["base64", "inlineData", "blob"];
const MEDIA_PARTS: &[&str] = &["image", "audio", "input_image"];
const OTHER_PARTS: &[&str] = &["text", "resource", "resource_link"];
/// Stands for a response's images and other media. A filter that drops it withholds them.
const MEDIA: &str = "[An image, or other media]";

pub(super) struct Response {
    dialect: Dialect,
    value: Value,
    /// JSON Pointers to the strings that the model will see.
    places: Vec<String>,
    has_media: bool,
    /// The file, if this is Claude Code's `Read`.
    read: Option<Value>,
}

impl Response {
    pub(super) fn of(input: Input<'_>) -> Response {
        let mut value = input.json("tool_response");
        let tool = input.fields["tool_name"].as_str().unwrap_or_default();
        // Another server's data is shown as its JSON, since a filter may know a secret by its name.
        if input.dialect == Dialect::Claude && tool.starts_with("mcp__") && !is_parts(&value) {
            value = input.fields["tool_response"].clone();
        } else if let Some(data) = value.get_mut("structuredContent").filter(|it| !it.is_null())
            && input.dialect == Dialect::Codex
        {
            *data = data.to_string().into();
        }
        let roots: &[&str] = match (input.dialect, tool) {
            (Dialect::Claude, "Bash" | "PowerShell") => &["/stdout", "/stderr"],
            (Dialect::Claude, "Read") if value["type"] == "text" => &["/file/content"],
            // These hold the whole file, and the model is told only that it was changed.
            (Dialect::Claude, "Write" | "Edit") => &[],
            (Dialect::Gemini, _) if value["error"].is_object() => &["/error/message"],
            (Dialect::Gemini, _) => &["/llmContent"],
            _ => &[""],
        };
        let read = (tool == "Read").then(|| input.json("tool_input")["file_path"].clone());
        Response { read, ..Response::within(input.dialect, value, roots) }
    }

    /// A result as it is about to be sent: text, or a list of parts.
    pub(super) fn sent(dialect: Dialect, value: Value) -> Response {
        Response::within(dialect, value, &[""])
    }

    fn within(dialect: Dialect, value: Value, roots: &[&str]) -> Response {
        let mut response = Response {
            dialect,
            value: Value::Null,
            places: Vec::new(),
            has_media: false,
            read: None,
        };
        for root in roots {
            if let Some(inner) = value.pointer(root) {
                response.find_text(inner, root);
            }
        }
        let first = response.places.first().cloned();
        response.places.retain(|place| value.pointer(place).is_some_and(|text| text != ""));
        response.places.extend(first.filter(|_| response.places.is_empty()));
        Response { value, ..response }
    }

    fn find_text(&mut self, value: &Value, place: &str) {
        match value {
            Value::String(_) => self.places.push(place.to_owned()),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.find_text(item, &format!("{place}/{index}"));
                }
            }
            _ if MEDIA_PARTS.iter().any(|kind| value["type"] == *kind) => self.has_media = true,
            Value::Object(fields) => {
                for (name, field) in
                    fields.iter().filter(|(name, _)| !SHAPE.contains(&name.as_str()))
                {
                    if MEDIA_FIELDS.contains(&name.as_str()) {
                        self.has_media = true;
                    } else {
                        let name = name.replace('~', "~0").replace('/', "~1");
                        self.find_text(field, &format!("{place}/{name}"));
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn is_error(&self) -> bool {
        self.value["error"].is_object() || self.value["isError"] == true
    }

    /// There is always one, since filters expect it.
    pub(super) fn texts(&self) -> Vec<String> {
        let texts = self.places.iter().filter_map(|place| self.value.pointer(place)?.as_str());
        let mut texts: Vec<_> =
            texts.chain(self.has_media.then_some(MEDIA)).map(str::to_owned).collect();
        texts.resize(texts.len().max(1), String::new());
        texts
    }

    /// The answer by which the model sees these in place of [`Response::texts`].
    pub(super) fn replaced(mut self, mut texts: Vec<String>) -> Reply {
        let text = texts.join("\n");
        if self.dialect != Dialect::Claude {
            // The others can only refuse a result, with a reason that the model gets instead.
            return Reply::block(format!("The tool ran, and this is its filtered result:\n{text}"));
        }
        let keeps_media = texts.extract_if(.., |text| text == MEDIA).count() > 0;
        // A notebook's parts are too many to tell apart, once a filter has joined them.
        let is_reshaped = texts.len() != self.places.len();
        if (self.has_media && !keeps_media) || (is_reshaped && self.read.is_some()) {
            if let Some(path) = self.read {
                let lines = text.lines().count();
                let file = json!({"filePath": path, "content": text, "numLines": lines, "startLine": 1, "totalLines": lines});
                return Reply {
                    output: Some(json!({"type": "text", "file": file})),
                    ..Reply::default()
                };
            }
            if self.value.is_array() {
                return Reply {
                    output: Some(json!([{"type": "text", "text": text}])),
                    ..Reply::default()
                };
            }
        }
        if self.places.is_empty() {
            return Reply { context: texts, ..Reply::default() };
        }
        if is_reshaped {
            texts = vec![texts.join("\n")];
        }
        let mut texts = texts.into_iter();
        for place in &self.places {
            if let Some(text) = self.value.pointer_mut(place) {
                *text = texts.next().unwrap_or_default().into();
            }
        }
        Reply { output: Some(self.value), ..Reply::default() }
    }
}

fn is_parts(value: &Value) -> bool {
    let is_part =
        |part: &Value| MEDIA_PARTS.iter().chain(OTHER_PARTS).any(|kind| part["type"] == *kind);
    value.as_array().is_some_and(|parts| parts.iter().all(is_part))
}
