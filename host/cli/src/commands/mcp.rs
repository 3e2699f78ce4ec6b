//! `carrel mcp`.

use std::net::Ipv4Addr;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use carrel_server::Adapter;
use carrel_server::hooks::Dialect;
use serde_json::json;
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::selection::ExtensionArguments;
use crate::serving;
use crate::text::say;

const TOKEN_VARIABLE: &str = "CARREL_MCP_TOKEN";
/// Anyone on this machine can try tokens, as fast as they like.
const SHORTEST_TOKEN: usize = 16;

const EXAMPLES: &str = "\
Examples:
  carrel mcp                           The extensions that have been added, on standard input and output
  carrel mcp --no-config notes.py --allow tools.register
  carrel mcp --http 8765               Prints the address and the token, as one line of JSON

The token is $CARREL_MCP_TOKEN, or else a new one each time.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: ExtensionArguments,
    /// Listen on this port of 127.0.0.1, or with 0 on a free one
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// Also answer the hooks of this agent: claude, codex or gemini. `carrel setup` passes this
    #[arg(long, value_name = "AGENT", value_parser = dialect, conflicts_with = "http")]
    agent: Option<Dialect>,
}

fn dialect(name: &str) -> Result<Dialect, &'static str> {
    let found = Dialect::ALL.into_iter().find(|dialect| dialect.profile().name == name);
    found.ok_or("the agents that have hooks are claude, codex and gemini")
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Some(port) = arguments.http else {
        let adapter = Adapter::new(serving::setup(arguments.selection), arguments.agent);
        let (input, output) = (Box::pin(tokio::io::stdin()), tokio::io::stdout());
        serving::until_signalled(|stop| async move { adapter.serve(input, output, stop).await })
            .await?;
        return Ok(ExitCode::SUCCESS);
    };
    // Here a person is there to be told of a mistake, before any client is.
    arguments.selection.config()?;
    let chosen = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
    let token = chosen.clone().unwrap_or_else(|| Uuid::new_v4().simple().to_string());
    ensure!(
        token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{TOKEN_VARIABLE} must be at least {SHORTEST_TOKEN} ASCII characters, without spaces; or unset it"
    );
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener =
        listener.with_context(|| format!("cannot listen on port {port}; try another"))?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    let adapter = Adapter::new(serving::setup(arguments.selection), None);
    serving::until_signalled(|stop| async move {
        say(json!({"url": url, "token": chosen.is_none().then_some(&token)}));
        adapter.serve_http(listener, &token, stop).await
    })
    .await?;
    Ok(ExitCode::SUCCESS)
}
