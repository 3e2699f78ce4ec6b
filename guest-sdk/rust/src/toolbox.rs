//! The tools and commands of the whole session.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::host::tools;
use crate::context::{parse, to_json};
use crate::{Context, Error, Result, ToolOutput};

/// A tool of the agent or of any extension.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its name.
    pub name: String,
    /// What the model is told that it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A command of the agent or of any extension.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CommandInfo {
    /// Its name, without the slash.
    pub name: String,
    /// What it does.
    pub description: Option<String>,
    /// Where it comes from, such as `extension`, `prompt` or `skill`.
    pub source: String,
}

/// The session's tools and commands. Reading needs only the baseline.
impl Context {
    /// Every tool, active or not.
    pub fn tools(&self) -> Result<Vec<ToolInfo>> {
        parse(tools::get_all_tools(self.raw()))
    }

    /// The names of the tools that the model may call.
    pub fn active_tools(&self) -> Result<Vec<String>> {
        tools::get_active_tools(self.raw()).map_err(Error::refused)
    }

    /// Chooses the tools that the model may call. Needs `tools.control`.
    pub fn set_active_tools(&self, names: impl IntoIterator<Item: Into<String>>) -> Result {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        tools::set_active_tools(self.raw(), &names).map_err(Error::refused)
    }

    /// Calls another tool, through the session's gates and filters. Only a running tool may. Needs
    /// `tools.control`.
    pub async fn execute_tool(&self, name: &str, arguments: impl Serialize) -> Result<ToolOutput> {
        let arguments = to_json(&arguments)?;
        parse(tools::execute_tool(self.raw(), self.origin(), name.to_owned(), arguments).await)
    }

    /// Every command.
    pub fn commands(&self) -> Result<Vec<CommandInfo>> {
        parse(tools::get_commands(self.raw()))
    }
}
