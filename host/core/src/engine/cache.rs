//! Compiled code on disk.
//!
//! An entry is Wasmtime's output followed by its SHA-256, which catches damage. Nothing can catch
//! forgery, and an entry runs as native code, so the folder must be the user's alone.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use sha2::{Digest as _, Sha256};

use crate::extension::Digest;

/// In each entry's name, so that a later layout never reads this one's files.
const FORMAT: u32 = 1;
const CHECKSUM_SIZE: usize = 32;

#[derive(Clone)]
pub(crate) struct Cache {
    folder: PathBuf,
    compatibility: u64,
}

/// One entry, locked so that processes which want the same component compile it once.
pub(crate) struct Locked {
    path: PathBuf,
    _lock: File,
}

impl Cache {
    pub(crate) fn new(folder: &Path, engine: &wasmtime::Engine) -> Cache {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Cache { folder: folder.join("compiled"), compatibility: hasher.finish() }
    }

    /// Blocks while another holds the entry.
    pub(crate) fn lock(&self, digest: &Digest) -> io::Result<Locked> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let metadata = fs::metadata(&self.folder)?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            let folder = self.folder.display();
            return Err(io::Error::other(format!("other users can write to {folder}")));
        }
        let name = format!("v{FORMAT}-{}-{:016x}", digest.hex(), self.compatibility);
        let path = self.folder.join(name);
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        Ok(Locked { path: path.with_extension("cwasm"), _lock: lock })
    }
}

impl Locked {
    /// None if the entry is missing or damaged.
    pub(crate) fn read(&self) -> Option<Vec<u8>> {
        let mut code = fs::read(&self.path).ok()?;
        let checksum = code.split_off(code.len().checked_sub(CHECKSUM_SIZE)?);
        (Sha256::digest(&code)[..] == checksum[..]).then_some(code)
    }

    pub(crate) fn write(&self, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        file.write_all(code)?;
        file.write_all(&Sha256::digest(code))?;
        file.persist(&self.path)?;
        Ok(())
    }
}
