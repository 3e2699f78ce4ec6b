//! The bridge as a Pi package in the data folder, written from the copy in this program.
//!
//! Each version has a folder of its own, and the package.json that names one is replaced in one step. So Pi
//! never loads half of each.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use carrel_build::{bundle, cache};
use carrel_host::folders;
use serde_json::{Value, json};

use crate::config::Config;

const PART: &str = "bridge";

pub(crate) fn folder() -> Result<PathBuf> {
    Ok(folders::data()?.join("pi-bridge"))
}

/// Whether it is installed just as this program would install it.
pub(crate) fn is_current(config: &Config) -> Result<bool> {
    let folder = folder()?;
    let version = folder.join(bundle::digest(PART));
    let holds = |file: &Path, content: &[u8]| fs::read(file).is_ok_and(|found| found == content);
    Ok(holds(&folder.join("package.json"), package().to_string().as_bytes())
        && holds(&version.join("installed.json"), origin(config)?.to_string().as_bytes())
        && bundle::files(PART).all(|(name, content)| holds(&version.join(name), content)))
}

pub(super) fn install(config: &Config) -> Result<()> {
    let folder = folder()?;
    folders::ensure_private(&folder)
        .with_context(|| format!("cannot install the bridge in {}", folder.display()))?;
    let version = folder.join(bundle::digest(PART));
    bundle::write(PART, &version)?;
    cache::replace(&version.join("installed.json"), origin(config)?.to_string().as_bytes())?;
    cache::replace(&folder.join("package.json"), package().to_string().as_bytes())?;
    for earlier in fs::read_dir(&folder)?.flatten().map(|entry| entry.path()) {
        if earlier.is_dir() && earlier != version {
            _ = fs::remove_dir_all(earlier);
        }
    }
    Ok(())
}

fn package() -> Value {
    let entry = format!("./{}/src/pi/carrel.ts", bundle::digest(PART));
    let version = env!("CARGO_PKG_VERSION");
    json!({"name": "@carrel/host", "version": version, "type": "module", "pi": {"extensions": [entry]}})
}

/// What the bridge runs, so that Pi finds it however Pi is started.
fn origin(config: &Config) -> Result<Value> {
    let binary = std::env::current_exe().context("cannot find the `carrel` program itself")?;
    let is_usual = std::env::home_dir()
        .is_some_and(|home| config.path == home.join(".config/carrel/carrel.toml"));
    let config = (!is_usual && config.path.exists()).then(|| config.path.to_string_lossy());
    Ok(json!({"binary": binary.to_string_lossy(), "config": config}))
}
