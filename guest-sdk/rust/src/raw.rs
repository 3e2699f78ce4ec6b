//! Every import of the WIT, as generated, for what this crate does not wrap.
//!
//! Each function takes [`context`] first, and one that waits takes [`origin`] next.
//!
//! ```no_run
//! use carrel_guest::{Context, Result, raw};
//!
//! fn host_name(ctx: &Context) -> Result<String> {
//!     Ok(raw::check(raw::machine::get_identity(raw::context(ctx)))?.host_name)
//! }
//! ```

pub use crate::bindings::host::*;
use crate::{Context, Error, Result};

/// The first argument of every import.
pub fn context(ctx: &Context) -> &types::Context {
    ctx.raw()
}

/// The second argument of an import that waits.
pub fn origin(ctx: &Context) -> types::Origin {
    ctx.origin()
}

/// Turns an import's refusal into this crate's error.
pub fn check<T>(answer: Result<T, types::Error>) -> Result<T> {
    answer.map_err(Error::refused)
}
