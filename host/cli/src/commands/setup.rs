//! `carrel setup`.

use std::process::ExitCode;

use anyhow::Result;

use crate::setup;

const EXAMPLES: &str = "\
Examples:
  carrel setup pi           Sandbox every extension that Pi loads
  carrel setup pi --undo    Restore Pi's settings";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    agent: Agent,
}

#[derive(clap::Subcommand)]
enum Agent {
    /// Move every extension that Pi loads into the sandbox
    Pi(setup::pi::Arguments),
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments.agent {
        Agent::Pi(arguments) => setup::pi::run(arguments).await,
    }
}
