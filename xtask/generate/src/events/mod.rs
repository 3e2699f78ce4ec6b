//! What follows from the table of events.

mod javascript;
mod json_schema;
mod python;
mod reference;
mod rust;

use std::collections::BTreeMap;

use anyhow::Result;
use carrel_contract::event::schema::ResultField;
use carrel_contract::event::{Combine, EventKind, EventTable};
use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::output::Output;

/// The answers whose methods do more than set a field. Each SDK has those by hand.
const HAND_WRITTEN: &[&str] =
    &["CompactionEdit", "InputAction", "Rename", "Shell", "TreeEdit", "Verdict", "Veto", "Warming"];

pub(crate) fn generate() -> Result<Vec<Output>> {
    let events: Vec<_> = EventTable::new(Vec::new())?.iter().cloned().collect();
    Ok(vec![
        Output::section("docs/events.md", "events", reference::overview(&events)),
        Output::section("docs/events.md", "fields", reference::fields(&events)),
        Output::file("docs/events.schema.json", json_schema::document(&events)),
        Output::file("guest-sdk/rust/src/event/generated.rs", rust::module(&events)),
        Output::file("guest-sdk/python/carrel/event/_generated.py", python::module(&events)),
        Output::file("guest-sdk/python/carrel/event/__init__.py", python::package(&events)),
        Output::file("guest-sdk/js/src/generated/events.ts", javascript::sdk(&events)),
        Output::file("guest-sdk/js/builder/generated/events.ts", javascript::builder(&events)),
        Output::file("host/node/src/generated/events.ts", javascript::bridge(&events)),
    ])
}

/// What the SDKs call an event. `Context` is taken.
fn type_name(event: &EventKind) -> String {
    let prefix = if event.name().starts_with("context") { "Model" } else { "" };
    prefix.to_owned() + &event.name().to_upper_camel_case()
}

/// What the SDKs call a field.
fn field_name(name: &str) -> String {
    match name {
        "continue" => "continues".to_owned(),
        "skillPaths" | "promptPaths" | "themePaths" => name.replace("Paths", "s"),
        _ => name.to_snake_case(),
    }
}

/// The types that a handler of this event may return.
fn answer_names(event: &EventKind) -> Vec<&'static str> {
    let mut names = Vec::from_iter(event.result_name);
    if event.combine() == Combine::FirstCancel && !names.contains(&"Veto") {
        names.push("Veto");
    }
    names
}

/// Each type of answer once, with its fields.
fn answers(events: &[EventKind]) -> BTreeMap<&'static str, &[ResultField]> {
    events.iter().filter_map(|event| Some((event.result_name?, &*event.result_fields))).collect()
}

/// An event's documentation in an SDK, a sentence to a line. `link` writes the name of a type.
fn sentences(event: &EventKind, link: fn(&str) -> String) -> Vec<String> {
    let mut lines = vec![event.about.to_owned()];
    for capability in event.needs().iter().filter(|capability| !capability.is_baseline()) {
        lines.push(format!("Needs `{}`.", capability.name()));
    }
    let answers: Vec<_> = answer_names(event).into_iter().map(link).collect();
    if event.combine() == Combine::Replace {
        lines.push("Answer: the whole new `payload`.".to_owned());
    } else if !answers.is_empty() {
        lines.push(format!("Answer: {}.", answers.join(" or ")));
    }
    if let Some(guard) = event.guard() {
        let guard = guard.name();
        lines.push(format!(
            "If the handler fails and the extension has `{guard}`, this is stopped."
        ));
    }
    if event.combine() == Combine::Gate {
        lines.push(
            "The handler is asked again if an `input` that it allowed is changed.".to_owned(),
        );
    }
    lines
}

fn describe(field: &ResultField) -> String {
    format!("{} Needs `{}`.", field.about, field.needs.name())
}
