//! A loaded extension: compiled code with its grants, shared by every session. Only its grants change.

mod granting;
mod guards;

use std::ops::Deref;
use std::sync::{Arc, Weak};

use carrel_contract::capability::{Grants, Permissions};
use carrel_contract::digest::Digest;
use carrel_contract::manifest::Manifest;
use carrel_runtime::definition::Definition;
use carrel_runtime::program::Program;
use carrel_system::SystemConfig;

pub use self::granting::GrantStore;
pub(crate) use self::granting::{Answers, Granting, refresh};
pub(crate) use self::guards::Guards;
use super::{HostState, Shared};

/// An extension that is ready to run in any number of sessions. Clones are cheap.
#[derive(Clone)]
pub struct Extension(pub(crate) Arc<Loaded>);

/// A handle that does not keep its extension loaded.
#[derive(Clone, Debug)]
pub struct WeakExtension(Weak<Loaded>);

pub(crate) struct Loaded {
    pub(crate) host: Arc<HostState>,
    pub(crate) program: Program<Shared>,
    pub(crate) system: Arc<SystemConfig>,
    /// What the user said, if anything.
    pub(crate) required: Option<bool>,
    pub(crate) granting: Granting,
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

    /// What it both requested and was granted, in every session.
    pub fn permissions(&self) -> &Permissions {
        &self.0.granting.permissions
    }

    /// What the user has decided about it.
    pub fn grants(&self) -> Grants {
        self.0.granting.grants()
    }

    /// Changes its grants, in running sessions too. An instance that loses one is ended as by a trap, so
    /// that no file, program or subscription outlives the grant, and starts again on next use.
    pub fn set_grants(&self, grants: Grants) {
        self.0.granting.change(|_| grants);
    }

    /// A handle that does not keep it loaded.
    pub fn downgrade(&self) -> WeakExtension {
        WeakExtension(Arc::downgrade(&self.0))
    }

    /// Whether a session refuses to open if it fails before it has registered anything. By default
    /// that is so if it [may guard](Permissions::may_guard), unless its source subscribes to no event
    /// that it could guard. Once it has registered, it is required only if it really has a guard.
    pub fn is_required(&self) -> bool {
        self.0.required.unwrap_or(self.0.guards.is_possible)
    }
}

impl WeakExtension {
    /// The extension, unless its last handle and its last instance are gone.
    pub fn upgrade(&self) -> Option<Extension> {
        self.0.upgrade().map(Extension)
    }
}

impl std::fmt::Debug for Extension {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Extension({}, {})", self.0.name, self.0.digest)
    }
}
