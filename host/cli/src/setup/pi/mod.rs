//! `carrel setup pi`: every extension that Pi loads, moved into the sandbox.
//!
//! Nothing changes before the user agrees. Then the configuration is written, and Pi's settings last, each
//! in one step. In between, the bridge leaves to Pi what Pi still loads. So wherever this is killed, each
//! extension runs once, and another run finishes the work.

pub(crate) mod bridge;
mod screen;
pub(crate) mod settings;

use std::process::ExitCode;

use anyhow::{Result, bail};
use futures::{FutureExt, StreamExt, stream};
use serde_json::json;

use self::settings::{Native, Pi};
use crate::adding::{self, Candidate};
use crate::config::{Config, ExtensionConfig};
use crate::selection::ConfigOption;
use crate::text::{count, say, suggestion};
use crate::{loading, prompt};

const EXAMPLES: &str = "\
Examples:
  carrel setup pi                 show what each extension would get, and ask
  carrel setup pi --dry-run       only show that, with --details in full
  carrel setup pi --undo          let Pi run them itself again

No file moves. Skills, prompts and themes stay with Pi. Run it again after `pi install`, and in a
project that has extensions of its own.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Only these extensions
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Show every grant, with its risk and the reason for it
    #[arg(long)]
    details: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Turn off what cannot run in the sandbox, where otherwise Pi goes on running it unconfined
    #[arg(long)]
    turn_off_rest: bool,
    /// Restore Pi's settings
    #[arg(long, conflicts_with_all = ["names", "turn_off_rest", "details"])]
    undo: bool,
    /// Include this project's extensions, although Pi has no record that you trust it
    #[arg(long)]
    trust_project: bool,
    /// Print the plan and the outcome as a JSON line each. Without --yes, the answer is read between them
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(Default)]
struct Plan {
    ready: Vec<(Candidate, Native)>,
    unfit: Vec<Unfit>,
    missing: Vec<String>,
}

/// An extension that cannot run in the sandbox.
struct Unfit {
    name: String,
    native: Native,
    reason: String,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let pi = Pi { trusts_project: arguments.trust_project };
    let config = Config::read(Config::locate(arguments.config.path())?)?;
    let outcome = match arguments.undo {
        true => undo(&pi, &config, arguments.dry_run).await?,
        false => set_up(&pi, &config, &arguments).await?,
    };
    say(if arguments.json {
        json!({"format": 1, "type": "done", "text": outcome}).to_string()
    } else {
        outcome
    });
    Ok(ExitCode::SUCCESS)
}

async fn set_up(pi: &Pi, config: &Config, arguments: &Arguments) -> Result<String> {
    let work = prompt::progress("Asking Pi what it loads", None);
    let loaded = pi.loaded().await?;
    drop(work);
    let entries = entries_for(config, loaded.native, &arguments.names)?;
    if entries.is_empty() && loaded.bridges == [bridge::folder()?] && bridge::is_current(config)? {
        return Ok("Pi has the bridge, and runs no extension outside the sandbox.".to_owned());
    }
    let plan = Plan { missing: loaded.missing, ..examine(config, entries).await };
    show(&plan, arguments);
    if arguments.dry_run {
        return Ok("\nNothing was changed.".to_owned());
    }
    let turns_off = if arguments.yes { arguments.turn_off_rest } else { ask(&plan, arguments)? };

    let candidates: Vec<_> = plan.ready.iter().map(|(candidate, _)| candidate).collect();
    if !candidates.is_empty() {
        adding::record(config, &candidates)?;
    }
    bridge::install(config)?;
    let unfit = plan.unfit.iter().filter(|_| turns_off).map(|unfit| &unfit.native);
    let natives = plan.ready.iter().map(|(_, native)| native).chain(unfit);
    let sources: Vec<_> = natives.map(|native| native.source.clone()).collect();
    let after = pi.hand_over(sources.clone()).await?;
    if let Some(stuck) = after.native.iter().find(|native| sources.contains(&native.source)) {
        bail!("Pi still loads {} itself; turn it off with `pi config`", stuck.source.display());
    }

    if !after.bridges.contains(&bridge::folder()?) {
        bail!(
            "Pi's settings turn the bridge off, so nothing runs in the sandbox; turn it on with `pi config`"
        );
    }

    let mut lines = vec![match candidates.len() {
        0 => "Installed the bridge. `carrel add npm:NAME` adds an extension.".to_owned(),
        moved => {
            format!("Sandboxed {}. Start Pi, or type /reload in it.", count(moved, "extension"))
        }
    }];
    let names: Vec<_> = plan.unfit.iter().map(|unfit| &*unfit.name).collect();
    if !names.is_empty() {
        let state = if turns_off { "Turned off" } else { "Still running with all of your rights" };
        lines.push(format!("{state}: {}.", names.join(", ")));
    }
    lines.push("`carrel setup pi --undo` restores Pi's settings.".to_owned());
    Ok(lines.join("\n"))
}

/// Gives each its entry: the one that it has, or a new one under a name of its own.
fn entries_for(
    config: &Config,
    natives: Vec<Native>,
    chosen: &[String],
) -> Result<Vec<(ExtensionConfig, Native)>> {
    let mut named = config.clone();
    let mut entries = Vec::new();
    for native in natives {
        let entry = ExtensionConfig {
            only: native.only.clone(),
            without_resources: native.source.is_dir(),
            project: native.project.clone(),
            ..loading::resolve(&named, &native.source)?
        };
        named.extensions.push(entry.clone());
        entries.push((entry, native));
    }
    let is_chosen = |(entry, native): &(ExtensionConfig, Native), name: &String| {
        entry.name == *name || native.source.as_os_str() == &**name
    };
    if let Some(unknown) = chosen.iter().find(|name| !entries.iter().any(|it| is_chosen(it, name)))
    {
        let hint = suggestion(unknown, entries.iter().map(|(entry, _)| &*entry.name));
        bail!("Pi runs no extension named `{unknown}` outside the sandbox{hint}");
    }
    entries.retain(|entry| chosen.is_empty() || chosen.iter().any(|name| is_chosen(entry, name)));
    Ok(entries)
}

async fn examine(config: &Config, entries: Vec<(ExtensionConfig, Native)>) -> Plan {
    let work = prompt::progress("", Some(entries.len()));
    let one = async |entry: ExtensionConfig| {
        work.set_message(format!("Building {}", entry.name));
        let mut candidate = Candidate::build(config, entry).await?;
        if !candidate.is_approved() {
            candidate.try_out(config).await?;
        }
        match candidate.failure.take() {
            Some(cause) => bail!("it does not start: {cause}"),
            None => Ok(candidate),
        }
    };
    let jobs = entries.iter().map(|(entry, _)| one(entry.clone()).inspect(|_| work.inc(1)));
    let outcomes: Vec<_> =
        stream::iter(Vec::from_iter(jobs)).buffered(loading::at_once()).collect().await;
    let mut plan = Plan::default();
    for ((entry, native), outcome) in entries.into_iter().zip(outcomes) {
        match outcome {
            Ok(candidate) => plan.ready.push((candidate, native)),
            Err(error) => {
                let reason = format!("{error:#}").replace(
                    &format!("cannot build {}:", entry.source.display()),
                    "it cannot be built:",
                );
                plan.unfit.push(Unfit { name: entry.name, native, reason });
            }
        }
    }
    plan
}

fn show(plan: &Plan, arguments: &Arguments) {
    let details = if arguments.details { screen::details(plan) + "\n" } else { String::new() };
    let text = details + &screen::summary(plan);
    if !arguments.json {
        return say(text);
    }
    let ready = plan.ready.iter().map(
        |(it, _)| json!({"name": it.entry.name, "source": it.entry.source, "allow": it.grants()}),
    );
    let unfit = plan
        .unfit
        .iter()
        .map(|it| json!({"name": it.name, "source": it.native.source, "reason": it.reason}));
    let (ready, unfit) = (Vec::from_iter(ready), Vec::from_iter(unfit));
    say(json!({"format": 1, "type": "plan", "text": text, "ready": ready, "unfit": unfit}));
}

/// Fails unless the user agrees. Gives whether to turn off what cannot run in the sandbox.
fn ask(plan: &Plan, arguments: &Arguments) -> Result<bool> {
    let action = match plan.ready.len() {
        0 => "Install the bridge in Pi".to_owned(),
        moved => format!("Sandbox {}", count(moved, "extension")),
    };
    let question = match plan.unfit.is_empty() || arguments.turn_off_rest {
        _ if arguments.json => String::new(),
        true => format!("\n{action}? [y]es, [N]o, [d]etails: "),
        false => format!(
            "\n{action}? [y]es and leave the rest unconfined, yes and turn the rest [o]ff, [N]o, [d]etails: "
        ),
    };
    loop {
        match prompt::ask(&question)?.as_str() {
            "y" | "yes" => return Ok(arguments.turn_off_rest),
            "o" | "off" if !plan.unfit.is_empty() => return Ok(true),
            "d" | "details" if !arguments.json => say(screen::details(plan)),
            _ => bail!("nothing was changed; to go ahead, answer `y` or pass --yes"),
        }
    }
}

async fn undo(pi: &Pi, config: &Config, dry_run: bool) -> Result<String> {
    let files = pi.undo(dry_run).await?;
    if files.is_empty() {
        return Ok("There is nothing to undo.".to_owned());
    }
    let files = Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(" and ");
    if dry_run {
        return Ok(format!("This would restore {files}. Nothing was changed."));
    }
    Ok(format!(
        "Restored {files}. Pi runs its extensions itself again, from its next start or /reload.\n\
         Their grants stay in {}, for the next `carrel setup pi`.",
        config.path.display()
    ))
}
