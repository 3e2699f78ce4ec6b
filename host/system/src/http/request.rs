//! What a guest may put in a request, and what of it survives a redirect.

use std::time::Duration;

use bytes::Bytes;
use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;
use http_body_util::Full;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use url::Url;

use super::Request;
use super::decode::KNOWN_CODINGS;
use crate::budget::Reservation;
use crate::policy::keys::KeyedHeaders;
use crate::{Allowed, System};

/// Both are well beyond what servers accept.
const MOST_HEADERS: usize = 256;
const LARGEST_HEAD: usize = 256 * 1024;
const TOO_LARGE: &str = "a request has at most 256 headers, and 256 KiB of headers and URL";

const USER_AGENT: &str = concat!("carrel/", env!("CARGO_PKG_VERSION"));

/// The client frames the message and manages the connection. A guest that did could smuggle a
/// second request, or leave HTTP altogether.
const IGNORED_HEADERS: &[&str] = &[
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// All that goes on to another origin. Any other header may be a credential, as `x-api-key` is.
const PORTABLE_HEADERS: &[&str] = &[
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-encoding",
    "content-language",
    "content-type",
    "range",
    "user-agent",
];

/// The next request to make.
pub(super) struct Hop {
    pub(super) url: Url,
    method: Method,
    pub(super) headers: HeaderMap,
    body: Bytes,
    pub(super) follows_redirects: bool,
    pub(super) timeout: Option<Duration>,
}

/// A body that counts against the limit for as long as the client holds any of it.
struct Counted {
    data: Vec<u8>,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl Hop {
    pub(super) fn new(request: Request, system: &System) -> Result<Hop, Refusal> {
        let sizes = request.headers.iter().map(|(name, value)| name.len() + value.len());
        let size = sizes.sum::<usize>() + request.url.len() + request.method.len();
        if request.headers.len() > MOST_HEADERS || size > LARGEST_HEAD {
            return Err(Refusal::invalid(TOO_LARGE));
        }
        let method = Method::from_bytes(request.method.to_ascii_uppercase().as_bytes()).ok();
        let method = method.filter(|method| !matches!(*method, Method::CONNECT | Method::TRACE));
        let method = method
            .ok_or_else(|| invalid(&request.method, "is not a method that an extension may use"))?;
        let url = parse_url(None, &request.url)?;
        system.refuse_placeholders(request.url.as_bytes(), "a URL")?;
        system.refuse_placeholders(&request.body, "a request's body")?;

        let mut headers = HeaderMap::new();
        for (name, value) in &request.headers {
            let header =
                HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            let (header, value) = header
                .ok_or_else(|| invalid(name, "has a name or value that no header may have"))?;
            // On a shared server, another `Host` reaches a site that was not granted.
            if header == header::HOST && value != url.authority() {
                return Err(invalid(name, "cannot differ from the URL's host"));
            }
            if header != header::HOST && !IGNORED_HEADERS.contains(&header.as_str()) {
                headers.append(header, value);
            }
        }
        let body = Counted {
            _reservation: system.buffered.reserve(request.body.len())?,
            data: request.body,
        };
        let Request { follow_redirects: follows_redirects, timeout, .. } = request;
        Ok(Hop { url, method, headers, body: Bytes::from_owner(body), follows_redirects, timeout })
    }

    /// It has no URL, which only a route can give it.
    pub(super) fn request(&self, keyed: &Allowed<KeyedHeaders>) -> hyper::Request<Full<Bytes>> {
        let mut request = hyper::Request::new(Full::new(self.body.clone()));
        *request.method_mut() = self.method.clone();
        let headers = request.headers_mut();
        headers.clone_from(&keyed.headers);
        // A key cannot be found in what the host cannot decode.
        if !keyed.secrets.is_empty() {
            headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
            keep_to_known_codings(headers);
        }
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(USER_AGENT));
        let takes_body = matches!(self.method, Method::POST | Method::PUT | Method::PATCH);
        if takes_body && self.body.is_empty() {
            headers.insert(header::CONTENT_LENGTH, HeaderValue::from(0));
        }
        request
    }

    /// Becomes the request that a response redirects to, if it does.
    pub(super) fn follow(
        &mut self,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Result<bool, Refusal> {
        let (301..=303 | 307 | 308, Some(location)) =
            (status.as_u16(), headers.get(header::LOCATION))
        else {
            return Ok(false);
        };
        let location = String::from_utf8_lossy(location.as_bytes());
        let url = parse_url(Some(&self.url), &location)?;
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            self.method = Method::GET;
            self.body = Bytes::new();
            self.keep_headers(|name| !name.starts_with("content-"));
        }
        if url.origin() != self.url.origin() {
            self.keep_headers(|name| PORTABLE_HEADERS.contains(&name));
        }
        self.url = url;
        Ok(true)
    }

    fn keep_headers(&mut self, keep: impl Fn(&str) -> bool) {
        let kept = self.headers.iter().filter(|(name, _)| keep(name.as_str()));
        self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
}

/// Asks for no encoding that the host cannot undo.
pub(super) fn keep_to_known_codings(headers: &mut HeaderMap) {
    let is_known = |coding: &str| {
        let name = coding.split(';').next().unwrap_or_default().trim();
        KNOWN_CODINGS.split(", ").chain(["identity"]).any(|it| it.eq_ignore_ascii_case(name))
    };
    let mut asked = headers.get_all(header::ACCEPT_ENCODING).iter();
    if !asked.all(|list| list.to_str().is_ok_and(|list| list.split(',').all(is_known))) {
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(KNOWN_CODINGS));
    }
}

pub(super) fn parse_url(base: Option<&Url>, text: &str) -> Result<Url, Refusal> {
    if text.len() > LARGEST_HEAD {
        return Err(Refusal::invalid(TOO_LARGE));
    }
    let parsed = Url::options().base_url(base).parse(text);
    let mut url = parsed.map_err(|error| invalid(text, &format!("is not a URL: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Refusal::invalid(
            "a URL cannot hold credentials; send an `Authorization` header",
        ));
    }
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(text, "is not an `http` or `https` URL"));
    }
    url.set_fragment(None);
    Ok(url)
}

pub(super) fn invalid(subject: &str, problem: &str) -> Refusal {
    Refusal::invalid(format_args!("`{}` {problem}", printable(subject)))
}
