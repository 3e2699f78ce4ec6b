//! A loaded extension: compiled code with its grants, shared by every session and never changed.

mod guards;

use std::ops::Deref;
use std::sync::Arc;

use carrel_contract::capability::Permissions;
use carrel_contract::digest::Digest;
use carrel_contract::manifest::Manifest;
use carrel_runtime::definition::Definition;
use carrel_runtime::program::Program;
use carrel_system::SystemConfig;

pub(crate) use self::guards::Guards;
use super::{HostState, Shared};

/// An extension that is ready to run in any number of sessions. Clones are cheap.
#[derive(Clone)]
pub struct Extension(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub(crate) host: Arc<HostState>,
    pub(crate) program: Program<Shared>,
    pub(crate) system: Arc<SystemConfig>,
    /// What the user said, if anything.
    pub(crate) required: Option<bool>,
    pub(crate) guards: Guards,
    pub(crate) digest: Digest,
    pub(crate) manifest: Option<Manifest>,
}

impl Deref for Loaded {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.program.definition
    }
}

impl Extension {
    /// The user's name for it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The digest of its file.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// Its manifest, if it has one.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.0.manifest.as_ref()
    }

    /// What it both requested and was granted.
    pub fn permissions(&self) -> &Permissions {
        &self.0.permissions
    }

    /// Whether a session refuses to open if it fails before it has registered anything. By default
    /// that is so if it [may guard](Permissions::may_guard), unless its source subscribes to no event
    /// that it could guard. Once it has registered, it is required only if it really has a guard.
    pub fn is_required(&self) -> bool {
        self.0.required.unwrap_or(self.0.guards.is_possible)
    }
}

impl std::fmt::Debug for Extension {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Extension({}, {})", self.0.name, self.0.digest)
    }
}
