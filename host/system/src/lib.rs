//! Everything that an extension does to the machine: files, programs, HTTP, sockets and variables.
//!
//! One [`System`] belongs to one context, and is made when that context first needs it. It owns the
//! context's open files, children, requests and sockets, and ends them in [`State::close`]. Each effect takes an
//! [`Allowed`] value, which only the `policy` module can make, and happens under an `EffectLock`, so
//! none follows `close`, apart from what a child does in its grace. Nothing here knows of Wasmtime.

#![allow(missing_docs, reason = "only `carrel-host` and the builders use this crate")]

mod asking;
mod budget;
pub mod cache;
mod effects;
mod environment;
mod errors;
pub mod files;
pub mod folders;
pub mod http;
pub mod machine;
mod policy;
pub mod programs;
mod size_signal;
pub mod sockets;
mod storage;
pub mod stream;
mod table;
mod temporary;
mod unpacked;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use carrel_contract::capability::{Grant, Permissions};
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_contract::versions::Versions;
use parking_lot::Mutex;

pub use self::asking::Asker;
use self::budget::Budget;
use self::effects::EffectLock;
pub use self::environment::{Environment, StandIn};
pub use self::errors::unblock;
pub use self::policy::Allowed;
pub use self::programs::Confinement;
pub use self::size_signal::survive_file_size_limit;
pub use self::unpacked::Unpacked;

/// What is the same for all instances of one extension.
#[derive(Debug, Default)]
pub struct SystemConfig {
    /// The files built into it, by their path below `/.carrel/embedded`.
    pub embedded: BTreeMap<String, Bytes>,
    /// The same files on the disk.
    pub unpacked: Unpacked,
    /// Where the private folders of all extensions are. It is protected like the paths below.
    pub storage_root: Option<PathBuf>,
    /// The user's name for it.
    pub extension_name: String,
    /// What no grant reaches.
    pub protected: Arc<[PathBuf]>,
    pub confine_children: bool,
}

/// Hears the narrowest grant for each use, before the use has any effect.
pub type UseObserver = Arc<dyn Fn(Grant) + Send + Sync>;

/// Hears which program was refused what, since no import returns that. The program waits meanwhile.
pub type RefusalObserver = Arc<dyn Fn(&str, &Refusal) + Send + Sync>;

/// One context's access to the machine. A clone is made for each operation.
#[derive(Clone)]
pub struct System {
    state: Arc<State>,
    observer: Option<UseObserver>,
    refusal_observer: Option<RefusalObserver>,
    asker: Option<Asker>,
    /// The session's own file, if the extension may read the conversation anyway.
    session_file: Option<PathBuf>,
}

pub struct State {
    config: Arc<SystemConfig>,
    environment: Arc<Environment>,
    permissions: Arc<Versions<Permissions>>,
    limits: Arc<Limits>,
    effects: EffectLock,
    /// Held from judging a move until it is made, so that a child cannot change what is moved. Whoever
    /// makes a folder takes it too, as does the broker for each entry that it makes or removes.
    moving: Mutex<()>,
    /// Input and output that the host holds for programs and requests.
    buffered: Budget,
    policy: policy::files::State,
    reach: policy::reach::State,
    storage: OnceLock<Arc<storage::Storage>>,
    temporary: temporary::Temporary,
    files: files::Files,
    programs: programs::Programs,
    http: http::Http,
    sockets: sockets::Sockets,
}

impl System {
    /// Does no I/O.
    pub fn new(
        config: Arc<SystemConfig>,
        environment: Arc<Environment>,
        permissions: Arc<Versions<Permissions>>,
        limits: Arc<Limits>,
    ) -> System {
        let state = State {
            effects: EffectLock::default(),
            moving: Mutex::new(()),
            buffered: Budget::new(&limits, Limit::QueueSize, "too much data is in flight"),
            policy: policy::files::State::default(),
            reach: policy::reach::State::default(),
            storage: OnceLock::new(),
            temporary: temporary::Temporary::default(),
            files: files::Files::new(&limits),
            programs: programs::Programs::new(&limits),
            http: http::Http::new(&limits),
            sockets: sockets::Sockets::new(&limits),
            config,
            environment,
            permissions,
            limits,
        };
        System {
            state: Arc::new(state),
            observer: None,
            refusal_observer: None,
            asker: None,
            session_file: None,
        }
    }

    pub fn observed_by(&self, observer: Option<UseObserver>) -> System {
        System {
            state: Arc::clone(&self.state),
            observer,
            refusal_observer: None,
            asker: None,
            session_file: None,
        }
    }

    pub fn with_refusal_observer(self, observer: RefusalObserver) -> System {
        System { refusal_observer: Some(observer), ..self }
    }

    pub fn with_asker(self, asker: Option<Asker>) -> System {
        System { asker, ..self }
    }

    pub fn with_session_file(self, session_file: Option<PathBuf>) -> System {
        System { session_file, ..self }
    }

    /// Whether the session has it, which is no secret: a denial tells as much.
    pub fn has_variable(&self, name: &str) -> bool {
        self.environment.variable(name).is_some()
    }

    pub fn read_variable(&self, name: &Allowed<String>) -> Option<String> {
        if **name == "TMPDIR" {
            return Some(self.temporary_path().to_string_lossy().into_owned());
        }
        self.visible_value(name)
    }

    #[cfg(target_os = "linux")]
    fn is_audited(&self) -> bool {
        self.observer.is_some()
    }

    fn tell_refused(&self, program: &str, refusal: &Refusal) {
        if let Some(observer) = &self.refusal_observer {
            observer(program, refusal);
        }
    }

    fn note_use(&self, grant: Grant) {
        if let Some(observer) = &self.observer {
            observer(grant);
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
    /// Closes the files, ends the requests, tells the children to end, and makes every later operation
    /// `stale`. It waits for a system call that is changing a file or starting a program at this moment.
    pub fn close(&self) {
        self.effects.close();
        self.files.close();
        self.programs.close();
        if let Some(folder) = self.temporary.take() {
            self.programs.drop_later(folder);
        }
        self.http.close();
        self.sockets.close();
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.close();
    }
}
