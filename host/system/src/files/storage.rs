//! An extension's private folder, and its quota.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use cap_std::fs::Metadata;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};

use super::holders;
use super::spot::{Area, Spot};
use super::trail::identity;
use super::tree::walk;
use super::write::WriteMode;
use crate::System;
use crate::errors::failure;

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

#[derive(Clone, Copy)]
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
    spot: &'a Spot,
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
        let path = root.join(LAYOUT).join(self.private_name());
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

    /// What tells this extension in this namespace from every other.
    pub(super) fn private_name(&self) -> PathBuf {
        let namespace =
            self.workplace.namespace.as_deref().map_or("default".to_owned(), folder_name);
        Path::new(&namespace).join(folder_name(&self.config.extension_name))
    }

    pub(super) fn ledger<'a>(&'a self, spot: &'a Spot) -> Ledger<'a> {
        let private = match &spot.area {
            Area::Private(storage, _) => Some((storage, storage.usage.lock())),
            Area::Granted(_) => None,
        };
        Ledger { system: self, spot, private }
    }
}

impl Ledger<'_> {
    /// Makes room for writing `length` bytes to the file that is `old`, or to a new one.
    pub(super) fn reserve_write(
        &mut self,
        old: Option<&Metadata>,
        mode: WriteMode,
        length: u64,
    ) -> Result<(), Refusal> {
        let size = old.map_or(0, Metadata::len);
        let end = match mode {
            WriteMode::Replace | WriteMode::CreateNew => length,
            WriteMode::Append => size.saturating_add(length),
            WriteMode::At(_) if length == 0 => size,
            WriteMode::At(offset) => offset.saturating_add(length),
        };
        self.reserve(length, end.saturating_sub(size), u64::from(old.is_none()))
    }

    /// The same for a draft, which counted against `write-size` as it was written.
    pub(super) fn reserve_drafted(
        &mut self,
        old: Option<&Metadata>,
        mode: WriteMode,
        length: u64,
    ) -> Result<(), Refusal> {
        let length = if self.private.is_some() { length } else { 0 };
        self.reserve_write(old, mode, length)
    }

    /// Makes room for writing `written` bytes, by which a file grows by `growth`, and for
    /// `entries` new files or folders.
    pub(super) fn reserve(
        &mut self,
        written: u64,
        growth: u64,
        entries: u64,
    ) -> Result<(), Refusal> {
        let system = self.system;
        let spot = self.spot;
        let Some((storage, usage)) = &mut self.private else {
            let cost = written.max(growth).saturating_add(entries * ENTRY_COST);
            return system.files.written.spend(cost).map_err(|refusal| spot.name_in(refusal));
        };
        let add = |usage: Usage| {
            let usage = Usage {
                bytes: usage.bytes.saturating_add(growth),
                entries: usage.entries + entries,
            };
            let full = |limit| {
                Err(spot.name_in(Refusal::limit(
                    &system.limits,
                    limit,
                    "the private folder is full",
                )))
            };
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

    /// Gives back what a change to `file` has freed.
    pub(super) fn release(&mut self, file: &Metadata, bytes: u64, entries: u64) {
        let Some((_, usage)) = &mut self.private else { return };
        if holders::any(identity(file), |_| true) {
            // An open file keeps its room after it has lost its name.
            **usage = None;
        } else if let Some(usage) = usage.as_mut() {
            usage.bytes = usage.bytes.saturating_sub(bytes);
            usage.entries = usage.entries.saturating_sub(entries);
        }
    }
}

fn measure(system: &System, storage: &Arc<Storage>) -> Result<Usage, Refusal> {
    let top = Spot::private(super::STORAGE, Arc::clone(storage), Path::new(""));
    let mut usage = Usage { bytes: holders::removed_size(storage.path()), entries: 0 };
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
