//! What `session/open` fixes for the life of a session.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use carrel_host::{SessionOptions, ToolMap, ToolMapping};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::error::RpcError;

/// What is fixed when a session opens.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionSettings {
    /// The working folder, to which folder scopes are relative. By default it is the process's.
    pub(crate) cwd: Option<PathBuf>,
    /// The agent's own folder, such as Pi's. It is protected as Pi's usual one is.
    agent_dir: Option<PathBuf>,
    /// Keeps the extensions' private folders apart from those of other tenants.
    namespace: Option<String>,
    /// The variables that `env` grants choose from. By default they are the process's.
    variables: Option<HashMap<String, String>>,
    /// Whether each use of a grant is reported.
    audit: Option<bool>,
    /// Opens the session even if a required extension fails to start. That is reported, and each event
    /// that it may guard tries it again, and is stopped if it still fails.
    partial: Option<bool>,
    /// The `reason` of the first `session_start`. After `restart`, guards allow nothing until the user
    /// agrees.
    start_reason: Option<String>,
    /// How the agent's tools correspond to Pi's: `pi`, `claude`, `codex`, `gemini` or `opencode`, or a
    /// mapping for each tool.
    #[schemars(with = "Option<ToolMapChoice>")]
    tool_map: Option<Value>,
}

/// A known agent's name, or a mapping for each of the agent's tools.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is read by hand, so that an error can name the field")]
enum ToolMapChoice {
    Agent(String),
    Tools(BTreeMap<String, ToolMapping>),
}

impl SessionSettings {
    pub(crate) fn into_options(self) -> Result<SessionOptions, RpcError> {
        let mut options = SessionOptions::new()
            .audit(self.audit.unwrap_or_default())
            .partial(self.partial.unwrap_or_default());
        if let Some(cwd) = self.cwd {
            options = options.cwd(cwd);
        }
        if let Some(folder) = self.agent_dir {
            options = options.agent_dir(folder);
        }
        if let Some(namespace) = self.namespace {
            options = options.namespace(namespace);
        }
        if let Some(variables) = self.variables {
            options = options.variables(variables);
        }
        if let Some(reason) = self.start_reason {
            options = options.start_reason(reason);
        }
        if let Some(choice) = self.tool_map {
            options = options.tool_map(tool_map(choice)?);
        }
        Ok(options)
    }
}

fn tool_map(choice: Value) -> Result<ToolMap, RpcError> {
    if let Value::String(agent) = &choice {
        return ToolMap::of(agent).map_err(RpcError::invalid);
    }
    let tools: BTreeMap<String, ToolMapping> = serde_path_to_error::deserialize(choice)
        .map_err(|error| RpcError::invalid(format!("toolMap: {error}")))?;
    Ok(tools.into_iter().fold(ToolMap::new(), |map, (name, mapping)| map.tool(name, mapping)))
}
