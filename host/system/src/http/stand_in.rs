//! Answers that a test gives in place of a server's. Nothing leaves the process, so they need no grant.

use carrel_contract::refusal::Refusal;
use url::Url;

use super::request::parse_url;
use super::{Request, Response, Unread};
use crate::errors::failed;
use crate::{StandIn, System, stream};

impl System {
    /// Whether all requests to this URL's server stay in the process.
    pub(super) fn stands_in_for(&self, url: &Url) -> bool {
        self.environment.stand_ins.iter().any(|stand_in| stand_in.url.origin() == url.origin())
    }

    pub(super) fn answer_in_place(&self, request: &Request) -> Result<Option<Response>, Refusal> {
        if self.environment.stand_ins.is_empty() {
            return Ok(None);
        }
        let url = parse_url(None, &request.url)?;
        if !self.stands_in_for(&url) {
            return Ok(None);
        }
        let fits = |it: &&StandIn| {
            it.method.eq_ignore_ascii_case(&request.method)
                && (it.url.origin(), it.url.path()) == (url.origin(), url.path())
                && it.url.query().is_none_or(|query| url.query() == Some(query))
        };
        let missing = || {
            failed("ECONNREFUSED", &format!("{} {url}", request.method), "no `@http` answers it")
        };
        let stand_in = self.environment.stand_ins.iter().find(fits).ok_or_else(missing)?;

        let data = stand_in.body.clone().into_bytes();
        let is_json = stand_in.body.starts_with(['{', '[']);
        let kind = if is_json { "application/json" } else { "text/plain; charset=utf-8" };
        let headers =
            [("content-type", kind.to_owned()), ("content-length", data.len().to_string())];
        let held = self.buffered.reserve(data.len())?;
        let body = stream::spawn(1, |pieces| async move {
            if data.is_empty() { Ok(()) } else { pieces.send((data, held)).await }
        });
        let unread = Unread { body, reason: None, _reservation: self.http.unread.reserve(1)? };
        Ok(Some(Response {
            status: stand_in.status,
            url: url.into(),
            headers: headers.map(|(name, value)| (name.to_owned(), value)).into(),
            body: self.http.bodies.insert(unread)?,
        }))
    }
}
