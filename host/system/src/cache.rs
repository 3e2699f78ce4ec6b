//! Keeping the cache within its size. Every function here blocks.
//!
//! Whoever uses an entry sets its time, and whoever goes on using one holds a shared lock on it. The
//! entries that were used longest ago go first. All of them can be made again.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

/// Two builds each of some thirty large extensions, with their compiled code.
pub const DEFAULT_SIZE: u64 = 4 << 30;

/// The folders whose entries count towards the size.
const COUNTED: &[&str] =
    &["compiled", "components", "files", "javascript", "python-packages", "sdk"];

/// Toolchains take the network to get back, and long to measure, so they go only by age.
const TOOLS: &str = "tools";
const TOOLS_LIFETIME: Duration = Duration::from_secs(90 * 24 * 3600);

/// What was used this recently may be about to be loaded by another process.
const IN_USE: Duration = Duration::from_secs(600);

struct Entry {
    path: PathBuf,
    idle: Duration,
}

/// Notes that a file or folder has been used. Failing to only makes it go sooner.
pub fn touch(entry: &Path) {
    _ = File::open(entry).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Keeps an entry until the result is dropped.
pub(crate) fn hold(entry: &Path) -> io::Result<File> {
    touch(entry);
    let file = File::open(entry)?;
    file.lock_shared()?;
    Ok(file)
}

/// The bytes that count towards the cache's size.
pub fn size(cache: &Path) -> u64 {
    COUNTED.iter().map(|folder| size_of(&cache.join(folder))).sum()
}

/// Evicts entries until at most `most` bytes are left, or only what is in use.
pub fn trim(cache: &Path, most: u64) {
    for tool in entries(&cache.join(TOOLS)).filter(|tool| tool.idle > TOOLS_LIFETIME) {
        evict(&tool.path);
    }
    let mut counted: Vec<_> = COUNTED.iter().flat_map(|it| entries(&cache.join(it))).collect();
    counted.sort_by_key(|entry| entry.idle);
    let mut total = 0;
    for Entry { path, idle } in counted {
        total += size_of(&path);
        if total > most && idle > IN_USE {
            evict(&path);
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = Entry> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| {
        let entry = entry.ok()?;
        let idle = entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        Some(Entry { path: entry.path(), idle })
    })
}

fn size_of(path: &Path) -> u64 {
    let files = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

/// What cannot be removed only takes up room.
fn evict(entry: &Path) {
    let Some(_alone) = File::open(entry).ok().filter(|file| file.try_lock().is_ok()) else {
        return;
    };
    if !entry.is_dir() {
        _ = fs::remove_file(entry);
        return;
    }
    // A folder counts as whole for as long as it has its name.
    let doomed = entry.with_extension("evicted");
    if doomed == entry || fs::rename(entry, &doomed).is_ok() {
        _ = fs::remove_dir_all(doomed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first_unless_it_is_held() {
        let cache = tempfile::tempdir().unwrap();
        let make = |name: &str, hours: u64| {
            let file = cache.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, [0; 100]).unwrap();
            let entry: PathBuf = Path::new(name).iter().take(2).collect();
            let time = SystemTime::now() - Duration::from_secs(hours * 3600);
            File::open(cache.path().join(entry)).unwrap().set_modified(time).unwrap();
            file
        };
        let held = make("files/held/a", 0);
        let _hold = hold(held.parent().unwrap()).unwrap();
        let used_again = make("compiled/used-again", 9);
        touch(&used_again);
        let kept =
            [make("files/held/a", 8), used_again, make("components/b", 1), make("tools/c/d", 99)];
        let evicted = [make("compiled/e", 2), make("files/f/g", 3), make("tools/h/i", 100 * 24)];

        trim(cache.path(), 250);

        assert_eq!(kept.map(|file| file.exists()), [true; 4]);
        assert_eq!(evicted.map(|file| file.exists()), [false; 3]);
        assert_eq!(size(cache.path()), 300);
    }
}
