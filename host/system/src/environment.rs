//! The session's variables.

use std::path::PathBuf;

use carrel_contract::capability::{Capability, Grant};
use carrel_contract::refusal::Refusal;
use jiff::tz::TimeZone;

use super::{System, Workplace};

/// Variables that say how to show things or where things are, and hold no secret. They need no grant.
const HARMLESS: &[&str] = &[
    "CI",
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLORTERM",
    "COLUMNS",
    "FORCE_COLOR",
    "HOME",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "LINES",
    "NODE_ENV",
    "NO_COLOR",
    "PI_CODING_AGENT_DIR",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMPDIR",
    "TZ",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

impl Workplace {
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        match &self.variables {
            Some(variables) => variables.get(name).cloned(),
            None => std::env::var(name).ok(),
        }
    }

    /// What `~` stands for in this session.
    pub fn home(&self) -> Option<PathBuf> {
        let home = self.variable("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        home.or_else(std::env::home_dir)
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

impl System {
    pub fn variable(&self, name: &str) -> Result<Option<String>, Refusal> {
        check_name(name)?;
        let value = self.workplace.variable(name);
        match self.permissions.check_variable(name) {
            Ok(()) => self
                .note_use(Grant::exactly(Capability::Env, name).unwrap_or(Capability::Env.into())),
            // A denial that the user wrote always holds.
            Err(denial) if !denial.is_harmless && (value.is_none() || HARMLESS.contains(&name)) => {
            }
            Err(denial) => return Err(denial.into()),
        }
        Ok(value)
    }

    /// Every variable that is set, and granted or harmless, sorted by name.
    pub fn variables(&self) -> Result<Vec<(String, String)>, Refusal> {
        self.permissions.require(Capability::Env)?;
        let mut variables = self.granted_variables();
        for grant in variables.iter().filter_map(|(name, _)| Grant::exactly(Capability::Env, name))
        {
            self.note_use(grant);
        }
        for name in HARMLESS {
            if self.permissions.check_variable(name).is_err_and(|denial| !denial.is_harmless) {
                variables
                    .extend(self.workplace.variable(name).map(|value| ((*name).to_owned(), value)));
            }
        }
        variables.sort();
        Ok(variables)
    }

    pub(super) fn granted_variables(&self) -> Vec<(String, String)> {
        let mut variables: Vec<(String, String)> = match &self.workplace.variables {
            _ if !self.permissions.has(Capability::Env) => Vec::new(),
            Some(variables) => variables.clone().into_iter().collect(),
            None => std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect(),
        };
        variables.retain(|(name, _)| self.permissions.check_variable(name).is_ok());
        variables.sort();
        variables
    }
}

/// With a `=` in it, one name could stand for another variable and the start of its value.
pub(super) fn check_name(name: &str) -> Result<(), Refusal> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(Refusal::invalid(
            "a variable's name is not empty, and has no `=` or NUL in it",
        ));
    }
    Ok(())
}
