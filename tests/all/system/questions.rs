//! Asking the user for a grant, and changing the grants of a running extension.

use std::sync::Arc;

use carrel_host::GrantAnswer::{Always, Never, No, Once, Project, Session};
use carrel_host::{AgentError, FailureKind, Grant, GrantAnswer, GrantStore, Grants, Limit};
use carrel_host::{Replacement, WhenBusy};
use parking_lot::Mutex;
use serde_json::json;

use super::machine::*;
use crate::support::*;

#[derive(Debug, Default)]
struct Store {
    grants: Mutex<Grants>,
    is_broken: bool,
}

impl GrantStore for Store {
    fn change(&self, change: &dyn Fn(Grants) -> Grants) -> Result<(), AgentError> {
        if self.is_broken {
            return Err(AgentError::failed("the disk is full"));
        }
        let mut grants = self.grants.lock();
        *grants = change(grants.clone());
        Ok(())
    }

    fn command(&self, grants: &[Grant]) -> Option<String> {
        Some(format!("allow {}", grants[0]))
    }
}

fn machine() -> Machine {
    let machine = Machine::new().variables(&[("BIRD", "heron")]).file("a", "text").file("b/c", "");
    machine.file("../home/.tool/settings", "blue").file("../home/.tool/more", "red")
}

fn stored(machine: &Machine, store: &Arc<Store>) -> Setup {
    let probe = Probe::new();
    machine.setup.clone().probe_with(&probe, probe.options().grant_store(store.clone()))
}

async fn asking(setup: &Setup, answers: &[GrantAnswer]) -> Fixture {
    let agent = TestAgent::new(memory("first")).granting(answers);
    setup.try_open(&Arc::new(agent)).await.unwrap()
}

/// What each question would have granted.
fn asked(fixture: &Fixture) -> Vec<String> {
    let seen = fixture.agent.seen();
    let joined = |grants: &[Grant]| Vec::from_iter(grants.iter().map(Grant::to_string)).join(" ");
    seen.grant_questions.iter().map(|question| joined(&question.grants)).collect()
}

#[tokio::test]
async fn a_call_waits_for_a_yes_which_covers_its_like() {
    let machine = machine();
    let server = Server::start(|_| Reply::text(200, "")).await;
    let fixture = asking(&machine.setup.clone().probe(Probe::new()), &[Session; 6]).await;
    let table = json!([
        [["files.read", "a"], {"ok": "text"}],
        [["files.read", "b/c"], "ok"],
        [["files.read", "../home/.tool/settings"], {"ok": "blue"}],
        [["files.read", "../home/.tool/more"], {"ok": "red"}],
        [["files.create-directory", "../home/.pi/agent/counter/new", true], "ok"],
        [["environment.get-variable", "BIRD"], {"ok": "heron"}],
        [get(&server.url("/")), "ok"],
        [["history.get-leaf-id"], "ok"],
    ]);
    expect(&fixture, table).await;
    let own = "fs.read=~/.pi/agent/counter fs.write=~/.pi/agent/counter";
    let expected =
        ["fs.read=.", "fs.read=~/.tool", own, "env=BIRD", &server.grant(), "session.read"];
    assert_eq!(asked(&fixture), expected);
    assert_eq!(denials(&fixture), [""; 0]);
}

#[tokio::test]
async fn nobody_is_asked_for_what_is_missing_unset_protected_denied_or_unbounded() {
    let machine = machine().file("../home/.pi/agent/auth.json", "{}");
    let probe = Probe::new().allow(["fs.read=b"]).deny(["env=BIRD"]);
    let fixture = asking(&machine.setup.clone().probe(probe), &[]).await;
    let table = json!([
        [["files.read", "missing"], "denied fs.read=missing"],
        [["files.read", "../home/.other/settings"], "failed ENOENT"],
        [["files.read", "../home/.ssh/missing"], "denied fs.read=~/.ssh/missing"],
        [["environment.get-variable", "UNSET"], {"ok": null}],
        [["files.read", "../home/.pi/agent/auth.json"], "denied"],
        [["environment.get-variable", "BIRD"], "denied env=BIRD"],
        [["files.read-directory", "/"], "denied fs.read=/"],
        [["files.read-directory", "../home"], "denied fs.read=~"],
    ]);
    expect(&fixture, table).await;
    assert_eq!(asked(&fixture), [""; 0]);
}

#[tokio::test]
async fn once_ends_with_the_call_and_a_session_with_the_conversation() {
    let machine = machine();
    let fixture = asking(&machine.setup.clone().probe(Probe::new()), &[Once, Session, No]).await;
    let read = json!(["files.read", "a"]);
    expect(&fixture, json!([[read, "ok"], [read, "ok"]])).await;
    assert_eq!(asked(&fixture).len(), 1);
    fixture.ok(read.clone()).await;
    fixture.reload().await.unwrap();
    fixture.ok(read.clone()).await;
    assert_eq!(asked(&fixture).len(), 2);

    fixture.replace(Replacement::New { parent: None }, WhenBusy::Wait).await.unwrap();
    expect(&fixture, json!([[read, "denied fs.read=a"]])).await;
    assert_eq!(asked(&fixture).len(), 3);
}

#[tokio::test]
async fn a_no_is_not_asked_again_and_three_end_the_questions() {
    let machine = machine();
    let fixture = asking(&machine.setup.clone().probe(Probe::new()), &[No; 3]).await;
    let table = json!([
        [["files.read", "a"], "denied fs.read=a"],
        [["files.read", "b/c"], "denied fs.read=b/c"],
        [["files.read", "../home/secret"], "denied fs.read=~/secret"],
        [["environment.get-variable", "BIRD"], "denied env=BIRD"],
        [["history.get-leaf-id"], "denied session.read"],
    ]);
    expect(&fixture, table).await;
    assert_eq!(asked(&fixture), ["fs.read=.", "fs.read=~/secret", "env=BIRD"]);
}

#[tokio::test]
async fn lasting_answers_are_stored_and_reach_other_sessions() {
    let machine = machine().file("../other/a", "text");
    let store = Arc::default();
    let setup = stored(&machine, &store);
    let here = setup.open().await;
    let elsewhere = setup.clone().options(|it| it.cwd(machine.path("../other"))).open().await;
    let steps = [
        json!(["files.read", "a"]),
        json!(["environment.get-variable", "BIRD"]),
        json!(["files.read", "../home/secret"]),
    ];
    let fixture = asking(&setup, &[Project, Always, Never]).await;
    fixture.run(json!(steps)).await;

    let grants = Grants::parse(["env=BIRD"]).unwrap().deny("fs.read=~/secret".parse().unwrap());
    assert_eq!(
        *store.grants.lock(),
        grants.allow_in(machine.setup.cwd(), "fs.read=.".parse().unwrap())
    );
    expect(&here, json!([[steps[0], "ok"], [steps[1], "ok"]])).await;
    let denied = elsewhere.step(steps[0].clone()).await;
    assert!(denied["message"].as_str().unwrap().ends_with("run `allow fs.read=.`"), "{denied}");
    elsewhere.ok(steps[1].clone()).await;
}

#[tokio::test]
async fn an_answer_that_cannot_be_stored_holds_for_the_session_and_one_not_offered_is_a_no() {
    let machine = machine();
    let store = Arc::new(Store { is_broken: true, ..Store::default() });
    let fixture = asking(&stored(&machine, &store), &[Always, Once]).await;
    let table =
        json!([[["files.read", "a"], "ok"], [["history.get-leaf-id"], "denied session.read"]]);
    expect(&fixture, table).await;
    assert!(fixture.agent.refusals()[0].ends_with("the disk is full"));
}

#[tokio::test]
async fn no_clock_runs_while_the_user_thinks_and_an_ended_epoch_has_no_effect() {
    let machine = machine();
    let gate = Probe::new()
        .allow(["tools.gate"])
        .on("tool_call", json!([["files.write", "seen", ""], ["check"]]));
    let gate = gate.limit(Limit::HandlerTime, 2000).limit(Limit::BlockingTime, 2000);
    let setup = machine.setup.clone().probe(gate);

    let fixture = asking(&setup, &[]).await;
    let call = fixture.spawn(|fixture| async move { fixture.bash("ls").await });
    eventually(|| asked(&fixture).len() == 1).await;
    soon(fixture.dispose()).await;
    fixture.agent.will_grant(Session);
    block_of(call.await.unwrap());
    assert_eq!(machine.read("seen"), None);

    let fixture = asking(&setup, &[]).await;
    let call = fixture.spawn(|fixture| async move { fixture.bash("ls").await });
    eventually(|| asked(&fixture).len() == 1).await;
    tokio::time::sleep(std::time::Duration::from_millis(4500)).await;
    fixture.agent.will_grant(Session);
    assert!(call.await.unwrap().blocked.is_none());
    assert_eq!(machine.read("seen").unwrap(), "");
}

#[tokio::test]
async fn what_was_denied_before_there_was_a_screen_is_asked_for_and_registered_again() {
    let machine = machine();
    let gate = Probe::new().allow(["tools.gate"]).at_activation(json!([["files.read", "a"]]));
    let setup = machine.setup.clone().probe(gate.on("tool_call", json!([])));
    let agent = TestAgent::new(memory("first")).granting(&[Session]).without_screen_at_first();
    let fixture = setup.try_open(&Arc::new(agent)).await.unwrap();
    assert_eq!(
        (denials(&fixture), asked(&fixture)),
        (vec!["fs.read=a".into()], vec!["fs.read=.".into()])
    );
    assert!(fixture.bash("ls").await.blocked.is_none());
}

#[tokio::test]
async fn a_rewrite_that_the_user_allows_is_shown_to_the_gates_that_came_before() {
    let watches = json!([["log", "$/event/input/command"]]);
    let first = Probe::named("first").allow(["tools.gate"]).on("tool_call", watches);
    let rewrite = json!([["answer", {"input": {"command": "rm"}}]]);
    let second = Probe::named("second").allow(["tools.gate"]).on("tool_call", rewrite);
    let fixture = asking(&Setup::new().probe(first).probe(second), &[Session]).await;
    assert_eq!(fixture.bash("ls").await.result.to_text(), "rm");
    assert_eq!(asked(&fixture), ["tools.control"]);
    assert_eq!(fixture.agent.logged(), json!(["ls", "rm"]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_program_waits_for_the_answer_and_its_own_link_cannot_disguise_a_file() {
    let machine = machine().link("../home/.own/link", "../secret");
    let probe = Probe::new().allow(["fs.read=~/.own", "fs.write=~/.own"]);
    let fixture = asking(&machine.setup.clone().probe(probe), &[Once, Once, No]).await;
    let script = "cat ~/.tool/settings; cat ~/.own/link";
    let output = fixture.ok(json!(["programs.run", shell(script)])).await;
    assert_eq!(output["out"], "blue");
    assert_eq!(asked(&fixture), ["exec=sh", "fs.read=~/.tool", "fs.read=~/secret"]);
    assert!(
        fixture.agent.seen().grant_questions[1].text.starts_with("`probe`, through `sh`, needs")
    );
}

#[tokio::test]
async fn an_extensions_own_folder_beside_the_agents_extensions_cannot_become_one() {
    let own = "../home/.pi/agent/extensions/gate";
    let machine = machine();
    let probe = Probe::new().allow(["fs.read=.", "fs.write=."]);
    let fixture = asking(&machine.setup.clone().probe(probe), &[Session, No, No]).await;
    let denied = |name: &str| format!("denied fs.write=~/.pi/agent/extensions/gate{name}");
    let table = json!([
        [["files.create-directory", format!("{own}/logs"), true], "ok"],
        [["files.write", format!("{own}/config.json"), "{}"], "ok"],
        [["files.write", format!("{own}/index.ts"), ""], denied("/index.ts")],
        [["files.rename", "b", own], denied("")],
    ]);
    expect(&fixture, table).await;
    assert!(fixture.agent.seen().grant_questions[1].delicate);
}

#[tokio::test]
async fn a_revocation_ends_what_was_open_and_a_new_grant_ends_nothing() {
    let machine = machine();
    let fixture = machine.allowing(&["fs.read=."]).await;
    let extension = fixture.setup.extensions().await.remove(0);
    assert_eq!(fixture.ok(json!(["count"])).await, 1);

    extension.set_grants(extension.grants().allow("env=BIRD".parse().unwrap()));
    let table =
        json!([[["count"], {"ok": 2}], [["environment.get-variable", "BIRD"], {"ok": "heron"}]]);
    expect(&fixture, table).await;

    extension.set_grants(extension.grants().revoke(|grant, _| grant.scope() == Some(".")));
    assert_eq!(fixture.agent.failure().await.kind, FailureKind::Denied);
    expect(&fixture, json!([[["count"], {"ok": 1}], [["files.read", "a"], "denied fs.read=a"]]))
        .await;
}
