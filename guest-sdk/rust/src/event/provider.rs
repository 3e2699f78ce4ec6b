//! The model, and the requests made to its provider.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Model, ThinkingLevel};

events! {
    /// A request is about to be sent. Needs `provider`. Answer: the whole new body, as a [`Value`].
    BeforeProviderRequest = "before_provider_request" {
        /// The body in the provider's own format, as earlier handlers left it.
        pub payload: Value,
    }

    /// A request's headers are about to be sent. Needs `provider`. Answer: [`HeadersEdit`].
    BeforeProviderHeaders = "before_provider_headers" {
        /// The headers, in which `None` suppresses one that the agent would add.
        pub headers: BTreeMap<String, Option<String>>,
    }

    /// The provider began to answer. Needs `provider`.
    AfterProviderResponse = "after_provider_response" {
        /// The HTTP status.
        pub status: u16,
        /// The response's headers.
        pub headers: BTreeMap<String, String>,
    }

    /// The provider sent one item of its stream. Needs `session.read`.
    ProviderStreamEvent = "provider_stream_event" {
        /// The provider.
        pub provider: String,
        /// The protocol that it speaks.
        pub api: String,
        /// The model's id.
        pub model: String,
        /// The item, in the provider's own format.
        pub data: Value,
    }

    /// The agent is deciding whether to keep the provider's cache warm. Needs `model`. Answer:
    /// [`Warming`].
    CacheWarmingDecision = "cache_warming_decision" {
        /// What warming costs.
        pub warm_cost: f64,
        /// What a cold cache would cost.
        pub miss_cost: f64,
        /// How likely the session is to go on, from 0 to 1.
        pub continuation_probability: f64,
        /// What the agent means to do: `warm` or `stop`.
        pub action: String,
    }

    /// The session's model changed.
    ModelSelect = "model_select" {
        /// The model now.
        pub model: Model,
        /// The model before.
        pub previous_model: Option<Model>,
        /// `set`, `cycle` or `restore`.
        pub source: String,
    }

    /// The session's thinking level changed.
    ThinkingLevelSelect = "thinking_level_select" {
        /// The level now.
        pub level: ThinkingLevel,
        /// The level before.
        pub previous_level: ThinkingLevel,
    }
}

answer! {
    /// The headers to send.
    HeadersEdit for BeforeProviderHeaders
}

impl HeadersEdit {
    /// Changes nothing.
    pub fn new() -> HeadersEdit {
        HeadersEdit::default()
    }

    /// Sends these in place of those that the event lists.
    pub fn headers(self, headers: BTreeMap<String, Option<String>>) -> HeadersEdit {
        self.with("headers", json!(headers))
    }
}

answer! {
    /// Whether to keep the provider's cache warm. The last extension to choose wins.
    Warming for CacheWarmingDecision
}

impl Warming {
    /// Leaves the choice to others.
    pub fn pass() -> Warming {
        Warming::default()
    }

    /// Keeps it warm.
    pub fn warm() -> Warming {
        Warming::default().with("action", "warm")
    }

    /// Lets it go cold.
    pub fn stop() -> Warming {
        Warming::default().with("action", "stop")
    }
}
