//! An extension's private folder, and its quota.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};

use super::spot::{Area, Spot};
use super::tree::walk;
use crate::limits::Limit;
use crate::refusal::Refusal;
use crate::system::System;
use crate::system::errors::failure;

/// The version of the layout below the storage root.
const LAYOUT: &str = "v1";

/// What a new file or folder is taken to cost in a granted folder: one block.
const ENTRY_COST: u64 = 4096;

/// The folders in use. It is for the whole process so that all sessions, reloads and hosts that
/// share a folder share its quota.
static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Storage>>> = Mutex::new(BTreeMap::new());

pub(super) struct Storage {
    path: PathBuf,
    /// `None` until it has been measured. The lock is held for the whole of each change.
    usage: Mutex<Option<Usage>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    bytes: u64,
    entries: u64,
}

impl Storage {
    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        if in_use.get(&self.path).is_some_and(|storage| storage.strong_count() == 0) {
            in_use.remove(&self.path);
        }
    }
}

/// The accounts for one change to the disk.
pub(super) struct Ledger<'a> {
    system: &'a System,
    private: Option<(&'a Arc<Storage>, MutexGuard<'a, Option<Usage>>)>,
}

impl System {
    pub(super) fn storage(&self, subject: &str) -> Result<Arc<Storage>, Refusal> {
        if let Some(storage) = self.files.storage.get() {
            return Ok(Arc::clone(storage));
        }
        let root = self.config.storage_root.as_ref().ok_or_else(|| {
            Refusal::Unsupported("this host was given no folder for extensions' storage".to_owned())
        })?;
        let namespace =
            self.workplace.namespace.as_deref().map_or("default".to_owned(), folder_name);
        let path = root.join(LAYOUT).join(namespace).join(folder_name(&self.config.extension_name));
        let effect = self.lifetime.enter()?;
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path);
        drop(effect);
        let path =
            made.and_then(|()| path.canonicalize()).map_err(|error| failure(error, subject))?;

        let mut in_use = IN_USE.lock();
        let storage = in_use.get(&path).and_then(Weak::upgrade);
        let storage = storage
            .unwrap_or_else(|| Arc::new(Storage { path: path.clone(), usage: Mutex::new(None) }));
        in_use.insert(path, Arc::downgrade(&storage));
        drop(in_use);
        Ok(Arc::clone(self.files.storage.get_or_init(|| storage)))
    }

    pub(super) fn ledger<'a>(&'a self, spot: &'a Spot) -> Ledger<'a> {
        let private = match &spot.area {
            Area::Private(storage, _) => Some((storage, storage.usage.lock())),
            Area::Granted(_) => None,
        };
        Ledger { system: self, private }
    }
}

impl Ledger<'_> {
    /// Makes room for writing `written` bytes, by which a file grows by `growth`, and for
    /// `entries` new files or folders.
    pub(super) fn reserve(
        &mut self,
        written: u64,
        growth: u64,
        entries: u64,
    ) -> Result<(), Refusal> {
        let system = self.system;
        let Some((storage, usage)) = &mut self.private else {
            return system
                .files
                .written
                .spend(written.max(growth).saturating_add(entries * ENTRY_COST));
        };
        let add = |usage: Usage| {
            let usage = Usage {
                bytes: usage.bytes.saturating_add(growth),
                entries: usage.entries + entries,
            };
            let full =
                |limit| Err(Refusal::limit(&system.limits, limit, "the private folder is full"));
            match usage {
                _ if growth > 0 && usage.bytes > system.limits.get(Limit::StorageSize) => {
                    full(Limit::StorageSize)
                }
                _ if entries > 0 && usage.entries > system.limits.get(Limit::StorageFiles) => {
                    full(Limit::StorageFiles)
                }
                _ => Ok(usage),
            }
        };
        // The count errs upwards, after a failed write or when the user has tidied up, so only
        // the disk can refuse.
        let counted = usage.and_then(|usage| add(usage).ok());
        **usage = Some(match counted {
            Some(counted) => counted,
            None => add(measure(system, storage)?)?,
        });
        Ok(())
    }

    /// Gives back what a change has freed.
    pub(super) fn release(&mut self, bytes: u64, entries: u64) {
        if let Some(usage) = self.private.as_mut().and_then(|(_, usage)| usage.as_mut()) {
            usage.bytes = usage.bytes.saturating_sub(bytes);
            usage.entries = usage.entries.saturating_sub(entries);
        }
    }
}

fn measure(system: &System, storage: &Arc<Storage>) -> Result<Usage, Refusal> {
    let top = Spot::private(super::STORAGE, Arc::clone(storage), Path::new(""));
    let mut usage = Usage::default();
    walk(system, &top, &top.start()?.0, &mut |found| {
        usage.bytes = usage.bytes.saturating_add(found.content_size());
        usage.entries += 1;
        Ok(())
    })?;
    Ok(usage)
}

/// A name that a person can recognise, and that no other name shares on any file system.
fn folder_name(name: &str) -> String {
    let legible = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
    let legible: String = name.chars().take(40).map(legible).collect();
    format!("{legible}-{:.32x}", Sha256::digest(name))
}

#[cfg(test)]
mod tests {
    use super::folder_name;

    #[test]
    fn folder_names_are_fixed_and_cannot_climb() {
        assert_eq!(folder_name("abc"), "abc-ba7816bf8f01cfea414140de5dae2223");
        assert!(folder_name("../x").starts_with("___x-"));
        assert!(!folder_name("Gate").eq_ignore_ascii_case(&folder_name("gate")));
    }
}
