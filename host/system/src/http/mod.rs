//! HTTP requests.
//!
//! Redirects are followed here rather than by the client, so that every hop passes the same checks
//! as the first: the host against the grants, then each address that it resolves to.

mod body;
mod connect;
mod proxy;
mod request;
mod route;
mod tls;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use url::Url;

use self::body::Body;
use self::request::Hop;
use super::System;
use super::errors::{code, failed};
use super::meter::{Meter, reserve_descriptors};
use super::table::Table;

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
    in_flight: Meter,
    unread: Meter,
    bodies: Table<Body>,
    last_client: Mutex<Option<Arc<connect::Client>>>,
}

impl Http {
    pub(super) fn new(limits: &Arc<Limits>) -> Http {
        Http {
            in_flight: Meter::new(limits, Limit::Requests, "too many requests are in flight"),
            unread: Meter::new(limits, Limit::Handles, "too many response bodies are unread"),
            bodies: Table::new("response body"),
            last_client: Mutex::default(),
        }
    }

    pub(super) fn close(&self) {
        self.bodies.close();
        self.last_client.lock().take();
    }
}

/// What a request holds until its body has arrived.
type Place = Arc<(super::meter::Share, tokio::sync::SemaphorePermit<'static>)>;

/// When an exchange must end, and what to say if it has not.
struct Deadline {
    at: Instant,
    refusal: Refusal,
}

impl System {
    /// Returns when the response's headers have come. Dropping the future ends the request.
    pub async fn send(&self, request: Request) -> Result<Response, Refusal> {
        let (follow_redirects, timeout) = (request.follow_redirects, request.timeout);
        let mut hop = Hop::new(request, self)?;
        let place: Place = Arc::new((self.http.in_flight.hold(1)?, reserve_descriptors(1)?));
        let unread = self.http.unread.hold(1)?;
        let deadline = self.deadline(timeout, &hop.url);
        let exchange = self.lifetime.during(async {
            for _ in 0..=MOST_REDIRECTS {
                let client = self.client_for(&hop.url, &place).await?;
                let response = client.send(hop.request()?).await?;
                if !follow_redirects || !hop.follow(response.status(), response.headers())? {
                    return Ok(response);
                }
            }
            Err(failed("ELOOP", &origin(&hop.url), "too many redirects"))
        });
        let response =
            timeout_at(deadline.at, exchange).await.map_err(|_| deadline.refusal.clone())??;

        let headers = response.headers().iter();
        let headers = headers.map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
        });
        let (status, headers) = (response.status().as_u16(), headers.collect());
        let body = Body::receive(self, response.into_body(), &hop.url, deadline, place, unread)?;
        let body = self.http.bodies.insert(body)?;
        Ok(Response { status, url: hop.url.into(), headers, body })
    }

    /// Dropping the future loses no data.
    pub async fn read_body(&self, id: u32) -> Result<Option<Vec<u8>>, Refusal> {
        let body = self.http.bodies.get(id)?;
        let piece = self.lifetime.during(body.next()).await;
        if !matches!(piece, Ok(Some(_))) {
            _ = self.http.bodies.remove(id);
        }
        piece
    }

    pub fn close_body(&self, id: u32) -> Result<(), Refusal> {
        self.http.bodies.remove(id).map(|body| body.abandon())
    }

    fn deadline(&self, timeout: Option<Duration>, url: &Url) -> Deadline {
        let longest = self.limits.duration(Limit::RequestTime);
        let (time, refusal) = match timeout.filter(|timeout| *timeout < longest) {
            Some(timeout) => (timeout, failed("ETIMEDOUT", &origin(url), "the request timed out")),
            None => (
                longest,
                Refusal::limit(&self.limits, Limit::RequestTime, "the request took too long"),
            ),
        };
        Deadline { at: Instant::now() + time, refusal }
    }
}

/// What errors quote, since the rest of a URL often holds a token.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// The POSIX name of a client's error, and the words of its first cause.
fn describe(error: &(dyn Error + 'static)) -> (&'static str, String) {
    let causes = || std::iter::successors(Some(error), |cause| (*cause).source());
    let known = causes().find_map(|cause| code(cause.downcast_ref()?));
    (known.unwrap_or("EPROTO"), causes().last().unwrap_or(error).to_string())
}
