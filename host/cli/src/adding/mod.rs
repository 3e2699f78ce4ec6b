//! From an extension that the user might want to an entry in their configuration. `add`, `update` and
//! `setup` all go this way, and nothing is changed before [`record`].

mod offer;
mod show;
mod trial;

use anyhow::{Context, Result, bail};
use carrel_build::fetch::{self, Fetched, Origin};
use carrel_host::{Grant, single_line};

pub(crate) use self::offer::Offered;
pub(crate) use self::trial::gaps;
use crate::config::{self, Config, ExtensionConfig};
use crate::content::Content;
use crate::{approved, review};

/// An extension that has been built, and waits for the user's word.
pub(crate) struct Candidate {
    /// With its digest and grants as they were, if it is in the configuration.
    pub(crate) entry: ExtensionConfig,
    pub(crate) content: Content,
    pub(crate) offer: Vec<Offered>,
    /// What it will be granted besides what it has.
    pub(crate) new: Vec<Grant>,
    /// Why it did not start in the scratch sandbox.
    pub(crate) failure: Option<String>,
}

impl Candidate {
    pub(crate) async fn build(config: &Config, mut entry: ExtensionConfig) -> Result<Candidate> {
        let content = Content::read_quietly(config, &entry).await?;
        if entry.origin.is_none() {
            entry.version = fetch::version_of(&entry.source);
        }
        Ok(Candidate { entry, content, offer: Vec::new(), new: Vec::new(), failure: None })
    }

    /// Whether the user has approved this very content.
    pub(crate) fn is_approved(&self) -> bool {
        self.entry.digest.is_some_and(|pinned| self.content.matches(pinned))
    }

    /// Starts it in a scratch sandbox, and proposes what it needs. What the user has been offered before
    /// is not proposed again, since they may have withheld or revoked it.
    pub(crate) async fn try_out(&mut self, config: &Config) -> Result<()> {
        let artifact = &self.content.artifact;
        let trial = trial::run(config, &self.entry, artifact).await?;
        let requests = review::requests(&self.content);
        self.offer = offer::make(&requests, artifact.manifest().is_some(), &trial.needs);
        self.failure = trial.failure.map(|cause| single_line(&cause).into_owned());
        let earlier = self.entry.digest.map(approved::offered).unwrap_or_default();
        let grants = self.offer.iter().map(|offered| offered.grant.clone());
        self.propose(grants.filter(|grant| !earlier.contains(grant)).collect());
        Ok(())
    }

    pub(crate) fn propose(&mut self, grants: Vec<Grant>) {
        let held = &self.entry.grants;
        self.new.clear();
        for grant in grants {
            let mut settled = held.allowed().iter().chain(held.denied()).chain(&self.new);
            if !settled.any(|other| other.covers(&grant)) {
                self.new.push(grant);
            }
        }
    }

    /// Everything that it will have.
    pub(crate) fn grants(&self) -> Vec<Grant> {
        [self.entry.grants.allowed(), &self.new].concat()
    }

    pub(crate) fn require_start(&self) -> Result<()> {
        let Some(cause) = &self.failure else { return Ok(()) };
        bail!("`{}` does not start in the sandbox: {cause}", self.entry.name)
    }
}

pub(crate) async fn fetch(origin: &Origin) -> Result<Fetched> {
    let origin = origin.clone();
    tokio::task::spawn_blocking(move || origin.fetch()).await?
}

/// Unless `anyway`, refuses a package that may well not work.
pub(crate) fn judge(fetched: &Fetched, origin: &Origin, anyway: bool) -> Result<()> {
    let package = &fetched.package;
    if !anyway && !package.obstacles.is_empty() {
        bail!(
            "{origin} was not accepted: {}; if it can do without, pass --anyway",
            package.obstacles.join("; ")
        );
    }
    carrel_build::warn(&[&package.obstacles[..], &package.notes].concat());
    Ok(())
}

/// Adds or updates them all, or none. What is pinned is what was shown, even if the files have changed
/// while the user read.
pub(crate) fn record(config: &Config, candidates: &[&Candidate]) -> Result<()> {
    let mut entries = Vec::new();
    for Candidate { entry, content, offer, new, .. } in candidates {
        let mut offered = entry.digest.map(approved::offered).unwrap_or_default();
        let grants = offer.iter().map(|offered| offered.grant.clone());
        offered.extend(Vec::from_iter(grants.filter(|grant| !offered.contains(grant))));
        approved::keep(content.digest, &content.artifact, offered)
            .with_context(|| format!("cannot keep a copy of `{}`", entry.name))?;
        let grants = new.iter().cloned().fold(entry.grants.clone(), carrel_host::Grants::allow);
        entries.push(ExtensionConfig { digest: Some(content.digest), grants, ..entry.clone() });
    }
    config::add(&config.path, &entries)?;
    let now = Config::read(config.path.clone())?;
    for old in entries.iter().filter_map(|entry| config.extension(&entry.name)) {
        release(&now, old);
    }
    Ok(())
}

/// Removes the copies that only `old` had a use for, which is no longer in the configuration as it was.
pub(crate) fn release(now: &Config, old: &ExtensionConfig) {
    if let Some(pin) =
        old.digest.filter(|_| now.extensions.iter().all(|it| it.digest != old.digest))
    {
        approved::forget(pin);
    }
    if old.origin.is_some() && now.extensions.iter().all(|it| it.source != old.source) {
        fetch::discard(&old.source);
    }
}
