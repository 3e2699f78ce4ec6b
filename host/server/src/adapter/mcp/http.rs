//! Any number of clients, over HTTP on loopback. Each MCP session has its own instances.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use carrel_host::Digest;
use futures::future::join_all;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::LONGEST_MESSAGE;
use crate::adapter::Adapter;
use crate::adapter::conversations::Conversations;

/// A client that holds no stream open and sends nothing for this long has gone. People do leave for lunch.
const LONGEST_SILENCE: Duration = Duration::from_secs(4 * 60 * 60);
/// After a failed `accept`, as when descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Pages that are served from this machine, as an inspector's is. They still need the token.
const ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

type Service = StreamableHttpService<Server, LocalSessionManager>;

impl Adapter {
    /// Serves whoever has the token at `/mcp`, until `stop` is cancelled, and then disposes every session.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future ends no session. Cancel `stop` instead.
    pub async fn serve_http(
        self: &Arc<Self>,
        listener: TcpListener,
        token: &str,
        stop: CancellationToken,
    ) -> io::Result<()> {
        let clients = Arc::new(Mutex::new(Vec::<Weak<Conversations>>::new()));
        let (adapter, all) = (Arc::clone(self), Arc::clone(&clients));
        let new_server = move || {
            let server = Server::new(&adapter);
            let mut all = all.lock();
            all.retain(|client| client.strong_count() > 0);
            all.push(Arc::downgrade(&server.conversations));
            Ok(server)
        };
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(LONGEST_SILENCE);
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(ORIGINS)
            .with_max_request_body_bytes(LONGEST_MESSAGE);
        let _end_streams = config.cancellation_token.clone().drop_guard();
        let service = Service::new(new_server, Arc::new(sessions), config);
        // Digests are compared, so that the time taken tells nothing of the token.
        let expected = Digest::of(token.as_bytes());

        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            let Ok((stream, _)) = accepted else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let service = service.clone();
            let answer = service_fn(move |request| answer(service.clone(), expected, request));
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .serve_connection(TokioIo::new(stream), answer);
            tokio::spawn(connection);
        }
        let clients: Vec<_> = clients.lock().iter().filter_map(Weak::upgrade).collect();
        join_all(clients.iter().map(|client| client.dispose())).await;
        Ok(())
    }
}

/// A client that leaves has its sessions disposed, and not merely dropped.
impl Drop for Server {
    fn drop(&mut self) {
        let conversations = Arc::clone(&self.conversations);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { conversations.dispose().await });
        }
    }
}

async fn answer(
    service: Service,
    expected: Digest,
    request: Request<Incoming>,
) -> Result<Response<BoxBody<Bytes, Infallible>>, Infallible> {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let has_token =
        header.and_then(|header| header.split_once(' ')).is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && Digest::of(token.trim().as_bytes()) == expected
        });
    if !has_token {
        let text = "send the server's token, as `Authorization: Bearer TOKEN`\n";
        let mut response = refusal(StatusCode::UNAUTHORIZED, text);
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        return Ok(response);
    }
    if request.uri().path() != "/mcp" {
        return Ok(refusal(StatusCode::NOT_FOUND, "the server is at /mcp\n"));
    }
    Ok(service.handle(request).await)
}

fn refusal(status: StatusCode, text: &'static str) -> Response<BoxBody<Bytes, Infallible>> {
    let mut response = Response::new(Full::from(text).boxed());
    *response.status_mut() = status;
    response
}
