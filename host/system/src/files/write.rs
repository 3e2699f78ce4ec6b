//! The operations that make and change files.

use std::fs::File;
use std::io;

use cap_fs_ext::DirExt;
use cap_std::fs::{
    Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt,
};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::content::Content;
use super::policy::Need;
use super::spot::{Area, Entry, Spot};
use super::trail::names;
use super::{FileKind, LastLink, Target};
use crate::System;
use crate::errors::{failure, unsupported};

/// A file with one of these runs as its owner or group, whoever starts it.
pub(super) const SET_ID_BITS: u32 = 0o6000;

/// The mode of a new file, before the umask.
const USUAL_MODE: u32 = 0o666;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    Replace,
    Append,
    CreateNew,
    At(u64),
}

impl System {
    pub fn write(&self, path: &str, data: &[u8], mode: WriteMode) -> Result<(), Refusal> {
        let spot = match mode {
            // Guests ask in this way whether a file may be written.
            WriteMode::At(_) if data.is_empty() => self.locate_for(path, WriteMode::Append)?,
            _ => self.locate_for(path, mode)?,
        };
        if matches!(mode, WriteMode::Replace | WriteMode::CreateNew) {
            return self.write_whole(&spot, data, mode, USUAL_MODE);
        }
        let mut ledger = self.ledger(&spot);
        let entry = spot.entry()?;
        ledger.reserve_write(entry.existing_for(mode)?.as_ref(), mode, data.len() as u64)?;
        self.write_in_place(&spot, &entry, Content::Bytes(data), mode, USUAL_MODE)?;
        Ok(())
    }

    /// Writes at the offset that `mode` has, or else at the end.
    pub(super) fn write_in_place(
        &self,
        spot: &Spot,
        entry: &Entry<'_>,
        content: Content<'_>,
        mode: WriteMode,
        permissions: u32,
    ) -> Result<File, Refusal> {
        let mut options = OpenOptions::new();
        match mode {
            WriteMode::At(_) => options.write(true),
            _ => options.append(true).create(true).mode(permissions),
        };
        let _effect = self.lifetime.enter()?;
        let (file, metadata) = entry.open_to_write(&mut options)?;
        let is_new = metadata.len() == 0 && content.len() > 0;
        if is_new {
            self.claim_output(spot, &file);
        }
        let written = match mode {
            WriteMode::At(offset) => content.write_at(&file, offset),
            _ => content.append(&file),
        };
        written.map_err(|error| spot.fail(error))?;
        Ok(file)
    }

    pub fn truncate(&self, path: &str, length: u64) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Overwrite, LastLink::Follow)?;
        let (file, _) = spot.entry()?.open_to_write(OpenOptions::new().write(true))?;
        self.set_length(&spot, &file, length)
    }

    pub(super) fn set_length(&self, spot: &Spot, file: &File, length: u64) -> Result<(), Refusal> {
        let mut ledger = self.ledger(spot);
        let old = Metadata::from_file(file).map_err(|error| spot.fail(error))?;
        ledger.reserve(0, length.saturating_sub(old.len()), 0)?;
        let _effect = self.lifetime.enter()?;
        file.set_len(length).map_err(|error| spot.fail(error))?;
        if length < old.len() {
            ledger.release(&old, old.len() - length, 0);
        }
        if length == 0 || old.len() == 0 {
            self.claim_output(spot, file);
        }
        Ok(())
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Rearrange, LastLink::Follow)?;
        let entry = spot.entry()?;
        let metadata = entry.metadata()?;
        if !metadata.is_dir() {
            entry.check_regular(&metadata)?;
        }
        let mode = Permissions::from_mode(allowed_mode(&spot, &metadata, mode)?);
        let _effect = self.lifetime.enter()?;
        entry.folder.set_permissions(entry.name, mode).map_err(|error| spot.fail(error))
    }

    pub fn create_directory(&self, path: &str, recursive: bool) -> Result<(), Refusal> {
        if recursive && self.stat(path, true).is_ok_and(|found| found.kind == FileKind::Directory) {
            return Ok(());
        }
        let spot = self.locate_on_disk(path, Need::Add, LastLink::Keep)?;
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

    pub(super) fn locate_for(&self, path: &str, mode: WriteMode) -> Result<Spot, Refusal> {
        match mode {
            WriteMode::CreateNew => self.locate_on_disk(path, Need::Add, LastLink::Keep),
            WriteMode::Append => self.locate_on_disk(path, Need::Add, LastLink::Follow),
            WriteMode::Replace | WriteMode::At(_) => {
                self.locate_on_disk(path, Need::Overwrite, LastLink::Follow)
            }
        }
    }
}

pub(super) fn check_mode(path: &str, mode: u32) -> Result<(), Refusal> {
    if mode & SET_ID_BITS != 0 {
        return Err(unsupported(path, "an extension cannot set the setuid or setgid bit"));
    }
    Ok(())
}

/// The mode that a file gets when the guest asks for `mode`.
pub(super) fn allowed_mode(spot: &Spot, metadata: &Metadata, mode: u32) -> Result<u32, Refusal> {
    check_mode(&spot.name, mode)?;
    Ok(match spot.area {
        // The host must be able to measure the private folder, and others must stay out of it.
        Area::Private(..) if metadata.is_dir() => 0o700,
        // Clearing the sticky bit of a shared folder would let users remove each other's files.
        _ => mode & 0o1777 | metadata.mode() & 0o1000,
    })
}
