//! The agent at work: runs, turns and messages.

use serde_json::Value;

use crate::{Entry, Message};

open_enum! {
    /// How a turn or a run ended.
    Outcome {
        /// The model finished.
        Completed = "completed",
        /// It was aborted.
        Aborted = "aborted",
        /// It failed.
        Error = "error",
    }
}

events! {
    /// The agent starts to work on a prompt.
    AgentStart = "agent_start" {}

    /// The agent stopped, though it may yet retry or go on. Needs `session.read`.
    AgentEnd = "agent_end" {
        /// The messages of this run.
        pub messages: Vec<Message>,
    }

    /// The agent is about to go idle. Needs `session.read`. Answer: [`BoundaryEdit`].
    AgentBeforeSettle = "agent_before_settle" {
        /// The entries that earlier handlers want to add.
        pub entries: Vec<Entry>,
        /// Whether earlier handlers want the model called again.
        #[serde(rename = "continue")]
        pub continues: bool,
        /// A preview of what the model would be shown.
        pub context: Value,
        /// How the run ended.
        pub outcome: Outcome,
    }

    /// The agent is idle, and will do nothing more unasked.
    AgentSettled = "agent_settled" {
        /// Whether the run was aborted.
        pub aborted: bool,
    }

    /// The model is about to be called.
    TurnStart = "turn_start" {
        /// Counts from 0 in each run.
        pub turn_index: u64,
        /// Milliseconds since 1970.
        pub timestamp: f64,
    }

    /// The model answered, and its tools have run. Needs `session.read`. Answer: [`BoundaryEdit`].
    TurnEnd = "turn_end" {
        /// Counts from 0 in each run.
        pub turn_index: u64,
        /// The model's answer.
        pub message: Message,
        /// The results of its tool calls.
        pub tool_results: Vec<Message>,
        /// The entry that holds the answer.
        pub message_entry_id: Option<String>,
        /// The entries that hold the results.
        pub tool_result_entry_ids: Vec<String>,
        /// The entries that earlier handlers want to add.
        pub entries: Vec<Entry>,
        /// Whether earlier handlers want the model called again.
        #[serde(rename = "continue")]
        pub continues: bool,
        /// A preview of what the model would be shown.
        pub context: Value,
        /// How the turn ended.
        pub outcome: Outcome,
    }

    /// A message of any role begins. Needs `session.read`.
    MessageStart = "message_start" {
        /// The message so far.
        pub message: Message,
    }

    /// The model wrote a little more. Needs `session.read`.
    MessageUpdate = "message_update" {
        /// The message so far.
        pub message: Message,
        /// What is new, such as `{"type": "text_delta", "delta": "..."}`.
        pub assistant_message_event: Value,
    }

    /// A message is complete. Needs `session.read`. Answer: [`MessageEdit`].
    MessageEnd = "message_end" {
        /// The message, as earlier handlers left it.
        pub message: Message,
    }
}

answer! {
    /// What happens between turns, or before the agent goes idle.
    BoundaryEdit for TurnEnd, AgentBeforeSettle
}

impl BoundaryEdit {
    /// Changes nothing.
    pub fn new() -> BoundaryEdit {
        BoundaryEdit::default()
    }

    /// Sets the entries to add, in place of those that the event lists. Needs `context.edit`.
    pub fn entries(self, entries: Vec<Entry>) -> BoundaryEdit {
        self.with("entries", entries)
    }

    /// Chooses whether the model is called again. Needs `agent.send`.
    pub fn continues(self, again: bool) -> BoundaryEdit {
        self.with("continue", again)
    }
}

answer! {
    /// What is stored of a message.
    MessageEdit for MessageEnd
}

impl MessageEdit {
    /// Changes nothing.
    pub fn new() -> MessageEdit {
        MessageEdit::default()
    }

    /// Replaces it with one of the same role. Needs `context.edit`, and `tools.control` to change
    /// its tool calls.
    pub fn message(self, message: Message) -> MessageEdit {
        self.with("message", message)
    }
}
