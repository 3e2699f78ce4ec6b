//! Counting each change to the disk against `write-size`, or against the private folder's quota.

use cap_std::fs::Metadata;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::MutexGuard;

use super::walk::walk;
use super::{WriteMode, content_size, handles};
use crate::System;
use crate::policy::files::{AllowedPath, Area, STORAGE, identity};
use crate::storage::{Storage, Usage};

/// What a new file or folder is taken to cost in a granted folder: one block.
pub(super) const ENTRY_COST: u64 = 4096;

/// The accounts for one change to the disk.
pub(super) struct Ledger<'a> {
    system: &'a System,
    target: &'a AllowedPath,
    private: Option<(&'a Storage, MutexGuard<'a, Option<Usage>>)>,
}

impl System {
    pub(super) fn ledger<'a>(&'a self, target: &'a AllowedPath) -> Ledger<'a> {
        let private = match &target.area {
            Area::Private(storage, _) => Some((&**storage, storage.usage.lock())),
            Area::Granted(_) => None,
        };
        Ledger { system: self, target, private }
    }
}

impl Ledger<'_> {
    /// Makes room for writing `length` bytes to the file that is `old`, or to a new one.
    pub(super) fn reserve_write(
        &mut self,
        old: Option<&Metadata>,
        mode: WriteMode,
        length: u64,
    ) -> Result<(), Refusal> {
        let size = old.map_or(0, Metadata::len);
        let end = match mode {
            WriteMode::Replace | WriteMode::CreateNew => length,
            WriteMode::Append => size.saturating_add(length),
            WriteMode::At(_) if length == 0 => size,
            WriteMode::At(offset) => offset.saturating_add(length),
        };
        self.reserve(length, end.saturating_sub(size), u64::from(old.is_none()))
    }

    /// The same for a staged file, which counted against `write-size` as it was written.
    pub(super) fn reserve_staged(
        &mut self,
        old: Option<&Metadata>,
        mode: WriteMode,
        length: u64,
    ) -> Result<(), Refusal> {
        let length = if self.private.is_some() { length } else { 0 };
        self.reserve_write(old, mode, length)
    }

    /// Makes room for writing `written` bytes, by which a file grows by `growth`, and for
    /// `entries` new files or folders.
    pub(super) fn reserve(
        &mut self,
        written: u64,
        growth: u64,
        entries: u64,
    ) -> Result<(), Refusal> {
        let system = self.system;
        let target = self.target;
        let Some((storage, usage)) = &mut self.private else {
            let cost = written.max(growth).saturating_add(entries * ENTRY_COST);
            return system.files.written.spend(cost).map_err(|refusal| target.name_in(refusal));
        };
        let add = |usage: Usage| {
            let usage = Usage {
                bytes: usage.bytes.saturating_add(growth),
                entries: usage.entries + entries,
            };
            let limits = &system.limits;
            let limit = if growth > 0 && usage.bytes > limits.get(Limit::StorageSize) {
                Limit::StorageSize
            } else if entries > 0 && usage.entries > limits.get(Limit::StorageFiles) {
                Limit::StorageFiles
            } else {
                return Ok(usage);
            };
            Err(target.name_in(Refusal::limit(limits, limit, "the private folder is full")))
        };
        // The count errs upwards, after a failed write or when the user has tidied up, so only
        // the disk can refuse.
        let counted = usage.and_then(|usage| add(usage).ok());
        **usage = Some(match counted {
            Some(counted) => counted,
            None => add(measure(system, target, storage)?)?,
        });
        Ok(())
    }

    /// Gives back what a change to `file` has freed.
    pub(super) fn release(&mut self, file: &Metadata, bytes: u64, entries: u64) {
        let Some((_, usage)) = &mut self.private else { return };
        if handles::any(identity(file), |_| true) {
            // An open file keeps its room after it has lost its name.
            **usage = None;
        } else if let Some(usage) = usage.as_mut() {
            usage.bytes = usage.bytes.saturating_sub(bytes);
            usage.entries = usage.entries.saturating_sub(entries);
        }
    }
}

fn measure(system: &System, target: &AllowedPath, storage: &Storage) -> Result<Usage, Refusal> {
    let (top, _) = target.start()?;
    let mut usage = Usage { bytes: handles::removed_size(&storage.path), entries: 0 };
    walk(system, STORAGE, &top, &mut |found| {
        usage.bytes = usage.bytes.saturating_add(content_size(found.metadata));
        usage.entries += 1;
        Ok(())
    })?;
    Ok(usage)
}
