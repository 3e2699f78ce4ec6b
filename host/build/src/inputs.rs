//! The files whose change calls for another build.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Language, javascript, project_of, sections, sources};

const SETTINGS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "manifest.json",
    "package.json",
    "pyproject.toml",
    "requirements.txt",
];

/// A project's code, settings and embedded files; or a file and the headers beside it. Other files
/// are left out, since the running extension may be what writes them.
pub fn files_of(source: &Path) -> Vec<PathBuf> {
    let source = project_of(source);
    let is_header = |path: &Path| sources::has_extension(path, "h");
    if !source.is_dir() {
        let folder = sources::has_extension(source, "c").then(|| sources::folder_of(source));
        let beside = folder.into_iter().flat_map(fs::read_dir).flatten().flatten();
        let headers = beside.map(|entry| entry.path()).filter(|path| is_header(path));
        return headers.chain([source.to_owned()]).collect();
    }
    let mut files = sources::list(source).unwrap_or_default();
    files.retain(|path| {
        Language::of_file(path).is_some()
            || is_header(path)
            || path.starts_with(sections::EMBEDDED)
            || SETTINGS.iter().any(|name| path.ends_with(name))
    });
    files.iter().map(|file| source.join(file)).collect()
}

/// The files that the current build of a JavaScript source read, if there is one.
pub fn imports_of(source: &Path) -> Vec<PathBuf> {
    javascript::files_read(source).unwrap_or_default()
}
