//! The operations that change a file where it is, and making folders.

use std::fs::File;
use std::io;

use cap_fs_ext::DirExt;
use cap_std::fs::{Metadata, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::content::Content;
use super::entry::{Entry, allowed_mode};
use super::{FileKind, WriteMode};
use crate::System;
use crate::errors::OrFail;
use crate::policy::files::{Access, AllowedPath, LastLink, names};

impl System {
    /// Writes at the offset that `mode` has, or else at the end.
    pub(super) fn write_in_place(
        &self,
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
        let _effect = self.effects.enter()?;
        let (file, metadata) = entry.open_to_write(&mut options)?;
        let is_new = metadata.len() == 0 && content.len() > 0;
        if is_new {
            self.claim_output(entry.target, &file);
        }
        let written = match mode {
            WriteMode::At(offset) => content.write_at(&file, offset),
            _ => content.append(&file),
        };
        written.or_fail(&entry.target.name)?;
        Ok(file)
    }

    pub fn truncate(&self, path: &str, length: u64) -> Result<(), Refusal> {
        let target = self.locate_on_disk(path, Access::Overwrite, LastLink::Follow)?;
        let (file, _) = target.entry()?.open_to_write(OpenOptions::new().write(true))?;
        self.set_length(&target, &file, length)
    }

    pub(super) fn set_length(
        &self,
        target: &AllowedPath,
        file: &File,
        length: u64,
    ) -> Result<(), Refusal> {
        let mut ledger = self.ledger(target);
        let old = Metadata::from_file(file).or_fail(&target.name)?;
        ledger.reserve(0, length.saturating_sub(old.len()), 0)?;
        let _effect = self.effects.enter()?;
        file.set_len(length).or_fail(&target.name)?;
        if length < old.len() {
            ledger.release(&old, old.len() - length, 0);
        }
        if length == 0 || old.len() == 0 {
            self.claim_output(target, file);
        }
        Ok(())
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> Result<(), Refusal> {
        let target = self.locate_on_disk(path, Access::Rearrange, LastLink::Follow)?;
        let entry = target.entry()?;
        let metadata = entry.metadata()?;
        if !metadata.is_dir() {
            entry.check_regular(&metadata)?;
        }
        let mode = Permissions::from_mode(allowed_mode(&target, &metadata, mode)?);
        let _effect = self.effects.enter()?;
        entry.folder.set_permissions(entry.name, mode).or_fail(&target.name)
    }

    pub fn create_directory(&self, path: &str, recursive: bool) -> Result<(), Refusal> {
        if recursive && self.stat(path, true).is_ok_and(|found| found.kind == FileKind::Directory) {
            return Ok(());
        }
        let target = self.locate_on_disk(path, Access::Add, LastLink::Keep)?;
        let mut ledger = self.ledger(&target);
        let _turn = self.moving.lock();
        let (mut folder, way) = target.start()?;
        let mut names = names(way).peekable();
        let mut outcome = Err(Errno::EXIST.into());
        while let Some(name) = names.next() {
            let is_last = names.peek().is_none();
            if (recursive || is_last) && folder.symlink_metadata(name).is_err() {
                ledger.reserve(0, 0, 1)?;
                let _effect = self.effects.enter()?;
                match folder.create_dir(name) {
                    // Another session may be making the same folders.
                    Err(error) if recursive && error.kind() == io::ErrorKind::AlreadyExists => {}
                    other => other.or_fail(&target.name)?,
                }
                outcome = if is_last { Ok(()) } else { outcome };
            }
            match folder.open_dir_nofollow(name) {
                Ok(_) if is_last && recursive => return Ok(()),
                _ if is_last => break,
                next => folder = next.or_fail(&target.name)?,
            }
        }
        outcome.map_err(|error: io::Error| target.fail(error))
    }
}
