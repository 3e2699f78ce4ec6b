//! An extension as it is on the disk now.

use anyhow::{Result, ensure};
use carrel_build::{self as build, Language, Part, Trust};
use carrel_host::{Artifact, Digest, Limits};
use serde_json::Value;

use crate::config::{Config, ExtensionConfig};

/// It has been built, but nothing of it has been compiled.
pub(crate) struct Content {
    pub(crate) artifact: Artifact,
    /// What a pin is compared with. For source it covers the author's files and not the SDK, so
    /// that it outlasts an upgrade of Carrel.
    pub(crate) digest: Digest,
    /// What its builder had to say.
    pub(crate) warnings: Vec<String>,
    /// The digest of its code and small files alone, which is all that a pin from 0.1.0 covers.
    first_digest: Option<Digest>,
}

impl Content {
    pub(crate) fn matches(&self, pinned: Digest) -> bool {
        pinned == self.digest || Some(pinned) == self.first_digest
    }

    pub(crate) async fn read(config: &Config, wanted: &ExtensionConfig) -> Result<Content> {
        let content = Content::read_quietly(config, wanted).await?;
        build::warn(&content.warnings);
        Ok(content)
    }

    pub(crate) async fn read_quietly(config: &Config, wanted: &ExtensionConfig) -> Result<Content> {
        let limits = wanted.limits.over(&config.limits);
        let wanted = wanted.clone();
        tokio::task::spawn_blocking(move || Content::read_blocking(&wanted, &limits)).await?
    }

    fn read_blocking(wanted: &ExtensionConfig, limits: &Limits) -> Result<Content> {
        let source = &wanted.source;
        ensure!(source.try_exists().unwrap_or(true), "{} does not exist", source.display());
        if !build::is_source(source) {
            let artifact = Artifact::read(source, limits)?;
            let digest = artifact.digest();
            return Ok(Content { artifact, digest, warnings: Vec::new(), first_digest: None });
        }
        // What is pinned may have been swapped for other source, which is built before it is judged.
        let is_trusted = wanted.named && wanted.digest.is_none();
        let trust = match (is_trusted, wanted.is_watched) {
            (true, true) => Trust::Watched,
            (true, false) => Trust::MayRunCode,
            (false, _) => Trust::MustNotRunCode,
        };
        let part = Part { only: wanted.only.clone(), without_resources: wanted.without_resources };
        let built = build::component(source, trust, &part)?;
        let artifact = Artifact::read(built.path, limits)?;
        // Only the builder that runs none of the author's code can be believed about its inputs.
        let is_script = Language::of(build::project_of(source))? == Language::TypeScript;
        let section = artifact.section("carrel:source").filter(|_| is_script);
        let section = section.and_then(|json| serde_json::from_slice::<Value>(json).ok());
        let read = |name| section.as_ref()?.get(name)?.as_str()?.parse().ok();
        let digest = read("digest").unwrap_or(artifact.digest());
        Ok(Content {
            digest,
            first_digest: read("firstDigest"),
            artifact,
            warnings: built.warnings,
        })
    }
}
