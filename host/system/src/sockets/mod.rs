//! Connections, and servers on this machine.
//!
//! Whatever a guest reads and writes is a [`Socket`]: a TCP, TLS or Unix connection, a WebSocket, or one
//! request to its HTTP server. The context's table owns each socket and each server. A socket's task
//! reads one piece ahead and ends with the socket. A server's tasks end with the context at the latest.

mod connect;
mod http_server;
mod port;
mod reception;
mod reply;
mod server;
mod socket;
mod unix;
mod visitors;

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use carrel_contract::capability::Capability;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;

pub use self::connect::TlsOptions;
pub use self::http_server::ResponseHead;
use self::port::Port;
pub use self::reception::RequestHead;
use self::server::Server;
pub use self::server::{Arrival, Protocol};
use self::socket::Socket;
use crate::System;
use crate::budget::{Budget, Slot, reserve_descriptors};
use crate::table::Table;

/// The most that is read, or queued for a response, at once.
const PIECE_SIZE: usize = 64 * 1024;

/// What errors call it. The guest knows which it was.
const SUBJECT: &str = "the socket";

pub struct Connection {
    pub socket: u32,
    /// This end's and the other's, unless it is a Unix socket.
    pub addresses: Option<[SocketAddr; 2]>,
    /// What ALPN chose.
    pub protocol: Option<String>,
}

/// One context's sockets and servers.
pub(crate) struct Sockets {
    open: Budget,
    sockets: Table<Socket>,
    servers: Table<Server>,
    ports: Mutex<Vec<Weak<Port>>>,
    has_opened_any: AtomicBool,
}

impl Sockets {
    pub(crate) fn new(limits: &Arc<Limits>) -> Sockets {
        Sockets {
            open: Budget::new(limits, Limit::Sockets, "too many sockets are open"),
            sockets: Table::new("socket"),
            servers: Table::new("server"),
            ports: Mutex::default(),
            has_opened_any: AtomicBool::new(false),
        }
    }

    pub(crate) fn close(&self) {
        // At once, since the next epoch may want the same port.
        for port in self.ports.lock().drain(..).filter_map(|port| port.upgrade()) {
            port.release();
        }
        self.servers.close();
        self.sockets.close();
    }

    /// The addresses on which this context's servers listen.
    pub(crate) fn own_addresses(&self) -> Vec<SocketAddr> {
        self.ports.lock().iter().filter_map(|port| port.upgrade()?.address()).collect()
    }

    fn reserve(&self) -> Result<Arc<Slot>, Refusal> {
        Ok(Arc::new((self.open.reserve(1)?, reserve_descriptors(1)?)))
    }

    fn insert(&self, socket: Socket) -> Result<u32, Refusal> {
        self.has_opened_any.store(true, Ordering::Relaxed);
        self.sockets.insert(socket)
    }
}

impl System {
    /// For a call that names a socket or server, which was judged when it was opened. Several
    /// capabilities lead to one, so `usual` is asked only of a context that has never had any.
    pub fn check_sockets(&self, usual: Capability) -> Result<(), Refusal> {
        if self.sockets.has_opened_any.load(Ordering::Relaxed) {
            return Ok(());
        }
        Ok(self.permissions.require(usual)?)
    }

    /// Dropping the future loses no data.
    pub async fn read_socket(&self, id: u32) -> Result<Option<Vec<u8>>, Refusal> {
        let socket = self.sockets.sockets.get(id)?;
        self.effects.during(socket.read()).await
    }

    /// Dropping the future may leave `data` partly written.
    pub async fn write_socket(&self, id: u32, data: Vec<u8>) -> Result<(), Refusal> {
        self.refuse_placeholders(&data, "what is written to a socket")?;
        let socket = self.sockets.sockets.get(id)?;
        self.effects.during(socket.write(&data)).await
    }

    pub async fn finish_socket(&self, id: u32) -> Result<(), Refusal> {
        let socket = self.sockets.sockets.get(id)?;
        self.effects.during(socket.finish()).await
    }

    pub fn close_socket(&self, id: u32) -> Result<(), Refusal> {
        self.sockets.sockets.remove(id)?.close();
        Ok(())
    }
}
