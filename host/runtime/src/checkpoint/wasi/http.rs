//! `wasi:http`'s outgoing requests. Wasmtime keeps the requests and responses, and this sends them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderName, HeaderValue};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use super::host::{Host, Owned, message_of};
use super::streams::PIECE;
use crate::wit::http::{Request, Response};
use crate::wit::types::Error;

/// What it takes to count one piece of a request's body, however small.
const PIECE_OVERHEAD: usize = 64;

type Outcome<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

impl WasiHttpHooks for Host {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Outcome<()>,
    ) -> Outcome<(http::Response<WasiBody>, Outcome<()>)> {
        let host = self.clone();
        Box::new(async move {
            let response = send(host, request, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Outcome<()>))
        })
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        PIECE
    }
}

async fn send(
    host: Host,
    request: http::Request<WasiBody>,
    options: RequestOptions,
) -> Result<http::Response<WasiBody>, HttpError> {
    let (head, body) = request.into_parts();
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let request = Request {
        method: head.method.to_string(),
        url: head.uri.to_string(),
        headers: head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect(),
        body: collect(&host, body).await?,
        follow_redirects: false,
        timeout_ms: None,
    };
    // The import connects and waits in one step, so a limit on connecting alone cannot be kept.
    let connecting = options.connect_timeout.unwrap_or_default();
    let longest = options.first_byte_timeout.map(|time| time.saturating_add(connecting));
    let answer: Response = within(longest, host.call("http.send", (request,))).await?;

    let body = host.own(answer.body, "http.close-body");
    let pieces = futures::stream::try_unfold(body, move |body| {
        next_piece(body, options.between_bytes_timeout)
    });
    let mut response = http::Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        if let Ok(name) = HeaderName::try_from(name) {
            response = response.header(name, value.into_bytes());
        }
    }
    response.body(StreamBody::new(pieces).boxed_unsync()).map_err(|_| HttpError::HttpProtocolError)
}

/// The import takes a body whole, so that it can be searched for keys.
async fn collect(host: &Host, mut body: WasiBody) -> Result<Vec<u8>, HttpError> {
    let mut data = Vec::new();
    let mut leases = Vec::new();
    while let Some(frame) = body.frame().await {
        if let Ok(piece) = frame?.into_data() {
            leases.push(host.lease(piece.len() + PIECE_OVERHEAD).map_err(to_error)?);
            data.extend_from_slice(&piece);
        }
    }
    Ok(data)
}

async fn next_piece(
    body: Arc<Owned>,
    longest: Option<Duration>,
) -> Result<Option<(Frame<Bytes>, Arc<Owned>)>, HttpError> {
    let piece: Option<Vec<u8>> =
        within(longest, body.host.call("http.read-body", (body.id,))).await?;
    let Some(piece) = piece else { return Ok(None) };
    Ok(Some((Frame::data(body.host.hold(piece).map_err(to_error)?), body)))
}

async fn within<T>(
    longest: Option<Duration>,
    work: BoxFuture<'static, Result<T, Error>>,
) -> Result<T, HttpError> {
    let Some(longest) = longest else { return work.await.map_err(to_error) };
    let outcome = tokio::time::timeout(longest, work).await;
    outcome.map_err(|_| HttpError::ConnectionReadTimeout)?.map_err(to_error)
}

fn to_error(error: Error) -> HttpError {
    let code = if let Error::Failed(failed) = &error { &*failed.code } else { "" };
    match (&error, code) {
        (Error::Denied(_) | Error::Stale(_), _) => HttpError::HttpRequestDenied,
        (Error::Cancelled, _) | (_, "ECONNRESET") => HttpError::ConnectionTerminated,
        (_, "ECONNREFUSED") => HttpError::ConnectionRefused,
        (_, "ENOTFOUND") => HttpError::DestinationNotFound,
        (_, "ETIMEDOUT") => HttpError::ConnectionTimeout,
        _ => HttpError::InternalError(Some(message_of(error))),
    }
}
