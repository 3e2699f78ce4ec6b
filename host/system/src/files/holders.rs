//! Which files the descriptors of this process have open.
//!
//! A whole-file write puts a new file under the old name, which would cut off whoever is writing to
//! the old one. And a private file that has lost its name takes room for as long as it is open.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex};

use super::trail::Identity;

/// By file, and then by a number that tells the holders of one file apart.
static HOLDERS: Mutex<BTreeMap<(Identity, u64), Holder>> = Mutex::new(BTreeMap::new());
static FROZEN: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());
static THAWED: Condvar = Condvar::new();

pub(super) struct Holder {
    pub(super) file: Arc<File>,
    pub(super) writes: bool,
    /// Tells contexts apart.
    pub(super) context: usize,
    /// The private folder that the file was opened in.
    pub(super) storage: Option<PathBuf>,
}

/// A holder is known for as long as this lives.
pub(super) struct Registration((Identity, u64));

impl Holder {
    /// Waits while the file is frozen, after which it may have been replaced.
    pub(super) fn register(self, identity: Identity) -> Registration {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let key = (identity, NEXT.fetch_add(1, Ordering::Relaxed));
        let _frozen = Frozen::new(identity);
        HOLDERS.lock().insert(key, self);
        Registration(key)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // Closing a file can be slow, so it happens after the lock has been given back.
        let holder = HOLDERS.lock().remove(&self.0);
        drop(holder);
    }
}

/// While this lives, the file gains no holder.
pub(super) struct Frozen(Identity);

impl Frozen {
    pub(super) fn new(identity: Identity) -> Frozen {
        let mut frozen = FROZEN.lock();
        while !frozen.insert(identity) {
            THAWED.wait(&mut frozen);
        }
        Frozen(identity)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        FROZEN.lock().remove(&self.0);
        THAWED.notify_all();
    }
}

/// Whether some holder of the file passes `test`.
pub(super) fn any(identity: Identity, test: impl Fn(&Holder) -> bool) -> bool {
    HOLDERS.lock().range((identity, 0)..=(identity, u64::MAX)).any(|(_, holder)| test(holder))
}

/// The size of the files that are still open after being removed from the private folder `storage`.
pub(super) fn removed_size(storage: &Path) -> u64 {
    let mut files = BTreeMap::new();
    for ((identity, _), holder) in HOLDERS.lock().iter() {
        if holder.storage.as_deref() == Some(storage) {
            files.insert(*identity, Arc::clone(&holder.file));
        }
    }
    let found = files.values().filter_map(|file| file.metadata().ok());
    found.filter(|found| found.nlink() == 0).fold(0, |sum, found| sum.saturating_add(found.len()))
}
