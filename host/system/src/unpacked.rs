//! An extension's embedded files on the disk, where its programs and the agent can use them.
//!
//! They come from the component and not from its source, so they are what the user approved. The folder
//! is in the cache, which no grant reaches. The policy lets its own extension read it.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Bytes;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;

use crate::errors::OrFail;
use crate::policy::files::EMBEDDED;
use crate::{System, cache, folders};

/// How scripts, and programs for Linux and for macOS, begin. A component keeps no modes.
const RUNNABLE: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

#[derive(Debug, Default)]
pub struct Unpacked {
    /// The cache, and the folder's name there. A host without a cache has none.
    place: Option<(PathBuf, String)>,
    /// Its path without links, once some instance has asked for it.
    path: OnceLock<PathBuf>,
    /// Keeps the folder from being evicted while the extension is loaded.
    hold: Mutex<Option<File>>,
}

impl Unpacked {
    /// `name` must stand for the files, as the component's digest does.
    pub fn new(cache: Option<&Path>, name: String) -> Unpacked {
        Unpacked { place: cache.map(|cache| (cache.to_owned(), name)), ..Unpacked::default() }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.get().map(PathBuf::as_path)
    }

    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.path().is_some_and(|folder| path.starts_with(folder))
    }

    /// One of its files as a grant names it, which outlasts an update of the extension.
    pub(crate) fn portable(&self, path: &Path) -> Option<PathBuf> {
        Some(Path::new(EMBEDDED).join(path.strip_prefix(self.path()?).ok()?))
    }
}

impl System {
    /// Gives the folder, which is made unless it is there. Blocks.
    pub fn unpack(&self) -> Result<PathBuf, Refusal> {
        let unpacked = &self.config.unpacked;
        let Some((cache, name)) = &unpacked.place else {
            let reason = "this host has no cache folder, in which to unpack an extension's files";
            return Err(Refusal::Unsupported(reason.to_owned()));
        };
        let mut hold = unpacked.hold.lock();
        let folder = ensure(cache, name, &self.config.embedded).or_fail("the cache")?;
        *hold = Some(cache::hold(&folder).or_fail("the cache")?);
        Ok(unpacked.path.get_or_init(|| folder).clone())
    }
}

fn ensure(cache: &Path, name: &str, files: &BTreeMap<String, Bytes>) -> io::Result<PathBuf> {
    let parent = cache.join("files");
    folders::ensure_private(cache)?;
    folders::ensure_private(&parent)?;
    let folder = parent.canonicalize()?.join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    // It appears whole or not at all, and another process may be quicker.
    let staging = tempfile::tempdir_in(&parent)?;
    for (path, content) in files {
        write(&staging.path().join(path), content)?;
    }
    match fs::rename(staging.path(), &folder) {
        Err(error) if !folder.is_dir() => Err(error),
        _ => Ok(folder),
    }
}

fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let is_runnable = RUNNABLE.iter().any(|start| content.starts_with(start));
    let mode = if is_runnable { 0o555 } else { 0o444 };
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(content)
}
