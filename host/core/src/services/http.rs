//! HTTP requests, and reading their responses.

use std::time::Duration;

use carrel_contract::capability::Capability::Net;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::http::{Request, Response};
use carrel_runtime::wit::types::Origin;
use carrel_system::http;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Http;

impl UsesMachine for Http {}

type Permit = session::Permit<Http>;
type Needs<Arguments> = session::Needs<Http, Arguments>;

/// For the body of a request that has been allowed.
fn sent<Arguments: 'static>() -> Needs<Arguments> {
    Needs::machine(|permit, _| Ok(permit.permissions().require(Net)?))
}

pub(super) fn link(mut interface: Interface<'_, Http>) -> wasmtime::Result<()> {
    let needs = Needs::machine(|permit, (it,): &(Request,)| permit.system().check_url(&it.url));
    interface.waiting("send", needs.wait_kind(WaitKind::ForMachine), send)?;
    let needs = sent().wait_kind(WaitKind::ForMachine);
    interface.waiting("read-body", needs, |permit, _, (body,)| async move {
        permit.system().read_body(body).await
    })?;
    interface.immediate("close-body", sent(), |permit, (body,)| permit.system().close_body(body))
}

async fn send(permit: Permit, _: Origin, (request,): (Request,)) -> Result<Response, Refusal> {
    let Request { method, url, headers, body, follow_redirects, timeout_ms } = request;
    let timeout = timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
    let request = http::Request { method, url, headers, body, follow_redirects, timeout };
    let http::Response { status, url, headers, body } = permit.system().send(request).await?;
    Ok(Response { status, url, headers, body })
}
