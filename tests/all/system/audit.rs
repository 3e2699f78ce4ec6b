//! What a run reports of the grants that it used and lacked.

use carrel_host::{Grant, Report};
use serde_json::json;

use super::machine::*;
use crate::support::*;

fn audited(machine: Machine) -> Machine {
    Machine { setup: machine.setup.options(|options| options.audit(true)) }
}

/// Each use of a capability that takes a scope, with its import.
fn uses(fixture: &Fixture) -> Vec<(String, Grant)> {
    let scoped = |report: &Report| match report {
        Report::Used { operation, grant, .. } if grant.capability().takes_scope() => {
            Some((operation.clone(), grant.clone()))
        }
        _ => None,
    };
    fixture.agent.seen().reports.iter().filter_map(scoped).collect()
}

#[tokio::test]
async fn each_use_is_reported_with_the_narrowest_grant_and_those_grants_suffice() {
    let machine = audited(Machine::new().file("src/a", ""));
    let server = Server::start(|_| Reply::text(200, "")).await;
    let steps = json!([
        ["files.read", "src/a"],
        ["files.write", "../home/note", ""],
        ["environment.get-variable", "HOME"],
        ["programs.spawn", {"program": "true"}],
        ["programs.next-event", "$/last/ok"],
        get(&server.url("/")),
        ["http.read-body", "$/last/ok/body"],
    ]);
    let fixture =
        machine.allowing(&["fs.read", "fs.write", "env=HOME", "exec", "net=127.0.0.1"]).await;
    fixture.run(steps.clone()).await;
    let shown: Vec<_> =
        uses(&fixture).iter().map(|(name, grant)| format!("{name} {grant}")).collect();
    let sent = format!("send {}", server.grant());
    let files: &[&str] = match super::THROUGH_WASI {
        true => &["open fs.read=src/a", "read-open fs.read=src/a", "open fs.write=~/note"],
        false => &["read fs.read=src/a", "write fs.write=~/note"],
    };
    let expected = [files, &["get-variable env=HOME", "spawn exec=true", &sent]].concat();
    assert_eq!(shown, expected);

    let smallest = Grant::smallest(uses(&fixture).into_iter().map(|(_, grant)| grant));
    let narrow = machine.open(Probe::new().allow(smallest.iter().map(Grant::to_string))).await;
    assert_eq!(narrow.run(steps).await.iter().map(verdict).collect::<Vec<_>>(), ["ok"; 7]);
}

#[tokio::test]
async fn a_call_that_never_returns_is_reported_too() {
    let fixture = audited(Machine::new()).allowing(&["exec"]).await;
    let sleep = json!(["programs.run", {"program": "sleep", "arguments": ["600"]}]);
    fixture.run(json!([["spawn", [sleep]]])).await;
    eventually(|| !uses(&fixture).is_empty()).await;
    assert_eq!(uses(&fixture), [("run".to_owned(), "exec=sleep".parse().unwrap())]);
}

#[tokio::test]
async fn a_denial_is_reported_and_is_no_use() {
    let fixture = audited(Machine::new()).allowing(&["fs.read=."]).await;
    fixture.step(json!(["files.read", "../home/secret"])).await;
    let told: Vec<_> = fixture.agent.seen().reports.iter().map(Report::to_string).collect();
    let import = if super::THROUGH_WASI { "open" } else { "read" };
    let cause = "this needs `fs.read=~/secret`, which has not been granted";
    assert!(told.contains(&format!("extension `probe` was denied {import}: {cause}")), "{told:?}");
    assert_eq!(uses(&fixture), []);
}
