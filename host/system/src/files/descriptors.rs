//! Open files. A path is judged when it is opened, and the descriptor keeps the verdicts.

use std::fs::{File, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::sync::Arc;

use cap_std::fs::{MetadataExt, OpenOptionsExt};
use carrel_contract::capability::{Denial, Grant};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::io::Errno;
use tokio::sync::SemaphorePermit;

use super::content::Content;
use super::holders::{Holder, Registration};
use super::policy::{Need, Policy};
use super::spot::{Area, Spot};
use super::trail::identity;
use super::whole::Unfinished;
use super::write::{WriteMode, allowed_mode, check_mode};
use super::{FileKind, LONGEST_PATH, LastLink, Metadata, Target, embedded};
use crate::System;
use crate::errors::failure;
use crate::meter::{Share, reserve_file_descriptor};

/// How often a file is opened again when it was replaced in that very moment.
const MOST_REOPENINGS: u32 = 8;

/// As the flags of `open(2)`.
#[derive(Clone, Copy, Debug)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub follow_links: bool,
    pub permissions: u32,
}

impl OpenOptions {
    pub fn changes_anything(self) -> bool {
        self.write || self.create || self.truncate
    }
}

pub struct Descriptor {
    /// What the guest called the file.
    name: String,
    body: Body,
    _slot: Slot,
}

/// One of the instance's open files, and one of the process's.
type Slot = (Share, SemaphorePermit<'static>);

enum Body {
    /// A key of the embedded files, and the position.
    Embedded(String, Mutex<u64>),
    Open(Box<OpenFile>),
    /// `None` once a piece has failed, so that the rest can never pass for the whole.
    Unfinished(Box<Mutex<Option<Unfinished>>>),
}

type Verdict = Result<Option<Grant>, Denial>;

struct OpenFile {
    spot: Spot,
    file: Arc<File>,
    options: OpenOptions,
    may_read: Verdict,
    may_overwrite: Verdict,
    may_set_mode: Verdict,
    _registration: Registration,
}

impl System {
    /// The most bytes that one call can carry beside a path. Does no I/O.
    pub fn piece_size(&self) -> u64 {
        let most = self.limits.get(Limit::ValueSize);
        most - (LONGEST_PATH as u64).min(most / 2)
    }

    /// Does no I/O.
    pub fn descriptor(&self, id: u32) -> Result<Arc<Descriptor>, Refusal> {
        self.files.descriptors.get(id)
    }

    /// Frees the id. The file is closed when the answer is dropped, which may block.
    pub fn take_descriptor(&self, id: u32) -> Result<Arc<Descriptor>, Refusal> {
        self.files.descriptors.remove(id)
    }

    pub fn open(&self, path: &str, options: OpenOptions) -> Result<u32, Refusal> {
        let is_exclusive = options.create && options.exclusive;
        let last_link =
            if options.follow_links && !is_exclusive { LastLink::Follow } else { LastLink::Keep };
        let target = if options.changes_anything() {
            let need = if options.truncate && !is_exclusive { Need::Overwrite } else { Need::Add };
            Target::Disk(self.locate_on_disk(path, need, last_link)?)
        } else {
            self.locate_to_read(path, last_link)?
        };
        let slot = self.take_slot()?;
        let body = match target {
            Target::Disk(spot) => Body::Open(Box::new(self.open_on_disk(spot, options)?)),
            Target::Embedded(key) => {
                embedded::metadata(&self.config.embedded, &key)
                    .map_err(|errno| failure(errno, path))?;
                Body::Embedded(key, Mutex::new(0))
            }
        };
        self.files.descriptors.insert(Descriptor { name: path.to_owned(), body, _slot: slot })
    }

    pub fn begin_write(
        &self,
        path: &str,
        mode: WriteMode,
        permissions: u32,
    ) -> Result<u32, Refusal> {
        let write = self.begin_whole(path, mode, permissions & 0o7777)?;
        let body = Body::Unfinished(Box::new(Mutex::new(Some(write))));
        let slot = self.take_slot()?;
        self.files.descriptors.insert(Descriptor { name: path.to_owned(), body, _slot: slot })
    }

    pub fn finish_write(&self, descriptor: &Descriptor, flush: bool) -> Result<(), Refusal> {
        let Body::Unfinished(write) = &descriptor.body else { return Err(descriptor.misuse()) };
        let write = write.lock().take().ok_or_else(|| descriptor.misuse())?;
        self.finish_whole(&write, flush)
    }

    pub fn read_open(
        &self,
        descriptor: &Descriptor,
        offset: Option<u64>,
        length: u64,
    ) -> Result<Vec<u8>, Refusal> {
        let length = length.min(self.limits.get(Limit::ValueSize));
        if let Body::Embedded(key, position) = &descriptor.body {
            let content = embedded::content(&self.config.embedded, key);
            let content = content.map_err(|errno| descriptor.fail(errno))?;
            let mut position = position.lock();
            let rest = &content[offset.unwrap_or(*position).min(content.len() as u64) as usize..];
            let data = rest[..length.min(rest.len() as u64) as usize].to_vec();
            if offset.is_none() {
                *position += data.len() as u64;
            }
            return Ok(data);
        }
        let open = descriptor.open_file()?;
        if !open.options.read {
            return Err(descriptor.misuse());
        }
        self.apply(&open.may_read)?;
        let mut data = Vec::new();
        let read = match offset {
            Some(offset) => ReaderAt(&open.file, offset).take(length).read_to_end(&mut data),
            None => (&*open.file).take(length).read_to_end(&mut data),
        };
        read.map_err(|error| descriptor.fail(error))?;
        Ok(data)
    }

    pub fn write_open(
        &self,
        descriptor: &Descriptor,
        offset: Option<u64>,
        data: &[u8],
    ) -> Result<(), Refusal> {
        if let (Body::Unfinished(kept), None) = (&descriptor.body, offset) {
            let mut kept = kept.lock();
            let mut write = kept.take().ok_or_else(|| descriptor.misuse())?;
            self.add_to_whole(&mut write, data)?;
            *kept = Some(write);
            return Ok(());
        }
        let open = descriptor.open_file()?;
        if !open.options.write {
            return Err(descriptor.misuse());
        }
        let fail = |error: io::Error| descriptor.fail(error);
        let mut file = &*open.file;
        let length = data.len() as u64;
        let mut ledger = self.ledger(&open.spot);
        let old = descriptor.metadata_of(file)?;
        if open.options.append {
            ledger.reserve_write(Some(&old), WriteMode::Append, length)?;
            let _effect = self.lifetime.enter()?;
            return Content::Bytes(data).append(file).map_err(fail);
        }
        let start = offset.map_or_else(|| file.stream_position(), Ok).map_err(fail)?;
        if start < old.len() {
            self.apply(&open.may_overwrite)?;
        }
        ledger.reserve_write(Some(&old), WriteMode::At(start), length)?;
        let _effect = self.lifetime.enter()?;
        Content::Bytes(data).write_at(file, start).map_err(fail)?;
        if offset.is_none() {
            file.seek(SeekFrom::Start(start + length)).map_err(fail)?;
        }
        Ok(())
    }

    pub fn stat_open(&self, descriptor: &Descriptor) -> Result<Metadata, Refusal> {
        if let Body::Embedded(key, _) = &descriptor.body {
            return embedded::metadata(&self.config.embedded, key)
                .map_err(|errno| descriptor.fail(errno));
        }
        Ok((&descriptor.metadata_of(&descriptor.open_file()?.file)?).into())
    }

    pub fn truncate_open(&self, descriptor: &Descriptor, length: u64) -> Result<(), Refusal> {
        let open = descriptor.open_file()?;
        if !open.options.write {
            return Err(descriptor.fail(Errno::INVAL));
        }
        self.apply(&open.may_overwrite)?;
        self.set_length(&open.spot, &open.file, length)
    }

    pub fn set_mode_open(&self, descriptor: &Descriptor, mode: u32) -> Result<(), Refusal> {
        let open = descriptor.open_file()?;
        self.apply(&open.may_set_mode)?;
        let mode = allowed_mode(&open.spot, &descriptor.metadata_of(&open.file)?, mode)?;
        let _effect = self.lifetime.enter()?;
        open.file
            .set_permissions(Permissions::from_mode(mode))
            .map_err(|error| descriptor.fail(error))
    }

    pub fn sync(&self, descriptor: &Descriptor, data_only: bool) -> Result<(), Refusal> {
        if let Body::Embedded(..) = descriptor.body {
            return Ok(());
        }
        let file = &descriptor.open_file()?.file;
        let synced = if data_only { file.sync_data() } else { file.sync_all() };
        synced.map_err(|error| descriptor.fail(error))
    }

    fn take_slot(&self) -> Result<Slot, Refusal> {
        Ok((self.files.open.hold(1)?, reserve_file_descriptor()?))
    }

    fn apply(&self, verdict: &Verdict) -> Result<(), Refusal> {
        if let Some(grant) = verdict.clone()? {
            self.note_use(grant);
        }
        Ok(())
    }

    /// A folder is opened in order to sync it, which whoever may see it may do.
    fn locate_to_read(&self, path: &str, last_link: LastLink) -> Result<Target, Refusal> {
        let is_folder = || {
            let found = self.stat(path, last_link == LastLink::Follow);
            found.is_ok_and(|found| found.kind == FileKind::Directory)
        };
        match self.locate(path, Need::Read, last_link) {
            Err(Refusal::Denied(_)) if is_folder() => self.locate(path, Need::Look, last_link),
            located => located,
        }
    }

    fn open_on_disk(&self, spot: Spot, options: OpenOptions) -> Result<OpenFile, Refusal> {
        let needs = [Need::Read, Need::Overwrite, Need::Rearrange];
        let [may_read, may_overwrite, may_set_mode] = match &spot.area {
            Area::Private(..) => needs.map(|_| Ok(None)),
            Area::Granted(trail) => {
                let policy = Policy::new(self);
                needs.map(|need| policy.judge(trail, need))
            }
        };
        let mut reopenings = 0;
        let (file, registration) = loop {
            let (file, registration) = self.open_and_register(&spot, options)?;
            let found =
                cap_std::fs::Metadata::from_file(&file).map_err(|error| spot.fail(error))?;
            if found.nlink() > 0 || options.exclusive || reopenings == MOST_REOPENINGS {
                break (file, registration);
            }
            reopenings += 1;
        };
        if options.truncate {
            self.set_length(&spot, &file, 0)?;
        }
        Ok(OpenFile {
            spot,
            file,
            options,
            may_read,
            may_overwrite,
            may_set_mode,
            _registration: registration,
        })
    }

    fn open_and_register(
        &self,
        spot: &Spot,
        options: OpenOptions,
    ) -> Result<(Arc<File>, Registration), Refusal> {
        let mut ledger = self.ledger(spot);
        let entry = spot.entry()?;
        let mut flags = cap_std::fs::OpenOptions::new();
        flags.read(options.read || !options.write);
        let (file, metadata) = if options.changes_anything() {
            check_mode(&spot.name, options.permissions)?;
            let mode = match (options.create, options.exclusive) {
                (true, true) => WriteMode::CreateNew,
                (true, false) => WriteMode::Append,
                (false, _) => WriteMode::At(0),
            };
            ledger.reserve_write(entry.existing_for(mode)?.as_ref(), mode, 0)?;
            flags.write(true).append(options.append).mode(options.permissions & 0o1777);
            flags.create(options.create).create_new(mode == WriteMode::CreateNew);
            let _effect = self.lifetime.enter()?;
            let (file, metadata) = entry.open_to_write(&mut flags)?;
            if metadata.len() == 0 {
                self.claim_output(spot, &file);
            }
            (file, metadata)
        } else if let Some(metadata) = entry.metadata_if_any()?.filter(|found| found.is_dir()) {
            let folder = entry.open_folder()?.open(".").map_err(|error| spot.fail(error))?;
            (folder.into_std(), metadata)
        } else {
            entry.open_file(&mut flags)?
        };
        let file = Arc::new(file);
        let holder = Holder {
            file: Arc::clone(&file),
            writes: options.write,
            context: self.files.id(),
            storage: match &spot.area {
                Area::Private(storage, _) => Some(storage.path().to_owned()),
                Area::Granted(_) => None,
            },
        };
        Ok((file, holder.register(identity(&metadata))))
    }
}

impl Descriptor {
    fn open_file(&self) -> Result<&OpenFile, Refusal> {
        match &self.body {
            Body::Open(open) => Ok(open),
            _ => Err(self.misuse()),
        }
    }

    fn metadata_of(&self, file: &File) -> Result<cap_std::fs::Metadata, Refusal> {
        cap_std::fs::Metadata::from_file(file).map_err(|error| self.fail(error))
    }

    fn fail(&self, error: impl Into<io::Error>) -> Refusal {
        failure(error, &self.name)
    }

    /// It was not opened for this.
    fn misuse(&self) -> Refusal {
        self.fail(Errno::BADF)
    }
}

/// Reads on from an offset, and leaves the file's own position alone.
struct ReaderAt<'a>(&'a File, u64);

impl Read for ReaderAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read_at(buffer, self.1)?;
        self.1 += count as u64;
        Ok(count)
    }
}
