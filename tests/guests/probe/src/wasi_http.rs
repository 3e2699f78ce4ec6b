//! A request through `wasi:http`.

use std::io;

use serde_json::{Value, json};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};
use wasip2::io::streams::{InputStream, StreamError};

use crate::carrel::extension::http::Request;
use crate::imports::lossy;

/// The stream must be dropped first.
pub(crate) struct Body {
    stream: InputStream,
    _body: IncomingBody,
}

impl Body {
    pub(crate) fn next(&self) -> io::Result<Option<Vec<u8>>> {
        match self.stream.blocking_read(1 << 20) {
            Err(StreamError::Closed) => Ok(None),
            piece => piece.map(Some).map_err(failed),
        }
    }
}

/// WASI leaves redirects to its guest. This follows those that name a whole URL.
pub(crate) fn follow(mut request: Request) -> io::Result<(Value, Body)> {
    loop {
        let (head, body) = send(request.clone())?;
        let location =
            head["headers"].as_array().into_iter().flatten().find(|it| it[0] == "location");
        match location.and_then(|header| header[1].as_str()) {
            Some(url) if request.follow_redirects && url.contains("://") => {
                request.url = url.to_owned()
            }
            _ => return Ok((head, body)),
        }
    }
}

fn send(request: Request) -> io::Result<(Value, Body)> {
    let (scheme, rest) = request.url.split_once("://").ok_or_else(|| failed(&request.url))?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let headers = request.headers.into_iter().map(|(name, value)| (name, value.into_bytes()));
    let outgoing =
        OutgoingRequest::new(Fields::from_list(&Vec::from_iter(headers)).map_err(failed)?);
    outgoing.set_method(&Method::Other(request.method)).map_err(failed)?;
    outgoing.set_scheme(Some(&Scheme::Other(scheme.to_owned()))).map_err(failed)?;
    outgoing.set_authority(Some(authority)).map_err(failed)?;
    outgoing.set_path_with_query(Some(if path.is_empty() { "/" } else { path })).map_err(failed)?;
    let options = RequestOptions::new();
    let timeout = request.timeout_ms.map(|milliseconds| u64::from(milliseconds) * 1_000_000);
    options.set_first_byte_timeout(timeout).map_err(failed)?;
    options.set_between_bytes_timeout(timeout).map_err(failed)?;

    let body = outgoing.body().map_err(failed)?;
    let answer = outgoing_handler::handle(outgoing, Some(options)).map_err(failed)?;
    let stream = body.write().map_err(failed)?;
    for piece in request.body.chunks(4096) {
        stream.blocking_write_and_flush(piece).map_err(failed)?;
    }
    drop(stream);
    OutgoingBody::finish(body, None).map_err(failed)?;
    answer.subscribe().block();
    let response = answer.get().expect("it is ready").map_err(failed)?.map_err(failed)?;

    let headers =
        response.headers().entries().into_iter().map(|(name, value)| (name, lossy(value)));
    let head = json!({"status": response.status(), "url": request.url, "headers": Vec::from_iter(headers)});
    let body = response.consume().map_err(failed)?;
    Ok((head, Body { stream: body.stream().map_err(failed)?, _body: body }))
}

fn failed(cause: impl std::fmt::Debug) -> io::Error {
    io::Error::other(format!("{cause:?}"))
}
