//! Deciding what an extension may do to the machine.
//!
//! | To | Takes | From |
//! |---|---|---|
//! | Open, change or remove a file | `Allowed<ResolvedPath>` | `System::locate` |
//! | Do the same for a child | `Allowed<ResolvedPath>` | `Reach::allow_read` and its like |
//! | Start a program | `Allowed<Command>` | `System::allow_program` |
//! | Connect or listen for a child | `Allowed<SocketAddr>` | `System::allow_connection`, `allow_listening` |
//! | Send a request | `Allowed<Route>` | `System::allow_route` |
//! | Put a key in a request | `Allowed<KeyedHeaders>` | `System::allow_keys` |
//! | Connect or listen for the extension | `Allowed` addresses or a path | `System::allow_tcp`, `allow_server`, `allow_socket_file` |
//! | Read a variable | `Allowed<String>` | `System::allow_variable` |
//!
//! Those may have to ask the disk or a name server. So each kind also has a `check_` function that
//! never waits and makes no proof, with which the checkpoint refuses a call before it costs anything.

pub(crate) mod files;
pub(crate) mod keys;
pub(crate) mod network;
pub(crate) mod programs;
mod proxy;
pub(crate) mod reach;
mod sockets;
mod variables;

/// Proof that the policy has allowed a `T`. No other module can make one or change what is in it, so
/// an effect that skips the policy does not compile.
pub struct Allowed<T>(T);

impl<T> std::ops::Deref for Allowed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
