//! `carrel remove`.

use std::process::ExitCode;

use anyhow::Result;

use crate::config::{self, Config};
use crate::selection::ConfigOption;
use crate::text::say;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  carrel remove gate")]
pub(crate) struct Arguments {
    /// Its name, as `carrel list` shows it
    name: String,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(Arguments { name, config }: Arguments) -> Result<ExitCode> {
    let path = Config::locate(config.path())?;
    config::remove(&path, &name)?;
    say(format!("Removed `{name}` from {}. Its file and its stored data remain.", path.display()));
    Ok(ExitCode::SUCCESS)
}
