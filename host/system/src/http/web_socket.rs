//! A WebSocket's opening handshake.
//!
//! The guest gets the connection only after the server has proved that it speaks WebSocket, so `net`
//! gives no way to another protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use carrel_contract::refusal::Refusal;
use hyper::StatusCode;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use uuid::Uuid;

use super::request::Hop;
use super::{Answer, Request, Response, Scrubber, header_pairs};
use crate::System;
use crate::errors::{failed, origin};

/// From RFC 6455.
const ACCEPT_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

impl System {
    /// Gives the connection if the server agreed. Dropping the future ends the request.
    pub(crate) async fn shake_hands(
        &self,
        request: Request,
    ) -> Result<(Response, Option<(TokioIo<Upgraded>, Scrubber)>), Refusal> {
        if !request.method.eq_ignore_ascii_case("GET") || !request.body.is_empty() {
            return Err(Refusal::invalid("a WebSocket is opened with `GET`, and no body"));
        }
        let mut hop = Hop::new(request, self)?;
        let expected = ask_for_web_socket(&mut hop.headers)?;
        let answer = self.ask(hop).await?;
        if answer.response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok((self.hand_over(answer, false)?, None));
        }

        let Answer { mut response, url, scrubber, deadline, .. } = answer;
        let has = |name, test: &dyn Fn(&[u8]) -> bool| {
            response.headers().get(name).is_some_and(|value| test(value.as_bytes()))
        };
        let is_compressed = response.headers().contains_key(header::SEC_WEBSOCKET_EXTENSIONS);
        if !has(header::UPGRADE, &|value| value.eq_ignore_ascii_case(b"websocket"))
            || !has(header::SEC_WEBSOCKET_ACCEPT, &|value| value == expected.as_bytes())
            || (is_compressed && scrubber.has_secrets())
        {
            return Err(failed("EPROTO", &origin(&url), "the answer is no WebSocket's handshake"));
        }
        let upgrading = async {
            let upgraded = hyper::upgrade::on(&mut response).await;
            upgraded.map_err(|error| failed("EPROTO", &origin(&url), &error.to_string()))
        };
        let connection = TokioIo::new(deadline.limit(self.effects.during(upgrading)).await?);
        let headers = header_pairs(response.headers());
        Ok((
            Response { status: 101, url: url.into(), headers, body: 0 },
            Some((connection, scrubber)),
        ))
    }
}

/// Gives the proof that the server must answer with.
fn ask_for_web_socket(headers: &mut HeaderMap) -> Result<String, Refusal> {
    headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    headers.entry(header::SEC_WEBSOCKET_VERSION).or_insert(HeaderValue::from_static("13"));
    let nonce = HeaderValue::try_from(BASE64.encode(Uuid::new_v4())).map_err(Refusal::invalid)?;
    let nonce = headers.entry(header::SEC_WEBSOCKET_KEY).or_insert(nonce);
    let proof = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[nonce.as_bytes(), ACCEPT_SUFFIX].concat());
    Ok(BASE64.encode(proof))
}
