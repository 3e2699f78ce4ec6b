//! The tests of files and the network once more, with each step that WASI has a form of sent through it.

#![allow(clippy::duplicate_mod, dead_code, reason = "the same tests are meant to run twice")]

#[path = "audit.rs"]
mod audit;
#[path = "descriptors.rs"]
mod descriptors;
#[path = "exclusions.rs"]
mod exclusions;
#[path = "files.rs"]
mod files;
#[path = "http.rs"]
mod http;
#[path = "keys.rs"]
mod keys;
#[path = "launch_points.rs"]
mod launch_points;
#[path = "losses.rs"]
mod losses;
#[path = "machine.rs"]
mod machine;
#[path = "network.rs"]
mod network;
#[path = "office.rs"]
mod office;
#[path = "patterns.rs"]
mod patterns;
#[path = "proxies.rs"]
mod proxies;
#[path = "questions.rs"]
mod questions;
#[path = "scopes.rs"]
mod scopes;
#[path = "secrets.rs"]
mod secrets;
#[path = "sockets.rs"]
mod sockets;
#[path = "storage.rs"]
mod storage;
#[path = "temporary.rs"]
mod temporary;
#[path = "times.rs"]
mod times;

const THROUGH_WASI: bool = true;
