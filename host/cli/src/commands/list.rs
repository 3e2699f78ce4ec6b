//! `carrel list`.

use std::process::ExitCode;

use anyhow::Result;
use carrel_host::{Grant, single_line};
use serde_json::json;

use crate::config::Config;
use crate::review;
use crate::selection::ConfigOption;
use crate::text::{say, wrapped};

const EXAMPLES: &str = "\
Examples:
  carrel list
  carrel list --json --config team.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Print one JSON object for each extension
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::load(arguments.config.path())?;
    if config.extensions.is_empty() && !arguments.json {
        say(format!("{} has no extensions; add one with `carrel add`.", config.path.display()));
    }
    for extension in &config.extensions {
        let (state, detail) = review::state(&config, extension).await;
        let grants = &extension.grants;
        let cautions = review::cautions(grants.allowed(), extension);
        if arguments.json {
            say(json!({
                "format": 1,
                "name": extension.name,
                "source": extension.source.to_string_lossy(),
                "digest": extension.digest,
                "state": state,
                "detail": detail,
                "allow": grants.allowed(),
                "deny": grants.denied(),
                "allowInProjects": Vec::from_iter(
                    grants.allowed_in_projects().iter().map(|(project, grant)| json!({"project": project, "grant": grant}))
                ),
                "project": extension.project,
                "origin": extension.origin,
                "version": extension.version,
                "required": extension.required,
                "cautions": cautions,
            }));
            continue;
        }
        let joined =
            |list: &[Grant]| list.iter().map(Grant::to_string).collect::<Vec<_>>().join(", ");
        let mut rows = vec![
            ("source", extension.source.display().to_string()),
            ("origin", extension.origin.clone().unwrap_or_default()),
            ("version", extension.version.clone().unwrap_or_default()),
            ("only in", extension.project.clone().unwrap_or_default().display().to_string()),
            (state, detail),
            ("allow", joined(grants.allowed())),
            ("deny", joined(grants.denied())),
        ];
        for (project, grant) in grants.allowed_in_projects() {
            rows.push(("allow", format!("{grant}, in {}", project.display())));
        }
        say(&extension.name);
        for (label, value) in rows.iter().filter(|(_, value)| !value.is_empty()) {
            say(format!("  {label:<9} {}", single_line(value)));
        }
        for caution in &cautions {
            say(wrapped(caution, 2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
