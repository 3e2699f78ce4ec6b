//! Extensions for agents that do not embed Carrel: their tools over MCP, and their handlers by the agent's
//! hooks. docs/agents.md and docs/mcp.md describe it for users.
//!
//! # Who owns what
//!
//! One [`Adapter`] serves the process, and holds the loaded extensions. Each MCP client gets its own
//! [`Conversations`](conversations::Conversations), which holds a session for each of the agent's. Hooks and
//! tool calls find their session there, so both reach the same instances.
//!
//! Each row uses only those above it:
//!
//! | Modules | Are |
//! |---|---|
//! | [`client`], [`elicitation`], [`parent`], [`journal`] | The MCP client, its user and its process, and what a session stores |
//! | [`agent`], [`conversation`], [`conversations`] | Sessions |
//! | [`hooks`] | What a hook's input comes to, in each agent's dialect |
//! | [`mcp`] | The server, and its transports |

mod agent;
mod client;
mod conversation;
mod conversations;
mod elicitation;
pub mod hooks;
mod journal;
mod mcp;
mod parent;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::profile::Profile;
use carrel_host::{Extension, Host};
use tokio::sync::Mutex;

use self::hooks::Dialect;
use crate::error::{ErrorKind, RpcError};
use crate::loader::{Loader, Setup};

/// Offers the configured extensions to MCP clients.
pub struct Adapter {
    setup: Setup,
    /// The agent whose hooks call it, if one's do.
    dialect: Option<Dialect>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    loader: Option<Box<dyn Loader>>,
    by_folder: HashMap<PathBuf, Arc<Selection>>,
}

/// What the sessions in one folder run.
struct Selection {
    host: Host,
    extensions: Vec<Extension>,
    warnings: Vec<String>,
}

impl Adapter {
    /// Nothing is loaded until a client needs it, so that a mistake in the configuration reaches the client.
    pub fn new(setup: Setup, dialect: Option<Dialect>) -> Arc<Adapter> {
        Arc::new(Adapter { setup, dialect, loaded: Mutex::default() })
    }

    fn profile(&self) -> Option<&'static Profile> {
        self.dialect.map(Dialect::profile)
    }

    /// A failure is not kept, so the call after the user has mended its cause succeeds.
    async fn selection(&self, cwd: &Path) -> Result<Arc<Selection>, RpcError> {
        let Loaded { loader, by_folder } = &mut *self.loaded.lock().await;
        if let Some(selection) = by_folder.get(cwd) {
            return Ok(Arc::clone(selection));
        }
        let loader = match loader {
            Some(loader) => loader,
            None => loader.insert((self.setup)(Vec::new())?),
        };
        let agent = self.profile().map(|profile| profile.name);
        let host = loader.host().clone();
        let mut selection = Selection { host, extensions: Vec::new(), warnings: Vec::new() };
        for outcome in loader.load_all(cwd, &[], agent).await?.extensions {
            match outcome {
                Ok(loaded) => {
                    selection.extensions.push(loaded.extension);
                    selection.warnings.extend(loaded.warning);
                }
                Err(left_out) if left_out.required => {
                    return Err(RpcError::new(ErrorKind::Load, left_out.message));
                }
                Err(left_out) => selection.warnings.push(left_out.message),
            }
        }
        let selection = Arc::new(selection);
        by_folder.insert(cwd.to_owned(), Arc::clone(&selection));
        Ok(selection)
    }
}

/// The text parts of a message or result, joined by line breaks.
fn text_of(content: &serde_json::Value) -> String {
    match content.as_array() {
        Some(parts) => Vec::from_iter(parts.iter().filter_map(|it| it["text"].as_str())).join("\n"),
        None => content.as_str().unwrap_or_default().to_owned(),
    }
}
