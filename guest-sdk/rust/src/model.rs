//! Choosing and calling models.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::bindings::host::{model_streams, models};
use crate::context::{parse, parse_optional, to_json};
use crate::{Context, Error, Feed, Message, Result};

json_record! {
    /// A model that the agent knows. Keys and headers stay with the agent.
    Model
}

impl Model {
    /// Who serves it, such as `anthropic`.
    pub fn provider(&self) -> &str {
        self.0["provider"].as_str().unwrap_or_default()
    }

    /// Its id with that provider.
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// What people call it.
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or(self.id())
    }

    /// How many tokens fit in its context.
    pub fn context_window(&self) -> Option<u64> {
        self.0["contextWindow"].as_u64()
    }
}

open_enum! {
    /// How much a model thinks before it answers.
    ThinkingLevel {
        /// Not at all.
        Off = "off",
        /// The least that it can.
        Minimal = "minimal",
        /// A little.
        Low = "low",
        /// A fair amount.
        Medium = "medium",
        /// A lot.
        High = "high",
        /// More than `High`.
        ExtraHigh = "xhigh",
        /// The most that it can.
        Max = "max",
    }
}

/// Which models to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Catalogue {
    /// All that the agent knows of.
    All,
    /// Those that it has a key for.
    Available,
    /// Those that the person chose for this session.
    Scoped,
}

/// What to ask a model, outside the conversation.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct ModelRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    system_prompt: Option<String>,
    messages: Vec<Message>,
    #[serde(skip)]
    options: Map<String, Value>,
}

impl ModelRequest {
    /// Asks for the message that follows these.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> ModelRequest {
        let messages = messages.into_iter().collect();
        ModelRequest { system_prompt: None, messages, options: Map::new() }
    }

    /// Sets the system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> ModelRequest {
        ModelRequest { system_prompt: Some(text.into()), ..self }
    }

    /// Bounds the length of the answer.
    pub fn max_tokens(self, tokens: u32) -> ModelRequest {
        self.option("maxTokens", tokens)
    }

    /// Sets any sampling option, such as `temperature`.
    pub fn option(mut self, name: &str, value: impl Into<Value>) -> ModelRequest {
        self.options.insert(name.to_owned(), value.into());
        self
    }
}

/// Models. Reading needs only the baseline, and the rest needs `model`.
impl Context {
    /// The session's model.
    pub fn model(&self) -> Result<Option<Model>> {
        parse_optional(models::get_model(self.raw()))
    }

    /// Lists models.
    pub fn models(&self, catalogue: Catalogue) -> Result<Vec<Model>> {
        let catalogue = match catalogue {
            Catalogue::All => models::Catalogue::All,
            Catalogue::Available => models::Catalogue::Available,
            Catalogue::Scoped => models::Catalogue::Scoped,
        };
        parse(models::list_models(self.raw(), catalogue))
    }

    /// Changes the session's model. False if the agent cannot use that one.
    pub async fn set_model(&self, provider: &str, id: &str) -> Result<bool> {
        let changed = models::set_model(self.raw(), self.origin(), provider.into(), id.into());
        changed.await.map_err(Error::refused)
    }

    /// The session's thinking level.
    pub fn thinking_level(&self) -> Result<ThinkingLevel> {
        models::get_thinking_level(self.raw()).map(ThinkingLevel::from).map_err(Error::refused)
    }

    /// Changes the session's thinking level.
    pub fn set_thinking_level(&self, level: ThinkingLevel) -> Result {
        models::set_thinking_level(self.raw(), level.as_str()).map_err(Error::refused)
    }

    /// Has the agent ask a model, and gives the answer. A handler's clock stops meanwhile. When the
    /// provider fails, the answer may be one whose [`Message::is_error`] is true.
    pub async fn complete(&self, model: &Model, request: ModelRequest) -> Result<Message> {
        self.call_model("complete", model, &request, &request.options).await.map(Message::from)
    }

    /// Runs any operation of the agent's model registry, such as `classify`.
    pub async fn call_model(
        &self,
        operation: &str,
        model: &Model,
        input: impl Serialize,
        options: impl Serialize,
    ) -> Result<Value> {
        let request = raw_request(operation, model, input, options)?;
        parse(models::call_model(self.raw(), self.origin(), request).await)
    }

    /// As [`Context::complete`], but gives the answer's deltas as they are written. Text arrives as
    /// `{"type": "text_delta", "delta": …}`, and the last one has the whole `message`.
    pub fn stream(&self, model: &Model, request: &ModelRequest) -> Result<Feed> {
        let request = raw_request("complete", model, request, &request.options)?;
        let id = model_streams::open_model_stream(self.raw(), &request);
        Ok(Feed::new(self, id.map_err(Error::refused)?))
    }
}

fn raw_request(
    operation: &str,
    model: &Model,
    input: impl Serialize,
    options: impl Serialize,
) -> Result<models::ModelRequest> {
    Ok(models::ModelRequest {
        operation: operation.to_owned(),
        provider: model.provider().to_owned(),
        id: model.id().to_owned(),
        input: to_json(&input)?,
        options: to_json(&options)?,
    })
}
