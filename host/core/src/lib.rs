//! Hosts extensions for coding agents as sandboxed WebAssembly components.

mod capability;
mod limits;
mod refusal;
mod system;

pub use capability::{Capability, Denial, Grant, GrantError, Grants, Permissions, Risk};
pub use limits::{Limit, LimitError, Limits, Unit};
pub use system::Confinement;
