//! The operations that change nothing.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use cap_std::fs::OpenOptions;
use carrel_contract::capability::printable;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::content::lock_for_reading;
use super::{FileKind, Metadata, embedded};
use crate::System;
use crate::errors::{OrFail, failure};
use crate::policy::files::{
    Access, Area, EMBEDDED, LastLink, Location, Rules, STORAGE, identity, normalize, text,
};

/// What an entry of a listing takes in memory besides its name.
const ENTRY_OVERHEAD: usize = 32;

impl System {
    /// Says that it takes more than `value-size` to do `action` to `path`.
    pub fn too_large(&self, path: &str, action: &str) -> Refusal {
        let what = format!("`{}` is too large to {action}", printable(path));
        Refusal::limit(&self.limits, Limit::ValueSize, what)
    }

    pub fn read(&self, path: &str, offset: u64, length: Option<u64>) -> Result<Vec<u8>, Refusal> {
        let most = self.limits.get(Limit::ValueSize);
        let length = length.unwrap_or(u64::MAX);
        let check_size = |size: u64| {
            if size <= most { Ok(size as usize) } else { Err(self.too_large(path, "read at once")) }
        };
        let target = match self.locate(path, Access::Read, LastLink::Follow)? {
            Location::Disk(target) => target,
            Location::Embedded(key) => {
                let content = embedded::content(&self.config.embedded, &key).or_fail(path)?;
                let rest = &content[offset.min(content.len() as u64) as usize..];
                return Ok(rest[..check_size(length.min(rest.len() as u64))?].to_vec());
            }
        };
        let (mut file, metadata) = target.entry()?.open_file(OpenOptions::new().read(true))?;
        if offset == 0 && length > 0 {
            lock_for_reading(&file);
        }
        let mut data =
            Vec::with_capacity(check_size(length.min(metadata.len().saturating_sub(offset)))?);
        file.seek(SeekFrom::Start(offset)).or_fail(path)?;
        // The file may be growing, or be one that reports no size.
        let read = file.take(length.min(most.saturating_add(1))).read_to_end(&mut data);
        check_size(read.or_fail(path)? as u64)?;
        Ok(data)
    }

    pub fn stat(&self, path: &str, follow_links: bool) -> Result<Metadata, Refusal> {
        match self.locate(path, Access::Look, LastLink::follow_if(follow_links))? {
            Location::Embedded(key) => {
                embedded::metadata(&self.config.embedded, &key).or_fail(path)
            }
            Location::Disk(target) => Ok((&target.entry()?.metadata()?).into()),
        }
    }

    pub fn read_directory(&self, path: &str) -> Result<Vec<(String, FileKind)>, Refusal> {
        let target = match self.locate(path, Access::Read, LastLink::Follow)? {
            Location::Disk(target) => target,
            Location::Embedded(key) => {
                return embedded::entries(&self.config.embedded, &key).or_fail(path);
            }
        };
        let granted = match &target.area {
            Area::Granted(lookup) => Some((lookup, Rules::new(self))),
            Area::Private(..) => None,
        };
        let mut entries = Vec::new();
        let mut size = 0;
        for entry in target.entry()?.open_folder()?.entries().or_fail(path)? {
            self.effects.check_open()?;
            let entry = entry.or_fail(path)?;
            let name = entry.file_name();
            let metadata = entry.metadata().ok();
            if let Some((lookup, rules)) = &granted
                && rules.is_hidden(&lookup.below(name.as_ref(), metadata.as_ref().map(identity)))
            {
                continue;
            }
            size += name.len() + ENTRY_OVERHEAD;
            if size > self.limits.count(Limit::ValueSize) {
                return Err(self.too_large(path, "list"));
            }
            let kind = metadata.map_or(FileKind::Other, |metadata| metadata.file_type().into());
            entries.push((text(name.as_ref()), kind));
        }
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }

    pub fn real_path(&self, path: &str) -> Result<String, Refusal> {
        let real = match self.locate(path, Access::Look, LastLink::Follow)? {
            Location::Embedded(key) => {
                embedded::metadata(&self.config.embedded, &key).or_fail(path)?;
                Path::new(EMBEDDED).join(key)
            }
            Location::Disk(target) => {
                target.entry()?.metadata()?;
                match &target.area {
                    Area::Granted(lookup) => lookup.path.clone(),
                    Area::Private(_, inner) => Path::new(STORAGE).join(inner),
                }
            }
        };
        Ok(text(&normalize(&real)))
    }

    pub fn read_link(&self, path: &str) -> Result<String, Refusal> {
        match self.locate(path, Access::Read, LastLink::Keep)? {
            Location::Embedded(key) => {
                let missing = embedded::metadata(&self.config.embedded, &key).err();
                Err(failure(missing.unwrap_or(Errno::INVAL), path))
            }
            Location::Disk(target) => {
                let entry = target.entry()?;
                Ok(text(&entry.folder.read_link_contents(entry.name).or_fail(path)?))
            }
        }
    }
}
