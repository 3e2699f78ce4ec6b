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

use crate::policy::files::Identity;

/// By file, and then by a number that tells the handles of one file apart.
static HANDLES: Mutex<BTreeMap<(Identity, u64), Handle>> = Mutex::new(BTreeMap::new());
static LOCKED: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());
static UNLOCKED: Condvar = Condvar::new();

pub(super) struct Handle {
    pub(super) file: Arc<File>,
    pub(super) writes: bool,
    /// Tells contexts apart.
    pub(super) context: usize,
    /// The private folder that the file was opened in.
    pub(super) storage: Option<PathBuf>,
}

/// A handle is known for as long as this lives.
pub(super) struct Registration((Identity, u64));

impl Handle {
    /// Waits while the file is locked, after which it may have been replaced.
    pub(super) fn register(self, identity: Identity) -> Registration {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let key = (identity, NEXT.fetch_add(1, Ordering::Relaxed));
        let _locked = InodeLock::new(identity);
        HANDLES.lock().insert(key, self);
        Registration(key)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // Closing a file can be slow, so it happens after the lock has been given back.
        let handle = HANDLES.lock().remove(&self.0);
        drop(handle);
    }
}

/// While this lives, the file gains no handle.
pub(super) struct InodeLock(Identity);

impl InodeLock {
    pub(super) fn new(identity: Identity) -> InodeLock {
        let mut locked = LOCKED.lock();
        while !locked.insert(identity) {
            UNLOCKED.wait(&mut locked);
        }
        InodeLock(identity)
    }
}

impl Drop for InodeLock {
    fn drop(&mut self) {
        LOCKED.lock().remove(&self.0);
        UNLOCKED.notify_all();
    }
}

/// Whether some handle of the file passes `test`.
pub(super) fn any(identity: Identity, test: impl Fn(&Handle) -> bool) -> bool {
    HANDLES.lock().range((identity, 0)..=(identity, u64::MAX)).any(|(_, handle)| test(handle))
}

/// The size of the files that are still open after being removed from the private folder `storage`.
pub(super) fn removed_size(storage: &Path) -> u64 {
    let mut files = BTreeMap::new();
    for ((identity, _), handle) in HANDLES.lock().iter() {
        if handle.storage.as_deref() == Some(storage) {
            files.insert(*identity, Arc::clone(&handle.file));
        }
    }
    let found = files.values().filter_map(|file| file.metadata().ok());
    found.filter(|found| found.nlink() == 0).fold(0, |sum, found| sum.saturating_add(found.len()))
}
