//! The SDKs, the WIT and the project templates, which the binary carries.
//!
//! A part is a folder of the crate's `bundle/`, such as `python` or `templates/c`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{cache, sources};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundle.rs"));

/// The files of a part, with paths relative to it, in a fixed order.
pub fn files(part: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |(path, content)| {
        Some((path.strip_prefix(part)?.strip_prefix('/')?, *content))
    })
}

/// Changes whenever the part does.
pub fn digest(part: &str) -> String {
    cache::key(files(part).flat_map(|(path, content)| [path.as_bytes(), content]))
}

/// Gives a folder in the cache that holds the part.
pub(crate) fn unpack(part: &str) -> Result<PathBuf> {
    let folder = cache::folder("sdk")?.join(format!("{part}-{}", digest(part)));
    unpack_into(part, &folder)?;
    Ok(folder)
}

/// Makes `folder`, in the cache, hold the part. A file that has been damaged there is put right.
pub(crate) fn unpack_into(part: &str, folder: &Path) -> Result<()> {
    cache::folder_once(folder, |staging| write(part, staging))?;
    write(part, folder)
}

/// Writes a part into `folder`.
pub fn write(part: &str, folder: &Path) -> Result<()> {
    for (path, content) in files(part) {
        write_if_changed(&folder.join(path), content)?;
    }
    Ok(())
}

/// Makes the file and its folder. One that is already right keeps its time, by which Cargo and
/// `--watch` tell what has changed.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == content) {
        return Ok(());
    }
    let failed = || format!("cannot write {}", path.display());
    fs::create_dir_all(sources::folder_of(path)).with_context(failed)?;
    fs::write(path, content).with_context(failed)
}
