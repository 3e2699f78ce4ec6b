//! `cargo xtask demo`: five example extensions, one recorded session, a thousand times at once.

use std::process::Stdio;

use anyhow::Result;

use crate::tools::{Run, Tools, WASM_TARGET};

const EXTENSIONS: [&str; 5] =
    ["permission_gate", "secret_redactor", "session_namer", "todo", "memory"];

/// Each extension gets only those of these that its manifest requests.
const GRANTS: [&str; 6] =
    ["tools.gate", "tools.register", "session.read", "session.write", "context.edit", "ui"];

/// `arguments` go to `carrel run`, after the demo's own.
pub(crate) fn run(tools: &Tools, arguments: &[String]) -> Result<()> {
    tools.wasm_target()?;
    let guests = tools.target.join("guests");
    let build = format!("cargo build --locked --release --target {WASM_TARGET} --target-dir");
    tools.command("examples/extensions", &build).arg(&guests).run()?;
    let carrel = tools.carrel()?;

    let built = guests.join(WASM_TARGET).join("release");
    let built = built.strip_prefix(&tools.root).unwrap_or(&built);
    let line = "run --no-config --replay examples/sessions/checkout.jsonl --sessions 1000";
    tools
        .program(carrel)
        .current_dir(&tools.root)
        .args(line.split(' '))
        .args(EXTENSIONS.map(|name| built.join(name).with_extension("wasm")))
        .args(GRANTS.map(|grant| format!("--allow={grant}")))
        .args(arguments)
        // Nothing is written outside the checkout, and with no input there is nobody to ask.
        .env("CARREL_CACHE_DIR", tools.target.join("demo/cache"))
        .env("CARREL_DATA_DIR", tools.target.join("demo/data"))
        .stdin(Stdio::null())
        .run()
}
