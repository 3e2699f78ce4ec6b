//! Runs components: the engine, the instances and their clocks, and the checkpoint that every import
//! passes. It knows a session only as an [`Owner`], and knows no import.
//!
//! Each module uses only those above it:
//!
//! | Module | Is |
//! |---|---|
//! | [`wit`], [`signal`], [`artifact`], [`engine`] | The WIT's types, waiting, reading a component, Wasmtime |
//! | [`account`], [`definition`] | What an extension has used in a session, and what it runs with |
//! | [`owner`], [`context`] | The session as seen from here, and the right to act on it |
//! | [`instance`] | Calls into a guest, and its clocks |
//! | [`checkpoint`] | Calls out of a guest |
//! | [`program`] | A compiled component, from which instances are started |

#![allow(missing_docs, reason = "only `carrel-host` uses this crate")]

pub mod account;
pub mod artifact;
pub mod checkpoint;
pub mod context;
pub mod definition;
pub mod engine;
pub mod instance;
pub mod owner;
pub mod program;
pub mod signal;
pub mod wit;

pub use self::owner::Owner;
