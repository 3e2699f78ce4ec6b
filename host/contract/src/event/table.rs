//! Every event of Pi 1.10.0 that can be granted, and Carrel's two for renaming.

use super::Combine::{Chain, Collect, FirstAnswer, FirstCancel, Gate, Replace};
use super::Shape::{Any, Array, Boolean, Object, Text};
use super::{
    BEFORE_RENAME, Combine, EventKind, MESSAGE_END, SESSION_SHUTDOWN, SESSION_START, Shape,
    TOOL_CALL, TOOL_RESULT,
};
use crate::capability::Capability::{
    self, AgentSend, ContextEdit, Model, Provider, SessionControl, SessionRead, SessionStatus,
    SessionWrite, ToolsControl, ToolsGate, Ui,
};

fn notify(name: &'static str, needs: Capability) -> EventKind {
    EventKind::new(name, needs)
}

fn combined(
    name: &'static str,
    needs: Capability,
    combine: Combine,
    fields: &[(&'static str, Shape, Capability)],
) -> EventKind {
    let kind = EventKind::new(name, needs).combined_by(combine);
    fields.iter().fold(kind, |kind, &(name, shape, needs)| kind.shaped(name, shape, needs))
}

fn reserved(kind: EventKind) -> EventKind {
    EventKind { reserved: true, ..kind }
}

pub(super) fn rows() -> Vec<EventKind> {
    let cancel = ("cancel", Boolean, SessionControl);
    let boundary = [("entries", Array, ContextEdit), ("continue", Boolean, AgentSend)];
    let messages = [("messages", Array, ContextEdit)];
    let paths = ["skillPaths", "promptPaths", "themePaths"].map(|name| (name, Array, ContextEdit));
    let fork = [cancel, ("skipConversationRestore", Boolean, SessionControl)];
    let rename = [("update", Object, SessionWrite), ("cancel", Boolean, SessionWrite)];
    let preparation = ("preparation", Object, ContextEdit);
    let tree = [
        cancel,
        preparation,
        ("summary", Object, ContextEdit),
        ("customInstructions", Text, ContextEdit),
        ("replaceInstructions", Boolean, ContextEdit),
        ("label", Text, SessionWrite),
    ];
    let input =
        [("action", Text, AgentSend), ("text", Text, AgentSend), ("images", Array, AgentSend)];
    let start = [
        ("message", Object, ContextEdit),
        ("systemPrompt", Text, ContextEdit),
        ("systemPromptOptions", Object, ContextEdit),
        ("images", Array, ContextEdit),
        ("triggerMessage", Object, ContextEdit),
    ];
    let gate = [
        ("block", Boolean, ToolsGate),
        ("reason", Text, ToolsGate),
        ("terminate", Boolean, ToolsGate),
        ("input", Object, ToolsControl),
    ];
    let filter = [
        ("content", Array, ContextEdit),
        ("details", Any, ContextEdit),
        ("structuredContent", Any, ContextEdit),
        ("isError", Boolean, ContextEdit),
        ("usage", Object, ContextEdit),
    ];
    let bash = [("result", Object, ToolsControl), ("operations", Object, ToolsControl)];
    vec![
        reserved(notify(SESSION_START, SessionStatus)),
        reserved(notify(SESSION_SHUTDOWN, SessionStatus)),
        combined("resources_discover", SessionStatus, Collect, &paths),
        reserved(combined(BEFORE_RENAME, SessionRead, Chain, &rename).guarded_by(SessionWrite)),
        reserved(notify("session_info_changed", SessionRead)),
        reserved(notify("session_metadata_change", SessionRead)),
        combined("session_before_switch", SessionControl, FirstCancel, &[cancel])
            .guarded_by(SessionControl),
        combined("session_before_fork", SessionControl, FirstCancel, &fork)
            .guarded_by(SessionControl),
        combined(
            "session_before_compact",
            SessionRead,
            FirstCancel,
            &[cancel, preparation, ("compaction", Object, ContextEdit)],
        )
        .guarded_by(ContextEdit),
        notify("session_compact", SessionRead),
        notify("session_compact_failed", SessionStatus),
        combined("session_before_tree", SessionRead, FirstCancel, &tree).guarded_by(ContextEdit),
        notify("session_tree", SessionRead),
        combined("input", SessionRead, Chain, &input).guarded_by(AgentSend),
        combined("before_agent_start", SessionRead, Chain, &start).guarded_by(ContextEdit),
        notify("agent_start", SessionStatus),
        notify("agent_end", SessionRead),
        combined("agent_before_settle", SessionRead, Chain, &boundary),
        notify("agent_settled", SessionStatus),
        notify("turn_start", SessionStatus),
        combined("turn_end", SessionRead, Chain, &boundary),
        combined("context", SessionRead, Chain, &messages).guarded_by(ContextEdit),
        combined("context_with_system", SessionRead, Chain, &messages).guarded_by(ContextEdit),
        EventKind {
            needs: vec![Provider, SessionRead],
            ..combined("before_provider_request", Provider, Replace, &[("payload", Any, Provider)])
        }
        .guarded_by(Provider),
        combined("before_provider_headers", Provider, Chain, &[("headers", Object, Provider)])
            .guarded_by(Provider),
        notify("after_provider_response", Provider),
        notify("provider_stream_event", SessionRead),
        combined("cache_warming_decision", Model, Chain, &[("action", Text, Model)]),
        notify("message_start", SessionRead),
        notify("message_update", SessionRead),
        combined(MESSAGE_END, SessionRead, Chain, &[("message", Object, ContextEdit)])
            .guarded_by(ContextEdit),
        notify("tool_execution_start", SessionRead),
        notify("tool_execution_update", SessionRead),
        notify("tool_execution_end", SessionRead),
        combined(TOOL_CALL, ToolsGate, Gate, &gate).guarded_by(ToolsGate),
        combined(TOOL_RESULT, SessionRead, Chain, &filter).guarded_by(ContextEdit),
        combined("user_bash", ToolsControl, FirstAnswer, &bash).guarded_by(ToolsControl),
        notify("model_select", SessionStatus),
        notify("thinking_level_select", SessionStatus),
        notify("ui_prompt_start", Ui),
        notify("ui_prompt_end", Ui),
    ]
}
