//! What Carrel aims for, as ratios within one run where there is something to compare with.

use serde::Serialize;

use self::Bound::{AtLeast, AtMost};
use super::Figure;

enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// The words; the figure; the figure to divide it by, if any; the bound.
const TARGETS: &[(&str, &str, Option<&str>, Bound)] = &[
    (
        "Open, gate, dispose in Rust: times the floor",
        "cycle/rust",
        Some("cycle/floor"),
        AtMost(1.5),
    ),
    (
        "Open, gate, dispose in Rust: times faster than Extism",
        "cycle/extism",
        Some("cycle/rust"),
        AtLeast(5.0),
    ),
    (
        "The same in TypeScript: times faster than Pi",
        "cycle/pi",
        Some("cycle/typescript"),
        AtLeast(1.0),
    ),
    (
        "The same in TypeScript: times faster than a worker",
        "cycle/worker",
        Some("cycle/typescript"),
        AtLeast(200.0),
    ),
    ("A gated call in Rust: times the floor", "call/rust", Some("call/floor"), AtMost(2.0)),
    (
        "A gated call in Rust: times faster than Extism",
        "call/extism",
        Some("call/rust"),
        AtLeast(1.0),
    ),
    (
        "A checked import: times an unchecked one",
        "import/checked",
        Some("import/floor"),
        AtMost(1.15),
    ),
    ("An event that nobody hears: serialisations", "unheard/serialised", None, AtMost(0.0)),
    ("An event that nobody hears: allocations", "unheard/allocations", None, AtMost(0.0)),
    (
        "A 1 MiB context through 5 observers: serialisations",
        "context/serialised",
        None,
        AtMost(1.0),
    ),
    (
        "A gated call through `carrel serve`: times a Node child's",
        "call/serve",
        Some("call/child"),
        AtMost(1.25),
    ),
    ("An idle Rust session: KiB", "memory/rust", None, AtMost(80.0)),
    ("An idle TypeScript session: KiB", "memory/typescript", None, AtMost(450.0)),
    ("An idle Python session: KiB", "memory/python", None, AtMost(1536.0)),
    ("Live Rust instances", "instances/rust", None, AtLeast(10_000.0)),
    ("Live TypeScript instances", "instances/typescript", None, AtLeast(10_000.0)),
    (
        "Live Rust instances, with `max-instances` raised",
        "instances/dense",
        None,
        AtLeast(100_000.0),
    ),
    ("A gated call beside spinning guests: p99 in µs", "spinning/call", None, AtMost(5000.0)),
    ("A full host of idle Rust sessions: % of a core", "idle/rust", None, AtMost(1.0)),
    ("A full host of idle TypeScript sessions: % of a core", "idle/typescript", None, AtMost(1.0)),
    (
        "Gated calls on two threads: times those on one",
        "threads/calls-2",
        Some("threads/calls-1"),
        AtLeast(1.7),
    ),
    (
        "Open, gate, dispose on two threads: times that on one",
        "threads/cycles-2",
        Some("threads/cycles-1"),
        AtLeast(1.7),
    ),
    (
        "Ten times the sessions: times the time",
        "scaling/sessions-10",
        Some("scaling/sessions-1"),
        AtMost(12.0),
    ),
    (
        "A ten times longer replay: times the time",
        "scaling/replay-10",
        Some("scaling/replay-1"),
        AtMost(12.0),
    ),
    (
        "Memory after 100,000 cycles: times that after 10,000",
        "soak/memory-end",
        Some("soak/memory-warm"),
        AtMost(1.05),
    ),
    ("Descriptors, likewise", "soak/descriptors-end", Some("soak/descriptors-warm"), AtMost(1.0)),
    ("Mappings, likewise", "soak/mappings-end", Some("soak/mappings-warm"), AtMost(1.01)),
    ("Tasks, likewise", "soak/tasks-end", Some("soak/tasks-warm"), AtMost(1.0)),
];

#[derive(Serialize)]
pub(super) struct Standing {
    pub(super) what: &'static str,
    pub(super) value: f64,
    pub(super) target: String,
    pub(super) met: bool,
}

/// Those targets whose figures were measured.
pub(super) fn judge(figures: &[Figure]) -> Vec<Standing> {
    let find = |name: &str| figures.iter().find(|figure| figure.name == name);
    let judge = |(what, name, against, bound): &(&'static str, &str, Option<&str>, Bound)| {
        let figure = find(name)?;
        let value = match against {
            Some(against) => figure.value / find(against)?.value,
            // A bound on a time of its own is on its tail.
            None => figure.p99.unwrap_or(figure.value),
        };
        let (target, met) = match *bound {
            AtMost(most) => (format!("at most {most}"), value <= most),
            AtLeast(least) => (format!("at least {least}"), value >= least),
        };
        Some(Standing { what, value, target, met })
    };
    TARGETS.iter().filter_map(judge).collect()
}
