//! The checks of the npm packages: the JavaScript SDK, and the Node client with its bridge into Pi.

use std::process::Command;

use anyhow::Result;

use crate::tools::{Run, Tools};

const SDK: &str = "guest-sdk/js";
const CLIENT: &str = "host/node";
const PACKAGES: &str = "guest-sdk/js/compat/packages";
const NEWEST_PI: &str = "guest-sdk/js/compat/newest-pi";
const PI_PACKAGE: &str = "@earendil-works/pi-coding-agent";

pub(crate) fn biome(tools: &Tools) -> Result<()> {
    script(tools, "lint")
}

pub(crate) fn types(tools: &Tools) -> Result<()> {
    script(tools, "typecheck")
}

pub(crate) fn test(tools: &Tools) -> Result<()> {
    tools.carrel()?;
    tools.npm_packages(NEWEST_PI)?;
    script(tools, "test")
}

pub(crate) fn adoption(tools: &Tools) -> Result<()> {
    tools.carrel()?;
    script(tools, "adoption")
}

/// With no arguments: the examples, a few of them again in the newest Pi, and the published packages.
pub(crate) fn compat(tools: &Tools, arguments: &[String]) -> Result<()> {
    match arguments.split_first() {
        Some((first, names)) if first == "packages" => packages(tools, names),
        Some(_) => examples(tools)?.args(arguments).run(),
        None => {
            let in_own = examples(tools)?.run();
            tools.npm_packages(NEWEST_PI)?;
            let newest = tools.root.join(NEWEST_PI).join("node_modules").join(PI_PACKAGE);
            let in_newest = examples(tools)?.arg("--quick").env("CARREL_PI", newest).run();
            packages(tools, &[]).and(in_own).and(in_newest)
        }
    }
}

pub(crate) fn quick_compat(tools: &Tools) -> Result<()> {
    examples(tools)?.arg("--quick").run()
}

fn examples(tools: &Tools) -> Result<Command> {
    tools.carrel()?;
    tools.npm_packages(SDK)?;
    Ok(tools.command(SDK, "node compat/main.ts"))
}

fn packages(tools: &Tools, names: &[String]) -> Result<()> {
    tools.carrel()?;
    tools.npm_packages(SDK)?;
    tools.npm_packages(PACKAGES)?;
    tools.command(SDK, "node compat/packages/main.ts").args(names).run()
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
