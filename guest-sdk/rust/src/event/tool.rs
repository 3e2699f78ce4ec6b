//! Tool calls: gating them, watching them, and filtering their results.

use serde_json::Value;

use crate::Part;

events! {
    /// A tool is about to run. Needs `tools.gate`. Answer: [`Verdict`].
    ///
    /// If the handler fails, the call is blocked. If another extension changes the input after the
    /// handler allowed it, the handler is asked again.
    ToolCall = "tool_call" {
        /// The model's id for the call.
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        /// The tool.
        pub tool_name: String,
        /// Its arguments.
        pub input: Value,
    }

    /// A tool has run, and the model is about to see its result. Needs `session.read`. Answer:
    /// [`ResultEdit`].
    ///
    /// If the handler of an extension that may edit the result fails, the result is withheld.
    ToolResult = "tool_result" {
        /// The model's id for the call.
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        /// The tool.
        pub tool_name: String,
        /// Its arguments.
        pub input: Value,
        /// What the model will see, as earlier handlers left it.
        pub content: Vec<Part>,
        /// What is stored beside it. Null if nothing.
        pub details: Value,
        /// The result for programs.
        pub structured_content: Option<Value>,
        /// Whether the tool failed.
        pub is_error: bool,
        /// The tokens that the tool's own model calls used.
        pub usage: Option<Value>,
    }

    /// The agent takes up a tool call, before any gate. Needs `session.read`.
    ToolExecutionStart = "tool_execution_start" {
        /// The model's id for the call.
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        /// The tool.
        pub tool_name: String,
        /// Its arguments.
        pub args: Value,
    }

    /// A tool reported progress. Needs `session.read`.
    ToolExecutionUpdate = "tool_execution_update" {
        /// The model's id for the call.
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        /// The tool.
        pub tool_name: String,
        /// Its arguments.
        pub args: Value,
        /// What it has so far.
        pub partial_result: Value,
    }

    /// The agent is done with a tool call. Needs `session.read`.
    ToolExecutionEnd = "tool_execution_end" {
        /// The model's id for the call.
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        /// The tool.
        pub tool_name: String,
        /// Its result, after all filters.
        pub result: Value,
        /// Whether it failed or was blocked.
        pub is_error: bool,
        /// How long it ran.
        pub duration_ms: Option<f64>,
    }
}

answer! {
    /// Whether a tool may run.
    Verdict for ToolCall
}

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

answer! {
    /// Changes to a tool's result. Each needs `context.edit`.
    ResultEdit for ToolResult
}

impl ResultEdit {
    /// Changes nothing.
    pub fn new() -> ResultEdit {
        ResultEdit::default()
    }

    /// Replaces what the model sees. The structured content is dropped unless it is set too.
    pub fn content(self, content: Vec<Part>) -> ResultEdit {
        self.with("content", content)
    }

    /// Replaces what is stored beside it.
    pub fn details(self, details: Value) -> ResultEdit {
        self.with("details", details)
    }

    /// Replaces the result for programs.
    pub fn structured_content(self, content: Value) -> ResultEdit {
        self.with("structuredContent", content)
    }

    /// Marks it as a failure, or as a success.
    pub fn error(self, is_error: bool) -> ResultEdit {
        self.with("isError", is_error)
    }

    /// Replaces the count of tokens that the tool used.
    pub fn usage(self, usage: Value) -> ResultEdit {
        self.with("usage", usage)
    }
}
