//! What a session is opened with.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use carrel_contract::profile::ToolMap;
use carrel_system::StandIn;

use super::agent::Agent;
use super::extension::Extension;

/// For [`Host::open`](crate::Host::open).
#[derive(Clone, Default)]
#[must_use]
pub struct SessionOptions {
    pub(super) extensions: Vec<Extension>,
    pub(super) agent: Option<Arc<dyn Agent>>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) namespace: Option<String>,
    pub(super) agent_dir: Option<PathBuf>,
    pub(super) variables: Option<HashMap<String, String>>,
    pub(super) stand_ins: Vec<StandIn>,
    pub(super) tool_map: Option<ToolMap>,
    pub(super) audit: bool,
    pub(super) is_partial: bool,
    pub(super) start_reason: Option<Cow<'static, str>>,
}

impl SessionOptions {
    /// No extensions, a new [`MemoryAgent`](crate::MemoryAgent), and the process's folder and variables.
    pub fn new() -> SessionOptions {
        SessionOptions::default()
    }

    /// Adds an extension. Handlers run in the order in which their extensions were added.
    pub fn extension(mut self, extension: &Extension) -> SessionOptions {
        self.extensions.push(extension.clone());
        self
    }

    /// Adds several.
    pub fn extensions<'a>(
        mut self,
        extensions: impl IntoIterator<Item = &'a Extension>,
    ) -> SessionOptions {
        self.extensions.extend(extensions.into_iter().cloned());
        self
    }

    /// The agent's side of this session. Give each session its own.
    pub fn agent(mut self, agent: Arc<dyn Agent>) -> SessionOptions {
        self.agent = Some(agent);
        self
    }

    /// The working folder, to which folder scopes are relative.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> SessionOptions {
        self.cwd = Some(folder.into());
        self
    }

    /// Keeps the extensions' private folders apart from those of other tenants.
    pub fn namespace(mut self, namespace: impl Into<String>) -> SessionOptions {
        self.namespace = Some(namespace.into());
        self
    }

    /// The folder in which the agent keeps its settings and keys, if that is not where Pi's variables
    /// say. Its credentials are protected, and writing there must be granted by name.
    pub fn agent_dir(mut self, folder: impl Into<PathBuf>) -> SessionOptions {
        self.agent_dir = Some(folder.into());
        self
    }

    /// How the agent's own tools correspond to Pi's. Extensions then see Pi's names and fields, and what
    /// they rewrite is mapped back. Without one, a call that looks like a known agent's, such as `Bash`,
    /// passes the gates and filters twice: as it is, and as Pi's.
    pub fn tool_map(mut self, map: ToolMap) -> SessionOptions {
        self.tool_map = Some(map);
        self
    }

    /// The variables that `env` grants choose from, in place of the process's.
    pub fn variables(
        mut self,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> SessionOptions {
        self.variables = Some(variables.into_iter().collect());
        self
    }

    /// For `carrel test`.
    #[doc(hidden)]
    pub fn stand_ins(self, stand_ins: Vec<StandIn>) -> SessionOptions {
        SessionOptions { stand_ins, ..self }
    }

    /// Whether each use of a grant is reported, as [`Report::Used`](crate::Report::Used).
    pub fn audit(mut self, audit: bool) -> SessionOptions {
        self.audit = audit;
        self
    }

    /// Whether the session opens although a required extension fails to start. The others then run,
    /// and each event that the failed one may guard tries it again, and stops if it still fails. Use
    /// it with [`Agent::recover`], so that the user can go on without it.
    pub fn partial(mut self, is_partial: bool) -> SessionOptions {
        self.is_partial = is_partial;
        self
    }

    /// The `reason` of the first `session_start`: `startup` by default, and `resume` for a stored
    /// session. `restart` says that the extensions ran in this session before and have lost their
    /// state, so their guards allow nothing until the user agrees or reloads.
    pub fn start_reason(mut self, reason: impl Into<Cow<'static, str>>) -> SessionOptions {
        self.start_reason = Some(reason.into());
        self
    }
}

impl std::fmt::Debug for SessionOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("SessionOptions");
        fields.field("extensions", &self.extensions).field("cwd", &self.cwd).finish_non_exhaustive()
    }
}
