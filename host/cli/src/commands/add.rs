//! `carrel add`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use carrel_host::{Grant, Grants, Requested};

use crate::config::{self, Addition, Config, ExtensionConfig};
use crate::loading::{self, Content};
use crate::review;
use crate::selection::ConfigOption;
use crate::text::say;

const EXAMPLES: &str = "\
Examples:
  carrel add gate.wasm                  show what it requests, ask, and grant that
  carrel add notes.ts --allow ui --allow fs.read=. --deny fs.read=.env
  carrel add gate                       accept a changed extension that was added before";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A .wasm file, a TypeScript file or folder, or the name of an added extension
    #[arg(value_name = "EXT")]
    extension: PathBuf,
    /// Your name for it [default: its file's name]
    #[arg(long)]
    name: Option<String>,
    /// Grant this, in place of what it asks for
    #[arg(long, value_name = "CAP[=SCOPE]")]
    allow: Vec<Grant>,
    /// Deny this, whatever is granted
    #[arg(long, value_name = "CAP[=SCOPE]")]
    deny: Vec<Grant>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::read(Config::locate(arguments.config.path())?)?;
    let extension = entry_for(&config, &arguments)?;
    let content = Content::read(&config, &extension).await?;
    say(review::identity(&extension, &content));
    match (config.extension(&extension.name), extension.digest) {
        (None, _) => {}
        (_, None) => say("\nIt is in your configuration, with no digest yet."),
        (_, Some(pinned)) if content.matches(pinned) => say("\nIt is as it was when last added."),
        (_, Some(pinned)) => say(format!("\nIt has changed since it was added as\n  {pinned}")),
    }
    let is_known = config.extension(&extension.name).is_some();
    let requests = review::requests(&content);
    // The user has reviewed this content before, and may have withheld some of what it asks for.
    let is_reviewed = extension.digest.is_some_and(|pinned| content.matches(pinned));
    let offered = match arguments.allow.is_empty() && !is_reviewed {
        true => requests.iter().map(|request| request.grant.clone()).collect(),
        false => arguments.allow.clone(),
    };
    let grants = show_grants(&extension, is_known, &requests, offered, &arguments.deny);

    if !arguments.yes && !confirm(&format!("\nAdd `{}`?", extension.name))? {
        bail!("nothing was added; to add it, answer `y` or pass --yes");
    }
    // What is pinned is what was shown, even if the file has changed while the user read.
    let name = &extension.name;
    let source = &extension.source;
    config::add(&config.path, &Addition { name, source, digest: content.digest, grants: &grants })?;
    say(format!("Added `{name}` to {}.", config.path.display()));
    Ok(ExitCode::SUCCESS)
}

/// The entry as it stands, or a new one. Another file gets an entry's grants and private folder
/// only if the user names that entry.
fn entry_for(config: &Config, arguments: &Arguments) -> Result<ExtensionConfig> {
    let found = loading::resolve(config, &arguments.extension)?;
    let Some(name) = &arguments.name else {
        let plain = config::name_for(&found.source);
        if let (None, Some(other)) = (config.extension(&found.name), config.extension(&plain)) {
            bail!(
                "`{plain}` is already the name of {}; choose another with --name, or pass \
                 `--name {}` to put this in its place",
                other.source.display(),
                crate::text::quoted(&plain),
            );
        }
        return Ok(found);
    };
    config::check_name(name).map_err(|rule| anyhow!("{name:?} cannot be used: {rule}"))?;
    let entry = config.extension(name).cloned().unwrap_or_default();
    Ok(ExtensionConfig { name: name.clone(), source: found.source, ..entry })
}

/// Shows everything that the extension would have, and gives it.
fn show_grants(
    extension: &ExtensionConfig,
    is_known: bool,
    requests: &[Requested],
    offered: Vec<Grant>,
    denied: &[Grant],
) -> Grants {
    let old = &extension.grants;
    let mut grants = denied.iter().cloned().fold(old.clone(), Grants::deny);
    let within = |list: &[Grant], grant: &Grant| list.iter().any(|other| other.covers(grant));
    for grant in offered {
        if !within(grants.allowed(), &grant) && !within(grants.denied(), &grant) {
            grants = grants.allow(grant);
        }
    }

    let section = |heading: &str, list: &[Grant], mark: &str| {
        if !list.is_empty() {
            say(format!("\n{heading}"));
        }
        for grant in list {
            let request = requests.iter().find(|request| request.grant.covers(grant));
            let reason = request.map_or("", |request| &request.reason);
            say(review::explain(grant, reason, mark, extension));
        }
    };
    let (kept, new) = grants.allowed().split_at(old.allowed().len());
    section("It keeps:", kept, "");
    match (is_known, new.is_empty()) {
        (true, true) => say("\nNothing is newly requested."),
        (true, false) => section("Newly requested:", new, "  NEW"),
        (false, true) => say("\nIt will have only what every extension has."),
        (false, false) => section("It will be granted:", new, ""),
    }
    let withheld =
        requests.iter().map(|request| &request.grant).filter(|it| !within(grants.allowed(), it));
    let lists: [(&str, Vec<_>); 2] = [
        ("Asked for, and not granted in full", withheld.map(Grant::to_string).collect()),
        ("Denied", grants.denied().iter().map(Grant::to_string).collect()),
    ];
    for (label, list) in lists.iter().filter(|(_, list)| !list.is_empty()) {
        say(format!("\n{label}: {}", list.join(", ")));
    }
    grants
}

fn confirm(question: &str) -> Result<bool> {
    write!(io::stdout(), "{question} [y/N] ")?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !io::stdin().is_terminal() || answer.is_empty() {
        say("");
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
