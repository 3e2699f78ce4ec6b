use super::{HOOKED_EVENTS, Profile, ToolMap, ToolMapping};

/// OpenCode 1.19.5. Its settings and plugins are elsewhere, and are listed with the launch points.
pub const OPENCODE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    folder: ".local/share/opencode",
    folder_variable: "XDG_DATA_HOME",
    folder_from_variable: "opencode",
    project_folder: ".opencode",
    credentials: &["auth.json", "mcp-auth.json"],
    settings_with_secrets: &[],
    // The rest of the folder is among the credential stores.
    conversations: &["opencode.db"],
    conversation_variables: &["OPENCODE_DB"],
    launch_points: &["plugin", "plugins", "tool", "tools"],
    extensions: None,
    entry_files: &[],
    tools: &["bash", "read", "write", "edit", "apply_patch", "glob", "grep"],
    optional_tools: &[],
    tool_map,
    events: Some(HOOKED_EVENTS),
    caveats: &[],
    has_dialogs: false,
};

fn tool_map() -> ToolMap {
    let file = |name| ToolMapping::to(name).field("filePath", "path");
    let edit =
        file("edit").field("oldString", "edits/0/oldText").field("newString", "edits/0/newText");
    let search = |name| ToolMapping::to(name).field("pattern", "pattern");
    ToolMap::new()
        .tool("bash", ToolMapping::to("bash").milliseconds("timeout", "timeout"))
        .tool("read", file("read"))
        .tool("write", file("write"))
        .tool("edit", edit)
        .tool("apply_patch", ToolMapping::patch("patchText"))
        .tool("glob", search("find"))
        .tool("grep", search("grep").field("include", "glob"))
}
