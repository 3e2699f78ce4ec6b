//! TCP, TLS and Unix connections; start from [`Context::connect`].

use std::net::{IpAddr, SocketAddr};

use crate::bindings::host::sockets;
use crate::{Context, Error, Result};

/// An open connection. It can be read and written at the same time, and dropping it closes it.
#[derive(Debug)]
pub struct Socket {
    pub(crate) ctx: Context,
    pub(crate) id: u32,
    peer: Option<SocketAddr>,
}

impl Socket {
    pub(crate) fn new(ctx: &Context, id: u32, peer: Option<sockets::Address>) -> Socket {
        Socket { ctx: ctx.clone(), id, peer: peer.and_then(to_socket_address) }
    }

    /// The other side's address. A Unix socket has none.
    pub fn peer_address(&self) -> Option<SocketAddr> {
        self.peer
    }

    /// Waits for the next piece. `None` when the other side has sent all.
    pub async fn read(&self) -> Result<Option<Vec<u8>>> {
        sockets::read(self.ctx.raw(), self.ctx.origin(), self.id).await.map_err(Error::refused)
    }

    /// Reads until the other side has sent all.
    pub async fn read_to_end(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.read().await? {
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes)
    }

    /// Waits until all of `data` is on its way. Dropping the future may leave it partly sent.
    pub async fn write(&self, data: impl Into<Vec<u8>>) -> Result {
        let writing = sockets::write(self.ctx.raw(), self.ctx.origin(), self.id, data.into());
        writing.await.map_err(Error::refused)
    }

    /// Tells the other side that nothing more will be written. Reading goes on.
    pub async fn finish(&self) -> Result {
        sockets::finish(self.ctx.raw(), self.ctx.origin(), self.id).await.map_err(Error::refused)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // If the context is stale, the host has closed it already.
        let _ = sockets::close(self.ctx.raw(), self.id);
    }
}

pub(crate) fn to_socket_address(address: sockets::Address) -> Option<SocketAddr> {
    Some(SocketAddr::new(address.ip.parse().ok()?, address.port))
}

/// Connections.
impl Context {
    /// Connects by TCP. Needs `net.tcp` for the host and port.
    ///
    /// ```
    /// # async fn ping(ctx: carrel_guest::Context) -> carrel_guest::Result<Option<Vec<u8>>> {
    /// let redis = ctx.connect("localhost", 6379).await?;
    /// redis.write("PING\r\n").await?;
    /// redis.read().await
    /// # }
    /// ```
    pub async fn connect(&self, host: &str, port: u16) -> Result<Socket> {
        self.opened(sockets::connect(self.raw(), self.origin(), host.into(), port, None).await)
    }

    /// As [`Context::connect`], with TLS. The host checks the certificate.
    pub async fn connect_tls(&self, host: &str, port: u16) -> Result<Socket> {
        let tls = Some(sockets::TlsOptions { server_name: None, protocols: Vec::new() });
        self.opened(sockets::connect(self.raw(), self.origin(), host.into(), port, tls).await)
    }

    /// Connects to a Unix socket. Needs `net.unix` for the path.
    pub async fn connect_unix(&self, path: &str) -> Result<Socket> {
        self.opened(sockets::connect_unix(self.raw(), self.origin(), path.into()).await)
    }

    /// The addresses of a host. Needs `net` or `net.tcp` for it.
    pub async fn look_up(&self, host: &str) -> Result<Vec<IpAddr>> {
        let found = sockets::look_up(self.raw(), self.origin(), host.into()).await;
        Ok(found.map_err(Error::refused)?.iter().filter_map(|ip| ip.parse().ok()).collect())
    }

    fn opened(&self, outcome: Result<sockets::Connection, sockets::Error>) -> Result<Socket> {
        let connection = outcome.map_err(Error::refused)?;
        Ok(Socket::new(self, connection.socket, connection.remote))
    }
}
