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

mod agent;
mod capability;
mod checkpoint;
mod engine;
mod error;
mod event;
mod extension;
pub mod folders;
mod host;
mod imports;
mod instance;
mod json;
mod limits;
mod refusal;
mod report;
mod session;
mod signal;
pub mod surrogates;
mod system;
mod text;

pub use agent::{
    Agent, AgentError, Answer, Catalogue, Dialog, DialogKind, Entry, FlagValue, Level, MemoryAgent,
    Message, ModelRequest, Notice, Recovery, Request, Selection, SessionInfo,
};
/// For implementing [`Agent`].
pub use async_trait::async_trait;
pub use capability::{Capability, Denial, Grant, GrantError, Grants, Permissions, Risk};
pub use engine::run_compiler;
pub use error::{Error, LoadError, LoadErrorKind};
pub use event::{Combine, EventKind, Outcome};
pub use extension::{
    API_VERSION, Artifact, Digest, Extension, ExtensionOptions, Manifest, Requested,
};
pub use host::{Host, HostBuilder, HostStatistics};
pub use limits::{Limit, LimitError, Limits, Unit};
pub use report::{Failure, FailureKind, Report};
pub use session::{
    Blocked, Compaction, CompactionReason, ExtensionStatistics, ForkPosition, QueuedTurn,
    RegisteredCommand, RegisteredFlag, RegisteredShortcut, RegisteredTool, Registrations, Replaced,
    Replacement, Session, SessionOptions, Subscription, ToolCall, ToolOutcome, ToolResult, Turn,
    WeakSession, WhenBusy,
};
pub use system::Confinement;
pub use text::{printable, single_line};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct EmbeddingGuide;
