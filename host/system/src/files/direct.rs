//! Opening a path that has been judged for a child, with the child's own flags.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;

use carrel_contract::refusal::Refusal;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::ledger::ENTRY_COST;
use super::walk::walk;
use crate::System;
use crate::policy::files::{AllowedPath, Area, Lookup};

/// Fails with `ELOOP` if there is a link anywhere in `path`.
pub(crate) fn open_without_links(path: &Path, flags: OFlags, mode: Mode) -> Result<OwnedFd, Errno> {
    openat2(CWD, path, flags | OFlags::CLOEXEC, mode, ResolveFlags::NO_SYMLINKS)
}

impl AllowedPath {
    fn lookup(&self) -> Result<&Lookup, Errno> {
        match &self.area {
            Area::Granted(lookup) => Ok(lookup),
            Area::Private(..) => Err(Errno::ACCESS),
        }
    }

    pub(crate) fn open_as(&self, flags: OFlags, mode: Mode) -> Result<OwnedFd, Errno> {
        open_without_links(&self.lookup()?.path, flags, mode)
    }

    /// The folder that it is in, and its name there.
    pub(crate) fn in_folder(&self) -> Result<(OwnedFd, &OsStr), Errno> {
        let path = &self.lookup()?.path;
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
        Ok((open_without_links(folder, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?, name))
    }
}

impl System {
    /// Visits all that is inside a folder, each with its path from there. A link that leads out of the
    /// folder comes with its target.
    pub(crate) fn visit_inside(
        &self,
        folder: &AllowedPath,
        mut visit: impl FnMut(&Lookup, &Path, Option<&Path>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let top = folder.lookup().map_err(|errno| folder.fail(errno))?;
        walk(self, &folder.name, &folder.entry()?.open_folder()?, &mut |found| {
            let target =
                found.is_outward_link().then(|| found.folder.read_link_contents(found.name));
            let target = target.transpose().map_err(|error| folder.fail(error))?;
            visit(&found.lookup(top), found.inner, target.as_deref())
        })
    }

    /// Counts what a child has already written against `write-size`.
    pub(crate) fn count_growth(&self, bytes: u64) -> Result<(), Refusal> {
        if bytes == 0 { Ok(()) } else { self.files.written.charge(bytes) }
    }

    /// Counts new bytes and new files or folders against `write-size`.
    pub(crate) fn count_written(&self, bytes: u64, entries: u64) -> Result<(), Refusal> {
        self.files.written.spend(bytes.saturating_add(entries * ENTRY_COST))
    }
}
