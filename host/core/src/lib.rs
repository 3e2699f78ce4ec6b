//! Hosts extensions for coding agents as sandboxed WebAssembly components.
//!
//! A [`Host`] loads each [`Extension`] once, and gives every [`Session`] its own instance of it. The
//! embedder drives a session with [`Turn`]s and answers for it as its [`Agent`].
//!
//! ```no_run
//! use carrel_host::{Grants, Host, SessionOptions, ToolCall};
//! use serde_json::json;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::new()?;
//! let gate = host.load("gate.wasm", Grants::parse(["tools.gate"])?).await?;
//!
//! let session = host.open(SessionOptions::new().extension(&gate)).await?;
//! let turn = session.turn().await?;
//! let mut call = ToolCall::new("call-1", "bash", json!({"command": "rm -rf /"}));
//! if let Err(blocked) = turn.gate(&mut call).await {
//!     println!("{blocked}");
//! }
//! drop(turn);
//! session.dispose().await;
//! # Ok(())
//! # }
//! ```

mod host;
mod loading;
mod services;
mod session;
mod types;

/// For implementing [`Agent`].
pub use async_trait::async_trait;
pub use carrel_contract::capability::{
    Capability, Denial, Grant, GrantError, Grants, Permissions, Risk,
};
pub use carrel_contract::digest::Digest;
pub use carrel_contract::error::{AgentError, Error, LoadError, LoadErrorKind};
pub use carrel_contract::event::{Combine, EventKind, JsonType, Outcome};
pub use carrel_contract::limits::{Limit, LimitError, Limits, Unit};
pub use carrel_contract::manifest::{Manifest, Requested};
pub use carrel_contract::profile::{ProfileError, ToolMap, ToolMapping};
pub use carrel_contract::report::{Failure, FailureKind, Level, Report};
pub use carrel_contract::surrogates;
pub use carrel_contract::text::{printable, single_line};
pub use carrel_contract::value::SharedValue;
pub use carrel_runtime::account::ExtensionStatistics;
pub use carrel_runtime::artifact::{API_VERSION, Artifact};
#[doc(hidden)]
pub use carrel_runtime::engine::MemoryShare;
pub use carrel_runtime::engine::run_compiler;
pub use carrel_system::{Confinement, folders};
pub use host::{Host, HostBuilder, HostStatistics};
pub use loading::ExtensionOptions;
pub use session::{
    Agent, Extension, Feed, Forms, GrantStore, Grantor, MemoryAgent, ModelStreams, Providers,
    QueuedTurn, Session, SessionOptions, Settings, SubagentLimits, SubagentWork, Subagents, Turn,
    WeakExtension, WeakSession,
};
pub use session::{Terminal, TerminalClient};
pub use types::*;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct EmbeddingGuide;
