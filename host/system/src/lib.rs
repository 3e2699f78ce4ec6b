//! Everything that an extension does to the machine: files, programs, HTTP and variables.
//!
//! One [`System`] belongs to one context, and is made when that context first needs it. It owns the
//! context's open files, children and requests, and ends them in [`State::close`]. Every operation checks its
//! own scope against the [`Permissions`], and causes its effects inside [`Lifetime::enter`], so none
//! lands after `close` has returned. Nothing here knows of Wasmtime.

#![allow(missing_docs, reason = "only `carrel-host` and the builders use this crate")]

mod environment;
mod errors;
pub mod files;
pub mod folders;
pub mod http;
mod lifetime;
mod meter;
pub mod programs;
mod size_signal;
mod table;

use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::capability::{Grant, Permissions};
use carrel_contract::limits::{Limit, Limits};

pub use self::errors::unblock;
use self::lifetime::Lifetime;
use self::meter::Meter;
pub use self::programs::Confinement;
pub use self::size_signal::survive_file_size_limit;

/// What is the same for all instances of one extension.
#[derive(Debug, Default)]
pub struct SystemConfig {
    /// The files built into it, by their path below `/.carrel/embedded`.
    pub embedded: BTreeMap<String, Bytes>,
    /// Where the private folders of all extensions are. It is protected like the paths below.
    pub storage_root: Option<PathBuf>,
    /// The user's name for it.
    pub extension_name: String,
    /// What no grant reaches.
    pub protected: Arc<[PathBuf]>,
    pub confine_children: bool,
}

/// What is the same for all instances in one session.
#[derive(Clone, Debug, Default)]
pub struct Workplace {
    pub cwd: PathBuf,
    pub namespace: Option<String>,
    /// The agent's own folder, if the embedder named one. It is absolute.
    pub agent_dir: Option<PathBuf>,
    /// `None` stands for the process's own.
    pub variables: Option<HashMap<String, String>>,
}

/// Hears the narrowest grant for each use, before the use has any effect.
pub type Witness = Arc<dyn Fn(Grant) + Send + Sync>;

/// One context's access to the machine. A clone is made for each operation.
#[derive(Clone)]
pub struct System {
    state: Arc<State>,
    witness: Option<Witness>,
    /// The session's own file, if the extension may read the conversation anyway.
    session_file: Option<PathBuf>,
}

pub struct State {
    config: Arc<SystemConfig>,
    workplace: Arc<Workplace>,
    permissions: Arc<Permissions>,
    limits: Arc<Limits>,
    lifetime: Lifetime,
    /// Input and output that the host holds for programs and requests.
    buffered: Meter,
    files: files::Files,
    programs: programs::Programs,
    http: http::Http,
}

impl System {
    /// Does no I/O.
    pub fn new(
        config: Arc<SystemConfig>,
        workplace: Arc<Workplace>,
        permissions: Arc<Permissions>,
        limits: Arc<Limits>,
    ) -> System {
        let state = State {
            lifetime: Lifetime::default(),
            buffered: Meter::new(&limits, Limit::QueueSize, "too much data is in flight"),
            files: files::Files::new(&limits),
            programs: programs::Programs::new(&limits),
            http: http::Http::new(&limits),
            config,
            workplace,
            permissions,
            limits,
        };
        System { state: Arc::new(state), witness: None, session_file: None }
    }

    pub fn witnessed(&self, witness: Option<Witness>) -> System {
        System { state: Arc::clone(&self.state), witness, session_file: None }
    }

    pub fn with_session_file(self, session_file: Option<PathBuf>) -> System {
        System { session_file, ..self }
    }

    fn note_use(&self, grant: Grant) {
        if let Some(witness) = &self.witness {
            witness(grant);
        }
    }
}

impl Deref for System {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl State {
    /// Closes the files, kills the children, ends the requests, and makes every later operation `stale`. It waits
    /// for a system call that is changing a file or starting a program at this moment.
    pub fn close(&self) {
        self.lifetime.end();
        self.files.close();
        self.programs.close();
        self.http.close();
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.close();
    }
}
