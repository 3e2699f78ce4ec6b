//! What Pi loads, and changing that. Only Pi's own code can say, so a script of the bridge's asks it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use carrel_host::folders;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bridge;

/// An extension, or a package of them, that Pi runs in its own process.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Native {
    /// The file or folder to build.
    pub(crate) source: PathBuf,
    /// The package's files that Pi loads, if the user has turned others off.
    pub(crate) only: Vec<String>,
    /// The folder that it belongs to, if it is a project's.
    pub(crate) project: Option<PathBuf>,
    /// Whether only the project's own settings can turn it off.
    pub(crate) is_in_project_settings: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Loaded {
    pub(crate) version: String,
    /// The user's settings.json.
    pub(crate) settings: PathBuf,
    pub(crate) native: Vec<Native>,
    /// The folders of the bridges among them.
    pub(crate) bridges: Vec<PathBuf>,
    /// Packages that are in the settings, and that Pi has yet to install.
    pub(crate) missing: Vec<String>,
}

/// Pi, as it would start in the working folder.
pub(crate) struct Pi {
    /// Whether the project counts although Pi has no record that the user trusts it.
    pub(crate) trusts_project: bool,
}

impl Pi {
    pub(crate) async fn loaded(&self) -> Result<Loaded> {
        self.ask(json!({"action": "list"})).await
    }

    /// Has Pi load the bridge and not these, in one step for each file of settings.
    pub(super) async fn hand_over(&self, sources: Vec<PathBuf>) -> Result<Loaded> {
        self.ask(json!({"action": "handOver", "sources": sources, "bridge": bridge::folder()?}))
            .await
    }

    /// Gives the files that it restored.
    pub(super) async fn undo(&self, dry_run: bool) -> Result<Vec<PathBuf>> {
        self.ask(json!({"action": "undo", "dryRun": dry_run})).await
    }

    async fn ask<Answer: DeserializeOwned>(&self, mut request: Value) -> Result<Answer> {
        request["cwd"] = json!(std::env::current_dir()?);
        request["trustsProject"] = self.trusts_project.into();
        request["journal"] = json!(folders::data()?.join("pi-setup.json"));
        let run = move || carrel_build::run_with_pi("src/pi/setup/main.ts", &request.to_string());
        let answer = tokio::task::spawn_blocking(run).await?.context("cannot use Pi's settings")?;
        serde_json::from_str(&answer).context("cannot read what Pi loads")
    }
}
