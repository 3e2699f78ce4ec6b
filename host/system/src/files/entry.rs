//! Opening a path that has been judged, without following any link.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::WriteMode;
use crate::System;
use crate::errors::{OrFail, failure, unsupported};
use crate::policy::files::{Access, AllowedPath, Area, LastLink, Location, names};

/// A file with one of these runs as its owner or group, whoever starts it.
pub(crate) const SET_ID_BITS: u32 = 0o6000;

/// A name in an open folder.
pub(super) struct Entry<'a> {
    pub(super) folder: Dir,
    pub(super) name: &'a OsStr,
    pub(super) target: &'a AllowedPath,
}

impl System {
    pub(super) fn locate_on_disk(
        &self,
        path: &str,
        access: Access,
        last_link: LastLink,
    ) -> Result<AllowedPath, Refusal> {
        match self.locate(path, access, last_link)? {
            Location::Disk(target) => Ok(target),
            Location::Embedded(_) => Err(failure(Errno::ROFS, path)),
        }
    }

    pub(super) fn locate_for(&self, path: &str, mode: WriteMode) -> Result<AllowedPath, Refusal> {
        match mode {
            WriteMode::CreateNew => self.locate_on_disk(path, Access::Add, LastLink::Keep),
            WriteMode::Append => self.locate_on_disk(path, Access::Add, LastLink::Follow),
            WriteMode::Replace | WriteMode::At(_) => {
                self.locate_on_disk(path, Access::Overwrite, LastLink::Follow)
            }
        }
    }
}

impl AllowedPath {
    pub(super) fn fail(&self, error: impl Into<io::Error>) -> Refusal {
        failure(error, &self.name)
    }

    /// Says for which file a limit was met.
    pub(super) fn name_in(&self, refusal: Refusal) -> Refusal {
        match refusal {
            Refusal::Limit { limit, message } => {
                Refusal::Limit { limit, message: format!("`{}`: {message}", printable(&self.name)) }
            }
            other => other,
        }
    }

    /// The top of the area, and the way from there.
    pub(super) fn start(&self) -> Result<(Dir, &Path), Refusal> {
        let (top, way) = match &self.area {
            Area::Granted(lookup) => (Path::new("/"), &lookup.path),
            Area::Private(storage, inner) => (&*storage.path, inner),
        };
        let top = Dir::open_ambient_dir(top, cap_std::ambient_authority());
        Ok((top.or_fail(&self.name)?, way))
    }

    pub(super) fn entry(&self) -> Result<Entry<'_>, Refusal> {
        let (top, way) = self.start()?;
        let folder = descend(top, way.parent().unwrap_or(way)).or_fail(&self.name)?;
        Ok(Entry { folder, name: way.file_name().unwrap_or(OsStr::new(".")), target: self })
    }
}

impl Entry<'_> {
    pub(super) fn metadata(&self) -> Result<Metadata, Refusal> {
        self.metadata_if_any()?.ok_or_else(|| self.target.fail(Errno::NOENT))
    }

    pub(super) fn metadata_if_any(&self) -> Result<Option<Metadata>, Refusal> {
        match self.folder.symlink_metadata(self.name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).or_fail(&self.target.name),
        }
    }

    pub(super) fn open_folder(&self) -> Result<Dir, Refusal> {
        self.folder.open_dir_nofollow(self.name).or_fail(&self.target.name)
    }

    /// Checks the kind before, because merely opening a device can act on it, and again after, in
    /// case the name was given to something else in between.
    pub(super) fn open_file(&self, options: &mut OpenOptions) -> Result<(File, Metadata), Refusal> {
        if let Some(metadata) = self.metadata_if_any()? {
            self.check_regular(&metadata)?;
        }
        options.follow(FollowSymlinks::No).nonblock(true);
        let file = self.folder.open_with(self.name, options).or_fail(&self.target.name)?;
        let metadata = file.metadata().or_fail(&self.target.name)?;
        self.check_regular(&metadata)?;
        Ok((file.into_std(), metadata))
    }

    /// As [`Entry::open_file`]. New content must not come to run as the file's owner.
    pub(super) fn open_to_write(
        &self,
        options: &mut OpenOptions,
    ) -> Result<(File, Metadata), Refusal> {
        let (file, metadata) = self.open_file(options)?;
        if metadata.mode() & SET_ID_BITS != 0 {
            let reason = "a setuid or setgid file cannot be written";
            return Err(unsupported(&self.target.name, reason));
        }
        Ok((file, metadata))
    }

    /// The file that is here, if a write in `mode` can go ahead with or without one.
    pub(super) fn existing_for(&self, mode: WriteMode) -> Result<Option<Metadata>, Refusal> {
        let existing = self.metadata_if_any()?;
        match (mode, &existing) {
            (WriteMode::CreateNew, Some(_)) => return Err(self.target.fail(Errno::EXIST)),
            (WriteMode::At(_), None) => return Err(self.target.fail(Errno::NOENT)),
            (_, Some(metadata)) => self.check_regular(metadata)?,
            (_, None) => {}
        }
        Ok(existing)
    }

    pub(super) fn check_regular(&self, metadata: &Metadata) -> Result<(), Refusal> {
        match metadata {
            _ if metadata.is_file() => Ok(()),
            _ if metadata.is_dir() => Err(self.target.fail(Errno::ISDIR)),
            _ if metadata.is_symlink() => Err(self.target.fail(Errno::LOOP)),
            _ => Err(unsupported(
                &self.target.name,
                "not a regular file; pipes, sockets and devices cannot be used",
            )),
        }
    }
}

fn descend(top: Dir, way: &Path) -> io::Result<Dir> {
    names(way).try_fold(top, |folder, name| folder.open_dir_nofollow(name))
}

pub(super) fn check_mode(path: &str, mode: u32) -> Result<(), Refusal> {
    if mode & SET_ID_BITS != 0 {
        return Err(unsupported(path, "an extension cannot set the setuid or setgid bit"));
    }
    Ok(())
}

/// The mode that a file gets when the guest asks for `mode`.
pub(super) fn allowed_mode(
    target: &AllowedPath,
    metadata: &Metadata,
    mode: u32,
) -> Result<u32, Refusal> {
    check_mode(&target.name, mode)?;
    Ok(match target.area {
        // The host must be able to measure the private folder, and others must stay out of it.
        Area::Private(..) if metadata.is_dir() => 0o700,
        // Clearing the sticky bit of a shared folder would let users remove each other's files.
        _ => mode & 0o1777 | metadata.mode() & 0o1000,
    })
}
