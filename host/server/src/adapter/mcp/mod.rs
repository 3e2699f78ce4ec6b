//! The MCP server of one client.

mod http;
mod stdio;
mod tools;

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::Adapter;
use super::conversations::Conversations;
use super::hooks::{self, Hooks};

/// Later ones have no session for instances to belong to, and no way for a server to ask the user.
const VERSIONS: &[ProtocolVersion] = &[
    ProtocolVersion::V_2024_11_05,
    ProtocolVersion::V_2025_03_26,
    ProtocolVersion::V_2025_06_18,
    ProtocolVersion::V_2025_11_25,
];

struct Server {
    conversations: Arc<Conversations>,
    hooks: Option<Arc<Hooks>>,
}

impl Server {
    fn new(adapter: &Arc<Adapter>) -> Server {
        let conversations = Arc::new(Conversations::new(Arc::clone(adapter)));
        let hooks = adapter.dialect.map(|it| Hooks::new(it, Arc::clone(&conversations)));
        Server { conversations, hooks }
    }
}

impl ServerHandler for Server {
    #[expect(
        deprecated,
        reason = "MCP 2026-07-28 retires logging, and the versions served here have it"
    )]
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(tools.enable_logging().build())
            .with_server_info(Implementation::new("carrel", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(VERSIONS)
    }

    #[expect(deprecated, reason = "as for `get_info`")]
    async fn set_level(
        &self,
        request: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.conversations.client.set_level(request.level);
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.conversations.client.connect(&context.peer);
        match self.listed().await {
            Ok(tools) => Ok(ListToolsResult::with_all_items(tools)),
            // An agent would drop the server. Its hooks fail for the same cause, and can name it.
            Err(_) if self.hooks.is_some() => Ok(ListToolsResult::default()),
            Err(error) => Err(ErrorData::internal_error(error.message, None)),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.conversations.client.connect(&context.peer);
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let call = async {
            match self.hooks.as_ref().filter(|_| request.name == hooks::TOOL) {
                Some(hooks) => match hooks.answer(&arguments).await {
                    Ok(answer) => Ok(CallToolResult::success(vec![ContentBlock::text(answer)])),
                    Err(cause) => Err(ErrorData::invalid_params(cause, None)),
                },
                None => self.call(&request.name, arguments, &context).await,
            }
        };
        let cancelled = || Err(ErrorData::internal_error("the call was cancelled", None));
        context.ct.run_until_cancelled(call).await.unwrap_or_else(cancelled).map(Into::into)
    }
}
