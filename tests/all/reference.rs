//! docs/events.md against the host's own tables. `UPDATE_DOCS=1` rewrites the page.

use std::fmt::Write;

use carrel_host::{Capability, Combine, Host};

use crate::support::root;

fn events() -> String {
    let mut table =
        "| Event | To see it | Results | Result fields | A failure |\n|---|---|---|---|---|\n"
            .to_owned();
    for event in Host::new().unwrap().events() {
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

fn capabilities() -> String {
    let mut table = "| Capability | Allows | Risk | Scoped |\n|---|---|---|---|\n".to_owned();
    for capability in Capability::ALL {
        let name = format!(
            "`{}`{}",
            capability.name(),
            if capability.is_baseline() { " (baseline)" } else { "" }
        );
        let scoped = if capability.takes_scope() { "yes" } else { "" };
        writeln!(table, "| {name} | {} | {} | {scoped} |", capability.summary(), capability.risk())
            .unwrap();
    }
    table
}

#[test]
fn the_reference_has_the_hosts_events_and_capabilities() {
    let path = root().join("docs/events.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mut expected = page.clone();
    for (marker, table) in
        [("<!-- events -->\n", events()), ("<!-- capabilities -->\n", capabilities())]
    {
        let start = expected.find(marker).unwrap() + marker.len();
        let end = start + expected[start..].find("<!-- end -->").unwrap();
        expected.replace_range(start..end, &table);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(page == expected, "docs/events.md is out of date; run this test with UPDATE_DOCS=1");
}
