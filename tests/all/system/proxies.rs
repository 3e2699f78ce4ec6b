//! Requests through a proxy, and to servers that a private authority vouches for.

use serde_json::json;

use super::machine::*;
use super::office::{Authority, Relay};
use crate::support::*;

/// `user:p@ss` as `Proxy-Authorization` spells it.
const CREDENTIALS: &str = "dXNlcjpwQHNz";

async fn plain() -> Server {
    Server::start(|_| Reply::text(200, "arrived")).await
}

fn address(relay: &Relay) -> String {
    format!("http://127.0.0.1:{}", relay.port)
}

async fn fetch(fixture: &Fixture, url: &str) -> String {
    body_of(fixture, &fixture.ok(get(url)).await).await
}

/// The message of a request that must fail.
async fn failure(fixture: &Fixture, url: &str) -> String {
    let result = fixture.step(get(url)).await;
    assert_ne!(verdict(&result), "ok");
    result.to_string()
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_by_the_session_that_names_it() {
    let server = plain().await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "127.0.0.1", server.port).await;
    let url = format!("https://127.0.0.1:{}/", front.port);
    let grant = format!("net=127.0.0.1:{}", front.port);
    let stranger = Authority::new("stranger").pem();
    let bundle = format!("\u{feff}{}\n# Another\n{stranger}", authority.pem());
    let open = async |variables: &[(&str, &str)]| {
        let machine = Machine::new().file("all.pem", &bundle.replace('\n', "\r\n"));
        let machine = machine.file("stranger.pem", &stranger).file("empty.pem", "");
        machine.variables(variables).allowing(&[&grant]).await
    };

    assert_eq!(fetch(&open(&[("NODE_EXTRA_CA_CERTS", "all.pem")]).await, &url).await, "arrived");
    for (file, reason) in [
        ("", "name a private authority's file in NODE_EXTRA_CA_CERTS"),
        ("stranger.pem", "UnknownIssuer"),
        ("missing.pem", "NODE_EXTRA_CA_CERTS names does not exist"),
        ("empty.pem", "NODE_EXTRA_CA_CERTS names holds no certificate"),
    ] {
        assert_contains(failure(&open(&[("NODE_EXTRA_CA_CERTS", file)]).await, &url).await, reason);
    }
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_private_authority_does_not_excuse_another_hosts_certificate() {
    let server = plain().await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "other.localhost", server.port).await;
    let machine = Machine::new().file("ca.pem", &authority.pem());
    let machine = machine.variables(&[("NODE_EXTRA_CA_CERTS", "ca.pem")]);
    let fixture = machine.allowing(&["net=127.0.0.1"]).await;
    let url = format!("https://127.0.0.1:{}/", front.port);
    assert_contains(failure(&fixture, &url).await, "not valid for name");
    assert_eq!(server.requests().len(), 0);
}

#[tokio::test]
async fn https_goes_through_a_proxy_that_is_plain_or_secure() {
    let server = plain().await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "wiki.localhost", server.port).await;
    let proxy = Relay::proxy(200, front.port).await;
    let secure = Relay::tls(&authority, "localhost", proxy.port).await;
    let host = format!("wiki.localhost:{}", front.port);
    for value in [address(&proxy), format!("https://localhost:{}", secure.port)] {
        let variables = [("HTTPS_PROXY", value.as_str()), ("NODE_EXTRA_CA_CERTS", "ca.pem")];
        let machine = Machine::new().file("ca.pem", &authority.pem()).variables(&variables);
        let fixture = machine.allowing(&["net=wiki.localhost"]).await;
        assert_eq!(fetch(&fixture, &format!("https://{host}/")).await, "arrived");
    }
    let request = format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    assert_eq!(proxy.asked(), [request.clone(), request]);
}

#[tokio::test]
async fn the_variables_choose_the_proxy_as_they_do_in_pi() {
    let server = plain().await;
    let proxy = Relay::proxy(403, server.port).await;
    let value = address(&proxy);
    let exempt = format!("example.com, 127.0.0.1:{}", server.port);
    // The server speaks no TLS, and the proxy refuses. Only who was contacted matters.
    let cases: [(_, &[(&str, &str)], _); 10] = [
        ("http", &[("HTTP_PROXY", &value)], true),
        ("http", &[("http_proxy", &value["http://".len()..])], true),
        ("http", &[("http_proxy", ""), ("HTTP_PROXY", &value)], false),
        ("http", &[("HTTPS_PROXY", &value)], false),
        ("https", &[("https_proxy", &value)], true),
        ("https", &[("HTTP_PROXY", &value)], true),
        ("http", &[("HTTP_PROXY", &value), ("NO_PROXY", &exempt)], false),
        ("http", &[("HTTP_PROXY", &value), ("NO_PROXY", "127.0.0.1:1")], true),
        ("http", &[("HTTP_PROXY", &value), ("no_proxy", "*")], false),
        ("http", &[("HTTP_PROXY", &value), ("no_proxy", ""), ("NO_PROXY", "*")], true),
    ];
    for (scheme, variables, is_proxied) in cases {
        let before = (proxy.asked().len(), server.connections());
        let fixture = Machine::new().variables(variables).allowing(&[&server.grant()]).await;
        fixture.step(get(&server.url("/").replace("http", scheme))).await;
        let contacted = (proxy.asked().len() - before.0, server.connections() - before.1);
        assert_eq!(contacted, if is_proxied { (1, 0) } else { (0, 1) }, "{scheme} {variables:?}");
    }
}

#[tokio::test]
async fn a_proxy_is_asked_only_for_what_is_granted() {
    let other = plain().await;
    let location = other.url("/");
    let granted = Server::start(move |_| Reply::redirect(302, &location)).await;
    let proxy = Relay::proxy(200, granted.port).await;
    let machine = Machine::new().variables(&[("HTTP_PROXY", &address(&proxy))]);
    let probe = Probe::new().allow(["net", "net=localhost", &granted.grant()]).deny(["net=[::1]"]);
    let table = json!([
        [get(&other.url("/")), format!("denied {}", other.grant())],
        [get(&granted.url("/")), format!("denied {}", other.grant())],
        [get(&address(&proxy)), format!("denied net=127.0.0.1:{}", proxy.port)],
        // The proxy might pick either of this name's addresses.
        [
            get(&format!("http://localhost:{}/", other.port)),
            format!("denied net=[::1]:{}", other.port)
        ],
    ]);
    expect(&machine.open(probe).await, table).await;
    assert_eq!((proxy.asked().len(), other.connections()), (1, 0));
}

#[tokio::test]
async fn a_name_that_only_the_proxy_can_look_up_must_be_granted_by_name() {
    let server = plain().await;
    let proxy = Relay::proxy(200, server.port).await;
    // No query can hold a label this long, so the lookup fails without asking a name server.
    let host = format!("{}.invalid", "a".repeat(64));
    let url = format!("http://{host}/");
    let machine = Machine::new().variables(&[("HTTP_PROXY", &address(&proxy))]);
    let table = json!([[get(&url), format!("denied net={host}:80")]]);
    expect(&machine.allowing(&["net", "net=*:80"]).await, table).await;
    assert_eq!(proxy.asked().len(), 0);
    for grant in [format!("net={host}"), "net=*.invalid".to_owned()] {
        assert_eq!(fetch(&machine.allowing(&[&grant]).await, &url).await, "arrived");
    }
    assert_contains(&proxy.asked()[0], &format!("CONNECT {host}:80 "));
}

#[tokio::test]
async fn only_the_proxy_gets_its_credentials() {
    let server = plain().await;
    for password in ["p%40ss", "p@ss"] {
        let proxy = Relay::proxy(200, server.port).await;
        let value = format!("http://user:{password}@127.0.0.1:{}", proxy.port);
        let machine = Machine::new().variables(&[("HTTP_PROXY", &value)]);
        let fixture = machine.allowing(&[&server.grant()]).await;
        assert_eq!(fetch(&fixture, &server.url("/a?b")).await, "arrived");
        assert_contains(&proxy.asked()[0], &format!("Proxy-Authorization: Basic {CREDENTIALS}\r"));
        let seen = server.requests().pop().unwrap();
        assert_eq!((&*seen.path, seen.header("proxy-authorization")), ("/a?b", None));
    }
}

#[tokio::test]
async fn a_proxy_that_fails_is_named_without_its_credentials_and_is_not_bypassed() {
    let server = plain().await;
    let asking = Relay::proxy(407, server.port).await;
    let refusing = Relay::proxy(403, server.port).await;
    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let cases = [
        ("http", format!("127.0.0.1:{}", asking.port), "authorization required"),
        ("http", format!("127.0.0.1:{}", refusing.port), "unsuccessful"),
        ("http", deaf.local_addr().unwrap().to_string(), "ECONNREFUSED"),
        ("ftp", format!("127.0.0.1:{}", asking.port), "does not name a proxy"),
        ("http", "127.0.0.1:port".to_owned(), "does not name a proxy"),
    ];
    for (scheme, host, reason) in cases {
        let value = format!("{scheme}://user:p%40ss@{host}");
        let machine = Machine::new().variables(&[("HTTP_PROXY", &value)]);
        let message = failure(&machine.allowing(&[&server.grant()]).await, &server.url("/")).await;
        assert_contains(&message, "HTTP_PROXY");
        assert_contains(&message, reason);
        for secret in ["user", "p%40ss", "p@ss", CREDENTIALS] {
            assert!(!message.contains(secret), "{message}");
        }
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_socks_proxy_is_used_too() {
    let server = plain().await;
    let proxy = Relay::socks(server.port).await;
    let value = format!("socks5://user:p%40ss@127.0.0.1:{}", proxy.port);
    let machine = Machine::new().variables(&[("HTTP_PROXY", &value)]);
    let fixture = machine.allowing(&["net=localhost"]).await;
    assert_eq!(fetch(&fixture, &format!("http://localhost:{}/", server.port)).await, "arrived");
    assert_eq!(proxy.asked(), [format!("user:p@ss localhost:{}", server.port)]);
}
