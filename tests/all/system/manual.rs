//! The tables in `docs/security.md`, `docs/events.md` and `docs/files.md` say what the code does.

use carrel_host::{Capability, Grant, Limit, Limits};

use crate::support::*;

fn section(page: &str, heading: &str) -> String {
    let page = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
    let (_, rest) = page.split_once(&format!("\n## {heading}\n")).unwrap();
    rest.split("\n## ").next().unwrap().to_owned()
}

fn rows(page: &str, heading: &str) -> Vec<String> {
    section(page, heading)
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_table_of_limits_is_the_codes() {
    let row = |limit: &Limit| {
        let default = limit.format_value(Limits::new().get(*limit));
        format!("| `{limit}` | {default} | {} |", limit.description())
    };
    let expected: Vec<String> = Limit::ALL.iter().map(row).collect();
    let rows = rows("security.md", "Limits");
    assert!(rows == expected, "the rows must be:\n{}", expected.join("\n"));
}

#[test]
fn every_capability_has_a_row() {
    let rows = rows("events.md", "Capabilities");
    let names: String = rows.iter().filter_map(|row| row.split('|').nth(1)).collect();
    for capability in Capability::ALL {
        assert_contains(&names, &format!("`{capability}`"));
    }
}

#[test]
fn every_place_that_is_said_to_need_naming_does() {
    for (heading, wide) in [("Credential stores", "fs.read=~"), ("Launch points", "fs.write=~")] {
        let section = section("files.md", heading);
        let table: String = section.lines().filter(|line| line.starts_with('|')).collect();
        let places: Vec<&str> = table.split('`').skip(1).step_by(2).collect();
        assert!(places.len() > 20, "{table}");
        for place in places {
            let grant: Grant = format!("{wide}/{place}").parse().unwrap();
            assert!(!wide.parse::<Grant>().unwrap().covers(&grant), "{grant}");
        }
    }
}
