//! The `carrel` command.

mod adding;
mod approved;
mod commands;
mod config;
mod console;
mod content;
mod granting;
mod loading;
mod play;
mod prompt;
mod recording;
mod review;
mod saved_text;
mod scenario;
mod selection;
mod serving;
mod setup;
mod text;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

const EXAMPLES: &str = "\
Examples:
  carrel setup pi                      Move all of Pi's extensions into the sandbox
  carrel setup claude                  Use them in Claude Code too; or codex, gemini, opencode
  carrel add npm:pi-mermaid            Review somebody's extension, and use it from now on
  carrel new gate --lang python        Start an extension, in rust, ts, python, go or c
  carrel test gate                     Build it, and play its scenarios
  carrel run gate --allow-all --watch  Try it, and reload it on each save

`carrel COMMAND --help` has more.";

/// Open files, children and requests of all sessions share the process's descriptors, and the usual
/// 1,024 or 256 are too few for that. macOS allows no more than this.
const WANTED_DESCRIPTORS: u64 = 10_240;

/// Runs, builds, tests and serves sandboxed extensions for coding agents.
#[derive(Parser)]
#[command(name = "carrel", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    // Ahead of the parser, so that help and completions know nothing of it.
    if std::env::args_os().nth(1).is_some_and(|word| word == loading::COMPILER_COMMAND) {
        return carrel_host::run_compiler();
    }
    let cli = Cli::parse();
    // It runs around every tool call, and has no use for the threads of a runtime.
    if let commands::Command::Hook(arguments) = cli.command {
        return arguments.run();
    }
    if let Ok(filter) = EnvFilter::try_from_env("CARREL_LOG") {
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    }
    run(cli).unwrap_or_else(|error| {
        eprintln!("error: {}", carrel_host::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    allow_more_descriptors();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        // With a handler, any write past `ulimit -f` fails instead of ending the process.
        let _too_large = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
        cli.command.run().await
    });
    // A read of standard input cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

fn allow_more_descriptors() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(WANTED_DESCRIPTORS, |most| most.min(WANTED_DESCRIPTORS));
    if current.is_some_and(|current| current < wanted) {
        // If it fails, whoever runs out is told to raise the limit.
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}
