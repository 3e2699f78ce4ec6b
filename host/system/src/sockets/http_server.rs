//! Speaking HTTP for a guest's server. Each request becomes a [`Socket`].

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use futures::future::{BoxFuture, FutureExt};
use futures::stream::try_unfold;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::reception::{Client, Reception, RequestHead, Waiting};
use super::reply::Reply;
use super::socket::{Output, Piece};
use super::{PIECE_SIZE, SUBJECT, Socket};
use crate::System;
use crate::budget::Budget;
use crate::errors::failed;
use crate::http::{Scrubber, Stream};
use crate::stream::{self, Writer};

/// The most that is buffered for a connection, and so the largest head. Node takes 16 KiB.
const LARGEST_HEAD: usize = 128 * 1024;
const MOST_HEADERS: usize = 256;

type Body = UnsyncBoxBody<Bytes, Refusal>;

pub struct ResponseHead {
    pub status: u16,
    pub reason: Option<String>,
    pub headers: Vec<(String, String)>,
}

impl System {
    pub fn respond(&self, id: u32, head: ResponseHead) -> Result<(), Refusal> {
        if !(200..=999).contains(&head.status) {
            return Err(Refusal::invalid("a response's status is from 200 to 999"));
        }
        let _effect = self.effects.enter()?;
        self.sockets.sockets.get(id)?.reply()?.send_head(to_response(head)?)
    }

    /// Dropping the future may close the connection.
    pub async fn switch_protocols(
        &self,
        id: u32,
        headers: Vec<(String, String)>,
    ) -> Result<u32, Refusal> {
        let request = self.sockets.sockets.get(id)?;
        let reply = request.reply()?;
        let slot = self.sockets.reserve()?;
        let head = to_response(ResponseHead { status: 101, reason: None, headers })?;
        let upgrade = reply.upgrade.lock().take();
        let upgrade = upgrade.ok_or_else(|| Refusal::invalid("the request asks for no upgrade"))?;
        let switching = request.unless_closed(async {
            reply.send_head(head)?;
            upgrade.await.map_err(|error| failed("ECONNRESET", SUBJECT, &error.to_string()))
        });
        let connection = TokioIo::new(self.effects.during(switching).await?);
        self.sockets.insert(Socket::over(self, connection, Scrubber::default(), slot))
    }

    pub async fn wait_for_hang_up(&self, id: u32) -> Result<(), Refusal> {
        let request = self.sockets.sockets.get(id)?;
        let waiting = request.unless_closed(async {
            request.reply()?.hung_up.cancelled().await;
            Ok(())
        });
        self.effects.during(waiting).await
    }
}

/// Serves one connection to its end, or the context's.
pub(super) async fn serve(reception: Arc<Reception>, client: Client) {
    let Client { stream, addresses, slot: _slot } = client;
    let hung_up = CancellationToken::new();
    let _at_the_end = hung_up.clone().drop_guard();
    let serving = converse(Arc::clone(&reception), stream, addresses, hung_up);
    _ = reception.system.effects.during(serving).await;
}

/// Once the server has stopped, it takes no further request. This is no `async fn`, because the
/// compiler cannot prove that one which holds hyper's connection is `Send`.
fn converse(
    reception: Arc<Reception>,
    stream: Box<dyn Stream>,
    addresses: Option<[SocketAddr; 2]>,
    hung_up: CancellationToken,
) -> BoxFuture<'static, Result<(), Refusal>> {
    let mut stopped = Some(reception.port.released.clone().cancelled_owned().boxed());
    let service = service_fn(move |request| {
        answer(Arc::clone(&reception), request, addresses, hung_up.clone()).boxed()
    });
    let mut connection = http1::Builder::new()
        // For the limit of 30 s on an idle connection, or on sending a head.
        .timer(TokioTimer::new())
        .max_buf_size(LARGEST_HEAD)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    Box::pin(poll_fn(move |context| {
        if stopped.take_if(|stopped| stopped.poll_unpin(context).is_ready()).is_some() {
            Pin::new(&mut connection).graceful_shutdown();
        }
        // A client's mistake ends its connection, and troubles nobody else.
        connection.poll_unpin(context).map(|_| Ok(()))
    }))
}

/// An error closes the connection.
async fn answer(
    reception: Arc<Reception>,
    request: Request<Incoming>,
    addresses: Option<[SocketAddr; 2]>,
    hung_up: CancellationToken,
) -> Result<Response<Body>, Refusal> {
    let (mut head, body) = request.into_parts();
    let header = |name: &str| head.headers.get(name).map(HeaderValue::as_bytes);
    // No browser reaches a Unix socket. A page learns nothing of the extension from the refusal.
    if addresses.is_some() && reception.visitors.check(head.method.as_str(), header).is_err() {
        let text = "This server answers only programs and pages on its own machine.\n";
        return Ok(error_page(StatusCode::FORBIDDEN, text));
    }
    let Some(slot) = reception.reserve() else {
        return Ok(error_page(StatusCode::SERVICE_UNAVAILABLE, "Too many requests are open.\n"));
    };

    let buffered = reception.system.buffered.clone();
    let input = stream::spawn(1, |pieces| receive(body, buffered, pieces));
    let (writer, output) = stream::channel(1);
    let (sender, response) = oneshot::channel();
    let mut socket = Socket::new(input, Output::ResponseBody(writer), slot);
    let upgrade = Mutex::new(head.extensions.remove());
    socket.reply = Some(Reply { head: Mutex::new(Some(sender)), upgrade, hung_up });
    let mut headers = Vec::new();
    for (name, value) in &head.headers {
        headers
            .push((name.to_string(), value.as_bytes().iter().copied().map(char::from).collect()));
    }
    let request = RequestHead {
        method: head.method.to_string(),
        target: head.uri.to_string(),
        version: if head.version == Version::HTTP_10 { "1.0" } else { "1.1" },
        headers,
    };
    reception.arrivals.send(Waiting { socket, addresses, request: Some(request) }).await?;

    let frames = try_unfold(output, |output| async move {
        Ok(output.next().await?.map(|piece| (Frame::data(piece), output)))
    });
    let response = response.await.map_err(|_| Refusal::Cancelled)?;
    Ok(response.map(|()| StreamBody::new(frames).boxed_unsync()))
}

async fn receive(
    mut body: Incoming,
    buffered: Budget,
    pieces: Arc<Writer<Piece>>,
) -> Result<(), Refusal> {
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| failed("ECONNRESET", SUBJECT, &error.to_string()))?;
        let Ok(data) = frame.into_data() else { continue };
        for data in data.chunks(PIECE_SIZE) {
            pieces.send((data.to_vec(), buffered.reserve(data.len())?)).await?;
        }
    }
    Ok(())
}

fn error_page(status: StatusCode, text: &'static str) -> Response<Body> {
    let body = Full::new(Bytes::from(text)).map_err(|never| match never {}).boxed_unsync();
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}

fn to_response(head: ResponseHead) -> Result<Response<()>, Refusal> {
    let sizes = head.headers.iter().map(|(name, value)| name.len() + value.len());
    let size = sizes.sum::<usize>() + head.reason.as_ref().map_or(0, String::len);
    if head.headers.len() > MOST_HEADERS || size > LARGEST_HEAD {
        return Err(Refusal::invalid("a response has at most 256 headers, of 128 KiB in all"));
    }
    let mut response = Response::new(());
    *response.status_mut() = StatusCode::from_u16(head.status).map_err(Refusal::invalid)?;
    if let Some(reason) = head.reason {
        let reason = ReasonPhrase::try_from(reason).map_err(Refusal::invalid)?;
        response.extensions_mut().insert(reason);
    }
    for (name, value) in &head.headers {
        let bytes: Option<Vec<u8>> = value.chars().map(|each| u8::try_from(each).ok()).collect();
        let value = bytes.and_then(|bytes| HeaderValue::from_bytes(&bytes).ok());
        let Some((name, value)) = HeaderName::try_from(name).ok().zip(value) else {
            let name = printable(name);
            return Err(Refusal::invalid(format!(
                "`{name}` has a name or value that no header may"
            )));
        };
        // The server frames the body itself.
        if name != header::TRANSFER_ENCODING {
            response.headers_mut().append(name, value);
        }
    }
    Ok(response)
}
