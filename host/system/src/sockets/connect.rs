//! Connecting by TCP, TLS and WebSocket, and looking names up.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::capability::printable;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use futures::future::select_ok;
use rustix::net::sockopt;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

use super::{Connection, Socket};
use crate::errors::{OrFail, failed};
use crate::http::{Request, Response, Scrubber};
use crate::{Allowed, System};

/// How long one address is tried alone before the next is tried too, as in Node.
const HEAD_START: Duration = Duration::from_millis(250);

/// Enough to get past a family of addresses that does not work here.
const MOST_ATTEMPTS: usize = 8;

/// Clients offer two or three.
const MOST_PROTOCOLS: usize = 16;

#[derive(Debug, Default)]
pub struct TlsOptions {
    pub server_name: Option<String>,
    pub protocols: Vec<String>,
}

impl System {
    /// Dropping the future leaves nothing open.
    pub async fn connect(
        &self,
        host: &str,
        port: u16,
        tls: Option<TlsOptions>,
    ) -> Result<Connection, Refusal> {
        let slot = self.sockets.reserve()?;
        let subject = format!("{host}:{port}");
        let connecting = self.effects.during(async {
            let addresses = self.asking(|| self.allow_tcp(host, port, &slot)).await?;
            let stream = dial(&addresses).await.or_fail(&subject)?;
            // Guests write whole messages, and a peer that has vanished must not hold a socket for ever.
            stream.set_nodelay(true).or_fail(&subject)?;
            sockopt::set_socket_keepalive(&stream, true).or_fail(&subject)?;
            let addresses = stream.local_addr().and_then(|own| Ok([own, stream.peer_addr()?]));
            let addresses = Some(addresses.or_fail(&subject)?);
            let mut protocol = None;
            let socket = match tls {
                None => Socket::over(self, stream, Scrubber::default(), slot),
                Some(options) => {
                    let stream = self.start_tls(stream, host, options).await?;
                    let chosen = stream.get_ref().1.alpn_protocol();
                    protocol = chosen.map(|name| String::from_utf8_lossy(name).into_owned());
                    Socket::over(self, stream, Scrubber::default(), slot)
                }
            };
            Ok(Connection { socket: self.sockets.insert(socket)?, addresses, protocol })
        });
        let late = || Refusal::limit(&self.limits, Limit::RequestTime, "connecting took too long");
        timeout(self.limits.duration(Limit::RequestTime), connecting).await.map_err(|_| late())?
    }

    /// Gives the socket if the server agreed. Dropping the future ends the request.
    pub async fn open_web_socket(
        &self,
        request: Request,
    ) -> Result<(Response, Option<u32>), Refusal> {
        let slot = self.sockets.reserve()?;
        let (response, upgraded) = self.shake_hands(request).await?;
        let Some((stream, scrubber)) = upgraded else { return Ok((response, None)) };
        let mut socket = Socket::over(self, stream, scrubber, slot);
        socket.is_web_socket = true;
        Ok((response, Some(self.sockets.insert(socket)?)))
    }

    pub async fn look_up(&self, host: &str) -> Result<Vec<String>, Refusal> {
        let slot = self.sockets.reserve()?;
        let found = self.effects.during(self.allow_lookup(host, &slot)).await?;
        Ok(found.iter().map(|address| address.ip().to_string()).collect())
    }

    async fn start_tls(
        &self,
        stream: TcpStream,
        host: &str,
        options: TlsOptions,
    ) -> Result<tokio_rustls::client::TlsStream<TcpStream>, Refusal> {
        let name = options.server_name.as_deref().unwrap_or(host).trim_matches(['[', ']']);
        let name = ServerName::try_from(name.to_owned()).map_err(|_| {
            Refusal::invalid(format_args!("`{}` is not a server's name", printable(name)))
        })?;
        let fits = |protocol: &String| (1..=255).contains(&protocol.len());
        if options.protocols.len() > MOST_PROTOCOLS || !options.protocols.iter().all(fits) {
            return Err(Refusal::invalid("offer at most 16 protocols, each of 1 to 255 bytes"));
        }
        let trust = self.trust().await?;
        let mut config = ClientConfig::clone(&trust.config);
        config.alpn_protocols = options.protocols.into_iter().map(String::into_bytes).collect();
        let handshake = TlsConnector::from(Arc::new(config)).connect(name, stream).await;
        handshake.map_err(|error| {
            let code = crate::errors::code(&error).unwrap_or("EPROTO");
            failed(code, host, &trust.advise(error.to_string()))
        })
    }
}

/// The first connection that any of the addresses gives.
async fn dial(addresses: &Allowed<Vec<SocketAddr>>) -> std::io::Result<TcpStream> {
    let mut attempts = Vec::new();
    for (turn, &address) in (0..).zip(addresses.iter().take(MOST_ATTEMPTS)) {
        attempts.push(Box::pin(async move {
            // Loopback answers at once, so waiting would only make a refusal slow.
            if turn > 0 && !address.ip().is_loopback() {
                sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await
        }));
    }
    if attempts.is_empty() {
        return Err(std::io::ErrorKind::AddrNotAvailable.into());
    }
    Ok(select_ok(attempts).await?.0)
}
