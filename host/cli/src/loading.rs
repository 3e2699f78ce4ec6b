//! From a configuration to a host and its loaded extensions.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use carrel_build::{self as build, Language, Trust};
use carrel_host::{
    Artifact, Digest, Extension, ExtensionOptions, Host, HostBuilder, Limits, Permissions,
};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::config::{self, Config, ExtensionConfig};
use crate::text::{quoted, suggestion};

/// The hidden subcommand that compiles a component in a limited child.
pub(crate) const COMPILER_COMMAND: &str = "__compile";

/// Reloads that are no further apart than this count as one.
const SHARED_BUILD_TIME: Duration = Duration::from_millis(500);

/// A host with the configuration's limits, which keeps extensions away from that file.
pub(crate) fn host(config: &Config) -> Result<HostBuilder> {
    let program = std::env::current_exe().context("cannot find the `carrel` program itself")?;
    let mut builder = Host::builder()
        .compile_in_child(program, [COMPILER_COMMAND])
        .limits(config.limits.clone())
        .protect(&config.path);
    if let Some(instances) = config.max_instances {
        builder = builder.max_instances(instances);
    }
    if let Some(bytes) = config.memory_budget {
        builder = builder.memory_budget(bytes);
    }
    Ok(builder)
}

/// What [`extensions`] gives.
#[derive(Clone, Default)]
pub(crate) struct LoadedExtensions {
    pub(crate) extensions: Vec<Extension>,
    /// The name of each that failed to load and is not required, and why.
    pub(crate) left_out: Vec<(String, String)>,
}

/// Builds and loads every extension in `config`. It fails if one that is required does.
pub(crate) async fn extensions(host: &Host, config: &Config) -> Result<LoadedExtensions> {
    let mut loaded = LoadedExtensions::default();
    for wanted in &config.extensions {
        match extension(host, config, wanted).await {
            Ok(extension) => loaded.extensions.push(extension),
            Err(error) => loaded.left_out.push((wanted.name.clone(), excuse(wanted, error)?)),
        }
    }
    Ok(loaded)
}

/// The warning with which an extension that failed to load is left out, unless it is required.
pub(crate) fn excuse(wanted: &ExtensionConfig, error: anyhow::Error) -> Result<String> {
    let name = &wanted.name;
    if wanted.named {
        return Err(error);
    }
    // Its manifest may be what is broken, so only its grants can say whether it is a guard.
    if wanted.required.unwrap_or_else(|| Permissions::new(&wanted.grants, None).may_guard()) {
        return Err(error.context(format!("extension `{name}` is required")));
    }
    Ok(format!("going on without extension `{name}`: {error:#}"))
}

/// Builds one extension if it is source, checks its pin, and compiles it.
pub(crate) async fn extension(
    host: &Host,
    config: &Config,
    wanted: &ExtensionConfig,
) -> Result<Extension> {
    let content = Content::read(config, wanted).await?;
    if let Some(pinned) = wanted.digest.filter(|pinned| !content.matches(*pinned)) {
        bail!(
            "{} has changed since it was added: it was {pinned} and is now {}; to see what it asks \
             for and accept it, run `carrel add {}`",
            wanted.source.display(),
            content.digest,
            quoted(&wanted.name),
        );
    }
    let mut options = ExtensionOptions::new(wanted.grants.clone())
        .name(&wanted.name)
        .limits(wanted.limits.clone())
        .confine_programs(!wanted.unconfined);
    if let Some(required) = wanted.required {
        options = options.required(required);
    }
    Ok(host.load_artifact(&content.artifact, options).await?)
}

/// The error is text, so that each session can have a copy.
type Build = Result<Vec<Extension>, String>;

/// Loads the extensions again for each reload. Sessions that reload together share one build.
pub(crate) struct Rebuilder {
    host: Host,
    config: Config,
    /// Those that could not be loaded at first, and so are not missed if they still cannot.
    absent: Vec<String>,
    latest: Mutex<Option<(Instant, Build)>>,
}

impl Rebuilder {
    pub(crate) fn new(host: Host, config: Config, first: &LoadedExtensions) -> Rebuilder {
        let absent = first.left_out.iter().map(|(name, _)| name.clone()).collect();
        Rebuilder { host, config, absent, latest: Mutex::default() }
    }

    /// Fails if one that had loaded no longer does, so that its last good build stays in use.
    pub(crate) async fn extensions(&self) -> Result<Vec<Extension>> {
        let mut latest = self.latest.lock().await;
        let build = match latest.take().filter(|(used, _)| used.elapsed() < SHARED_BUILD_TIME) {
            Some((_, build)) => build,
            None => self.build().await.map_err(|error| format!("nothing was reloaded: {error:#}")),
        };
        *latest = Some((Instant::now(), build.clone()));
        build.map_err(anyhow::Error::msg)
    }

    /// Makes the next reload look at the files, however soon it comes.
    pub(crate) async fn forget(&self) {
        *self.latest.lock().await = None;
    }

    async fn build(&self) -> Result<Vec<Extension>> {
        let mut built = Vec::new();
        for wanted in &self.config.extensions {
            match extension(&self.host, &self.config, wanted).await {
                Err(_) if self.absent.contains(&wanted.name) => {}
                outcome => built.push(outcome?),
            }
        }
        Ok(built)
    }
}

/// An extension as it is on disk now. Nothing of it has been compiled.
pub(crate) struct Content {
    pub(crate) artifact: Artifact,
    /// What a pin is compared with. For source it covers the author's files and not the SDK, so
    /// that it outlasts an upgrade of Carrel.
    pub(crate) digest: Digest,
    /// The digest of its code and small files alone, which is all that a pin from 0.1.0 covers.
    first_digest: Option<Digest>,
}

impl Content {
    pub(crate) fn matches(&self, pinned: Digest) -> bool {
        pinned == self.digest || Some(pinned) == self.first_digest
    }

    pub(crate) async fn read(config: &Config, wanted: &ExtensionConfig) -> Result<Content> {
        let source = wanted.source.clone();
        let limits = wanted.limits.over(&config.limits);
        // What is pinned may have been swapped for other source, which is built before it is judged.
        let is_trusted = wanted.named && wanted.digest.is_none();
        let trust = if is_trusted { Trust::MayRunCode } else { Trust::MustNotRunCode };
        tokio::task::spawn_blocking(move || Content::read_blocking(&source, trust, &limits)).await?
    }

    fn read_blocking(source: &Path, trust: Trust, limits: &Limits) -> Result<Content> {
        ensure!(source.try_exists().unwrap_or(true), "{} does not exist", source.display());
        if !build::is_source(source) {
            let artifact = Artifact::read(source, limits)?;
            return Ok(Content { digest: artifact.digest(), first_digest: None, artifact });
        }
        let artifact = Artifact::read(build::component(source, trust)?, limits)?;
        // Only the builder that runs none of the author's code can be believed about its inputs.
        let is_script = Language::of(build::project_of(source))? == Language::TypeScript;
        let section = artifact.section("carrel:source").filter(|_| is_script);
        let section = section.and_then(|json| serde_json::from_slice::<Value>(json).ok());
        let read = |name| section.as_ref()?.get(name)?.as_str()?.parse().ok();
        let digest = read("digest").unwrap_or(artifact.digest());
        Ok(Content { digest, first_digest: read("firstDigest"), artifact })
    }
}

/// What `EXT` on a command line stands for: one of the configuration's, or else a file or folder
/// with no grants, under a name that none of those has.
pub(crate) fn resolve(config: &Config, argument: &Path) -> Result<ExtensionConfig> {
    if let Some(position) = config.position(argument) {
        return Ok(config.extensions[position].clone());
    }
    if !argument.try_exists().unwrap_or(true) {
        let names = config.extensions.iter().map(|extension| extension.name.as_str());
        let is_bare = argument.extension().is_none() && argument.components().count() == 1;
        let hint = suggestion(&argument.to_string_lossy(), names.filter(|_| is_bare));
        bail!("there is no file or folder {}{hint}", argument.display());
    }
    let source = absolute(argument)?;
    let base = config::name_for(&source);
    let mut names = std::iter::once(base.clone()).chain((2..).map(|n| format!("{base}-{n}")));
    let name = names.find(|name| config.extension(name).is_none()).unwrap_or_default();
    Ok(ExtensionConfig { name, source, ..ExtensionConfig::default() })
}

/// Follows links only to be rid of `..`, so that a link which the user repoints stays in use.
fn absolute(path: &Path) -> Result<PathBuf> {
    if path.components().any(|part| part == path::Component::ParentDir) {
        return Ok(fs::canonicalize(path)?);
    }
    Ok(path::absolute(path)?.components().collect())
}
