//! `carrel revoke`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use carrel_host::{Grant, Grants};

use crate::config::{self, Config};
use crate::selection::ConfigOption;
use crate::text::say;

const EXAMPLES: &str = "\
Examples:
  carrel revoke notes net=api.example.com
  carrel revoke notes net              every host
  carrel revoke notes exec --never     and do not ask me for it

In running sessions the extension is stopped, and starts again without the grant.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The extension's name, as `carrel list` shows it
    name: String,
    /// What to take away, in every project. Part of a wider grant is taken by a denial
    #[arg(value_name = "CAP[=SCOPE]", required = true)]
    grants: Vec<Grant>,
    /// Deny it too, so that nobody is asked for it, and no answer for a session counts
    #[arg(long)]
    never: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(Arguments { name, grants, never, config }: Arguments) -> Result<ExitCode> {
    let path = Config::locate(config.path())?;
    let (before, after) = config::change_grants(&path, &name, |all| {
        grants.iter().try_fold(all, |all, grant| take_away(all, grant, never, &name))
    })?;
    let kept: Vec<_> = allowances(&after).collect();
    for grant in allowances(&before).filter(|grant| !kept.contains(grant)) {
        say(format!("Revoked `{grant}` from `{name}`."));
    }
    for rule in after.denied().iter().filter(|rule| !before.denied().contains(rule)) {
        say(format!("Denied `{rule}` to `{name}`."));
    }
    Ok(ExitCode::SUCCESS)
}

fn take_away(all: Grants, unwanted: &Grant, never: bool, name: &str) -> Result<Grants> {
    let rest = all.clone().revoke(|grant, _| unwanted.contains(grant));
    // Whether `~/work/.env` lies in `.` depends on the session.
    let is_path = |grant: &Grant| grant.scope().map(|it| it.starts_with(['/', '~']));
    let may_hold = |grant: &Grant| {
        let is_on_disk =
            grant.capability().name().starts_with("fs.") && is_path(grant) != is_path(unwanted);
        grant.contains(unwanted)
            || (rest == all && is_on_disk && grant.capability() == unwanted.capability())
    };
    if never || unwanted.capability().is_baseline() || allowances(&rest).any(may_hold) {
        return Ok(rest.deny(unwanted.clone()));
    }
    if rest == all {
        bail!(
            "`{name}` has no grant of `{unwanted}`; `carrel list` shows what it has. To end what you \
             allowed for a session, pass --never"
        );
    }
    Ok(rest)
}

fn allowances(grants: &Grants) -> impl Iterator<Item = &Grant> {
    grants.allowed().iter().chain(grants.allowed_in_projects().iter().map(|(_, grant)| grant))
}
