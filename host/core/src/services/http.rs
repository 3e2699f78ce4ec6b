//! HTTP requests, reading their responses, and opening WebSockets.

use std::time::Duration;

use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::http::{Request, Response};
use carrel_runtime::wit::web::Handshake;
use carrel_system::http;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Http;

impl UsesMachine for Http {}

type Needs<Arguments> = session::Needs<Http, Arguments>;

fn may_send() -> Needs<(Request,)> {
    Needs::machine(|permit, (it,): &(Request,)| permit.system().check_url(&it.url))
        .wait_kind(WaitKind::ForMachine)
}

/// For the body of a request that has been allowed.
fn sent<Arguments: 'static>() -> Needs<Arguments> {
    Needs::machine(|permit, _| permit.system().check_bodies())
}

pub(super) fn link(mut interface: Interface<'_, Http>) -> wasmtime::Result<()> {
    interface.waiting("send", may_send(), |permit, _, (request,)| async move {
        permit.system().send(to_request(request)).await.map(to_response)
    })?;
    let needs = sent().wait_kind(WaitKind::ForMachine);
    interface.waiting("read-body", needs, |permit, _, (body,)| async move {
        permit.system().read_body(body).await
    })?;
    interface.immediate("close-body", sent(), |permit, (body,)| permit.system().close_body(body))
}

pub(super) fn link_blocking(mut interface: Interface<'_, Http>) -> wasmtime::Result<()> {
    interface.blocking("send", may_send(), |permit, (request,)| async move {
        permit.system().send(to_request(request)).await.map(to_response)
    })?;
    interface.blocking("read-body", sent(), |permit, (body,)| async move {
        permit.system().read_body(body).await
    })
}

pub(super) fn link_web(mut interface: Interface<'_, Http>) -> wasmtime::Result<()> {
    interface.waiting("fetch", may_send(), |permit, _, (request,)| async move {
        permit.system().fetch(to_request(request)).await.map(to_response)
    })?;
    let needs = Needs::machine(|permit, (path, _): &(String, Request)| {
        permit.system().check_any_socket_file(path)
    });
    interface.waiting(
        "send-unix",
        needs.wait_kind(WaitKind::ForMachine),
        |permit, _, (path, request)| async move {
            permit.system().send_unix(path, to_request(request)).await.map(to_response)
        },
    )?;
    interface.immediate("get-reason", sent(), |permit, (body,)| permit.system().reason(body))?;
    interface.waiting("open-web-socket", may_send(), |permit, _, (request,)| async move {
        let (response, socket) = permit.system().open_web_socket(to_request(request)).await?;
        Ok(Handshake { response: to_response(response), socket })
    })
}

fn to_request(request: Request) -> http::Request {
    let Request { method, url, headers, body, follow_redirects, timeout_ms } = request;
    let timeout = timeout_ms.map(|milliseconds| Duration::from_millis(milliseconds.into()));
    http::Request { method, url, headers, body, follow_redirects, timeout }
}

fn to_response(response: http::Response) -> Response {
    let http::Response { status, url, headers, body } = response;
    Response { status, url, headers, body }
}
