//! A Python project's dependencies.
//!
//! pip chooses versions as it would for this machine, so none is held back for want of a pure wheel.
//! Their native code is left out. The SDK then refuses a package that cannot do without it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml_edit::DocumentMut;

use crate::{cache, sources, tools};

const NATIVE_ENDINGS: [&str; 4] = ["so", "dylib", "pyd", "dll"];

#[derive(Default)]
pub(super) struct Installed {
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
    /// A line `PACKAGE VERSION MODULE` for each native module.
    pub(super) native: String,
}

/// `folder` is where paths among the requirements start. `kept` are the packages that the project holds,
/// which can change while their names do not.
pub(super) fn install(requirements: &[String], folder: &Path, kept: &[&[u8]]) -> Result<Installed> {
    let mut installed = Installed::default();
    if requirements.is_empty() {
        return Ok(installed);
    }
    let list = requirements.join("\n");
    let key = cache::key([list.as_bytes()].iter().chain(kept));
    let place = cache::folder("python-packages")?.join(key);
    cache::folder_once(&place, |staging| {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &list)?;
        tools::pip_install(staging, |pip| {
            // The Python that will run them is newer than the one that runs pip may be.
            pip.args(["--ignore-requires-python", "--requirement"]).arg(file.path());
            pip.current_dir(folder);
        })
    })
    .context("cannot install its dependencies")?;
    // These two hold paths of this machine.
    let is_wanted = |path: &Path| path != place.join("bin") && !path.ends_with("direct_url.json");
    for path in sources::walk(&place, &is_wanted)? {
        if is_native(&path) {
            continue;
        }
        let content = sources::read(&place.join(&path))?;
        if path.ends_with("RECORD") {
            installed.native += &native_modules(&path, &String::from_utf8_lossy(&content));
        }
        installed.files.push((path, content));
    }
    Ok(installed)
}

fn is_native(path: &Path) -> bool {
    let is_versioned = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."));
    is_versioned || NATIVE_ENDINGS.iter().any(|ending| sources::has_extension(path, ending))
}

/// `record` lists a package's files, and is at `path` in its folder `NAME-VERSION.dist-info`.
fn native_modules(path: &Path, record: &str) -> String {
    let folder = path.parent().and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let package = folder.replace('-', " ").replace('_', "-");
    let files = record.lines().filter_map(|line| line.split(',').next());
    let modules = files.filter(|file| is_native(Path::new(file)) && !file.contains("libs/"));
    modules
        .filter_map(|file| file.split('.').next())
        .map(|module| format!("{package} {}\n", module.replace('/', ".")))
        .collect()
}

/// The lines of `requirements.txt`, which may be a lock file; or else what `pyproject.toml` lists.
pub(super) fn requirements(project: &Path) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if let Some(text) = sources::optional_text(&project.join("requirements.txt"))? {
        lines.extend(text.lines().map(|line| line.trim().to_owned()));
        lines.retain(|line| !line.is_empty() && !line.starts_with('#'));
    } else if let Some(text) = sources::optional_text(&project.join("pyproject.toml"))? {
        let document: DocumentMut = text.parse().context("pyproject.toml is not valid")?;
        if let Some(listed) = document.get("project").and_then(|table| table.get("dependencies")) {
            let wrong = "`dependencies` in pyproject.toml must be a list of strings";
            for dependency in listed.as_array().context(wrong)? {
                lines.push(dependency.as_str().context(wrong)?.to_owned());
            }
        }
    }
    for line in &lines {
        let name = line.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
        // Whatever has that name on PyPI is not ours.
        ensure!(
            !name.is_some_and(|name| name.eq_ignore_ascii_case("carrel")),
            "remove `{line}` from the dependencies: the build supplies the SDK"
        );
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requirements_of(files: &[(&str, &str)]) -> Result<Vec<String>> {
        let project = tempfile::tempdir()?;
        for (name, content) in files {
            fs::write(project.path().join(name), content)?;
        }
        requirements(project.path())
    }

    #[test]
    fn a_lock_file_wins_over_the_project_file_however_they_are_saved() {
        let project = ("pyproject.toml", "\u{feff}[project]\r\ndependencies = [\"idna\"]\r\n");
        let lock = ("requirements.txt", "\u{feff}# locked\r\n\r\nidna==3.10\r\n");
        assert_eq!(requirements_of(&[project]).unwrap(), ["idna"]);
        assert_eq!(requirements_of(&[project, lock]).unwrap(), ["idna==3.10"]);
    }

    #[test]
    fn the_sdk_is_never_looked_up_in_a_registry() {
        let error = requirements_of(&[("requirements.txt", "Carrel>=0.1")]).unwrap_err();
        assert!(error.to_string().contains("the build supplies the SDK"));
    }
}
