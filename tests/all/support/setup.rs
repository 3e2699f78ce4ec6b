//! A host with a folder of its own, and the extensions that its sessions get.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use carrel_host::{
    Error, Extension, ExtensionOptions, Host, HostBuilder, MemoryAgent, SessionOptions,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{Fixture, Probe, TestAgent, cache, memory, probe_component, soon};

/// Clones share the host, the folder and what has been loaded, so their sessions are siblings.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) host: Host,
    folder: Arc<TempDir>,
    members: Vec<Arc<Member>>,
    options: SessionOptions,
    through_wasi: bool,
}

struct Member {
    path: PathBuf,
    options: ExtensionOptions,
    script: Option<Value>,
    loaded: OnceCell<Extension>,
}

impl Setup {
    pub(crate) fn new() -> Setup {
        Setup::with_host(|host| host)
    }

    pub(crate) fn with_host(change: impl FnOnce(HostBuilder) -> HostBuilder) -> Setup {
        // Keeps the shared pool from being reserved again for each test.
        static FIRST: LazyLock<Host> = LazyLock::new(|| Host::new().unwrap());
        LazyLock::force(&FIRST);

        let folder = tempfile::tempdir().unwrap();
        let cwd = folder.path().canonicalize().unwrap().join("work");
        std::fs::create_dir(&cwd).unwrap();
        let host = Host::builder().cache_folder(cache()).storage_folder(cwd.with_file_name("kept"));
        Setup {
            host: change(host).build().unwrap(),
            folder: Arc::new(folder),
            members: Vec::new(),
            options: SessionOptions::new().cwd(cwd),
            through_wasi: false,
        }
    }

    /// A host whose pool and statistics no other test shares.
    pub(crate) fn with_room_for(instances: u32) -> Setup {
        static BUDGET: AtomicU64 = AtomicU64::new(1 << 40);
        let budget = BUDGET.fetch_add(1, Relaxed);
        Setup::with_host(|host| host.max_instances(instances).memory_budget(budget))
    }

    /// The sessions' working folder. The folder above it belongs to the test too.
    pub(crate) fn cwd(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("work")
    }

    /// Adds a probe; a session can have three.
    pub(crate) fn probe(self, probe: Probe) -> Setup {
        let options = probe.options();
        self.probe_with(&probe, options)
    }

    /// As [`Setup::probe`], with options that a [`Probe`] cannot set.
    pub(crate) fn probe_with(self, probe: &Probe, options: ExtensionOptions) -> Setup {
        let slot = self.members.iter().filter(|member| member.script.is_some()).count();
        let probe = if self.through_wasi { probe.clone().through_wasi() } else { probe.clone() };
        self.member(probe_component(slot), options, Some(probe.script()))
    }

    /// Whether the probes that are added from now on reach files and the network through WASI.
    pub(crate) fn through_wasi(self, through_wasi: bool) -> Setup {
        Setup { through_wasi, ..self }
    }

    pub(crate) fn extension(
        self,
        path: impl AsRef<Path>,
        options: impl Into<ExtensionOptions>,
    ) -> Setup {
        self.member(path.as_ref().to_owned(), options.into(), None)
    }

    fn member(mut self, path: PathBuf, options: ExtensionOptions, script: Option<Value>) -> Setup {
        self.members.push(Arc::new(Member { path, options, script, loaded: OnceCell::new() }));
        self
    }

    /// The same host and folder, without the extensions.
    pub(crate) fn emptied(&self) -> Setup {
        Setup { members: Vec::new(), ..self.clone() }
    }

    pub(crate) fn options(self, change: impl FnOnce(SessionOptions) -> SessionOptions) -> Setup {
        Setup { options: change(self.options), ..self }
    }

    /// Loads each extension once.
    pub(crate) async fn extensions(&self) -> Vec<Extension> {
        let mut extensions = Vec::new();
        for member in &self.members {
            let load = || self.host.load(&member.path, member.options.clone());
            extensions.push(member.loaded.get_or_try_init(load).await.unwrap().clone());
        }
        extensions
    }

    /// Opens a session whose id is `first`.
    pub(crate) async fn open(&self) -> Fixture {
        self.open_with(memory("first")).await
    }

    pub(crate) async fn open_with(&self, memory: MemoryAgent) -> Fixture {
        self.try_open(&Arc::new(TestAgent::new(memory))).await.unwrap()
    }

    /// The error of a session that must not open.
    pub(crate) async fn refusal(&self) -> Error {
        let opened = self.try_open(&Arc::new(TestAgent::new(memory("first")))).await;
        opened.err().expect("the session must not open")
    }

    pub(crate) async fn try_open(&self, agent: &Arc<TestAgent>) -> Result<Fixture, Error> {
        let extensions = self.extensions().await;
        for (member, extension) in self.members.iter().zip(&extensions) {
            if let Some(script) = &member.script {
                agent.set_script_unless_set(extension.name(), script);
            }
        }
        let options = self.options.clone().extensions(&extensions).agent(agent.clone());
        let session = soon(self.host.open(options)).await?;
        let first = extensions.first().map(|extension| extension.name().to_owned());
        let agent = Arc::clone(agent);
        let setup = self.clone();
        Ok(Fixture { session, agent, setup, first: first.unwrap_or_default() })
    }
}
