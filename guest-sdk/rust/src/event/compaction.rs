//! Compacting the history, and moving about in its tree.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Entry, Message};

open_enum! {
    /// Why the history is compacted.
    CompactionReason {
        /// Someone asked.
        Manual = "manual",
        /// The context is nearly full.
        Threshold = "threshold",
        /// The provider refused a request as too long.
        Overflow = "overflow",
    }
}

/// What a compaction is about to replace.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CompactionPreparation {
    /// The first entry that stays.
    pub first_kept_entry_id: Option<String>,
    /// The messages that the summary will stand for.
    pub messages_to_summarize: Vec<Message>,
    /// The start of a turn that the cut falls within.
    pub turn_prefix_messages: Vec<Message>,
    /// Whether the cut falls within a turn.
    pub is_split_turn: bool,
    /// The size of the context now.
    pub tokens_before: u64,
    /// The summary of the compaction before.
    pub previous_summary: Option<String>,
    /// The files that those messages read and changed.
    pub file_ops: Value,
    /// The agent's compaction settings.
    pub settings: Value,
}

/// The move in the tree that is about to be made.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TreePreparation {
    /// The entry to move to.
    pub target_id: String,
    /// The leaf now.
    pub old_leaf_id: Option<String>,
    /// Where the two branches part.
    pub common_ancestor_id: Option<String>,
    /// The entries being left.
    pub entries_to_summarize: Vec<Entry>,
    /// Whether the person asked for a summary of them.
    pub user_wants_summary: bool,
    /// Instructions for that summary.
    pub custom_instructions: Option<String>,
    /// Whether they replace the agent's own.
    pub replace_instructions: Option<bool>,
    /// The label for the new leaf.
    pub label: Option<String>,
}

events! {
    /// The history is about to be compacted. Needs `session.read`. Answer: [`CompactionEdit`] or
    /// [`Veto`](super::Veto).
    SessionBeforeCompact = "session_before_compact" {
        /// What will be replaced.
        pub preparation: CompactionPreparation,
        /// The current branch.
        pub branch_entries: Vec<Entry>,
        /// What the person asked of the summary.
        pub custom_instructions: Option<String>,
        /// Why.
        pub reason: CompactionReason,
        /// Whether a turn that overflowed will be tried again.
        pub will_retry: bool,
    }

    /// The history was compacted. The instance and its state carry on. Needs `session.read`.
    SessionCompact = "session_compact" {
        /// The entry that holds the summary.
        pub compaction_entry: Entry,
        /// Whether an extension wrote the summary.
        pub from_extension: bool,
        /// Why.
        pub reason: CompactionReason,
        /// Whether a turn that overflowed will be tried again.
        pub will_retry: bool,
    }

    /// A compaction did not finish.
    SessionCompactFailed = "session_compact_failed" {
        /// Why it was tried.
        pub reason: CompactionReason,
        /// What went wrong.
        pub error_message: Option<String>,
        /// Whether it was aborted or cancelled.
        pub aborted: bool,
        /// Whether a turn that overflowed would have been tried again.
        pub will_retry: bool,
        /// Whether an extension wrote the summary.
        pub from_extension: bool,
    }

    /// The leaf is about to move. Needs `session.read`. Answer: [`TreeEdit`] or
    /// [`Veto`](super::Veto).
    SessionBeforeTree = "session_before_tree" {
        /// The move.
        pub preparation: TreePreparation,
    }

    /// The leaf moved, so state that was built from the branch is out of date. Needs `session.read`.
    SessionTree = "session_tree" {
        /// The leaf now.
        pub new_leaf_id: Option<String>,
        /// The leaf before.
        pub old_leaf_id: Option<String>,
        /// The summary of the branch that was left.
        pub summary_entry: Option<Entry>,
        /// Whether an extension wrote that summary.
        pub from_extension: Option<bool>,
    }
}

answer! {
    /// How a compaction goes ahead.
    CompactionEdit for SessionBeforeCompact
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

answer! {
    /// How a move in the tree goes ahead.
    TreeEdit for SessionBeforeTree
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
