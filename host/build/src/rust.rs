//! Building Rust, with the author's own Cargo.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::{bundle, cache, sections, sources, tools};

const TARGET: &str = "wasm32-wasip2";
const INSTALL_RUST: &str = "install Rust from https://rustup.rs";

/// Always runs Cargo, since only that knows what has changed.
pub(crate) fn component(source: &Path) -> Result<PathBuf> {
    let project = if source.is_dir() { source.to_owned() } else { wrapper_crate(source)? };
    let project = project.canonicalize()?;
    install_target(&project)?;

    let mut cargo = Command::new("cargo");
    cargo.current_dir(&project).args(["rustc", "--release", "--lib", "--target", TARGET]);
    cargo.args(["--quiet", "--message-format=json-render-diagnostics"]);
    if !source.is_dir() {
        cargo.arg("--target-dir").arg(cache::folder("rust/target")?);
    } else if !project.join("Cargo.lock").exists() {
        eprintln!("Building {}", source.display());
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags(&project)?);
    // Only for the extension's own crate, so that all projects can share their compiled dependencies.
    let own = if source.is_dir() {
        project.clone()
    } else {
        sources::folder_of(source).canonicalize()?
    };
    cargo.arg("--").arg(format!("--remap-path-prefix={}=", own.display()));
    let output = tools::run(&mut cargo, INSTALL_RUST)?;
    eprint!("{}", output.stderr);

    let built = output
        .stdout
        .lines()
        .filter_map(|line| serde_json::from_str::<CargoMessage>(line).ok())
        .filter(|message| message.manifest_path == project.join("Cargo.toml"))
        .flat_map(|message| message.filenames)
        .find(|file| sources::has_extension(file, "wasm"))
        .context("Cargo made no component; put `crate-type = [\"cdylib\"]` under `[lib]`")?;
    let mut component = sources::read(&built)?;
    sections::add_embedded(&mut component, &project)?;
    cache::component(&cache::key([&component]), || Ok(component))
}

/// The author's own flags for the compiler, and those that keep their machine's paths out of panics.
fn flags(project: &Path) -> Result<String> {
    let settings = cargo_config2::Config::load_with_cwd(project)?;
    let mut flags = settings.rustflags(TARGET)?.unwrap_or_default();
    // Of those that fit a path, the last counts.
    let places = [
        (std::env::home_dir(), "~"),
        (settings.rustup_home(), "rustup"),
        (settings.cargo_home().map(Path::to_owned), "cargo"),
        (Some(cache::folder("sdk")?), "carrel"),
    ];
    for (folder, name) in places {
        if let Some(folder) = folder.filter(|folder| folder.parent().is_some()) {
            flags.push(format!("--remap-path-prefix={}={name}", folder.display()));
        }
    }
    Ok(flags.encode()?)
}

#[derive(Deserialize)]
struct CargoMessage {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// Asks in the project's folder, which may choose the toolchain.
fn install_target(project: &Path) -> Result<()> {
    let mut rustc = Command::new("rustc");
    rustc.current_dir(project).args(["--print", "target-libdir", "--target", TARGET]);
    if Path::new(tools::run(&mut rustc, INSTALL_RUST)?.stdout.trim()).exists() {
        return Ok(());
    }
    eprintln!("Running `rustup target add {TARGET}` (once)");
    let mut rustup = Command::new("rustup");
    rustup.current_dir(project).args(["target", "add", TARGET]);
    if let Err(error) = tools::run(&mut rustup, INSTALL_RUST) {
        bail!("Rust's standard library for {TARGET} is missing, and adding it failed: {error:#}");
    }
    Ok(())
}

/// Makes a crate in the cache whose whole source is `file`, with the template's dependencies.
fn wrapper_crate(file: &Path) -> Result<PathBuf> {
    let file = file.canonicalize()?;
    let name = format!("extension-{}", cache::key([file.as_os_str().as_encoded_bytes()]));
    let project = cache::folder(&format!("rust/{name}"))?;
    let (_, template) = bundle::files("templates/rust")
        .find(|(path, _)| *path == "Cargo.toml")
        .context("the Rust template has no Cargo.toml")?;
    let mut manifest: toml_edit::DocumentMut = str::from_utf8(template)?.parse()?;
    let text = |path: &Path| path.to_str().map(toml_edit::value).context("its path is not UTF-8");
    manifest["package"]["name"] = toml_edit::value(name);
    manifest["lib"]["path"] = text(&file)?;
    manifest["dependencies"]["carrel-guest"]["path"] = text(&bundle::unpack("rust")?)?;
    bundle::write_if_changed(&project.join("Cargo.toml"), manifest.to_string().as_bytes())?;
    Ok(project)
}
