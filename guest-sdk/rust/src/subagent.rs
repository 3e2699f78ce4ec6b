//! Subagents, and a model's answer as it is written.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::bindings::host::{feeds, subagents};
use crate::context::{parse_optional, to_json};
use crate::{Context, Error, Message, Result};

/// Events that the agent produces over time. Dropping it stops the work behind them.
#[derive(Debug)]
pub struct Feed {
    context: Context,
    id: u32,
}

impl Feed {
    pub(crate) fn new(context: &Context, id: u32) -> Feed {
        Feed { context: context.clone(), id }
    }

    /// Waits for the next events, or gives none after the last. A handler's clock stops meanwhile.
    pub async fn read(&mut self) -> Result<Option<Vec<Value>>> {
        parse_optional(feeds::read_feed(self.context.raw(), self.context.origin(), self.id).await)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        // If the epoch has ended, the host has closed it already.
        drop(feeds::close_feed(self.context.raw(), self.id));
    }
}

/// A task for a subagent. By default it has the session's model, tools and folder.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Subagent(Map<String, Value>);

impl Subagent {
    /// A subagent that gets this prompt. No extension runs in it, and its conversation is not stored.
    pub fn new(prompt: &str) -> Subagent {
        Subagent(Map::new())
            .option("prompts", [prompt])
            .option("noExtensions", true)
            .option("noSession", true)
    }

    /// Gives it only these of the session's tools.
    pub fn tools(self, names: &[&str]) -> Subagent {
        self.option("tools", names)
    }

    /// Sets any field of the task, such as `model` or `appendSystemPrompt`.
    pub fn option(mut self, name: &str, value: impl Into<Value>) -> Subagent {
        self.0.insert(name.to_owned(), value.into());
        self
    }
}

/// Subagents. Needs `agent.spawn`.
impl Context {
    /// Starts a subagent, and gives the events of Pi's JSON mode.
    pub fn start_subagent(&self, subagent: &Subagent) -> Result<Feed> {
        let id = subagents::start_subagent(self.raw(), &to_json(subagent)?);
        Ok(Feed::new(self, id.map_err(Error::refused)?))
    }

    /// Runs a subagent to its end, and gives its last message, if it wrote any.
    pub async fn run_subagent(&self, subagent: &Subagent) -> Result<Option<Message>> {
        let mut feed = self.start_subagent(subagent)?;
        let mut last = None;
        while let Some(events) = feed.read().await? {
            for mut event in events {
                if event["type"] == "message_end" && event["message"]["role"] == "assistant" {
                    last = Some(Message::from(event["message"].take()));
                }
            }
        }
        Ok(last)
    }
}
