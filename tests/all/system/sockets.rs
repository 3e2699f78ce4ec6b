//! Connections and servers: which grant each takes, who is turned away, and how they end.

use std::os::unix::net::UnixListener;

use carrel_host::Limit;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::machine::*;
use super::office::{Authority, Relay};
use crate::support::*;

const REQUEST: &str = "GET / HTTP/1.1\r\n\r\n";

fn connect(host: &str, port: u16) -> Value {
    json!(["sockets.connect", host, port])
}

async fn listen(fixture: &Fixture, protocol: &str) -> u16 {
    let server = fixture.ok(json!(["servers.listen", "localhost", 0, protocol])).await;
    serde_json::from_value(server["address"]["port"].clone()).unwrap()
}

async fn send(port: u16, text: &str) -> TcpStream {
    let mut client = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    client.write_all(text.as_bytes()).await.unwrap();
    client
}

/// All that comes until the connection ends, well or badly.
async fn rest_of(mut client: TcpStream) -> String {
    let mut received = Vec::new();
    _ = soon(client.read_to_end(&mut received)).await;
    String::from_utf8(received).unwrap()
}

/// An HTTP server that answers each request with status 204.
async fn answering(grants: &[&str]) -> (Fixture, u16) {
    // A request through WASI holds the instance, which could then not answer it.
    let probe = Probe::new().allow(["net.listen=0"]).allow(grants);
    let fixture = Machine::new().without_wasi().open(probe).await;
    let port = listen(&fixture, "Http").await;
    let answer = json!([
        ["servers.accept", 1],
        ["servers.respond", "$/last/ok/connection/socket", {"status": 204}]
    ]);
    fixture.run(json!([["spawn", [["repeat", 100, answer]]]])).await;
    (fixture, port)
}

#[tokio::test]
async fn tcp_takes_its_own_grant_and_heeds_a_denial_of_net() {
    let server = Server::start(|_| Reply::Whole("pong".into())).await;
    let step = connect("127.0.0.1", server.port);
    let tcp = format!("net.tcp=127.0.0.1:{}", server.port);
    for probe in [
        Probe::new().allow([server.grant()]),
        Probe::new().allow(["net.tcp"]),
        Probe::new().allow([&tcp]).deny(["net"]),
        Probe::new().allow([&tcp]).deny(["net=localhost"]),
    ] {
        assert_eq!(verdict(&probe.open().await.step(step.clone()).await), format!("denied {tcp}"));
    }
    assert_eq!(server.connections(), 0);

    let table = json!([
        [step, "ok"],
        [["sockets.write", 1, REQUEST], "ok"],
        [["sockets.finish", 1], "ok"],
        [["sockets.write", 1, "more"], "failed EPIPE"],
        [["sockets.read", 1], {"ok": "pong"}],
        [["sockets.read", 1], {"ok": null}],
        [["sockets.close", 1], "ok"],
        [["sockets.read", 1], "invalid"],
        [get(&server.url("/")), format!("denied {}", server.grant())],
    ]);
    expect(&Machine::new().open(Probe::new().allow([tcp])).await, table).await;
}

#[tokio::test]
async fn tls_checks_the_certificate() {
    let server = Server::start(|_| Reply::Stalled("pong".into())).await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "db.localhost", server.port).await;
    let tls = |name: Option<&str>| json!(["sockets.connect", "db.localhost", front.port, {"server_name": name, "protocols": []}]);
    let machine = Machine::new().file("ca.pem", &authority.pem());
    let untrusting = machine.allowing(&["net.tcp=db.localhost"]).await;
    assert_contains(&untrusting.step(tls(None)).await["message"], "NODE_EXTRA_CA_CERTS");

    let machine = machine.variables(&[("NODE_EXTRA_CA_CERTS", "ca.pem")]);
    let table = json!([
        [tls(Some("other.localhost")), "failed EPROTO"],
        [tls(None), "ok"],
        [["sockets.write", 1, REQUEST], "ok"],
        [["sockets.read", 1], {"ok": "pong"}],
    ]);
    expect(&machine.allowing(&["net.tcp=db.localhost"]).await, table).await;
}

#[tokio::test]
async fn only_a_granted_name_is_looked_up() {
    let table = json!([
        [["sockets.look-up", "a.localhost"], {"ok": ["127.0.0.1", "::1"]}],
        [["sockets.look-up", "b.localhost"], "ok"],
        [["sockets.look-up", "c.localhost"], "denied net=c.localhost:443"],
    ]);
    let probe = Probe::new().allow(["net=a.localhost:8080", "net.tcp=b.localhost"]);
    expect(&probe.open().await, table).await;
}

#[tokio::test]
async fn sockets_are_bounded_and_end_with_the_epoch() {
    let server = Server::start(|_| Reply::Stalled(String::new())).await;
    let probe = Probe::new().allow(["net.tcp=127.0.0.1", "net.listen=0", "session.control"]);
    let fixture = probe.limit(Limit::Sockets, 3).open().await;
    let port = listen(&fixture, "Http").await;
    let step = connect("127.0.0.1", server.port);
    expect(&fixture, json!([[step, "ok"], [step, "ok"], [step, "limit sockets"]])).await;
    assert_eq!(rest_of(send(port, REQUEST).await).await, "");

    eventually(|| server.connections() == 2).await;
    fixture.command(json!([["control.reload"]])).await.unwrap();
    server.deserted().await;
    TcpListener::bind(("127.0.0.1", port)).await.unwrap();
}

#[tokio::test]
async fn a_server_needs_a_grant_of_its_port_and_gets_only_loopback() {
    let step = |host: &str, port: u16| json!(["servers.listen", host, port, "Http"]);
    let taken = Server::start(|_| Reply::text(200, "")).await;
    let table = json!([[step("localhost", 0), "denied net.listen=0"]]);
    expect(&Machine::new().open(Probe::new().allow(["net=localhost"])).await, table.clone()).await;
    expect(&Machine::new().open(Probe::new().allow(["net.listen"]).deny(["net"])).await, table)
        .await;

    let fixture = Machine::new().open(Probe::new().allow(["net.listen=0"])).await;
    let table = json!([
        [step("localhost", taken.port), format!("denied net.listen={}", taken.port)],
        [step("not-loopback", 0), "denied"],
    ]);
    expect(&fixture, table).await;
    assert_eq!(fixture.ok(step("0.0.0.0", 0)).await["address"]["ip"], "127.0.0.1");
    let table = json!([[step("localhost", taken.port), "failed EADDRINUSE"]]);
    expect(&Machine::new().open(Probe::new().allow(["net.listen"])).await, table).await;
}

#[tokio::test]
async fn a_response_is_streamed_and_outlasts_its_server_but_not_its_session() {
    let fixture = Probe::new().allow(["net.listen=0"]).open().await;
    let port = listen(&fixture, "Http").await;
    let mut client = send(port, "POST /a?b HTTP/1.1\r\ncontent-length: 2\r\n\r\nhi").await;
    let head = fixture.ok(json!(["servers.accept", 1])).await["request"].take();
    assert_eq!([&head["method"], &head["target"]], ["POST", "/a?b"]);
    let table = json!([
        [["sockets.read", 1], {"ok": "hi"}],
        [["sockets.write", 1, "early"], "invalid"],
        [["servers.respond", 1, {"headers": [["x", "a\r\nb: c"]]}], "invalid"],
        [["servers.respond", 1, {"status": 201}], "ok"],
        [["servers.stop", 1], "ok"],
        [["sockets.write", 1, "first"], "ok"],
    ]);
    expect(&fixture, table).await;
    let mut received = Vec::new();
    while !received.ends_with(b"first\r\n") {
        assert_ne!(soon(client.read_buf(&mut received)).await.unwrap(), 0);
    }
    assert!(received.starts_with(b"HTTP/1.1 201 Created\r\n"));
    drop(fixture);
    // Without the last chunk, the client knows that the body was cut off.
    assert_eq!(rest_of(client).await, "");
}

#[tokio::test]
async fn a_web_page_from_another_site_is_turned_away() {
    let (fixture, port) = answering(&["net", "net=trusted.example"]).await;
    let cross_site = "sec-fetch-site: cross-site\r\nsec-fetch-dest";
    for (method, headers, status) in [
        ("GET", "host: localhost:1", 204),
        ("POST", "host: [::1]\r\norigin: http://127.0.0.1:3000", 204),
        ("POST", "origin: chrome-extension://abc", 204),
        ("POST", "origin: https://trusted.example", 204),
        ("GET", &format!("{cross_site}: document"), 204),
        ("GET", &format!("{cross_site}: iframe\r\nreferer: http://localhost:1/"), 204),
        ("GET", "host: rebound.example", 403),
        ("GET", "host: localhost.rebound.example", 403),
        ("POST", "origin: https://other.example", 403),
        ("GET", "host: 0.0.0.0", 403),
        ("GET", "host: [::ffff:127.0.0.1]", 403),
        ("POST", "origin: null", 403),
        ("GET", "upgrade: websocket\r\norigin: https://other.example", 403),
        ("GET", &format!("{cross_site}: image"), 403),
        ("GET", &format!("{cross_site}: iframe\r\nreferer: https://other.example/"), 403),
    ] {
        let request = format!("{method} / HTTP/1.1\r\nconnection: close\r\n{headers}\r\n\r\n");
        let answer = rest_of(send(port, &request).await).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{request}{answer}");
    }
    assert_contains(&denials(&fixture)[0], "grant `net=rebound.example`");
}

#[tokio::test]
async fn a_server_of_another_protocol_never_reads_a_web_pages_request() {
    let fixture = Probe::new().allow(["net.listen=0"]).open().await;
    let port = listen(&fixture, "Bytes").await;
    let from_a_page = "POST / HTTP/1.1\r\norigin: https://other.example\r\n\r\nFLUSHALL\r\n";
    for (sent, expected) in [
        ("hello", json!({"ok": "hello"})),
        ("GET /key\r\n", json!({"ok": "GET /key\r\n"})),
        (REQUEST, json!({"ok": REQUEST})),
        (from_a_page, json!("failed ECONNRESET")),
    ] {
        let _client = send(port, sent).await;
        let read = json!(["sockets.read", "$/last/ok/connection/socket"]);
        expect(&fixture, json!([[["servers.accept", 1], "ok"], [read, expected]])).await;
    }
}

#[tokio::test]
async fn an_extension_reaches_its_own_server_only_while_that_runs() {
    let (fixture, port) = answering(&[]).await;
    let request = get(&format!("http://localhost:{port}/"));
    assert_eq!(fixture.ok(request.clone()).await["status"], 204);
    let denied = format!("denied net=localhost:{port}");
    expect(&fixture, json!([[["servers.stop", 1], "ok"], [request, denied]])).await;
}

#[tokio::test]
async fn an_upgrade_that_is_no_web_socket_gives_no_socket() {
    let head = "HTTP/1.1 101 -\r\nconnection: upgrade\r\nupgrade: websocket\r\n\r\n";
    let server = Server::start(|_| Reply::Stalled(head.into())).await;
    let fixture = Probe::new().allow([server.grant()]).open().await;
    let open = json!(["web.open-web-socket", {"url": server.url("/")}]);
    expect(&fixture, json!([[open, "failed EPROTO"]])).await;
    server.deserted().await;
}

#[tokio::test]
async fn a_unix_socket_is_reached_only_by_its_name() {
    let machine = Machine::new().file("run/deep/x", "").link("run/link.sock", "../other");
    let machine = machine.link("named", "other");
    let _listeners = ["run/a.sock", "run/b.sock", "run/deep/c.sock", "other"]
        .map(|path| UnixListener::bind(machine.path(path)).unwrap());
    let step = |path: &str| json!(["sockets.connect-unix", path]);
    let wide = machine.allowing(&["net.unix", "net.unix=run", "fs.write=.", "net"]).await;
    expect(&wide, json!([[step("run/a.sock"), "denied net.unix=run/a.sock"]])).await;

    let grants = ["net.unix=run/*.sock", "net.unix=named", "net.unix=new/*.sock"];
    let probe = Probe::new().allow(grants).allow(["fs.read=.", "fs.write=."]);
    let table = json!([
        [step("run/a.sock"), "ok"],
        [step("run/b.sock"), "denied net.unix=run/b.sock"],
        [step("run/none.sock"), "failed ENOENT"],
        [step("run/deep/c.sock"), "denied net.unix=run/deep/c.sock"],
        [step("run/link.sock"), "denied net.unix=other"],
        [["web.send-unix", "other", {"url": "http://localhost/"}], "denied net.unix=other"],
        [step("named"), "denied net.unix=other"],
        [["files.rename", "other", "run/moved.sock"], "denied"],
        [["files.rename", "run/b.sock", "run/allowed.sock"], "denied"],
        [["files.rename", "run/deep", "new"], "denied"],
    ]);
    expect(&machine.open(probe.deny(["net.unix=run/b.sock"])).await, table).await;
}

#[tokio::test]
async fn a_unix_server_needs_to_write_its_file_and_removes_it() {
    let machine = Machine::new();
    let step = json!(["servers.listen-unix", "own.sock", "Bytes"]);
    let fixture = machine.allowing(&["net.unix=own.sock"]).await;
    expect(&fixture, json!([[step, "denied fs.write=own.sock"]])).await;

    let table = json!([
        [step, "ok"],
        [step, "failed EADDRINUSE"],
        [["sockets.connect-unix", "own.sock"], "ok"],
        [["sockets.write", 1, "hi"], "ok"],
        [["servers.accept", 1], "ok"],
        [["sockets.read", 2], {"ok": "hi"}],
        [["servers.stop", 1], "ok"],
    ]);
    expect(&machine.allowing(&["net.unix=own.sock", "fs.write=."]).await, table).await;
    assert!(machine.path("own.sock").symlink_metadata().is_err());
}
