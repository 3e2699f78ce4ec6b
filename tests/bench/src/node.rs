//! Pi in its own process, Node's workers and children, and `carrel serve` from Node.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use wasmtime::{Result, ensure};

use crate::Inputs;
use crate::report::Figure;

pub(crate) fn measure(inputs: &Inputs) -> Result<Vec<Figure>> {
    let gate = inputs.root.join("tests/bench/guests/gate.ts");
    run(inputs, "peers.ts", &[gate, inputs.built.join("rust.wasm")])
}

/// Real Pi on large sessions, natively beside bridged.
pub(crate) fn pi(inputs: &Inputs) -> Result<Vec<Figure>> {
    run(inputs, "pi/main.ts", &[inputs.root.join("tests/bench/guests/work.ts")])
}

fn run(inputs: &Inputs, script: &str, arguments: &[PathBuf]) -> Result<Vec<Figure>> {
    let mut node = Command::new("node");
    node.arg(inputs.root.join("host/node/bench").join(script)).args(arguments);
    node.env("CARREL_BIN", std::env::current_exe()?.with_file_name("carrel"));
    let output = node.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the Node benchmarks failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}
