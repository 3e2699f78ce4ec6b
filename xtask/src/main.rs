//! Development commands. Each installs what it needs under `target/tools`.

mod agents;
mod bench;
mod demo;
mod dist;
mod fuzz;
mod install;
mod javascript;
mod languages;
mod steps;
mod tools;

use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::tools::Tools;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo            build the examples, and replay a recorded session through them 1,000 times at once
  fuzz TARGET [S] fuzz one parser for S seconds, 300 by default
  generate        rewrite the files that follow from the schemas and the WIT; with --check, name
                  those that are out of date
  test [STEP]...  set up, then run every formatter, linter and test, or only the named steps
  steps           list the steps of `test`
  compat          compare Pi's examples and published packages, in Pi and in Carrel; or only the
                  examples named, --quick, or `packages [NAME]...`; --update-docs rewrites the table
  adoption        test `carrel setup pi`, `add` and `update`, with Pi and loopback registries
  agents [WORDS]  install Claude Code, Codex, Gemini CLI and OpenCode, and test Carrel in each, and
                  with the MCP conformance suite; or only the tests whose names have WORDS
  dist [TAG]      make the archive for this system, the npm package and the wheel, in target/dist
  install-check   install the last commit from git, from its packages and from a release's files,
                  and try each language, `carrel setup pi` and the Node and Python clients;
                  with --debug, without optimising
  bench [PART]... measure Carrel and its peers; with --json, or --chart FILE";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (command, rest) = arguments.split_first().map_or(("help", &[][..]), |(a, b)| (a, b));
    let tools = Tools::new();
    match command {
        "test" => steps::run(&tools, rest)?,
        "generate" => steps::generate(&tools, rest)?,
        "compat" => javascript::compat(&tools, rest)?,
        "adoption" => javascript::adoption(&tools)?,
        "agents" => agents::real(&tools, rest)?,
        "demo" => demo::run(&tools, rest)?,
        "dist" => dist::run(&tools, rest)?,
        "fuzz" => fuzz::run(&tools, rest)?,
        "bench" => bench::run(&tools, rest)?,
        "steps" => steps::list(),
        "install-check" => install::run(&tools, rest)?,
        "help" | "--help" | "-h" => println!("{USAGE}"),
        other => bail!("there is no command `{other}`\n\n{USAGE}"),
    }
    Ok(())
}
