//! Gemini CLI runs hooks as shell commands, and has no switch that makes them fail closed. So the command
//! itself turns every failure into the status that blocks.

use anyhow::Result;
use carrel_contract::profile::GEMINI;
use carrel_server::hooks::{Dialect, Hook, socket};
use serde_json::{Value, json};

use super::edit::Edit;
use super::json::Settings;
use super::launch::{self, Launch, SERVER};
use crate::text::quoted;

pub(super) fn edits(launch: Option<&Launch>) -> Result<Vec<Edit>> {
    let settings = Settings::read(launch::folder_of(&GEMINI)?.join("settings.json"))?;
    let mut groups = Vec::new();
    if let Some(launch) = launch {
        settings.forbid("/hooksConfig/enabled", false)?;
        groups.extend(Dialect::Gemini.hooks().iter().map(|hook| (hook.event, group(launch, hook))));
    }
    settings.set_server(launch.map(server))?;
    settings.set_hooks(groups, |handler| handler["name"] == SERVER)?;
    Ok(vec![settings.finish()])
}

/// It keeps variables that look like secrets from a server, unless they are named.
fn server(launch: &Launch) -> Value {
    let mut server = launch.server();
    for name in &launch.granted {
        server["env"][name] = format!("${{{name}}}").into();
    }
    server
}

fn group(launch: &Launch, hook: &Hook) -> Value {
    let on_failure = match hook.is_guard() {
        true => "{ echo 'If Carrel was moved or removed, run: carrel setup gemini' >&2; exit 2; }",
        false => "true",
    };
    let command =
        format!("{} hook gemini --process $PPID || {on_failure}", quoted(&launch.program));
    // When its own time is up, Gemini CLI goes ahead.
    let timeout = (socket::DEADLINE * 2).as_secs() * 1000;
    json!({"hooks": [{"name": SERVER, "type": "command", "command": command, "timeout": timeout}]})
}
