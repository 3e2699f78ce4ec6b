//! Guards: which handlers an event waits on, and what it comes to when one cannot decide.

use serde_json::{Value, json};

use super::{Combine, EventKind, MESSAGE_END, TOOL_CALL, TOOL_RESULT};
use crate::capability::Permissions;
use crate::value::SharedValue;

/// What a message keeps when its content is withheld: enough for the agent to store it and to
/// answer the tool call that it belongs to.
pub const ENVELOPE: &[&str] = &[
    "role",
    "timestamp",
    "customType",
    "display",
    "toolCallId",
    "toolName",
    "api",
    "provider",
    "model",
    "usage",
];

impl EventKind {
    /// Whether a handler with these permissions may block or edit what the event announces.
    #[doc(hidden)]
    pub fn is_guarded_by(&self, permissions: &Permissions) -> bool {
        let may_cancel =
            || self.fields().any(|(name, needs)| name == "cancel" && permissions.has(needs));
        self.guarded_by.is_some_and(|capability| permissions.has(capability) || may_cancel())
    }

    /// Whether a gate with these permissions may rewrite what the other gates judge.
    #[doc(hidden)]
    pub fn is_rewritten_by(&self, permissions: &Permissions) -> bool {
        self.fields().any(|(name, needs)| name == "input" && permissions.has(needs))
    }

    /// The result that stands in for the handlers' when a guard cannot decide. An agent that only
    /// applies it, and does not look at [`Outcome::stopped`](super::Outcome::stopped), sends no content.
    #[doc(hidden)]
    pub fn closed(&self, cause: &str, payload: &SharedValue) -> Value {
        match self.name() {
            TOOL_CALL => json!({"block": true, "reason": format!("Blocked: {cause}")}),
            TOOL_RESULT => {
                json!({"content": withheld("result", cause), "details": {}, "isError": true})
            }
            MESSAGE_END => json!({"message": withheld_message(payload, cause)}),
            "user_bash" => {
                let output = format!("Blocked: {cause}");
                json!({"result": {"output": output, "exitCode": 1, "cancelled": false, "truncated": false}})
            }
            "input" => json!({"action": "handled"}),
            "context" | "context_with_system" => {
                json!({"cancel": true, "reason": cause, "messages": []})
            }
            "before_provider_request" => json!({}),
            _ if self.combine == Combine::Gate => {
                json!({"cancel": true, "block": true, "reason": cause})
            }
            _ => json!({"cancel": true, "reason": cause}),
        }
    }
}

fn withheld(what: &str, cause: &str) -> Value {
    json!([{"type": "text", "text": format!("The {what} was withheld: {cause}")}])
}

fn withheld_message(payload: &SharedValue, cause: &str) -> Value {
    let old = payload.field("message");
    let mut message = json!({});
    for name in ENVELOPE {
        if let Some(Ok(value)) = old.get(name).map(|value| value.to_value()) {
            message[name] = value;
        }
    }
    message["content"] = withheld("message", cause);
    match message["role"].as_str() {
        Some("toolResult") => message["isError"] = true.into(),
        // Its tool calls went with its content.
        Some("assistant") => message["stopReason"] = "stop".into(),
        _ => {}
    }
    message
}
