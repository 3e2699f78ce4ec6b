use super::Profile;

/// Pi 1.10.0.
pub const PI: Profile = Profile {
    folder: ".pi/agent",
    folder_variable: "PI_CODING_AGENT_DIR",
    project_folder: ".pi",
    credentials: &["auth.json", "oauth.json", "oauth.json.migrated", "mcp-auth.json"],
    settings_with_secrets: &["mcp.json", "models.json"],
    conversations: &["sessions", "pi-debug.log", "mcp.log"],
    conversation_variables: &["PI_CODING_AGENT_SESSION_DIR"],
    launch_points: &[
        "extensions",
        "settings.json",
        "trust.json",
        "npm",
        "git",
        "bin",
        "tools",
        "skills",
        "prompts",
        "AGENTS.md",
        "SYSTEM.md",
        "APPEND_SYSTEM.md",
    ],
    extensions: "extensions",
    entry_files: &["index.ts", "index.js", "package.json"],
    tools: &["read", "bash", "edit", "write", "grep", "find", "ls"],
    optional_tools: &[
        "codemode",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "powershell",
        "read_mcp_resource",
        "tool_search",
    ],
};
