//! What follows from the table of events.

use std::fmt::Write;

use anyhow::Result;
use carrel_contract::event::{Combine, EventTable};

use crate::output::Output;

pub(crate) fn generate() -> Result<Vec<Output>> {
    Ok(vec![Output::section("docs/events.md", "events", events())])
}

fn events() -> String {
    let mut table =
        "| Event | To see it | Results | Result fields | A failure |\n|---|---|---|---|---|\n"
            .to_owned();
    for event in EventTable::new(Vec::new()).unwrap().iter() {
        let needs: Vec<_> =
            event.needs().iter().map(|needs| format!("`{}`", needs.name())).collect();
        let results = match event.combine() {
            Combine::FirstCancel => "first cancel".to_owned(),
            Combine::FirstAnswer => "first answer".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        };
        let fields: Vec<_> = event.fields().collect();
        let fields = fields.chunk_by(|first, second| first.1 == second.1).map(|fields| {
            let names: Vec<_> = fields.iter().map(|(name, _)| format!("`{name}`")).collect();
            format!("{} ({})", names.join(", "), fields[0].1.name())
        });
        let fields = fields.collect::<Vec<_>>().join("; ");
        let failure = event
            .guard()
            .map_or(String::new(), |guard| format!("blocks, if it has `{}`", guard.name()));
        let sender = if event.is_reserved() { " (only the host sends it)" } else { "" };
        writeln!(
            table,
            "| `{}`{sender} | {} | {results} | {fields} | {failure} |",
            event.name(),
            needs.join(", ")
        )
        .unwrap();
    }
    table
}
