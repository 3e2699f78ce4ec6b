//! A loaded extension: compiled code with its grants, shared by every session and never changed.

mod guards;

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::capability::{Grants, Permissions};
use carrel_contract::digest::Digest;
use carrel_contract::error::{LoadErrorKind, Problem};
use carrel_contract::limits::Limits;
use carrel_contract::manifest::Manifest;
use carrel_contract::text::single_line;
use carrel_runtime::artifact::Artifact;
use carrel_runtime::definition::Definition;
use carrel_runtime::program::Program;
use carrel_system::SystemConfig;

use self::guards::Guards;
use crate::host::HostState;
use crate::session::Shared;

/// Room for any real name, and short enough to label a dialog with.
const LONGEST_NAME: usize = 128;

/// The user's decisions about one extension.
#[derive(Clone, Debug, Default)]
pub struct ExtensionOptions {
    name: Option<String>,
    grants: Grants,
    required: Option<bool>,
    digest: Option<Digest>,
    unconfined: bool,
    pub(crate) limits: Limits,
}

impl ExtensionOptions {
    /// Gives the extension these grants, as far as its manifest asks for them.
    pub fn new(grants: Grants) -> ExtensionOptions {
        ExtensionOptions { grants, ..ExtensionOptions::default() }
    }

    /// The name that labels what it shows and keys its private folder. By default it is the file's
    /// name without the ending.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> ExtensionOptions {
        self.name = Some(name.into());
        self
    }

    /// Whether a session refuses to open without it. By default, whether it has a guard; see
    /// [`Extension::is_required`].
    #[must_use]
    pub fn required(mut self, required: bool) -> ExtensionOptions {
        self.required = Some(required);
        self
    }

    /// Refuses any other content.
    #[must_use]
    pub fn pin(mut self, digest: Digest) -> ExtensionOptions {
        self.digest = Some(digest);
        self
    }

    /// Limits that take the place of the host's.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> ExtensionOptions {
        self.limits = limits;
        self
    }

    /// Whether the programs that it runs are confined, where the kernel can. By default they are.
    #[must_use]
    pub fn confine_programs(mut self, confine: bool) -> ExtensionOptions {
        self.unconfined = !confine;
        self
    }
}

impl From<Grants> for ExtensionOptions {
    fn from(grants: Grants) -> ExtensionOptions {
        ExtensionOptions::new(grants)
    }
}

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
    digest: Digest,
    manifest: Option<Manifest>,
}

impl Deref for Loaded {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.program.definition
    }
}

impl Extension {
    pub(crate) async fn load(
        host: &Arc<HostState>,
        artifact: &Artifact,
        options: ExtensionOptions,
    ) -> Result<Extension, Problem> {
        let stem = Path::new(&artifact.origin).file_stem().unwrap_or_default();
        let name = options.name.unwrap_or_else(|| stem.to_string_lossy().into_owned());
        if name.trim().is_empty() || name.len() > LONGEST_NAME || single_line(&name) != name {
            let rule = format!(
                "an extension's name must be one line of 1 to {LONGEST_NAME} bytes; give it another"
            );
            return Err(Problem(LoadErrorKind::Name, rule));
        }
        let digest = artifact.digest();
        if let Some(pinned) = options.digest.filter(|pinned| *pinned != digest) {
            return Err(Problem(
                LoadErrorKind::Changed,
                format!(
                    "its content has changed: it was approved as {pinned} and is now {digest}; look at it, and add it again"
                ),
            ));
        }
        let limits = options.limits.over(&host.limits);
        let manifest = artifact.manifest().cloned();
        let permissions = Permissions::new(
            &options.grants,
            manifest.as_ref().map(Manifest::requested).as_deref(),
        );
        let guards = Guards::expected(&host.events, artifact, &permissions);
        let embedded = artifact
            .embedded_files()
            .map(|(path, data)| (path.to_owned(), Bytes::copy_from_slice(data)));
        let system = SystemConfig {
            embedded: embedded.collect(),
            storage_root: host.storage.clone(),
            extension_name: name.clone(),
            protected: Arc::clone(&host.protected),
            confine_children: !options.unconfined,
        };
        let program =
            Program::compile(&host.compiler, &host.linker, artifact, name, permissions, limits)
                .await?;
        Ok(Extension(Arc::new(Loaded {
            host: Arc::clone(host),
            program,
            system: Arc::new(system),
            required: options.required,
            guards,
            digest,
            manifest,
        })))
    }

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
