//! The checks that run on the JavaScript SDK's npm packages.

use anyhow::Result;

use crate::tools::{Run, Tools};

const SDK: &str = "guest-sdk/js";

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

fn script(tools: &Tools, name: &str) -> Result<()> {
    tools.npm_packages(SDK)?;
    tools.command(SDK, "npm run --silent").arg(name).run()
}
