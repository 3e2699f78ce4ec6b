//! Compiled code on disk.
//!
//! An entry is Wasmtime's output followed by its SHA-256, which catches damage. Nothing can catch
//! forgery, and an entry runs as native code, so the folder must be the user's alone.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use carrel_contract::digest::Digest;
use sha2::{Digest as _, Sha256};

use super::Engine;

/// In each entry's name, so that a later layout never reads this one's files.
const FORMAT: u32 = 1;
const CHECKSUM_SIZE: usize = 32;
/// How often to try a lock again. Compiling takes far longer.
const LOCK_RETRY: Duration = Duration::from_millis(20);

/// Makes a folder if it is missing, and fails unless only this user can write to it.
pub(crate) type EnsurePrivate = fn(&Path) -> io::Result<()>;

/// Hears that an entry was added, on a thread that may block.
pub(crate) type Grown = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    compatibility: u64,
    ensure_private: EnsurePrivate,
    grown: Grown,
}

/// The place of one component's code. It is replaced whole, so reading it takes no lock.
pub struct CacheEntry {
    path: PathBuf,
    lock: Option<File>,
    grown: Grown,
}

impl Cache {
    pub fn new(
        folder: &Path,
        engine: &Engine,
        ensure_private: EnsurePrivate,
        grown: Grown,
    ) -> Cache {
        let mut hasher = DefaultHasher::new();
        engine.wasmtime.precompile_compatibility_hash().hash(&mut hasher);
        Cache { folder: folder.to_owned(), compatibility: hasher.finish(), ensure_private, grown }
    }

    pub fn entry(&self, digest: &Digest) -> io::Result<CacheEntry> {
        let compiled = self.folder.join("compiled");
        (self.ensure_private)(&self.folder)?;
        (self.ensure_private)(&compiled)?;
        let name = format!("v{FORMAT}-{}-{:016x}.cwasm", digest.hex(), self.compatibility);
        Ok(CacheEntry { path: compiled.join(name), lock: None, grown: Arc::clone(&self.grown) })
    }
}

impl CacheEntry {
    /// Takes the entry until it is dropped, so that processes which want the same component compile
    /// it once. Blocks while another has it, but that one may be suspended, so only for `timeout`.
    pub fn lock(&mut self, timeout: Duration) -> io::Result<()> {
        let lock = File::create(self.path.with_extension("lock"))?;
        let began = Instant::now();
        while began.elapsed() < timeout {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        self.lock = Some(lock);
        Ok(())
    }

    /// None if the entry is missing or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut code = fs::read(&self.path).ok()?;
        // Its time says when it was last used, by which the cache is trimmed.
        _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        let checksum = code.split_off(code.len().checked_sub(CHECKSUM_SIZE)?);
        (Sha256::digest(&code)[..] == checksum[..]).then_some(code)
    }

    pub fn write(&self, code: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        file.write_all(code)?;
        file.write_all(&Sha256::digest(code))?;
        file.persist(&self.path)?;
        (self.grown)();
        Ok(())
    }
}
