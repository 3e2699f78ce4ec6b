//! Keeping web pages away from an extension's server.
//!
//! Any page in the user's browser can send requests to loopback. One from another site gives itself
//! away by `Origin` or `Sec-Fetch-Site`, and one that has pointed its own name at loopback by `Host`.

use std::io::Cursor;
use std::sync::atomic::{AtomicUsize, Ordering};

use carrel_contract::capability::{Capability, Denial, Grant, address, printable};
use carrel_contract::refusal::Refusal;
use tokio::io::{AsyncRead, AsyncReadExt};
use url::Url;

use super::{PIECE_SIZE, SUBJECT};
use crate::System;
use crate::errors::{OrFail, failed};

/// Outsiders choose how many refusals there are, and must not be able to flood the user.
const MOST_TOLD: usize = 8;

/// Far more than a browser sends.
const MOST_HEADERS: usize = 256;

/// What the user has installed in a browser or an editor is no web page.
const ADD_ON_SCHEMES: &[&str] =
    &["chrome-extension", "moz-extension", "safari-web-extension", "vscode-webview"];

/// How a request can begin that a page sends without asking the server first, and how it asks.
const OPENINGS: &[&[u8]] = &[b"GET /", b"HEAD /", b"POST /", b"OPTIONS /"];

pub(super) struct Visitors {
    system: System,
    told: AtomicUsize,
}

impl Visitors {
    pub(super) fn new(system: &System) -> Visitors {
        Visitors { system: system.clone(), told: AtomicUsize::new(0) }
    }

    pub(super) fn tell(&self, refusal: &Refusal) {
        if self.told.fetch_add(1, Ordering::Relaxed) < MOST_TOLD {
            self.system.tell_refused("a client", refusal);
        }
    }

    /// Judges a request by its method and headers, and tells the user of a refusal.
    pub(super) fn check<'a>(
        &self,
        method: &str,
        header: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<(), Refusal> {
        let header = |name: &str| header(name).map(String::from_utf8_lossy);
        let is = |name: &str, value: &str| header(name).is_some_and(|found| found == value);
        let mut verdict = Ok(());
        if let Some(host) = header("host") {
            verdict = self.check_site(&format!("http://{host}"), "was addressed to");
        }
        // Following a link or a redirect, as an OAuth callback does, gives the page nothing to read.
        let is_visit = method == "GET" && is("sec-fetch-dest", "document");
        if let Some(origin) = header("origin") {
            verdict = verdict.and_then(|()| self.check_site(&origin, "came from a page at"));
        } else if is("sec-fetch-site", "cross-site") && !is_visit {
            let page = header("referer").unwrap_or_default();
            verdict = verdict.and_then(|()| self.check_site(&page, "came from a page at"));
        }
        verdict.inspect_err(|refusal| self.tell(refusal))
    }

    /// Gives all that `source` sends, unless it begins with an HTTP request that is refused. Otherwise a
    /// page could put commands for a server of another protocol in a request's body.
    pub(super) async fn screen(
        &self,
        mut source: impl AsyncRead + Unpin,
    ) -> Result<impl AsyncRead + Unpin, Refusal> {
        let turned_away = || failed("ECONNRESET", SUBJECT, "a web page's request was turned away");
        let mut received = Vec::with_capacity(PIECE_SIZE);
        while source.read_buf(&mut received).await.or_fail(SUBJECT)? > 0
            && OPENINGS.iter().any(|opening| received.starts_with(opening))
        {
            let mut headers = vec![httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&received) {
                Ok(httparse::Status::Complete(_)) => {
                    let header = |name: &str| {
                        let mut headers = request.headers.iter();
                        headers.find(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value)
                    };
                    let method = request.method.unwrap_or_default();
                    self.check(method, header).map_err(|_| turned_away())?;
                    break;
                }
                Ok(httparse::Status::Partial) if received.len() < PIECE_SIZE => {}
                // Its first line is not HTTP's after all.
                Err(_) if request.version.is_none() && !has_http_line(&received) => break,
                _ => return Err(turned_away()),
            }
        }
        Ok(Cursor::new(received).chain(source))
    }

    fn check_site(&self, url: &str, relation: &str) -> Result<(), Refusal> {
        let url = Url::parse(url).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
        let is_add_on = url.as_ref().is_some_and(|url| ADD_ON_SCHEMES.contains(&url.scheme()));
        if address::is_loopback(host) || host == "0.0.0.0" || is_add_on {
            return Ok(());
        }
        // A wide grant says nothing of trust, so only the site's whole name counts.
        let wanted = Grant::exactly(Capability::Net, host);
        let permissions = &self.system.permissions;
        let names_it = |given: &Grant| {
            let port = given.port().unwrap_or(443);
            given.host() == Some(host)
                && permissions.check_host(&url::Host::Domain(host), port).is_ok()
        };
        if wanted.is_some() && permissions.names(Capability::Net, names_it) {
            return Ok(());
        }
        let message = match &wanted {
            Some(grant) => format!(
                "a request that {relation} `{}` was turned away, since a web page could have sent \
                 it; only if you trust that site with this server, grant `{grant}`",
                printable(host)
            ),
            None => "a request from a web page that does not give its site was turned away".into(),
        };
        // It kept nothing from the extension that a guard's verdict may rest on.
        let mut denial = Denial::worded(Capability::Net, wanted, message);
        denial.is_harmless = true;
        Err(denial.into())
    }
}

/// Whether the first line ends as an HTTP request's does, or has yet to end.
fn has_http_line(received: &[u8]) -> bool {
    let end = received.iter().position(|byte| *byte == b'\n');
    end.is_none_or(|end| received[..end].ends_with(b" HTTP/1.1\r"))
}
