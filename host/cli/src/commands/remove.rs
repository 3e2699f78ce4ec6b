//! `carrel remove`.

use std::process::ExitCode;

use anyhow::Result;

use crate::adding;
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
    let old = Config::read(path.clone())?.require(&name)?.clone();
    config::remove(&path, &name)?;
    adding::release(&Config::read(path.clone())?, &old);
    let kept = if old.origin.is_some() {
        "stored data remains"
    } else {
        "file and its stored data remain"
    };
    say(format!("Removed `{name}` from {}. Its {kept}.", path.display()));
    Ok(ExitCode::SUCCESS)
}
