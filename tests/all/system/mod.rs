//! Files, programs, HTTP and variables, in folders and on loopback servers that the tests make.

mod audit;
#[cfg(target_os = "linux")]
mod brokered;
mod children;
mod descriptors;
mod environment;
mod exclusions;
mod files;
mod http;
mod keys;
mod launch_points;
mod losses;
mod machine;
mod manual;
mod network;
mod office;
mod patterns;
mod programs;
mod proxies;
mod questions;
mod scopes;
mod secrets;
mod sockets;
mod storage;
mod temporary;
mod through_wasi;
mod times;
mod wasi;

/// See [`through_wasi`].
const THROUGH_WASI: bool = false;
