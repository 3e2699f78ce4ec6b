//! `carrel inspect`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use carrel_host::{Capability, Requested};
use serde_json::{Value, json};

use crate::config::{Config, ExtensionConfig};
use crate::content::Content;
use crate::selection::ConfigOption;
use crate::text::{say, wrapped};
use crate::{loading, review};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  carrel inspect gate.wasm\n  carrel inspect their-extension.ts"
)]
pub(crate) struct Arguments {
    /// A .wasm file, a TypeScript file or folder, or the name of an added extension
    #[arg(value_name = "EXT")]
    extension: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let config = Config::load(arguments.config.path())?;
    // It is not marked as named: looking at a stranger's extension must never run its code.
    let extension = loading::resolve(&config, &arguments.extension)?;
    let content = Content::read(&config, &extension).await?;
    let requests = review::requests(&content);
    if arguments.json {
        say(to_json(&extension, &content, &requests));
        return Ok(ExitCode::SUCCESS);
    }

    say(review::identity(&extension, &content));
    if extension.digest.is_some_and(|pinned| pinned != content.digest) {
        say(
            "\nIt has changed since it was added, and does not run until `carrel update` accepts it.",
        );
    }
    say(match (content.artifact.manifest(), requests.is_empty()) {
        (Some(_), false) => "\nIt requests:",
        (Some(_), true) => "\nIt requests nothing.",
        (None, false) => "\nIts source appears to need:",
        (None, true) => "\nIt does not say what it needs; `carrel run --needs` finds out.",
    });
    for request in &requests {
        say(review::explain(&request.grant, &request.reason, "", &extension));
    }
    let baseline = Capability::ALL.iter().filter(|capability| capability.is_baseline());
    let baseline: Vec<_> = baseline.map(|capability| capability.name()).collect();
    let note = format!("Unless you deny them, every extension has {}.", baseline.join(", "));
    say(format!("\n{}", wrapped(&note, 0)));
    Ok(ExitCode::SUCCESS)
}

fn to_json(extension: &ExtensionConfig, content: &Content, requests: &[Requested]) -> Value {
    let describe = |Requested { grant, reason, .. }: &Requested| {
        let capability = grant.capability();
        json!({
            "grant": grant,
            "reason": reason,
            "description": grant.description(),
            "risk": capability.risk(),
            "riskLevel": capability.risk_level(),
            "confinement": (capability == Capability::Exec).then(|| review::confinement(extension)),
        })
    };
    json!({
        "format": 1,
        "name": extension.name,
        "source": extension.source.to_string_lossy(),
        "digest": content.digest,
        "apiVersion": content.artifact.api_version(),
        "manifest": content.artifact.manifest(),
        "capabilities": requests.iter().map(describe).collect::<Vec<_>>(),
    })
}
