//! `carrel setup` for the agents other than Pi.
//!
//! Each agent's module says what its files should hold, with Carrel in them or without. Carrel's parts are
//! known by their content, so nothing else need be stored, and what the user has changed since is kept.

mod claude;
mod codex;
mod edit;
mod gemini;
mod json;
mod launch;
mod opencode;

use std::process::ExitCode;

use anyhow::{Result, bail};
use carrel_contract::profile::{self, Profile};
use carrel_host::{Capability, Gap, Grants, single_line};

use self::edit::Edit;
use self::launch::Launch;
use crate::adding::{self, Candidate};
use crate::config::{self, Config, ExtensionConfig};
use crate::selection::ConfigOption;
use crate::text::{count, say, wrapped};
use crate::{loading, prompt};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Take Carrel out of the agent's settings
    #[arg(long)]
    undo: bool,
    /// Go on without the extensions whose guards this agent cannot enforce
    #[arg(long, conflicts_with = "undo")]
    leave_out: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(crate) struct Agent {
    pub(crate) profile: &'static Profile,
    /// Its files as they should be. Without a [`Launch`], Carrel is taken out of them.
    edits: fn(Option<&Launch>) -> Result<Vec<Edit>>,
    /// What the user should know before they agree.
    note: &'static str,
    /// Whether it gives Carrel only the variables that its settings name.
    names_variables: bool,
}

pub(crate) const CLAUDE: Agent = Agent {
    profile: &profile::CLAUDE,
    edits: claude::edits,
    note: "Its hooks block when Carrel fails or is missing.",
    names_variables: false,
};
pub(crate) const CODEX: Agent = Agent {
    profile: &profile::CODEX,
    edits: codex::edits,
    note: "Its hooks block when Carrel fails or is missing, and are marked as trusted. Commands get no \
        terminal, since no hook sees what the model types into one.",
    names_variables: true,
};
pub(crate) const GEMINI: Agent = Agent {
    profile: &profile::GEMINI,
    edits: gemini::edits,
    note: "Its hooks block when Carrel fails or is missing. In a folder that you have not trusted, Gemini \
        CLI runs no hooks, and so no gates.",
    names_variables: true,
};
pub(crate) const OPENCODE: Agent = Agent {
    profile: &profile::OPENCODE,
    edits: opencode::edits,
    note: "The plugin blocks when Carrel fails or is missing. `opencode --pure` runs without it.",
    names_variables: false,
};
pub(crate) const ALL: [Agent; 4] = [CLAUDE, CODEX, GEMINI, OPENCODE];

impl Agent {
    fn changes(&self, config: Option<&Config>) -> Result<Vec<Edit>> {
        let launch = config.map(|config| Launch::new(self.profile, config)).transpose()?;
        let mut edits = (self.edits)(launch.as_ref())?;
        edits.retain(Edit::is_change);
        Ok(edits)
    }

    /// An agent whose settings cannot be read does not run Carrel either.
    pub(crate) fn is_set_up(&self) -> bool {
        self.changes(None).is_ok_and(|edits| !edits.is_empty())
    }

    pub(crate) fn is_current(&self, config: &Config) -> Result<bool> {
        Ok(self.changes(Some(config))?.is_empty())
    }

    pub(crate) async fn run(&self, arguments: Arguments) -> Result<ExitCode> {
        let title = self.profile.title;
        let config =
            (!arguments.undo).then(|| Config::load(arguments.config.path())).transpose()?;
        let edits = self.changes(config.as_ref())?;
        let mut left_out = Vec::new();
        if let Some(config) = &config {
            left_out = self.review(config, arguments.leave_out).await?;
            say(format!("\n{}\n", wrapped(self.note, 0)));
        }
        if edits.is_empty() && left_out.is_empty() {
            let state = if arguments.undo { "has no part of Carrel" } else { "is set up already" };
            say(format!("{title} {state}."));
            return Ok(ExitCode::SUCCESS);
        }
        for edit in &edits {
            say(edit);
        }
        if arguments.dry_run {
            say("\nNothing was changed.");
            return Ok(ExitCode::SUCCESS);
        }
        if !arguments.yes && !prompt::confirm("\nGo ahead?")? {
            bail!("nothing was changed; to go ahead, answer `y` or pass --yes");
        }
        if let Some(config) = config.as_ref().filter(|_| !left_out.is_empty()) {
            config::add(&config.path, &left_out)?;
        }
        // Afresh, since a running agent may have saved its settings while the user read.
        edit::apply(&self.changes(config.as_ref())?)?;
        let next = match arguments.undo {
            true => format!("{title} runs without Carrel from its next start."),
            false => format!(
                "{title} runs your extensions from its next start. `carrel setup {} --undo` ends that.",
                self.profile.name
            ),
        };
        say(next);
        Ok(ExitCode::SUCCESS)
    }

    /// Shows what each extension lacks here, and gives those that are to be left out. It also builds and
    /// compiles them, which the agent would not wait for.
    async fn review(&self, config: &Config, may_leave_out: bool) -> Result<Vec<ExtensionConfig>> {
        let entries: Vec<_> =
            config.extensions.iter().filter(|it| it.is_for(self.profile)).collect();
        say(format!(
            "Looking at {} for {}.",
            count(entries.len(), "extension"),
            self.profile.title
        ));
        let mut left_out = Vec::new();
        for entry in entries {
            let work = prompt::progress(format!("Preparing {}", entry.name), None);
            let survey = async {
                let (artifact, _) = loading::approved_artifact(config, entry).await?;
                adding::gaps(config, entry, &artifact).await
            };
            let survey = survey.await;
            drop(work);
            let gaps = match survey {
                Ok(all) => self.own(all),
                Err(error) => {
                    eprintln!("warning: {}", single_line(&loading::excuse(entry, error)?));
                    continue;
                }
            };
            match gaps.iter().find(|gap| gap.refused) {
                None => say(listing(&format!("\n{}", entry.name), &gaps)),
                Some(gap) if !may_leave_out => bail!("nothing was changed: {}", gap.message),
                Some(_) => {
                    say(format!(
                        "\n{}\n  is left out, since its guards cannot be enforced",
                        entry.name
                    ));
                    let not_in = [&entry.not_in[..], &[self.profile.name.to_owned()]].concat();
                    left_out.push(ExtensionConfig { not_in, ..entry.clone() });
                }
            }
        }
        Ok(left_out)
    }

    fn own(&self, all: Vec<(&Profile, Vec<Gap>)>) -> Vec<Gap> {
        let own = all.into_iter().find(|(profile, _)| profile.name == self.profile.name);
        own.map(|(_, gaps)| gaps).unwrap_or_default()
    }
}

/// What the agents that are set up cannot offer an extension that is being added, as paragraphs. It fails
/// for a guard that one of them cannot enforce.
pub(crate) async fn survey(config: &Config, candidate: &Candidate) -> Result<Vec<String>> {
    let mut entry = candidate.entry.clone();
    let agents: Vec<_> =
        ALL.iter().filter(|it| entry.is_for(it.profile) && it.is_set_up()).collect();
    if agents.is_empty() {
        return Ok(Vec::new());
    }
    entry.grants = candidate.new.iter().cloned().fold(entry.grants, Grants::allow);
    let all = adding::gaps(config, &entry, &candidate.content.artifact).await?;
    let (mut paragraphs, mut refusals) = (Vec::new(), Vec::new());
    for agent in agents {
        let Profile { name, title, .. } = agent.profile;
        let gaps = agent.own(all.clone());
        refusals
            .extend(gaps.iter().find(|gap| gap.refused).map(|gap| (*name, gap.message.clone())));
        if !gaps.is_empty() {
            paragraphs.push(listing(&format!("\nIn {title}:"), &gaps));
        }
        if agent.names_variables
            && candidate.new.iter().any(|it| it.capability() == Capability::Env)
        {
            paragraphs.push(format!(
                "\nFor {title} to pass it variables, run `carrel setup {name}` again."
            ));
        }
    }
    let Some((_, message)) = refusals.first() else { return Ok(paragraphs) };
    let cause = message.split_once("; ").map_or(&**message, |(cause, _)| cause);
    let flags =
        Vec::from_iter(refusals.iter().map(|(name, _)| format!("--not-in {name}"))).join(" ");
    bail!("nothing was added: {}; to add it for the other agents, pass {flags}", single_line(cause))
}

fn listing(heading: &str, gaps: &[Gap]) -> String {
    let item = |gap: &Gap| format!("\n  - {}", wrapped(&single_line(&gap.message), 4).trim_start());
    heading.to_owned() + &String::from_iter(gaps.iter().map(item))
}
