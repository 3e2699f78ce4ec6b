//! `cargo xtask fuzz`, and the lints of its targets.

use std::fs;

use anyhow::{Result, bail};

use crate::tools::{Run, Tools};

const FOLDER: &str = "tests/fuzz";

/// What libFuzzer needs in order to see coverage. The parsers have no unsafe code, so there is no
/// sanitizer, and a stable compiler will do.
const INSTRUMENTATION: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Runs one target. What it learns, and any input that fails, is kept under `target/fuzz`.
pub(crate) fn run(tools: &Tools, arguments: &[String]) -> Result<()> {
    let exists =
        |target: &str| tools.root.join(FOLDER).join(format!("targets/{target}.rs")).exists();
    let (target, seconds) = match arguments {
        [target] if exists(target) => (target, "300"),
        [target, seconds] if exists(target) => (target, seconds.as_str()),
        _ => bail!("name one of the targets in {FOLDER}/targets, and perhaps a number of seconds"),
    };
    let work = tools.target.join("fuzz");
    let corpus = work.join("corpus").join(target);
    fs::create_dir_all(&corpus)?;

    let mut inputs = vec![corpus, tools.root.join(FOLDER).join("seeds").join(target)];
    inputs.extend((target == "session").then(|| tools.root.join("examples/sessions")));
    // Naming the target platform keeps the instrumentation out of build scripts.
    tools
        .command(FOLDER, "cargo run --locked --release --target host-tuple --bin")
        .args([target, "--target-dir"])
        .arg(&work)
        .args(["--", "-timeout=10", &format!("-max_total_time={seconds}")])
        .arg(format!("-artifact_prefix={}/", work.display()))
        .args(inputs)
        .env("RUSTFLAGS", INSTRUMENTATION)
        .run()
}

/// Keeps the targets compiling as the parsers that they include change.
pub(crate) fn clippy(tools: &Tools) -> Result<()> {
    tools.rust_component("clippy", "clippy")?;
    let mut command =
        tools.command(FOLDER, "cargo clippy --locked --no-default-features --target-dir");
    command.arg(tools.target.join("fuzz")).args(["--", "-D", "warnings"]).run()
}
