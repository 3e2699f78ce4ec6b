//! `carrel serve`.

use std::process::ExitCode;

use anyhow::Result;

use crate::selection::ExtensionArguments;
use crate::serving;

const ABOUT: &str = "\
It speaks JSON-RPC 2.0, one message a line, and ends when its input does. Begin with:
  {\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"initialize\", \"params\": {\"protocol\": 1}}

Examples:
  carrel serve                                           The extensions that have been added
  carrel serve --no-config gate.wasm --allow tools.gate  Only this one";

#[derive(clap::Args)]
#[command(after_help = ABOUT)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: ExtensionArguments,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    serving::serve(arguments.selection).await?;
    Ok(ExitCode::SUCCESS)
}
