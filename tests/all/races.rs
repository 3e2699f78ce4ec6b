//! Everything that an embedder can do to a session, raced at random over several sessions.
//!
//! Each handler leaves a mark in the history that says which session and epoch it believes it is in.
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer or different.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use carrel_host::{Compaction, Error, ForkPosition, Limit, Replacement, ToolCall, WhenBusy};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::*;

const PLACES: usize = 3;
const PROBES: [&str; 2] = ["gate", "other"];
const EVENTS: &[&str] = &[
    "session_start",
    "session_shutdown",
    "agent_start",
    "tool_call",
    "tool_result",
    "session_before_switch",
    "session_before_fork",
    "session_before_compact",
    "session_compact",
    "session_before_metadata_change",
    "session_info_changed",
];

#[derive(Clone, Debug)]
enum Action {
    Open,
    Turn,
    Command,
    /// A command that calls this import, and then goes on with both of its contexts.
    CommandAsks(&'static str),
    /// A tool that calls this import.
    ToolAsks(&'static str),
    Replace(Replacement, WhenBusy),
    Compact,
    Rename(u8),
    Abort,
    /// Ends the instance of one probe, so that it has to be restarted.
    Crash,
    Dispose,
}

#[derive(Clone, Debug)]
struct Move {
    place: usize,
    action: Action,
    /// Milliseconds until the next move, which does not wait for this one.
    gap: u64,
    /// Milliseconds until the caller drops its future.
    patience: Option<u64>,
}

/// Whether this is what [`Action::Crash`] leads to.
fn is_from_a_crash(failure: &str) -> bool {
    failure.contains("it exited") || failure.contains("has lost its state")
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let switch = |target: &str| Replacement::Switch { target: target.to_owned() };
    let fork = Replacement::Fork { entry_id: None, position: ForkPosition::At };
    let new = Replacement::New { parent: None };
    let replacement =
        select(vec![Replacement::Reload, new, fork, switch("first"), switch("stored")]);
    let when_busy = select(&[WhenBusy::Wait, WhenBusy::Wait, WhenBusy::Refuse, WhenBusy::Abort]);
    let import = || select(&["control.reload", "control.new-session", "control.compact"]);
    let action = prop_oneof![
        2 => Just(Action::Open),
        6 => Just(Action::Turn),
        2 => Just(Action::Command),
        3 => import().prop_map(Action::CommandAsks),
        2 => import().prop_map(Action::ToolAsks),
        6 => (replacement, when_busy).prop_map(|(what, when)| Action::Replace(what, when)),
        2 => Just(Action::Compact),
        3 => (0..3_u8).prop_map(Action::Rename),
        2 => Just(Action::Abort),
        1 => Just(Action::Crash),
        1 => Just(Action::Dispose),
    ];
    let one =
        (0..PLACES, action, select(&[0, 0, 1, 4, 12]), prop::option::weighted(0.1, 0..10_u64));
    let one = one.prop_map(|(place, action, gap, patience)| Move { place, action, gap, patience });
    prop::collection::vec(one, 10..40)
}

/// The steps that leave a mark, whatever the context's state.
fn try_mark(session: usize, what: &str) -> [Value; 2] {
    let mark = json!({"session": session, "epoch": "$/last/ok/epoch"});
    [json!(["session.get-info"]), json!(["history.append-entry", what, mark])]
}

/// The steps that leave a mark, and trap unless the context is live, also after a wait.
fn mark(session: usize, what: &str) -> Value {
    let [info, append] = try_mark(session, what);
    let insist = json!(["if", "$/last/error", "stale", [["panic", "a stale context"]]]);
    json!([info, insist, append, insist, ["timers.sleep", 1], insist, ["session.is-idle"], insist])
}

fn probe(name: &str, session: usize) -> Probe {
    let mut probe = Probe::named(name).allow_all().limit(Limit::MessageRate, 1_000_000);
    probe = probe.limit(Limit::Restarts, 1000);
    for event in EVENTS {
        probe = probe.on(event, mark(session, &format!("{event} {name}")));
    }
    let [info, append] = try_mark(session, "timer");
    let tick = json!([["repeat", 1_000_000, [["timers.sleep", 15], info, append]]]);
    let once = json!(["if", "$/last/ok", 2, [["panic", "a second start"]]]);
    probe.on("session_start", json!([["count"], once, ["spawn", tick]]))
}

async fn open(setup: &Setup, number: usize) -> Fixture {
    let agent = TestAgent::new(memory("first").with_stored_session("stored", Vec::new()));
    for name in &PROBES {
        agent.set_script(name, probe(name, number).script());
    }
    setup.try_open(&Arc::new(agent)).await.unwrap()
}

async fn act(fixture: &Fixture, number: usize, action: Action) -> Result<(), Error> {
    let turn = async |steps: Value| {
        let turn = fixture.turn().await?;
        let epoch = fixture.epoch();
        turn.emit("agent_start", &()).await?;
        let outcome = turn.call_tool(ToolCall::new("call", "other", json!({"steps": steps}))).await;
        let is_unharmed = !outcome.result.is_error;
        let text = outcome.result.to_text();
        let is_unharmed = is_unharmed || is_from_a_crash(&text);
        assert!(is_unharmed && fixture.epoch() == epoch || turn.is_aborted(), "{text}");
        Ok(())
    };
    match action {
        Action::Open => unreachable!("it needs the list of sessions"),
        Action::Turn => turn(mark(number, "tool")).await,
        Action::ToolAsks(import) => turn(json!([[import]])).await,
        Action::Command => fixture.command(mark(number, "command")).await,
        Action::CommandAsks(import) => {
            let [info, append] = try_mark(number, "after asking");
            let next =
                json!(["if", "$/last/ok", "done, with a context", [["with-next", [info, append]]]]);
            // It knows its epoch from before, so a write that is let through gives itself away.
            let late = json!({"session": number, "epoch": "$/results/0/ok/epoch"});
            fixture
                .command(json!([info, [import], next, ["history.append-entry", "late", late]]))
                .await
        }
        Action::Replace(what, when) => fixture.replace(what, when).await.map(drop),
        Action::Compact => fixture.compact(Compaction::default()).await.map(drop),
        Action::Rename(name) => fixture.rename(&name.to_string()).await.map(drop),
        Action::Abort => {
            fixture.abort();
            Ok(())
        }
        Action::Crash => fixture.through("other").command(json!([["exit", 1]])).await,
        Action::Dispose => {
            fixture.dispose().await;
            let marks = fixture.agent.seen().appended.len();
            pause().await;
            assert_eq!(fixture.agent.seen().appended.len(), marks, "a mark came after dispose");
            Ok(())
        }
    }
}

fn check(fixture: &Fixture, number: usize) {
    let failures = fixture.agent.failures();
    assert!(failures.iter().all(|failure| is_from_a_crash(&failure.message)), "{failures:?}");
    let mut lives: BTreeMap<(u64, &str), Vec<&str>> = BTreeMap::new();
    let seen = fixture.agent.seen();
    for (epoch, entry) in &seen.appended {
        assert_eq!(entry["data"], json!({"session": number, "epoch": epoch}), "{entry}");
        let what = entry["customType"].as_str().unwrap().split_once(' ');
        if let Some((event, name)) = what.filter(|(event, _)| EVENTS.contains(event)) {
            lives.entry((*epoch, name)).or_default().push(event);
        }
    }
    for (instance, events) in lives {
        let count = |name| events.iter().filter(|event| **event == name).count();
        let counts = (count("session_start"), count("session_shutdown"));
        let may_have_crashed = instance.1 == "other" && !failures.is_empty();
        let is_right =
            if may_have_crashed { counts.0 >= 1 && counts.1 <= 1 } else { counts == (1, 1) };
        assert!(is_right, "{instance:?} got {events:?}");
    }
}

async fn play(setup: &Setup, moves: Vec<Move>) {
    let mut sessions = Vec::new();
    let mut places = [None; PLACES];
    let mut tasks = Vec::new();
    for Move { place, action, gap, patience } in moves {
        let number = match places[place] {
            Some(number) if !matches!(action, Action::Open) => number,
            _ => {
                places[place] = Some(sessions.len());
                sessions.push(open(setup, sessions.len()).await);
                continue;
            }
        };
        // A dispose that is dropped sends no shutdown, by design.
        let patience = patience.filter(|_| !matches!(action, Action::Dispose));
        tasks.push(sessions[number].spawn(async move |fixture| {
            let patience = patience.map_or(Duration::MAX, Duration::from_millis);
            match tokio::time::timeout(patience, act(&fixture, number, action)).await {
                Ok(Err(Error::Disposed | Error::Busy(_) | Error::Aborted)) => {}
                Ok(Err(Error::Extension(failure))) if is_from_a_crash(&failure.message) => {}
                Ok(result) => result.unwrap(),
                Err(_) => {}
            }
        }));
        if gap > 0 {
            tokio::time::sleep(Duration::from_millis(gap)).await;
        }
    }
    for task in tasks {
        task.await.unwrap();
    }
    for (number, fixture) in sessions.iter().enumerate() {
        soon(fixture.settled()).await;
        soon(fixture.dispose()).await;
        check(fixture, number);
    }
    eventually(|| setup.host.statistics().instances == 0).await;
}

#[test]
fn no_race_gives_a_stale_context_a_misplaced_effect_or_a_deadlock() {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 40;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(2);
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(4).enable_all().build().unwrap();
    let setup =
        PROBES.iter().fold(Setup::with_room_for(200), |all, name| all.probe(probe(name, 0)));
    let outcome = TestRunner::new(config).run(&moves(), |moves| {
        runtime.block_on(play(&setup, moves));
        Ok(())
    });
    outcome.unwrap();
}
