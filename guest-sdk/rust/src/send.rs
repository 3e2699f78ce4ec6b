//! Speaking to the model.

use serde::Serialize;

use crate::bindings::host::messages;
use crate::context::to_json;
use crate::{Context, CustomMessage, Error, Part, Result};

/// When a message reaches the model.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Delivery {
    #[serde(skip_serializing_if = "Option::is_none")]
    deliver_as: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    trigger_turn: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    expand_prompt_templates: bool,
}

impl Delivery {
    /// During a turn, as soon as the running tools have finished.
    pub fn steer() -> Delivery {
        Delivery { deliver_as: Some("steer"), ..Delivery::default() }
    }

    /// During a turn, once the model has nothing left to do.
    pub fn follow_up() -> Delivery {
        Delivery { deliver_as: Some("followUp"), ..Delivery::default() }
    }

    /// With the person's next prompt. Only for custom messages.
    pub fn next_turn() -> Delivery {
        Delivery { deliver_as: Some("nextTurn"), ..Delivery::default() }
    }

    /// Starts a turn if the session is idle, as a user message always does.
    pub fn trigger_turn(self) -> Delivery {
        Delivery { trigger_turn: true, ..self }
    }

    /// Expands prompt templates in a user message. It never runs another extension's command.
    pub fn expand_templates(self) -> Delivery {
        Delivery { expand_prompt_templates: true, ..self }
    }
}

/// Messages. Needs `agent.send`. None of these waits for the turn that it starts;
/// [`Context::wait_for_idle`] does.
impl Context {
    /// Sends a message as the extension.
    pub fn send_message(&self, message: CustomMessage, delivery: Delivery) -> Result {
        let message = to_json(&message)?;
        let options = to_json(&delivery)?;
        messages::send_message(self.raw(), self.call_id(), &message, &options)
            .map_err(Error::refused)
    }

    /// Sends text as the person.
    pub fn send_user_message(&self, text: &str, delivery: Delivery) -> Result {
        self.send_as_user(&to_json(text)?, &delivery)
    }

    /// Sends text and images as the person.
    pub fn send_user_parts(&self, parts: &[Part], delivery: Delivery) -> Result {
        self.send_as_user(&to_json(parts)?, &delivery)
    }

    fn send_as_user(&self, content: &str, delivery: &Delivery) -> Result {
        messages::send_user_message(self.raw(), self.call_id(), content, &to_json(delivery)?)
            .map_err(Error::refused)
    }
}
