//! The extensions' tools, as MCP lists and calls them.

use carrel_contract::text::bounded;
use carrel_host::{Error, RegisteredTool, ToolCall, ToolResult, printable};
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam, Tool};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use uuid::Uuid;

use super::Server;
use crate::adapter::hooks::{self, plain};
use crate::adapter::text_of;
use crate::error::RpcError;

/// A line or two, for a client to show beside a spinner.
const LONGEST_PROGRESS: usize = 1024;
/// Where Claude Code and Codex put the id that their hooks have for the call.
const CALL_IDS: [&str; 2] = ["claudecode/toolUseId", "callId"];

impl Server {
    pub(super) async fn listed(&self) -> Result<Vec<Tool>, RpcError> {
        let tools = self.conversations.latest().await?.tools().await;
        // An extension's tool of that name would let the model call the hooks.
        let is_reserved =
            |tool: &RegisteredTool| self.hooks.is_some() && plain(&tool.name) == hooks::TOOL;
        Ok(tools.into_iter().filter(|tool| !is_reserved(tool)).map(describe).collect())
    }

    pub(super) async fn call(
        &self,
        name: &str,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, ErrorData> {
        let id = CALL_IDS.iter().find_map(|key| context.meta.get(*key)?.as_str());
        let has_id = id.is_some();
        let id = id.map_or_else(|| Uuid::new_v4().to_string(), str::to_owned);
        let mut progress = self.conversations.client.watch(&id);
        let call = ToolCall::new(id, name, arguments);
        let mut call = std::pin::pin!(async {
            match &self.hooks {
                Some(hooks) => hooks.call_tool(call, has_id).await,
                None => match self.conversations.latest().await {
                    Ok(conversation) => conversation.call_tool(call).await,
                    Err(error) => Ok(ToolResult::error(error.message)),
                },
            }
        });
        let mut steps = 0;
        let result = loop {
            tokio::select! {
                result = &mut call => break result,
                Some(partial) = progress.partials.recv() => report(context, &mut steps, &partial).await,
            }
        };
        while let Ok(partial) = progress.partials.try_recv() {
            report(context, &mut steps, &partial).await;
        }
        match result {
            Ok(result) => Ok(self.result(result)),
            Err(error @ Error::NotFound { .. }) => {
                Err(ErrorData::invalid_params(error.to_string(), None))
            }
            Err(error) => Ok(self.result(ToolResult::error(error.to_string()))),
        }
    }

    fn result(&self, result: ToolResult) -> CallToolResult {
        let content = result.content.into_iter().map(|part| {
            let kind = part["type"].clone();
            let unknown =
                |_| ContentBlock::text(format!("(A part of type {kind} is not valid in MCP.)"));
            serde_json::from_value(part).unwrap_or_else(unknown)
        });
        let mut converted = CallToolResult::success(content.collect());
        converted.is_error = Some(result.is_error);
        // Agents would show it to the model in place of the content, and in Pi it is only for programs.
        converted.structured_content =
            result.structured_content.filter(|it| it.is_object() && self.hooks.is_none());
        converted
    }
}

/// Its hints, such as that it only reads, are left out: clients ask the user less if they believe them.
fn describe(tool: RegisteredTool) -> Tool {
    let guidelines = tool.options["promptGuidelines"].as_array().into_iter().flatten();
    let lines =
        std::iter::once(tool.description.as_str()).chain(guidelines.filter_map(Value::as_str));
    let description = printable(&Vec::from_iter(lines).join("\n")).into_owned();
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    // One tool without it makes some clients refuse the whole list.
    schema.insert("type".to_owned(), "object".into());
    let described = Tool::new(tool.name, description, schema);
    if tool.label.is_empty() { described } else { described.with_title(tool.label) }
}

async fn report(context: &RequestContext<RoleServer>, steps: &mut u32, partial: &Value) {
    let Some(token) = context.meta.get_progress_token() else { return };
    *steps += 1;
    let text = printable(&bounded(&text_of(&partial["content"]), LONGEST_PROGRESS)).into_owned();
    let progress = ProgressNotificationParam::new(token, f64::from(*steps)).with_message(text);
    context.peer.notify_progress(progress).await.ok();
}
