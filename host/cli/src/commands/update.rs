//! `carrel update`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use carrel_build::fetch::{Fetched, Origin};
use carrel_host::printable;

use crate::adding::{self, Candidate};
use crate::config::{Config, ExtensionConfig};
use crate::selection::ConfigOption;
use crate::text::{count, say};
use crate::{prompt, review};

const EXAMPLES: &str = "\
Examples:
  carrel update              look at all, show what has changed, and ask
  carrel update gate --yes

What Carrel fetched is fetched again. Other extensions are taken as they are on the disk, so for a
package of Pi's run `pi update --extensions` first. Until you agree, the approved build keeps running.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Only these, by the names that `carrel list` shows
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show what has changed, and accept nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Accept a version although it has an install script or a native addon, or does not start
    #[arg(long)]
    anyway: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::load(arguments.config.path())?;
    let named =
        arguments.names.iter().map(|name| config.require(name)).collect::<Result<Vec<_>>>()?;
    let entries = if named.is_empty() { config.extensions.iter().collect() } else { named };
    let work = prompt::progress("", Some(entries.len()));
    let mut updates = Vec::new();
    let mut failures = Vec::new();
    for entry in entries {
        work.set_message(entry.name.clone());
        match look_for_update(&config, entry, arguments.anyway).await {
            Ok(update) => updates.extend(update),
            Err(error) => failures.push(format!("`{}` stays as it is: {error:#}", entry.name)),
        }
        work.inc(1);
    }
    drop(work);
    for failure in &failures {
        eprintln!("error: {}", printable(failure));
    }
    let status = if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if updates.is_empty() {
        say("There is nothing to update.");
        return Ok(status);
    }

    for (candidate, _) in &updates {
        say(describe(config.require(&candidate.entry.name)?, candidate));
    }
    if arguments.dry_run {
        return Ok(status);
    }
    let all = count(updates.len(), "extension");
    if !arguments.yes && !prompt::confirm(&format!("\nUpdate {all}?"))? {
        bail!(
            "nothing was updated, and the approved builds keep running; to update, answer `y` or pass --yes"
        );
    }
    for (candidate, fetched) in updates {
        let record = || adding::record(&config, &[&candidate]);
        match fetched {
            Some(fetched) => fetched.keep(record)?,
            None => record()?,
        }
    }
    say(format!("Updated {all}. Running sessions change over when they reload."));
    Ok(status)
}

async fn look_for_update(
    config: &Config,
    old: &ExtensionConfig,
    anyway: bool,
) -> Result<Option<(Candidate, Option<Fetched>)>> {
    // It takes any content as it is.
    if old.digest.is_none() && old.origin.is_none() {
        return Ok(None);
    }
    let mut entry = old.clone();
    let mut fetched = None;
    if let Some(origin) = old.origin.as_deref().and_then(Origin::parse).transpose()? {
        let latest = fetched.insert(adding::fetch(&origin).await?);
        if Some(&latest.package.version) == old.version.as_ref() && old.source.exists() {
            fetched = None;
        } else {
            adding::judge(latest, &origin, anyway)?;
            entry.source.clone_from(&latest.package.source);
            entry.version = Some(latest.package.version.clone());
        }
    }
    let mut candidate = Candidate::build(config, entry).await?;
    if fetched.is_none() && candidate.is_approved() {
        return Ok(None);
    }
    candidate.try_out(config).await?;
    if !anyway {
        candidate.require_start()?;
    }
    Ok(Some((candidate, fetched)))
}

fn describe(old: &ExtensionConfig, new: &Candidate) -> String {
    let change = match (&old.version, &new.entry.version) {
        (Some(old), Some(new)) if old != new => format!("{old} → {new}"),
        (_, Some(version)) => format!("{version}, with other content"),
        (_, None) => "has changed".to_owned(),
    };
    let mut lines = vec![format!("{}  {}", old.name, printable(&change))];
    if new.new.is_empty() {
        lines.push("  Nothing is newly requested.".to_owned());
    }
    for offered in new.offer.iter().filter(|offered| new.new.contains(&offered.grant)) {
        lines.push(review::explain(&offered.grant, &offered.reason, "  NEW", old));
    }
    lines.join("\n")
}
