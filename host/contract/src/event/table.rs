//! Every event of Pi 1.10.0 that can be granted, and Carrel's two for renaming.
//!
//! To add one, add a row and run `cargo xtask generate`, which writes the SDKs' types, the JSON Schema
//! and docs/events.md from it. In a row, `with` is a field of the payload and `sets` one of the result.

use super::Combine::{Chain, Collect, FirstAnswer, FirstCancel, Gate, Replace};
use super::schema::Type::{Count, Flag, HttpStatus, Known, List, Map, Optional, ThinkingLevel};
use super::schema::{Field, ResultField, Type};
use super::types::*;
use super::{
    BEFORE_AGENT_START, BEFORE_RENAME, Combine, EventKind, MESSAGE_END, SESSION_SHUTDOWN,
    SESSION_START, TOOL_CALL, TOOL_RESULT,
};
use crate::capability::Capability::{
    self, AgentSend, ContextEdit, Model, Provider, SessionControl, SessionRead, SessionStatus,
    SessionWrite, ToolsControl, ToolsGate, Ui,
};

pub(super) fn rows() -> Vec<EventKind> {
    vec![
        reserved(SESSION_START, SessionStatus, "The instance may now act. It comes exactly once.")
            .with("reason", SESSION_REASON, "Why it starts.")
            .with("previousSessionFile", OPTIONAL_TEXT, "The session that it took over from."),
        reserved(SESSION_SHUTDOWN, SessionStatus, "The instance has a short time left to finish.")
            .with("reason", SESSION_REASON, "Why it ends.")
            .with("targetSessionFile", OPTIONAL_TEXT, "The session that takes over."),
        event("resources_discover", SessionStatus, "The agent looks for skills, prompts, themes.")
            .with("cwd", TEXT, "The working folder.")
            .with("reason", SESSION_REASON, "`startup` or `reload`.")
            .results(Collect, "Resources")
            .sets("skillPaths", List(&TEXT), ContextEdit, "Offers skills, within `fs.read`.")
            .sets("promptPaths", List(&TEXT), ContextEdit, "Offers prompts, within `fs.read`.")
            .sets("themePaths", List(&TEXT), ContextEdit, "Offers themes, within `fs.read`."),
        reserved(BEFORE_RENAME, SessionRead, "The session is about to be renamed.")
            .with("update", UPDATE, "The proposal, as earlier handlers left it.")
            .results(Chain, "Rename")
            .sets("update", UPDATE, SessionWrite, "Proposes this instead.")
            .sets("cancel", Flag, SessionWrite, "Keeps the old name.")
            .guarded_by(SessionWrite),
        reserved("session_info_changed", SessionRead, "Pi's form of `session_metadata_change`.")
            .with("name", OPTIONAL_TEXT, "The name, unless it was cleared."),
        reserved("session_metadata_change", SessionRead, "The session was renamed.").with(
            "update",
            UPDATE,
            "What changed.",
        ),
        event("session_before_switch", SessionControl, "Another session is about to take over.")
            .with("reason", SESSION_REASON, "`new` or `resume`.")
            .with("targetSessionFile", OPTIONAL_TEXT, "The stored session.")
            .cancellable("Veto")
            .guarded_by(SessionControl),
        event("session_before_fork", SessionControl, "The session is about to be forked.")
            .with("entryId", OPTIONAL_TEXT, "Where it branches off.")
            .with("position", TEXT, "`before` or `at` that entry.")
            .cancellable("ForkEdit")
            .sets("skipConversationRestore", Flag, SessionControl, "Forks without rewinding.")
            .guarded_by(SessionControl),
        compaction("session_before_compact", SessionRead, "The history is about to be compacted.")
            .with("preparation", COMPACTION, "What will be replaced.")
            .with("branchEntries", List(&ENTRY), "The current branch.")
            .with("customInstructions", OPTIONAL_TEXT, "What the person asked of the summary.")
            .cancellable("CompactionEdit")
            .sets("preparation", OBJECT, ContextEdit, "Changes what will be replaced.")
            .sets("compaction", OBJECT, ContextEdit, "Supplies the summary, in place of a model.")
            .guarded_by(ContextEdit),
        compaction("session_compact", SessionRead, "The history was compacted. State carries on.")
            .with("compactionEntry", ENTRY, "The entry that holds the summary.")
            .with("fromExtension", BOOLEAN, "Whether an extension wrote the summary."),
        compaction("session_compact_failed", SessionStatus, "A compaction did not finish.")
            .with("errorMessage", OPTIONAL_TEXT, "What went wrong.")
            .with("aborted", BOOLEAN, "Whether it was aborted or cancelled.")
            .with("fromExtension", BOOLEAN, "Whether an extension wrote the summary."),
        event("session_before_tree", SessionRead, "The leaf of the history is about to move.")
            .with("preparation", TREE_MOVE, "The move.")
            .cancellable("TreeEdit")
            .sets("preparation", OBJECT, ContextEdit, "Changes what will be summarised.")
            .sets("summary", OBJECT, ContextEdit, "Supplies the summary of the branch being left.")
            .sets("customInstructions", TEXT, ContextEdit, "Adds instructions for the summary.")
            .sets("replaceInstructions", Flag, ContextEdit, "Uses only those instructions.")
            .sets("label", TEXT, SessionWrite, "Labels the new leaf.")
            .guarded_by(ContextEdit),
        event("session_tree", SessionRead, "The leaf moved. State built from the branch is stale.")
            .with("newLeafId", OPTIONAL_TEXT, "The leaf now.")
            .with("oldLeafId", OPTIONAL_TEXT, "The leaf before.")
            .with("summaryEntry", Optional(&ENTRY), "The summary of the branch that was left.")
            .with("fromExtension", Optional(&BOOLEAN), "Whether an extension wrote that summary."),
        event("input", SessionRead, "A prompt came in.")
            .with("text", TEXT, "Its text, as earlier handlers left it.")
            .with("images", Optional(&PARTS), "Its images.")
            .with("source", INPUT_SOURCE, "Where it came from.")
            .with("streamingBehavior", OPTIONAL_TEXT, "`steer` or `followUp`, during a turn.")
            .results(Chain, "InputAction")
            .sets("action", TEXT, AgentSend, "`continue`, `transform` or `handled`.")
            .sets("text", TEXT, AgentSend, "With `transform`, replaces the text.")
            .sets("images", PARTS, AgentSend, "With `transform`, replaces the images.")
            .guarded_by(AgentSend),
        event(BEFORE_AGENT_START, SessionRead, "The agent is about to work on a prompt.")
            .with("prompt", TEXT, "The prompt, unless an extension's `message` starts the work.")
            .with("images", Optional(&PARTS), "The prompt's images.")
            .with("message", Optional(&MESSAGE), "The extension's message that starts the work.")
            .with("systemPrompt", TEXT, "The system prompt, as earlier handlers left it.")
            .with("systemPromptOptions", ANY, "What the system prompt is built from.")
            .results(Chain, "StartEdit")
            .sets("message", Known("CustomMessage"), ContextEdit, "Stores one after the prompt.")
            .sets("systemPrompt", TEXT, ContextEdit, "Replaces it, for this prompt only.")
            .sets("systemPromptOptions", OBJECT, ContextEdit, "Replaces what it is built from.")
            .sets("images", PARTS, ContextEdit, "Replaces the prompt's images.")
            .sets("triggerMessage", MESSAGE, ContextEdit, "Replaces the event's `message`.")
            .guarded_by(ContextEdit),
        event("agent_start", SessionStatus, "The agent starts to work on a prompt."),
        event("agent_end", SessionRead, "The agent stopped, though it may yet retry or go on.")
            .with("messages", List(&MESSAGE), "The messages of this run."),
        boundary("agent_before_settle", "The agent is about to go idle."),
        event("agent_settled", SessionStatus, "The agent is idle, and will do nothing unasked.")
            .with("aborted", BOOLEAN, "Whether the run was aborted."),
        event("turn_start", SessionStatus, "The model is about to be called.")
            .with("turnIndex", Count, "Counts from 0 in each run.")
            .with("timestamp", NUMBER, "Milliseconds since 1970."),
        boundary("turn_end", "The model answered, and its tools have run.")
            .with("turnIndex", Count, "Counts from 0 in each run.")
            .with("message", MESSAGE, "The model's answer.")
            .with("toolResults", List(&MESSAGE), "The results of its tool calls.")
            .with("messageEntryId", OPTIONAL_TEXT, "The entry that holds the answer.")
            .with("toolResultEntryIds", List(&TEXT), "The entries that hold the results."),
        context(
            "context",
            "The model is about to be shown these messages. System ones are hidden.",
        ),
        context("context_with_system", "As `context`, after it, and with the system messages."),
        event("before_provider_request", Provider, "A request is about to be sent.")
            .also_needs(SessionRead)
            .with("payload", ANY, "The body, in the provider's own format.")
            .combined_by(Replace)
            .sets("payload", ANY, Provider, "The whole result is the new body.")
            .guarded_by(Provider),
        event("before_provider_headers", Provider, "A request's headers are about to be sent.")
            .with("headers", Map(&OPTIONAL_TEXT), "One without a value is kept from being sent.")
            .results(Chain, "HeadersEdit")
            .sets("headers", Map(&OPTIONAL_TEXT), Provider, "Sends these in place of those listed.")
            .guarded_by(Provider),
        event("after_provider_response", Provider, "The provider began to answer.")
            .with("status", HttpStatus, "The HTTP status.")
            .with("headers", Map(&TEXT), "The response's headers."),
        event("provider_stream_event", SessionRead, "The provider sent one item of its stream.")
            .with("provider", TEXT, "The provider.")
            .with("api", TEXT, "The protocol that it speaks.")
            .with("model", TEXT, "The model's id.")
            .with("data", ANY, "The item, in the provider's own format."),
        event("cache_warming_decision", Model, "The agent may keep the provider's cache warm.")
            .with("warmCost", NUMBER, "What warming costs.")
            .with("missCost", NUMBER, "What a cold cache would cost.")
            .with("continuationProbability", NUMBER, "That the session goes on, from 0 to 1.")
            .with("action", TEXT, "What the agent means to do: `warm` or `stop`.")
            .results(Chain, "Warming")
            .sets("action", TEXT, Model, "`warm` or `stop`. The last extension to choose wins."),
        event("message_start", SessionRead, "A message of any role begins.").with(
            "message",
            MESSAGE,
            "The message so far.",
        ),
        event("message_update", SessionRead, "The model wrote a little more.")
            .with("message", MESSAGE, "The message so far.")
            .with("assistantMessageEvent", ANY, "What is new, such as a `text_delta`."),
        event(MESSAGE_END, SessionRead, "A message is complete.")
            .with("message", MESSAGE, "The message, as earlier handlers left it.")
            .results(Chain, "MessageEdit")
            .sets("message", MESSAGE, ContextEdit, "Same role. New calls need `tools.control`.")
            .guarded_by(ContextEdit),
        tool("tool_execution_start", SessionRead, "The agent takes up a call, before any gate.")
            .with("args", ANY, "Its arguments."),
        tool("tool_execution_update", SessionRead, "A tool reported progress.")
            .with("args", ANY, "Its arguments.")
            .with("partialResult", ANY, "What it has so far."),
        tool("tool_execution_end", SessionRead, "The agent is done with a tool call.")
            .with("result", ANY, "Its result, after all filters.")
            .with("isError", BOOLEAN, "Whether it failed or was blocked.")
            .with("durationMs", Optional(&NUMBER), "How long it ran."),
        tool(TOOL_CALL, ToolsGate, "A tool is about to run.")
            .with("input", OBJECT, "Its arguments.")
            .requires(&["toolName", "input"])
            .results(Gate, "Verdict")
            .sets("block", Flag, ToolsGate, "Blocks the call.")
            .sets("reason", TEXT, ToolsGate, "Tells the model why.")
            .sets("terminate", Flag, ToolsGate, "With `block`, asks the agent to end the turn.")
            .sets("input", OBJECT, ToolsControl, "Allows the call with these arguments instead.")
            .guarded_by(ToolsGate),
        tool(TOOL_RESULT, SessionRead, "A tool has run, and the model is about to see its result.")
            .with("input", OBJECT, "Its arguments.")
            .with("content", PARTS, "What the model will see, as earlier handlers left it.")
            .with("details", ANY, "What is stored beside it.")
            .with("structuredContent", Optional(&ANY), "The result for programs.")
            .with("isError", BOOLEAN, "Whether the tool failed.")
            .with("usage", Optional(&ANY), "The tokens that the tool's own model calls used.")
            .results(Chain, "ResultEdit")
            .sets("content", PARTS, ContextEdit, "Replaces it, and drops `structuredContent`.")
            .sets("details", ANY, ContextEdit, "Replaces what is stored beside it.")
            .sets("structuredContent", ANY, ContextEdit, "Replaces the result for programs.")
            .sets("isError", BOOLEAN, ContextEdit, "Marks it as a failure, or as a success.")
            .sets("usage", OBJECT, ContextEdit, "Replaces the count of tokens that the tool used.")
            .guarded_by(ContextEdit),
        event("user_bash", ToolsControl, "The person asked for a shell command.")
            .with("command", TEXT, "The command.")
            .with("excludeFromContext", BOOLEAN, "Whether the model is kept from seeing it.")
            .with("cwd", TEXT, "The working folder.")
            .requires(&["command"])
            .results(FirstAnswer, "Shell")
            .sets("result", OBJECT, ToolsControl, "Says that it has been run, with this `output`.")
            .sets("operations", OBJECT, ToolsControl, "Has the agent call the extension to run it.")
            .guarded_by(ToolsControl),
        event("model_select", SessionStatus, "The session's model changed.")
            .with("model", MODEL, "The model now.")
            .with("previousModel", Optional(&MODEL), "The model before.")
            .with("source", TEXT, "`set`, `cycle` or `restore`."),
        event("thinking_level_select", SessionStatus, "The session's thinking level changed.")
            .with("level", ThinkingLevel, "The level now.")
            .with("previousLevel", ThinkingLevel, "The level before."),
        dialog("ui_prompt_start", "A dialog opened."),
        dialog("ui_prompt_end", "A dialog closed."),
    ]
}

/// A name or a description.
type Text = &'static str;

fn event(name: Text, needs: Capability, about: Text) -> EventKind {
    EventKind { about, ..EventKind::new(name, needs) }
}

fn reserved(name: Text, needs: Capability, about: Text) -> EventKind {
    EventKind { reserved: true, ..event(name, needs, about) }
}

fn compaction(name: Text, needs: Capability, about: Text) -> EventKind {
    event(name, needs, about)
        .with("reason", COMPACTION_REASON, "Why the history is compacted.")
        .with("willRetry", BOOLEAN, "Whether a turn that overflowed is to be tried again.")
}

fn boundary(name: Text, about: Text) -> EventKind {
    event(name, SessionRead, about)
        .with("entries", List(&ENTRY), "The entries that earlier handlers want to add.")
        .with("continue", BOOLEAN, "Whether earlier handlers want the model called again.")
        .with("context", ANY, "A preview of what the model would be shown.")
        .with("outcome", OUTCOME, "How the work ended.")
        .results(Chain, "BoundaryEdit")
        .sets("entries", List(&ENTRY), ContextEdit, "Adds these in place of those listed.")
        .sets("continue", BOOLEAN, AgentSend, "Chooses whether the model is called again.")
}

fn context(name: Text, about: Text) -> EventKind {
    event(name, SessionRead, about)
        .with("messages", List(&MESSAGE), "The messages, as earlier handlers left them.")
        .results(Chain, "ContextEdit")
        .sets("messages", List(&MESSAGE), ContextEdit, "Shows these, for this request only.")
        .guarded_by(ContextEdit)
}

fn tool(name: Text, needs: Capability, about: Text) -> EventKind {
    event(name, needs, about)
        .with("toolCallId", TEXT, "The model's id for the call.")
        .with("parentToolCallId", OPTIONAL_TEXT, "The call that made this one, if a tool did.")
        .with("toolName", TEXT, "The tool.")
}

fn dialog(name: Text, about: Text) -> EventKind {
    event(name, Ui, about)
        .with("kind", TEXT, "`confirm`, `select`, `input`, `editor` or `custom`.")
        .with("title", OPTIONAL_TEXT, "Its title.")
}

impl EventKind {
    fn also_needs(mut self, capability: Capability) -> EventKind {
        self.needs.push(capability);
        self
    }

    fn with(mut self, name: Text, kind: Type, about: Text) -> EventKind {
        self.payload_fields.push(Field::new(name, kind, about));
        self
    }

    /// For the fields without which a guard would find nothing to object to, whatever was meant.
    fn requires(mut self, names: &[&str]) -> EventKind {
        for field in &mut self.payload_fields {
            field.is_required = names.contains(&&*field.name);
        }
        self
    }

    fn results(self, combine: Combine, result_name: Text) -> EventKind {
        EventKind { combine, result_name: Some(result_name), ..self }
    }

    fn cancellable(self, result_name: Text) -> EventKind {
        self.results(FirstCancel, result_name).sets("cancel", Flag, SessionControl, "Stops it.")
    }

    fn sets(mut self, name: Text, kind: Type, needs: Capability, about: Text) -> EventKind {
        self.result_fields.push(ResultField { name: name.into(), kind, about, needs });
        self
    }
}
