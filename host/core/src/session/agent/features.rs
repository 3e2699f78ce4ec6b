//! The optional parts of an [`Agent`](super::Agent).

use async_trait::async_trait;
use carrel_contract::error::AgentError;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::types::{GrantAnswer, GrantQuestion, ModelRequest};

/// Events that the agent produces over time, and an extension reads at its own pace. Dropping it must
/// stop the work behind it.
#[async_trait]
pub trait Feed: Send + Sync {
    /// Waits for the next events. None means that there will be no more.
    async fn read(&mut self) -> Result<Option<Vec<Value>>, AgentError>;
}

/// Model calls whose answers arrive as they are written.
#[async_trait]
pub trait ModelStreams: Send + Sync {
    /// Calls a model with the agent's own keys. `wit/models.wit` describes the feed's deltas.
    async fn open(
        &self,
        extension: &str,
        request: ModelRequest,
    ) -> Result<Box<dyn Feed>, AgentError>;
}

/// The bounds on one extension's subagents, and all that those start. Only the agent sees that whole
/// tree, so it must enforce them.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SubagentLimits {
    /// How deep they may nest. A session's own subagents are at depth 1.
    pub depth: u64,
    /// How many may run at once.
    pub running: u64,
    /// The tokens that they may use until the user's next prompt.
    pub tokens: u64,
}

/// What an extension asks for on behalf of a subagent. `wit/models.wit` describes each feed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[non_exhaustive]
pub enum SubagentWork {
    /// Run a subagent to its end.
    Task {
        /// Its prompts and options, as the extension gave them.
        #[schemars(extend("type" = "object"))]
        task: Value,
    },
    /// Make one model request for a subagent whose loop the extension runs.
    Request {
        /// The request.
        request: ModelRequest,
    },
    /// Call one inherited tool for such a subagent, through the session's gates and filters.
    Tool {
        /// `{folder, toolCallId, toolName, input}`, as the extension gave it.
        #[schemars(extend("type" = "object"))]
        call: Value,
    },
}

/// Subagents, which must get no tool or folder that their parent lacks.
#[async_trait]
pub trait Subagents: Send + Sync {
    /// The tools, settings and instructions that a subagent in `folder` would get.
    async fn inheritance(&self, extension: &str, folder: &str) -> Result<Value, AgentError>;

    /// Begins the work.
    async fn open(
        &self,
        extension: &str,
        work: SubagentWork,
        limits: SubagentLimits,
    ) -> Result<Box<dyn Feed>, AgentError>;

    /// If this session is itself a subagent, what the extension that started it is to know.
    async fn assignment(&self) -> Result<Option<Value>, AgentError>;
}

/// Hears from the providers in [`Registrations::offers`](crate::Registrations::offers).
#[async_trait]
pub trait Providers: Send + Sync {
    /// Takes a message that belongs to a running [`Session::run_provider`](crate::Session::run_provider).
    /// Check that `request` names one of this extension's.
    async fn reply(
        &self,
        extension: &str,
        request: &str,
        message: Value,
    ) -> Result<Value, AgentError>;
}

/// The agent's configuration. The host replaces its secrets before an extension sees it.
#[async_trait]
pub trait Settings: Send + Sync {
    /// The settings in effect, as an object.
    async fn effective(&self) -> Result<Value, AgentError>;

    /// The MCP servers that the agent's own extensions have registered, each `{name, config}`.
    async fn mcp_servers(&self) -> Result<Vec<Value>, AgentError>;
}

/// Someone who may add to an extension's grants. That is as much as editing the configuration, so it is
/// for the machine's owner, and not for a server's visitors.
#[async_trait]
pub trait Grantor: Send + Sync {
    /// Puts the question as the host, in a form that no extension can imitate. `None` means that nobody
    /// could be asked just now. It is called only if [`SessionInfo::has_ui`](crate::SessionInfo::has_ui).
    async fn ask(&self, question: &GrantQuestion) -> Option<GrantAnswer>;
}

/// A user interface that can ask several things at once.
#[async_trait]
pub trait Forms: Send + Sync {
    /// Shows a form for a flat JSON Schema, and which extension asks. `None` if it is dismissed. It is called
    /// only if [`SessionInfo::has_ui`](crate::SessionInfo::has_ui).
    async fn ask(
        &self,
        extension: &str,
        title: &str,
        schema: &Value,
    ) -> Result<Option<Map<String, Value>>, AgentError>;
}
