#![doc = include_str!("../README.md")]

#[macro_use]
mod macros;

#[expect(missing_docs, reason = "it is generated")]
mod bindings;
mod bus;
mod command;
mod context;
mod control;
mod dispatch;
mod environment;
mod error;
pub mod event;
pub mod files;
mod flag;
mod history;
pub mod http;
mod lazy;
#[cfg(target_os = "wasi")]
mod library;
mod log;
mod manifest;
mod message;
mod model;
pub mod program;
pub mod raw;
mod send;
pub mod server;
mod session;
pub mod socket;
mod subagent;
mod task;
pub mod terminal;
mod tool;
mod toolbox;
mod ui;
pub mod web_socket;

pub use serde_json::{Value, json};

pub use self::bus::BusMessage;
pub use self::command::{CommandBuilder, Completion};
pub use self::context::Context;
pub use self::control::{ForkPoint, Navigation, Replacement};
pub use self::environment::Platform;
pub use self::error::{Error, ErrorKind, Result};
pub use self::flag::{Flag, FlagValue};
pub use self::history::{Entry, EntryKind};
pub use self::lazy::Lazy;
pub use self::log::Level;
pub use self::message::{CustomMessage, Message, Part, Role};
pub use self::model::{Catalogue, Model, ModelRequest, ThinkingLevel};
pub use self::send::Delivery;
pub use self::session::{ContextUsage, Mode, SessionInfo};
pub use self::subagent::{Feed, Subagent};
pub use self::task::Task;
pub use self::tool::{ToolBuilder, ToolOutput};
pub use self::toolbox::{CommandInfo, ToolInfo};
pub use self::ui::{Dialog, Placement};

/// What [`extension!`] expands to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{export, exports};
    pub use crate::dispatch::{Activate, Exports};
    pub use crate::manifest::Manifest;
}
