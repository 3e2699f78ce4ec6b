//! A JSON Schema, written as a TypeScript type.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// In the file of the named shapes.
    Shape,
    /// In the file of the methods, which imports the shapes.
    Method,
    /// As `Method`, for what an agent returns. That may be read-only, undefined for null, or an
    /// interface of the agent's own, which TypeScript does not take for a record.
    Answer,
    /// On one line, without comments.
    Manual,
}

/// The items of an array, or else the one value, if there is one.
pub(crate) fn list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub(crate) fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

pub(super) fn comment(schema: &Value) -> String {
    match description(schema) {
        "" => String::new(),
        text if text.contains('\n') => format!("\n/**\n * {}\n */\n", text.replace('\n', "\n * ")),
        text => format!("\n/** {text} */\n"),
    }
}

pub(super) fn notation(schema: &Value, style: Style) -> String {
    let values = [list(&schema["const"]), list(&schema["enum"])].concat();
    if !values.is_empty() {
        return union(values.iter().map(Value::to_string));
    }
    if style == Style::Answer && schema["type"] == "null" {
        return "void".to_owned();
    }
    let mut parts = Vec::new();
    if let Some(path) = schema["$ref"].as_str() {
        parts.push(named(path.trim_start_matches("#/$defs/"), style));
    }
    if schema.get("type").is_some() {
        parts.push(union(list(&schema["type"]).iter().map(|kind| plain(kind, schema, style))));
    }
    if let Some(cases) = schema.get("oneOf").or(schema.get("anyOf")) {
        let cases = union(list(cases).iter().map(|case| match style {
            _ if case["type"] == "null" => plain(&case["type"], case, style),
            // The formatter never settles on a place for a comment that follows `& (`.
            Style::Shape if parts.is_empty() => comment(case) + &notation(case, style),
            _ => notation(case, style),
        }));
        parts.push(if parts.is_empty() { cases } else { format!("({cases})") });
    }
    if parts.is_empty() { "unknown".to_owned() } else { parts.join(" & ") }
}

/// Each property, as `name?: type`, with its schema.
pub(super) fn fields(schema: &Value, style: Style) -> Vec<(String, &Value)> {
    let mut fields = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let kind = notation(field, style);
        let text = match style {
            _ if list(&schema["required"]).iter().any(|each| each == name) => {
                format!("{name}: {kind}")
            }
            Style::Manual => format!("{name}?: {kind}"),
            _ if kind == "unknown" => format!("{name}?: unknown"),
            _ => format!("{name}?: {kind} | undefined"),
        };
        fields.push((text, field));
    }
    fields
}

fn plain(kind: &Value, schema: &Value, style: Style) -> String {
    match (kind.as_str().unwrap_or_default(), style) {
        ("integer", _) => "number".to_owned(),
        ("null", Style::Answer) => "null | undefined".to_owned(),
        ("array", Style::Answer) => format!("readonly {}[]", notation(&schema["items"], style)),
        ("array", _) => format!("{}[]", notation(&schema["items"], style)),
        ("object", _) => object(schema, style),
        (other, _) => other.to_owned(),
    }
}

fn object(schema: &Value, style: Style) -> String {
    let fields = fields(schema, style).into_iter();
    match (&schema["additionalProperties"], style) {
        (_, Style::Manual) if fields.len() > 0 => {
            format!("{{{}}}", fields.map(|(text, _)| text).collect::<Vec<_>>().join(", "))
        }
        _ if fields.len() > 0 => {
            let fields: Vec<_> = fields.map(|(text, field)| comment(field) + &text).collect();
            format!("{{{}}}", fields.join(";"))
        }
        (values @ Value::Object(_), _) => format!("Record<string, {}>", notation(values, style)),
        (_, Style::Answer | Style::Manual) | (Value::Null, Style::Method) => "object".to_owned(),
        _ => named("Fields", style),
    }
}

fn named(name: &str, style: Style) -> String {
    match style {
        Style::Shape | Style::Manual => name.to_owned(),
        Style::Method | Style::Answer => format!("shapes.{name}"),
    }
}

fn union(cases: impl Iterator<Item = String>) -> String {
    cases.collect::<Vec<_>>().join(" | ")
}
