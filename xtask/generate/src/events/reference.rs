//! The tables of docs/events.md.

use carrel_contract::event::EventKind;
use carrel_contract::event::schema::{Field, Type};
use heck::ToSnakeCase;

use super::describe;

pub(super) fn overview(events: &[EventKind]) -> String {
    let mut table =
        "| Event | When | To see it | Results | A failure |\n|---|---|---|---|---|\n".to_owned();
    for event in events {
        let name = event.name();
        let about = event.about;
        let sender = if event.is_reserved() { " Only the host sends it." } else { "" };
        let needs: Vec<_> = event.needs().iter().map(|needs| needs.name()).collect();
        let needs = needs.join("`, `");
        let results = words(event.combine());
        let failure = event.guard().map(|guard| format!("blocks, if it has `{}`", guard.name()));
        let failure = failure.unwrap_or_default();
        table += &format!(
            "| [`{name}`](#{name}) | {about}{sender} | `{needs}` | {results} | {failure} |\n"
        );
    }
    table
}

pub(super) fn fields(events: &[EventKind]) -> String {
    let mut page = String::new();
    for event in events {
        let mut rows = payload_rows("", &event.payload_fields);
        for field in &event.result_fields {
            rows += &row("result", &field.name, field.kind, &describe(field));
        }
        let header = if rows.is_empty() {
            "It has no fields.\n"
        } else {
            "| In | Field | Type | Meaning |\n|---|---|---|---|\n"
        };
        page += &format!("### {}\n\n{header}{rows}\n", event.name());
    }
    page
}

fn payload_rows(prefix: &str, fields: &[Field]) -> String {
    let mut rows = String::new();
    for Field { name, kind, about, is_required } in fields {
        let required = if *is_required { " Required." } else { "" };
        rows += &row("payload", &format!("{prefix}{name}"), *kind, &format!("{about}{required}"));
        if let Type::Record { fields, .. } = kind {
            rows += &payload_rows(&format!("{name}."), fields);
        }
    }
    rows
}

fn row(part: &str, name: &str, kind: Type, about: &str) -> String {
    format!("| {part} | `{name}` | {} | {about} |\n", type_words(kind))
}

fn type_words(kind: Type) -> String {
    match kind {
        Type::Known(name) => name.to_owned(),
        Type::Choice { values, .. } => {
            let values: Vec<_> = values.iter().map(|(value, _)| *value).collect();
            format!("string (`{}`)", values.join("`, `"))
        }
        Type::List(item) => format!("array of {}", type_words(*item)),
        Type::Map(item) => format!("map of {}", type_words(*item)),
        Type::Optional(inner) => type_words(*inner),
        _ => words(kind.json()),
    }
}

/// `FirstCancel` as "first cancel".
fn words(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_snake_case().replace('_', " ")
}
