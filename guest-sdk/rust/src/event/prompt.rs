//! From what the person typed to what the model is shown.

use serde_json::{Value, json};

use crate::{CustomMessage, Message, Part};

open_enum! {
    /// Where an [`Input`] came from.
    InputSource {
        /// The person typed it.
        Interactive = "interactive",
        /// A program sent it.
        Rpc = "rpc",
        /// An extension sent it.
        Extension = "extension",
    }
}

events! {
    /// A prompt came in. Needs `session.read`. Answer: [`InputAction`].
    Input = "input" {
        /// Its text, as earlier handlers left it.
        pub text: String,
        /// Its images.
        pub images: Option<Vec<Part>>,
        /// Where it came from.
        pub source: InputSource,
        /// `steer` or `followUp`, if a turn is running.
        pub streaming_behavior: Option<String>,
    }

    /// The agent is about to work on a prompt. Needs `session.read`. Answer: [`StartEdit`].
    BeforeAgentStart = "before_agent_start" {
        /// The prompt, which is empty if an extension's `message` starts the work.
        pub prompt: String,
        /// The prompt's images.
        pub images: Option<Vec<Part>>,
        /// The extension's message that starts the work.
        pub message: Option<Message>,
        /// The system prompt, as earlier handlers left it.
        pub system_prompt: String,
        /// What the system prompt is built from.
        pub system_prompt_options: Value,
    }

    /// Pi's `context`: the model is about to be shown these messages. Needs `session.read`. Answer:
    /// [`ContextEdit`].
    ModelContext = "context" {
        /// The messages, without system ones, as earlier handlers left them.
        pub messages: Vec<Message>,
    }

    /// As [`ModelContext`], after all its handlers, and with the system messages.
    ModelContextWithSystem = "context_with_system" {
        /// The messages, as earlier handlers left them.
        pub messages: Vec<Message>,
    }
}

answer! {
    /// What becomes of a prompt. Anything but passing it on needs `agent.send`.
    InputAction for Input
}

impl InputAction {
    /// Passes it on as it is.
    pub fn pass() -> InputAction {
        InputAction::default()
    }

    /// Passes this text on instead.
    pub fn transform(text: impl Into<String>) -> InputAction {
        InputAction::default().with("action", "transform").with("text", text.into())
    }

    /// Passes this text and these images on instead.
    pub fn transform_with_images(text: impl Into<String>, images: Vec<Part>) -> InputAction {
        InputAction::transform(text).with("images", images)
    }

    /// Says that the extension has dealt with it, so that the model never sees it.
    pub fn handled() -> InputAction {
        InputAction::default().with("action", "handled")
    }
}

answer! {
    /// What to add before the agent starts. Needs `context.edit`.
    StartEdit for BeforeAgentStart
}

impl StartEdit {
    /// Changes nothing.
    pub fn new() -> StartEdit {
        StartEdit::default()
    }

    /// Adds a message after the prompt, which stays in the history.
    pub fn message(self, message: CustomMessage) -> StartEdit {
        self.with("message", json!(message))
    }

    /// Replaces the system prompt, for this prompt only.
    pub fn system_prompt(self, text: impl Into<String>) -> StartEdit {
        self.with("systemPrompt", text.into())
    }

    /// Replaces what the system prompt is built from.
    pub fn system_prompt_options(self, options: Value) -> StartEdit {
        self.with("systemPromptOptions", options)
    }
}

answer! {
    /// What the model is shown, for this request only.
    ContextEdit for ModelContext, ModelContextWithSystem
}

impl ContextEdit {
    /// Changes nothing.
    pub fn new() -> ContextEdit {
        ContextEdit::default()
    }

    /// Shows it these messages. Needs `context.edit`.
    pub fn messages(self, messages: Vec<Message>) -> ContextEdit {
        self.with("messages", messages)
    }
}
