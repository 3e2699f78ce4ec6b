//! The operations that change nothing.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use cap_std::fs::{MetadataExt, OpenOptions};
use carrel_contract::capability::printable;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::content::lock_for_reading;
use super::policy::{Need, Policy};
use super::spot::Area;
use super::{EMBEDDED, FileKind, LastLink, Metadata, STORAGE, Target, embedded, normalize, text};
use crate::System;
use crate::errors::failure;

/// What an entry of a listing takes in memory besides its name.
const ENTRY_OVERHEAD: usize = 32;

impl System {
    /// Whether the extension may have the agent read `path` for it. For a folder that means all of
    /// it, so nothing in it may be excluded or be a link to something unreadable.
    pub fn check_readable(&self, path: &str) -> Result<(), Refusal> {
        match self.locate(path, Need::Read, LastLink::Follow)? {
            Target::Embedded(_) => Ok(()),
            Target::Disk(spot) => self.check_tree_readable(&spot),
        }
    }

    pub fn read(&self, path: &str, offset: u64, length: Option<u64>) -> Result<Vec<u8>, Refusal> {
        let most = self.limits.get(Limit::ValueSize);
        let length = length.unwrap_or(u64::MAX);
        let check_size = |size: u64| match size {
            _ if size <= most => Ok(size as usize),
            _ => Err(Refusal::limit(
                &self.limits,
                Limit::ValueSize,
                format_args!("`{}` is too large to read at once", printable(path)),
            )),
        };
        let spot = match self.locate(path, Need::Read, LastLink::Follow)? {
            Target::Disk(spot) => spot,
            Target::Embedded(key) => {
                let content = embedded::content(&self.config.embedded, &key);
                let content = content.map_err(|errno| failure(errno, path))?;
                let rest = &content[offset.min(content.len() as u64) as usize..];
                return Ok(rest[..check_size(length.min(rest.len() as u64))?].to_vec());
            }
        };
        let (mut file, metadata) = spot.entry()?.open_file(OpenOptions::new().read(true))?;
        if offset == 0 && length > 0 {
            lock_for_reading(&file);
        }
        let mut data =
            Vec::with_capacity(check_size(length.min(metadata.len().saturating_sub(offset)))?);
        file.seek(SeekFrom::Start(offset)).map_err(|error| spot.fail(error))?;
        // The file may be growing, or be one that reports no size.
        let read = file.take(length.min(most.saturating_add(1))).read_to_end(&mut data);
        check_size(read.map_err(|error| spot.fail(error))? as u64).map(|_| data)
    }

    pub fn stat(&self, path: &str, follow_links: bool) -> Result<Metadata, Refusal> {
        let last_link = if follow_links { LastLink::Follow } else { LastLink::Keep };
        match self.locate(path, Need::Look, last_link)? {
            Target::Embedded(key) => embedded::metadata(&self.config.embedded, &key)
                .map_err(|errno| failure(errno, path)),
            Target::Disk(spot) => Ok((&spot.entry()?.metadata()?).into()),
        }
    }

    pub fn read_directory(&self, path: &str) -> Result<Vec<(String, FileKind)>, Refusal> {
        let spot = match self.locate(path, Need::Read, LastLink::Follow)? {
            Target::Disk(spot) => spot,
            Target::Embedded(key) => {
                return embedded::entries(&self.config.embedded, &key)
                    .map_err(|errno| failure(errno, path));
            }
        };
        let granted = match &spot.area {
            Area::Granted(trail) => Some((trail, Policy::new(self))),
            Area::Private(..) => None,
        };
        let (mut entries, mut size) = (Vec::new(), 0);
        for entry in spot.entry()?.open_folder()?.entries().map_err(|error| spot.fail(error))? {
            self.lifetime.check()?;
            let entry = entry.map_err(|error| spot.fail(error))?;
            let (name, metadata) = (entry.file_name(), entry.metadata().ok());
            let identity = metadata.as_ref().map(|metadata| (metadata.dev(), metadata.ino()));
            if granted.as_ref().is_some_and(|(trail, policy)| {
                policy.is_hidden(&trail.below(name.as_ref(), identity))
            }) {
                continue;
            }
            size += name.len() + ENTRY_OVERHEAD;
            if size > self.limits.count(Limit::ValueSize) {
                return Err(Refusal::limit(
                    &self.limits,
                    Limit::ValueSize,
                    format_args!("`{}` is too large to list", printable(path)),
                ));
            }
            let kind = metadata.map_or(FileKind::Other, |metadata| metadata.file_type().into());
            entries.push((text(name.as_ref()), kind));
        }
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }

    pub fn real_path(&self, path: &str) -> Result<String, Refusal> {
        let real = match self.locate(path, Need::Look, LastLink::Follow)? {
            Target::Embedded(key) => {
                embedded::metadata(&self.config.embedded, &key)
                    .map_err(|errno| failure(errno, path))?;
                Path::new(EMBEDDED).join(key)
            }
            Target::Disk(spot) => {
                spot.entry()?.metadata()?;
                match spot.area {
                    Area::Granted(trail) => trail.path,
                    Area::Private(_, inner) => Path::new(STORAGE).join(inner),
                }
            }
        };
        Ok(text(&normalize(&real)))
    }

    pub fn read_link(&self, path: &str) -> Result<String, Refusal> {
        match self.locate(path, Need::Read, LastLink::Keep)? {
            Target::Embedded(key) => {
                let missing = embedded::metadata(&self.config.embedded, &key).err();
                Err(failure(missing.unwrap_or(Errno::INVAL), path))
            }
            Target::Disk(spot) => {
                let entry = spot.entry()?;
                let target = entry.folder.read_link_contents(entry.name);
                target.map(|target| text(&target)).map_err(|error| spot.fail(error))
            }
        }
    }
}
