//! From a configuration to a host and its loaded extensions.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use carrel_host::{Artifact, Extension, ExtensionOptions, Host, HostBuilder, Permissions};
use tokio::sync::Mutex;

use crate::approved;
use crate::config::{self, Config, ExtensionConfig};
use crate::content::Content;
use crate::granting::{Follower, StoredGrants};
use crate::text::{quoted, suggestion};

/// The hidden subcommand that compiles a component in a limited child.
pub(crate) const COMPILER_COMMAND: &str = "__compile";

/// Reloads that are no further apart than this count as one.
const SHARED_BUILD_TIME: Duration = Duration::from_millis(500);

/// How many extensions to build side by side. A first build takes half a gigabyte.
pub(crate) fn at_once() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(4)
}

/// A host with the configuration's limits, which keeps extensions away from that file.
pub(crate) fn host(config: &Config) -> Result<HostBuilder> {
    let program = std::env::current_exe().context("cannot find the `carrel` program itself")?;
    let mut builder = Host::builder()
        .compile_in_child(program, [COMPILER_COMMAND])
        .limits(config.limits.clone())
        .protect(&config.path)
        .protect(carrel_server::hooks::socket::folder());
    if let Some(instances) = config.max_instances {
        builder = builder.max_instances(instances);
    }
    if let Some(bytes) = config.memory_budget {
        builder = builder.memory_budget(bytes);
    }
    if let Some(bytes) = config.cache_size {
        builder = builder.cache_size(bytes);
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
pub(crate) async fn extensions(
    host: &Host,
    config: &Config,
    follower: &Follower,
) -> Result<LoadedExtensions> {
    let mut loaded = LoadedExtensions::default();
    for wanted in &config.extensions {
        match extension(host, config, wanted, follower).await {
            Ok((extension, warning)) => {
                carrel_build::warn(warning.as_slice());
                loaded.extensions.push(extension);
            }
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

/// The extension as it is, if its pin allows, or else the last approved build, with a warning.
pub(crate) async fn approved_artifact(
    config: &Config,
    wanted: &ExtensionConfig,
) -> Result<(Artifact, Option<String>)> {
    let content = Content::read(config, wanted).await;
    let Some(pinned) = wanted.digest else { return Ok((content?.artifact, None)) };
    let name = quoted(&wanted.name);
    let (error, cause) = match content {
        Ok(content) if content.matches(pinned) => {
            // For a pin that is older than its copy. Without one, a changed source is refused.
            if wanted.is_stored && !approved::is_kept(pinned) {
                _ = approved::keep(pinned, &content.artifact, Vec::new());
            }
            return Ok((content.artifact, None));
        }
        Ok(content) => {
            let remedy =
                format!("to see what it asks for and accept it, run `carrel update {name}`");
            let source = wanted.source.display();
            let digests = format!("it was {pinned} and is now {}", content.digest);
            let error = anyhow!("{source} has changed since it was added: {digests}; {remedy}");
            (error, format!("it has changed since; {remedy}"))
        }
        Err(error) if !wanted.source.exists() => {
            let cause = format!("{error:#}; to be rid of it, run `carrel remove {name}`");
            (error, cause)
        }
        Err(error) => {
            let cause = format!("{error:#}");
            (error, cause)
        }
    };
    // Whoever names an extension means it as it is now.
    let limits = wanted.limits.over(&config.limits);
    let may_stand_in = wanted.is_stored && !wanted.named;
    let artifact = may_stand_in.then(|| approved::read(pinned, &limits)).flatten().ok_or(error)?;
    Ok((artifact, Some(format!("`{}` runs as you last approved it: {cause}", wanted.name))))
}

/// Builds one extension if it is source, checks its pin, and compiles it. It may come with a warning.
pub(crate) async fn extension(
    host: &Host,
    config: &Config,
    wanted: &ExtensionConfig,
    follower: &Follower,
) -> Result<(Extension, Option<String>)> {
    let (artifact, warning) = approved_artifact(config, wanted).await?;
    let mut options = ExtensionOptions::new(wanted.grants.clone())
        .name(&wanted.name)
        .limits(wanted.limits.clone())
        .confine_programs(!wanted.unconfined);
    if let Some(required) = wanted.required {
        options = options.required(required);
    }
    if wanted.is_stored {
        let store = StoredGrants { file: config.path.clone(), name: wanted.name.clone() };
        options = options.grant_store(Arc::new(store));
    }
    let extension = host.load_artifact(&artifact, options).await?;
    follower.follow(&extension, wanted);
    Ok((extension, warning))
}

/// The error is text, so that each session can have a copy.
type Build = Result<Vec<Extension>, String>;

/// Loads the extensions again for each reload. Sessions that reload together share one build.
pub(crate) struct Rebuilder {
    host: Host,
    config: Config,
    follower: Arc<Follower>,
    /// Those that could not be loaded at first, and so are not missed if they still cannot.
    absent: Vec<String>,
    latest: Mutex<Option<(Instant, Build)>>,
}

impl Rebuilder {
    pub(crate) fn new(
        host: Host,
        config: Config,
        follower: Arc<Follower>,
        first: &LoadedExtensions,
    ) -> Rebuilder {
        let absent = first.left_out.iter().map(|(name, _)| name.clone()).collect();
        Rebuilder { host, config, follower, absent, latest: Mutex::default() }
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
            match extension(&self.host, &self.config, wanted, &self.follower).await {
                Err(_) if self.absent.contains(&wanted.name) => {}
                outcome => {
                    let (extension, warning) = outcome?;
                    carrel_build::warn(warning.as_slice());
                    built.push(extension);
                }
            }
        }
        Ok(built)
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
