//! Shell commands that the person runs.

use serde::Deserialize;
use serde_json::json;

use super::Shell;
use crate::bindings::host::calls;
use crate::context::to_json;
use crate::dispatch::{self, Key, json_callback};
use crate::{Context, Error, Result};

/// A command for the extension to run; see [`Shell::run_with`].
#[derive(Debug)]
#[non_exhaustive]
pub struct ShellJob {
    /// The command.
    pub command: String,
    /// The folder to run it in.
    pub cwd: String,
    /// How many seconds it may take.
    pub timeout: Option<f64>,
    ctx: Context,
}

impl ShellJob {
    /// Shows more of the command's output.
    pub fn write(&self, output: &str) -> Result {
        let progress = to_json(&json!({"output": output}))?;
        calls::report_progress(self.ctx.raw(), self.ctx.call_id(), &progress)
            .map_err(Error::refused)
    }
}

/// The first extension to take the person's command wins.
impl Shell {
    /// Leaves it to the agent.
    pub fn pass() -> Shell {
        Shell::default()
    }

    /// Says that it has been run, with this result.
    pub fn done(output: &str, exit_code: i32) -> Shell {
        let result = json!({
            "output": output, "exitCode": exit_code, "cancelled": false, "truncated": false,
        });
        Shell::default().with("result", result)
    }

    /// Has the agent call `run` once, with its output streamed. `run` gives the exit code, or `None`
    /// if the command was killed.
    pub fn run_with(
        run: impl AsyncFn(ShellJob, Context) -> Result<Option<i32>> + 'static,
    ) -> Shell {
        #[derive(Deserialize)]
        struct Payload {
            command: String,
            cwd: String,
            timeout: Option<f64>,
        }
        let hook = async move |Payload { command, cwd, timeout }, ctx: Context| {
            let exit_code = run(ShellJob { command, cwd, timeout, ctx: ctx.clone() }, ctx).await?;
            Ok(json!({"exitCode": exit_code}))
        };
        let id = dispatch::next_id();
        dispatch::insert(Key::Shell(id), json_callback("reading the command to run", hook));
        Shell::default().with("operations", json!({"id": id}))
    }
}
