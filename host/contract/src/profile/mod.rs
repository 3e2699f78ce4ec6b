//! What Carrel knows about each agent: where it keeps things, and what its own tools are called.
//!
//! To add an agent, write a file like `pi.rs` and list it in [`PROFILES`].

mod pi;

pub use self::pi::PI;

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
    /// The built-in tools that every session has.
    pub tools: &'static [&'static str],
    /// The built-in tools that only some settings or systems bring.
    pub optional_tools: &'static [&'static str],
}
