//! Which Pi the user runs. An extension is linked with that one, as it would be natively.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::bundle;

const VARIABLE: &str = "CARREL_PI";
pub(super) const PACKAGE: &str = "@earendil-works/pi-coding-agent";

pub(super) struct Pi {
    pub(super) folder: PathBuf,
    pub(super) version: String,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
}

impl Pi {
    /// The user's, if that is of another version than the one that the SDK installs.
    pub(super) fn in_use() -> Result<Option<Pi>> {
        Ok(Pi::found()?.filter(|pi| !is_the_sdks(&pi.version)))
    }

    /// The one that [`VARIABLE`] names, or else the `pi` on the `PATH`. Nothing of it is run.
    pub(super) fn found() -> Result<Option<Pi>> {
        let Some(folder) = env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
            return Ok(command().and_then(|command| command.ancestors().find_map(Pi::at)));
        };
        let pi = Pi::at(folder.as_ref()).with_context(|| {
            format!("{VARIABLE} must be the folder of the package {PACKAGE}, not {folder:?}")
        })?;
        Ok(Some(pi))
    }

    pub(super) fn is_installed() -> bool {
        command().is_some() || !matches!(Pi::found(), Ok(None))
    }

    fn at(folder: &Path) -> Option<Pi> {
        let folder = folder.canonicalize().ok()?;
        let package: Package =
            serde_json::from_slice(&fs::read(folder.join("package.json")).ok()?).ok()?;
        (package.name == PACKAGE).then_some(Pi { folder, version: package.version })
    }
}

fn command() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.find_map(|folder| folder.join("pi").canonicalize().ok())
}

fn is_the_sdks(version: &str) -> bool {
    let settings = bundle::files("js").find(|(name, _)| *name == "package.json");
    let settings = settings.and_then(|(_, json)| serde_json::from_slice(json).ok());
    settings.is_some_and(|settings: serde_json::Value| settings["dependencies"][PACKAGE] == version)
}
