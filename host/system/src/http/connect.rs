//! A client that can connect only along a [`Route`].

use std::convert::Infallible;
use std::error::Error;
use std::future::{Ready, poll_fn, ready};
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use carrel_contract::refusal::Refusal;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::{Request, Response, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tower_service::Service;

use super::describe;
use super::request::invalid;
use super::tls::Trust;
use crate::errors::{failed, origin};
use crate::policy::network::Route;
use crate::{Allowed, System};

/// Long enough for a run of requests to one server, and short enough not to hoard descriptors.
const IDLE_TIME: Duration = Duration::from_secs(5);
/// Probes at this pace keep a firewall from forgetting a connection that waits for a slow answer.
const KEEPALIVE_TIME: Duration = Duration::from_secs(15);

/// Hides the connector's type, which differs with the kind of proxy.
type Sender = Box<dyn Fn(Request<Full<Bytes>>) -> ResponseFuture + Send + Sync>;

/// The ways to a host, before any TLS with the host itself.
enum Connector {
    Direct(Tcp),
    Socks(SocksV5<Tcp>),
    Tunnel(Tunnel<HttpsConnector<Tcp>>),
}

type Tcp = HttpConnector<FixedResolver>;

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A client, and all that it was made to reach.
pub(super) struct Client {
    route: Allowed<Route>,
    trust: Trust,
    sender: Sender,
}

impl System {
    /// Returns when the response's headers have come. Dropping the future ends the request.
    pub(super) async fn exchange(
        &self,
        route: Allowed<Route>,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, Refusal> {
        let url = route.url.as_str();
        *request.uri_mut() =
            url.parse().map_err(|error| invalid(url, &format!("cannot be sent: {error}")))?;
        let client = self.client_for(route).await?;
        (client.sender)(request).await.map_err(|error| {
            let (code, reason) = describe(&error);
            let mut reason = client.trust.advise(reason);
            if let Some(proxy) = &client.route.proxy {
                reason = format!("through the proxy in {}: {reason}", proxy.variable);
            }
            failed(code, &origin(&client.route.url), &reason)
        })
    }

    async fn client_for(&self, route: Allowed<Route>) -> Result<Arc<Client>, Refusal> {
        if let Some(last) = &*self.http.last_client.lock()
            && last.goes_along(&route)
        {
            return Ok(Arc::clone(last));
        }
        let trust = self.trust_for(&route, route.url.scheme() == "https").await?;
        let client = Arc::new(Client { sender: sender(&route, &trust), route, trust });
        *self.http.last_client.lock() = Some(Arc::clone(&client));
        Ok(client)
    }

    /// Connects to the route's host, through the user's proxy if there is one, and sends nothing.
    pub(super) async fn open_stream(
        &self,
        route: Allowed<Route>,
    ) -> Result<Box<dyn Stream>, Refusal> {
        let url = &route.url;
        let port = url.port_or_known_default().unwrap_or_default();
        let host = format!("http://{}:{port}", url.host_str().unwrap_or_default());
        let host = host.parse().map_err(|_| invalid(url.as_str(), "has no host"))?;
        let opened = match connector(&route, &self.trust_for(&route, false).await?) {
            Connector::Direct(tcp) => stream(tcp, host).await,
            Connector::Socks(socks) => stream(socks, host).await,
            Connector::Tunnel(tunnel) => stream(tunnel, host).await,
        };
        opened.map_err(|(code, reason)| failed(code, &origin(url), &reason))
    }

    async fn trust_for(&self, route: &Route, speaks_tls: bool) -> Result<Trust, Refusal> {
        let proxy_scheme = route.proxy.as_ref().and_then(|proxy| proxy.server.uri().scheme_str());
        if !speaks_tls && proxy_scheme != Some("https") {
            return Trust::nobody();
        }
        self.trust().await
    }
}

impl Client {
    fn goes_along(&self, route: &Route) -> bool {
        let [ours, theirs] =
            [&*self.route, route].map(|route| route.proxy.as_ref().map(|proxy| &proxy.value));
        let is_same_origin = self.route.url.origin() == route.url.origin();
        is_same_origin && self.route.addresses == route.addresses && ours == theirs
    }
}

fn sender(route: &Allowed<Route>, trust: &Trust) -> Sender {
    let tls = Arc::clone(&trust.config);
    match connector(route, trust) {
        Connector::Direct(tcp) => pooled(HttpsConnector::from((tcp, tls))),
        Connector::Socks(socks) => pooled(HttpsConnector::from((socks, tls))),
        Connector::Tunnel(tunnel) => pooled(HttpsConnector::from((tunnel, tls))),
    }
}

fn connector(route: &Allowed<Route>, trust: &Trust) -> Connector {
    let mut tcp = HttpConnector::new_with_resolver(FixedResolver(route.addresses.clone()));
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE_TIME));
    let Some(proxy) = &route.proxy else { return Connector::Direct(tcp) };
    let address = proxy.server.uri().clone();
    if proxy.is_socks() {
        let mut socks = SocksV5::new(address, tcp);
        if let Some((user, password)) = proxy.server.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        return Connector::Socks(socks);
    }
    // Plain HTTP is tunnelled too, as in Pi. The credentials are then no part of the guest's
    // request, which a server or a proxy's error page could quote back to it.
    let mut tunnel = Tunnel::new(address, HttpsConnector::from((tcp, Arc::clone(&trust.config))));
    if let Some(credentials) = proxy.server.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    Connector::Tunnel(tunnel)
}

async fn stream<C>(mut connector: C, host: Uri) -> Result<Box<dyn Stream>, (&'static str, String)>
where
    C: Service<Uri, Error: Error + 'static>,
    TokioIo<C::Response>: Stream + 'static,
{
    poll_fn(|context| connector.poll_ready(context)).await.map_err(|error| describe(&error))?;
    let connection = connector.call(host).await.map_err(|error| describe(&error))?;
    Ok(Box::new(TokioIo::new(connection)))
}

fn pooled(connector: impl Connect + Clone + Send + Sync + 'static) -> Sender {
    let client = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(1)
        .pool_idle_timeout(IDLE_TIME)
        .build(connector);
    Box::new(move |request| client.request(request))
}

/// Stands in for the client's resolver, so that a name cannot lead elsewhere when asked again.
#[derive(Clone)]
struct FixedResolver(Vec<SocketAddr>);

impl Service<Name> for FixedResolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(self.0.clone().into_iter()))
    }
}
