//! The host: one for the process.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::error::{Error, LoadError, LoadErrorKind, Problem};
use carrel_contract::event::{EventKind, EventTable};
use carrel_contract::limits::Limits;
use carrel_runtime::artifact::Artifact;
use carrel_runtime::engine::{Cache, Capacity, Compiler, Engine};
use carrel_system::{folders, survive_file_size_limit};
use serde::Serialize;

use crate::loading::{ExtensionOptions, Loader};
use crate::services;
use crate::session::{Extension, HostState, Session, SessionOptions};

/// Loads extensions and opens sessions. Clones are cheap.
///
/// Its asynchronous methods, and those of its sessions, need a Tokio runtime with time and I/O.
#[derive(Clone)]
pub struct Host {
    state: Arc<HostState>,
    loader: Arc<Loader>,
}

/// What the process holds, counting every host that shares its capacity.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct HostStatistics {
    /// Live instances.
    pub instances: usize,
    /// Bytes counted against the memory budget.
    pub memory: u64,
}

impl Host {
    /// A host with the default limits and [`folders`].
    pub fn new() -> Result<Host, Error> {
        Host::builder().build()
    }

    /// Starts from the defaults.
    pub fn builder() -> HostBuilder {
        HostBuilder {
            cache: folders::cache().ok(),
            cache_size: carrel_system::cache::DEFAULT_SIZE,
            storage: folders::data().ok().map(|data| data.join("storage")),
            protected: Vec::new(),
            child: None,
            capacity: Capacity::default(),
            limits: Limits::new(),
            events: Vec::new(),
        }
    }

    /// Reads, checks and compiles an extension, running none of its code. `options` may be just
    /// [`Grants`](crate::Grants).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future kills a compiling child. Compiling in this process runs to its end.
    pub async fn load(
        &self,
        path: impl AsRef<Path>,
        options: impl Into<ExtensionOptions>,
    ) -> Result<Extension, LoadError> {
        let path = path.as_ref().to_owned();
        let options = options.into();
        let origin = path.display().to_string();
        let limits = options.limits.over(&self.state.limits);
        let read = tokio::task::spawn_blocking(move || Artifact::read(path, &limits)).await;
        let artifact = read
            .map_err(|error| Problem(LoadErrorKind::Unreadable, error.to_string()).of(&origin))??;
        self.load_artifact(&artifact, options).await
    }

    /// As [`Host::load`], for a component that has been read already.
    pub async fn load_artifact(
        &self,
        artifact: &Artifact,
        options: impl Into<ExtensionOptions>,
    ) -> Result<Extension, LoadError> {
        let loaded = self.loader.load(&self.state, artifact, options.into()).await;
        loaded.map_err(|problem| problem.of(&artifact.origin))
    }

    /// Opens a session: gives it an instance of each extension, lets them register, and sends
    /// `session_start`. It fails if a required extension does, or if the process is full.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future frees whatever had been started.
    pub async fn open(&self, options: SessionOptions) -> Result<Session, Error> {
        Session::open(Arc::clone(&self.state), options).await
    }

    /// The events that extensions can subscribe to: Pi's, Carrel's and the embedder's.
    pub fn events(&self) -> impl Iterator<Item = &EventKind> {
        self.state.events.iter()
    }

    /// What the process holds now.
    pub fn statistics(&self) -> HostStatistics {
        let admission = &self.state.engine.admission;
        HostStatistics { instances: admission.instances(), memory: admission.memory() }
    }

    /// The limits that are set for the host.
    #[doc(hidden)]
    pub fn limits(&self) -> &Limits {
        &self.state.limits
    }

    /// A share of the memory budget, for what a server keeps on a session's behalf.
    #[doc(hidden)]
    pub fn memory_share(&self) -> crate::MemoryShare {
        crate::MemoryShare::new(&self.state.engine.admission)
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Host").field(&self.statistics()).finish()
    }
}

/// Sets up a [`Host`].
#[derive(Debug)]
#[must_use]
pub struct HostBuilder {
    cache: Option<PathBuf>,
    cache_size: u64,
    storage: Option<PathBuf>,
    protected: Vec<PathBuf>,
    child: Option<(PathBuf, Vec<OsString>)>,
    capacity: Capacity,
    limits: Limits,
    events: Vec<EventKind>,
}

impl HostBuilder {
    /// Where compiled code is kept. Only this user may be able to write there.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> HostBuilder {
        self.cache = Some(folder.into());
        self
    }

    /// The bytes that the cache may take, 4 GiB by default. Past that, each compilation evicts what was
    /// used longest ago.
    pub fn cache_size(mut self, bytes: u64) -> HostBuilder {
        self.cache_size = bytes;
        self
    }

    /// Compiles on every load, and keeps nothing.
    pub fn without_cache(mut self) -> HostBuilder {
        self.cache = None;
        self
    }

    /// Where extensions' private folders are kept.
    pub fn storage_folder(mut self, folder: impl Into<PathBuf>) -> HostBuilder {
        self.storage = Some(folder.into());
        self
    }

    /// Puts a file or folder out of the reach of the file imports, under any grant. Carrel's own
    /// folders and Pi's credentials always are.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> HostBuilder {
        self.protected.push(path.into());
        self
    }

    /// Compiles in a child process, within [`Limit::CompileTime`](crate::Limit::CompileTime) and
    /// [`Limit::CompileMemory`](crate::Limit::CompileMemory). Do this for components that you do
    /// not trust: nothing else can stop the compiler.
    ///
    /// The program must call [`run_compiler`](crate::run_compiler) of this same version. It is
    /// usually your own executable with a hidden argument.
    pub fn compile_in_child(
        mut self,
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> HostBuilder {
        self.child = Some((program.into(), arguments.into_iter().map(Into::into).collect()));
        self
    }

    /// Limits for every extension that does not set its own.
    pub fn limits(mut self, limits: Limits) -> HostBuilder {
        self.limits = limits;
        self
    }

    /// The most instances that may be live at once. By default it is what the kernel's mapping
    /// limit leaves room for: just over 10,000 on Linux. An instance with two memories counts twice.
    ///
    /// Asking for more, on Linux 6.13 or later, chooses a layout that takes no mappings. It holds up to
    /// 258,000 instances, which start and run more slowly, and each have their own copy of their data.
    ///
    /// Hosts with the same values for this and [`HostBuilder::memory_budget`] share one pool and one
    /// budget. Hosts with different values each reserve their own, which must fit together.
    pub fn max_instances(mut self, instances: u32) -> HostBuilder {
        self.capacity.instances = Some(instances);
        self
    }

    /// The bytes that all instances together may take: past it, sessions are refused and large
    /// instances cannot grow. By default it is three quarters of the machine's or container's memory.
    pub fn memory_budget(mut self, bytes: u64) -> HostBuilder {
        self.capacity.memory = Some(bytes);
        self
    }

    /// Adds an event of the embedder's own.
    pub fn event(mut self, event: EventKind) -> HostBuilder {
        self.events.push(event);
        self
    }

    /// Reserves the pool and links the imports.
    ///
    /// If `SIGXFSZ` would end the process, it is given a handler that does nothing, so that a write
    /// past `ulimit -f` fails with `EFBIG`. Children still start with the default.
    pub fn build(self) -> Result<Host, Error> {
        survive_file_size_limit();
        let absolute = |path: PathBuf| {
            std::path::absolute(path).map_err(|error| Error::Setup(error.to_string()))
        };
        let cache = self.cache.map(absolute).transpose()?;
        let storage = self.storage.map(absolute).transpose()?;
        let mut protected =
            self.protected.into_iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
        protected.extend(
            [folders::configuration(), folders::cache(), folders::data()].into_iter().flatten(),
        );
        protected.extend(cache.iter().chain(&storage).cloned());
        protected.sort();
        protected.dedup();

        let engine = Engine::shared(self.capacity)?;
        let linker =
            services::linker(&engine).map_err(|error| Error::Setup(format!("{error:#}")))?;
        let code = cache.clone().map(|folder| {
            let trimmed = folder.clone();
            let trim = move || carrel_system::cache::trim(&trimmed, self.cache_size);
            Cache::new(&folder, &engine, folders::ensure_private, Arc::new(trim))
        });
        let compiler = Compiler { engine: Arc::clone(&engine), cache: code, child: self.child };
        let state =
            HostState { engine, events: EventTable::new(self.events)?, limits: self.limits };
        let loader = Loader { linker, compiler, cache, storage, protected: protected.into() };
        Ok(Host { state: Arc::new(state), loader: Arc::new(loader) })
    }
}
