//! The subcommands, one to a file. Each has its `Arguments` and an `async fn run`.

mod paths;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show where Carrel keeps its configuration, cache and data
    Paths,
}

impl Command {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        match self {
            Command::Paths => paths::run().await,
        }
    }
}
