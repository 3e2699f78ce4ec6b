//! An extension's private folder.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::System;
use crate::errors::OrFail;

/// The version of the layout below the storage root.
const LAYOUT: &str = "v1";

/// The folders in use. It is for the whole process so that all sessions, reloads and hosts that
/// share a folder share its quota.
static IN_USE: Mutex<BTreeMap<PathBuf, Weak<Storage>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Storage {
    pub(crate) path: PathBuf,
    /// `None` until it has been measured. The lock is held for the whole of each change.
    pub(crate) usage: Mutex<Option<Usage>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) bytes: u64,
    pub(crate) entries: u64,
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        if in_use.get(&self.path).is_some_and(|storage| storage.strong_count() == 0) {
            in_use.remove(&self.path);
        }
    }
}

impl System {
    pub(crate) fn storage(&self, subject: &str) -> Result<Arc<Storage>, Refusal> {
        if let Some(storage) = self.storage.get() {
            return Ok(Arc::clone(storage));
        }
        let root = self.config.storage_root.as_ref().ok_or_else(|| {
            Refusal::Unsupported("this host was given no folder for extensions' storage".to_owned())
        })?;
        let path = root.join(LAYOUT).join(self.private_name());
        let effect = self.effects.enter()?;
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path);
        drop(effect);
        let path = made.and_then(|()| path.canonicalize()).or_fail(subject)?;

        let mut in_use = IN_USE.lock();
        let storage = in_use.get(&path).and_then(Weak::upgrade);
        let storage = storage
            .unwrap_or_else(|| Arc::new(Storage { path: path.clone(), usage: Mutex::new(None) }));
        in_use.insert(path, Arc::downgrade(&storage));
        drop(in_use);
        Ok(Arc::clone(self.storage.get_or_init(|| storage)))
    }

    /// What tells this extension in this namespace from every other.
    pub(crate) fn private_name(&self) -> PathBuf {
        let namespace =
            self.environment.namespace.as_deref().map_or("default".to_owned(), folder_name);
        Path::new(&namespace).join(folder_name(&self.config.extension_name))
    }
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
