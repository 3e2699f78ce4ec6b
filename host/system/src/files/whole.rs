//! Writing a whole file, so that it holds the old content or the new and never a part of either.
//!
//! The content goes to a [`StagedFile`], which then takes the file's name. Where a new file could not
//! stand in for the old one, it is copied into that instead, under a lock that readers heed.

use std::fs::File;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use carrel_contract::refusal::Refusal;

use super::WriteMode;
use super::content::{Content, lock_for_writing};
use super::entry::{Entry, check_mode};
use super::handles::{self, Handle, InodeLock};
use super::ledger::Ledger;
use super::staged::StagedFile;
use crate::System;
use crate::budget::Reservation;
use crate::errors::OrFail;
use crate::policy::files::{AllowedPath, Area, identity};

/// The mode of a new file, before the umask.
const USUAL_MODE: u32 = 0o666;

/// A whole-file write that the guest gives in pieces.
pub(super) struct PendingWrite {
    target: AllowedPath,
    mode: WriteMode,
    permissions: u32,
    staged: StagedFile,
    /// The room that the staged file takes beside a private folder.
    room: Reservation,
}

impl System {
    pub fn write(&self, path: &str, data: &[u8], mode: WriteMode) -> Result<(), Refusal> {
        let target = match mode {
            // Guests ask in this way whether a file may be written.
            WriteMode::At(_) if data.is_empty() => self.locate_for(path, WriteMode::Append)?,
            _ => self.locate_for(path, mode)?,
        };
        let mut ledger = self.ledger(&target);
        let entry = target.entry()?;
        let old = entry.existing_for(mode)?;
        ledger.reserve_write(old.as_ref(), mode, data.len() as u64)?;
        if matches!(mode, WriteMode::Replace | WriteMode::CreateNew) {
            let mut staged = self.stage_for(&entry, old.is_some(), USUAL_MODE)?;
            staged.add(data).or_fail(path)?;
            self.publish(&entry, &staged, mode, USUAL_MODE, &mut ledger)?;
        } else {
            self.write_in_place(&entry, Content::Bytes(data), mode, USUAL_MODE)?;
        }
        Ok(())
    }

    pub(super) fn begin_whole(
        &self,
        path: &str,
        mode: WriteMode,
        permissions: u32,
    ) -> Result<PendingWrite, Refusal> {
        if let WriteMode::At(_) = mode {
            let reason = "a write at an offset is no whole-file write; use `open`";
            return Err(Refusal::invalid(reason));
        }
        let target = self.locate_for(path, mode)?;
        check_mode(path, permissions)?;
        let entry = target.entry()?;
        let old = entry.existing_for(mode)?;
        let staged = self.stage_for(&entry, old.is_some(), permissions)?;
        Ok(PendingWrite { mode, permissions, staged, room: self.files.staged.reserve(0)?, target })
    }

    pub(super) fn add_to_whole(
        &self,
        write: &mut PendingWrite,
        data: &[u8],
    ) -> Result<(), Refusal> {
        let counted = match write.target.area {
            Area::Granted(_) => self.files.written.spend(data.len() as u64),
            Area::Private(..) => write.room.grow(data.len()),
        };
        counted.map_err(|refusal| write.target.name_in(refusal))?;
        let _effect = self.effects.enter()?;
        write.staged.add(data).or_fail(&write.target.name)
    }

    pub(super) fn finish_whole(&self, write: &PendingWrite, flush: bool) -> Result<(), Refusal> {
        let PendingWrite { mode, permissions, ref staged, .. } = *write;
        // Judged again, because another file may have taken the name since.
        let target = self.locate_for(&write.target.name, mode)?;
        if flush && mode != WriteMode::Append {
            staged.file.sync_all().or_fail(&target.name)?;
        }
        let mut ledger = self.ledger(&target);
        let entry = target.entry()?;
        ledger.reserve_staged(entry.existing_for(mode)?.as_ref(), mode, staged.content().len())?;
        let file = if mode == WriteMode::Append {
            Some(self.write_in_place(&entry, staged.content(), mode, permissions)?)
        } else {
            self.publish(&entry, staged, mode, permissions, &mut ledger)?
        };
        drop(ledger);
        if flush {
            if let Some(file) = file {
                file.sync_all().or_fail(&target.name)?;
            }
            sync_folder(&entry.folder).or_fail(&target.name)?;
        }
        Ok(())
    }

    fn stage_for(
        &self,
        entry: &Entry<'_>,
        replaces: bool,
        permissions: u32,
    ) -> Result<StagedFile, Refusal> {
        // The old file may be more private than a new one would be.
        let permissions = if replaces { 0o600 } else { permissions };
        let _effect = self.effects.enter()?;
        let created = match &entry.target.area {
            Area::Granted(_) => StagedFile::create(&entry.folder, permissions),
            // Beside the private folder, where it is neither listed nor measured.
            Area::Private(storage, _) => {
                let above = storage.path.join("..");
                let above = Dir::open_ambient_dir(above, cap_std::ambient_authority());
                above.and_then(|above| StagedFile::create(&above, permissions))
            }
        };
        let created = match created.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) if replaces => {
                StagedFile::create_apart()
            }
            _ => created,
        };
        let staged = created.or_fail(&entry.target.name)?;
        self.claim_output(entry.target, &staged.file);
        Ok(staged)
    }

    /// Makes `staged` the file's content. If it had to be copied, gives the file that it went into.
    fn publish(
        &self,
        entry: &Entry<'_>,
        staged: &StagedFile,
        mode: WriteMode,
        permissions: u32,
        ledger: &mut Ledger<'_>,
    ) -> Result<Option<File>, Refusal> {
        let effect = self.effects.enter()?;
        match self.create_from(entry, staged, permissions) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && mode == WriteMode::Replace => {}
            created => return created.or_fail(&entry.target.name),
        }
        // Opening it is how the system says whether it may be written at all.
        let mut options = OpenOptions::new();
        let (old, metadata) =
            entry.open_to_write(options.write(true).create(true).mode(permissions))?;
        drop(effect);

        let locked = InodeLock::new(identity(&metadata));
        let context = self.files.id();
        let would_notice = |handle: &Handle| handle.writes || handle.context == context;
        let may_swap = metadata.nlink() <= 1
            && !handles::any(identity(&metadata), would_notice)
            && staged.copy_attributes(&old).is_ok();
        let effect = self.effects.enter()?;
        let is_swapped = may_swap && staged.swap(&entry.folder, entry.name).is_ok();
        drop(effect);
        drop(locked);

        let content = staged.content();
        if is_swapped {
            self.forget_output(identity(&metadata));
        } else {
            lock_for_writing(&old);
            let _effect = self.effects.enter()?;
            let copied = content.write_at(&old, 0).and_then(|()| old.set_len(content.len()));
            copied.or_fail(&entry.target.name)?;
            self.claim_output(entry.target, &old);
        }
        ledger.release(&metadata, metadata.len().saturating_sub(content.len()), 0);
        Ok((!is_swapped).then_some(old))
    }

    /// Fails with `EEXIST` if the name is taken.
    fn create_from(
        &self,
        entry: &Entry<'_>,
        staged: &StagedFile,
        permissions: u32,
    ) -> io::Result<Option<File>> {
        match staged.link(&entry.folder, entry.name) {
            // Some file systems have no hard links.
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {}
            linked => return linked.map(|()| None),
        }
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(permissions);
        let file = entry.folder.open_with(entry.name, &options)?.into_std();
        lock_for_writing(&file);
        self.claim_output(entry.target, &file);
        if let Err(error) = staged.content().write_at(&file, 0) {
            _ = entry.folder.remove_file(entry.name);
            return Err(error);
        }
        Ok(Some(file))
    }
}

/// A new name is durable only once its folder is. A folder that cannot be read cannot be synced.
fn sync_folder(folder: &Dir) -> io::Result<()> {
    match folder.open(".") {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        opened => opened?.sync_all(),
    }
}
