//! What the tests share.
//!
//! Most tests script the probe, a guest that calls any import it is told to:
//!
//! ```ignore
//! let fixture = Probe::new().allow(["session.read"]).open().await;
//! assert_eq!(fixture.step(json!(["session.get-session-name"])).await, json!({"ok": null}));
//! ```
//!
//! `tests/guests/probe/src/lib.rs` lists its steps.

mod agent;
mod build;
mod fixture;
mod minimal;
mod probe;
mod server;
mod setup;
mod wait;
mod wit;

pub(crate) use self::agent::*;
pub(crate) use self::build::*;
pub(crate) use self::fixture::*;
pub(crate) use self::minimal::*;
pub(crate) use self::probe::*;
pub(crate) use self::server::*;
pub(crate) use self::setup::*;
pub(crate) use self::wait::*;
pub(crate) use self::wit::*;
