//! HTTP requests; start from [`Context::request`].

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::host::http;
use crate::context::{from_json, milliseconds, to_json};
use crate::{Context, Error, Result};

/// A request that is about to be sent.
#[derive(Clone)]
#[must_use = "a request does nothing until `send` is called"]
pub struct Request {
    ctx: Context,
    raw: Result<http::Request>,
}

impl Request {
    fn with(mut self, change: impl FnOnce(&mut http::Request)) -> Request {
        if let Ok(raw) = &mut self.raw {
            change(raw);
        }
        self
    }

    /// Adds a header.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Request {
        self.with(|raw| raw.headers.push((name.into(), value.into())))
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Request {
        self.with(|raw| raw.body = body.into())
    }

    /// Sets a JSON body, and its content type.
    pub fn json(self, body: impl Serialize) -> Request {
        match to_json(&body) {
            Ok(body) => self.header("content-type", "application/json").body(body),
            Err(error) => Request { raw: Err(error), ..self },
        }
    }

    /// Chooses whether to follow redirects, as it does by default. Each one must be granted.
    pub fn follow_redirects(self, follow: bool) -> Request {
        self.with(|raw| raw.follow_redirects = follow)
    }

    /// Bounds the whole exchange, the body included.
    pub fn timeout(self, timeout: Duration) -> Request {
        self.with(|raw| raw.timeout_ms = Some(milliseconds(timeout)))
    }

    /// Sends it, and waits for the response's headers. No status is an error; see
    /// [`Response::error_for_status`].
    pub async fn send(self) -> Result<Response> {
        let response = http::send(self.ctx.raw(), self.ctx.origin(), self.raw?).await;
        let http::Response { status, url, headers, body } = response.map_err(Error::refused)?;
        Ok(Response { ctx: self.ctx, status, url, headers, body: Some(body) })
    }
}

/// A response whose body has yet to be read. Dropping it gives up the rest.
#[derive(Debug)]
pub struct Response {
    ctx: Context,
    status: u16,
    url: String,
    headers: Vec<(String, String)>,
    /// `None` after its end, when the host may give the number to another body.
    body: Option<u32>,
}

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The URL that answered, after redirects.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The name and value of every header.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Turns a status of 400 or more into an error.
    #[track_caller]
    pub fn error_for_status(self) -> Result<Response> {
        if self.status < 400 {
            return Ok(self);
        }
        // A query often holds a key.
        let url = self.url.split('?').next().unwrap_or_default();
        Err(Error::from(format!("{url} answered with status {}", self.status)))
    }

    /// Waits for the next piece of the body. `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(body) = self.body else { return Ok(None) };
        let chunk = http::read_body(self.ctx.raw(), self.ctx.origin(), body).await;
        if !matches!(chunk, Ok(Some(_))) {
            self.body = None;
        }
        chunk.map_err(Error::refused)
    }

    /// Reads the rest of the body.
    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    /// Reads the rest of the body as UTF-8, in which other bytes become U+FFFD.
    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).into_owned())
    }

    /// Reads the rest of the body as JSON.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        from_json(self.text().await?.trim_start_matches('\u{feff}'))
            .map_err(|error| error.context("reading the response as JSON"))
    }
}

impl Drop for Response {
    fn drop(&mut self) {
        if let Some(body) = self.body {
            // If the context is stale, the host has closed the body already.
            let _ = http::close_body(self.ctx.raw(), body);
        }
    }
}

/// HTTP. Needs `net` for the host and port.
impl Context {
    /// Starts to describe a request.
    ///
    /// ```
    /// # async fn page(ctx: carrel_guest::Context) -> carrel_guest::Result<String> {
    /// ctx.request("GET", "https://example.com").send().await?.error_for_status()?.text().await
    /// # }
    /// ```
    pub fn request(&self, method: &str, url: &str) -> Request {
        let raw = http::Request {
            method: method.to_owned(),
            url: url.to_owned(),
            headers: Vec::new(),
            body: Vec::new(),
            follow_redirects: true,
            timeout_ms: None,
        };
        Request { ctx: self.clone(), raw: Ok(raw) }
    }
}
