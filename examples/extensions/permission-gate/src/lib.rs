//! Asks before a risky shell command runs. With nobody to ask, it blocks the command.

use carrel_guest::event::{ToolCall, Verdict};
use carrel_guest::{Context, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: { "tools.gate": "to see shell commands", "ui": "to ask you about them" },
}

/// These catch a model's slips. They will not stop a command that is written to get past them.
const RISKY: &[&str] =
    &["sudo ", "rm -r", "rm -fr", "--force", "push -f", "reset --hard", "| sh ", "| bash "];

async fn activate(ctx: Context) -> Result {
    ctx.on(async |call: ToolCall, ctx| {
        let command = call.input["command"].as_str().unwrap_or_default();
        let words = command.split_whitespace().collect::<Vec<_>>().join(" ") + " ";
        let words = words.to_ascii_lowercase();
        if let Some(risk) = RISKY.iter().find(|risk| words.contains(*risk))
            && !ctx.confirm("Run this command?", command).await?
        {
            return Ok(Verdict::block(format!("`{}` needs the user's approval", risk.trim())));
        }
        Ok(Verdict::allow())
    })?;
    Ok(())
}
