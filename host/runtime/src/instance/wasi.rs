//! What an instance's WASI calls and its own imports tell each other.

use parking_lot::Mutex;

use crate::wit::types::Error;

/// WASI has one for the status and one for the inode.
const CALLS_IN_A_STAT: u8 = 2;

#[derive(Default)]
pub struct WasiNotes(Mutex<Notes>);

#[derive(Default)]
struct Notes {
    knows_folder: bool,
    /// The working folder, and how many calls of one `stat` of it are still to come.
    entering: Option<(Box<str>, u8)>,
    refusal: Option<Box<Error>>,
}

impl WasiNotes {
    /// The guest has been told the working folder, and is about to change to it.
    pub fn enter_folder(&self, folder: &str) {
        let mut notes = self.0.lock();
        notes.knows_folder = true;
        notes.entering = Some((folder.trim_matches('/').into(), CALLS_IN_A_STAT));
    }

    pub(crate) fn knows_folder(&self) -> bool {
        self.0.lock().knows_folder
    }

    /// Whether a look at `path`, which starts at `/`, is the one that `chdir` takes.
    pub(crate) fn is_entering(&self, path: &str) -> bool {
        let mut notes = self.0.lock();
        let entering =
            notes.entering.take().filter(|(folder, left)| **folder == *path && *left > 0);
        notes.entering = entering.map(|(folder, left)| (folder, left - 1));
        notes.entering.is_some()
    }

    pub(crate) fn keep_refusal(&self, error: Error) {
        self.0.lock().refusal = Some(Box::new(error));
    }

    /// Why the latest WASI call that failed did, once.
    pub fn take_refusal(&self) -> Option<Error> {
        self.0.lock().refusal.take().map(|error| *error)
    }
}
