//! Which servers a grant reaches, at first and after a redirect.

use serde_json::json;

use super::machine::*;
use crate::support::*;

async fn plain() -> Server {
    Server::start(|_| Reply::text(200, "arrived")).await
}

/// `/STATUS/LOCATION` redirects there with that status.
async fn redirecting() -> Server {
    Server::start(|request| match request.path[1..].split_once('/') {
        Some((status, location)) => Reply::redirect(status.parse().unwrap(), location),
        None => Reply::text(200, ""),
    })
    .await
}

#[tokio::test]
async fn a_server_that_is_not_granted_is_never_contacted() {
    let granted = plain().await;
    let other = plain().await;
    let denial = format!("denied {}", other.grant());
    for probe in [Probe::new(), Probe::new().allow([granted.grant()])] {
        let table = json!([
            [get(&other.url("/")), denial],
            [["wasi-connect", format!("127.0.0.1:{}", other.port)], "wasi"],
        ]);
        expect(&probe.open().await, table).await;
    }
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn no_wide_grant_reaches_loopback_under_any_spelling() {
    let server = plain().await;
    let port = server.port;
    let denial = format!("denied {}", server.grant());
    let hosts = ["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"];
    let table = hosts.map(|host| json!([get(&format!("http://{host}:{port}/")), denial]));
    let probe = Probe::new().allow_all().allow([format!("net=*:{port}")]);
    expect(&probe.open().await, json!(table)).await;
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_name_is_judged_again_by_each_of_its_addresses() {
    let server = plain().await;
    let request = get(&format!("http://localhost:{}/", server.port));
    let by_name = Probe::new().allow(["net=localhost"]).deny(["net=[::1]"]);
    expect(&by_name.clone().open().await, json!([[request, "ok"]])).await;

    let denial = format!("denied {}", server.grant());
    expect(&by_name.deny([server.grant()]).open().await, json!([[request, denial]])).await;
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn a_redirect_to_what_is_not_granted_is_denied() {
    let first = redirecting().await;
    let other = plain().await;
    let machine = Machine::new();
    let away = first.url(&format!("/302/{}", other.url("/")));
    let table = json!([
        [get(&away), format!("denied {}", other.grant())],
        [get(&first.url(&format!("/307/{away}"))), format!("denied {}", other.grant())],
        [get(&first.url(&format!("/302/file://{}/secret", machine.home().display()))), "invalid"],
    ]);
    let fixture = machine.allowing(&["net", &first.grant()]).await;
    expect(&fixture, table).await;
    let unfollowed = json!(["http.send", {"url": away, "follow_redirects": false}]);
    assert_eq!(fixture.ok(unfollowed).await["status"], 302);
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn a_redirect_to_another_origin_carries_no_keys() {
    let first = redirecting().await;
    let second = plain().await;
    let fixture = Probe::new().allow([first.grant(), second.grant()]).open().await;
    let headers =
        json!([["Authorization", "hush"], ["X-Api-Key", "hush"], ["Accept", "text/plain"]]);
    for (status, method, body) in [(307, "POST", "data"), (302, "GET", ""), (303, "GET", "")] {
        let url = first.url(&format!("/{status}/{}", second.url("/end")));
        let request = json!({"method": "POST", "url": url, "headers": headers, "body": "data"});
        let response = fixture.ok(json!(["http.send", request])).await;
        assert_eq!(response["url"], second.url("/end"));
        assert_eq!(body_of(&fixture, &response).await, "arrived");
        let seen = second.requests().pop().unwrap();
        assert_eq!((&*seen.method, &*seen.body), (method, body));
        assert_eq!(seen.header("accept"), Some("text/plain"));
        assert!(seen.headers.iter().all(|(_, value)| value != "hush"), "{seen:?}");
    }

    fixture.ok(json!(["http.send", {"url": first.url("/302//end"), "headers": headers}])).await;
    assert_eq!(first.requests().pop().unwrap().header("x-api-key"), Some("hush"));
}

#[tokio::test]
async fn a_loop_of_redirects_ends() {
    let server = Server::start(|_| Reply::redirect(302, "/again")).await;
    let table = json!([[get(&server.url("/")), "failed ELOOP"]]);
    expect(&Probe::new().allow([server.grant()]).open().await, table).await;
    assert_eq!(server.requests().len(), 21);
}
