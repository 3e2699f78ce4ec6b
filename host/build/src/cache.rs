//! What builds keep between runs. Several processes may share it, and any may be killed.
//!
//! All of it is run sooner or later, so each folder must be the user's alone. Waiting for a lock
//! blocks, like the rest of a build, and nothing that is already whole takes one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use carrel_system::cache::touch;
use carrel_system::folders;
use sha2::{Digest, Sha256};

/// A file name that stands for these inputs, in this order.
pub fn key(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for input in inputs {
        hash.update((input.as_ref().len() as u64).to_le_bytes());
        hash.update(input);
    }
    format!("{:.32x}", hash.finalize())
}

/// Gives the cache's folder at the relative `path`, having made and checked each one on the way.
pub fn folder(path: &str) -> Result<PathBuf> {
    let mut folder = folders::cache()?;
    ensure_private(&folder)?;
    for name in path.split('/') {
        folder.push(name);
        ensure_private(&folder)?;
    }
    Ok(folder)
}

fn ensure_private(folder: &Path) -> Result<()> {
    folders::ensure_private(folder).map_err(|error| {
        anyhow!(
            "cannot keep builds in {}: {error}; remove it, or set CARREL_CACHE_DIR to a folder \
             that only you can write to",
            folder.display()
        )
    })
}

/// Has `fill` make the content of `folder`, unless that exists. It appears whole or not at all.
pub(crate) fn folder_once(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.is_dir() {
        touch(folder);
        return ensure_private(folder);
    }
    let _lock = lock(folder)?;
    if folder.is_dir() {
        return ensure_private(folder);
    }
    // The lock makes the name ours, and a fixed name lets the next run clear up after a killed one.
    let staging = folder.with_added_extension("partial");
    let _ = fs::remove_dir_all(&staging);
    ensure_private(&staging)?;
    fill(&staging)?;
    fs::rename(&staging, folder).with_context(|| format!("cannot make {}", folder.display()))
}

/// Gives the component stored under `key`, which `build` makes if it is missing or damaged.
pub(crate) fn component(key: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<PathBuf> {
    if let Some(path) = stored_component(key)? {
        return Ok(path);
    }
    let folder = folder("components")?;
    let path = folder.join(format!("{key}.wasm"));
    let _lock = lock(&path)?;
    if stored_component(key)?.is_none() {
        let built = match build() {
            Ok(built) => built,
            Err(error) => {
                remove_component(&path);
                return Err(error);
            }
        };
        replace(&path, &built)?;
        replace(&path.with_added_extension("sum"), checksum(key, &built).as_bytes())?;
    }
    Ok(path)
}

/// Gives the component stored under `key`, if it is still what the build made. A pin of source
/// says nothing of these bytes, so this is all that stands between damage and a run.
pub(crate) fn stored_component(key: &str) -> Result<Option<PathBuf>> {
    let path = folder("components")?.join(format!("{key}.wasm"));
    let is_intact = || -> io::Result<bool> {
        let sum = path.with_added_extension("sum");
        touch(&path);
        touch(&sum);
        let recorded = fs::read_to_string(sum)?;
        Ok(recorded == checksum(key, &fs::read(&path)?))
    };
    Ok(is_intact().unwrap_or(false).then_some(path))
}

/// It covers the name, so that one component cannot pass for another.
fn checksum(name: &str, component: &[u8]) -> String {
    key([name.as_bytes(), component])
}

/// Writes a file so that a reader sees the old content or the new.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let usual = fs::Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Keeps other processes from making `path`, until the result is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let lock = || -> io::Result<File> {
        let file = File::create(path.with_added_extension("lock"))?;
        file.lock()?;
        Ok(file)
    };
    lock().with_context(|| {
        format!("cannot write {}; set CARREL_CACHE_DIR to a folder that you can", path.display())
    })
}

/// What cannot be removed only takes up room.
fn remove_component(component: &Path) {
    let _ = fs::remove_file(component);
    let _ = fs::remove_file(component.with_added_extension("sum"));
    let _ = fs::remove_file(component.with_added_extension("lock"));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_tells_where_one_input_ends() {
        assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
    }

    #[test]
    fn a_folder_that_failed_halfway_is_made_again_and_then_kept() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join("tool-1.0");
        let failed = folder_once(&folder, |staging| {
            fs::write(staging.join("half"), "")?;
            anyhow::bail!("no network")
        });
        assert!(failed.is_err() && !folder.exists());

        folder_once(&folder, |staging| Ok(fs::write(staging.join("whole"), "")?)).unwrap();
        folder_once(&folder, |_| anyhow::bail!("made twice")).unwrap();
        assert!(folder.join("whole").exists() && !folder.join("half").exists());
    }
}
