//! Open files. A path is judged when it is opened, and the descriptor keeps the verdicts.

use std::fs::{File, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::sync::Arc;

use cap_std::fs::{MetadataExt, OpenOptionsExt};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;

use super::content::Content;
use super::entry::{allowed_mode, check_mode};
use super::handles::{Handle, Registration};
use super::whole::PendingWrite;
use super::{FileKind, Metadata, Times, WriteMode, embedded};
use crate::System;
use crate::budget::{Slot, reserve_file_descriptor};
use crate::errors::{OrFail, failure};
use crate::policy::files::{
    Access, AllowedPath, Area, LONGEST_PATH, LastLink, Location, Rules, Verdict, identity,
};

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

pub(super) struct Descriptor {
    /// What the guest called the file.
    name: String,
    body: Body,
    _slot: Slot,
}

enum Body {
    /// A key of the embedded files, and the position.
    Embedded(String, Mutex<u64>),
    Open(Box<OpenFile>),
    /// `None` once a piece has failed, so that the rest can never pass for the whole.
    PendingWrite(Box<Mutex<Option<PendingWrite>>>),
}

struct OpenFile {
    target: AllowedPath,
    file: Arc<File>,
    options: OpenOptions,
    may_read: Verdict,
    may_overwrite: Verdict,
    may_set_mode: Verdict,
    may_set_times: Verdict,
    _registration: Registration,
}

impl System {
    /// The most bytes that one call can carry beside a path. Does no I/O.
    pub fn piece_size(&self) -> u64 {
        let most = self.limits.get(Limit::ValueSize);
        most - (LONGEST_PATH as u64).min(most / 2)
    }

    pub fn close_file(&self, id: u32) -> Result<(), Refusal> {
        self.files.descriptors.remove(id)?;
        Ok(())
    }

    pub fn open(&self, path: &str, options: OpenOptions) -> Result<u32, Refusal> {
        let is_exclusive = options.create && options.exclusive;
        let last_link = LastLink::follow_if(options.follow_links && !is_exclusive);
        let location = if options.changes_anything() {
            let access =
                if options.truncate && !is_exclusive { Access::Overwrite } else { Access::Add };
            Location::Disk(self.locate_on_disk(path, access, last_link)?)
        } else {
            self.locate_to_read(path, last_link)?
        };
        let slot = self.take_slot()?;
        let body = match location {
            Location::Disk(target) => Body::Open(Box::new(self.open_on_disk(target, options)?)),
            Location::Embedded(key) => {
                embedded::metadata(&self.config.embedded, &key).or_fail(path)?;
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
        let body = Body::PendingWrite(Box::new(Mutex::new(Some(write))));
        let slot = self.take_slot()?;
        self.files.descriptors.insert(Descriptor { name: path.to_owned(), body, _slot: slot })
    }

    pub fn finish_write(&self, id: u32, flush: bool) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.remove(id)?;
        let Body::PendingWrite(write) = &descriptor.body else { return Err(descriptor.misuse()) };
        let write = write.lock().take().ok_or_else(|| descriptor.misuse())?;
        self.finish_whole(&write, flush)
    }

    pub fn read_open(&self, id: u32, offset: Option<u64>, length: u64) -> Result<Vec<u8>, Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        let length = length.min(self.limits.get(Limit::ValueSize));
        if let Body::Embedded(key, position) = &descriptor.body {
            let content =
                embedded::content(&self.config.embedded, key).or_fail(&descriptor.name)?;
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
        self.apply(open.may_read.clone())?;
        let mut data = Vec::new();
        let read = match offset {
            Some(offset) => ReaderAt(&open.file, offset).take(length).read_to_end(&mut data),
            None => (&*open.file).take(length).read_to_end(&mut data),
        };
        read.or_fail(&descriptor.name)?;
        Ok(data)
    }

    pub fn write_open(&self, id: u32, offset: Option<u64>, data: &[u8]) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        if let (Body::PendingWrite(kept), None) = (&descriptor.body, offset) {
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
        if open.options.append {
            return self.append_to(&descriptor, open, data);
        }
        let mut file = &*open.file;
        let length = data.len() as u64;
        let mut ledger = self.ledger(&open.target);
        let old = descriptor.metadata_of(file)?;
        let start = offset.map_or_else(|| file.stream_position(), Ok).or_fail(&descriptor.name)?;
        if start < old.len() {
            self.apply(open.may_overwrite.clone())?;
        }
        ledger.reserve_write(Some(&old), WriteMode::At(start), length)?;
        let _effect = self.effects.enter()?;
        Content::Bytes(data).write_at(file, start).or_fail(&descriptor.name)?;
        if offset.is_none() {
            file.seek(SeekFrom::Start(start + length)).or_fail(&descriptor.name)?;
        }
        Ok(())
    }

    /// Adds to the end of a file, as if it had been opened for that. WASI opens files without saying.
    pub fn append_open(&self, id: u32, data: &[u8]) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        let open = descriptor.open_file()?;
        if !open.options.write {
            return Err(descriptor.misuse());
        }
        let flags = fcntl_getfl(&*open.file).or_fail(&descriptor.name)?;
        fcntl_setfl(&*open.file, flags | OFlags::APPEND).or_fail(&descriptor.name)?;
        let appended = self.append_to(&descriptor, open, data);
        fcntl_setfl(&*open.file, flags).or_fail(&descriptor.name)?;
        appended
    }

    fn append_to(
        &self,
        descriptor: &Descriptor,
        open: &OpenFile,
        data: &[u8],
    ) -> Result<(), Refusal> {
        let mut ledger = self.ledger(&open.target);
        let old = descriptor.metadata_of(&open.file)?;
        ledger.reserve_write(Some(&old), WriteMode::Append, data.len() as u64)?;
        let _effect = self.effects.enter()?;
        Content::Bytes(data).append(&open.file).or_fail(&descriptor.name)
    }

    pub fn stat_open(&self, id: u32) -> Result<Metadata, Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        if let Body::Embedded(key, _) = &descriptor.body {
            return embedded::metadata(&self.config.embedded, key).or_fail(&descriptor.name);
        }
        Ok((&descriptor.metadata_of(&descriptor.open_file()?.file)?).into())
    }

    pub fn truncate_open(&self, id: u32, length: u64) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        let open = descriptor.open_file()?;
        if !open.options.write {
            return Err(failure(Errno::INVAL, &descriptor.name));
        }
        self.apply(open.may_overwrite.clone())?;
        self.set_length(&open.target, &open.file, length)
    }

    pub fn set_mode_open(&self, id: u32, mode: u32) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        let open = descriptor.open_file()?;
        self.apply(open.may_set_mode.clone())?;
        let mode = allowed_mode(&open.target, &descriptor.metadata_of(&open.file)?, mode)?;
        let _effect = self.effects.enter()?;
        open.file.set_permissions(Permissions::from_mode(mode)).or_fail(&descriptor.name)
    }

    pub fn set_times_open(&self, id: u32, times: Times) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        let open = descriptor.open_file()?;
        self.apply(open.may_set_times.clone())?;
        let times = times.to_timestamps().or_fail(&descriptor.name)?;
        let _effect = self.effects.enter()?;
        rustix::fs::futimens(&*open.file, &times).or_fail(&descriptor.name)
    }

    pub fn sync(&self, id: u32, data_only: bool) -> Result<(), Refusal> {
        let descriptor = self.files.descriptors.get(id)?;
        if let Body::Embedded(..) = descriptor.body {
            return Ok(());
        }
        let file = &descriptor.open_file()?.file;
        let synced = if data_only { file.sync_data() } else { file.sync_all() };
        synced.or_fail(&descriptor.name)
    }

    fn take_slot(&self) -> Result<Slot, Refusal> {
        Ok((self.files.open.reserve(1)?, reserve_file_descriptor()?))
    }

    /// A folder is opened in order to sync it, which whoever may see it may do.
    fn locate_to_read(&self, path: &str, last_link: LastLink) -> Result<Location, Refusal> {
        let is_folder = || {
            let found = self.stat(path, last_link == LastLink::Follow);
            found.is_ok_and(|found| found.kind == FileKind::Directory)
        };
        match self.locate(path, Access::Read, last_link) {
            Err(Refusal::Denied(_)) if is_folder() => self.locate(path, Access::Look, last_link),
            located => located,
        }
    }

    fn open_on_disk(&self, target: AllowedPath, options: OpenOptions) -> Result<OpenFile, Refusal> {
        let kinds = [Access::Read, Access::Overwrite, Access::Rearrange, Access::Add];
        let [may_read, may_overwrite, may_set_mode, may_set_times] = match &target.area {
            Area::Private(..) => kinds.map(|_| Ok(None)),
            Area::Granted(lookup) => {
                let rules = Rules::new(self);
                kinds.map(|access| rules.judge(lookup, access))
            }
        };
        let mut reopenings = 0;
        let (file, registration) = loop {
            let (file, registration) = self.open_and_register(&target, options)?;
            let found = cap_std::fs::Metadata::from_file(&file).or_fail(&target.name)?;
            if found.nlink() > 0 || options.exclusive || reopenings == MOST_REOPENINGS {
                break (file, registration);
            }
            reopenings += 1;
        };
        if options.truncate {
            self.set_length(&target, &file, 0)?;
        }
        Ok(OpenFile {
            target,
            file,
            options,
            may_read,
            may_overwrite,
            may_set_mode,
            may_set_times,
            _registration: registration,
        })
    }

    fn open_and_register(
        &self,
        target: &AllowedPath,
        options: OpenOptions,
    ) -> Result<(Arc<File>, Registration), Refusal> {
        let mut ledger = self.ledger(target);
        let entry = target.entry()?;
        let mut flags = cap_std::fs::OpenOptions::new();
        flags.read(options.read || !options.write);
        let (file, metadata) = if options.changes_anything() {
            check_mode(&target.name, options.permissions)?;
            let mode = match (options.create, options.exclusive) {
                (true, true) => WriteMode::CreateNew,
                (true, false) => WriteMode::Append,
                (false, _) => WriteMode::At(0),
            };
            ledger.reserve_write(entry.existing_for(mode)?.as_ref(), mode, 0)?;
            flags.write(true).append(options.append).mode(options.permissions & 0o1777);
            flags.create(options.create).create_new(mode == WriteMode::CreateNew);
            let _effect = self.effects.enter()?;
            let (file, metadata) = entry.open_to_write(&mut flags)?;
            if metadata.len() == 0 {
                self.claim_output(target, &file);
            }
            (file, metadata)
        } else if let Some(metadata) = entry.metadata_if_any()?.filter(|found| found.is_dir()) {
            let folder = entry.open_folder()?.open(".").or_fail(&target.name)?;
            (folder.into_std(), metadata)
        } else {
            entry.open_file(&mut flags)?
        };
        let file = Arc::new(file);
        let handle = Handle {
            file: Arc::clone(&file),
            writes: options.write,
            context: self.files.id(),
            storage: match &target.area {
                Area::Private(storage, _) => Some(storage.path.clone()),
                Area::Granted(_) => None,
            },
        };
        Ok((file, handle.register(identity(&metadata))))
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
        cap_std::fs::Metadata::from_file(file).or_fail(&self.name)
    }

    /// It was not opened for this.
    fn misuse(&self) -> Refusal {
        failure(Errno::BADF, &self.name)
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
