//! Which variables an extension and its children may see.

use std::collections::BTreeSet;

use carrel_contract::capability::toolkits::{AUTHORITY_VARIABLES, TOOLKITS};
use carrel_contract::capability::{Capability, Grant};
use carrel_contract::profile::PROFILES;
use carrel_contract::refusal::Refusal;

use super::Allowed;
use crate::System;

/// Variables that say how to show things or where things are, and hold no secret. They need no grant.
const HARMLESS: &[&str] = &[
    "CI",
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLORTERM",
    "COLUMNS",
    "FORCE_COLOR",
    "HOME",
    "LINES",
    "NODE_ENV",
    "NO_COLOR",
    "RUST_BACKTRACE",
    "RUST_LIB_BACKTRACE",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];

/// These are harmless too. Without them a program would give other dates and another order than it
/// does for the user.
const LOCALE: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "TZ",
];

fn harmless() -> impl Iterator<Item = &'static str> {
    let agent_folders = PROFILES.iter().map(|profile| profile.folder_variable);
    HARMLESS.iter().chain(LOCALE).copied().chain(agent_folders)
}

/// What a child inherits without a grant. The terminal's variables are not among them, since a child
/// has no terminal.
pub(super) fn inherited() -> impl Iterator<Item = &'static str> {
    let folders = HARMLESS.iter().filter(|name| name.ends_with("HOME"));
    let toolkits = TOOLKITS.iter().flat_map(|toolkit| toolkit.variables);
    folders
        .chain(LOCALE)
        .chain(&["LOGNAME", "USER"])
        .chain(toolkits)
        .chain(AUTHORITY_VARIABLES)
        .copied()
}

impl System {
    /// Refuses a variable that is set, and neither granted nor harmless.
    pub fn check_variable(&self, name: &str) -> Result<(), Refusal> {
        check_name(name)?;
        if let Some(verdict) = self.check_key_variable(name) {
            return Ok(verdict.map(drop)?);
        }
        let Err(denial) = self.permissions.check_variable(name) else { return Ok(()) };
        let needs_no_grant =
            harmless().any(|known| known == name) || self.environment.variable(name).is_none();
        if needs_no_grant && !self.is_denied(name) { Ok(()) } else { Err(denial.into()) }
    }

    /// Whether [`System::allow_variables`] leaves out any that the user has not denied.
    pub fn withholds_variables(&self) -> bool {
        let is_withheld =
            |name: &String| self.check_variable(name).is_err() && !self.is_denied(name);
        self.environment.variable_names().iter().any(is_withheld)
    }

    /// Gives `None` for a variable that is not set.
    pub fn allow_variable(&self, name: String) -> Result<Option<Allowed<String>>, Refusal> {
        let is_set = name == "TMPDIR" || self.environment.variable(&name).is_some();
        self.check_variable(&name)?;
        if let Some(Ok(binding)) = self.check_key_variable(&name) {
            self.note_use(binding);
        } else if self.permissions.check_variable(&name).is_ok() {
            self.note_use(Grant::exactly(Capability::Env, &name).unwrap_or(Capability::Env.into()));
        }
        Ok(is_set.then_some(Allowed(name)))
    }

    /// Every variable that is granted, harmless or a key, sorted by name.
    pub fn allow_variables(&self) -> Vec<Allowed<String>> {
        let granted = self.granted_variables();
        for grant in granted.iter().filter_map(|name| Grant::exactly(Capability::Env, name)) {
            self.note_use(grant);
        }
        let harmless = harmless().filter(|name| !self.is_denied(name)).map(str::to_owned);
        let keys = self.usable_keys().map(str::to_owned);
        let names: BTreeSet<String> = granted.into_iter().chain(harmless).chain(keys).collect();
        names.into_iter().map(Allowed).collect()
    }

    /// The value, or for a key its placeholder. An empty key stays empty, which programs take for none.
    pub(crate) fn visible_value(&self, name: &str) -> Option<String> {
        let value = self.environment.variable(name)?;
        let is_key = self.check_key_variable(name).is_some() && !value.is_empty();
        Some(if is_key { self.placeholder(name) } else { value })
    }

    /// The variables that are bound to hosts, and that the extension may use at one.
    pub(super) fn usable_keys(&self) -> impl Iterator<Item = &str> {
        let usable = self.permissions.key_bindings();
        usable.filter(|it| self.permissions.check_key(it).is_ok()).map(|it| it.variable)
    }

    /// The names of those that are set and granted.
    pub fn granted_variables(&self) -> BTreeSet<String> {
        if !self.permissions.has(Capability::Env) {
            return BTreeSet::new();
        }
        let names = self.environment.variable_names().into_iter();
        names.filter(|name| self.permissions.check_variable(name).is_ok()).collect()
    }

    /// Whether the user wrote a denial for it or made it a key, which holds even for a harmless variable.
    pub(super) fn is_denied(&self, name: &str) -> bool {
        self.permissions.check_variable(name).is_err_and(|denial| denial.is_harmless)
            || self.check_key_variable(name).is_some()
    }
}

/// With a `=` in it, one name could stand for another variable and the start of its value.
pub(super) fn check_name(name: &str) -> Result<(), Refusal> {
    if name.is_empty() || name.contains(['=', '\0']) {
        let reason = "a variable's name is not empty, and has no `=` or NUL in it";
        return Err(Refusal::invalid(reason));
    }
    Ok(())
}
