//! The `extension/` methods.

use std::collections::{BTreeMap, HashMap};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::{
    Capability, Extension, Grant, Grants, Host, Level, Limit, Limits, Manifest, Report, Risk,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::channel::Channel;
use crate::error::{ErrorKind, RpcError};
use crate::loader::{self, LeftOut, Loaded, Loader, Wanted};
use crate::method::{Given, methods};

/// Each load may start a builder and a compiler, which take a core and much memory. The rest wait.
const LOADS_AT_ONCE: usize = 4;

pub(crate) struct Extensions {
    loader: Box<dyn Loader>,
    loads: Semaphore,
    loaded: Mutex<HashMap<u64, Extension>>,
    /// What the server was given, as it was last loaded.
    given: tokio::sync::Mutex<Configured>,
    last_id: AtomicU64,
}

#[derive(Default)]
struct Configured {
    projects: Vec<PathBuf>,
    /// By the projects that a session is in, which for most is none.
    loaded: HashMap<Vec<PathBuf>, Vec<Result<Loaded, LeftOut>>>,
}

impl Configured {
    fn projects_of(&self, cwd: &Path) -> Vec<PathBuf> {
        if self.projects.is_empty() {
            return Vec::new();
        }
        let cwd = cwd.canonicalize().unwrap_or_default();
        self.projects.iter().filter(|project| cwd.starts_with(project)).cloned().collect()
    }

    fn keep(&mut self, cwd: &Path, given: &loader::Given) {
        self.projects.clone_from(&given.projects);
        if require_all(&given.extensions).is_ok() {
            self.loaded.insert(self.projects_of(cwd), given.extensions.clone());
        }
    }
}

/// What the user has decided about an extension.
#[derive(Deserialize, JsonSchema)]
struct ExtensionOptions {
    /// Labels what it shows, and keys its private folder. By default it is the file's name.
    name: Option<String>,
    /// Grants, such as `tools.gate` or `fs.read=.`.
    #[schemars(with = "Option<Vec<String>>")]
    allow: Option<Vec<Grant>>,
    #[schemars(with = "Option<Vec<String>>")]
    deny: Option<Vec<Grant>>,
    /// Whether a session refuses to open without it. By default, whether it may guard.
    required: Option<bool>,
    /// Refuses any other content.
    digest: Option<String>,
    /// Such as `{"memory": "64MiB"}`.
    #[schemars(extend("additionalProperties" = {"type": ["string", "number"]}))]
    limits: Option<BTreeMap<String, Value>>,
}

/// An extension that is ready to run in any number of sessions.
#[derive(Serialize, JsonSchema)]
struct LoadedExtension {
    id: u64,
    name: String,
    source: String,
    digest: String,
    required: bool,
    manifest: Option<Manifest>,
    allow: Vec<String>,
    deny: Vec<String>,
    /// What it both requested and was granted.
    capabilities: Vec<HeldCapability>,
    /// For the user, such as that its source has changed and this is the last approved build.
    warning: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct HeldCapability {
    name: &'static str,
    risk: Risk,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LoadedConfiguration {
    left_out: Vec<LeftOut>,
    extensions: Vec<LoadedExtension>,
    /// Every folder that has extensions of its own. Sessions that are in the same ones can share a load.
    projects: Vec<PathBuf>,
}

methods! {
    METHODS for extensions: Extensions;

    /// Builds an extension if it is source code, and compiles it, running none of its code.
    #[schemars(deny_unknown_fields)]
    "extension/load"(
        /// A component, or a TypeScript or JavaScript file or folder.
        source: Option<PathBuf>,
        /// A name in the configuration, in place of all the other parameters.
        configured: Option<String>;
        ..options: ExtensionOptions,
        ..given: Given,
    ) -> LoadedExtension {
        let _place = extensions.loads.acquire().await;
        let loaded = match (configured, source) {
            (Some(name), _) => {
                given.only(&["configured".to_owned()])?;
                extensions.loader.load_named(&name).await?
            }
            (None, Some(source)) => extensions.loader.load(wanted(source, options)?).await?,
            (None, None) => return Err(RpcError::missing("source")),
        };
        extensions.keep(&loaded)
    }

    /// Reads the configuration as it is now, and loads its extensions. It fails if a required one does.
    "extension/loadConfigured"(
        /// Lists a required extension that fails to load in `leftOut`. No session knows of it, so it is
        /// then for the caller to stop whatever it might have guarded.
        partial: Option<bool>,
        /// The sessions' working folder, which chooses among the extensions that belong to a project. By
        /// default it is the process's.
        cwd: Option<PathBuf>,
        /// The sources of extensions to leave out, such as those that the agent runs itself.
        except: Option<Vec<PathBuf>>,
        /// Leaves out the extensions whose `not-in` names this agent.
        agent: Option<String>,
    ) -> LoadedConfiguration {
        let _place = extensions.loads.acquire().await;
        let cwd = cwd.unwrap_or_else(|| ".".into());
        let except = except.unwrap_or_default();
        let given = extensions.loader.load_all(&cwd, &except, agent.as_deref()).await?;
        let mut configured = extensions.given.lock().await;
        *configured = Configured::default();
        if except.is_empty() && agent.is_none() {
            configured.keep(&cwd, &given);
        }
        let loader::Given { extensions: all, projects } = given;
        if partial != Some(true) {
            require_all(&all)?;
        }
        LoadedConfiguration {
            extensions: all.iter().flatten().map(|loaded| extensions.keep(loaded)).collect(),
            left_out: all.into_iter().filter_map(Result::err).collect(),
            projects,
        }
    }

    /// Lets go of the extension with this `id`. Sessions that have it keep it.
    "extension/unload"(extension: u64) -> () {
        extensions.loaded.lock().remove(&extension);
    }
}

impl Extensions {
    pub(crate) fn new(loader: Box<dyn Loader>) -> Extensions {
        Extensions {
            loader,
            loads: Semaphore::new(LOADS_AT_ONCE),
            loaded: Mutex::default(),
            given: tokio::sync::Mutex::default(),
            last_id: AtomicU64::new(0),
        }
    }

    pub(crate) fn host(&self) -> &Host {
        self.loader.host()
    }

    pub(crate) fn find(&self, ids: Vec<u64>) -> Result<Vec<Extension>, RpcError> {
        let loaded = self.loaded.lock();
        let find = |id| {
            loaded.get(&id).cloned().ok_or_else(|| RpcError::not_found("loaded extension", id))
        };
        ids.into_iter().map(find).collect()
    }

    /// The extensions that the server was given, for a session that names none. Its client is told
    /// of any that had to be left out.
    pub(crate) async fn given(
        &self,
        cwd: &Path,
        channel: &Channel,
    ) -> Result<Vec<Extension>, RpcError> {
        let mut configured = self.given.lock().await;
        let fresh;
        let all = match configured.loaded.get(&configured.projects_of(cwd)) {
            Some(all) => all,
            None => {
                fresh = self.loader.load_all(cwd, &[], None).await?;
                configured.keep(cwd, &fresh);
                &fresh.extensions
            }
        };
        require_all(all)?;
        let tell = |name: &str, level, text: &String| {
            channel.report(&Report::log(name, level, text.clone()))
        };
        let mut extensions = Vec::new();
        for one in all {
            match one {
                Ok(Loaded { extension, warning, .. }) => {
                    if let Some(warning) = warning {
                        tell(extension.name(), Level::Warning, warning);
                    }
                    extensions.push(extension.clone());
                }
                Err(left_out) => tell(&left_out.extension, Level::Error, &left_out.message),
            }
        }
        Ok(extensions)
    }

    /// Gives it a number, and describes it.
    fn keep(&self, Loaded { extension, source, grants, warning }: &Loaded) -> LoadedExtension {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        self.loaded.lock().insert(id, extension.clone());
        let held = Capability::ALL.iter().filter(|each| extension.permissions().has(**each));
        let held = held.map(|each| HeldCapability { name: each.name(), risk: each.risk_level() });
        LoadedExtension {
            id,
            name: extension.name().to_owned(),
            source: source.to_string_lossy().into_owned(),
            digest: extension.digest().to_string(),
            required: extension.is_required(),
            manifest: extension.manifest().cloned(),
            allow: grants.allowed().iter().map(Grant::to_string).collect(),
            deny: grants.denied().iter().map(Grant::to_string).collect(),
            capabilities: held.collect(),
            warning: warning.clone(),
        }
    }
}

fn require_all(all: &[Result<Loaded, LeftOut>]) -> Result<(), RpcError> {
    match all.iter().filter_map(|one| one.as_ref().err()).find(|left_out| left_out.required) {
        Some(left_out) => Err(RpcError::new(ErrorKind::Load, &left_out.message)),
        None => Ok(()),
    }
}

fn wanted(source: PathBuf, options: ExtensionOptions) -> Result<Wanted, RpcError> {
    let ExtensionOptions { name, allow, deny, required, digest, limits: given } = options;
    let source =
        path::absolute(source).map_err(|error| RpcError::invalid(format!("`source`: {error}")))?;
    let grants = allow.into_iter().flatten().fold(Grants::new(), Grants::allow);
    let grants = deny.into_iter().flatten().fold(grants, Grants::deny);
    let digest = digest.map(|digest| digest.parse()).transpose().map_err(RpcError::invalid)?;
    let mut limits = Limits::new();
    for (name, value) in given.into_iter().flatten() {
        let limit: Limit = name.parse().map_err(RpcError::invalid)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        limits = limits.with(limit, limit.parse_value(&text).map_err(RpcError::invalid)?);
    }
    Ok(Wanted { source, name, grants, required, digest, limits })
}
