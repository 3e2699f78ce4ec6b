//! Carrel's benchmarks. `cargo xtask bench` builds what they need, and runs this.

mod calls;
mod capacity;
mod command;
mod contention;
mod events;
mod extism;
mod floor;
mod hooks;
mod node;
mod ours;
mod process;
mod programs;
mod report;
mod sample;
mod soak;

use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::Parser;
use wasmtime::error::Context as _;
use wasmtime::{Result, ensure};

use crate::report::{Figure, Report};

/// Each part runs in a process of its own, so that none sees what another left in the pool.
type Part = (&'static str, fn(&Inputs) -> Result<Vec<Figure>>);

const PARTS: &[Part] = &[
    ("calls", calls::measure),
    ("events", events::measure),
    ("node", node::measure),
    ("hooks", hooks::measure),
    ("pi", node::pi),
    ("rust", |inputs| capacity::measure(inputs, "rust")),
    ("typescript", |inputs| capacity::measure(inputs, "typescript")),
    ("python", |inputs| capacity::measure(inputs, "python")),
    ("go", |inputs| capacity::measure(inputs, "go")),
    ("dense", capacity::dense),
    ("spinning", contention::beside_spinners),
    ("threads", contention::threads),
    ("scaling", command::scaling),
    ("programs", programs::measure),
    ("soak", soak::measure),
];

#[derive(Parser)]
struct Arguments {
    /// The parts to run; all by default
    parts: Vec<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Draw the chart into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, hide = true)]
    child: Option<String>,
}

/// Where `cargo xtask bench` has put things.
#[derive(clap::Args)]
struct Inputs {
    /// The built guests, and Extism's library
    #[arg(long)]
    built: PathBuf,
    /// The checkout
    #[arg(long)]
    root: PathBuf,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let names: Vec<_> = PARTS.iter().map(|part| part.0).collect();
    let find = |name: &str| {
        let part = PARTS.iter().find(|part| part.0 == name);
        part.with_context(|| format!("there is no part `{name}`; there are {names:?}"))
    };
    if let Some(name) = &arguments.child {
        println!("{}", serde_json::to_string(&find(name)?.1(&arguments.inputs)?)?);
        return Ok(());
    }
    let chosen = arguments.parts.iter().map(|name| find(name)).collect::<Result<Vec<_>>>()?;
    let mut figures = Vec::new();
    for (name, _) in if chosen.is_empty() { PARTS.iter().collect() } else { chosen } {
        eprintln!("measuring: {name}");
        let mut child = Command::new(std::env::current_exe()?);
        child.args(std::env::args_os().skip(1)).args(["--child", name]);
        let output = child.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "the part `{name}` failed");
        figures.extend(serde_json::from_slice::<Vec<Figure>>(&output.stdout)?);
    }
    let report = Report::new(figures);
    if let Some(path) = &arguments.chart {
        std::fs::write(path, report.chart())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let text =
        if arguments.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    println!("{text}");
    Ok(())
}
