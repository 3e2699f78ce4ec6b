//! `carrel wit`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use carrel_build::bundle;

const EXAMPLES: &str = "\
Examples:
  carrel wit | less    Read the contract
  carrel wit wit       Write its files to ./wit, for a bindings generator";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The folder to write the files to [default: print them]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let Some(folder) = arguments.folder else {
        // The file that names the package is last by name, and must be first in one text.
        let mut files: Vec<_> = bundle::files("wit").collect();
        files.sort_by_key(|(name, _)| *name != "world.wit");
        return super::print(&files.iter().map(|file| file.1).collect::<Vec<_>>().join(&b'\n'));
    };
    for (name, content) in bundle::files("wit") {
        let path = folder.join(name);
        let differs = std::fs::read(&path).is_ok_and(|present| present != content);
        ensure!(!differs, "{} holds something else; remove it first", path.display());
    }
    bundle::write("wit", &folder)?;
    Ok(ExitCode::SUCCESS)
}
