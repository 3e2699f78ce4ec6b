//! Writing a whole file, so that it holds the old content or the new and never a part of either.
//!
//! The content goes to a [`Draft`], which then takes the file's name. Where a new file could not stand
//! in for the old one, the finished draft is copied into it instead, under a lock that readers heed.

use std::fs::File;
use std::io::{self, ErrorKind};

use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use carrel_contract::refusal::Refusal;

use super::content::lock_for_writing;
use super::draft::Draft;
use super::holders::{self, Frozen, Holder};
use super::spot::{Area, Entry, Spot};
use super::storage::Ledger;
use super::trail::identity;
use super::write::{WriteMode, check_mode};
use crate::System;
use crate::meter::Share;

/// A whole-file write that the guest gives in pieces.
pub(super) struct Unfinished {
    spot: Spot,
    mode: WriteMode,
    permissions: u32,
    draft: Draft,
    /// The room that the draft takes beside a private folder.
    room: Share,
}

impl System {
    /// `mode` is `Replace` or `CreateNew`.
    pub(super) fn write_whole(
        &self,
        spot: &Spot,
        data: &[u8],
        mode: WriteMode,
        permissions: u32,
    ) -> Result<(), Refusal> {
        let mut ledger = self.ledger(spot);
        let entry = spot.entry()?;
        let old = entry.existing_for(mode)?;
        ledger.reserve_write(old.as_ref(), mode, data.len() as u64)?;
        let mut draft = self.draft_for(spot, &entry, old.is_some(), permissions)?;
        draft.add(data).map_err(|error| spot.fail(error))?;
        self.publish(spot, &entry, &draft, mode, permissions, &mut ledger)?;
        Ok(())
    }

    pub(super) fn begin_whole(
        &self,
        path: &str,
        mode: WriteMode,
        permissions: u32,
    ) -> Result<Unfinished, Refusal> {
        if let WriteMode::At(_) = mode {
            return Err(Refusal::invalid(
                "a write at an offset is no whole-file write; use `open`",
            ));
        }
        let spot = self.locate_for(path, mode)?;
        check_mode(path, permissions)?;
        let entry = spot.entry()?;
        let old = entry.existing_for(mode)?;
        let draft = self.draft_for(&spot, &entry, old.is_some(), permissions)?;
        Ok(Unfinished { mode, permissions, draft, room: self.files.drafted.hold(0)?, spot })
    }

    pub(super) fn add_to_whole(&self, write: &mut Unfinished, data: &[u8]) -> Result<(), Refusal> {
        let counted = match write.spot.area {
            Area::Granted(_) => self.files.written.spend(data.len() as u64),
            Area::Private(..) => write.room.grow(data.len()),
        };
        counted.map_err(|refusal| write.spot.name_in(refusal))?;
        let _effect = self.lifetime.enter()?;
        write.draft.add(data).map_err(|error| write.spot.fail(error))
    }

    pub(super) fn finish_whole(&self, write: &Unfinished, flush: bool) -> Result<(), Refusal> {
        let Unfinished { mode, permissions, ref draft, .. } = *write;
        // Judged again, because another file may have taken the name since.
        let spot = self.locate_for(&write.spot.name, mode)?;
        let fail = |error: io::Error| spot.fail(error);
        if flush && mode != WriteMode::Append {
            draft.file.sync_all().map_err(fail)?;
        }
        let mut ledger = self.ledger(&spot);
        let entry = spot.entry()?;
        ledger.reserve_drafted(entry.existing_for(mode)?.as_ref(), mode, draft.content().len())?;
        let file = if mode == WriteMode::Append {
            Some(self.write_in_place(&spot, &entry, draft.content(), mode, permissions)?)
        } else {
            self.publish(&spot, &entry, draft, mode, permissions, &mut ledger)?
        };
        drop(ledger);
        if flush {
            if let Some(file) = file {
                file.sync_all().map_err(fail)?;
            }
            sync_folder(&entry.folder).map_err(fail)?;
        }
        Ok(())
    }

    fn draft_for(
        &self,
        spot: &Spot,
        entry: &Entry<'_>,
        replaces: bool,
        permissions: u32,
    ) -> Result<Draft, Refusal> {
        // The old file may be more private than a new one would be.
        let permissions = if replaces { 0o600 } else { permissions };
        let _effect = self.lifetime.enter()?;
        let created = match &spot.area {
            Area::Granted(_) => Draft::create(&entry.folder, permissions),
            // Beside the private folder, where it is neither listed nor measured.
            Area::Private(storage, _) => {
                let above = storage.path().join("..");
                let above = Dir::open_ambient_dir(above, cap_std::ambient_authority());
                above.and_then(|above| Draft::create(&above, permissions))
            }
        };
        let created = match created.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) if replaces => {
                Draft::create_apart()
            }
            _ => created,
        };
        let draft = created.map_err(|error| spot.fail(error))?;
        self.claim_output(spot, &draft.file);
        Ok(draft)
    }

    /// Makes the draft the file's content. If it had to be copied, gives the file that it went into.
    fn publish(
        &self,
        spot: &Spot,
        entry: &Entry<'_>,
        draft: &Draft,
        mode: WriteMode,
        permissions: u32,
        ledger: &mut Ledger<'_>,
    ) -> Result<Option<File>, Refusal> {
        let effect = self.lifetime.enter()?;
        match self.create_from(spot, entry, draft, permissions) {
            Err(error)
                if error.kind() == ErrorKind::AlreadyExists && mode == WriteMode::Replace => {}
            created => return created.map_err(|error| spot.fail(error)),
        }
        // Opening it is how the system says whether it may be written at all.
        let mut options = OpenOptions::new();
        let (old, metadata) =
            entry.open_to_write(options.write(true).create(true).mode(permissions))?;
        drop(effect);

        let frozen = Frozen::new(identity(&metadata));
        let context = self.files.id();
        let would_notice = |holder: &Holder| holder.writes || holder.context == context;
        let may_swap = metadata.nlink() <= 1
            && !holders::any(identity(&metadata), would_notice)
            && draft.imitate(&old).is_ok();
        let effect = self.lifetime.enter()?;
        let is_swapped = may_swap && draft.swap(&entry.folder, entry.name).is_ok();
        drop(effect);
        drop(frozen);

        let content = draft.content();
        if is_swapped {
            self.forget_output(identity(&metadata));
        } else {
            lock_for_writing(&old);
            let _effect = self.lifetime.enter()?;
            let copied = content.write_at(&old, 0).and_then(|()| old.set_len(content.len()));
            copied.map_err(|error| spot.fail(error))?;
            self.claim_output(spot, &old);
        }
        ledger.release(&metadata, metadata.len().saturating_sub(content.len()), 0);
        Ok((!is_swapped).then_some(old))
    }

    /// Fails with `EEXIST` if the name is taken.
    fn create_from(
        &self,
        spot: &Spot,
        entry: &Entry<'_>,
        draft: &Draft,
        permissions: u32,
    ) -> io::Result<Option<File>> {
        match draft.link(&entry.folder, entry.name) {
            // Some file systems have no hard links.
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {}
            linked => return linked.map(|()| None),
        }
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(permissions);
        let file = entry.folder.open_with(entry.name, &options)?.into_std();
        lock_for_writing(&file);
        self.claim_output(spot, &file);
        if let Err(error) = draft.content().write_at(&file, 0) {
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
