//! The life of a session, and its name.

use serde::Deserialize;
use serde_json::json;

open_enum! {
    /// Why an instance starts or ends.
    SessionReason {
        /// The session was opened.
        Startup = "startup",
        /// The extensions were reloaded.
        Reload = "reload",
        /// An empty session took over.
        New = "new",
        /// A stored session took over.
        Resume = "resume",
        /// A copy of the session took over.
        Fork = "fork",
        /// The extension's earlier instance trapped, and its state is gone.
        Restart = "restart",
        /// The session is being disposed.
        Quit = "quit",
    }
}

/// A change to what describes the session.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct MetadataUpdate {
    /// The name, unless it is being cleared.
    pub name: Option<String>,
}

events! {
    /// The instance may now act on the session. It comes exactly once.
    SessionStart = "session_start" {
        /// Why it starts.
        pub reason: SessionReason,
        /// The session that this one took over from.
        pub previous_session_file: Option<String>,
    }

    /// The instance is about to end, and has a short time to finish. It comes at most once.
    SessionShutdown = "session_shutdown" {
        /// Why it ends.
        pub reason: SessionReason,
        /// The session that takes over.
        pub target_session_file: Option<String>,
    }

    /// A new or stored session is about to take over. Needs `session.control`. Answer: [`Veto`].
    SessionBeforeSwitch = "session_before_switch" {
        /// `New` or `Resume`.
        pub reason: SessionReason,
        /// The stored session.
        pub target_session_file: Option<String>,
    }

    /// The session is about to be forked. Needs `session.control`. Answer: [`Veto`] or [`ForkEdit`].
    SessionBeforeFork = "session_before_fork" {
        /// Where it branches off.
        pub entry_id: Option<String>,
        /// `before` or `at` that entry.
        pub position: String,
    }

    /// The session is about to be renamed. Needs `session.read`. Answer: [`Rename`].
    SessionBeforeMetadataChange = "session_before_metadata_change" {
        /// The proposal, as earlier handlers left it.
        pub update: MetadataUpdate,
    }

    /// The session was renamed. Needs `session.read`.
    SessionMetadataChange = "session_metadata_change" {
        /// What changed.
        pub update: MetadataUpdate,
    }

    /// The session was renamed: Pi's form of [`SessionMetadataChange`]. Needs `session.read`.
    SessionInfoChanged = "session_info_changed" {
        /// The name, unless it was cleared.
        pub name: Option<String>,
    }

    /// The agent is looking for skills, prompts and themes. Needs `context.edit`. Answer:
    /// [`Resources`].
    ResourcesDiscover = "resources_discover" {
        /// The working folder.
        pub cwd: String,
        /// `Startup` or `Reload`.
        pub reason: SessionReason,
    }

    /// A dialog opened. Needs `ui`.
    UiPromptStart = "ui_prompt_start" {
        /// `confirm`, `select`, `input`, `editor` or `custom`.
        pub kind: String,
        /// Its title.
        pub title: Option<String>,
    }

    /// A dialog closed. Needs `ui`.
    UiPromptEnd = "ui_prompt_end" {
        /// `confirm`, `select`, `input`, `editor` or `custom`.
        pub kind: String,
        /// Its title.
        pub title: Option<String>,
    }
}

answer! {
    /// Whether a session operation goes ahead.
    Veto for SessionBeforeSwitch, SessionBeforeFork, super::SessionBeforeCompact, super::SessionBeforeTree
}

impl Veto {
    /// Lets it go ahead.
    pub fn proceed() -> Veto {
        Veto::default()
    }

    /// Stops it. Needs `session.control`.
    pub fn cancel() -> Veto {
        Veto::default().with("cancel", true)
    }
}

answer! {
    /// How a fork goes ahead.
    ForkEdit for SessionBeforeFork
}

impl ForkEdit {
    /// Changes nothing.
    pub fn new() -> ForkEdit {
        ForkEdit::default()
    }

    /// Stops the fork.
    pub fn cancel(self) -> ForkEdit {
        self.with("cancel", true)
    }

    /// Forks without rewinding the conversation.
    pub fn skip_conversation_restore(self) -> ForkEdit {
        self.with("skipConversationRestore", true)
    }
}

answer! {
    /// What becomes of a proposed name. To change or cancel it needs `session.write`.
    Rename for SessionBeforeMetadataChange
}

impl Rename {
    /// Leaves the proposal as it is.
    pub fn accept() -> Rename {
        Rename::default()
    }

    /// Proposes this name instead.
    pub fn to(name: &str) -> Rename {
        Rename::default().with("update", json!({"name": name}))
    }

    /// Keeps the old name.
    pub fn cancel() -> Rename {
        Rename::default().with("cancel", true)
    }
}

answer! {
    /// Files for the agent to load. Each path needs `fs.read`.
    Resources for ResourcesDiscover
}

impl Resources {
    /// None so far.
    pub fn new() -> Resources {
        Resources::default()
    }

    /// Offers these skills.
    pub fn skills(self, paths: impl IntoIterator<Item: Into<String>>) -> Resources {
        self.with("skillPaths", Vec::from_iter(paths.into_iter().map(Into::into)))
    }

    /// Offers these prompt templates.
    pub fn prompts(self, paths: impl IntoIterator<Item: Into<String>>) -> Resources {
        self.with("promptPaths", Vec::from_iter(paths.into_iter().map(Into::into)))
    }

    /// Offers these themes.
    pub fn themes(self, paths: impl IntoIterator<Item: Into<String>>) -> Resources {
        self.with("themePaths", Vec::from_iter(paths.into_iter().map(Into::into)))
    }
}
