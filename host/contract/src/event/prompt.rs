//! `before_agent_start`, in which each handler sees the system prompt as those before it left it.
//!
//! The prompt is built from `systemPromptOptions`, which only the agent can do. A prompt that a handler
//! returns takes the place of that, and later handlers find it in the options as `forceSystemPrompt`.

use super::BEFORE_AGENT_START;
use super::combine::{Fields, Round};
use crate::value::{Kind, SharedValue};

const PROMPT: &str = "systemPrompt";
const OPTIONS: &str = "systemPromptOptions";
const FORCED: &str = "forceSystemPrompt";

/// Among a handler's changes, what the agent built from its options. No result can set it.
pub const RENDERED: &str = "renderedPrompt";

impl Round<'_> {
    /// The options from which the agent has to build the prompt again, if these changes call for that.
    pub fn options_to_render(&self, changes: &Fields) -> Option<SharedValue> {
        if self.kind.name != BEFORE_AGENT_START || changes.contains_key(PROMPT) {
            return None;
        }
        changes.get(OPTIONS).filter(|options| forced(options).is_none()).cloned()
    }

    pub(super) fn chain_start(&mut self, mut changes: Fields) {
        if let Some(message) = changes.shift_remove("message") {
            self.collect("messages", message);
        }
        if let Some(message) = changes.shift_remove("triggerMessage") {
            self.edit().insert("message".into(), message.clone());
            self.result.insert("triggerMessage".into(), message);
        }
        if let Some(images) = changes.shift_remove("images") {
            self.set("images", images);
        }
        if let Some(options) = changes.shift_remove(OPTIONS) {
            if let Some(prompt) = forced(&options) {
                self.set(PROMPT, prompt);
            }
            self.set(OPTIONS, options);
        }
        if let Some(prompt) = changes.shift_remove(RENDERED) {
            self.edit().insert(PROMPT.into(), prompt);
            self.result.shift_remove(PROMPT);
        }
        if let Some(prompt) = changes.shift_remove(PROMPT) {
            let options = self.edit().get_mut(OPTIONS);
            if let Some(options) = options.filter(|options| options.kind() == Kind::Object) {
                let mut fields = Fields::from_iter(options.members());
                fields.insert(FORCED.into(), prompt.clone());
                *options = SharedValue::object(fields);
            }
            self.set(PROMPT, prompt);
        }
    }
}

fn forced(options: &SharedValue) -> Option<SharedValue> {
    options.get(FORCED).filter(|prompt| prompt.kind() == Kind::String)
}
