//! HTTP requests.
//!
//! Redirects are followed here rather than by the client, so that every hop passes the same checks
//! as the first: the host against the grants, then each address that it resolves to, then each key.

mod body;
mod connect;
mod decode;
mod direct;
mod proxy;
mod request;
mod scrub;
mod stand_in;
mod tls;
mod web_socket;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use hyper::body::{Body as _, Incoming};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use url::Url;

use self::body::{Body, Source};
pub(crate) use self::connect::Stream;
use self::decode::Decoder;
pub(crate) use self::proxy::ChildProxy;
use self::request::Hop;
pub(crate) use self::scrub::Scrubber;
use crate::System;
use crate::budget::{Budget, Reservation, Slot, reserve_descriptors};
use crate::errors::{code, failed, origin};
use crate::table::Table;

/// As many as `fetch` follows.
const MOST_REDIRECTS: usize = 20;

#[derive(Debug, Default)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub follow_redirects: bool,
    pub timeout: Option<Duration>,
}

pub struct Response {
    pub status: u16,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: u32,
}

/// One context's requests.
pub(super) struct Http {
    in_flight: Budget,
    unread: Budget,
    bodies: Table<Unread>,
    last_client: Mutex<Option<Arc<connect::Client>>>,
}

impl Http {
    pub(super) fn new(limits: &Arc<Limits>) -> Http {
        Http {
            in_flight: Budget::new(limits, Limit::Requests, "too many requests are in flight"),
            unread: Budget::new(limits, Limit::Handles, "too many response bodies are unread"),
            bodies: Table::new("response body"),
            last_client: Mutex::default(),
        }
    }

    pub(super) fn close(&self) {
        self.bodies.close();
        self.last_client.lock().take();
    }
}

/// A response that the guest has been given.
struct Unread {
    body: Body,
    reason: Option<String>,
    _reservation: Reservation,
}

/// The last response of an exchange, before its body is read.
struct Answer {
    response: hyper::Response<Incoming>,
    url: Url,
    scrubber: Scrubber,
    deadline: Deadline,
    slot: Arc<Slot>,
    unread: Reservation,
}

/// When an exchange must end, and what to say if it has not.
#[derive(Clone)]
struct Deadline {
    at: Instant,
    refusal: Refusal,
}

impl Deadline {
    async fn limit<T>(self, work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        timeout_at(self.at, work).await.unwrap_or(Err(self.refusal))
    }
}

impl System {
    /// Refuses a URL by its host's name alone. Does no I/O.
    pub fn check_url(&self, url: &str) -> Result<(), Refusal> {
        let url = request::parse_url(None, url)?;
        if !self.stands_in_for(&url) {
            self.check_host(&url)?;
        }
        Ok(())
    }

    /// For a call that names a body. A Unix socket or the extension's own server needs no `net`.
    pub fn check_bodies(&self) -> Result<(), Refusal> {
        // The grant may have been for once.
        let has_had_grant =
            self.permissions.all().any(|permissions| permissions.has(Capability::Net));
        if has_had_grant || !self.environment.stand_ins.is_empty() {
            return Ok(());
        }
        self.check_sockets(Capability::Net)
    }

    /// Returns when the response's headers have come. Dropping the future ends the request.
    pub async fn send(&self, request: Request) -> Result<Response, Refusal> {
        if let Some(response) = self.answer_in_place(&request)? {
            return Ok(response);
        }
        self.hand_over(self.ask(Hop::new(request, self)?).await?, false)
    }

    /// As [`System::send`], but the body is decoded.
    pub async fn fetch(&self, request: Request) -> Result<Response, Refusal> {
        if let Some(response) = self.answer_in_place(&request)? {
            return Ok(response);
        }
        let mut hop = Hop::new(request, self)?;
        request::keep_to_known_codings(&mut hop.headers);
        self.hand_over(self.ask(hop).await?, true)
    }

    async fn ask(&self, mut hop: Hop) -> Result<Answer, Refusal> {
        let slot = Arc::new((self.http.in_flight.reserve(1)?, reserve_descriptors(1)?));
        let unread = self.http.unread.reserve(1)?;
        let deadline = self.deadline(hop.timeout, &hop.url);
        let exchange = self.effects.during(async {
            for _ in 0..=MOST_REDIRECTS {
                let route = self.asking(|| self.allow_route(&hop.url, &slot)).await?;
                let keyed = self.allow_keys(&route, hop.headers.clone())?;
                let mut response = self.exchange(route, hop.request(&keyed)).await?;
                let scrubber = Scrubber::new(keyed.secrets.clone());
                // First, so that no redirect carries a key off in its URL.
                scrubber.scrub_headers(response.headers_mut());
                if !hop.follows_redirects || !hop.follow(response.status(), response.headers())? {
                    return Ok((response, scrubber));
                }
            }
            Err(failed("ELOOP", &origin(&hop.url), "too many redirects"))
        });
        let (response, scrubber) = deadline.clone().limit(exchange).await?;
        Ok(Answer { response, url: hop.url, scrubber, deadline, slot, unread })
    }

    fn hand_over(&self, answer: Answer, decodes: bool) -> Result<Response, Refusal> {
        let Answer { response, url, scrubber, deadline, slot, unread } = answer;
        let (mut head, body) = response.into_parts();
        // A key must be found in a compressed body too.
        let needs_decoding = (decodes || scrubber.has_secrets()) && !body.is_end_stream();
        let decoder = needs_decoding.then(|| Decoder::of(&head.headers, scrubber.has_secrets()));
        let decoder = decoder.transpose()?.flatten();
        if decoder.is_some() && !decodes {
            head.headers.remove(CONTENT_ENCODING);
            head.headers.remove(CONTENT_LENGTH);
        }
        let reason =
            head.extensions.get::<ReasonPhrase>().map(|it| scrubber.scrubbed(it.as_bytes()));
        let reason = reason.map(|it| String::from_utf8_lossy(&it).into_owned());
        let source = Source { body, origin: origin(&url), decoder, scrubber };
        let body = body::receive(self, source, deadline, slot)?;
        let body = self.http.bodies.insert(Unread { body, reason, _reservation: unread })?;
        let headers = header_pairs(&head.headers);
        Ok(Response { status: head.status.as_u16(), url: url.into(), headers, body })
    }

    pub fn reason(&self, id: u32) -> Result<Option<String>, Refusal> {
        Ok(self.http.bodies.get(id)?.reason.clone())
    }

    /// Dropping the future loses no data.
    pub async fn read_body(&self, id: u32) -> Result<Option<Vec<u8>>, Refusal> {
        let unread = self.http.bodies.get(id)?;
        let piece = self.effects.during(unread.body.next()).await;
        if !matches!(piece, Ok(Some(_))) {
            _ = self.http.bodies.remove(id);
        }
        Ok(piece?.map(|(data, _reservation)| data))
    }

    pub fn close_body(&self, id: u32) -> Result<(), Refusal> {
        self.http.bodies.remove(id)?.body.cancel();
        Ok(())
    }

    fn deadline(&self, timeout: Option<Duration>, url: &Url) -> Deadline {
        let longest = self.limits.duration(Limit::RequestTime);
        let timeout = timeout.filter(|timeout| *timeout < longest);
        let refusal = match timeout {
            Some(_) => failed("ETIMEDOUT", &origin(url), "the request timed out"),
            None => Refusal::limit(&self.limits, Limit::RequestTime, "the request took too long"),
        };
        Deadline { at: Instant::now() + timeout.unwrap_or(longest), refusal }
    }
}

fn header_pairs(headers: &HeaderMap) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (name, value) in headers {
        pairs.push((name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    }
    pairs
}

/// The POSIX name of a client's error, and the words of its first cause.
fn describe(error: &(dyn Error + 'static)) -> (&'static str, String) {
    let causes = || std::iter::successors(Some(error), |cause| (*cause).source());
    let known = causes().find_map(|cause| code(cause.downcast_ref()?));
    (known.unwrap_or("EPROTO"), causes().last().unwrap_or(error).to_string())
}
