//! The checks of the npm packages: the JavaScript SDK, and the Node client with its bridge into Pi.

use anyhow::Result;

use crate::tools::{Run, Tools};

const SDK: &str = "guest-sdk/js";
const CLIENT: &str = "host/node";

pub(crate) fn biome(tools: &Tools) -> Result<()> {
    script(tools, "lint")
}

pub(crate) fn types(tools: &Tools) -> Result<()> {
    script(tools, "typecheck")
}

pub(crate) fn test(tools: &Tools) -> Result<()> {
    tools.carrel()?;
    script(tools, "test")
}

pub(crate) fn compat(tools: &Tools, arguments: &[String]) -> Result<()> {
    tools.carrel()?;
    tools.npm_packages(SDK)?;
    tools.command(SDK, "node compat/main.ts").args(arguments).run()
}

pub(crate) fn quick_compat(tools: &Tools) -> Result<()> {
    compat(tools, &["--quick".to_owned()])
}

pub(crate) fn bridge_types(tools: &Tools) -> Result<()> {
    tools.npm_packages(CLIENT)?;
    tools.command(CLIENT, "npm run --silent build -- --noEmit").run()?;
    tools.python()?;
    tools.command("examples/embedding/python", "mypy --strict --cache-dir=/dev/null embed.py").run()
}

pub(crate) fn bridge(tools: &Tools) -> Result<()> {
    tools.wasm_target()?;
    tools.carrel()?;
    tools.npm_packages(CLIENT)?;
    tools.command(CLIENT, "npm test --silent").run()
}

fn script(tools: &Tools, name: &str) -> Result<()> {
    tools.npm_packages(SDK)?;
    tools.command(SDK, "npm run --silent").arg(name).run()
}
