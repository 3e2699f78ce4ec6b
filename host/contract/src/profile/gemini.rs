use super::{HOOKED_EVENTS, MENTIONS_PASS, PROMPTS_STAY, Profile, ToolMap, ToolMapping};

/// Gemini CLI 0.72.0.
pub const GEMINI: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    folder: ".gemini",
    folder_variable: "GEMINI_CLI_HOME",
    folder_from_variable: ".gemini",
    project_folder: ".gemini",
    credentials: &["oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", ".env"],
    settings_with_secrets: &["settings.json"],
    conversations: &["tmp", "history"],
    conversation_variables: &[],
    launch_points: &["settings.json", "trustedFolders.json", "GEMINI.md", "extensions", "skills"],
    extensions: None,
    entry_files: &[],
    tools: &[
        "run_shell_command",
        "read_file",
        "write_file",
        "replace",
        "glob",
        "grep_search",
        "list_directory",
    ],
    optional_tools: &[],
    tool_map,
    events: Some(HOOKED_EVENTS),
    caveats: &[PROMPTS_STAY, MENTIONS_PASS],
    has_dialogs: false,
};

fn tool_map() -> ToolMap {
    let file = |name| ToolMapping::to(name).field("file_path", "path");
    let edit =
        file("edit").field("old_string", "edits/0/oldText").field("new_string", "edits/0/newText");
    let search = |name| ToolMapping::to(name).field("pattern", "pattern").field("dir_path", "path");
    let grep = search("grep").field("include_pattern", "glob").field("total_max_matches", "limit");
    ToolMap::new()
        .tool("run_shell_command", ToolMapping::to("bash").field("command", "command"))
        .tool("read_file", file("read").field("start_line", "offset"))
        .tool("write_file", file("write"))
        .tool("replace", edit)
        .tool("glob", search("find"))
        .tool("grep_search", grep)
        .tool("list_directory", ToolMapping::to("ls").field("dir_path", "path"))
}
