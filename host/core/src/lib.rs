//! Hosts extensions for coding agents as sandboxed WebAssembly components.

mod capability;
mod limits;
mod refusal;

pub use capability::{Capability, Denial, Grant, GrantError, Grants, Permissions, Risk};
pub use limits::{Limit, LimitError, Limits, Unit};
