//! `carrel build`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use carrel_build::{self as build, Part, Trust};
use carrel_system::cache;

use crate::config::Config;

const EXAMPLES: &str = "\
Examples:
  carrel build                         The project in this folder
  carrel build gate.py -o gate.wasm    One file

Building anything but TypeScript can run the author's code outside the sandbox. Tools that are missing
are installed into the cache, which `carrel paths` shows.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A project's folder, a source file, or a core .wasm module made from the WIT
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Where to write the component [default: NAME.wasm, in the folder or beside the file]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(crate) async fn run(Arguments { path, output }: Arguments) -> Result<ExitCode> {
    let is_module = path.is_file() && path.extension().is_some_and(|ending| ending == "wasm");
    let output = match output {
        Some(output) => output,
        None if is_module => path.with_extension("component.wasm"),
        None => default_output(build::project_of(&path))?,
    };
    ensure!(!output.is_dir(), "{} is a folder; give -o the name of a file", output.display());
    let overwrites_source = output.canonicalize().is_ok_and(|real| {
        build::is_source(&real) || path.canonicalize().is_ok_and(|input| input == real)
    });
    ensure!(!overwrites_source, "{} is source; give -o another name", output.display());

    let built = tokio::task::spawn_blocking(move || match is_module {
        true => build::from_module(&path),
        false => {
            let built = build::component(&path, Trust::MayRunCode, &Part::default())?;
            build::warn(&built.warnings);
            Ok(built.path)
        }
    });
    let component = fs::read(built.await??)?;
    build::cache::replace(&output, &component)?;
    // No host is made here, which would otherwise do it.
    let most = Config::load(None).ok().and_then(|config| config.cache_size);
    cache::trim(&carrel_host::folders::cache()?, most.unwrap_or(cache::DEFAULT_SIZE));
    println!("Built {} ({})", output.display(), indicatif::HumanBytes(component.len() as u64));
    Ok(ExitCode::SUCCESS)
}

fn default_output(source: &Path) -> Result<PathBuf> {
    if !source.is_dir() {
        return Ok(source.with_extension("wasm"));
    }
    let real = source.canonicalize()?;
    let name = real.file_name().context("this folder has no name; give one with -o")?;
    Ok(source.join(name).with_added_extension("wasm"))
}
