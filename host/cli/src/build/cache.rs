//! What builds keep between runs. Several processes may share it, and any may be killed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use carrel_host::folders;
use sha2::{Digest, Sha256};

/// A Python component is 20 MB, and `--watch` makes one for each save.
const COMPONENTS_KEPT: usize = 32;
/// A component used this recently may be about to be loaded by another process.
const IN_USE: Duration = Duration::from_secs(600);

/// A file name that stands for these inputs, in this order.
pub(crate) fn key(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Sha256::new();
    for input in inputs {
        hash.update((input.as_ref().len() as u64).to_le_bytes());
        hash.update(input);
    }
    format!("{:.32x}", hash.finalize())
}

/// Has `fill` make the content of `folder`, unless that exists. It appears whole or not at all.
pub(crate) fn folder_once(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let _lock = lock(folder)?;
    if folder.is_dir() {
        return Ok(());
    }
    // The lock makes the name ours, and a fixed name lets the next run clear up after a killed one.
    let staging = folder.with_added_extension("partial");
    let _ = fs::remove_dir_all(&staging);
    fs::create_dir(&staging).with_context(|| format!("cannot make {}", staging.display()))?;
    fill(&staging)?;
    fs::rename(&staging, folder).with_context(|| format!("cannot make {}", folder.display()))
}

/// Gives the component stored under `key`, which `build` makes if there is none.
pub(super) fn component(key: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<PathBuf> {
    let folder = folders::cache()?.join("components");
    let path = folder.join(format!("{key}.wasm"));
    let _lock = lock(&path)?;
    if File::open(&path).and_then(|file| file.set_modified(SystemTime::now())).is_err() {
        let built = build().inspect_err(|_| forget(&path))?;
        replace(&path, &built)?;
        prune(&folder);
    }
    Ok(path)
}

/// Writes a file so that a reader sees the old content or the new.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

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
pub(super) fn lock(path: &Path) -> Result<File> {
    let lock = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::create(path.with_added_extension("lock"))?;
        file.lock().map(|()| file)
    };
    lock().with_context(|| {
        format!("cannot write {}; set CARREL_CACHE_DIR to a folder that you can", path.display())
    })
}

fn prune(folder: &Path) {
    let mut components: Vec<(Duration, PathBuf)> = (fs::read_dir(folder).into_iter().flatten())
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "wasm"))
        .filter_map(|path| Some((path.metadata().ok()?.modified().ok()?.elapsed().ok()?, path)))
        .collect();
    components.sort();
    let surplus = components.iter().skip(COMPONENTS_KEPT);
    surplus.filter(|(age, _)| *age > IN_USE).for_each(|(_, path)| forget(path));
}

/// What cannot be removed only takes up room.
fn forget(component: &Path) {
    let _ = fs::remove_file(component);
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
