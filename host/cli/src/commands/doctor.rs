//! `carrel doctor`.

use std::process::{Command, ExitCode};

use anyhow::Result;
use carrel_contract::profile::Profile;
use carrel_host::{Confinement, folders, single_line};
use indicatif::HumanBytes;
use serde::Serialize;
use serde_json::json;

use crate::config::{self, Config};
use crate::selection::ConfigOption;
use crate::setup::agents;
use crate::setup::pi::{bridge, settings::Pi};
use crate::text::{count, say, wrapped};
use crate::{prompt, review};

const EXAMPLES: &str = "\
Examples:
  carrel doctor
  carrel doctor --json

It changes nothing, and exits with status 1 if something needs mending.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    /// It may be just as the user wants it.
    Note,
    Problem,
}

#[derive(Default)]
struct Findings(Vec<(State, String, String)>);

impl Findings {
    fn add(&mut self, state: State, subject: &str, text: impl ToString) {
        self.0.push((state, subject.to_owned(), single_line(&text.to_string()).into_owned()));
    }
}

pub(crate) async fn run(arguments: Arguments) -> Result<ExitCode> {
    let work = prompt::progress("Looking", None);
    let mut findings = Findings::default();
    machine(&mut findings);
    match Config::load(arguments.config.path()) {
        Ok(config) => {
            extensions(&mut findings, &config).await;
            if let Err(error) = pi(&mut findings, &config).await {
                findings.add(State::Problem, "Pi", format!("{error:#}"));
            }
            other_agents(&mut findings, &config);
            cache(&mut findings, &config)?;
        }
        Err(error) => findings.add(State::Problem, "configuration", format!("{error:#}")),
    }
    drop(work);
    for (state, subject, text) in &findings.0 {
        if arguments.json {
            say(json!({"format": 1, "state": state, "subject": subject, "text": text}));
            continue;
        }
        let label = match state {
            State::Ok => "ok",
            State::Note => "note",
            State::Problem => "PROBLEM",
        };
        say(format!("{label:<8} {}", wrapped(&format!("{subject}: {text}"), 9).trim_start()));
    }
    let is_sound = findings.0.iter().all(|(state, ..)| *state != State::Problem);
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn machine(findings: &mut Findings) {
    let version = env!("CARGO_PKG_VERSION");
    let sandbox =
        "extensions reach only the files, variables, hosts and programs that they are granted";
    findings.add(State::Ok, &format!("Carrel {version}"), sandbox);
    let confinement = Confinement::new(true);
    let (state, means) = match confinement {
        Confinement::Landlock { version, .. } => {
            (State::Ok, format!("With seccomp and Landlock {version}. "))
        }
        Confinement::Seatbelt => (State::Note, String::new()),
        _ => (State::Problem, String::new()),
    };
    findings.add(state, "programs", format!("{means}{confinement}"));
    let tools = [
        ("node", "it builds TypeScript extensions; install Node 22 or later"),
        ("npm", "it fetches packages and the build tools; install it with Node"),
        ("git", "`carrel add git:URL` needs it"),
    ];
    for (tool, purpose) in tools {
        let output =
            Command::new(tool).arg("--version").output().ok().filter(|it| it.status.success());
        match output {
            Some(output) => {
                findings.add(State::Ok, tool, String::from_utf8_lossy(&output.stdout).trim())
            }
            None => {
                findings.add(State::Note, tool, format!("it is not on the PATH, and {purpose}"))
            }
        }
    }
}

async fn extensions(findings: &mut Findings, config: &Config) {
    let all = count(config.extensions.len(), "extension");
    findings.add(State::Ok, "configuration", format!("{all} in {}", config.path.display()));
    for entry in &config.extensions {
        let (state, detail) = review::state(config, entry).await;
        match state {
            "pinned" => {}
            "unpinned" => findings.add(State::Note, &entry.name, detail),
            _ => findings.add(State::Problem, &entry.name, format!("{state}: {detail}")),
        }
        for grant in entry.grants.allowed().iter().filter(|grant| grant.is_unbounded()) {
            let revoke = format!("carrel revoke {} {grant}", crate::text::quoted(&entry.name));
            let text = format!(
                "it has `{grant}`, with no bounds; after `{revoke}` you are asked as it needs things"
            );
            findings.add(State::Note, &entry.name, text);
        }
        if entry.unconfined {
            findings.add(State::Note, &entry.name, review::confinement(entry));
        }
    }
}

async fn pi(findings: &mut Findings, config: &Config) -> Result<()> {
    if !carrel_build::has_pi() {
        findings.add(State::Note, "Pi", "there is no `pi` on the PATH, so it was not looked at");
        return Ok(());
    }
    let loaded = Pi { trusts_project: false }.loaded().await?;
    let subject = format!("Pi {}", loaded.version);
    let settings = loaded.settings.display();
    let (state, text) = match &loaded.bridges[..] {
        [] => {
            (State::Problem, format!("{settings} does not load the bridge; run `carrel setup pi`"))
        }
        [one] if *one != bridge::folder()? => {
            (State::Note, format!("it loads the bridge in {}", one.display()))
        }
        [_] if bridge::is_current(config)? => (State::Ok, "it loads the bridge".to_owned()),
        [_] => {
            (State::Problem, "its bridge is not this Carrel's; run `carrel setup pi`".to_owned())
        }
        _ => (State::Problem, "it loads the bridge twice; run `carrel setup pi`".to_owned()),
    };
    findings.add(state, &subject, text);
    let names: Vec<_> =
        loaded.native.iter().map(|native| config::name_for(&native.source)).collect();
    if !names.is_empty() {
        let text = format!(
            "it runs these with all of your rights: {}; run `carrel setup pi`",
            names.join(", ")
        );
        findings.add(State::Problem, &subject, text);
    }
    Ok(())
}

fn other_agents(findings: &mut Findings, config: &Config) {
    for agent in agents::ALL.iter().filter(|agent| agent.is_set_up()) {
        let Profile { name, title, .. } = agent.profile;
        let (state, text) = match agent.is_current(config) {
            Ok(true) => (State::Ok, "it runs your extensions".to_owned()),
            Ok(false) => {
                (State::Problem, format!("its settings are out of date; run `carrel setup {name}`"))
            }
            Err(error) => (State::Problem, format!("{error:#}")),
        };
        findings.add(state, title, text);
    }
}

fn cache(findings: &mut Findings, config: &Config) -> Result<()> {
    let folder = folders::cache()?;
    if let Some(Err(error)) = folder.exists().then(|| folders::ensure_private(&folder)) {
        findings.add(
            State::Problem,
            "cache",
            format!("{error}; remove it, or set CARREL_CACHE_DIR"),
        );
        return Ok(());
    }
    let size = HumanBytes(carrel_system::cache::size(&folder));
    let most = HumanBytes(config.cache_size.unwrap_or(carrel_system::cache::DEFAULT_SIZE));
    findings.add(State::Ok, "cache", format!("{size} of {most}, in {}", folder.display()));
    Ok(())
}
