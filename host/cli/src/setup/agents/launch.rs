//! How an agent is to start Carrel, so that it finds the same extensions however the agent was started.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use carrel_contract::profile::Profile;
use carrel_host::{Capability, Grant, folders};
use carrel_server::hooks::{self, Dialect};
use serde_json::{Map, Value, json};

use crate::config::Config;

/// The name of Carrel's MCP server in every agent.
pub(super) const SERVER: &str = "carrel";
/// A hook may be waiting for the user's answer to a dialog. When the time is up, the agent blocks.
const HOOK_SECONDS: u64 = 3600;
/// Ten years in seconds, for a wait that must not end by itself.
pub(super) const FOR_EVER: i64 = 10 * 365 * 24 * 3600;

type Locate = fn() -> std::io::Result<PathBuf>;

/// Carrel's folders, each with its variable and its usual place in the home folder.
pub(super) const FOLDERS: [(&str, Locate, &str); 3] = [
    ("CARREL_CONFIG_DIR", folders::configuration, ".config/carrel"),
    ("CARREL_CACHE_DIR", folders::cache, ".cache/carrel"),
    ("CARREL_DATA_DIR", folders::data, ".local/share/carrel"),
];

pub(super) struct Launch {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    /// Unless it is the usual file.
    pub(super) config: Option<String>,
    /// Carrel's folders, where they are not the usual ones.
    pub(super) folders: BTreeMap<&'static str, String>,
    /// The variables that are set now, and that an extension is granted.
    pub(super) granted: BTreeSet<String>,
}

impl Launch {
    pub(super) fn new(agent: &Profile, config: &Config) -> Result<Launch> {
        let program = env::current_exe().context("cannot find the `carrel` program itself")?;
        let chosen =
            (config.path != Config::usual_place()?).then(|| text(&config.path)).transpose()?;
        let mut arguments = ["mcp", "--agent", agent.name].map(str::to_owned).to_vec();
        arguments.extend(chosen.iter().flat_map(|path| ["--config".to_owned(), path.clone()]));

        let mut moved = BTreeMap::new();
        for (variable, locate, usual) in FOLDERS {
            let folder = locate()?;
            if folder != home()?.join(usual) {
                moved.insert(variable, text(&folder)?);
            }
        }

        let entries = config.extensions.iter().filter(|entry| entry.is_for(agent));
        let grants: Vec<&Grant> = entries.flat_map(|entry| entry.grants.allowed()).collect();
        let is_granted = |name: &String| {
            let wanted = Grant::exactly(Capability::Env, name);
            wanted.is_some_and(|wanted| {
                grants.iter().any(|it| !it.is_unbounded() && it.covers(&wanted))
            })
        };
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let granted = names.filter(is_granted).collect();
        Ok(Launch { program: text(&program)?, arguments, config: chosen, folders: moved, granted })
    }

    /// The entry in `mcpServers`.
    pub(super) fn server(&self) -> Value {
        json!({"command": self.program, "args": self.arguments, "env": self.folders})
    }
}

/// The hooks of an agent that calls Carrel's MCP server itself, or none if it is not to.
pub(super) fn mcp_hooks(dialect: Dialect, launch: Option<&Launch>) -> Vec<(&'static str, Value)> {
    let mut groups = Vec::new();
    for hook in dialect.hooks().iter().filter(|_| launch.is_some()) {
        let fields = ["hook_event_name", "session_id"].iter().chain(hook.fields);
        let input: Map<_, _> =
            fields.map(|it| ((*it).to_owned(), format!("${{{it}}}").into())).collect();
        let mut handler =
            json!({"type": "mcp_tool", "server": SERVER, "tool": hooks::TOOL, "input": input});
        if hook.stalls {
            handler["timeout"] = FOR_EVER.into();
            handler["statusMessage"] =
                "Carrel is checking the tools' output (Esc interrupts)".into();
        } else if hook.is_guard() {
            handler["timeout"] = HOOK_SECONDS.into();
            handler["onFailure"] = "block".into();
        }
        let mut group =
            hook.matcher.map_or_else(|| json!({}), |matcher| json!({"matcher": matcher}));
        group["hooks"] = json!([handler]);
        groups.push((hook.event, group));
    }
    groups
}

pub(super) fn is_mcp_hook(handler: &Value) -> bool {
    handler["server"] == SERVER && handler["tool"] == hooks::TOOL
}

pub(super) fn home() -> Result<PathBuf> {
    env::home_dir().context("there is no home folder; set HOME")
}

/// The place that a variable names.
pub(super) fn place(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

pub(super) fn folder_of(agent: &Profile) -> Result<PathBuf> {
    match place(agent.folder_variable) {
        Some(place) => Ok(agent.moved_folder(place)),
        None => Ok(home()?.join(agent.folder)),
    }
}

pub(super) fn text(path: &Path) -> Result<String> {
    let text =
        path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?;
    Ok(text.to_owned())
}
