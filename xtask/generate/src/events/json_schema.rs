//! The events as JSON Schema, for embedders and for SDKs in other languages.

use carrel_contract::event::schema::{Field, Type};
use carrel_contract::event::{Combine, EventKind, JsonType};
use serde_json::{Value, json};

use crate::output::NOTICE;

pub(super) fn document(events: &[EventKind]) -> String {
    let mut document = json!({
        "$comment": NOTICE,
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": "The payload of each event is `#/$defs/NAME`, and a handler's result `#/$defs/NAME.result`.",
    });
    for event in events {
        let mut payload = object(&event.payload_fields);
        payload["description"] = event.about.into();
        document["$defs"][event.name()] = payload;
        if !matches!(event.combine(), Combine::Notify | Combine::Replace) {
            let mut result = json!({"type": ["object", "null"]});
            for field in &event.result_fields {
                result["properties"][&*field.name] = property(field.kind, field.about, false);
            }
            document["$defs"][format!("{}.result", event.name())] = result;
        }
    }
    format!("{document:#}\n")
}

fn object(fields: &[Field]) -> Value {
    let required = fields.iter().filter(|field| field.is_required).map(|field| &field.name);
    let mut object = json!({"type": "object", "required": Vec::from_iter(required)});
    for field in fields {
        object["properties"][&*field.name] = property(field.kind, field.about, field.is_required);
    }
    object
}

fn property(kind: Type, about: &str, is_required: bool) -> Value {
    let mut schema = if is_required { schema(kind) } else { or_null(kind) };
    schema["description"] = about.into();
    schema
}

fn or_null(kind: Type) -> Value {
    let mut schema = schema(kind);
    if kind.json() != JsonType::Any {
        schema["type"] = json!([kind.json(), "null"]);
    }
    schema
}

fn schema(kind: Type) -> Value {
    match kind {
        Type::Json(JsonType::Any) => json!({}),
        Type::Count => json!({"type": "integer", "minimum": 0}),
        Type::HttpStatus => json!({"type": "integer", "minimum": 0, "maximum": u16::MAX}),
        Type::Record { fields, .. } => object(fields),
        Type::List(item) => json!({"type": "array", "items": schema(*item)}),
        Type::Map(item) => json!({"type": "object", "additionalProperties": schema(*item)}),
        Type::Optional(inner) => or_null(*inner),
        _ => json!({"type": kind.json()}),
    }
}
