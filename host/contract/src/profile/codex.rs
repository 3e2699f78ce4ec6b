use super::{HOOKED_EVENTS, PROMPTS_STAY, Profile, ToolMap, ToolMapping};

/// Codex 0.177.3.
pub const CODEX: Profile = Profile {
    name: "codex",
    title: "Codex",
    folder: ".codex",
    folder_variable: "CODEX_HOME",
    folder_from_variable: "",
    project_folder: ".codex",
    credentials: &["auth.json", ".credentials.json"],
    settings_with_secrets: &[],
    // Its settings may hold keys too, and are not JSON.
    conversations: &[
        "archived_sessions",
        "config.toml",
        "history.jsonl",
        "log",
        "sessions",
        "shell_snapshots",
    ],
    conversation_variables: &[],
    launch_points: &["config.toml", "hooks.json", "AGENTS.md", "rules", "skills"],
    extensions: None,
    entry_files: &[],
    tools: &["Bash", "apply_patch", "view_image"],
    optional_tools: &[],
    tool_map,
    events: Some(HOOKED_EVENTS),
    caveats: &[
        PROMPTS_STAY,
        ("tool_result", "the output of a running command cannot be replaced, only held back"),
    ],
    has_dialogs: true,
};

fn tool_map() -> ToolMap {
    ToolMap::new()
        .tool("Bash", ToolMapping::to("bash").field("command", "command"))
        .tool("apply_patch", ToolMapping::patch("command"))
        .tool("view_image", ToolMapping::to("read").field("path", "path"))
}
