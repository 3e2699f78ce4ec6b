//! The data and rules that Carrel's other crates share. Nothing here does any I/O.
//!
//! Embedders use `carrel-host`, which exports the part of this that is stable.

#![allow(missing_docs, reason = "what `carrel-host` does not export is for the other crates alone")]

pub mod capability;
pub mod digest;
pub mod error;
pub mod event;
mod file_names;
pub mod json;
pub mod limits;
pub mod manifest;
pub mod profile;
pub mod redact;
pub mod refusal;
pub mod report;
pub mod surrogates;
pub mod text;
pub mod value;
pub mod versions;
