//! Noticing that an extension's files have been saved.
//!
//! It polls, which works alike on network folders, in containers and with editors that save by
//! renaming. A project has few enough files for that to cost little, and it runs on the main
//! thread, which no session uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use carrel_build as build;

use crate::config::Config;

const POLL: Duration = Duration::from_millis(250);
/// How long files must stay as they are, so that saving several at once causes one build.
const DEBOUNCE: Duration = Duration::from_millis(60);

/// What changes when a file is saved: its time, size and inode.
type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64, u64)>;

/// By default it watches nothing.
#[derive(Default)]
pub(crate) struct Watch {
    sources: Vec<PathBuf>,
    /// What builds have read beyond [`build::files_of`]. A broken build says nothing, so it only grows.
    imported: BTreeSet<PathBuf>,
    seen: Stamps,
}

impl Watch {
    /// Start it before the first build, so that a save during that is not missed.
    pub(crate) fn new(config: &Config) -> Watch {
        let sources = config.extensions.iter().map(|extension| extension.source.clone()).collect();
        let mut watch = Watch { sources, ..Watch::default() };
        watch.seen = watch.look();
        watch
    }

    /// Also watches whatever the latest builds read.
    pub(crate) fn add_imports(&mut self) {
        let read = self.sources.iter().flat_map(|source| build::imports_of(source));
        for (path, stamp) in stamps(read) {
            self.seen.entry(path.clone()).or_insert(stamp);
            self.imported.insert(path);
        }
    }

    /// Waits until there is a save to take.
    pub(crate) async fn saved(&self) {
        if self.sources.is_empty() {
            return std::future::pending().await;
        }
        while self.look() == self.seen {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Whether there has been a save since this last said so.
    pub(crate) async fn take_save(&mut self) -> bool {
        let mut latest = self.look();
        while latest != self.seen {
            tokio::time::sleep(DEBOUNCE).await;
            let earlier = std::mem::replace(&mut latest, self.look());
            if earlier == latest {
                self.seen = latest;
                return true;
            }
        }
        false
    }

    fn look(&self) -> Stamps {
        let files = self.sources.iter().flat_map(|source| build::files_of(source));
        stamps(files.chain(self.imported.iter().cloned()))
    }
}

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok()?;
        Some((path, (metadata.modified().ok(), metadata.len(), metadata.ino())))
    };
    files.into_iter().filter_map(stamp).collect()
}
