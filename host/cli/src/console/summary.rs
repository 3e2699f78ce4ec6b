//! What is said when a run is over.

use std::time::Duration;

use carrel_host::{ExtensionStatistics, Grant};
use indicatif::HumanBytes;
use serde_json::json;

use super::Console;
use crate::config::ExtensionConfig;
use crate::play::SessionGroup;
use crate::review;
use crate::text::{count, quoted, wrapped};

/// Its figures are several times slower and a quarter larger.
const BUILD: &str = if cfg!(debug_assertions) { " (a debug build)" } else { "" };
const HEADINGS: [&str; 7] = ["extension", "calls", "blocks", "denials", "errors", "time", "memory"];

impl Console {
    /// For a person, each extension's totals over all sessions. As JSON, a line for each session.
    pub(crate) fn summarise(&self, group: &SessionGroup, elapsed: Duration) {
        let mut totals: Vec<ExtensionStatistics> = Vec::new();
        for player in group.players() {
            let extensions = player.session().statistics();
            if self.printer.json {
                let line = json!({"type": "summary", "session": player.number(), "extensions": extensions});
                self.printer.print_json(&line);
                continue;
            }
            for one in extensions {
                match totals.iter_mut().find(|total| total.extension == one.extension) {
                    Some(total) => add(total, &one),
                    None => totals.push(one),
                }
            }
        }
        if !self.printer.json {
            let sessions = count(group.players().len(), "session");
            let peak = peak_memory()
                .map(|bytes| format!("; the process peaked at {}{BUILD}", HumanBytes(bytes)));
            let peak = peak.unwrap_or_default();
            self.printer.note(&format!("\n{}{sessions} in {elapsed:.2?}{peak}", table(&totals)));
        }
    }

    /// Says which grants would allow what was denied and, with `in_full`, what was used as well.
    pub(crate) fn advise(&self, extensions: &[ExtensionConfig], in_full: bool) {
        for extension in extensions {
            let name = &extension.name;
            let (used, denied) = self.needs.of(name);
            let all = Grant::smallest(used.iter().chain(&denied).cloned());
            if self.printer.json {
                if in_full {
                    let line = json!({"type": "needs", "session": null, "extension": name, "grants": all, "denied": denied});
                    self.printer.print_json(&line);
                }
                continue;
            }
            // A grant cannot help where the manifest or an explicit denial is in the way.
            let settled = [extension.grants.allowed(), extension.grants.denied()].concat();
            let mut missing = denied;
            missing.retain(|grant| !settled.iter().any(|other| other.covers(grant)));
            let (opening, grants) = match (in_full, all.is_empty()) {
                (true, true) => (format!("`{name}` needed no grants."), all),
                (true, false) => (format!("`{name}` needed:"), all),
                (false, _) if missing.is_empty() => continue,
                (false, _) => (format!("`{name}` was denied what these would grant:"), missing),
            };
            let option = |grant: &Grant| format!(" --allow {}", quoted(&grant.to_string()));
            let mut text = opening + &grants.iter().map(option).collect::<String>();
            for caution in review::cautions(&grants, extension) {
                text = text + "\n" + &wrapped(&caution, 2);
            }
            if in_full { self.printer.answer(&text) } else { self.printer.note(&text) }
        }
    }
}

fn add(total: &mut ExtensionStatistics, one: &ExtensionStatistics) {
    total.calls += one.calls;
    total.blocks += one.blocks;
    total.denials += one.denials;
    total.errors += one.errors;
    total.time += one.time;
    total.peak_memory = total.peak_memory.max(one.peak_memory);
}

fn table(totals: &[ExtensionStatistics]) -> String {
    let cells = |total: &ExtensionStatistics| {
        let [calls, blocks, denials, errors] =
            [total.calls, total.blocks, total.denials, total.errors].map(|n| n.to_string());
        let time = format!("{:.1?}", total.time);
        let memory = HumanBytes(total.peak_memory).to_string();
        [total.extension.clone(), calls, blocks, denials, errors, time, memory]
    };
    let headings = (!totals.is_empty()).then(|| HEADINGS.map(str::to_owned));
    let rows: Vec<_> = headings.into_iter().chain(totals.iter().map(cells)).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 7]| {
        let numbers = (1..row.len()).map(|column| format!("  {:>1$}", row[column], width(column)));
        format!("{:<1$}{2}\n", row[0], width(0), numbers.collect::<String>())
    };
    rows.iter().map(line).collect()
}

/// The process's largest resident size, on Linux.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
