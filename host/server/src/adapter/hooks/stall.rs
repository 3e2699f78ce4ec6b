//! Keeping Codex from sending a request. Its hook before a request cannot refuse it, but Codex does wait.

use std::convert::Infallible;
use std::time::Duration;

use carrel_host::{Dialog, Level};
use rustix::process::{Signal, getppid, kill_process};

use crate::adapter::agent::HOST;
use crate::adapter::client::Client;
use crate::adapter::parent;

/// For Codex to print the reason, before it is interrupted.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// Never returns, so the hook lasts until the turn is interrupted. In `codex exec` nobody would do that, so
/// it gets the signal that Ctrl-C sends.
pub(super) async fn stall(client: &Client, reason: &str) -> Infallible {
    client.log(HOST, Level::Error, reason);
    if let Some(codex) =
        getppid().filter(|_| parent::has_argument("exec") || parent::has_argument("e"))
    {
        tokio::time::sleep(LAST_WORDS).await;
        kill_process(codex, Signal::INT).ok();
    } else {
        let title = format!("Codex now waits. Interrupt it with Esc.\n{reason}");
        client.ask_as_host(Dialog::choice(title, ["OK"])).await;
    }
    std::future::pending().await
}
