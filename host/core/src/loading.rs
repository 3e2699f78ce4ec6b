//! Turning a component and the user's decisions about it into an [`Extension`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::capability::Grants;
use carrel_contract::digest::Digest;
use carrel_contract::error::{LoadErrorKind, Problem};
use carrel_contract::limits::Limits;
use carrel_contract::manifest::Manifest;
use carrel_contract::text::single_line;
use carrel_runtime::artifact::Artifact;
use carrel_runtime::engine::Compiler;
use carrel_runtime::program::Program;
use carrel_system::{SystemConfig, Unpacked};

use crate::session::{Extension, GrantStore, Granting, Guards, HostState, Linker, Loaded};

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
    store: Option<Arc<dyn GrantStore>>,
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

    /// Where its grants are kept. Without that, no answer to a question outlasts its session.
    #[must_use]
    pub fn grant_store(mut self, store: Arc<dyn GrantStore>) -> ExtensionOptions {
        self.store = Some(store);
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

/// What a host needs only for loading.
pub(crate) struct Loader {
    pub(crate) linker: Linker,
    pub(crate) compiler: Compiler,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) storage: Option<PathBuf>,
    pub(crate) protected: Arc<[PathBuf]>,
}

impl Loader {
    pub(crate) async fn load(
        &self,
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
        let requested = manifest.as_ref().map(Manifest::requested);
        let granting = Granting::new(options.grants, requested, options.store);
        let guards = Guards::expected(&host.events, artifact, &granting.permissions);
        let embedded = artifact
            .embedded_files()
            .map(|(path, data)| (path.to_owned(), Bytes::copy_from_slice(data)));
        let system = SystemConfig {
            embedded: embedded.collect(),
            unpacked: Unpacked::new(self.cache.as_deref(), digest.to_string().replace(':', "-")),
            storage_root: self.storage.clone(),
            extension_name: name.clone(),
            protected: Arc::clone(&self.protected),
            confine_children: !options.unconfined,
        };
        let program =
            Program::compile(&self.compiler, &self.linker, artifact, name, limits).await?;
        Ok(Extension(Arc::new(Loaded {
            host: Arc::clone(host),
            program,
            system: Arc::new(system),
            required: options.required,
            granting,
            guards,
            digest,
            manifest,
        })))
    }
}
