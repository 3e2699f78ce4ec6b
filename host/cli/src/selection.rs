//! The options that choose extensions and their grants, on top of the configuration.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use carrel_host::{Grant, Grants, Limit, Limits};

use crate::config::Config;
use crate::granting::Follower;
use crate::loading;

#[derive(Clone, clap::Args)]
pub(crate) struct ConfigOption {
    /// The configuration [default: $CARREL_CONFIG, or else carrel.toml in the folder that `carrel paths` shows]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl ConfigOption {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.config.as_deref()
    }
}

#[derive(clap::Args)]
pub(crate) struct ProjectOption {
    /// Only for sessions in this folder or inside it [default: the working folder]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
}

impl ProjectOption {
    pub(crate) fn folder(&self) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.project else { return Ok(None) };
        let real =
            folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
        ensure!(real.is_dir(), "{} is not a folder", folder.display());
        Ok(Some(real))
    }
}

#[derive(Clone, clap::Args)]
pub(crate) struct ExtensionArguments {
    /// A .wasm file, a source file or folder, or the name of an added extension. The configuration's
    /// other extensions are loaded too
    #[arg(value_name = "EXT")]
    extensions: Vec<PathBuf>,
    /// Grant this to each EXT, or with none, to the configuration's extensions
    #[arg(long, value_name = "CAP[=SCOPE]")]
    allow: Vec<Grant>,
    /// Deny this to every extension, whatever is granted
    #[arg(long, value_name = "CAP[=SCOPE]")]
    deny: Vec<Grant>,
    /// As --allow, for everything that an extension requests. Only for code that you trust
    #[arg(long)]
    allow_all: bool,
    /// Set a limit for every extension, such as memory=256MiB or handler-time=5s
    #[arg(long, value_name = "NAME=VALUE", value_parser = limit)]
    limit: Vec<(Limit, u64)>,
    #[command(flatten)]
    config: ConfigOption,
    /// Read no configuration
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

impl ExtensionArguments {
    /// The configuration as these options change it.
    pub(crate) fn config(&self) -> Result<Config> {
        let mut config = match self.no_config {
            true => Config { path: Config::locate(None)?, ..Config::default() },
            false => Config::load(self.config.path())?,
        };
        for argument in &self.extensions {
            let position = config.position(argument).unwrap_or(config.extensions.len());
            if position == config.extensions.len() {
                config.extensions.push(loading::resolve(&config, argument)?);
            }
            config.extensions[position].named = true;
        }

        let limits = limits(&self.limit);
        let everything = if self.allow_all { Grants::all() } else { Grants::new() };
        let allowed = [everything.allowed(), &self.allow].concat();
        for extension in &mut config.extensions {
            let mut grants = std::mem::take(&mut extension.grants);
            if extension.named || self.extensions.is_empty() {
                grants = allowed.iter().cloned().fold(grants, Grants::allow);
            }
            extension.grants = self.deny.iter().cloned().fold(grants, Grants::deny);
            extension.limits = limits.over(&extension.limits);
        }
        config.limits = limits.over(&config.limits);
        Ok(config)
    }

    pub(crate) fn follower(&self, config: &Config) -> Arc<Follower> {
        let selection = self.clone();
        Follower::start(config.path.clone(), move || selection.config())
    }
}

/// Of two values for one limit, the later counts.
pub(crate) fn limits(values: &[(Limit, u64)]) -> Limits {
    values.iter().fold(Limits::new(), |limits, &(limit, value)| limits.with(limit, value))
}

pub(crate) fn limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = text.split_once('=').ok_or("write it like `memory=256MiB`")?;
    let parsed =
        name.trim().parse().and_then(|limit: Limit| Ok((limit, limit.parse_value(value)?)));
    parsed.map_err(|error| error.to_string())
}
