//! `cargo xtask bench`: builds the guests and fetches the peers, then runs `tests/bench`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::tools::{Run, Tools};

const GUESTS: &str = "tests/bench/guests";
/// Extism's C library, which saves building a second Wasmtime.
const EXTISM: &str = "extism-sys==1.41.0";
/// Each Rust guest's package and target, and the name that the benchmarks know it by.
const RUST_GUESTS: &[(&str, &str, &str)] = &[
    ("bench-gate", "wasm32-wasip2", "rust"),
    ("bench-workload", "wasm32-wasip2", "workload"),
    ("bench-extism-gate", "wasm32-unknown-unknown", "extism"),
];

pub(crate) fn run(tools: &Tools, arguments: &[String]) -> Result<()> {
    let built = tools.target.join("bench");
    fs::create_dir_all(&built)?;
    tools.python()?;
    tools.npm_packages("host/node")?;
    // For the driver of Pi's terminal.
    tools.npm_packages("guest-sdk/js")?;
    tools
        .command(".", "cargo build --release --workspace --bin carrel --bin carrel-bench --locked")
        .run()?;
    let binary = |name: &str| {
        let mut command = tools.program(tools.target.join("release").join(name));
        command.env("CARREL_CACHE_DIR", tools.target.join("test-cache"));
        command
    };
    for (package, target, name) in RUST_GUESTS {
        tools.rust_target(target)?;
        let line =
            format!("cargo build --release --locked -p {package} --target {target} --target-dir");
        tools.command(GUESTS, &line).arg(tools.target.join("guests")).run()?;
        let component = format!("guests/{target}/release/{}.wasm", package.replace('-', "_"));
        fs::copy(tools.target.join(component), built.join(format!("{name}.wasm")))?;
    }
    for (source, name) in
        [("gate.ts", "typescript.wasm"), ("python", "python.wasm"), ("gate.go", "go.wasm")]
    {
        let source = tools.root.join(GUESTS).join(source);
        let mut build = binary("carrel");
        build.arg("build").arg(source).arg("-o").arg(built.join(name));
        build.stdout(std::io::stderr()).run()?;
    }
    if !built.join("extism.library").exists() {
        fs::copy(extism(tools, &built)?, built.join("extism.library"))?;
    }
    let mut bench = binary("carrel-bench");
    bench.arg("--built").arg(&built).arg("--root").arg(&tools.root).args(arguments).run()
}

fn extism(tools: &Tools, built: &Path) -> Result<PathBuf> {
    let line = format!(
        "python -m pip install --quiet --disable-pip-version-check --no-deps {EXTISM} --target"
    );
    tools.command(".", &line).arg(built.join("python")).run()?;
    for entry in fs::read_dir(built.join("python/extism_sys"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "so" || ending == "dylib") {
            return Ok(path);
        }
    }
    bail!("the Extism package has no library for this machine")
}
