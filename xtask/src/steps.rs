//! What `cargo xtask test` does. To add a check, add a row to [`STEPS`].

use std::time::Instant;

use anyhow::{Result, bail};

use crate::javascript::{self, bridge_types};
use crate::languages;
use crate::tools::{Run, Tools};

/// A step asks [`Tools`] for whatever it needs, so that it also works when run alone.
type Step = (&'static str, &'static str, fn(&Tools) -> Result<()>);

/// Quick steps come first, so that a slip shows early.
const STEPS: &[Step] = &[
    ("rustfmt", "formatting of every Rust workspace", rustfmt),
    ("ruff", "formatting and lints of all Python", ruff),
    ("mypy", "types of the Python SDK and the Python client", languages::mypy),
    ("clang-format", "formatting of all C", languages::clang),
    ("biome", "formatting and lints of all JavaScript and TypeScript", javascript::biome),
    ("tsc", "types of the JavaScript SDK", javascript::types),
    ("bridge-types", "types of the Node client, the bridge and embed.py", bridge_types),
    ("generated", "that no generated file is out of date", generated),
    ("go", "formatting and lints of all Go", languages::go),
    ("rust", "tests of the library and the command, with real guests", rust),
    ("rust-sdk", "unit tests, documentation and lints of the Rust SDK and its guests", rust_sdk),
    ("python-client", "tests of the Python client, with real guests", languages::python_client),
    ("javascript", "tests of the JavaScript SDK and its Node layer", javascript::test),
    ("compat", "a few of Pi's extensions, in Pi and in Carrel", javascript::quick_compat),
    ("bridge", "tests of `carrel serve`, its clients and the bridge, with Pi", javascript::bridge),
    ("adapters", "tests of `carrel mcp`, hooks and setup, with no agent", crate::agents::adapters),
    ("clippy", "lints of the host's workspace", clippy),
    ("macos", "types of the command as it is built for macOS, which is not run", macos),
    ("fuzz-targets", "lints of the fuzz targets, which are not run", crate::fuzz::clippy),
];

/// Folders that hold a Cargo workspace.
const RUST_WORKSPACES: &[&str] = &[
    ".",
    "guest-sdk/rust",
    "examples/extensions",
    "tests/guests",
    "tests/bench/guests",
    "tests/fuzz",
];

fn rustfmt(tools: &Tools) -> Result<()> {
    tools.rust_component("rustfmt", "fmt")?;
    for folder in RUST_WORKSPACES {
        tools.command(folder, "cargo fmt --all --check").run()?;
    }
    Ok(())
}

fn ruff(tools: &Tools) -> Result<()> {
    tools.python()?;
    tools.command(".", "ruff format --check .").run()?;
    tools.command(".", "ruff check .").run()
}

pub(crate) fn generate(tools: &Tools, arguments: &[String]) -> Result<()> {
    tools.rust_component("rustfmt", "fmt")?;
    tools.python()?;
    tools.npm_packages("guest-sdk/js")?;
    let generator = tools.carrel()?.with_file_name("carrel-generate");
    tools.program(generator).current_dir(&tools.root).args(arguments).run()
}

fn generated(tools: &Tools) -> Result<()> {
    generate(tools, &["--check".to_owned()])
}

fn rust(tools: &Tools) -> Result<()> {
    tools.wasm_target()?;
    tools.node()?;
    tools.python()?;
    tools.ripgrep()?;
    tools.carrel()?;
    tools.command(".", "cargo test --workspace --locked --no-fail-fast").run()
}

/// These run natively. The step `rust` runs the guests in the host.
fn rust_sdk(tools: &Tools) -> Result<()> {
    tools.rust_component("clippy", "clippy")?;
    let shared = "--locked --target-dir ../../target/guests";
    tools.command("guest-sdk/rust", &format!("cargo test {shared}")).run()?;
    tools.command("tests/guests", &format!("cargo test {shared} --package guide")).run()?;
    for folder in ["guest-sdk/rust", "examples/extensions", "tests/guests"] {
        let clippy = format!("cargo clippy {shared} --all-targets -- -D warnings");
        tools.command(folder, &clippy).run()?;
    }
    let clippy = "cargo clippy --locked --target-dir ../../../target/guests -- -D warnings";
    tools.command("tests/bench/guests", clippy).run()
}

fn clippy(tools: &Tools) -> Result<()> {
    tools.rust_component("clippy", "clippy")?;
    tools.command(".", "cargo clippy --workspace --all-targets --locked -- -D warnings").run()
}

fn macos(tools: &Tools) -> Result<()> {
    const TARGET: &str = "aarch64-apple-darwin";
    tools.rust_target(TARGET)?;
    let mut check = tools.command(".", "cargo check --package carrel-cli --locked --target");
    // Nothing is linked, so the C that build scripts compile need not exist.
    for tool in ["CC", "AR"] {
        check.env(format!("{tool}_{}", TARGET.replace('-', "_")), "true");
    }
    check.arg(TARGET).run()
}

pub(crate) fn list() {
    for (name, purpose, _) in STEPS {
        println!("{name:<16}{purpose}");
    }
}

/// Runs the steps named, or all of them. One that fails does not stop the rest.
pub(crate) fn run(tools: &Tools, names: &[String]) -> Result<()> {
    if let Some(unknown) = names.iter().find(|name| STEPS.iter().all(|step| step.0 != *name)) {
        bail!("there is no step `{unknown}`; `cargo xtask steps` lists them");
    }
    let chosen = |step: &&Step| names.is_empty() || names.iter().any(|name| name == step.0);
    let mut summary = String::new();
    let mut failed = Vec::new();
    for (name, purpose, step) in STEPS.iter().filter(chosen) {
        eprintln!("\n== {name}: {purpose}");
        let start = Instant::now();
        let outcome = step(tools);
        if let Err(error) = &outcome {
            eprintln!("error: {error:#}");
            failed.push(*name);
        }
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        summary += &format!("\n{name:<16}{verdict:<8}{:>5} s", start.elapsed().as_secs());
    }
    eprintln!("{summary}");
    if !failed.is_empty() {
        bail!("some steps failed; run them alone with `cargo xtask test {}`", failed.join(" "));
    }
    Ok(())
}
