//! Files. Every function here blocks.
//!
//! An operation takes three steps. [`trail`] resolves the guest's path to one without links,
//! [`policy`] judges that, and [`spot`] opens it one name at a time without following any link. A
//! link that appears after the judgment therefore fails the operation instead of redirecting it.

mod access;
mod content;
mod descriptors;
mod draft;
mod embedded;
mod holders;
mod output;
mod policy;
mod read;
mod scopes;
mod secrets;
mod spot;
mod storage;
mod trail;
mod tree;
mod whole;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::fs::{FileType, MetadataExt};
use rustix::io::Errno;

pub use self::access::Access;
pub use self::descriptors::{Descriptor, OpenOptions};
use self::output::Output;
use self::policy::{Need, Policy};
pub(super) use self::scopes::{SYSTEM_PATH, Scopes};
use self::spot::Spot;
#[cfg(target_os = "linux")]
pub(super) use self::spot::open_without_links;
use self::storage::Storage;
use self::trail::Trail;
pub(super) use self::trail::normalize;
pub use self::write::WriteMode;
use super::System;
use super::errors::failure;
use super::meter::Meter;
use super::table::Table;
use carrel_contract::capability::{Capability, Denial, Grant};
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;

const EMBEDDED: &str = "/.carrel/embedded";
const STORAGE: &str = "/.carrel/storage";

/// `PATH_MAX` on Linux.
const LONGEST_PATH: usize = 4096;

/// Far deeper than real trees go. Walking one takes a descriptor and a stack frame for each level.
const DEEPEST_PATH: usize = 128;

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
    scopes: OnceLock<Scopes>,
    storage: OnceLock<Arc<Storage>>,
    written: Meter,
    /// The drafts of private files, which count against the folder only once they are finished.
    drafted: Meter,
    output: Output,
    descriptors: Table<Descriptor>,
    open: Meter,
}

impl Files {
    pub(super) fn new(limits: &Arc<Limits>) -> Files {
        Files {
            scopes: OnceLock::new(),
            storage: OnceLock::new(),
            written: Meter::new(limits, Limit::WriteSize, "the extension has written too much"),
            drafted: Meter::new(limits, Limit::StorageSize, "the private folder is full"),
            output: Output::default(),
            descriptors: Table::new("open file"),
            open: Meter::new(limits, Limit::OpenFiles, "too many files are open"),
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

/// Where a path that has been allowed leads.
enum Target {
    /// A key of the embedded files, or a folder above some.
    Embedded(String),
    Disk(Spot),
}

/// Whether a link in the last place of a path stands for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LastLink {
    Follow,
    Keep,
}

impl System {
    /// The only way from a guest's path to anything that can be opened.
    fn locate(&self, path: &str, need: Need, last_link: LastLink) -> Result<Target, Refusal> {
        self.lifetime.check()?;
        let absolute = self.absolute(path)?;
        if let Ok(key) = absolute.strip_prefix(EMBEDDED) {
            self.use_storage()?;
            return Ok(Target::Embedded(key.to_string_lossy().into_owned()));
        }
        if let Ok(inner) = absolute.strip_prefix(STORAGE) {
            self.use_storage()?;
            return Ok(Target::Disk(Spot::private(path, self.storage(path)?, inner)));
        }
        let trail = Trail::follow(&absolute, last_link);
        let policy = Policy::new(self);
        if let Some(grant) = self.judge(&policy, &trail, need)? {
            self.note_use(grant);
        }
        let is_write_only = need.writes() && policy.check(Capability::FsRead, &trail).is_err();
        // Only now, or the error would tell of places that the extension may not see.
        match trail.broken {
            Some(errno) => Err(failure(errno, path)),
            None => Ok(Target::Disk(Spot::granted(path, trail, is_write_only))),
        }
    }

    /// The guest gets the same denial whether or not there was anything to read.
    fn judge(
        &self,
        policy: &Policy<'_>,
        trail: &Trail,
        need: Need,
    ) -> Result<Option<Grant>, Denial> {
        let mut verdict = policy.judge(trail, need);
        if let Err(denial) = &mut verdict {
            denial.is_harmless |= !need.writes() && trail.is_missing();
            if need == Need::Read {
                self.note_denied_read(trail);
            }
        }
        verdict
    }

    /// `..` is taken out by its spelling. Asking the disk would let `/secret/../work/file` tell
    /// whether `/secret` exists.
    pub(super) fn absolute(&self, path: &str) -> Result<PathBuf, Refusal> {
        absolute(&self.scopes().cwd, path)
    }

    /// The folder in which a child may start: the session's, or one that the extension may see.
    pub(super) fn child_folder(&self, path: &str) -> Result<PathBuf, Refusal> {
        let trail = Trail::follow(&self.absolute(path)?, LastLink::Follow);
        if !trail.path.starts_with(&self.scopes().cwd)
            && let Some(grant) = Policy::new(self).judge(&trail, Need::Look)?
        {
            self.note_use(grant);
        }
        match trail.broken {
            Some(errno) => Err(failure(errno, path)),
            None if !trail.exists() => Err(failure(Errno::NOENT, path)),
            None => Ok(trail.path),
        }
    }

    pub(super) fn scopes(&self) -> &Scopes {
        self.files.scopes.get_or_init(|| Scopes::new(&self.workplace, &self.permissions))
    }

    fn use_storage(&self) -> Result<(), Refusal> {
        self.permissions.require(Capability::Storage)?;
        self.note_use(Capability::Storage.into());
        Ok(())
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
            let since = time
                .ok()
                .and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
            since.map_or(0.0, |since| since.as_secs_f64() * 1000.0)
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

fn absolute(cwd: &Path, path: &str) -> Result<PathBuf, Refusal> {
    if path.contains('\0') {
        return Err(Refusal::invalid("a path cannot have a NUL in it"));
    }
    if path.is_empty() || path.len() > LONGEST_PATH {
        return Err(failure(if path.is_empty() { Errno::NOENT } else { Errno::NAMETOOLONG }, path));
    }
    let absolute = normalize(&cwd.join(path));
    if absolute.iter().count() > DEEPEST_PATH {
        return Err(failure(Errno::NAMETOOLONG, path));
    }
    Ok(absolute)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
