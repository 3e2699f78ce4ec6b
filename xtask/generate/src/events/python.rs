//! The Python SDK's events and answers.

use carrel_contract::event::schema::{Field, ResultField, Type};
use carrel_contract::event::{EventKind, JsonType, NAMED_TYPES};
use heck::ToSnakeCase;

use super::{HAND_WRITTEN, answers, describe, field_name, sentences, type_name};

const IMPORTS: &str = "from collections.abc import Sequence\n
from carrel._json import Field, Json, Record
from carrel.records import CustomMessage, Entry, Message, Model, Part, parts_of\n
from ._base import Answer, Event, WithContent\n";

const OVERVIEW: &str = r#""""What happens in a session, and what a handler may answer.

Events have Pi's names and shapes. A handler that returns `None` says nothing; changing an event in
place has no effect. A plain `dict` in Pi's shape is an answer too.
""""#;

pub(super) fn module(events: &[EventKind]) -> String {
    IMPORTS.to_owned() + &classes(events).into_iter().map(|(_, code)| code).collect::<String>()
}

pub(super) fn package(events: &[EventKind]) -> String {
    let classes = classes(events);
    let mut generated: Vec<_> = classes.iter().map(|(name, _)| name.as_str()).collect();
    let mut by_hand = [HAND_WRITTEN, &["ShellJob"]].concat();
    let mut all = [&generated, &by_hand, &["Answer", "Event", "Field"][..]].concat();
    for names in [&mut generated, &mut by_hand, &mut all] {
        names.sort_unstable();
    }
    format!(
        "{OVERVIEW}\nfrom carrel._json import Field\n\nfrom ._answers import {}\n\
        from ._base import Answer, Event\nfrom ._generated import {}\n\n__all__ = {all:?}\n",
        by_hand.join(", "),
        generated.join(", ")
    )
}

/// The name and the code of each.
fn classes(events: &[EventKind]) -> Vec<(String, String)> {
    let mut classes = Vec::new();
    for kind in NAMED_TYPES {
        if let Type::Record { name, about, fields } = *kind {
            classes.push((name.to_owned(), record(name, "Record", about, fields)));
        }
    }
    for event in events {
        let name = type_name(event);
        let base = match event.name() {
            "context_with_system" => "ModelContext",
            "tool_result" => "WithContent",
            _ => "Event",
        };
        let bases = format!("{base}, name={:?}", event.name());
        let about = sentences(event, |name| format!("`{name}`")).join("\n    ");
        classes.push((name.clone(), record(&name, &bases, &about, &event.payload_fields)));
    }
    for (name, fields) in answers(events) {
        if !HAND_WRITTEN.contains(&name) {
            classes.push((name.to_owned(), answer(name, fields)));
        }
    }
    classes
}

fn record(name: &str, bases: &str, about: &str, fields: &[Field]) -> String {
    let mut code = format!("class {name}({bases}):\n    \"\"\"{about}\"\"\"\n");
    for Field { name, kind, about, .. } in fields {
        // A list that is missing reads as an empty one.
        let kind = if let Type::Optional(list @ Type::List(_)) = kind { **list } else { *kind };
        let hint = python_type(kind);
        let mut arguments = Vec::new();
        if hint != "Json" && !matches!(kind, Type::Optional(_)) {
            arguments.extend(hint.split('[').next().map(str::to_owned));
        }
        arguments.extend(view(kind).map(|view| format!("of={view}")));
        arguments.push(format!("key={name:?}"));
        // It hides `dict.update`, which an event has no use for.
        let comment = if name == "update" { "  # type: ignore[assignment]" } else { "" };
        let field = format!("{} = Field[{hint}]({})", field_name(name), arguments.join(", "));
        code += &format!("    {field}{comment}\n    \"\"\"{about}\"\"\"\n");
    }
    code
}

/// A lone field is given by position. Several are given by keyword, and each may be left out.
fn answer(name: &str, fields: &[ResultField]) -> String {
    let mut about = "Holds only what was given.\n\n".to_owned();
    let mut parameters = if fields.len() == 1 { String::new() } else { "*, ".to_owned() };
    let mut arguments = String::new();
    for field in fields {
        let name = field_name(&field.name);
        about += &format!("    `{name}`: {}\n", describe(field));
        let mut value = name.clone();
        let mut hint = match field.kind {
            Type::List(Type::Json(JsonType::String)) => "Sequence[str]".to_owned(),
            kind => python_type(kind),
        };
        if name == "content" {
            hint = format!("str | {hint}");
            value = "None if content is None else parts_of(content)".to_owned();
        }
        let default = if fields.len() == 1 { "" } else { " | None = None" };
        parameters += &format!("{name}: {hint}{default}, ");
        let keyword = field.name.to_snake_case().replace("continue", "continue_");
        arguments += &format!("{keyword}={value}, ");
    }
    format!(
        "class {name}(Answer):\n    \"\"\"{about}    \"\"\"\n\
        \x20   def __init__(self, {parameters}) -> None:\n        super().__init__({arguments})\n"
    )
}

/// The `Record` through which the value, or each of its items, is read.
fn view(kind: Type) -> Option<&'static str> {
    match kind {
        Type::Known(name) | Type::Record { name, .. } => Some(name),
        Type::List(inner) | Type::Optional(inner) => view(*inner),
        _ => None,
    }
}

fn python_type(kind: Type) -> String {
    match (kind, kind.json()) {
        (_, JsonType::Any) => "Json".to_owned(),
        (Type::Known(name) | Type::Record { name, .. }, _) => name.to_owned(),
        (Type::List(item), _) => format!("list[{}]", python_type(*item)),
        (Type::Map(item), _) => format!("dict[str, {}]", python_type(*item)),
        (Type::Optional(inner), _) => format!("{} | None", python_type(*inner)),
        (_, JsonType::Boolean) => "bool".to_owned(),
        (_, JsonType::Integer) => "int".to_owned(),
        (_, JsonType::Number) => "float".to_owned(),
        (_, JsonType::String) => "str".to_owned(),
        (_, JsonType::Array) => "list[Json]".to_owned(),
        _ => "dict[str, Json]".to_owned(),
    }
}
