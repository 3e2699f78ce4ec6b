//! What Carrel knows about each agent: where it keeps things, what its own tools are called, and what it
//! can offer an extension.
//!
//! To add an agent, write a file like `pi.rs` and list it in [`PROFILES`].

mod call;
mod claude;
mod codex;
mod gemini;
mod known;
mod opencode;
mod patch;
mod pi;
mod tool_map;

use std::ffi::OsStr;
use std::path::PathBuf;

pub use self::call::PiCall;
pub use self::claude::CLAUDE;
pub use self::codex::CODEX;
pub use self::gemini::GEMINI;
pub use self::opencode::OPENCODE;
pub use self::pi::PI;
pub use self::tool_map::{ToolMap, ToolMapping};
use crate::file_names::fold;

/// The files of all these are guarded in every session, since one machine often has several agents.
pub const PROFILES: &[&Profile] = &[&PI, &CLAUDE, &CODEX, &GEMINI, &OPENCODE];

/// The events that the hooks of every other agent carry.
const HOOKED_EVENTS: &[&str] = &[
    "session_start",
    "session_shutdown",
    "input",
    "before_agent_start",
    "agent_start",
    "agent_end",
    "agent_settled",
    "tool_execution_start",
    "tool_call",
    "tool_result",
    "tool_execution_end",
];

const MENTIONS_PASS: (&str, &str) =
    ("tool_result", "the files that you name with `@` pass no filter");

const PROMPTS_STAY: (&str, &str) =
    ("input", "a prompt that it rewrites is stopped, and you are shown the new text to send");

/// There is no agent of that name, or a tool map has a mistake.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ProfileError(String);

/// One agent. Its files and launch points are named by their paths from its `folder`.
#[derive(Debug)]
pub struct Profile {
    /// As in `carrel setup NAME`.
    pub name: &'static str,
    /// What people call it.
    pub title: &'static str,
    /// Its own folder, from the home folder.
    pub folder: &'static str,
    /// The variable that moves `folder`. Reading it needs no grant.
    pub folder_variable: &'static str,
    /// The path to `folder` from where that variable points.
    pub folder_from_variable: &'static str,
    /// Its folder in a project, which is a launch point at any depth.
    pub project_folder: &'static str,
    /// Keys and tokens, or commands that print them. No grant reaches these.
    pub credentials: &'static [&'static str],
    /// JSON that may hold keys. It is protected too, but `fs.read` gives a copy without them.
    pub settings_with_secrets: &'static [&'static str],
    /// Stored conversations, and logs that quote them. Only a grant that names one reaches it.
    pub conversations: &'static [&'static str],
    /// Variables that name other places for conversations.
    pub conversation_variables: &'static [&'static str],
    /// What it runs or obeys, here and in `project_folder`.
    pub launch_points: &'static [&'static str],
    /// The launch point in which each extension may have a folder, with its settings beside its code.
    pub extensions: Option<&'static str>,
    /// The files in such a folder by which the agent would load it.
    pub entry_files: &'static [&'static str],
    /// The built-in tools that every session has.
    pub tools: &'static [&'static str],
    /// The built-in tools that only some settings or systems bring.
    pub optional_tools: &'static [&'static str],
    /// How its tools correspond to Pi's.
    pub tool_map: fn() -> ToolMap,
    /// The events that it can deliver, where `None` is all of them.
    pub events: Option<&'static [&'static str]>,
    /// Events that it delivers, each with what a guard of it cannot do there.
    pub caveats: &'static [(&'static str, &'static str)],
    /// Whether an extension can ask its user.
    pub has_dialogs: bool,
}

/// A path in the folder that one extension has in [`Profile::extensions`].
pub struct InOwnFolder {
    /// Whether it is that folder.
    pub is_whole: bool,
    /// Whether it is one of [`Profile::entry_files`].
    pub is_loaded: bool,
}

impl Profile {
    /// The error lists the names that there are.
    pub fn named(name: &str) -> Result<&'static Profile, ProfileError> {
        PROFILES.iter().copied().find(|profile| profile.name == name).ok_or_else(|| {
            let names: Vec<&str> = PROFILES.iter().map(|profile| profile.name).collect();
            ProfileError(format!("there is no agent `{name}`; use one of {}", names.join(", ")))
        })
    }

    /// Its own folder, if `folder_variable` points to `place`.
    pub fn moved_folder(&self, place: impl Into<PathBuf>) -> PathBuf {
        let mut folder = place.into();
        folder.extend(Some(self.folder_from_variable).filter(|inner| !inner.is_empty()));
        folder
    }

    /// `names` lead from the agent's folder. A name with an ending is taken for a file's.
    pub fn own_folder_in<'a>(&self, names: impl Iterator<Item = &'a OsStr>) -> Option<InOwnFolder> {
        let names: Vec<String> = names.map(|name| fold(&name.to_string_lossy())).collect();
        let [first, own, rest @ ..] = &names[..] else { return None };
        let is_loaded = rest.first().is_some_and(|name| self.entry_files.contains(&name.as_str()));
        (Some(first.as_str()) == self.extensions && !own.contains('.'))
            .then_some(InOwnFolder { is_whole: rest.is_empty(), is_loaded })
    }
}
