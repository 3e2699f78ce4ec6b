//! The answers whose methods do more than set one field.

use serde_json::{Value, json};

use super::{
    CompactionEdit, CompactionPreparation, InputAction, Rename, TreeEdit, Verdict, Veto, Warming,
};
use crate::Part;

impl Verdict {
    /// Has no objection. Another gate may still block the call.
    pub fn allow() -> Verdict {
        Verdict::default()
    }

    /// Blocks the call, and tells the model why.
    pub fn block(reason: impl Into<String>) -> Verdict {
        Verdict::default().with("block", true).with("reason", reason.into())
    }

    /// Blocks the call, and asks the agent to end the turn.
    pub fn block_and_stop(reason: impl Into<String>) -> Verdict {
        Verdict::block(reason).with("terminate", true)
    }

    /// Allows the call with these arguments instead. Needs `tools.control`.
    pub fn rewrite(input: Value) -> Verdict {
        Verdict::default().with("input", input)
    }
}

/// Anything but passing a prompt on needs `agent.send`.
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

impl Veto {
    /// Lets it go ahead.
    pub fn proceed() -> Veto {
        Veto::default()
    }

    /// Stops it. Needs `session.control`.
    pub fn cancel() -> Veto {
        Veto::default().with("cancel", true)
    }
}

/// To change or cancel a proposal needs `session.write`.
impl Rename {
    /// Leaves the proposal as it is.
    pub fn accept() -> Rename {
        Rename::default()
    }

    /// Proposes this name instead.
    pub fn to(name: &str) -> Rename {
        Rename::default().with("update", json!({"name": name}))
    }

    /// Keeps the old name.
    pub fn cancel() -> Rename {
        Rename::default().with("cancel", true)
    }
}

/// The last extension to choose wins.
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

impl CompactionEdit {
    /// Changes nothing.
    pub fn new() -> CompactionEdit {
        CompactionEdit::default()
    }

    /// Stops the compaction. Needs `session.control`.
    pub fn cancel(self) -> CompactionEdit {
        self.with("cancel", true)
    }

    /// Supplies the summary, so that the agent need not ask a model. `details` is stored with it.
    /// Needs `context.edit`.
    pub fn summary(
        self,
        preparation: &CompactionPreparation,
        summary: &str,
        details: Option<Value>,
    ) -> CompactionEdit {
        let mut compaction = json!({
            "summary": summary,
            "firstKeptEntryId": preparation.first_kept_entry_id,
            "tokensBefore": preparation.tokens_before,
        });
        if let Some(details) = details {
            compaction["details"] = details;
        }
        self.with("compaction", compaction)
    }
}

impl TreeEdit {
    /// Changes nothing.
    pub fn new() -> TreeEdit {
        TreeEdit::default()
    }

    /// Stops the move. Needs `session.control`.
    pub fn cancel(self) -> TreeEdit {
        self.with("cancel", true)
    }

    /// Supplies the summary of the branch being left. `details` is stored with it. Needs
    /// `context.edit`.
    pub fn summary(self, summary: &str, details: Option<Value>) -> TreeEdit {
        let mut summary = json!({"summary": summary});
        if let Some(details) = details {
            summary["details"] = details;
        }
        self.with("summary", summary)
    }

    /// Adds to the agent's instructions for the summary. Needs `context.edit`.
    pub fn instructions(self, text: &str) -> TreeEdit {
        self.with("customInstructions", text)
    }

    /// Uses only the instructions given here. Needs `context.edit`.
    pub fn replace_instructions(self) -> TreeEdit {
        self.with("replaceInstructions", true)
    }

    /// Labels the new leaf. Needs `session.write`.
    pub fn label(self, label: &str) -> TreeEdit {
        self.with("label", label)
    }
}
