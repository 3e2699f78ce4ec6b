//! Starting an extension where it can do no harm, to see that it starts and what it needs.
//!
//! It gets an empty home and project, an agent without a model, no network, and none of the user's
//! variables. What it uses there, and what it is denied, are its needs.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use carrel_contract::capability::Surroundings;
use carrel_contract::profile::{PI, PROFILES, Profile};
use carrel_contract::redact::names_secret;
use carrel_host::Capability::{Env, Exec, FsRead, FsWrite, Net, NetListen, NetTcp};
use carrel_host::{
    Artifact, Capability, Confinement, ExtensionOptions, Gap, Grant, Grants, Permissions, Report,
    ToolResult, async_trait,
};
use parking_lot::Mutex;
use serde_json::json;

use crate::config::{Config, ExtensionConfig};
use crate::loading::{self, LoadedExtensions};
use crate::play::{Frontend, Line, Player, RunContext, Update};

/// What is still under way by then is no part of starting.
const LONGEST_PLAY: Duration = Duration::from_secs(15);

/// It is started again with what it lacked, which may show that it lacks more.
const MOST_STARTS: usize = 4;

/// Settings are small.
const LARGEST_COPY: u64 = 1 << 20;

/// Variables that say where the user's folders are, and the folders that they move.
pub(super) const MOVED_FOLDERS: [(&str, &str); 5] = [
    (PI.folder_variable, PI.folder),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// One thing that an extension used, or was denied.
#[derive(Clone, PartialEq)]
pub(super) struct Need {
    pub(super) grant: Grant,
    /// Whether it only asked about a file, and did not open it.
    pub(super) only_looked: bool,
}

#[derive(Default)]
pub(super) struct Trial {
    pub(super) needs: Vec<Need>,
    /// Why it did not start.
    pub(super) failure: Option<String>,
    /// What each of [`PROFILES`] cannot offer it.
    gaps: Vec<Vec<Gap>>,
}

#[derive(Default)]
struct Witness(Mutex<Trial>);

#[async_trait]
impl Frontend for Witness {
    fn show(&self, _: usize, update: Update) {
        let mut trial = self.0.lock();
        let (grant, operation) = match update {
            Update::Report(Report::Used { grant, operation, .. }) => (grant, operation),
            Update::Report(Report::Denied { denial, operation, .. }) => {
                let Some(grant) = denial.worth_asking() else { return };
                (grant.clone(), operation)
            }
            Update::Report(Report::Failure(failure) | Report::LeftOut(failure)) => {
                if ["activate", "session_start"].contains(&&*failure.event) {
                    trial.failure.get_or_insert(failure.message);
                }
                return;
            }
            _ => return,
        };
        let only_looked = ["stat", "get-status", "real-path"].contains(&&*operation);
        let need = Need { grant, only_looked };
        if !trial.needs.contains(&need) {
            trial.needs.push(need);
        }
    }

    /// Extensions do more when they think that someone is there.
    fn has_ui(&self) -> bool {
        true
    }
}

/// An error means that it could not be compiled, or that there is no room for a trial.
pub(super) async fn run(
    config: &Config,
    entry: &ExtensionConfig,
    artifact: &Artifact,
) -> Result<Trial> {
    let mut lent = Vec::new();
    let mut trial = start(config, entry, artifact, harmless_grants()?, &lent).await?;
    for _ in 1..MOST_STARTS {
        // Its settings may lead it further, even if it started without them.
        let is_useful = |grant: &&Grant| trial.failure.is_some() || setting(grant).is_some();
        let lacked =
            trial.needs.iter().map(|need| &need.grant).filter(|it| may_lend(it)).filter(is_useful);
        let lacked: Vec<Grant> = lacked.filter(|grant| !lent.contains(grant)).cloned().collect();
        if lacked.is_empty() {
            break;
        }
        lent.extend(lacked);
        let earlier = trial.needs;
        trial = start(config, entry, artifact, harmless_grants()?, &lent).await?;
        trial.needs.splice(0..0, earlier);
    }
    // Only the real host could show whether it starts.
    if trial.needs.iter().any(|need| matches!(need.grant.capability(), Net | NetTcp)) {
        trial.failure = None;
    }
    Ok(trial)
}

/// What each agent cannot offer it, with the grants in `entry`. Nothing is known of one that does not start.
pub(crate) async fn gaps(
    config: &Config,
    entry: &ExtensionConfig,
    artifact: &Artifact,
) -> Result<Vec<(&'static Profile, Vec<Gap>)>> {
    let held = Permissions::new(&entry.grants, None);
    let mut harmless = harmless_grants()?.allowed().to_vec();
    harmless.retain(|grant| held.has(grant.capability()));
    let harmless = harmless.into_iter().fold(Grants::new(), Grants::allow);
    let lent: Vec<Grant> =
        entry.grants.allowed().iter().filter(|it| may_lend(it)).cloned().collect();
    let trial = start(config, entry, artifact, harmless, &lent).await?;
    Ok(PROFILES.iter().copied().zip(trial.gaps).collect())
}

/// Whether it may be given this of the user's before they have agreed. It has no way to send it anywhere.
fn may_lend(grant: &Grant) -> bool {
    let is_ordinary =
        || Surroundings::default().suggest(grant).is_some_and(|it| it.caution.is_none());
    let is_outside = grant.scope().is_some_and(|path| path.starts_with(['/', '~']));
    grant.capability() == Env || (grant.capability() == FsRead && is_outside && is_ordinary())
}

async fn start(
    config: &Config,
    entry: &ExtensionConfig,
    artifact: &Artifact,
    harmless: Grants,
    lent: &[Grant],
) -> Result<Trial> {
    let scratch = tempfile::Builder::new().prefix("carrel-trial-").tempdir();
    let scratch = scratch.context("cannot make a temporary folder")?;
    let home = scratch.path().canonicalize()?.join("home");
    let cwd = home.join("project");
    for folder in [&cwd, &home.join(PI.folder)] {
        fs::create_dir_all(folder)?;
    }
    for (real, inner) in lent.iter().filter_map(setting) {
        let copy = home.join(inner);
        // One that cannot be copied is missing, as it was for the start before.
        _ = fs::create_dir_all(copy.parent().unwrap_or(&home)).and_then(|()| fs::copy(real, &copy));
    }

    let host = loading::host(config)?.storage_folder(scratch.path().join("storage")).build()?;
    let grants = lent.iter().cloned().fold(harmless, Grants::allow);
    let options = ExtensionOptions::new(grants).name(&entry.name).limits(entry.limits.clone());
    let extension = host.load_artifact(artifact, options.required(false)).await?;
    let witness = Arc::new(Witness::default());
    let shared = RunContext {
        host,
        loaded: LoadedExtensions { extensions: vec![extension], left_out: Vec::new() },
        frontend: witness.clone(),
        cwd,
        flags: HashMap::new(),
        variables: Some(variables(&home, lent)),
        namespace: None,
        recording: None,
        audit: true,
        max_turns: 1,
        stand_ins: Default::default(),
    };
    let player = Player::open(Arc::new(shared), 1).await?;
    let play = async {
        // Many extensions look at their settings only once the agent is at work.
        let result = Some(Box::new(ToolResult::text("Hello.")));
        let call =
            Line::Tool { name: "read".to_owned(), input: json!({"path": "README.md"}), result };
        for line in [Line::Prompt("Hello.".to_owned()), call] {
            // What fails from here on has started, and may fail only for want of a real agent.
            _ = player.play(&line).await;
        }
    };
    _ = tokio::time::timeout(LONGEST_PLAY, play).await;
    let gaps: Result<_, _> = PROFILES.iter().map(|it| player.session().gaps(it.name)).collect();
    player.session().dispose().await;
    Ok(Trial { gaps: gaps?, ..std::mem::take(&mut *witness.0.lock()) })
}

/// All that stays within the scratch folders and the pretended agent.
fn harmless_grants() -> Result<Grants> {
    let stays_inside = |it: &&Capability| match it {
        Exec => Confinement::new(true).binds_files(),
        Capability::Bus | Capability::NetUnix => true,
        _ => !it.takes_scope(),
    };
    let whole = Capability::ALL.iter().filter(stays_inside).map(|it| Grant::from(*it));
    let mut grants = whole.fold(Grants::new(), Grants::allow).allow(Grant::scoped(NetListen, "0")?);
    for folder in ["~", "~/.pi", "~/.pi/agent", "~/.pi/agent/extensions", ".pi"] {
        grants =
            grants.allow(Grant::scoped(FsRead, folder)?).allow(Grant::scoped(FsWrite, folder)?);
    }
    Ok(grants)
}

/// The user's variables are all there, since reading one that is not set would show no need. Only those
/// that are lent can be read, and a secret is replaced.
fn variables(home: &Path, lent: &[Grant]) -> HashMap<String, String> {
    let mut variables = HashMap::new();
    for (name, value) in std::env::vars_os() {
        let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else { continue };
        let is_lent =
            lent.iter().any(|grant| grant.capability() == Env && grant.scope() == Some(&name));
        let value = if is_lent && names_secret(&name) { "scratch".to_owned() } else { value };
        if MOVED_FOLDERS.iter().all(|(moves, _)| *moves != name) {
            variables.insert(name, value);
        }
    }
    variables.insert("HOME".to_owned(), home.to_string_lossy().into_owned());
    variables
}

/// Where a scope in the scratch home is for the user.
pub(super) fn real_place(scope: &str) -> Option<PathBuf> {
    let Some(inner) = scope.strip_prefix("~/").map(Path::new) else { return Some(scope.into()) };
    let moved = MOVED_FOLDERS.iter().find_map(|(variable, usual)| {
        let folder = PathBuf::from(std::env::var_os(variable)?);
        Some(folder.join(inner.strip_prefix(usual).ok()?)).filter(|path| path.is_absolute())
    });
    Some(moved.or_else(|| Some(std::env::home_dir()?.join(inner)))?.components().collect())
}

/// The user's file of settings that a grant names, and its path from the home folder.
fn setting(grant: &Grant) -> Option<(PathBuf, &str)> {
    let scope = grant.scope().filter(|_| grant.capability() == FsRead)?;
    let real = real_place(scope)?;
    let found = real.symlink_metadata().ok()?;
    let has_secrets = PI.settings_with_secrets.iter().any(|name| real.ends_with(name))
        || PROFILES.iter().any(|it| {
            it.settings_with_secrets
                .iter()
                .any(|name| scope.ends_with(&format!("{}/{name}", it.folder)))
        });
    let is_small = found.is_file() && found.len() <= LARGEST_COPY;
    (is_small && !has_secrets).then_some((real, scope.strip_prefix("~/")?))
}
