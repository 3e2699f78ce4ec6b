//! The client's side of model streams, subagents, providers and settings.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::{
    AgentError, Feed, ModelRequest, ModelStreams, Providers, Settings, SubagentLimits,
    SubagentWork, Subagents, async_trait,
};
use serde_json::Value;

use crate::channel::Channel;
use crate::method::{Object, calls};

calls! {
    mod own;

    /// Calls a model with the agent's own keys. Answer at once, and give its deltas through `feed`.
    "agent/openModelStream" => open_model_stream(extension: &str, feed: u64, request: &ModelRequest) -> ();
    /// Begins work for a subagent. Answer at once, give its events through `feed`, and enforce `limits`.
    "agent/openSubagent" => open_subagent(
        extension: &str,
        feed: u64,
        work: &SubagentWork,
        limits: SubagentLimits,
    ) -> ();
    /// Waits for a feed's next events. Answer null after the last.
    "agent/readFeed" => read_feed(feed: u64) -> Option<Vec<Value>> as Option<Vec<Object>>;
    /// Nobody will read this feed again, so stop its work. It comes for each, even one that failed to open.
    "agent/closeFeed" => close_feed(feed: u64);
    /// The tools, settings and instructions that a subagent in this folder would get.
    "agent/inheritance" => inheritance(extension: &str, folder: &str) -> Value as Object;
    /// For a session that is a subagent: `{variables, folder}`, from its task.
    "agent/assignment" => assignment() -> Option<Value> as Option<Object>;
    /// A message from the running `session/runProvider` whose payload has this `request`.
    "agent/providerReply" => provider_reply(extension: &str, request: &str, message: Value as Object) -> Value;
    /// The settings in effect. The host replaces their secrets.
    "agent/settings" => settings() -> Value as Object;
    /// The MCP servers that the agent's own extensions have registered, each `{name, config}`.
    "agent/mcpServers" => mcp_servers() -> Vec<Value> as Vec<Object>;
}

pub(crate) struct RemoteModels {
    channel: Arc<Channel>,
    last_feed: AtomicU64,
    /// Every instance asks as it starts, so only a client that has one is asked.
    has_assignment: bool,
}

impl RemoteModels {
    pub(crate) fn new(channel: Arc<Channel>, has_assignment: bool) -> RemoteModels {
        RemoteModels { channel, last_feed: AtomicU64::new(0), has_assignment }
    }

    /// It is made before the client is asked, so that a request which is dropped closes it too.
    fn feed(&self) -> Box<RemoteFeed> {
        let id = self.last_feed.fetch_add(1, Relaxed) + 1;
        Box::new(RemoteFeed { channel: Arc::clone(&self.channel), id })
    }
}

struct RemoteFeed {
    channel: Arc<Channel>,
    id: u64,
}

#[async_trait]
impl Feed for RemoteFeed {
    async fn read(&mut self) -> Result<Option<Vec<Value>>, AgentError> {
        self.channel.ask(own::read_feed(self.id)).await
    }
}

impl Drop for RemoteFeed {
    fn drop(&mut self) {
        self.channel.tell(own::close_feed(self.id));
    }
}

#[async_trait]
impl ModelStreams for RemoteModels {
    async fn open(
        &self,
        extension: &str,
        request: ModelRequest,
    ) -> Result<Box<dyn Feed>, AgentError> {
        let feed = self.feed();
        self.channel.ask(own::open_model_stream(extension, feed.id, &request)).await?;
        Ok(feed)
    }
}

#[async_trait]
impl Subagents for RemoteModels {
    async fn inheritance(&self, extension: &str, folder: &str) -> Result<Value, AgentError> {
        self.channel.ask(own::inheritance(extension, folder)).await
    }

    async fn open(
        &self,
        extension: &str,
        work: SubagentWork,
        limits: SubagentLimits,
    ) -> Result<Box<dyn Feed>, AgentError> {
        let feed = self.feed();
        self.channel.ask(own::open_subagent(extension, feed.id, &work, limits)).await?;
        Ok(feed)
    }

    async fn assignment(&self) -> Result<Option<Value>, AgentError> {
        if !self.has_assignment {
            return Ok(None);
        }
        self.channel.ask(own::assignment()).await
    }
}

#[async_trait]
impl Providers for RemoteModels {
    async fn reply(
        &self,
        extension: &str,
        request: &str,
        message: Value,
    ) -> Result<Value, AgentError> {
        self.channel.ask(own::provider_reply(extension, request, message)).await
    }
}

#[async_trait]
impl Settings for RemoteModels {
    async fn effective(&self) -> Result<Value, AgentError> {
        self.channel.ask(own::settings()).await
    }

    async fn mcp_servers(&self) -> Result<Vec<Value>, AgentError> {
        self.channel.ask(own::mcp_servers()).await
    }
}
