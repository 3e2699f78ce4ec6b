//! `carrel setup`.

use std::process::ExitCode;

use anyhow::Result;

use crate::setup::{self, agents};

const EXAMPLES: &str = "\
Examples:
  carrel setup pi           Sandbox every extension that Pi loads
  carrel setup pi --undo    Restore Pi's settings
  carrel setup claude       Run the extensions that have been added in Claude Code";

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
    /// Run your extensions in Claude Code
    Claude(agents::Arguments),
    /// Run your extensions in Codex
    Codex(agents::Arguments),
    /// Run your extensions in Gemini CLI
    Gemini(agents::Arguments),
    /// Run your extensions in OpenCode
    Opencode(agents::Arguments),
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments.agent {
        Agent::Pi(arguments) => setup::pi::run(arguments).await,
        Agent::Claude(arguments) => agents::CLAUDE.run(arguments).await,
        Agent::Codex(arguments) => agents::CODEX.run(arguments).await,
        Agent::Gemini(arguments) => agents::GEMINI.run(arguments).await,
        Agent::Opencode(arguments) => agents::OPENCODE.run(arguments).await,
    }
}
