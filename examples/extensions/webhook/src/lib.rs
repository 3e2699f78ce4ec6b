//! Posts to a chat webhook when a long run ends, so that you can walk away from it. The body is
//! `{"text": ...}`, which Slack, Mattermost and Google Chat take. It sends none of the conversation.
//!
//! ```text
//! carrel run webhook.wasm --allow net=hooks.slack.com --flag webhook=https://hooks.slack.com/...
//! ```

use std::cell::Cell;
use std::time::{Duration, Instant};

use carrel_guest::event::{AgentSettled, AgentStart};
use carrel_guest::{Context, Result, json};

carrel_guest::extension! {
    activate: activate,
    capabilities: { "net": "to reach your webhook; grant only its host" },
}

/// The end of the turn waits for it.
const PATIENCE: Duration = Duration::from_secs(10);

thread_local! {
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
}

async fn activate(ctx: Context) -> Result {
    let url = ctx.flag("webhook", "The URL to post to", None::<String>)?;
    let after =
        ctx.flag("webhook-after", "Post after runs of this many seconds", "60".to_owned())?;

    ctx.on(async |_: AgentStart, _| {
        // A run that is retried starts more than once.
        STARTED.set(STARTED.get().or(Some(Instant::now())));
        Ok(())
    })?;
    ctx.on(async move |settled: AgentSettled, ctx| {
        let (Some(started), Some(url)) = (STARTED.take(), url.get()?) else { return Ok(()) };
        let after = after.get()?.parse().map_err(|_| "`webhook-after` must be a whole number")?;
        let seconds = started.elapsed().as_secs();
        // Whoever aborted a run is there to see it.
        if seconds < after || settled.aborted {
            return Ok(());
        }
        let cwd = ctx.session()?.cwd;
        let project = cwd.file_name().unwrap_or_default().display();
        let text = format!("The agent in {project} finished after {seconds} s.");
        let request = ctx.request("POST", &url).json(json!({"text": text})).timeout(PATIENCE);
        request.send().await?.error_for_status().map(drop)
    })?;
    Ok(())
}
