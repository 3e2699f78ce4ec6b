//! What passes from a server's tasks to the guest that accepts it.

use std::net::SocketAddr;
use std::sync::Arc;

use super::Socket;
use super::port::Port;
use super::visitors::Visitors;
use crate::System;
use crate::budget::Slot;
use crate::http::Stream;
use crate::stream::Writer;

pub struct RequestHead {
    pub method: String,
    pub target: String,
    pub version: &'static str,
    pub headers: Vec<(String, String)>,
}

/// An arrival that has no id yet.
pub(super) struct Waiting {
    pub(super) socket: Socket,
    pub(super) addresses: Option<[SocketAddr; 2]>,
    pub(super) request: Option<RequestHead>,
}

/// A connection that a server has taken.
pub(super) struct Client {
    pub(super) stream: Box<dyn Stream>,
    pub(super) addresses: Option<[SocketAddr; 2]>,
    pub(super) slot: Arc<Slot>,
}

/// What the tasks of one server share.
pub(super) struct Reception {
    pub(super) system: System,
    pub(super) port: Arc<Port>,
    pub(super) arrivals: Arc<Writer<Waiting>>,
    pub(super) visitors: Arc<Visitors>,
}

impl Reception {
    /// If there is no room, the user is told.
    pub(super) fn reserve(&self) -> Option<Arc<Slot>> {
        self.system.sockets.reserve().inspect_err(|refusal| self.visitors.tell(refusal)).ok()
    }
}
