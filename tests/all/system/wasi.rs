//! What is particular to WASI. Its verdicts are tested in `through_wasi`.

use carrel_host::{Limit, Report};
use serde_json::json;

use super::machine::*;
use crate::support::*;

#[tokio::test]
async fn a_guest_that_never_asks_for_the_working_folder_starts_there() {
    let machine = Machine::new().file("notes/today", "text");
    let fixture = machine.allowing(&["fs.read=."]).await;
    for path in [json!("notes/today"), json!(machine.path("notes/today"))] {
        assert_eq!(fixture.ok(json!(["wasi-read", path])).await, "text");
    }
    for path in
        [json!("../home/secret"), json!(machine.home().join("secret")), json!("/etc/passwd")]
    {
        assert_eq!(fixture.step(json!(["wasi-read", path])).await["error"], "wasi");
        assert_eq!(fixture.ok(json!(["wasi.take-refusal"])).await["error"], "denied");
    }
    assert_eq!(fixture.ok(json!(["wasi.take-refusal"])).await, json!(null));
}

#[tokio::test]
async fn the_list_of_variables_has_only_what_is_granted_or_harmless() {
    let machine = Machine::new().variables(&[("MOOD", "calm"), ("TOKEN", "hush")]);
    let listed = machine.allowing(&["env=MOOD"]).await.ok(json!(["wasi-variables"])).await;
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|pair| &pair[0]).collect();
    assert_eq!(names, ["HOME", "MOOD", "TMPDIR"]);
}

#[tokio::test]
async fn the_user_hears_of_what_wasi_has_and_carrel_lacks() {
    let machine = Machine::new().file("a", "");
    let fixture = machine.open(Probe::new().allow_all()).await;
    for result in fixture.run(json!([["wasi-udp"], ["wasi-link", "a", "b"]])).await {
        assert_eq!(result["error"], "wasi");
    }
    let told = |report: &Report| format!("{report:?}");
    let reports = fixture.agent.seen().reports.iter().map(told).collect::<String>();
    assert_contains(&reports, "cannot use UDP");
    assert_contains(&reports, "cannot make links");
}

#[tokio::test]
async fn a_wait_holds_the_instance_for_no_longer_than_blocking_time() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let grants = [format!("net=127.0.0.1:{port}"), format!("net.tcp=127.0.0.1:{port}")];
    let probe = Probe::new().allow(grants).limit(Limit::BlockingTime, 500).through_wasi();
    let table = json!([
        [get(&format!("http://127.0.0.1:{port}/")), "limit blocking-time"],
        [["sockets.connect", "127.0.0.1", port], "ok"],
        [["sockets.read", "$/last/ok/socket"], "limit blocking-time"],
    ]);
    expect(&Machine::new().open(probe).await, table).await;
}

#[tokio::test]
async fn a_connection_is_judged_by_the_name_that_was_looked_up() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let fixture = Machine::new().allowing(&[&format!("net.tcp=localhost:{port}")]).await;
    fixture.ok(json!(["wasi-connect", format!("localhost:{port}")])).await;
    let other = fixture.step(json!(["wasi-connect", format!("localhost:{}", port - 1)])).await;
    assert_eq!(other["error"], "wasi");
    assert_contains(denials(&fixture).concat(), &format!("net.tcp=localhost:{}", port - 1));
}
