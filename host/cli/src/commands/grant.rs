//! `carrel grant`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use carrel_host::Grant;

use crate::config::{self, Config};
use crate::review;
use crate::selection::{ConfigOption, ProjectOption};
use crate::text::{quoted, say};

const EXAMPLES: &str = "\
Examples:
  carrel grant notes fs.read=~/notes fs.write=~/notes
  carrel grant deploy exec=kubectl --project     only for sessions in this folder";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The extension's name, as `carrel list` shows it
    name: String,
    /// What to allow. A denial of just that is lifted
    #[arg(value_name = "CAP[=SCOPE]", required = true)]
    grants: Vec<Grant>,
    #[command(flatten)]
    project: ProjectOption,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(
    Arguments { name, grants, project, config }: Arguments,
) -> Result<ExitCode> {
    let config = Config::load(config.path())?;
    let entry = config.require(&name)?;
    let project = project.folder()?;
    config::change_grants(&config.path, &name, |mut all| {
        for grant in &grants {
            all = all.lift(|rule| rule.contains(grant) && grant.contains(rule));
            if let Some(rule) = all.denied().iter().find(|rule| rule.contains(grant)) {
                let lift = format!("carrel grant {} {}", quoted(&name), quoted(&rule.to_string()));
                bail!(
                    "`{rule}` is denied, and that would win; take it out of the file, or run `{lift}`"
                );
            }
            all = match &project {
                Some(project) => all.allow_in(project, grant.clone()),
                None => all.allow(grant.clone()),
            };
        }
        Ok(all)
    })?;
    let place = project.map(|folder| format!(", in {}", folder.display())).unwrap_or_default();
    say(format!("Granted to `{name}`{place}, in running sessions too:"));
    for grant in &grants {
        say(review::explain(grant, "", "", entry));
    }
    Ok(ExitCode::SUCCESS)
}
