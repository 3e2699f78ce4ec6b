//! The subcommands, one to a file. Each has its `Arguments` and an `async fn run`.

mod build;
mod completions;
mod new;
mod paths;
mod wit;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start an extension that has a gate, a tool, a command and a test
    New(new::Arguments),
    /// Build an extension's source into a component
    Build(build::Arguments),
    /// Show the contract between Carrel and an extension
    Wit(wit::Arguments),
    /// Print a script that completes these commands in a shell
    Completions(completions::Arguments),
    /// Show where Carrel keeps its configuration, cache and data
    Paths,
}

impl Command {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        match self {
            Command::New(arguments) => new::run(arguments).await,
            Command::Build(arguments) => build::run(arguments).await,
            Command::Wit(arguments) => wit::run(arguments).await,
            Command::Completions(arguments) => completions::run(arguments).await,
            Command::Paths => paths::run().await,
        }
    }
}

/// Prints a command's whole output. A reader such as `head` may stop early.
fn print(output: &[u8]) -> Result<ExitCode> {
    match io::stdout().write_all(output) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
