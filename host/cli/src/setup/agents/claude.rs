//! Claude Code keeps its MCP servers in one file, and its hooks in another.

use anyhow::Result;
use carrel_contract::profile::CLAUDE;
use carrel_server::hooks::Dialect;

use super::edit::Edit;
use super::json::Settings;
use super::launch::{self, Launch};

pub(super) fn edits(launch: Option<&Launch>) -> Result<Vec<Edit>> {
    let beside = launch::place(CLAUDE.folder_variable).map_or_else(launch::home, Ok)?;
    let state = Settings::read(beside.join(".claude.json"))?;
    state.set_server(launch.map(Launch::server))?;

    let settings = Settings::read(launch::folder_of(&CLAUDE)?.join("settings.json"))?;
    if launch.is_some() {
        settings.forbid("/disableAllHooks", true)?;
    }
    settings.set_hooks(launch::mcp_hooks(Dialect::Claude, launch), launch::is_mcp_hook)?;
    Ok(vec![state.finish(), settings.finish()])
}
