//! Telling an extension's own output from other people's files, where it may write but not read.
//!
//! A file that it makes there gets an extended attribute with its name, so that it may rewrite the
//! file in later sessions too. A file that it may read needs no mark, and gets none.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustix::fs::{XattrFlags, fsetxattr, lgetxattr};

use super::spot::Spot;
use super::trail::{Identity, Trail};
use crate::System;

const ATTRIBUTE: &str = "user.carrel.maker";

/// A few megabytes. Past that, a file without a mark is taken for somebody else's.
const MOST_UNMARKED: usize = 65_536;

/// What one context knows beyond the marks.
#[derive(Default)]
pub(super) struct Output {
    /// Made where the file system keeps no attributes, and when, since inodes are used again.
    unmarked: Mutex<HashMap<Identity, Option<SystemTime>>>,
    /// Its own, but it was denied reading them. It may now take them for empty.
    missed: Mutex<HashSet<Identity>>,
}

impl System {
    /// Records that all of `file`'s content comes from this extension.
    pub(super) fn claim_output(&self, spot: &Spot, file: &File) {
        if !spot.is_write_only {
            return;
        }
        let Ok(metadata) = file.metadata() else { return };
        let identity = (metadata.dev(), metadata.ino());
        self.files.output.missed.lock().remove(&identity);
        if fsetxattr(file, ATTRIBUTE, self.mark().as_bytes(), XattrFlags::empty()).is_err() {
            let mut unmarked = self.files.output.unmarked.lock();
            if unmarked.len() < MOST_UNMARKED {
                unmarked.insert(identity, metadata.created().ok());
            }
        }
    }

    pub(super) fn forget_output(&self, identity: Identity) {
        self.files.output.unmarked.lock().remove(&identity);
    }

    pub(super) fn is_own_output(&self, trail: &Trail) -> bool {
        let Some(identity) = trail.identity() else { return false };
        if self.files.output.missed.lock().contains(&identity) {
            return false;
        }
        let mark = self.mark();
        let mut found = vec![0; mark.len()];
        let length = lgetxattr(&trail.path, ATTRIBUTE, &mut found[..]);
        if length.is_ok_and(|length| found[..length] == *mark.as_bytes()) {
            return true;
        }
        let made = self.files.output.unmarked.lock().get(&identity).copied();
        made.is_some_and(|made| {
            made == trail.path.symlink_metadata().and_then(|found| found.created()).ok()
        })
    }

    pub(super) fn note_denied_read(&self, trail: &Trail) {
        if self.is_own_output(trail) {
            self.files.output.missed.lock().extend(trail.identity());
        }
    }

    fn mark(&self) -> String {
        self.private_name().to_string_lossy().into_owned()
    }
}
