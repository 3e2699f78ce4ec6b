//! The figures of one run, and the ratios between them.

mod chart;

use std::fmt;

use serde::{Deserialize, Serialize};

/// What each ratio says, the figure, and the figure that it is divided by. A machine's speed drifts
/// between runs, and these drift less.
const RATIOS: &[(&str, &str, &str)] = &[
    ("A session in Rust: times bare Wasmtime's", "cycle/rust", "cycle/floor"),
    ("A session in Rust: times faster than Extism", "cycle/extism", "cycle/rust"),
    ("A session in TypeScript: times faster than Pi", "cycle/pi", "cycle/typescript"),
    ("A session in TypeScript: times faster than a worker", "cycle/worker", "cycle/typescript"),
    ("A gated call in Rust: times bare Wasmtime's", "call/rust", "call/floor"),
    ("A gated call in Rust: times faster than Extism", "call/extism", "call/rust"),
    ("A gated call through `carrel serve`: times a Node child's", "call/serve", "call/child"),
    ("A gated call through `carrel hook`: times a hook in Node", "hook/carrel", "hook/node"),
    ("A checked import: times an unchecked one", "import/checked", "import/floor"),
    ("Gated calls on two threads: times those on one", "threads/calls-2", "threads/calls-1"),
    ("Sessions on two threads: times those on one", "threads/cycles-2", "threads/cycles-1"),
    ("Ten times the sessions: times the time", "scaling/sessions-10", "scaling/sessions-1"),
    ("A ten times longer replay: times the time", "scaling/replay-10", "scaling/replay-1"),
    ("In Pi, ten times the history: times the time", "filter-200/bridged", "filter-20/bridged"),
    ("In Pi, ten times the reply: times the time", "reply-400/bridged", "reply-40/bridged"),
    ("In Pi, ten times the extensions: times the time", "ten-filters/bridged", "filter-20/bridged"),
    ("`git status` on 3,000 files: confined, times unconfined", "status/confined", "status/free"),
    ("A search of them: confined, times unconfined", "search/confined", "search/free"),
    ("`git status` with a deny rule, likewise", "status/denying", "status/free"),
    ("The search with a deny rule, likewise", "search/denying", "search/free"),
    ("Memory after 100,000 sessions: times 10,000's", "soak/memory-end", "soak/memory-warm"),
    ("Descriptors, likewise", "soak/descriptors-end", "soak/descriptors-warm"),
    ("Mappings, likewise", "soak/mappings-end", "soak/mappings-warm"),
    ("Tasks, likewise", "soak/tasks-end", "soak/tasks-warm"),
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Figure {
    /// `work/who`.
    pub(crate) name: String,
    /// Of a time, its median.
    pub(crate) value: f64,
    pub(crate) p99: Option<f64>,
    pub(crate) unit: String,
}

impl Figure {
    pub(crate) fn new(name: impl Into<String>, value: impl Into<f64>, unit: &str) -> Figure {
        Figure { name: name.into(), value: value.into(), p99: None, unit: unit.to_owned() }
    }
}

#[derive(Serialize)]
struct Ratio {
    what: String,
    value: f64,
}

#[derive(Serialize)]
pub(crate) struct Report {
    format: u32,
    figures: Vec<Figure>,
    /// Those whose figures were both measured.
    ratios: Vec<Ratio>,
}

impl Report {
    pub(crate) fn new(figures: Vec<Figure>) -> Report {
        let ratio = |what: String, above: &str, below: &str| {
            Some(Ratio { what, value: value_of(&figures, above)? / value_of(&figures, below)? })
        };
        let named = RATIOS.iter().map(|&(what, above, below)| ratio(what.to_owned(), above, below));
        let bridged = figures.iter().map(|figure| {
            let work = figure.name.strip_suffix("/bridged")?;
            let what = format!("In Pi, `{work}` through the bridge: times native");
            ratio(what, &figure.name, &format!("{work}/native"))
        });
        Report { format: 2, ratios: named.chain(bridged).flatten().collect(), figures }
    }

    pub(crate) fn chart(&self) -> String {
        chart::draw(&self.figures)
    }
}

fn value_of(figures: &[Figure], name: &str) -> Option<f64> {
    Some(figures.iter().find(|figure| figure.name == name)?.value)
}

/// At least three significant digits.
fn rounded(value: f64) -> String {
    if value.fract() == 0.0 {
        return format!("{value:.0}");
    }
    let decimals = (2 - value.abs().log10().floor() as i32).max(0) as usize;
    format!("{value:.decimals$}")
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{:<26}{:>10}{:>10}", "", "median", "p99")?;
        for Figure { name, value, p99, unit } in &self.figures {
            let p99 = p99.map(rounded).unwrap_or_default();
            writeln!(formatter, "{name:<26}{:>10}{p99:>10}  {unit}", rounded(*value))?;
        }
        for Ratio { what, value } in &self.ratios {
            write!(formatter, "\n{what:<62}{:>8}", rounded(*value))?;
        }
        Ok(())
    }
}
