//! The quick way for most reads: an ordinary entry of a folder that has already been judged.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, fcntl_setfl, lstat};
use rustix::io::Errno;

use crate::files::open_without_links;
use crate::policy::files::{LastLink, Lookup, Rules, SingledOut};
use crate::policy::reach::Reach;

/// It holds for as long as the rules that it was made from.
pub(super) struct Shortcut<'a> {
    singled_out: SingledOut<'a>,
    /// By their spelling, whether all ordinary entries may be read.
    folders: HashMap<OsString, bool>,
}

impl<'a> Shortcut<'a> {
    pub(super) fn new(rules: &Rules<'a>) -> Shortcut<'a> {
        Shortcut { singled_out: rules.singled_out(), folders: HashMap::new() }
    }

    /// Opens `path` for reading, or gives `None` if that takes a whole judgment.
    pub(super) fn open(
        &mut self,
        reach: &Reach,
        rules: &Rules<'_>,
        path: &Path,
        flags: OFlags,
    ) -> Option<Result<OwnedFd, Errno>> {
        let bytes = path.as_os_str().as_bytes();
        let bytes = bytes.strip_suffix(b"/").unwrap_or(bytes);
        let slash = bytes.iter().rposition(|byte| *byte == b'/')?;
        let folder = OsStr::from_bytes(&bytes[..slash]);
        let name = OsStr::from_bytes(&bytes[slash + 1..]);
        if matches!(name.as_bytes(), b"" | b"." | b"..") || self.singled_out.has_name(name) {
            return None;
        }
        let is_readable = match self.folders.get(folder) {
            Some(is_readable) => *is_readable,
            None => {
                let lookup = Lookup::follow_where(folder.as_ref(), LastLink::Follow, |_| false);
                let is_plain = lookup.exists() && lookup.broken.is_none();
                let is_readable = is_plain && reach.reads_all_in(rules, &lookup);
                *self.folders.entry(folder.to_owned()).or_insert(is_readable)
            }
        };
        if !is_readable {
            return None;
        }
        // A link on the way fails the opening, whatever this found through it.
        let found = lstat(path);
        let is_ordinary = |found: rustix::fs::Stat| {
            let kind = FileType::from_raw_mode(found.st_mode);
            matches!(kind, FileType::RegularFile | FileType::Directory)
                && !self.singled_out.has_file((found.st_dev, found.st_ino))
        };
        if !found.map_or_else(|errno| errno == Errno::NOENT, is_ordinary) {
            return None;
        }
        // It may have become a pipe meanwhile, which must not hold the broker up.
        match open_without_links(path, flags | OFlags::NONBLOCK, Mode::empty()) {
            Ok(file) if found.is_ok() && flags.contains(OFlags::NONBLOCK) => Some(Ok(file)),
            Ok(file) if found.is_ok() => Some(fcntl_setfl(&file, flags).map(|()| file)),
            Err(Errno::NOENT) => Some(Err(Errno::NOENT)),
            _ => None,
        }
    }
}
