//! The session's folder and variables, as the host itself uses them.

use std::collections::HashMap;
use std::path::PathBuf;

use carrel_contract::capability::Surroundings;
use carrel_contract::profile::{PI, PROFILES};
use jiff::tz::TimeZone;
use url::Url;

/// What is the same for all instances in one session.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub cwd: PathBuf,
    pub namespace: Option<String>,
    /// The agent's own folder, if the embedder named one. It is absolute.
    pub agent_dir: Option<PathBuf>,
    /// `None` stands for the process's own.
    pub variables: Option<HashMap<String, String>>,
    pub stand_ins: Vec<StandIn>,
}

/// What a test answers a request with, in place of a server.
#[derive(Clone, Debug)]
pub struct StandIn {
    pub method: String,
    /// Without a query, it answers whatever the query is.
    pub url: Url,
    pub status: u16,
    pub body: String,
}

impl Environment {
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        match &self.variables {
            Some(variables) => variables.get(name).cloned(),
            None => std::env::var(name).ok(),
        }
    }

    pub(crate) fn variable_names(&self) -> Vec<String> {
        match &self.variables {
            Some(variables) => variables.keys().cloned().collect(),
            None => std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect(),
        }
    }

    /// What `~` stands for in this session.
    pub fn home(&self) -> Option<PathBuf> {
        let home = self.variable("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        home.or_else(std::env::home_dir)
    }

    /// Where the session is, for choosing what to offer its user.
    pub fn surroundings(&self) -> Surroundings {
        let by_variable = PROFILES
            .iter()
            .filter_map(|&it| Some((it.moved_folder(self.variable(it.folder_variable)?), it)));
        let moved = by_variable.chain(self.agent_dir.clone().map(|folder| (folder, &PI))).collect();
        Surroundings { cwd: self.cwd.clone(), home: self.home(), moved }
    }

    /// The zone that `TZ` names or spells out, or else the machine's, or else UTC.
    pub fn time_zone(&self) -> TimeZone {
        let chosen = self.variable("TZ").and_then(|text| {
            let text = text.trim_start_matches(':');
            TimeZone::get(text).or_else(|_| TimeZone::posix(text)).ok()
        });
        chosen.or_else(|| TimeZone::try_system().ok()).unwrap_or(TimeZone::UTC)
    }

    /// The session's folder for temporary files.
    pub fn temp(&self) -> PathBuf {
        let temp = self.variable("TMPDIR").map(PathBuf::from).filter(|temp| temp.is_absolute());
        temp.unwrap_or_else(std::env::temp_dir)
    }
}
