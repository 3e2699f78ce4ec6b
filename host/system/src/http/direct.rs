//! One request over a connection that is already open, as to a Unix socket.

use std::sync::Arc;

use carrel_contract::refusal::Refusal;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue};
use hyper_util::rt::TokioIo;
use url::Position;

use super::request::{Hop, invalid};
use super::{Answer, Request, Response, Scrubber, Stream, describe};
use crate::System;
use crate::budget::reserve_descriptors;
use crate::errors::{failed, origin};

impl System {
    /// The URL's host is only named to the server, and no redirect is followed. Dropping the future ends
    /// the request.
    pub(crate) async fn send_over(
        &self,
        connection: impl Stream + 'static,
        request: Request,
    ) -> Result<Response, Refusal> {
        let hop = Hop::new(request, self)?;
        let url = &hop.url;
        if url.scheme() != "http" || hop.follows_redirects {
            return Err(Refusal::invalid("a Unix socket takes an `http` URL, and no redirects"));
        }
        let mut request = hop.request(&self.allow_no_keys(hop.headers.clone())?);
        *request.uri_mut() = (url[Position::BeforePath..].parse())
            .map_err(|error| invalid(url.as_str(), &format!("cannot be sent: {error}")))?;
        let host = HeaderValue::from_str(url.authority()).map_err(Refusal::invalid)?;
        request.headers_mut().insert(HOST, host);

        let slot = Arc::new((self.http.in_flight.reserve(1)?, reserve_descriptors(1)?));
        let unread = self.http.unread.reserve(1)?;
        let deadline = self.deadline(hop.timeout, url);
        let fail = |error: hyper::Error| {
            let (code, reason) = describe(&error);
            failed(code, &origin(url), &reason)
        };
        let exchange = self.effects.during(async {
            let (mut sender, driver) =
                http1::handshake(TokioIo::new(connection)).await.map_err(fail)?;
            // It ends when the response has been read or dropped.
            tokio::spawn(driver);
            sender.send_request(request).await.map_err(fail)
        });
        let response = deadline.clone().limit(exchange).await?;
        let scrubber = Scrubber::default();
        self.hand_over(Answer { response, url: hop.url, scrubber, deadline, slot, unread }, false)
    }
}
