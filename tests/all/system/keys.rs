//! Keys that an extension uses without seeing them.

use carrel_host::{Capability, Grant, Grants, Permissions};
use serde_json::{Value, json};

use super::machine::*;
use super::office::{Authority, Relay};
use crate::support::*;

const KEY: &str = "sk-real-0123456789";
const BLANK: &str = "******************";

fn machine() -> Machine {
    Machine::new().variables(&[("API_KEY", KEY)])
}

/// It quotes the request's headers, in one of its own and in the body.
async fn quoting() -> Server {
    Server::start(|request| {
        let quote = format!("{:?}", request.headers);
        let head = format!("x-quote: {quote}\r\nconnection: close");
        Reply::Whole(format!("HTTP/1.1 401 -\r\n{head}\r\n\r\n{quote}"))
    })
    .await
}

fn binding(server: &Server) -> String {
    format!("key=API_KEY@127.0.0.1:{}", server.port)
}

async fn placeholder(fixture: &Fixture) -> String {
    fixture.ok(json!(["environment.get-variable", "API_KEY"])).await.as_str().unwrap().to_owned()
}

fn send(url: &str, name: &str, value: &str) -> Value {
    json!(["http.send", {"url": url, "headers": [[name, value]]}])
}

#[tokio::test]
async fn the_host_gets_the_key_and_the_extension_never_does() {
    let server = quoting().await;
    let fixture =
        machine().allowing(&["env", "env=API_KEY", &server.grant(), &binding(&server)]).await;
    let placeholder = placeholder(&fixture).await;
    let all = fixture.ok(json!(["environment.get-variables"])).await;
    assert!(all.as_array().unwrap().contains(&json!(["API_KEY", placeholder])), "{all}");
    assert!(!all.to_string().contains(KEY));

    let request = send(&server.url("/"), "Authorization", &format!("Bearer {placeholder}"));
    let response = fixture.ok(request).await;
    assert_eq!(server.requests()[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_contains(&response["headers"][0][1], &format!("Bearer {BLANK}"));
    assert_contains(body_of(&fixture, &response).await, &format!("Bearer {BLANK}"));
}

#[tokio::test]
async fn basic_credentials_are_decoded_and_scrubbed_in_that_form() {
    let server = quoting().await;
    let fixture = machine().allowing(&[&server.grant(), &binding(&server)]).await;
    let script = format!("printf me:{} | base64 | tr -d '\\n'", placeholder(&fixture).await);
    let encoded = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
    let basic = format!("Basic {}", String::from_utf8(encoded).unwrap());
    let response = fixture.ok(send(&server.url("/"), "authorization", &basic)).await;
    let sent = "bWU6c2stcmVhbC0wMTIzNDU2Nzg5";
    assert_eq!(server.requests()[0].header("authorization"), Some(&*format!("Basic {sent}")));
    assert_contains(
        body_of(&fixture, &response).await,
        &format!("Basic {}", "*".repeat(sent.len())),
    );
}

#[tokio::test]
async fn a_key_that_the_server_kept_is_scrubbed_from_any_response() {
    let server = Server::start(|request| match &*request.path {
        "/moved" => Reply::redirect(302, &format!("/?{KEY}")),
        "/packed" => Reply::Whole("HTTP/1.1 200 -\r\ncontent-encoding: odd\r\n\r\nbody".into()),
        _ => Reply::text(200, KEY),
    })
    .await;
    // The host follows no redirect for WASI.
    let fixture = machine().without_wasi().allowing(&[&server.grant(), &binding(&server)]).await;
    let response = fixture.ok(get(&server.url("/moved"))).await;
    assert_eq!(response["url"], server.url(&format!("/?{BLANK}")));
    assert_eq!(body_of(&fixture, &response).await, BLANK);
    expect(&fixture, json!([[get(&server.url("/packed")), "unsupported"]])).await;
}

#[tokio::test]
async fn a_placeholder_anywhere_else_is_refused_with_the_reason() {
    let [bound, other] = [quoting().await, quoting().await];
    let named = format!("{}#x-named", binding(&bound));
    let fixture = machine().allowing(&["net=127.0.0.1", "net.tcp=127.0.0.1", &named]).await;
    let placeholder = placeholder(&fixture).await;
    let url = bound.url("/");
    let table = json!([
        [send(&other.url("/"), "x-api-key", &placeholder), format!("denied {}", binding(&other))],
        [send(&url, "x-note", &placeholder), format!("denied {}#x-note", binding(&bound))],
        [get(&format!("{url}?key={placeholder}")), "denied env=API_KEY"],
        [["http.send", {"url": url, "method": "POST", "body": placeholder}], "denied env=API_KEY"],
        [send(&url, "x-api-key", "carrel-key-of-an-earlier-run"), "unsupported"],
        [["sockets.connect", "127.0.0.1", bound.port], "ok"],
        [["sockets.write", 1, placeholder], "denied env=API_KEY"],
        [send(&url, "x-named", &placeholder), "ok"],
    ]);
    expect(&fixture, table).await;
    assert_eq!((bound.requests().len(), other.connections()), (1, 0));
    assert_eq!(bound.requests()[0].header("x-named"), Some(KEY));
}

#[tokio::test]
async fn each_redirect_is_judged_again() {
    let other = quoting().await;
    let onward = other.url("/");
    let bound = Server::start(move |request| match &*request.path {
        "/first" => Reply::redirect(307, "/second"),
        _ => Reply::redirect(307, &onward),
    })
    .await;
    let portable = format!("{}#user-agent", binding(&bound));
    // The host follows no redirect for WASI.
    let fixture = machine().without_wasi().allowing(&["net=127.0.0.1", &portable]).await;
    let placeholder = placeholder(&fixture).await;
    let denied = format!("denied {}#user-agent", binding(&other));
    let table = json!([
        [send(&bound.url("/first"), "x-api-key", &placeholder), "ok"],
        [send(&bound.url("/first"), "user-agent", &placeholder), denied],
    ]);
    expect(&fixture, table).await;
    assert_eq!(bound.requests()[1].header("x-api-key"), Some(KEY));
    assert_eq!((other.requests().len(), other.requests()[0].header("x-api-key")), (1, None));
}

#[tokio::test]
async fn a_key_goes_through_a_proxy_only_over_https() {
    let server = quoting().await;
    let authority = Authority::new("office");
    let front = Relay::tls(&authority, "api.localhost", server.port).await;
    let proxy = Relay::proxy(200, front.port).await;
    let address = format!("http://127.0.0.1:{}", proxy.port);
    let variables = [("API_KEY", KEY), ("HTTP_PROXY", &address), ("NODE_EXTRA_CA_CERTS", "ca.pem")];
    let machine = Machine::new().file("ca.pem", &authority.pem()).variables(&variables);
    let host = format!("api.localhost:{}", front.port);
    let fixture = machine.allowing(&["net=api.localhost", &format!("key=API_KEY@{host}")]).await;
    let placeholder = placeholder(&fixture).await;
    let plain = fixture.step(send(&format!("http://{host}/"), "x-api-key", &placeholder)).await;
    assert_contains(&plain["message"], "only over HTTPS");
    assert_eq!(proxy.asked().len(), 0);
    fixture.ok(send(&format!("https://{host}/"), "x-api-key", &placeholder)).await;
    assert_eq!(server.requests()[0].header("x-api-key"), Some(KEY));
}

#[tokio::test]
async fn a_program_gets_neither_the_key_nor_its_placeholder() {
    let server = quoting().await;
    let fixture = machine().allowing(&["env", "exec=sh", &binding(&server)]).await;
    let placeholder = placeholder(&fixture).await;
    let show = |variables: Value| {
        let mut invocation = shell("echo ${API_KEY-unset}");
        invocation["variables"] = variables;
        json!(["programs.run", invocation])
    };
    for variables in [json!([]), json!([["API_KEY", placeholder]])] {
        assert_eq!(fixture.ok(show(variables)).await["out"], "unset\n");
    }
    assert_eq!(denials(&fixture), ["env=API_KEY"]);
    let table = json!([
        [show(json!([["TOKEN", placeholder]])), "denied env=API_KEY"],
        [["programs.run", shell(&format!("echo {placeholder}"))], "denied env=API_KEY"],
        [["programs.run", shell("cat"), placeholder], "denied env=API_KEY"],
    ]);
    expect(&fixture, table).await;
}

#[tokio::test]
async fn an_extension_cannot_listen_where_a_key_is_sent() {
    let server = quoting().await;
    let fixture = machine().allowing(&["net.listen", &binding(&server)]).await;
    let refusal = fixture.step(json!(["servers.listen", "localhost", server.port, "Http"])).await;
    assert_contains(&refusal["message"], "sends a key");
}

#[tokio::test]
async fn a_denied_binding_still_hides_its_variable() {
    let server = quoting().await;
    for rule in ["key", "env=API_*", &binding(&server)] {
        let probe = Probe::new().allow(["env", &binding(&server)]).deny([rule]);
        let read = json!(["environment.get-variable", "API_KEY"]);
        let fixture = machine().open(probe).await;
        expect(&fixture, json!([[read, format!("denied {}", binding(&server))]])).await;
        let all = fixture.ok(json!(["environment.get-variables"])).await;
        assert!(!all.to_string().contains("API_KEY"), "{all}");
    }
}

#[test]
fn a_binding_names_its_host_and_serves_a_manifest_that_asks_for_the_variable() {
    for wrong in ["key=A", "key=A@*", "key=A*@a.example", "key=A@localhost", "key=A@a.example#"] {
        assert!(wrong.parse::<Grant>().is_err(), "{wrong}");
    }
    let grants = Grants::parse(["key=A@API.example:443#X-Token"]).unwrap();
    assert_eq!(grants.allowed()[0].to_string(), "key=A@api.example:443#x-token");
    for (request, is_usable) in [("env=A", true), ("key", true), ("env=B", false), ("net", false)] {
        let permissions = Permissions::new(&grants, Some(&[request.parse().unwrap()]));
        let binding = permissions.key_bindings().next().unwrap();
        assert_eq!(permissions.check_key(&binding).is_ok(), is_usable, "{request}");
        assert!(permissions.has(Capability::Key) || !is_usable);
        assert!(permissions.check_variable("A").is_err());
    }
}
