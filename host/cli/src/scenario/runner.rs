//! Playing a scenario against the real host.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use carrel_build::bundle::write_if_changed;
use carrel_host::{
    Artifact, Capability, ExtensionOptions, FlagValue, Grant, Grants, Host, Manifest,
};

use super::stand_ins::{self, Setting};
use super::user::{Observed, User};
use super::{Scenario, Step};
use crate::loading::LoadedExtensions;
use crate::play::{DEFAULT_MAX_TURNS, Line, Player, RunContext};

/// What cannot reach beyond the played session, its variables and its working folder.
const CONTAINED: &[&str] = &[
    "session.read",
    "session.write",
    "session.control",
    "agent.send",
    "context.edit",
    "tools.register",
    "tools.gate",
    "tools.control",
    "model",
    "provider",
    "ui",
    "bus",
    "env",
    "fs.read=.",
    "fs.write=.",
];
/// How much longer a `:wait` goes on while outputs are missing, since a busy machine delays timers.
const EXTRA_WAIT: Duration = Duration::from_secs(5);
/// Where the programs that the user has allowed are, behind a scenario's stand-ins.
const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const POLL: Duration = Duration::from_millis(10);

/// Plays scenarios of one extension.
pub(crate) struct Runner {
    pub(crate) host: Host,
    pub(crate) artifact: Artifact,
    pub(crate) name: String,
    /// What the user granted beyond [`CONTAINED`].
    pub(crate) allowed: Vec<Grant>,
    /// For each step.
    pub(crate) timeout: Duration,
}

impl Runner {
    /// Gives the scenario a new session, working folder and private folder.
    pub(crate) async fn play(&self, scenario: &Scenario) -> Result<Observed> {
        let scratch = tempfile::tempdir().context("cannot make a working folder")?;
        let above = scratch.path().canonicalize()?;
        let cwd = above.join("work");
        let places = [&cwd, &above].map(|folder| folder.display().to_string());
        let user = Arc::new(User::new(&scenario.settings, places));
        let shared = Arc::new(self.prepare(scenario, &user, cwd).await?);

        let outcome = self.play_steps(scenario, &shared, &user).await;
        let mut observed = user.finish();
        observed.mistakes.extend(outcome.err().map(|error| format!("{error:#}")));
        Ok(observed)
    }

    async fn prepare(
        &self,
        scenario: &Scenario,
        user: &Arc<User>,
        cwd: PathBuf,
    ) -> Result<RunContext> {
        let settings = &scenario.settings;
        fs::create_dir(&cwd)?;
        for (path, content) in &settings.files {
            write_if_changed(&cwd.join(path), content.as_bytes())?;
        }
        let mut grants =
            self.allowed.iter().cloned().fold(Grants::parse(CONTAINED)?, Grants::allow);
        let mut variables: HashMap<_, _> =
            self.granted_variables().chain(settings.variables.clone()).collect();
        let programs = cwd.with_file_name("programs");
        let stand_ins = stand_ins::prepare(&settings.stand_ins, &programs)?;
        if programs.exists() {
            // Set last, so that the grants below can only ever mean the stand-ins.
            let rest = variables.get("PATH").map_or(USUAL_PATH, String::as_str);
            variables.insert("PATH".to_owned(), format!("{}:{rest}", programs.display()));
        }
        for needed in settings.stand_ins.iter().filter_map(Setting::grant) {
            let asks =
                |manifest: &Manifest| manifest.requested().iter().any(|it| it.covers(&needed));
            ensure!(
                self.artifact.manifest().is_none_or(asks),
                "a stand-in is for what the manifest does not ask for; add `{needed}` there"
            );
            if needed.capability() == Capability::Exec {
                grants = grants.allow(needed);
            }
        }
        let grants = settings.denied.iter().cloned().fold(grants, Grants::deny);
        let options = ExtensionOptions::new(grants).name(&self.name).required(true);
        let extensions = vec![self.host.load_artifact(&self.artifact, options).await?];
        let loaded = LoadedExtensions { extensions, ..LoadedExtensions::default() };
        let flag = |(name, text): &(String, String)| (name.clone(), FlagValue::Text(text.clone()));
        Ok(RunContext {
            flags: settings.flags.iter().map(flag).collect(),
            variables: Some(variables),
            namespace: Some(cwd.display().to_string()),
            host: self.host.clone(),
            loaded,
            frontend: user.clone(),
            cwd,
            recording: None,
            audit: false,
            max_turns: DEFAULT_MAX_TURNS,
            stand_ins,
        })
    }

    /// The variables of this process that the user granted.
    fn granted_variables(&self) -> impl Iterator<Item = (String, String)> {
        env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            let wanted = Grant::scoped(Capability::Env, &name).ok()?;
            let is_granted = self.allowed.iter().any(|grant| grant.covers(&wanted));
            is_granted.then_some((name, value.into_string().ok()?))
        })
    }

    async fn play_steps(
        &self,
        scenario: &Scenario,
        shared: &Arc<RunContext>,
        user: &User,
    ) -> Result<()> {
        user.begin(&scenario.steps[0]);
        let opening = self.in_time(Player::open(Arc::clone(shared), 1)).await;
        let player = opening.context("the session did not open")?.map_err(|error| {
            let trace = match &error {
                carrel_host::Error::Extension(failure) => failure.trace.as_deref(),
                _ => None,
            };
            anyhow!("the session cannot open: {error}\n{}", trace.unwrap_or_default())
        })?;
        let steps = async {
            player.check_flags()?;
            for step in &scenario.steps[1..] {
                user.begin(step);
                let played = self.in_time(play_step(step, &player, user)).await.flatten();
                played.with_context(|| format!("line {}", step.number))?;
            }
            Ok(())
        };
        let outcome = steps.await;
        player.session().dispose().await;
        outcome
    }

    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let late = |_| anyhow!("still running after {:?}; --timeout allows longer", self.timeout);
        tokio::time::timeout(self.timeout, work).await.map_err(late)
    }
}

async fn play_step(step: &Step, player: &Player, user: &User) -> Result<()> {
    let Some(line) = &step.input else { return Ok(()) };
    let mut playing = std::pin::pin!(player.play(line));
    loop {
        tokio::select! {
            biased;
            () = user.aborts.notified() => player.interrupt(),
            outcome = &mut playing => break outcome?,
        }
    }
    let is_wait = matches!(line, Line::Wait(_));
    let waited = Instant::now();
    while is_wait && user.lines_in_step() < step.expected.len() && waited.elapsed() < EXTRA_WAIT {
        player.play(&Line::Wait(POLL)).await?;
    }
    Ok(())
}
