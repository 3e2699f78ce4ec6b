//! Who may do what. Nothing in this module does I/O.
//!
//! A [`Capability`] is a kind of power, and a [`Grant`] is one with an optional scope. [`Grants`]
//! is what the user allowed and denied. [`Permissions`] joins that with what a manifest requested
//! and makes every decision; a refusal is a [`Denial`].

pub mod address;
pub mod credential_stores;
mod denial;
mod description;
mod grant;
mod grants;
mod key;
mod kind;
pub mod launch_points;
pub mod pattern;
mod permissions;
mod quote;
mod scope;
mod smallest;
mod suggestion;
pub mod system_files;
#[cfg(test)]
mod tests;
pub mod toolkits;

pub use denial::Denial;
pub use grant::Grant;
pub use grants::Grants;
pub use key::KeyBinding;
pub use kind::{Capability, GrantError, Risk};
pub use permissions::Permissions;
pub use quote::printable;
pub use suggestion::{Suggestion, Surroundings};
