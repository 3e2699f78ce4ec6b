use super::{HOOKED_EVENTS, MENTIONS_PASS, PROMPTS_STAY, Profile, ToolMap, ToolMapping};

/// Claude Code 2.1.358.
pub const CLAUDE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    folder: ".claude",
    folder_variable: "CLAUDE_CONFIG_DIR",
    folder_from_variable: "",
    project_folder: ".claude",
    credentials: &[".credentials.json"],
    settings_with_secrets: &["settings.json"],
    conversations: &[
        ".claude.json",
        "backups",
        "debug",
        "file-history",
        "history.jsonl",
        "projects",
        "shell-snapshots",
    ],
    conversation_variables: &[],
    launch_points: &["settings.json", "settings.local.json", "CLAUDE.md", "hooks", "skills"],
    extensions: None,
    entry_files: &[],
    tools: &["Bash", "Read", "Write", "Edit"],
    optional_tools: &["Glob", "Grep", "Monitor", "NotebookEdit", "PowerShell"],
    tool_map,
    events: Some(HOOKED_EVENTS),
    caveats: &[
        PROMPTS_STAY,
        ("tool_result", "the output of a tool that fails cannot be replaced, only held back"),
        MENTIONS_PASS,
    ],
    has_dialogs: true,
};

fn tool_map() -> ToolMap {
    let file = |name| ToolMapping::to(name).field("file_path", "path");
    let shell =
        |name| ToolMapping::to(name).field("command", "command").milliseconds("timeout", "timeout");
    let edit =
        file("edit").field("old_string", "edits/0/oldText").field("new_string", "edits/0/newText");
    let notebook =
        ToolMapping::to("write").field("notebook_path", "path").field("new_source", "content");
    let monitor =
        ToolMapping::to("bash").field("command", "command").milliseconds("timeout_ms", "timeout");
    let search = |name| ToolMapping::to(name).field("pattern", "pattern");
    ToolMap::new()
        .tool("Bash", shell("bash"))
        .tool("PowerShell", shell("powershell"))
        .tool("Monitor", monitor)
        .tool("Read", file("read"))
        .tool("Write", file("write"))
        .tool("Edit", edit)
        .tool("NotebookEdit", notebook)
        .tool("Glob", search("find"))
        .tool("Grep", search("grep").field("-i", "ignoreCase").field("head_limit", "limit"))
}
