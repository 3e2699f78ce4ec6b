//! The reference table of capabilities.

use anyhow::Result;
use carrel_contract::capability::Capability;

use crate::output::Output;

pub(crate) fn generate() -> Result<Vec<Output>> {
    let mut table = "| Capability | Allows | Risk | Scoped |\n|---|---|---|---|\n".to_owned();
    for capability in Capability::ALL {
        let name = capability.name();
        let baseline = if capability.is_baseline() { " (baseline)" } else { "" };
        let summary = capability.summary();
        let risk = capability.risk();
        let scoped = if capability.takes_scope() { "yes" } else { "" };
        table += &format!("| `{name}`{baseline} | {summary} | {risk} | {scoped} |\n");
    }
    Ok(vec![Output::section("docs/events.md", "capabilities", table)])
}
