//! `carrel completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  carrel completions bash > ~/.local/share/bash-completion/completions/carrel
  carrel completions zsh > ~/.zfunc/_carrel
  carrel completions fish > ~/.config/fish/completions/carrel.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut crate::Cli::command(), "carrel", &mut script);
    super::print(&script)
}
