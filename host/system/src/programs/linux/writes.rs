//! Counting what a child writes against `write-size`.
//!
//! A child writes to its descriptors unseen. So each file that it opens for writing is kept, and how
//! far it has grown is counted from time to time, until no process has it open.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use tokio::sync::SemaphorePermit;

use super::family::Family;
use crate::System;
use crate::budget::reserve_file_descriptor;
use crate::policy::files::Identity;

/// After this many more files, those that have been closed are let go without waiting for the clock.
const BATCH: usize = 64;

/// The unit of `st_blocks`.
const BLOCK: u64 = 512;

pub(super) struct Writes {
    system: System,
    family: Arc<Family>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    files: HashMap<Identity, Written>,
    /// How many were still open when the others were last let go.
    still_open: usize,
}

struct Written {
    /// Opened with `O_PATH`, so that it holds no lock and does not keep the file from being run.
    file: File,
    counted: u64,
    /// Whether no process had it when last they were asked. It may only have been on its way to one.
    was_closed: bool,
    _descriptor: SemaphorePermit<'static>,
}

impl Writes {
    pub(super) fn new(system: &System, family: &Arc<Family>) -> Writes {
        Writes { system: system.clone(), family: Arc::clone(family), open: Mutex::default() }
    }

    /// Counts what `file` has grown by so far, before something shortens it.
    pub(super) fn settle_one(&self, identity: Identity) -> Result<(), Refusal> {
        let mut open = self.open.lock();
        open.files.get_mut(&identity).map_or(Ok(()), |written| self.count(written))
    }

    pub(super) fn add(&self, file: OwnedFd) -> Result<(), Refusal> {
        let file = File::from(file);
        let Ok(found) = file.metadata() else { return Ok(()) };
        let mut open = self.open.lock();
        if open.files.len() >= open.still_open + BATCH {
            self.settle_all(&mut open, true)?;
            let limits = &self.system.limits;
            if open.files.len() >= limits.count(Limit::OpenFiles) {
                let what = "the program has too many files open for writing";
                return Err(Refusal::limit(limits, Limit::OpenFiles, what));
            }
            open.still_open = open.files.len();
        }
        // A program that writes file after file would pass the limit by far between two counts.
        for written in open.files.values_mut() {
            self.count(written)?;
        }
        let _descriptor = reserve_file_descriptor()?;
        let written = Written { file, counted: size(&found), was_closed: false, _descriptor };
        open.files.insert((found.dev(), found.ino()), written);
        Ok(())
    }

    pub(super) fn settle(&self) -> Result<(), Refusal> {
        self.settle_all(&mut self.open.lock(), false)
    }

    /// `is_between_opens` says that no descriptor is on its way to a process.
    fn settle_all(&self, open: &mut Open, is_between_opens: bool) -> Result<(), Refusal> {
        if open.files.is_empty() {
            return Ok(());
        }
        let held = self.held_files();
        let mut outcome = Ok(());
        for written in open.files.values_mut() {
            outcome = outcome.and(self.count(written));
        }
        open.files.retain(|identity, written| {
            let was_closed = std::mem::replace(&mut written.was_closed, !held.contains(identity));
            !(written.was_closed && (was_closed || is_between_opens))
        });
        outcome
    }

    fn count(&self, written: &mut Written) -> Result<(), Refusal> {
        let Ok(found) = written.file.metadata() else { return Ok(()) };
        let growth = size(&found).saturating_sub(written.counted);
        written.counted = size(&found);
        self.system.count_growth(growth)
    }

    fn held_files(&self) -> HashSet<Identity> {
        let mut held = HashSet::new();
        for member in self.family.members() {
            for entry in fs::read_dir(format!("/proc/{member}/fd")).into_iter().flatten().flatten()
            {
                held.extend(fs::metadata(entry.path()).map(|found| (found.dev(), found.ino())));
            }
        }
        held
    }
}

/// Holes count as written, and so does room that is reserved past the end.
fn size(file: &fs::Metadata) -> u64 {
    file.len().max((file.blocks() * BLOCK).saturating_sub(file.blksize()))
}
