//! `before_agent_start`, in which each handler sees the system prompt as those before it left it.
//!
//! The prompt is built from `systemPromptOptions`, which only the agent can do. A prompt that a handler
//! returns takes the place of that, and later handlers find it in the options as `forceSystemPrompt`.

use serde_json::Value;

use super::BEFORE_AGENT_START;
use super::combine::{Fields, Round};
use crate::refusal::Refusal;

const PROMPT: &str = "systemPrompt";
const OPTIONS: &str = "systemPromptOptions";
const FORCED: &str = "forceSystemPrompt";

/// Among a handler's changes, what the agent built from its options. No result can set it.
pub const RENDERED: &str = "renderedPrompt";

impl Round<'_> {
    /// The options from which the agent has to build the prompt again, if these changes call for that.
    pub fn options_to_render(&self, changes: &Fields) -> Option<Value> {
        if self.kind.name != BEFORE_AGENT_START || changes.contains_key(PROMPT) {
            return None;
        }
        changes.get(OPTIONS).filter(|options| !options[FORCED].is_string()).cloned()
    }

    pub(super) fn chain_start(&mut self, mut changes: Fields) -> Result<(), Refusal> {
        if let Some(message) = changes.remove("message") {
            self.collect("messages".to_owned(), message);
        }
        if let Some(message) = changes.remove("triggerMessage") {
            self.edit()?.insert("message".to_owned(), message.clone());
            self.result.insert("triggerMessage".to_owned(), message);
        }
        if let Some(images) = changes.remove("images") {
            self.set("images", images)?;
        }
        if let Some(options) = changes.remove(OPTIONS) {
            if options[FORCED].is_string() {
                self.set(PROMPT, options[FORCED].clone())?;
            }
            self.set(OPTIONS, options)?;
        }
        if let Some(prompt) = changes.remove(RENDERED) {
            self.edit()?.insert(PROMPT.to_owned(), prompt);
            self.result.remove(PROMPT);
        }
        if let Some(prompt) = changes.remove(PROMPT) {
            if let Some(Value::Object(options)) = self.edit()?.get_mut(OPTIONS) {
                options.insert(FORCED.to_owned(), prompt.clone());
            }
            self.set(PROMPT, prompt)?;
        }
        Ok(())
    }
}
