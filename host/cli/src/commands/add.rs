//! `carrel add`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use carrel_build::fetch::{Fetched, Origin};
use carrel_contract::profile::Profile;
use carrel_host::{Grant, Grants};

use crate::adding::{self, Candidate};
use crate::config::{self, Config, ExtensionConfig};
use crate::selection::{ConfigOption, ProjectOption};
use crate::setup::agents;
use crate::text::{quoted, say};
use crate::{loading, prompt, review};

const EXAMPLES: &str = "\
Examples:
  carrel add npm:pi-mermaid             fetch it, show what it needs, ask, and grant that
  carrel add git:github.com/user/name@v1
  carrel add oci:ghcr.io/user/name:1.0
  carrel add gate.wasm --project        only for sessions in this folder
  carrel add notes.ts --allow ui --allow fs.read=. --deny fs.read=.env";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A .wasm file, a TypeScript file or folder, npm:NAME[@VERSION], git:URL[@REF], oci:REFERENCE, or the
    /// name of an added extension
    #[arg(value_name = "EXT")]
    extension: PathBuf,
    /// Your name for it [default: its file's name]
    #[arg(long)]
    name: Option<String>,
    /// Grant this, in place of what it is seen to need
    #[arg(long, value_name = "CAP[=SCOPE]")]
    allow: Vec<Grant>,
    /// Deny this, whatever is granted
    #[arg(long, value_name = "CAP[=SCOPE]")]
    deny: Vec<Grant>,
    #[command(flatten)]
    project: ProjectOption,
    /// Leave it out in this agent
    #[arg(long, value_name = "AGENT", value_parser = Profile::named)]
    not_in: Vec<&'static Profile>,
    /// Add a fetched package although it has an install script or a native addon, or does not start. No
    /// script is run even so
    #[arg(long)]
    anyway: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::read(Config::locate(arguments.config.path())?)?;
    let origin = arguments.extension.to_str().and_then(Origin::parse).transpose()?;
    let work = prompt::progress(format!("Preparing {}", arguments.extension.display()), None);
    let fetched = match &origin {
        Some(origin) => {
            let fetched = adding::fetch(origin).await?;
            work.suspend(|| adding::judge(&fetched, origin, arguments.anyway))?;
            Some(fetched)
        }
        None => None,
    };
    let entry = entry_for(&config, &arguments, origin.as_ref().zip(fetched.as_ref()))?;
    let mut candidate = Candidate::build(&config, entry).await?;
    if fetched.is_some() || (arguments.allow.is_empty() && !candidate.is_approved()) {
        candidate.try_out(&config).await?;
    }
    if !arguments.allow.is_empty() || candidate.is_approved() {
        candidate.propose(arguments.allow.clone());
    }
    let elsewhere = agents::survey(&config, &candidate).await?;
    drop(work);
    carrel_build::warn(&candidate.content.warnings);
    match candidate.require_start() {
        Err(error) if fetched.is_some() && !arguments.anyway => {
            bail!("{error}; nothing was added, and --anyway would add it even so")
        }
        Err(error) => eprintln!("warning: {error}"),
        Ok(()) => {}
    }

    let Candidate { entry, content, .. } = &candidate;
    say(review::identity(entry, content));
    match entry.digest {
        _ if !entry.is_stored => {}
        None => say("\nIt is in your configuration, with no digest yet."),
        Some(_) if candidate.is_approved() => say("\nIt is as it was when last added."),
        Some(pinned) => say(format!("\nIt has changed since it was added as\n  {pinned}")),
    }
    say(candidate.details());
    elsewhere.iter().for_each(say);
    if !arguments.yes && !prompt::confirm(&format!("\nAdd `{}`?", entry.name))? {
        bail!("nothing was added; to add it, answer `y` or pass --yes");
    }
    let record = || adding::record(&config, &[&candidate]);
    match fetched {
        Some(fetched) => fetched.keep(record)?,
        None => record()?,
    }
    say(format!("Added `{}` to {}.", entry.name, config.path.display()));
    Ok(ExitCode::SUCCESS)
}

/// The entry as it stands, or a new one. Another file gets an entry's grants and private folder
/// only if the user names that entry.
fn entry_for(
    config: &Config,
    arguments: &Arguments,
    fetched: Option<(&Origin, &Fetched)>,
) -> Result<ExtensionConfig> {
    let mut found = match fetched {
        Some((origin, fetched)) => entry_of_package(config, origin, fetched)?,
        None => loading::resolve(config, &arguments.extension)?,
    };
    if let Some(name) = arguments.name.as_ref().filter(|name| **name != found.name) {
        config::check_name(name).map_err(|rule| anyhow!("{name:?} cannot be used: {rule}"))?;
        let named = config.extension(name).cloned().unwrap_or_default();
        let ExtensionConfig { source, origin, version, only, without_resources, .. } = found;
        found = ExtensionConfig {
            name: name.clone(),
            source,
            origin,
            version,
            only,
            without_resources,
            ..named
        };
    } else if let Some(other) = config.extension(&config::name_for(&found.source))
        && arguments.name.is_none()
        && !found.is_stored
    {
        bail!(
            "`{}` is already the name of {}; choose another with --name, or pass `--name {}` to put this \
             in its place",
            other.name,
            other.origin.clone().unwrap_or_else(|| other.source.display().to_string()),
            quoted(&other.name),
        );
    }
    found.project = arguments.project.folder()?.or(found.project);
    for agent in &arguments.not_in {
        if found.is_for(agent) {
            found.not_in.push(agent.name.to_owned());
        }
    }
    found.grants = arguments.deny.iter().cloned().fold(found.grants, Grants::deny);
    Ok(found)
}

fn entry_of_package(
    config: &Config,
    origin: &Origin,
    fetched: &Fetched,
) -> Result<ExtensionConfig> {
    let is_same = |entry: &&ExtensionConfig| {
        let known = entry.origin.as_deref().and_then(Origin::parse);
        known.is_some_and(|known| known.is_ok_and(|known| known.is_like(origin)))
    };
    let package = &fetched.package;
    let entry = match config.extensions.iter().find(is_same) {
        Some(entry) => entry.clone(),
        None => loading::resolve(config, &package.source).context("the package is empty")?,
    };
    Ok(ExtensionConfig {
        source: package.source.clone(),
        origin: Some(origin.to_string()),
        version: Some(package.version.clone()),
        ..entry
    })
}
