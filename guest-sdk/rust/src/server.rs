//! Servers on this machine; start from [`Context::serve_http`].

use std::net::SocketAddr;

use crate::bindings::host::servers::{self, Protocol};
use crate::socket::{Socket, to_socket_address};
use crate::{Context, Error, Result};

/// A server that takes connections. Dropping it frees its port.
#[derive(Debug)]
pub struct Listener {
    ctx: Context,
    id: u32,
    address: Option<SocketAddr>,
}

impl Listener {
    fn new(ctx: &Context, outcome: Result<servers::Server, servers::Error>) -> Result<Listener> {
        let servers::Server { id, address } = outcome.map_err(Error::refused)?;
        Ok(Listener { ctx: ctx.clone(), id, address: address.and_then(to_socket_address) })
    }

    /// Where it listens. A Unix socket has no address.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// Waits for the next connection.
    pub async fn accept(&self) -> Result<Socket> {
        Ok(self.next().await?.0)
    }

    async fn next(&self) -> Result<(Socket, Option<servers::RequestHead>)> {
        let arrival = servers::accept(self.ctx.raw(), self.ctx.origin(), self.id).await;
        let servers::Arrival { connection, request } = arrival.map_err(Error::refused)?;
        Ok((Socket::new(&self.ctx, connection.socket, connection.remote), request))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // If the context is stale, the host has stopped it already.
        let _ = servers::stop(self.ctx.raw(), self.id);
    }
}

/// An HTTP server on `127.0.0.1`. Dropping it frees its port.
#[derive(Debug)]
pub struct HttpServer(Listener);

impl HttpServer {
    /// Its port, which the system has picked if 0 was asked for.
    pub fn port(&self) -> u16 {
        self.0.address.map_or(0, |address| address.port())
    }

    /// Waits for the next request.
    pub async fn accept(&self) -> Result<IncomingRequest> {
        let (socket, head) = self.0.next().await?;
        let head = head.ok_or_else(|| Error::from("the host gave a connection for a request"))?;
        Ok(IncomingRequest { socket, head })
    }
}

/// A request to an [`HttpServer`]. Dropping it unanswered closes the client's connection.
#[derive(Debug)]
pub struct IncomingRequest {
    socket: Socket,
    head: servers::RequestHead,
}

impl IncomingRequest {
    /// Such as `GET`.
    pub fn method(&self) -> &str {
        &self.head.method
    }

    /// The path and query, as they were sent.
    pub fn target(&self) -> &str {
        &self.head.target
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.headers.iter();
        headers.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Reads the rest of the body.
    pub async fn body(&self) -> Result<Vec<u8>> {
        self.socket.read_to_end().await
    }

    /// Sends a whole response.
    pub async fn respond(
        self,
        status: u16,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Result {
        let response = self.begin_response(status, headers)?;
        response.write(body).await?;
        response.finish().await
    }

    /// Sends a response's head. Write the body to the socket, as for server-sent events, and call
    /// [`Socket::finish`] at its end.
    pub fn begin_response(self, status: u16, headers: &[(&str, &str)]) -> Result<Socket> {
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let head = servers::ResponseHead { status, reason: None, headers };
        servers::respond(self.socket.ctx.raw(), self.socket.id, &head).map_err(Error::refused)?;
        Ok(self.socket)
    }
}

/// Servers. The host turns away what a web page from another site sends.
impl Context {
    /// Starts an HTTP server. Needs `net.listen` for the port, where 0 lets the system pick one.
    ///
    /// ```
    /// # async fn sign_in(ctx: carrel_guest::Context) -> carrel_guest::Result<String> {
    /// let server = ctx.serve_http(0)?;
    /// // Send the user to a page that comes back to `server.port()`.
    /// let callback = server.accept().await?;
    /// let target = callback.target().to_owned();
    /// callback.respond(200, &[("content-type", "text/plain")], "You can close this tab.").await?;
    /// # Ok(target)
    /// # }
    /// ```
    pub fn serve_http(&self, port: u16) -> Result<HttpServer> {
        let server = servers::listen(self.raw(), "127.0.0.1", port, Protocol::Http);
        Listener::new(self, server).map(HttpServer)
    }

    /// Listens for TCP connections on `127.0.0.1`. Needs `net.listen` for the port.
    pub fn listen_tcp(&self, port: u16) -> Result<Listener> {
        Listener::new(self, servers::listen(self.raw(), "127.0.0.1", port, Protocol::Bytes))
    }

    /// Listens on a Unix socket. Needs `net.unix` and `fs.write` for the path.
    pub fn listen_unix(&self, path: &str) -> Result<Listener> {
        Listener::new(self, servers::listen_unix(self.raw(), path, Protocol::Bytes))
    }
}
