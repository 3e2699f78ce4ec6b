//! The quick way for most reads: an ordinary entry of a folder that has already been judged.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, fcntl_setfl, lstat};
use rustix::io::Errno;

use crate::files::open_without_links;
use crate::policy::files::{Identity, LastLink, Lookup, Rules, SingledOut};
use crate::policy::reach::Reach;

/// It holds for as long as the rules that it was made from.
pub(super) struct Shortcut<'a> {
    singled_out: SingledOut<'a>,
    /// By their spelling.
    folders: HashMap<OsString, Folder>,
}

/// Who may open a folder's ordinary entries without more ado.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Folder {
    Nobody,
    Broker,
    Kernel,
}

pub(super) enum Opened {
    ByBroker(OwnedFd),
    /// Landlock allows it, and nothing that the policy does not, so the path may change.
    LeftToKernel,
}

impl<'a> Shortcut<'a> {
    pub(super) fn new(rules: &Rules<'a>) -> Shortcut<'a> {
        Shortcut { singled_out: rules.singled_out(), folders: HashMap::new() }
    }

    /// For when a path may have come to name another folder.
    pub(super) fn forget_folders(&mut self) {
        self.folders.clear();
    }

    /// Opens `path` for reading, or gives `None` if that takes a whole judgment. `floor` has the folders
    /// that Landlock lets the child read, if all that it lets it read is allowed.
    pub(super) fn open(
        &mut self,
        reach: &Reach,
        rules: &Rules<'_>,
        floor: &[Identity],
        path: &Path,
        flags: OFlags,
    ) -> Option<Result<Opened, Errno>> {
        let bytes = path.as_os_str().as_bytes();
        let (bytes, follows) = match bytes.strip_suffix(b"/") {
            Some(bytes) => (bytes, true),
            None => (bytes, !flags.contains(OFlags::NOFOLLOW)),
        };
        let slash = bytes.iter().rposition(|byte| *byte == b'/')?;
        let folder = OsStr::from_bytes(&bytes[..slash]);
        let name = OsStr::from_bytes(&bytes[slash + 1..]);
        if matches!(name.as_bytes(), b"" | b"." | b"..") || self.singled_out.has_name(name) {
            return None;
        }
        let folder = match self.folders.get(folder) {
            Some(known) => *known,
            None if is_missing(path) => return Some(Err(Errno::NOENT)),
            None => {
                *self.folders.entry(folder.into()).or_insert(judge(reach, rules, floor, folder))
            }
        };
        match folder {
            Folder::Nobody => return is_missing(path).then_some(Err(Errno::NOENT)),
            Folder::Kernel if !follows => return Some(Ok(Opened::LeftToKernel)),
            _ => {}
        }
        // A link on the way fails the opening, whatever this found through it.
        let Ok(found) = lstat(bytes) else { return is_missing(path).then_some(Err(Errno::NOENT)) };
        let kind = FileType::from_raw_mode(found.st_mode);
        if !matches!(kind, FileType::RegularFile | FileType::Directory)
            || self.singled_out.has_file((found.st_dev, found.st_ino))
        {
            return None;
        }
        if folder == Folder::Kernel {
            return Some(Ok(Opened::LeftToKernel));
        }
        // It may have become a pipe meanwhile, which must not hold the broker up.
        let file = open_without_links(path, flags | OFlags::NONBLOCK, Mode::empty()).ok()?;
        if !flags.contains(OFlags::NONBLOCK) {
            fcntl_setfl(&file, flags).ok()?;
        }
        Some(Ok(Opened::ByBroker(file)))
    }
}

fn judge(reach: &Reach, rules: &Rules<'_>, floor: &[Identity], folder: &OsStr) -> Folder {
    let lookup = Lookup::follow_where(folder.as_ref(), LastLink::Follow, |_| false);
    let is_plain = lookup.exists() && lookup.broken.is_none() && !lookup.path.is_symlink();
    if !is_plain || !reach.reads_all_in(rules, &lookup) {
        return Folder::Nobody;
    }
    if lookup.passes_through(floor) { Folder::Kernel } else { Folder::Broker }
}

/// What is not there needs no judgment. A child's shared memory is not where its path says.
fn is_missing(path: &Path) -> bool {
    !path.starts_with("/dev")
        && open_without_links(path, OFlags::PATH, Mode::empty()).is_err_and(|it| it == Errno::NOENT)
}
