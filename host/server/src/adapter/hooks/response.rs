//! The text in a tool's response, whose shape is the agent's own.

use serde_json::Value;

use super::{Dialect, Input, Reply};

/// Fields that give a response its shape or hold an image, and are no text for the model.
const NOT_TEXT: &[&str] =
    &["type", "mode", "status", "mimeType", "media_type", "base64", "inlineData", "source"];

pub(super) struct Response {
    dialect: Dialect,
    value: Value,
    /// JSON Pointers to the strings that the model will see.
    places: Vec<String>,
}

impl Response {
    pub(super) fn of(input: Input<'_>) -> Response {
        let value = input.json("tool_response");
        let tool = input.fields["tool_name"].as_str().unwrap_or_default();
        let roots: &[&str] = match (input.dialect, tool) {
            (Dialect::Claude, "Bash" | "PowerShell") => &["/stdout", "/stderr"],
            (Dialect::Claude, "Read") if value["type"] == "text" => &["/file/content"],
            // These hold the whole file, and the model is told only that it was changed.
            (Dialect::Claude, "Write" | "Edit") => &[],
            (Dialect::Gemini, _) if value["error"].is_object() => &["/error/message"],
            (Dialect::Gemini, _) => &["/llmContent"],
            _ => &[""],
        };
        Response::within(input.dialect, value, roots)
    }

    /// A result as it is about to be sent: text, or a list of parts.
    pub(super) fn sent(dialect: Dialect, value: Value) -> Response {
        Response::within(dialect, value, &[""])
    }

    fn within(dialect: Dialect, value: Value, roots: &[&str]) -> Response {
        let mut places = Vec::new();
        for root in roots {
            if let Some(inner) = value.pointer(root) {
                find_text(inner, root, &mut places);
            }
        }
        let first = places.first().cloned();
        places.retain(|place| value.pointer(place).is_some_and(|text| text != ""));
        places.extend(first.filter(|_| places.is_empty()));
        Response { dialect, value, places }
    }

    pub(super) fn is_error(&self) -> bool {
        self.value["error"].is_object() || self.value["isError"] == true
    }

    /// There is always one, since filters expect it.
    pub(super) fn texts(&self) -> Vec<String> {
        let texts = self.places.iter().filter_map(|place| self.value.pointer(place)?.as_str());
        let mut texts: Vec<String> = texts.map(str::to_owned).collect();
        texts.resize(texts.len().max(1), String::new());
        texts
    }

    /// The answer by which the model sees these in place of [`Response::texts`].
    pub(super) fn replaced(mut self, mut texts: Vec<String>) -> Reply {
        if self.dialect != Dialect::Claude {
            // The others can only refuse a result, with a reason that the model gets instead.
            let text = texts.join("\n");
            return Reply::block(format!("The tool ran, and this is its filtered result:\n{text}"));
        }
        if self.places.is_empty() {
            return Reply { context: texts, ..Reply::default() };
        }
        if texts.len() != self.places.len() {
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

fn find_text(value: &Value, place: &str, found: &mut Vec<String>) {
    match value {
        Value::String(_) => found.push(place.to_owned()),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_text(item, &format!("{place}/{index}"), found);
            }
        }
        Value::Object(fields)
            if !["image", "audio", "input_image"].iter().any(|it| value["type"] == *it) =>
        {
            for (name, field) in
                fields.iter().filter(|(name, _)| !NOT_TEXT.contains(&name.as_str()))
            {
                let name = name.replace('~', "~0").replace('/', "~1");
                find_text(field, &format!("{place}/{name}"), found);
            }
        }
        _ => {}
    }
}
