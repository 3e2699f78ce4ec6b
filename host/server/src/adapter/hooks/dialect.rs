//! How each agent spells its hooks and their answers.
//!
//! An answer never approves a call merely because no gate objects, since that would skip the agent's own
//! permission prompt. Codex takes an answer with any field that it does not know for a failure.

use carrel_contract::profile::{CLAUDE, CODEX, GEMINI, Profile};
use serde_json::{Value, json};

/// An agent that calls Carrel by hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// By MCP.
    Claude,
    /// By MCP.
    Codex,
    /// By `carrel hook`.
    Gemini,
}

/// When a hook comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    /// As `AfterTool`, and the output cannot be replaced.
    AfterFailure,
    /// The conversation is about to be sent.
    BeforeModel,
    Stop,
    SessionEnd,
}

/// One hook to put in the agent's settings.
#[derive(Debug)]
pub struct Hook {
    /// The agent's name for it.
    pub event: &'static str,
    /// What Carrel reads of its input, beside `hook_event_name` and `session_id`.
    pub fields: &'static [&'static str],
    /// The occasions that it is for, if not all.
    pub matcher: Option<&'static str>,
    /// Whether the agent ignores its answer, so that it can stop the agent only by not answering.
    pub stalls: bool,
    pub(super) moment: Moment,
}

impl Hook {
    const fn new(event: &'static str, moment: Moment, fields: &'static [&'static str]) -> Hook {
        Hook { event, fields, matcher: None, stalls: false, moment }
    }

    /// Whether the agent must stop if it fails. A failed `Stop` that blocked would keep the model going.
    pub fn is_guard(&self) -> bool {
        !matches!(self.moment, Moment::SessionStart | Moment::Stop | Moment::SessionEnd)
    }
}

const CLAUDE_HOOKS: &[Hook] = &[
    Hook { matcher: Some("fork"), ..Hook::new("SessionStart", Moment::SessionStart, &["source"]) },
    Hook::new("UserPromptSubmit", Moment::Prompt, &["prompt"]),
    Hook::new("PreToolUse", Moment::BeforeTool, &["tool_name", "tool_input", "tool_use_id"]),
    Hook::new(
        "PostToolUse",
        Moment::AfterTool,
        &["tool_name", "tool_input", "tool_use_id", "tool_response"],
    ),
    Hook::new(
        "PostToolUseFailure",
        Moment::AfterFailure,
        &["tool_name", "tool_input", "tool_use_id", "error"],
    ),
    Hook::new("PostToolBatch", Moment::BeforeModel, &["tool_calls"]),
    Hook::new("PreCompact", Moment::BeforeModel, &[]),
    Hook::new("Stop", Moment::Stop, &["last_assistant_message"]),
    // When it quits, it has closed the server already.
    Hook { matcher: Some("clear|resume"), ..Hook::new("SessionEnd", Moment::SessionEnd, &[]) },
];

const CODEX_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", Moment::SessionStart, &["cwd", "source", "transcript_path"]),
    Hook::new("UserPromptSubmit", Moment::Prompt, &["cwd", "prompt", "transcript_path"]),
    Hook::new(
        "PreToolUse",
        Moment::BeforeTool,
        &["cwd", "tool_name", "tool_input", "tool_use_id", "transcript_path"],
    ),
    Hook::new(
        "PostToolUse",
        Moment::AfterTool,
        &["cwd", "tool_name", "tool_input", "tool_use_id", "tool_response"],
    ),
    Hook { stalls: true, ..Hook::new("PreModelRequest", Moment::BeforeModel, &["cwd"]) },
    Hook::new("Stop", Moment::Stop, &["cwd", "last_assistant_message"]),
];

/// A command gets the whole input.
const GEMINI_HOOKS: &[Hook] = &[
    Hook::new("SessionStart", Moment::SessionStart, &[]),
    Hook::new("BeforeAgent", Moment::Prompt, &[]),
    Hook::new("BeforeTool", Moment::BeforeTool, &[]),
    Hook::new("AfterTool", Moment::AfterTool, &[]),
    Hook::new("AfterAgent", Moment::Stop, &[]),
    Hook::new("SessionEnd", Moment::SessionEnd, &[]),
];

/// What the extensions have to say to a hook.
#[derive(Default)]
pub(super) struct Reply {
    /// Why the prompt, call or request must not go on. After a tool it stands in for the result, and at the
    /// end of a run it is a message with which the model goes on.
    pub(super) block: Option<String>,
    /// Whether the agent should also end its run.
    pub(super) ends_run: bool,
    pub(super) input: Option<Value>,
    /// Claude Code's result, in the tool's own shape.
    pub(super) output: Option<Value>,
    /// For the model.
    pub(super) context: Vec<String>,
    /// For the user.
    pub(super) notices: Vec<String>,
}

impl Reply {
    pub(super) fn block(reason: impl Into<String>) -> Reply {
        Reply { block: Some(reason.into()), ..Reply::default() }
    }
}

impl Dialect {
    /// In the order in which help lists them.
    pub const ALL: [Dialect; 3] = [Dialect::Claude, Dialect::Codex, Dialect::Gemini];

    /// Its agent.
    pub fn profile(self) -> &'static Profile {
        match self {
            Dialect::Claude => &CLAUDE,
            Dialect::Codex => &CODEX,
            Dialect::Gemini => &GEMINI,
        }
    }

    /// Every hook that its agent must have.
    pub fn hooks(self) -> &'static [Hook] {
        match self {
            Dialect::Claude => CLAUDE_HOOKS,
            Dialect::Codex => CODEX_HOOKS,
            Dialect::Gemini => GEMINI_HOOKS,
        }
    }

    /// The hook that this input is for.
    pub fn hook(self, input: &Value) -> Option<&'static Hook> {
        self.hooks().iter().find(|hook| input["hook_event_name"] == hook.event)
    }

    /// What the agent puts before the name of a tool of Carrel's.
    pub(super) fn tool_prefix(self) -> &'static str {
        if self == Dialect::Gemini { "mcp_carrel_" } else { "mcp__carrel__" }
    }

    /// Empty if there is nothing to say.
    pub(super) fn spell(self, hook: &Hook, reply: Reply) -> String {
        let mut answer = json!({});
        let mut specific = json!({});
        let is_gate = hook.moment == Moment::BeforeTool;
        if let Some(reason) = reply.block {
            if reply.ends_run && self != Dialect::Codex {
                answer = json!({"continue": false, "stopReason": reason});
            }
            if is_gate && self != Dialect::Gemini {
                specific =
                    json!({"permissionDecision": "deny", "permissionDecisionReason": reason});
            } else {
                answer["decision"] = if self == Dialect::Gemini { "deny" } else { "block" }.into();
                answer["reason"] = reason.into();
            }
        } else if let Some(input) = reply.input {
            specific = match self {
                Dialect::Claude => json!({"updatedInput": input}),
                // It takes a rewrite only so, and still asks for whatever needs the user's approval.
                Dialect::Codex => json!({"permissionDecision": "allow", "updatedInput": input}),
                Dialect::Gemini => json!({"tool_input": input}),
            };
        }
        if let Some(output) = reply.output {
            specific["updatedToolOutput"] = output;
        }
        if !reply.context.is_empty() {
            specific["additionalContext"] = reply.context.join("\n\n").into();
        }
        if specific != json!({}) {
            specific["hookEventName"] = hook.event.into();
            answer["hookSpecificOutput"] = specific;
        }
        if !reply.notices.is_empty() {
            answer["systemMessage"] = reply.notices.join("\n").into();
        }
        if answer == json!({}) { String::new() } else { answer.to_string() }
    }
}
