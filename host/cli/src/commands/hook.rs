//! `carrel hook`.
//!
//! An agent goes ahead when a hook fails in the usual ways, or takes too long. So every failure here is the
//! one kind that blocks, status 2 with a reason, and it comes before the agent's patience ends.

use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use carrel_host::{printable, surrogates};
use carrel_server::hooks::{Dialect, socket};
use serde_json::Value;

/// It is, unless the input shows otherwise. At the end of a run, status 2 would keep the model going.
static IS_GUARD: AtomicBool = AtomicBool::new(true);

const ABOUT: &str = "\
It reads the hook's JSON, passes it to the `carrel mcp --agent AGENT` that the same agent has started, and
prints the answer. If anything fails, it exits with status 2 and a reason, which blocks.

Examples:
  carrel hook gemini --process $PPID";

#[derive(clap::Args)]
#[command(after_help = ABOUT)]
pub(crate) struct Arguments {
    /// The agent. Claude Code and Codex call `carrel mcp` themselves
    #[arg(value_parser = ["gemini"])]
    agent: String,
    /// The agent's process, which is $PPID in the hook's shell [default: this one's parent]
    #[arg(long, value_name = "ID")]
    process: Option<u32>,
    /// Block after this long. It must be less than the agent's own time-out
    #[arg(long, value_name = "SECONDS", default_value_t = socket::DEADLINE.as_secs())]
    timeout: u64,
}

impl Arguments {
    pub(crate) fn run(self) -> ExitCode {
        let seconds = self.timeout;
        thread::spawn(move || {
            thread::sleep(Duration::from_secs(seconds));
            process::exit(fail(&format!("there was no answer within {seconds} s")).into());
        });
        match self.answer() {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => fail(&format!("{error:#}")).into(),
        }
    }

    fn answer(&self) -> Result<()> {
        let text = io::read_to_string(io::stdin()).context("cannot read the hook's input")?;
        let input: Value =
            serde_json::from_str(&surrogates::encode(text.trim_start_matches('\u{feff}')))
                .context("the hook's input is not JSON")?;
        IS_GUARD.store(Dialect::Gemini.hook(&input).is_none_or(|hook| hook.is_guard()), SeqCst);
        let agent = self.process.unwrap_or_else(std::os::unix::process::parent_id);
        let mut output = io::stdout();
        output.write_all(socket::ask(agent, input)?.as_bytes())?;
        Ok(output.flush()?)
    }
}

/// Says why, and gives the status to exit with.
fn fail(cause: &str) -> u8 {
    let (label, status) =
        if IS_GUARD.load(SeqCst) { ("Blocked by Carrel", 2) } else { ("Carrel", 1) };
    writeln!(io::stderr(), "{label}: {}", printable(cause)).ok();
    status
}
