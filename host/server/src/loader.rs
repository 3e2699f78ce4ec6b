//! Where the server's host and extensions come from.

use std::path::{Path, PathBuf};

use carrel_host::{Digest, EventKind, Extension, Grants, Host, Limits, async_trait};

use crate::error::RpcError;

/// Makes the loader at the handshake, so that a mistake in the configuration reaches the client.
/// Its host must have these events, which the client has declared.
pub type Setup = Box<dyn Fn(Vec<EventKind>) -> Result<Box<dyn Loader>, RpcError> + Send + Sync>;

/// Builds and loads extensions into one host.
#[async_trait]
pub trait Loader: Send + Sync {
    /// The host of every session.
    fn host(&self) -> &Host;

    /// The configuration's file, which need not exist.
    fn configuration(&self) -> &Path;

    /// Loads an extension that the client describes.
    async fn load(&self, wanted: Wanted) -> Result<Loaded, RpcError>;

    /// Loads the configured extension with this name.
    async fn load_named(&self, name: &str) -> Result<Loaded, RpcError>;

    /// Loads each extension that the server was given for sessions in `cwd`, in order, but for those whose
    /// source is in `except`, and those that are not for this `agent`. One that fails does not stop the
    /// rest.
    async fn load_all(
        &self,
        cwd: &Path,
        except: &[PathBuf],
        agent: Option<&str>,
    ) -> Result<Given, RpcError>;
}

/// What [`Loader::load_all`] gives.
pub struct Given {
    /// In the order of their handlers.
    pub extensions: Vec<Result<Loaded, LeftOut>>,
    /// Every folder that has extensions of its own, whether or not `cwd` is in it.
    pub projects: Vec<PathBuf>,
}

/// The parameters of `extension/load`.
pub struct Wanted {
    /// An absolute path.
    pub source: PathBuf,
    /// By default it is named after its source.
    pub name: Option<String>,
    /// What it is allowed and denied.
    pub grants: Grants,
    /// Whether a session must not go on without it, if the client said.
    pub required: Option<bool>,
    /// The only content that is accepted.
    pub digest: Option<Digest>,
    /// In place of the host's.
    pub limits: Limits,
}

/// An extension, with what the client is told of its origin.
#[derive(Clone)]
pub struct Loaded {
    /// What sessions run.
    pub extension: Extension,
    /// Its file or folder.
    pub source: PathBuf,
    /// As the user wrote them.
    pub grants: Grants,
    /// What the user should know, such as that this is not the build of its source as that is now.
    pub warning: Option<String>,
}

/// An extension that could not be built or loaded.
#[derive(Clone, serde::Serialize, schemars::JsonSchema)]
pub struct LeftOut {
    /// Its name.
    pub extension: String,
    /// Why.
    pub message: String,
    /// Whether a session must not go on without it.
    pub required: bool,
}
