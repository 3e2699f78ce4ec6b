//! Files. Every function here blocks.
//!
//! An operation gets an `AllowedPath` from the policy, and [`entry`] opens that one name at a time
//! without following any link. A link that appears after the judgment therefore fails the operation
//! instead of redirecting it.

mod content;
mod descriptors;
#[cfg(target_os = "linux")]
mod direct;
mod embedded;
mod entry;
mod handles;
mod ledger;
mod read;
mod staged;
mod times;
mod tree;
mod walk;
mod whole;
mod write;

use std::sync::Arc;

use cap_std::fs::{FileType, MetadataExt};
use carrel_contract::limits::{Limit, Limits};

use self::descriptors::Descriptor;
pub use self::descriptors::OpenOptions;
pub use self::times::Times;
#[cfg(target_os = "linux")]
pub(crate) use self::{direct::open_without_links, entry::SET_ID_BITS};
use crate::budget::Budget;
pub use crate::policy::files::Access;
use crate::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    Replace,
    Append,
    CreateNew,
    At(u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Metadata {
    pub kind: FileKind,
    pub size: u64,
    pub mode: u32,
    pub modified_ms: f64,
    pub accessed_ms: f64,
    pub created_ms: f64,
    pub changed_ms: f64,
    /// The bits of `st_mode` that tell its type.
    pub format: u32,
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    pub user: u32,
    pub group: u32,
}

/// One context's state for files.
pub(super) struct Files {
    written: Budget,
    /// Staged private files, which count against the folder only once they are finished.
    staged: Budget,
    descriptors: Table<Descriptor>,
    open: Budget,
}

impl Files {
    pub(super) fn new(limits: &Arc<Limits>) -> Files {
        Files {
            written: Budget::new(limits, Limit::WriteSize, "the extension has written too much"),
            staged: Budget::new(limits, Limit::StorageSize, "the private folder is full"),
            descriptors: Table::new("open file"),
            open: Budget::new(limits, Limit::OpenFiles, "too many files are open"),
        }
    }

    /// Closes the descriptors, and gives up the writes that are unfinished.
    pub(super) fn close(&self) {
        self.descriptors.close();
    }

    /// Differs from that of every other context that lives.
    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl From<FileType> for FileKind {
    fn from(kind: FileType) -> FileKind {
        match kind {
            _ if kind.is_file() => FileKind::File,
            _ if kind.is_dir() => FileKind::Directory,
            _ if kind.is_symlink() => FileKind::Symlink,
            _ => FileKind::Other,
        }
    }
}

impl From<&cap_std::fs::Metadata> for Metadata {
    fn from(metadata: &cap_std::fs::Metadata) -> Metadata {
        let milliseconds = |time: std::io::Result<cap_std::time::SystemTime>| {
            time.map_or(0.0, |time| times::to_milliseconds(time.into_std()))
        };
        Metadata {
            kind: metadata.file_type().into(),
            size: metadata.len(),
            mode: metadata.mode() & 0o7777,
            modified_ms: milliseconds(metadata.modified()),
            accessed_ms: milliseconds(metadata.accessed()),
            created_ms: milliseconds(metadata.created()),
            changed_ms: metadata.ctime() as f64 * 1000.0 + metadata.ctime_nsec() as f64 / 1e6,
            format: metadata.mode() & !0o7777,
            device: metadata.dev(),
            inode: metadata.ino(),
            links: metadata.nlink(),
            user: metadata.uid(),
            group: metadata.gid(),
        }
    }
}

fn content_size(metadata: &cap_std::fs::Metadata) -> u64 {
    if metadata.is_file() { metadata.len() } else { 0 }
}
