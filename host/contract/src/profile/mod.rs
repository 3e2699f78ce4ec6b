//! What Carrel knows about each agent: where it keeps things, and what its own tools are called.
//!
//! To add an agent, write a file like `pi.rs` and list it in [`PROFILES`].

mod pi;

use std::ffi::OsStr;

pub use self::pi::PI;
use crate::file_names::fold;

/// The files of all these are guarded in every session, since one machine often has several agents.
pub const PROFILES: &[&Profile] = &[&PI];

/// One agent. Its files and launch points are named by their paths from its `folder`.
#[derive(Debug)]
pub struct Profile {
    /// Its own folder, from the home folder.
    pub folder: &'static str,
    /// The variable that moves `folder`. Reading it needs no grant.
    pub folder_variable: &'static str,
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
    pub extensions: &'static str,
    /// The files in such a folder by which the agent would load it.
    pub entry_files: &'static [&'static str],
    /// The built-in tools that every session has.
    pub tools: &'static [&'static str],
    /// The built-in tools that only some settings or systems bring.
    pub optional_tools: &'static [&'static str],
}

/// A path in the folder that one extension has in [`Profile::extensions`].
pub struct InOwnFolder {
    /// Whether it is that folder.
    pub is_whole: bool,
    /// Whether it is one of [`Profile::entry_files`].
    pub is_loaded: bool,
}

impl Profile {
    /// `names` lead from the agent's folder. A name with an ending is taken for a file's.
    pub fn own_folder_in<'a>(&self, names: impl Iterator<Item = &'a OsStr>) -> Option<InOwnFolder> {
        let names: Vec<String> = names.map(|name| fold(&name.to_string_lossy())).collect();
        let [first, own, rest @ ..] = &names[..] else { return None };
        let is_loaded = rest.first().is_some_and(|name| self.entry_files.contains(&name.as_str()));
        (first == self.extensions && !own.contains('.'))
            .then_some(InOwnFolder { is_whole: rest.is_empty(), is_loaded })
    }
}
