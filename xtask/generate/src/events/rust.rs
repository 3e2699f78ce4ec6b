//! The Rust SDK's events and answers.

use carrel_contract::event::schema::{Field, ResultField, Type};
use carrel_contract::event::{EventKind, JsonType, NAMED_TYPES};
use heck::ToUpperCamelCase;

use super::{HAND_WRITTEN, answer_names, answers, describe, field_name, sentences, type_name};

const IMPORTS: &str = "use std::collections::BTreeMap;\n
    use serde::{Deserialize, Serialize};
    use serde_json::{Map, Value, json};\n
    use super::{Answer, Event, or_default};
    use crate::{CustomMessage, Entry, Message, Model, Part, ThinkingLevel};\n\n";

pub(super) fn module(events: &[EventKind]) -> String {
    let mut code = IMPORTS.to_owned();
    for kind in NAMED_TYPES {
        match kind {
            Type::Choice { name, about, values } => code += &choice(name, about, values),
            Type::Record { name, about, fields } => code += &record(name, about, fields),
            _ => {}
        }
    }
    for event in events {
        let name = type_name(event);
        let about = sentences(event, |name| format!("[`{name}`]")).join("\n/// ");
        code += &record(&name, &about, &event.payload_fields);
        let wire = event.name();
        code += &format!("impl Event for {name} {{ const NAME: &'static str = {wire:?}; }}\n\n");
        for answer in answer_names(event) {
            code += &format!("impl Answer<{name}> for {answer} {{}}\n\n");
        }
    }
    for (name, fields) in answers(events) {
        let answered = events.iter().filter(|event| answer_names(event).contains(&name));
        let links: Vec<_> = answered.map(|event| format!("[`{}`]", type_name(event))).collect();
        code += &answer(name, &links.join(", "), fields);
    }
    code
}

/// rustfmt leaves a macro's input as it is, so this is laid out here.
fn choice(name: &str, about: &str, values: &[(&str, &str)]) -> String {
    let mut code = format!("open_enum! {{\n    /// {about}\n    {name} {{\n");
    for (value, about) in values {
        code +=
            &format!("        /// {about}\n        {} = {value:?},\n", value.to_upper_camel_case());
    }
    code + "    }\n}\n\n"
}

fn record(name: &str, about: &str, fields: &[Field]) -> String {
    let mut code = format!(
        "/// {about}
        #[derive(Clone, Debug, Default, Deserialize)] #[serde(default)] #[non_exhaustive]
        pub struct {name} {{\n"
    );
    for Field { name, kind, about, .. } in fields {
        let kind = rust_type(*kind);
        let takes_null = kind == "Value" || kind.starts_with("Option<");
        let null = if takes_null { "" } else { r#", deserialize_with = "or_default""# };
        let field = field_name(name);
        code += &format!("/// {about}\n#[serde(rename = {name:?}{null})] pub {field}: {kind},\n");
    }
    code + "}\n\n"
}

fn answer(name: &str, events: &str, fields: &[ResultField]) -> String {
    let mut code = format!(
        "/// An answer to {events}. It holds only what was set on it.
        #[derive(Clone, Debug, Default, PartialEq, Serialize)] #[must_use]
        pub struct {name}(Option<Map<String, Value>>);\n
        impl {name} {{
            pub(super) fn with(mut self, field: &str, value: impl Into<Value>) -> Self {{
                self.0.get_or_insert_default().insert(field.to_owned(), value.into());
                self
            }}\n"
    );
    if !HAND_WRITTEN.contains(&name) {
        code += "\n/// Changes nothing.\npub fn new() -> Self { Self::default() }\n";
        code.extend(fields.iter().map(setter));
    }
    code + "}\n\n"
}

fn setter(field: &ResultField) -> String {
    let (parameter, value) = match field.kind {
        Type::Flag => (String::new(), "true"),
        Type::Json(JsonType::String) => ("value: impl Into<String>".to_owned(), "value.into()"),
        Type::List(Type::Json(JsonType::String)) => (
            "values: impl IntoIterator<Item: Into<String>>".to_owned(),
            "Vec::from_iter(values.into_iter().map(Into::into))",
        ),
        Type::Map(_) | Type::Known("CustomMessage") => {
            (format!("value: {}", rust_type(field.kind)), "json!(value)")
        }
        kind => (format!("value: {}", rust_type(kind)), "value"),
    };
    // `is_error` would read as a question.
    let method = field_name(&field.name).replace("is_error", "error");
    let about = describe(field);
    let name = &field.name;
    format!(
        "\n/// {about}\npub fn {method}(self, {parameter}) -> Self {{ self.with({name:?}, {value}) }}\n"
    )
}

fn rust_type(kind: Type) -> String {
    match kind {
        Type::Json(JsonType::Boolean) | Type::Flag => "bool".to_owned(),
        Type::Json(JsonType::Integer) => "i64".to_owned(),
        Type::Json(JsonType::Number) => "f64".to_owned(),
        Type::Json(JsonType::String) => "String".to_owned(),
        Type::Json(_) => "Value".to_owned(),
        Type::Count => "u64".to_owned(),
        Type::HttpStatus => "u16".to_owned(),
        Type::ThinkingLevel => "ThinkingLevel".to_owned(),
        Type::Known(name) | Type::Choice { name, .. } | Type::Record { name, .. } => {
            name.to_owned()
        }
        Type::List(item) => format!("Vec<{}>", rust_type(*item)),
        Type::Map(item) => format!("BTreeMap<String, {}>", rust_type(*item)),
        Type::Optional(inner) => format!("Option<{}>", rust_type(*inner)),
    }
}
