//! The files that a language's runtime brings along in `carrel:root:` sections, such as Python's
//! library. They are as much the component's own as its code, so reading them needs nothing.

use std::collections::BTreeMap;
use std::ops::Bound;

use bytes::Bytes;

use crate::wit::files::{DirectoryEntry, FileKind};

/// The keys are paths without the first `/`.
pub(super) struct Packed<'a>(pub(super) &'a BTreeMap<String, Bytes>);

pub(super) enum Found {
    File(Bytes),
    Folder,
}

impl Packed<'_> {
    /// Whether `path` is under a name at the top that these files take.
    pub(super) fn covers(&self, path: &str) -> bool {
        let top = path.split('/').next().unwrap_or_default();
        self.find(top).is_some()
    }

    pub(super) fn find(&self, path: &str) -> Option<Found> {
        match self.0.get(path) {
            Some(content) => Some(Found::File(content.clone())),
            None => self.under(path).next().map(|_| Found::Folder),
        }
    }

    pub(super) fn list(&self, path: &str) -> Vec<DirectoryEntry> {
        let mut entries: Vec<DirectoryEntry> = Vec::new();
        for rest in self.under(path) {
            let name = rest.split('/').next().unwrap_or(rest);
            if entries.last().is_none_or(|last| last.name != name) {
                let kind = if name == rest { FileKind::File } else { FileKind::Directory };
                entries.push(DirectoryEntry { name: name.to_owned(), kind });
            }
        }
        entries
    }

    fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = format!("{folder}/");
        let later = self.0.range::<str, _>((Bound::Excluded(&*start), Bound::Unbounded));
        later.map_while(move |(path, _)| path.strip_prefix(&start))
    }
}
