//! The checks of `carrel serve`, the Node client and the bridge into Pi.

use anyhow::Result;

use crate::tools::{Run, Tools};

const PACKAGE: &str = "host/node";

pub(crate) fn types(tools: &Tools) -> Result<()> {
    tools.npm_packages(PACKAGE)?;
    tools.command(PACKAGE, "npm run --silent build -- --noEmit").run()?;
    tools.python()?;
    tools.command("examples/embedding/python", "mypy --strict --cache-dir=/dev/null embed.py").run()
}

pub(crate) fn test(tools: &Tools) -> Result<()> {
    tools.wasm_target()?;
    tools.carrel()?;
    tools.npm_packages(PACKAGE)?;
    tools.command(PACKAGE, "npm test --silent").run()
}
