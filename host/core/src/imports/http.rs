//! HTTP requests, and reading their responses.

use std::time::Duration;

use crate::capability::Capability::Net;
use crate::checkpoint::wit::http::{Request, Response};
use crate::checkpoint::wit::types::Origin;
use crate::checkpoint::{Interface, Manner, Needs, Permit};
use crate::refusal::Refusal;
use crate::system::http;

/// For the body of a request that has been allowed.
fn sent<Arguments>() -> Needs<Arguments> {
    Needs::scoped(|permit, _| Ok(permit.permissions().require(Net).map(|()| None)?)).before_start()
}

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    interface.waiting("send", Needs::system().manner(Manner::ForMachine), send)?;
    interface.waiting(
        "read-body",
        sent().manner(Manner::ForMachine),
        |permit, _, (body,)| async move { permit.system().read_body(body).await },
    )?;
    interface.immediate("close-body", sent(), |permit, (body,)| permit.system().close_body(body))
}

async fn send(permit: Permit, _: Origin, (request,): (Request,)) -> Result<Response, Refusal> {
    let Request { method, url, headers, body, follow_redirects, timeout_ms } = request;
    let timeout = timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
    let request = http::Request { method, url, headers, body, follow_redirects, timeout };
    let http::Response { status, url, headers, body } = permit.system().send(request).await?;
    Ok(Response { status, url, headers, body })
}
