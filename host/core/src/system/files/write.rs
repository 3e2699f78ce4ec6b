//! The operations that make and change files.

use std::io::{self, Seek, SeekFrom, Write};

use cap_fs_ext::DirExt;
use cap_std::fs::{File, MetadataExt, OpenOptions, Permissions, PermissionsExt};
use rustix::io::Errno;

use super::policy::Need;
use super::spot::{Area, Spot};
use super::trail::names;
use super::{FileKind, LastLink, Target};
use crate::refusal::Refusal;
use crate::system::System;
use crate::system::errors::failure;

/// A file with one of these runs as its owner or group, whoever starts it.
const SET_ID_BITS: u32 = 0o6000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteMode {
    Replace,
    Append,
    CreateNew,
    At(u64),
}

impl System {
    pub(crate) fn write(&self, path: &str, data: &[u8], mode: WriteMode) -> Result<(), Refusal> {
        let last_link =
            if mode == WriteMode::CreateNew { LastLink::Keep } else { LastLink::Follow };
        let spot = self.locate_on_disk(path, Need::Write, last_link)?;
        let length = data.len() as u64;
        let mut options = OpenOptions::new();
        match mode {
            WriteMode::Replace => options.write(true).create(true),
            WriteMode::Append => options.append(true).create(true),
            WriteMode::CreateNew => options.write(true).create_new(true),
            WriteMode::At(_) => options.write(true),
        };
        let new_size = |old: Option<u64>| match (mode, old) {
            (WriteMode::CreateNew, Some(_)) => Err(Errno::EXIST),
            (WriteMode::Replace | WriteMode::CreateNew, _) => Ok(length),
            (WriteMode::Append, old) => Ok(old.unwrap_or(0).saturating_add(length)),
            (WriteMode::At(offset), Some(old)) => Ok(old.max(offset.saturating_add(length))),
            (WriteMode::At(_), None) => Err(Errno::NOENT),
        };
        self.change(&spot, &mut options, length, new_size, |file| {
            match mode {
                WriteMode::Replace => file.set_len(0)?,
                WriteMode::At(offset) => _ = file.seek(SeekFrom::Start(offset))?,
                WriteMode::Append | WriteMode::CreateNew => {}
            }
            file.write_all(data)
        })
    }

    pub(crate) fn truncate(&self, path: &str, length: u64) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Write, LastLink::Follow)?;
        let new_size = |old: Option<u64>| old.map(|_| length).ok_or(Errno::NOENT);
        self.change(&spot, OpenOptions::new().write(true), 0, new_size, |file| file.set_len(length))
    }

    pub(crate) fn set_mode(&self, path: &str, mode: u32) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Rearrange, LastLink::Follow)?;
        if mode & SET_ID_BITS != 0 {
            return Err(Refusal::invalid("an extension cannot set the setuid or setgid bit"));
        }
        let entry = spot.entry()?;
        let metadata = entry.metadata()?;
        if !metadata.is_dir() {
            entry.check_regular(&metadata)?;
        }
        let mode = match spot.area {
            // The host must be able to measure the private folder, and others must stay out of it.
            Area::Private(..) if metadata.is_dir() => 0o700,
            // Clearing the sticky bit of a shared folder would let users remove each other's files.
            _ => mode & 0o1777 | metadata.mode() & 0o1000,
        };
        let _effect = self.lifetime.enter()?;
        entry
            .folder
            .set_permissions(entry.name, Permissions::from_mode(mode))
            .map_err(|error| spot.fail(error))
    }

    pub(crate) fn create_directory(&self, path: &str, recursive: bool) -> Result<(), Refusal> {
        if recursive && self.stat(path, true).is_ok_and(|found| found.kind == FileKind::Directory) {
            return Ok(());
        }
        let spot = self.locate_on_disk(path, Need::Write, LastLink::Keep)?;
        let mut ledger = self.ledger(&spot);
        let (mut folder, way) = spot.start()?;
        let mut names = names(way).peekable();
        let mut outcome = Err(Errno::EXIST.into());
        while let Some(name) = names.next() {
            let is_last = names.peek().is_none();
            if (recursive || is_last) && folder.symlink_metadata(name).is_err() {
                ledger.reserve(0, 0, 1)?;
                let _effect = self.lifetime.enter()?;
                match folder.create_dir(name) {
                    // Another session may be making the same folders.
                    Err(error) if recursive && error.kind() == io::ErrorKind::AlreadyExists => {}
                    other => other.map_err(|error| spot.fail(error))?,
                }
                outcome = if is_last { Ok(()) } else { outcome };
            }
            match folder.open_dir_nofollow(name) {
                Ok(_) if is_last && recursive => return Ok(()),
                _ if is_last => break,
                next => folder = next.map_err(|error| spot.fail(error))?,
            }
        }
        outcome.map_err(|error: io::Error| spot.fail(error))
    }

    pub(super) fn locate_on_disk(
        &self,
        path: &str,
        need: Need,
        last_link: LastLink,
    ) -> Result<Spot, Refusal> {
        match self.locate(path, need, last_link)? {
            Target::Disk(spot) => Ok(spot),
            Target::Embedded(_) => Err(failure(Errno::ROFS, path)),
        }
    }

    /// Changes a file's content. The quota is settled first, so a refusal leaves the file as it was.
    fn change(
        &self,
        spot: &Spot,
        options: &mut OpenOptions,
        written: u64,
        new_size: impl FnOnce(Option<u64>) -> Result<u64, Errno>,
        apply: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<(), Refusal> {
        let mut ledger = self.ledger(spot);
        let entry = spot.entry()?;
        let existing = entry.metadata_if_any()?;
        let new = new_size(existing.as_ref().map(|found| found.len()))
            .map_err(|errno| spot.fail(errno))?;
        existing.iter().try_for_each(|found| entry.check_regular(found))?;
        let old = existing.as_ref().map_or(0, |found| found.len());
        ledger.reserve(written, new.saturating_sub(old), u64::from(existing.is_none()))?;

        let _effect = self.lifetime.enter()?;
        let (mut file, metadata) = entry.open_file(options)?;
        if metadata.mode() & SET_ID_BITS != 0 {
            return Err(spot.fail(Errno::PERM));
        }
        apply(&mut file).map_err(|error| spot.fail(error))?;
        ledger.release(old.saturating_sub(new), 0);
        Ok(())
    }
}
