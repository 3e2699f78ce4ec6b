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

use super::{AllowedPath, Identity, Lookup, text};
use crate::System;

const ATTRIBUTE: &str = "user.carrel.maker";

/// A few megabytes. Past that, a file without a mark is taken for somebody else's.
const MOST_UNMARKED: usize = 65_536;

/// What one context knows beyond the marks.
#[derive(Default)]
pub(super) struct Authorship {
    /// Made where the file system keeps no attributes, and when, since inodes are used again.
    unmarked: Mutex<HashMap<Identity, Option<SystemTime>>>,
    /// Its own, but it was denied reading them. It may now take them for empty.
    missed: Mutex<HashSet<Identity>>,
}

impl System {
    /// Records that all of `file`'s content comes from this extension.
    pub(crate) fn claim_output(&self, target: &AllowedPath, file: &File) {
        if !target.is_write_only {
            return;
        }
        let Ok(metadata) = file.metadata() else { return };
        let identity = (metadata.dev(), metadata.ino());
        self.policy.authorship.missed.lock().remove(&identity);
        let mark = text(&self.private_name());
        if fsetxattr(file, ATTRIBUTE, mark.as_bytes(), XattrFlags::empty()).is_err() {
            let mut unmarked = self.policy.authorship.unmarked.lock();
            if unmarked.len() < MOST_UNMARKED {
                unmarked.insert(identity, metadata.created().ok());
            }
        }
    }

    pub(crate) fn forget_output(&self, identity: Identity) {
        self.policy.authorship.unmarked.lock().remove(&identity);
    }

    pub(super) fn is_own_output(&self, lookup: &Lookup) -> bool {
        let Some(identity) = lookup.identity() else { return false };
        if self.policy.authorship.missed.lock().contains(&identity) {
            return false;
        }
        let mark = text(&self.private_name());
        let mut found = vec![0; mark.len()];
        let length = lgetxattr(&lookup.path, ATTRIBUTE, &mut found[..]);
        if length.is_ok_and(|length| found[..length] == *mark.as_bytes()) {
            return true;
        }
        let made = self.policy.authorship.unmarked.lock().get(&identity).copied();
        made.is_some_and(|made| {
            made == lookup.path.symlink_metadata().and_then(|found| found.created()).ok()
        })
    }

    pub(super) fn note_denied_read(&self, lookup: &Lookup) {
        if self.is_own_output(lookup) {
            self.policy.authorship.missed.lock().extend(lookup.identity());
        }
    }
}
