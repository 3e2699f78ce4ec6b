//! Listening, and handing the guest what arrives.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::refusal::Refusal;
use tokio::net::{TcpListener, UnixListener};
use tokio::time::sleep;

use super::port::{Listener, Port};
use super::reception::{Client, Reception, RequestHead, Waiting};
use super::socket::{Output, relay};
use super::visitors::Visitors;
use super::{Connection, Socket, http_server};
use crate::System;
use crate::budget::Slot;
use crate::errors::OrFail;
use crate::http::Scrubber;
use crate::stream::{self, Reader};

/// What waits for the guest to accept it. Beyond this, clients wait in the kernel.
const ARRIVALS_AHEAD: usize = 16;

/// Out of descriptors, `accept` fails at once, again and again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Bytes,
    Http,
}

pub struct Arrival {
    pub connection: Connection,
    pub request: Option<RequestHead>,
}

pub(super) struct Server {
    port: Arc<Port>,
    arrivals: Reader<Waiting>,
    _slot: Arc<Slot>,
}

impl System {
    /// Gives the server's id and its address.
    pub fn listen(
        &self,
        host: &str,
        port: u16,
        protocol: Protocol,
    ) -> Result<(u32, SocketAddr), Refusal> {
        let wanted = self.allow_server(host, port)?;
        let slot = self.sockets.reserve()?;
        let _effect = self.effects.enter()?;
        let subject = wanted.to_string();
        let listener = std::net::TcpListener::bind(*wanted).or_fail(&subject)?;
        let address = listener.local_addr().or_fail(&subject)?;
        self.check_no_key_goes_to(address.port())?;
        listener.set_nonblocking(true).or_fail(&subject)?;
        let listener = Listener::Tcp(TcpListener::from_std(listener).or_fail(&subject)?);
        Ok((self.serve(listener, protocol, slot)?, address))
    }

    pub async fn listen_unix(&self, path: String, protocol: Protocol) -> Result<u32, Refusal> {
        let slot = self.sockets.reserve()?;
        let name = path.clone();
        let (listener, file) = self.on_thread(move |system| system.bind_unix(&name)).await?;
        listener.set_nonblocking(true).or_fail(&path)?;
        let listener = UnixListener::from_std(listener).or_fail(&path)?;
        self.serve(Listener::Unix { listener, _file: file }, protocol, slot)
    }

    /// Dropping the future loses nothing.
    pub async fn accept(&self, id: u32) -> Result<Arrival, Refusal> {
        let server = self.sockets.servers.get(id)?;
        let waiting = self.effects.during(server.arrivals.next()).await?;
        let Waiting { socket, addresses, request } = waiting.ok_or(Refusal::Cancelled)?;
        let connection =
            Connection { socket: self.sockets.insert(socket)?, addresses, protocol: None };
        Ok(Arrival { connection, request })
    }

    pub fn stop_server(&self, id: u32) -> Result<(), Refusal> {
        let server = self.sockets.servers.remove(id)?;
        server.port.release();
        server.arrivals.cancel();
        Ok(())
    }

    fn serve(
        &self,
        listener: Listener,
        protocol: Protocol,
        slot: Arc<Slot>,
    ) -> Result<u32, Refusal> {
        let port = Arc::new(Port::new(listener));
        let mut ports = self.sockets.ports.lock();
        ports.retain(|port| port.strong_count() > 0);
        ports.push(Arc::downgrade(&port));
        drop(ports);
        let arrivals = stream::spawn(ARRIVALS_AHEAD, |arrivals| {
            let visitors = Arc::new(Visitors::new(self));
            let port = Arc::clone(&port);
            Arc::new(Reception { system: self.clone(), port, arrivals, visitors }).run(protocol)
        });
        self.sockets.note_opened();
        self.sockets.servers.insert(Server { port, arrivals, _slot: slot })
    }
}

impl Reception {
    async fn run(self: Arc<Self>, protocol: Protocol) -> Result<(), Refusal> {
        loop {
            let Ok((stream, addresses)) = self.port.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let Some(slot) = self.reserve() else { continue };
            let client = Client { stream, addresses, slot };
            match protocol {
                Protocol::Bytes => self.arrivals.send(self.as_bytes(client)).await?,
                Protocol::Http => _ = tokio::spawn(http_server::serve(Arc::clone(&self), client)),
            }
        }
    }

    fn as_bytes(&self, client: Client) -> Waiting {
        let Client { stream, addresses, slot } = client;
        let (source, sink) = tokio::io::split(stream);
        let buffered = self.system.buffered.clone();
        // No browser reaches a Unix socket.
        let visitors = addresses.map(|_| Arc::clone(&self.visitors));
        let input = stream::spawn(1, |pieces| async move {
            match visitors {
                Some(visitors) => {
                    let source = visitors.screen(source).await?;
                    relay(source, Scrubber::default(), buffered, pieces).await
                }
                None => relay(source, Scrubber::default(), buffered, pieces).await,
            }
        });
        let socket = Socket::new(input, Output::Connection(Box::new(sink)), slot);
        Waiting { socket, addresses, request: None }
    }
}
