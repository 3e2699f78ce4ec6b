//! The session's state and name.

use std::path::PathBuf;

use serde::Deserialize;

use crate::bindings::host::session;
use crate::context::parse_optional;
use crate::{Context, Error, Result};

open_enum! {
    /// How the agent is being used.
    Mode {
        /// On a terminal.
        Tui = "tui",
        /// Driven by another program.
        Rpc = "rpc",
        /// Printing events as JSON.
        Json = "json",
        /// Answering one prompt.
        Print = "print",
    }
}

/// Facts about a session that hold until it is replaced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionInfo {
    /// The session's id.
    pub id: String,
    /// Its working folder, as an absolute path.
    pub cwd: PathBuf,
    /// Where the agent stores it, if it does.
    pub file: Option<PathBuf>,
    /// How the agent is being used.
    pub mode: Mode,
    /// Whether someone can answer dialogs.
    pub has_ui: bool,
    /// Whether the person trusts the project in the working folder.
    pub project_trusted: bool,
    /// Advances on each reload, new, fork and switch.
    pub epoch: u64,
}

/// How full the model's context is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextUsage {
    /// The tokens in use, which are unknown just after a compaction.
    pub tokens: Option<u64>,
    /// The tokens that fit.
    pub context_window: u64,
    /// The share in use, from 0 to 100.
    pub percent: Option<f64>,
}

/// The session's state. Needs only the baseline, unless it says otherwise.
impl Context {
    /// The session's id, folder and mode. Unlike the rest, it also answers during `activate`.
    pub fn session(&self) -> Result<SessionInfo> {
        let info = session::get_info(self.raw()).map_err(Error::refused)?;
        Ok(SessionInfo {
            id: info.id,
            cwd: info.cwd.into(),
            file: info.file.map(PathBuf::from),
            mode: info.mode.into(),
            has_ui: info.has_ui,
            project_trusted: info.project_trusted,
            epoch: info.epoch,
        })
    }

    /// Whether no turn or compaction is running or about to.
    pub fn is_idle(&self) -> Result<bool> {
        session::is_idle(self.raw()).map_err(Error::refused)
    }

    /// Waits until the session is idle. A tool would wait for itself, and is refused.
    pub async fn wait_for_idle(&self) -> Result {
        session::wait_for_idle(self.raw(), self.origin()).await.map_err(Error::refused)
    }

    /// Whether messages are queued for the model.
    pub fn has_pending_messages(&self) -> Result<bool> {
        session::has_pending_messages(self.raw()).map_err(Error::refused)
    }

    /// How full the model's context is, if the agent knows.
    pub fn context_usage(&self) -> Result<Option<ContextUsage>> {
        parse_optional(session::get_context_usage(self.raw()))
    }

    /// The session's name. Needs `session.read`.
    pub fn session_name(&self) -> Result<Option<String>> {
        session::get_session_name(self.raw()).map_err(Error::refused)
    }

    /// Renames the session; an empty name clears it. It never waits for handlers, and a handler of
    /// the change may call it without looping. Needs `session.write`.
    pub fn set_session_name(&self, name: &str) -> Result {
        session::set_session_name(self.raw(), name).map_err(Error::refused)
    }
}
