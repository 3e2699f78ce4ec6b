//! Tells the model the Git branch and which files have changed, whenever that is news. It saves the
//! tool call that most tasks start with.

use std::cell::RefCell;
use std::time::Duration;

use carrel_guest::event::{BeforeAgentStart, StartEdit};
use carrel_guest::{Context, CustomMessage, Result};

carrel_guest::extension! {
    activate: activate,
    capabilities: {
        "exec=git": "to run `git status`",
        "fs.read=.": "so that git can read the repository",
        "session.read": "to act just before each prompt",
        "context.edit": "to tell the model",
    },
}

/// More than this would crowd the model's context.
const MOST_LINES: usize = 40;

/// The prompt waits for it.
const PATIENCE: Duration = Duration::from_secs(10);

async fn activate(ctx: Context) -> Result {
    let told = RefCell::new(String::new());
    ctx.on(async move |_: BeforeAgentStart, ctx| {
        let git = ctx.program("git").args(["--no-optional-locks", "status", "--short", "--branch"]);
        let output = git.env("LC_ALL", "C").timeout(PATIENCE).output().await?;
        if String::from_utf8_lossy(&output.stderr).contains("not a git repository") {
            return Ok(None);
        }
        let status = shorten(&output.text()?);
        if told.replace(status.clone()) == status {
            return Ok(None);
        }
        let message = CustomMessage::new("git-context", format!("git status:\n{status}"));
        Ok(Some(StartEdit::new().message(message.hidden())))
    })?;
    Ok(())
}

fn shorten(status: &str) -> String {
    let shown = status.lines().take(MOST_LINES).collect::<Vec<_>>().join("\n");
    match status.lines().skip(MOST_LINES).count() {
        0 => shown,
        more => format!("{shown}\nand {more} more"),
    }
}
