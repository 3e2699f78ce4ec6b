//! Files and folders; start from [`Context::files`].

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::bindings::host::files::{self, WriteMode};
use crate::{Context, Error, ErrorKind, Result};

/// The folder of the files that [`extension!`](crate::extension) built in. Needs only the baseline.
pub const EMBEDDED: &str = "/.carrel/embedded";

/// The extension's private folder, which its instances in all sessions share. Needs only the
/// baseline.
pub const STORAGE: &str = "/.carrel/storage";

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A device, socket or pipe, which cannot be opened.
    Other,
}

/// Facts about a file or folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metadata {
    /// What it is.
    pub kind: FileKind,
    /// Its size in bytes.
    pub size: u64,
    /// The Unix permission bits.
    pub mode: u32,
    /// When it was last written.
    pub modified: SystemTime,
    /// When it was last read.
    pub accessed: SystemTime,
    /// When it was made.
    pub created: SystemTime,
}

/// One name in a folder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DirEntry {
    /// The name, without the folder.
    pub name: String,
    /// What it is, without following links.
    pub kind: FileKind,
}

/// The files that the extension may reach. Methods that `std::fs` also has behave as they do there.
///
/// Each needs `fs.read` or `fs.write` for the path, judged after links are resolved, and holds the
/// whole instance until it returns. A relative path starts at the session's working folder. What
/// the system refuses has an [`Error::code`] such as `ENOENT`.
#[derive(Clone, Debug)]
pub struct Files(Context);

impl Files {
    /// Reads a whole file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        files::read(self.0.raw(), text(&path)?, 0, None).map_err(Error::refused)
    }

    /// Reads at most `length` bytes, from `offset` on.
    pub fn read_at(&self, path: impl AsRef<Path>, offset: u64, length: u64) -> Result<Vec<u8>> {
        files::read(self.0.raw(), text(&path)?, offset, Some(length)).map_err(Error::refused)
    }

    /// Reads a whole file, which must be UTF-8.
    pub fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String> {
        String::from_utf8(self.read(&path)?).map_err(|_| {
            Error::failed("EILSEQ", format!("{} is not UTF-8 text", path.as_ref().display()))
        })
    }

    /// Whether anything is at the path. A path that is not granted is an error.
    pub fn exists(&self, path: impl AsRef<Path>) -> Result<bool> {
        match self.metadata(path) {
            Err(error) if matches!(error.code(), Some("ENOENT" | "ENOTDIR")) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Describes what a path leads to.
    pub fn metadata(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        files::stat(self.0.raw(), text(&path)?, true).map(metadata).map_err(Error::refused)
    }

    /// Describes a path without following a link at its end.
    pub fn symlink_metadata(&self, path: impl AsRef<Path>) -> Result<Metadata> {
        files::stat(self.0.raw(), text(&path)?, false).map(metadata).map_err(Error::refused)
    }

    /// Lists a folder by name. What is excluded from the grant is left out.
    pub fn read_dir(&self, path: impl AsRef<Path>) -> Result<Vec<DirEntry>> {
        let entries = files::read_directory(self.0.raw(), text(&path)?).map_err(Error::refused)?;
        let convert =
            |entry: files::DirectoryEntry| DirEntry { name: entry.name, kind: kind(entry.kind) };
        Ok(entries.into_iter().map(convert).collect())
    }

    /// The absolute path, with every link resolved.
    pub fn canonicalize(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        files::real_path(self.0.raw(), text(&path)?).map(PathBuf::from).map_err(Error::refused)
    }

    /// Where a link points.
    pub fn read_link(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        files::read_link(self.0.raw(), text(&path)?).map(PathBuf::from).map_err(Error::refused)
    }

    /// Creates a file, or replaces its content in one step. If it fails, the old content stays.
    pub fn write(&self, path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result {
        self.put(text(&path)?, data.as_ref(), WriteMode::Replace)
    }

    /// Creates a file, or adds to its end.
    pub fn append(&self, path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result {
        self.put(text(&path)?, data.as_ref(), WriteMode::Append)
    }

    /// Creates a file, or fails with `EEXIST`.
    pub fn create_new(&self, path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result {
        self.put(text(&path)?, data.as_ref(), WriteMode::CreateNew)
    }

    /// Writes into an existing file, from `offset` on.
    pub fn write_at(&self, path: impl AsRef<Path>, offset: u64, data: impl AsRef<[u8]>) -> Result {
        self.put(text(&path)?, data.as_ref(), WriteMode::At(offset))
    }

    /// Cuts a file to this length, or pads it with zeros.
    pub fn set_len(&self, path: impl AsRef<Path>, length: u64) -> Result {
        files::truncate(self.0.raw(), text(&path)?, length).map_err(Error::refused)
    }

    /// Sets the Unix permission bits.
    pub fn set_mode(&self, path: impl AsRef<Path>, mode: u32) -> Result {
        files::set_mode(self.0.raw(), text(&path)?, mode).map_err(Error::refused)
    }

    /// Creates a folder.
    pub fn create_dir(&self, path: impl AsRef<Path>) -> Result {
        files::create_directory(self.0.raw(), text(&path)?, false).map_err(Error::refused)
    }

    /// Creates a folder and those above it, where they are missing.
    pub fn create_dir_all(&self, path: impl AsRef<Path>) -> Result {
        files::create_directory(self.0.raw(), text(&path)?, true).map_err(Error::refused)
    }

    /// Removes a file or a link.
    pub fn remove_file(&self, path: impl AsRef<Path>) -> Result {
        files::remove_file(self.0.raw(), text(&path)?).map_err(Error::refused)
    }

    /// Removes an empty folder.
    pub fn remove_dir(&self, path: impl AsRef<Path>) -> Result {
        files::remove_directory(self.0.raw(), text(&path)?, false).map_err(Error::refused)
    }

    /// Removes a folder and all that it holds.
    pub fn remove_dir_all(&self, path: impl AsRef<Path>) -> Result {
        files::remove_directory(self.0.raw(), text(&path)?, true).map_err(Error::refused)
    }

    /// Moves a file or folder.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result {
        files::rename(self.0.raw(), text(&from)?, text(&to)?).map_err(Error::refused)
    }

    fn put(&self, path: &str, data: &[u8], mode: WriteMode) -> Result {
        files::write(self.0.raw(), path, data, mode).map_err(Error::refused)
    }
}

/// Files.
impl Context {
    /// The files that the extension may reach.
    pub fn files(&self) -> Files {
        Files(self.clone())
    }
}

pub(crate) fn text(path: &impl AsRef<Path>) -> Result<&str> {
    let path = path.as_ref();
    let invalid = || Error::new(ErrorKind::Invalid, format!("{} is not UTF-8", path.display()));
    path.to_str().ok_or_else(invalid)
}

fn kind(kind: files::FileKind) -> FileKind {
    match kind {
        files::FileKind::File => FileKind::File,
        files::FileKind::Directory => FileKind::Directory,
        files::FileKind::Symlink => FileKind::Symlink,
        files::FileKind::Other => FileKind::Other,
    }
}

fn metadata(raw: files::Metadata) -> Metadata {
    // WASI has no time before 1970.
    let time = |milliseconds: f64| {
        SystemTime::UNIX_EPOCH + Duration::from_micros((milliseconds * 1000.0) as u64)
    };
    Metadata {
        kind: kind(raw.kind),
        size: raw.size,
        mode: raw.mode,
        modified: time(raw.modified_ms),
        accessed: time(raw.accessed_ms),
        created: time(raw.created_ms),
    }
}
