//! Places from which other programs run code unasked. Writing there needs a grant that names them.

use std::ffi::OsStr;
use std::path::Path;

pub use crate::file_names::fold;
use crate::profile::PROFILES;

/// Matched at any depth and in any case. All of `.git` is here because `commondir`, `modules` and
/// a `.git` file can each point Git at other hooks and configuration.
const LAUNCH_POINTS: &[&str] = &[
    ".git",
    ".gitconfig",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    ".github/workflows",
    ".hg",
    ".agents",
    ".claude.json",
    ".cursor",
    ".cache/opencode",
    ".config/opencode",
    "opencode.json",
    "opencode.jsonc",
    ".mcp.json",
    ".vscode",
    ".idea",
    ".devcontainer",
    ".envrc",
    ".direnv",
    ".cargo",
    ".npmrc",
    "node_modules/.bin",
    ".ssh",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
    ".zlogout",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/systemd",
    ".local/bin",
    "Library/LaunchAgents",
];

/// Every launch point that is known by its name, the agents' project folders included.
pub fn names() -> impl Iterator<Item = &'static str> {
    LAUNCH_POINTS.iter().copied().chain(PROFILES.iter().map(|profile| profile.project_folder))
}

/// The innermost launch point that `path` is, or is inside.
pub fn enclosing(path: &Path) -> Option<&Path> {
    let listed = path.ancestors().find(|ancestor| {
        let last = folded(ancestor.iter().rev().take(2));
        names().any(|point| begins_with(&last, point.rsplit('/')))
    });
    // Git takes a folder with a `HEAD` for a bare repository, and obeys the `config` beside it. A
    // `head` is too common a name to count where case tells the two apart.
    let is_head = path.file_name().is_some_and(|name| {
        name == "HEAD" || (cfg!(target_os = "macos") && name.eq_ignore_ascii_case("HEAD"))
    });
    listed.or(is_head.then_some(path))
}

/// Whether `path` is a folder such as `.github`, one level above a launch point.
pub fn may_hold(path: &Path) -> bool {
    let name = fold(&path.file_name().unwrap_or_default().to_string_lossy());
    let mut folders = names().filter_map(|point| point.split_once('/'));
    folders.any(|(folder, _)| name.eq_ignore_ascii_case(folder))
}

pub(super) fn folded<'a>(names: impl Iterator<Item = &'a OsStr>) -> Vec<String> {
    names.map(|name| fold(&name.to_string_lossy())).collect()
}

pub(super) fn begins_with<'a>(folded: &[String], mut parts: impl Iterator<Item = &'a str>) -> bool {
    let mut names = folded.iter();
    parts.all(|part| names.next().is_some_and(|name| name.eq_ignore_ascii_case(part)))
}
