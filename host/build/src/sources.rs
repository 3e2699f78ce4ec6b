//! Finding and reading an author's files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// Folders that hold what tools made or fetched.
const NOT_SOURCE: &[&str] = &["node_modules", "target", "__pycache__"];
/// Far more than any project has, and few enough that a loop of links ends quickly.
const DEEPEST: usize = 32;

/// The files under `folder` for which [`is_authored`] holds, sorted, as relative paths.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    walk(folder, &is_authored)
}

/// False for hidden files, editors' backups, virtual environments and what builds make.
pub(crate) fn is_authored(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let skipped = name.starts_with(['.', '#'])
        || name.ends_with('~')
        || name.ends_with(".wasm")
        || NOT_SOURCE.contains(&&*name)
        || path.join("pyvenv.cfg").exists();
    !skipped
}

/// The files under `folder` that are `wanted` and in wanted folders, sorted, as relative paths.
pub(crate) fn walk(folder: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    search(folder, &|path| Ok(wanted(path)))
}

/// As [`walk`], for files that go into a component. It fails at a link that leads out of `project`.
pub(crate) fn walk_within(
    project: &Path,
    folder: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    check_within(project, folder)?;
    search(folder, &|path| {
        let is_wanted = wanted(path);
        if is_wanted {
            check_within(project, path)?;
        }
        Ok(is_wanted)
    })
}

/// A project's link could put any file of the user's into a component, and so past the sandbox.
pub(crate) fn check_within(project: &Path, path: &Path) -> Result<()> {
    // What leads nowhere cannot be read either.
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    ensure!(
        real.starts_with(project.canonicalize()?),
        "{} is a link to {}, which is outside the project; put a copy in its place",
        path.display(),
        real.display(),
    );
    Ok(())
}

fn search(folder: &Path, wanted: &dyn Fn(&Path) -> Result<bool>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let here = folder.join(&relative);
        let depth = relative.components().count();
        ensure!(depth <= DEEPEST, "{} is nested too deeply; do its links loop?", here.display());
        let failed = || format!("cannot read {}", here.display());
        for entry in fs::read_dir(&here).with_context(failed)? {
            let entry = entry.with_context(failed)?;
            let path = entry.path();
            if !wanted(&path)? {
                continue;
            }
            if path.is_dir() {
                pending.push(relative.join(entry.file_name()));
            } else if path.is_file() {
                found.push(relative.join(entry.file_name()));
            }
        }
    }
    found.sort();
    Ok(found)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A text file that need not exist, without its byte order mark.
pub(crate) fn optional_text(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    let text = String::from_utf8(read(path)?)
        .with_context(|| format!("{} is not UTF-8; save it as that", path.display()))?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

/// The folder that holds a file, which for a bare name is the working one.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
