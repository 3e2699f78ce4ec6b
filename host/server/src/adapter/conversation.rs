//! One session of the agent's, with its instances.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use carrel_host::{
    Agent, Error, Level, RegisteredTool, Session, SessionOptions, ToolCall, ToolMap, ToolResult,
    Turn,
};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::Adapter;
use super::agent::{HOST, HookedAgent};
use super::client::Client;
use super::journal::Past;
use crate::error::RpcError;

pub(super) struct Conversation {
    pub(super) session: Session,
    pub(super) agent: Arc<HookedAgent>,
    pub(super) cwd: PathBuf,
    /// Calls that overlap share one turn, since turns run one at a time.
    turn: Mutex<Weak<Turn>>,
}

impl Conversation {
    pub(super) async fn open(
        adapter: &Adapter,
        client: &Arc<Client>,
        cwd: &Path,
        past: &Past,
        reason: &'static str,
    ) -> Result<Conversation, RpcError> {
        let selection = adapter.selection(cwd).await?;
        let profile = adapter.profile();
        let agent = Arc::new(HookedAgent::new(Arc::clone(client), profile.is_some(), past));
        for warning in &selection.warnings {
            agent.tell(HOST, Level::Warning, warning);
        }
        let options = SessionOptions::new()
            .extensions(&selection.extensions)
            .agent(Arc::<HookedAgent>::clone(&agent))
            .cwd(cwd)
            .tool_map(profile.map_or_else(ToolMap::new, |profile| (profile.tool_map)()))
            .start_reason(reason)
            .partial(true);
        let session = selection.host.open(options).await?;
        if profile.is_none() {
            warn_of_guards(&session, &agent);
        }
        Ok(Conversation { session, agent, cwd: cwd.to_owned(), turn: Mutex::default() })
    }

    /// The running turn, or else a new one.
    pub(super) async fn turn(&self) -> Result<Arc<Turn>, Error> {
        self.turn_if(|_| true).await
    }

    /// As [`Conversation::turn`], but waits for one that was aborted to end.
    pub(super) async fn live_turn(&self) -> Result<Arc<Turn>, Error> {
        self.turn_if(|turn| !turn.is_aborted()).await
    }

    async fn turn_if(&self, is_usable: fn(&Arc<Turn>) -> bool) -> Result<Arc<Turn>, Error> {
        let mut current = self.turn.lock().await;
        if let Some(turn) = current.upgrade().filter(is_usable) {
            return Ok(turn);
        }
        let turn = Arc::new(self.session.turn().await?);
        *current = Arc::downgrade(&turn);
        Ok(turn)
    }

    /// Whether the extensions let the model call the tool that Pi knows by this name.
    pub(super) async fn is_active(&self, tool: &str) -> bool {
        let active = self.agent.active_tools().await.ok().flatten();
        active.is_none_or(|names| names.iter().any(|name| name == tool))
    }

    /// The extensions' tools that the model may call.
    pub(super) async fn tools(&self) -> Vec<RegisteredTool> {
        let mut offered = Vec::new();
        for tool in self.session.registrations().tools {
            if tool.options["exposure"] != "hidden" && self.is_active(&tool.name).await {
                offered.push(tool);
            }
        }
        offered
    }

    /// Gates, runs and filters a call of an extension's tool. The result joins the history, from which
    /// extensions rebuild their state when the session is resumed. It is [`Error::NotFound`] unless the model
    /// may call that tool.
    pub(super) async fn call_tool(&self, call: ToolCall) -> Result<ToolResult, Error> {
        let tools = self.tools().await;
        let Some(tool) = tools.iter().find(|tool| tool.name == call.name) else {
            return Err(Error::not_found("tool", &call.name));
        };
        if let Some(missing) = missing_argument(tool, &call.input) {
            return Ok(ToolResult::error(format!("`{}` needs the argument {missing}", call.name)));
        }
        let outcome = self.turn().await?.call_tool(call).await;
        let message = json!({
            "role": "toolResult",
            "toolCallId": outcome.call.id,
            "toolName": outcome.call.name,
            "content": outcome.result.content,
            "details": outcome.result.details,
            "isError": outcome.result.is_error,
        });
        if let Err(error) = self.agent.record(json!({"type": "message", "message": message})) {
            self.agent.tell(HOST, Level::Warning, &error.to_string());
        }
        Ok(outcome.result)
    }
}

/// Without hooks, Carrel sees nothing of the client but the calls of its own tools.
fn warn_of_guards(session: &Session, agent: &HookedAgent) {
    let guards = session.registrations().events.into_iter().filter(|it| it.guard);
    let mut extensions: Vec<String> = guards.map(|it| it.extension).collect();
    extensions.sort();
    extensions.dedup();
    for extension in extensions {
        let text = format!(
            "`{extension}` guards only the tools that are served here; to guard the agent's own tools and \
             prompts, use `carrel setup AGENT`"
        );
        agent.tell(HOST, Level::Warning, &text);
    }
}

fn missing_argument<'a>(tool: &'a RegisteredTool, arguments: &Value) -> Option<&'a Value> {
    let required = tool.parameters["required"].as_array()?;
    let is_missing =
        |name: &&Value| name.as_str().is_some_and(|name| arguments.get(name).is_none());
    required.iter().find(is_missing).filter(|_| tool.options["preparesArguments"] != true)
}
