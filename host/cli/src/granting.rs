//! Keeping loaded extensions and the configuration in step. Answers go into the file, and a change to the
//! file reaches running sessions.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use carrel_host::{AgentError, Digest, Extension, Grant, GrantStore, Grants, WeakExtension};
use parking_lot::Mutex;

use crate::config::{self, Config, ExtensionConfig};
use crate::text::quoted;

/// Sooner than a person can turn from one terminal to another.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// One extension's table in the configuration.
#[derive(Debug)]
pub(crate) struct StoredGrants {
    pub(crate) file: PathBuf,
    pub(crate) name: String,
}

impl GrantStore for StoredGrants {
    fn change(&self, change: &dyn Fn(Grants) -> Grants) -> Result<(), AgentError> {
        let changed = config::change_grants(&self.file, &self.name, |grants| Ok(change(grants)));
        changed.map(drop).map_err(|error| AgentError::failed(format!("{error:#}")))
    }

    fn command(&self, grants: &[Grant]) -> Option<String> {
        let mut words = vec![self.name.clone()];
        words.extend(grants.iter().map(Grant::to_string));
        if Config::usual_place().ok().as_ref() != Some(&self.file) {
            words.extend(["--config".to_owned(), self.file.to_string_lossy().into_owned()]);
        }
        Some(words.iter().fold("carrel grant".to_owned(), |line, word| line + " " + &quoted(word)))
    }
}

/// Gives the configured extensions that are loaded their grants as the file has them, until it is dropped.
pub(crate) struct Follower {
    /// Reads the file, and applies the command line to it.
    read: Box<dyn Fn() -> Result<Config> + Send + Sync>,
    loaded: Mutex<Vec<(WeakExtension, Option<Digest>)>>,
}

impl Follower {
    pub(crate) fn start(
        file: PathBuf,
        read: impl Fn() -> Result<Config> + Send + Sync + 'static,
    ) -> Arc<Follower> {
        let follower = Arc::new(Follower { read: Box::new(read), loaded: Mutex::default() });
        let weak = Arc::downgrade(&follower);
        std::thread::spawn(move || {
            let mut seen = None;
            while let Some(follower) = weak.upgrade() {
                let text = fs::read(&file).ok();
                if text != seen {
                    follower.catch_up();
                    seen = text;
                }
                drop(follower);
                std::thread::sleep(POLL_INTERVAL);
            }
        });
        follower
    }

    pub(crate) fn follow(&self, extension: &Extension, entry: &ExtensionConfig) {
        if entry.is_stored {
            self.loaded.lock().push((extension.downgrade(), entry.digest));
            // The file may have changed while it was being built.
            self.catch_up();
        }
    }

    /// A file with a mistake in it changes nothing. The next reload reports that.
    fn catch_up(&self) {
        let mut loaded = self.loaded.lock();
        let Ok(config) = (self.read)() else { return };
        loaded.retain(|(extension, pin)| {
            let Some(extension) = extension.upgrade() else { return false };
            let Some(entry) = config.extension(extension.name()) else { return true };
            let old = extension.grants();
            // What was granted to a newer version is not for the one that is running.
            let is_for_another = |grant: &Grant, project: Option<&_>| {
                let had = project.map_or_else(|| old.clone(), |project| old.within(project));
                entry.digest != *pin && !had.allowed().iter().any(|it| it.covers(grant))
            };
            extension.set_grants(entry.grants.clone().revoke(is_for_another));
            true
        });
    }
}
