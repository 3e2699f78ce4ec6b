//! `carrel setup`.

use std::process::ExitCode;

use anyhow::Result;

use crate::setup;

#[derive(clap::Args)]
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
