//! Opening a path that has been judged, without following any link.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::storage::Storage;
use super::trail::{Trail, names};
use super::write::{SET_ID_BITS, WriteMode};
use crate::errors::{failure, unsupported};

/// A place on the disk that the extension may use.
pub(super) struct Spot {
    /// What the guest called it.
    pub(super) name: String,
    pub(super) area: Area,
    /// Whether it was located for writing, and may not be read.
    pub(super) is_write_only: bool,
}

pub(super) enum Area {
    Granted(Trail),
    /// A path within the private folder, which holds no links.
    Private(Arc<Storage>, PathBuf),
}

/// A name in an open folder.
pub(super) struct Entry<'a> {
    pub(super) folder: Dir,
    pub(super) name: &'a OsStr,
    spot: &'a Spot,
}

impl Spot {
    pub(super) fn granted(name: &str, trail: Trail, is_write_only: bool) -> Spot {
        Spot { name: name.to_owned(), area: Area::Granted(trail), is_write_only }
    }

    pub(super) fn private(name: &str, storage: Arc<Storage>, inner: &Path) -> Spot {
        Spot {
            name: name.to_owned(),
            area: Area::Private(storage, inner.to_owned()),
            is_write_only: false,
        }
    }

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
            Area::Granted(trail) => (Path::new("/"), &trail.path),
            Area::Private(storage, inner) => (storage.path(), inner),
        };
        let top = Dir::open_ambient_dir(top, cap_std::ambient_authority());
        Ok((top.map_err(|error| self.fail(error))?, way))
    }

    pub(super) fn entry(&self) -> Result<Entry<'_>, Refusal> {
        let (top, way) = self.start()?;
        let folder = descend(top, way.parent().unwrap_or(way)).map_err(|error| self.fail(error))?;
        Ok(Entry { folder, name: way.file_name().unwrap_or(OsStr::new(".")), spot: self })
    }
}

impl Entry<'_> {
    pub(super) fn metadata(&self) -> Result<Metadata, Refusal> {
        self.metadata_if_any()?.ok_or_else(|| self.spot.fail(Errno::NOENT))
    }

    pub(super) fn metadata_if_any(&self) -> Result<Option<Metadata>, Refusal> {
        match self.folder.symlink_metadata(self.name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).map_err(|error| self.spot.fail(error)),
        }
    }

    pub(super) fn open_folder(&self) -> Result<Dir, Refusal> {
        self.folder.open_dir_nofollow(self.name).map_err(|error| self.spot.fail(error))
    }

    /// Checks the kind before, because merely opening a device can act on it, and again after, in
    /// case the name was given to something else in between.
    pub(super) fn open_file(&self, options: &mut OpenOptions) -> Result<(File, Metadata), Refusal> {
        if let Some(metadata) = self.metadata_if_any()? {
            self.check_regular(&metadata)?;
        }
        let file =
            self.folder.open_with(self.name, options.follow(FollowSymlinks::No).nonblock(true));
        let file = file.map_err(|error| self.spot.fail(error))?;
        let metadata = file.metadata().map_err(|error| self.spot.fail(error))?;
        self.check_regular(&metadata).map(|()| (file.into_std(), metadata))
    }

    /// As [`Entry::open_file`]. New content must not come to run as the file's owner.
    pub(super) fn open_to_write(
        &self,
        options: &mut OpenOptions,
    ) -> Result<(File, Metadata), Refusal> {
        let (file, metadata) = self.open_file(options)?;
        if metadata.mode() & SET_ID_BITS != 0 {
            return Err(unsupported(&self.spot.name, "a setuid or setgid file cannot be written"));
        }
        Ok((file, metadata))
    }

    /// The file that is here, if a write in `mode` can go ahead with or without one.
    pub(super) fn existing_for(&self, mode: WriteMode) -> Result<Option<Metadata>, Refusal> {
        let existing = self.metadata_if_any()?;
        match (mode, &existing) {
            (WriteMode::CreateNew, Some(_)) => return Err(self.spot.fail(Errno::EXIST)),
            (WriteMode::At(_), None) => return Err(self.spot.fail(Errno::NOENT)),
            (_, Some(metadata)) => self.check_regular(metadata)?,
            (_, None) => {}
        }
        Ok(existing)
    }

    pub(super) fn check_regular(&self, metadata: &Metadata) -> Result<(), Refusal> {
        match metadata {
            _ if metadata.is_file() => Ok(()),
            _ if metadata.is_dir() => Err(self.spot.fail(Errno::ISDIR)),
            _ if metadata.is_symlink() => Err(self.spot.fail(Errno::LOOP)),
            _ => Err(unsupported(
                &self.spot.name,
                "not a regular file; pipes, sockets and devices cannot be used",
            )),
        }
    }
}

fn descend(top: Dir, way: &Path) -> io::Result<Dir> {
    names(way).try_fold(top, |folder, name| folder.open_dir_nofollow(name))
}

/// A handle that only names the file at `path`, which must have no link in it.
#[cfg(target_os = "linux")]
pub(crate) fn open_without_links(path: &Path) -> io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{Mode, OFlags, openat};

    let top = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    let folder = descend(top, path.parent().unwrap_or(path))?;
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(&folder, path.file_name().unwrap_or(OsStr::new(".")), flags, Mode::empty())?)
}
