//! Requests and responses, and servers that misbehave.

use carrel_host::Limit;
use serde_json::json;
use tokio::net::TcpSocket;

use super::machine::*;
use crate::support::*;

fn reaching(server: &Server) -> Probe {
    Probe::new().allow([server.grant()])
}

async fn silent() -> Server {
    Server::start(|_| Reply::Stalled(String::new())).await
}

/// It sends half of a body.
async fn halting() -> Server {
    Server::start(|_| Reply::Stalled("HTTP/1.1 200 -\r\ncontent-length: 8\r\n\r\nhalf".into()))
        .await
}

#[tokio::test]
async fn a_request_arrives_whole_and_its_response_comes_back() {
    let server = Server::start(|request| Reply::text(418, &request.body.repeat(50_000))).await;
    let fixture = reaching(&server).open().await;
    let url = server.url("/brew?cups=2");
    let request = json!({"method": "put", "url": url, "headers": [["X-Key", "k"]], "body": "tea"});
    let response = fixture.ok(json!(["http.send", request])).await;
    assert_eq!((&response["status"], &response["url"]), (&json!(418), &json!(url)));
    assert_eq!(response["headers"][0], json!(["content-length", "150000"]));
    assert_eq!(body_of(&fixture, &response).await, "tea".repeat(50_000));
    let seen = &server.requests()[0];
    assert_eq!(
        (&*seen.method, &*seen.path, seen.header("x-key")),
        ("PUT", "/brew?cups=2", Some("k"))
    );
}

#[tokio::test]
async fn a_body_is_read_as_it_comes_and_can_be_given_up() {
    let server = halting().await;
    let table = json!([
        [get(&server.url("/")), "ok"],
        [["http.read-body", 1], {"ok": "half"}],
        [["http.close-body", 1], "ok"],
        [["http.read-body", 1], "invalid"],
    ]);
    let fixture = reaching(&server).open().await;
    expect(&fixture, table).await;
    server.deserted().await;
}

#[tokio::test]
async fn a_body_that_is_cut_short_is_an_error() {
    let cut = "HTTP/1.1 200 -\r\ncontent-length: 8\r\n\r\nhalf";
    let server = Server::start(|_| Reply::Whole(cut.into())).await;
    let table = json!([
        [get(&server.url("/")), "ok"],
        [["repeat", 9, [["http.read-body", 1]]], "failed EPROTO"],
    ]);
    expect(&reaching(&server).open().await, table).await;
}

#[tokio::test]
async fn a_server_that_cannot_be_spoken_to_is_a_failure_that_quotes_no_token() {
    let deaf = TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let deaf = deaf.local_addr().unwrap();
    let babbling = Server::start(|_| Reply::Whole("\x1b[2J".into())).await;
    let fixture = reaching(&babbling).allow([format!("net={deaf}")]).open().await;
    let urls = [format!("http://{deaf}/?token=hush"), babbling.url("/?token=hush")];
    for (url, expected) in urls.iter().zip(["failed ECONNREFUSED", "failed EPROTO"]) {
        let result = fixture.step(get(url)).await;
        assert_eq!(verdict(&result), expected);
        assert!(!result.to_string().contains("hush"), "{result}");
    }
}

#[tokio::test]
async fn the_extension_cannot_frame_the_message_or_choose_another_host() {
    let server = Server::start(|_| Reply::text(200, "")).await;
    let url = server.url("/");
    let with = |name, value| json!(["http.send", {"url": url, "headers": [[name, value]]}]);
    let framing = json!([["Content-Length", "0"], ["Transfer-Encoding", "chunked"]]);
    let table = json!([
        [with("Host", "other.invalid"), "invalid"],
        [with("X-Note", "a\r\nX-Added: b"), "invalid"],
        [["http.send", {"url": url, "method": "CONNECT"}], "invalid"],
        [["http.send", {"url": url, "method": "GET / HTTP/1.1\r\n"}], "invalid"],
        [get(&url.replace("//", "//user:key@")), "invalid"],
        [get(&url.replace("http", "ftp")), "invalid"],
        [get("no URL"), "invalid"],
        [["http.send", {"url": url, "method": "POST", "headers": framing, "body": "all"}], "ok"],
    ]);
    expect(&reaching(&server).open().await, table).await;
    let [seen] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!((&*seen.body, seen.header("transfer-encoding")), ("all", None));
}

#[tokio::test]
async fn a_response_that_is_too_large_is_cut_off() {
    let server = Server::start(|request| match &*request.path {
        "/endless" => Reply::Endless,
        _ => Reply::Stalled("HTTP/1.1 200 -\r\ncontent-length: 100001\r\n\r\n".into()),
    })
    .await;
    let table = json!([
        [get(&server.url("/endless")), "ok"],
        [["repeat", 100_001, [["http.read-body", 1]]], "limit response-size"],
        [get(&server.url("/announced")), "limit response-size"],
    ]);
    let fixture = reaching(&server).limit(Limit::ResponseSize, 100_000).open().await;
    expect(&fixture, table).await;
    server.deserted().await;
}

#[tokio::test]
async fn a_server_that_never_answers_meets_the_timeout_or_the_limit() {
    let server = silent().await;
    let table = json!([
        [["http.send", {"url": server.url("/"), "timeout_ms": 50}], "failed ETIMEDOUT"],
        [["http.send", {"url": server.url("/"), "timeout_ms": u32::MAX}], "limit request-time"],
    ]);
    let fixture = reaching(&server).limit(Limit::RequestTime, 200).open().await;
    expect(&fixture, table).await;
    server.deserted().await;
}

#[tokio::test]
async fn the_time_limit_ends_a_body_that_nobody_reads() {
    let server = halting().await;
    let fixture = reaching(&server).limit(Limit::RequestTime, 2000).open().await;
    fixture.ok(get(&server.url("/"))).await;
    server.deserted().await;
    expect(&fixture, json!([[["repeat", 9, [["http.read-body", 1]]], "limit request-time"]])).await;
}

#[tokio::test]
async fn a_flood_of_requests_meets_the_limit() {
    let server = halting().await;
    let table = json!([[["repeat", 99, [get(&server.url("/"))]], "limit requests"]]);
    expect(&reaching(&server).limit(Limit::Requests, 3).open().await, table).await;
    assert_eq!(server.connections(), 3);
}

#[tokio::test]
async fn a_host_that_is_not_granted_is_denied_before_any_limit_is_met() {
    let server = halting().await;
    let other = silent().await;
    let table = json!([
        [get(&server.url("/")), "ok"],
        [get(&server.url("/")), "limit requests"],
        [get(&other.url("/")), format!("denied {}", other.grant())],
    ]);
    expect(&reaching(&server).limit(Limit::Requests, 1).open().await, table).await;
}

#[tokio::test]
async fn bodies_that_are_never_read_are_bounded() {
    let server = Server::start(|_| Reply::Endless).await;
    let fixture = reaching(&server).limit(Limit::QueueSize, 4000).open().await;
    fixture.ok(get(&server.url("/"))).await;
    server.deserted().await;
    let drain = json!([["http.read-body", 1]]);
    expect(&fixture, json!([[["repeat", 1000, drain], "limit queue-size"]])).await;
}

#[tokio::test]
async fn an_abort_ends_a_request() {
    let server = silent().await;
    let fixture = reaching(&server).open().await;
    let step = get(&server.url("/"));
    let waiting = fixture.spawn(async |fixture| fixture.step(step).await);
    server.asked(1).await;
    fixture.abort();
    assert_eq!(verdict(&waiting.await.unwrap()), "cancelled");
    server.deserted().await;
}

#[tokio::test]
async fn dispose_ends_requests_bodies_and_idle_connections() {
    let idle = Server::start(|_| Reply::Stalled("HTTP/1.1 204 -\r\n\r\n".into())).await;
    let waiting = silent().await;
    let streaming = halting().await;
    let fixture = reaching(&idle).allow([waiting.grant(), streaming.grant()]).open().await;
    fixture.run(json!([["spawn", [get(&waiting.url("/"))]], get(&streaming.url("/"))])).await;
    waiting.asked(1).await;
    fixture.ok(get(&idle.url("/"))).await;
    fixture.dispose().await;
    for server in [idle, waiting, streaming] {
        beside_a_sibling(&fixture.setup, server.deserted()).await;
    }
}
