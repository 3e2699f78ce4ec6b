//! The proxy through which a child reaches hosts by name, with the checks of the extension's own
//! requests.
//!
//! It listens on loopback, where any local process can find it, so each child has a password.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use url::{Position, Url};
use uuid::Uuid;

use crate::System;
use crate::budget::reserve_descriptors;
use crate::errors::OrFail;

/// As much as common servers accept.
const LARGEST_HEAD: usize = 64 * 1024;
const MOST_HEADERS: usize = 256;

/// A client sends its request at once, and one that does not must not keep its place.
const HEAD_TIME: Duration = Duration::from_secs(10);

/// Connections that are accepted beyond the limit on requests, so that one too many is told why. The
/// rest wait in the kernel, where they take none of the descriptors that all sessions share.
const SPARE_CONNECTIONS: usize = 16;

/// Out of descriptors, `accept` fails at once, again and again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Headers that are meant for the proxy, or that it writes itself.
const OWN_HEADERS: &[&str] =
    &["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

/// Dropping it ends every connection.
pub(crate) struct ChildProxy {
    pub(crate) address: SocketAddr,
    /// With the password.
    pub(crate) url: String,
    task: AbortHandle,
}

struct Service {
    system: System,
    program: String,
    authorization: Vec<u8>,
}

/// What a client asked for.
struct Asked {
    url: Url,
    is_tunnel: bool,
    /// What the host is sent first.
    opening: Vec<u8>,
}

impl ChildProxy {
    pub(crate) fn start(
        system: &System,
        program: &str,
        runtime: &Handle,
    ) -> io::Result<ChildProxy> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let url = format!("http://carrel:{}@{address}", Uuid::new_v4().simple());
        let any = hyper::Uri::from_static("http://any");
        let own = Matcher::builder().all(url.as_str()).build().intercept(&any);
        let authorization = own.and_then(|own| Some(own.basic_auth()?.as_bytes().to_vec()));
        let authorization = authorization.ok_or_else(|| io::Error::other("no proxy password"))?;
        let service =
            Service { system: system.clone(), program: program.to_owned(), authorization };
        let task = runtime.spawn(Arc::new(service).accept(listener)).abort_handle();
        Ok(ChildProxy { address, url, task })
    }
}

impl Drop for ChildProxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Service {
    async fn accept(self: Arc<Self>, listener: std::net::TcpListener) -> io::Result<()> {
        let listener = TcpListener::from_std(listener)?;
        let mut connections = JoinSet::new();
        let most = self.system.limits.count(Limit::Requests).saturating_add(SPARE_CONNECTIONS);
        loop {
            if connections.len() >= most {
                connections.join_next().await;
            }
            let Ok((mut client, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            while connections.try_join_next().is_some() {}
            let Ok(descriptor) = reserve_descriptors(1) else { continue };
            let service = Arc::clone(&self);
            connections.spawn(async move {
                let _descriptor = descriptor;
                let served = service.system.effects.during(service.serve(&mut client)).await;
                if let Err(refusal) = served {
                    service.system.tell_refused(&service.program, &refusal);
                    _ = client.write_all(error_page(&refusal).as_bytes()).await;
                }
            });
        }
    }

    async fn serve(&self, client: &mut TcpStream) -> Result<(), Refusal> {
        let system = &self.system;
        let asked = timeout(HEAD_TIME, self.read_request(client)).await;
        let Some(asked) = asked.map_err(|_| Refusal::invalid("no request came"))?? else {
            let challenge = "HTTP/1.1 407 Proxy Authentication Required\r\n\
                             proxy-authenticate: Basic realm=\"carrel\"\r\n\
                             connection: close\r\ncontent-length: 0\r\n\r\n";
            return client.write_all(challenge.as_bytes()).await.or_fail("the program");
        };
        system.check_host(&asked.url)?;
        let slot = Arc::new((system.http.in_flight.reserve(1)?, reserve_descriptors(1)?));
        let route = system.asking(|| system.allow_route(&asked.url, &slot)).await?;
        let mut host = system.open_stream(route).await?;
        // From here on the client would take an error page for the host's own words.
        let relay = async {
            client.set_nodelay(true)?;
            if asked.is_tunnel {
                client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            }
            host.write_all(&asked.opening).await?;
            copy_bidirectional(client, &mut host).await
        };
        _ = relay.await;
        Ok(())
    }

    /// Gives `None` if the password is missing or wrong.
    async fn read_request(&self, client: &mut TcpStream) -> Result<Option<Asked>, Refusal> {
        let mut received = Vec::new();
        loop {
            let count = client.read_buf(&mut received).await.or_fail("the program")?;
            let mut headers = vec![httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&received).map_err(Refusal::invalid)? {
                httparse::Status::Complete(length) => {
                    let has_password = request.headers.iter().any(|header| {
                        header.name.eq_ignore_ascii_case("proxy-authorization")
                            && header.value == self.authorization
                    });
                    return has_password
                        .then(|| understand(&request, &received[length..]))
                        .transpose();
                }
                httparse::Status::Partial if count > 0 && received.len() < LARGEST_HEAD => {}
                httparse::Status::Partial => {
                    return Err(Refusal::invalid("the request is cut off"));
                }
            }
        }
    }
}

/// A plain request is passed on as the only one of its connection, since the next might be for
/// another host.
fn understand(request: &httparse::Request<'_, '_>, rest: &[u8]) -> Result<Asked, Refusal> {
    let method = request.method.unwrap_or_default();
    let target = request.path.unwrap_or_default();
    if method == "CONNECT" {
        let url = Url::parse(&format!("https://{target}")).map_err(Refusal::invalid)?;
        return Ok(Asked { url, is_tunnel: true, opening: rest.to_vec() });
    }
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| Refusal::invalid("give an `http` URL, or use CONNECT"))?;
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let upgrades = request.headers.iter().any(|it| it.name.eq_ignore_ascii_case("upgrade"));
    let connection = if upgrades { "upgrade" } else { "close" };
    let version = request.version.unwrap_or(1);
    let start =
        format!("{method} {path} HTTP/1.{version}\r\nHost: {host}\r\nConnection: {connection}\r\n");
    let mut opening = start.into_bytes();
    for header in &*request.headers {
        if !OWN_HEADERS.iter().any(|own| header.name.eq_ignore_ascii_case(own)) {
            opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    opening.extend([b"\r\n", rest].concat());
    Ok(Asked { url, is_tunnel: false, opening })
}

fn error_page(refusal: &Refusal) -> String {
    let status = match refusal {
        Refusal::Denied(_) => "403 Forbidden",
        Refusal::Invalid(_) => "400 Bad Request",
        Refusal::Failed { .. } => "502 Bad Gateway",
        _ => "503 Service Unavailable",
    };
    let text = format!("Carrel: {refusal}\n");
    format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\n\
         content-length: {}\r\n\r\n{text}",
        text.len()
    )
}
