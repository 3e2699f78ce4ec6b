//! The subcommands, one to a file. Each has its `Arguments` and an `async fn run`.

mod add;
mod build;
mod completions;
mod doctor;
mod grant;
mod hook;
mod inspect;
mod list;
mod mcp;
mod new;
mod paths;
mod remove;
mod revoke;
mod run;
mod serve;
mod setup;
mod test;
mod update;
mod wit;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sandbox Pi's extensions, or give them to another agent, with one question
    Setup(setup::Arguments),
    /// Try extensions without a model, on typed lines or a recorded Pi session
    Run(run::Arguments),
    /// Start an extension that has a gate, a tool, a command and a test
    New(new::Arguments),
    /// Build an extension's source into a component
    Build(build::Arguments),
    /// Play an extension's scenario files, and compare the output
    Test(test::Arguments),
    /// Show what an extension is and what it asks for, running none of it
    Inspect(inspect::Arguments),
    /// Fetch or take an extension, grant what it needs, and pin its content
    Add(add::Arguments),
    /// Review the extensions' new versions, and accept them
    Update(update::Arguments),
    /// Allow an extension more
    Grant(grant::Arguments),
    /// Take a grant away, in running sessions too
    Revoke(revoke::Arguments),
    /// Show the extensions that have been added
    List(list::Arguments),
    /// Take an extension out of the configuration
    Remove(remove::Arguments),
    /// Host extensions for an agent in any language, over standard input and output
    Serve(serve::Arguments),
    /// Offer the extensions' tools to an MCP client
    Mcp(mcp::Arguments),
    /// Answer one of an agent's hooks. `carrel setup` has the agent run this
    Hook(hook::Arguments),
    /// Show the contract between Carrel and an extension
    Wit(wit::Arguments),
    /// Print a script that completes these commands in a shell
    Completions(completions::Arguments),
    /// Say what this machine enforces, and what is missing or stale
    Doctor(doctor::Arguments),
    /// Show where Carrel keeps its configuration, cache and data
    Paths,
}

impl Command {
    pub(crate) async fn run(self) -> Result<ExitCode> {
        match self {
            Command::Run(arguments) => run::run(arguments).await,
            Command::Inspect(arguments) => inspect::run(arguments).await,
            Command::Add(arguments) => add::run(arguments).await,
            Command::List(arguments) => list::run(arguments).await,
            Command::Remove(arguments) => remove::run(arguments).await,
            Command::New(arguments) => new::run(arguments).await,
            Command::Build(arguments) => build::run(arguments).await,
            Command::Serve(arguments) => serve::run(arguments).await,
            Command::Mcp(arguments) => mcp::run(arguments).await,
            Command::Hook(arguments) => Ok(arguments.run()),
            Command::Test(arguments) => test::run(arguments).await,
            Command::Wit(arguments) => wit::run(arguments).await,
            Command::Completions(arguments) => completions::run(arguments).await,
            Command::Setup(arguments) => setup::run(arguments).await,
            Command::Update(arguments) => update::run(arguments).await,
            Command::Grant(arguments) => grant::run(arguments).await,
            Command::Revoke(arguments) => revoke::run(arguments).await,
            Command::Doctor(arguments) => doctor::run(arguments).await,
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
