//! Hosts extensions for coding agents as sandboxed WebAssembly components.

mod limits;

pub use limits::{Limit, LimitError, Limits, Unit};
