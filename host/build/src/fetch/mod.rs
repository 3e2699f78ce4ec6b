//! Fetching a package from npm, Git or an OCI registry, without running any of its code.

mod git;
mod npm;
mod oci;

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use carrel_system::folders;
use serde_json::json;
use tempfile::TempDir;

pub use self::npm::version_of;

/// Says what a folder holds. One without it was left by a fetch that was killed.
const LOCK_FILE: &str = "carrel-lock.json";

/// Nobody takes longer to answer whether a package is to be added.
const LONGEST_FETCH: Duration = Duration::from_secs(24 * 3600);

/// Where a package comes from, as in `npm:NAME@VERSION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    kind: Kind,
    place: String,
    /// A version, range, tag, branch, commit or digest, with the mark that comes before it.
    wanted: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Npm,
    Git,
    Oci,
}

/// A package in a folder of its own, which is removed again unless it is kept.
pub struct Fetched {
    folder: TempDir,
    origin: String,
    pub package: Package,
}

pub struct Package {
    /// What to build or load.
    pub source: PathBuf,
    /// Exactly what was fetched: a version, a commit or a digest.
    pub version: String,
    /// Why it may well not work in the sandbox.
    pub obstacles: Vec<String>,
    /// The same for its dependencies, whose scripts mostly do nothing that matters.
    pub notes: Vec<String>,
}

impl Kind {
    const ALL: [(Kind, &str); 3] = [(Kind::Npm, "npm:"), (Kind::Git, "git:"), (Kind::Oci, "oci:")];
}

impl Origin {
    /// `None` for text that does not begin like an origin.
    pub fn parse(text: &str) -> Option<Result<Origin>> {
        let (kind, rest) = Kind::ALL
            .iter()
            .find_map(|(kind, prefix)| Some((*kind, text.strip_prefix(prefix)?)))?;
        let split = match kind {
            Kind::Npm => npm::split(rest),
            // The scheme of `git://host/path` is its prefix too.
            Kind::Git => git::split(if rest.starts_with("//") { text } else { rest }),
            Kind::Oci => oci::split(rest.trim_start_matches("//")),
        };
        let origin = split.map(|(place, wanted)| Origin {
            kind,
            place: place.into(),
            wanted: wanted.into(),
        });
        Some(origin.with_context(|| format!("cannot fetch {text}")))
    }

    /// Whether both are of one package, in whatever version.
    pub fn is_like(&self, other: &Origin) -> bool {
        (self.kind, &self.place) == (other.kind, &other.place)
    }

    pub fn fetch(&self) -> Result<Fetched> {
        let packages = packages()?;
        folders::ensure_private(&packages)
            .with_context(|| format!("cannot keep packages in {}", packages.display()))?;
        sweep(&packages);
        let folder = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(packages)?;
        let wanted = self.wanted.get(1..);
        let package = match self.kind {
            Kind::Npm => npm::fetch(&self.place, wanted, folder.path()),
            Kind::Git => git::fetch(&self.place, wanted, folder.path()),
            Kind::Oci => oci::fetch(&self.place, wanted, folder.path()),
        };
        let package = package.with_context(|| format!("cannot fetch {self}"))?;
        Ok(Fetched { folder, origin: self.to_string(), package })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = Kind::ALL.iter().find(|(kind, _)| *kind == self.kind).map_or("", |it| it.1);
        write!(formatter, "{prefix}{}{}", self.place, self.wanted)
    }
}

impl Fetched {
    /// Keeps it if `record`, which makes the configuration refer to it, succeeds.
    pub fn keep(self, record: impl FnOnce() -> Result<()>) -> Result<()> {
        let lock = json!({"format": 1, "origin": self.origin, "version": self.package.version});
        fs::write(self.folder.path().join(LOCK_FILE), format!("{lock:#}\n"))?;
        record()?;
        drop(self.folder.keep());
        Ok(())
    }
}

/// Removes the package that `source` is in, if that is one which was fetched.
pub fn discard(source: &Path) {
    let Ok(packages) = packages() else { return };
    if let Some(folder) = source.ancestors().find(|folder| folder.parent() == Some(&packages)) {
        // What cannot be removed only takes up room.
        _ = fs::remove_dir_all(folder);
    }
}

fn packages() -> Result<PathBuf> {
    Ok(folders::data()?.join("packages"))
}

fn sweep(packages: &Path) {
    for folder in fs::read_dir(packages).into_iter().flatten().flatten() {
        let age = folder.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        if age > Some(LONGEST_FETCH) && !folder.path().join(LOCK_FILE).exists() {
            _ = fs::remove_dir_all(folder.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_split_before_its_version() {
        for (text, place, wanted) in [
            ("npm:pi-gate", "pi-gate", ""),
            ("npm:@ada/gate@^1.2", "@ada/gate", "@^1.2"),
            ("git:github.com/ada/gate@v1", "github.com/ada/gate", "@v1"),
            ("git:git@github.com:ada/gate.git", "git@github.com:ada/gate.git", ""),
            ("git:ssh://git@host/gate@fix/a", "ssh://git@host/gate", "@fix/a"),
            ("oci:localhost:5000/ada/gate", "localhost:5000/ada/gate", ""),
            ("oci:ghcr.io/ada/gate:1.0", "ghcr.io/ada/gate", ":1.0"),
            ("oci:ghcr.io/ada/gate@sha256:00", "ghcr.io/ada/gate", "@sha256:00"),
        ] {
            let origin = Origin::parse(text).unwrap().unwrap();
            assert_eq!((&*origin.place, &*origin.wanted), (place, wanted));
            assert_eq!(origin.to_string(), text);
        }
    }

    #[test]
    fn what_a_tool_would_take_for_an_option_or_a_command_is_refused() {
        for text in [
            "npm:--registry=x",
            "npm:gate@git+https://host/gate",
            "npm:../gate",
            "npm:",
            "git:--upload-pack=x",
            "git:ext::sh -c x",
            "git:host/gate@--orphan",
            "oci:gate",
            "oci:host.example/../gate",
        ] {
            assert!(Origin::parse(text).unwrap().is_err(), "{text}");
        }
    }
}
