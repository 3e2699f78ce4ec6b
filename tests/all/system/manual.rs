//! The tables in `docs/security.md` say what the code does.

use carrel_host::{Capability, Limit, Limits};

use crate::support::*;

fn section(heading: &str) -> String {
    let page = std::fs::read_to_string(root().join("docs/security.md")).unwrap();
    let (_, rest) = page.split_once(&format!("\n## {heading}\n")).unwrap();
    rest.split("\n## ").next().unwrap().to_owned()
}

fn rows(heading: &str) -> Vec<String> {
    section(heading).lines().filter(|line| line.starts_with("| `")).map(str::to_owned).collect()
}

#[test]
fn the_table_of_limits_is_the_codes() {
    let row = |limit: &Limit| {
        let default = limit.format_value(Limits::new().get(*limit));
        format!("| `{limit}` | {default} | {} |", limit.description())
    };
    let expected: Vec<String> = Limit::ALL.iter().map(row).collect();
    assert!(rows("Limits") == expected, "the rows must be:\n{}", expected.join("\n"));
}

#[test]
fn every_capability_has_a_row() {
    let rows = rows("Capabilities");
    let names: String = rows.iter().filter_map(|row| row.split('|').nth(1)).collect();
    for capability in Capability::ALL {
        assert_contains(&names, &format!("`{capability}`"));
    }
}
