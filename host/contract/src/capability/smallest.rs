//! From what a run used to what it should be granted.

use std::collections::{BTreeMap, BTreeSet};

use super::{Capability, Grant};

/// Beyond this many entries of one folder, the next run will likely want another.
const ENTRIES_BEFORE_FOLDER: usize = 4;

impl Grant {
    /// A short, sorted list that covers all of `used`, for telling a user what a run needed.
    ///
    /// It leaves out the baseline and whatever another grant covers. More than four entries of one
    /// folder become that folder, unless it is the root, the home folder or above the session's.
    pub fn smallest(used: impl IntoIterator<Item = Grant>) -> Vec<Grant> {
        let used = used.into_iter().filter(|grant| !grant.capability().is_baseline());
        let mut grants = without_covered(used.collect());
        loop {
            let mut entries = BTreeMap::<Grant, usize>::new();
            for grant in &grants {
                if let Some(folder) = folder_of(grant).filter(|folder| folder.covers(grant)) {
                    *entries.entry(folder).or_default() += 1;
                }
            }
            entries.retain(|_, count| *count > ENTRIES_BEFORE_FOLDER);
            if entries.is_empty() {
                return grants;
            }
            grants = without_covered(grants.into_iter().chain(entries.into_keys()).collect());
        }
    }
}

fn without_covered(grants: BTreeSet<Grant>) -> Vec<Grant> {
    let is_covered =
        |grant: &Grant| grants.iter().any(|other| other != grant && other.covers(grant));
    grants.iter().filter(|grant| !is_covered(grant)).cloned().collect()
}

fn folder_of(grant: &Grant) -> Option<Grant> {
    let is_file = matches!(grant.capability(), Capability::FsRead | Capability::FsWrite);
    let path = grant.scope().filter(|path| is_file && !matches!(*path, "." | "~"))?;
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let is_too_wide = matches!(folder, "" | "~") || folder.ends_with("..");
    Grant::exactly(grant.capability(), folder).filter(|_| !is_too_wide)
}
