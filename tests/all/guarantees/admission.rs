//! A full process refuses sessions, and one that is emptied holds nothing.

use carrel_host::{Error, Grants, Limit};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn more_sessions_than_fit_are_refused_and_closing_some_makes_room() {
    let setup = Setup::with_room_for(20).probe(Probe::new()).probe(Probe::named("second"));
    let mut sessions = Vec::new();
    for _ in 0..10 {
        sessions.push(setup.open().await);
    }
    let refusal = setup.refusal().await;
    assert!(matches!(refusal, Error::Full(_)));
    assert_contains(refusal, "the host is full, with 20 live instances; dispose some sessions");

    for fixture in &sessions {
        assert_eq!(fixture.ok(json!(["count"])).await, 1);
    }
    assert!(sessions[0].try_run(json!([["trap"]])).await.is_error);
    assert_eq!(sessions[0].ok(json!(["count"])).await, 1);
    soon(sessions[1].reload()).await.unwrap();

    soon(sessions[2].dispose()).await;
    let late = setup.open().await;
    assert_eq!(late.ok(json!(["count"])).await, 1);
    assert!(matches!(setup.refusal().await, Error::Full(_)));
}

#[tokio::test]
async fn a_typescript_instance_takes_one_slot() {
    let setup = Setup::with_room_for(3).extension(typescript_scenario(), Grants::all());
    let _sessions = [setup.open().await, setup.open().await, setup.open().await];
    assert_contains(setup.refusal().await, "the host is full, with 3 live instances");
}

/// No pool holds this many instances, so asking for them chooses the dense layout.
const VERY_MANY: u32 = 50_000;

/// It fails on a kernel before 6.13, where the host falls back to a pool.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn instances_take_no_mappings_when_very_many_are_asked_for() {
    const SESSIONS: usize = 40;
    if !is_alone("take_no_mappings_when_very_many_are_asked_for") {
        return;
    }
    for (room, is_dense) in [(VERY_MANY, true), (64, false)] {
        let setup = Setup::with_room_for(room).probe(Probe::new());
        let mut sessions = vec![setup.open().await];
        let before = count_mappings();
        for _ in 0..SESSIONS {
            sessions.push(setup.open().await);
        }
        let added = count_mappings().saturating_sub(before);
        assert_eq!(added < SESSIONS, is_dense, "{added} mappings with room for {room}");
    }
}

#[tokio::test]
async fn instances_are_kept_apart_and_limited_when_very_many_are_asked_for() {
    let setup = Setup::with_room_for(VERY_MANY).probe(Probe::new());
    let first = setup.open().await;
    let second = setup.open().await;
    assert_eq!(first.ok(json!(["count"])).await, 1);
    for (step, cause) in [("recurse", "its stack overflowed"), ("leak-memory", "`memory` limit")] {
        assert_eq!(second.ok(json!(["count"])).await, 1);
        assert_contains(second.try_run(json!([[step]])).await.to_text(), cause);
    }
    assert_eq!(first.ok(json!(["count"])).await, 2);

    soon(first.dispose()).await;
    assert_eq!(setup.open().await.ok(json!(["count"])).await, 1);
}

#[tokio::test]
async fn the_memory_budget_stops_the_greedy_and_spares_the_modest() {
    let setup = Setup::with_host(|host| host.max_instances(16).memory_budget(24 << 20));
    let setup = setup.probe(Probe::new());
    let greedy = setup.open().await;
    let result = beside_a_sibling(&setup, greedy.try_run(json!([["leak-memory"]]))).await;
    assert_contains(result.to_text(), "raise `memory-budget`");
    assert_eq!(greedy.ok(json!(["count"])).await, 1);
}

#[tokio::test]
async fn the_memory_budget_counts_history_and_queues_until_the_session_ends() {
    let large = json!({"$repeat": ["x", 1 << 20]});
    for step in [json!(["history.append-entry", "x", large]), json!(["bus.emit", "x", large])] {
        let setup = Setup::with_host(|host| host.max_instances(17).memory_budget(24 << 20));
        let probe = Probe::new().allow(["session.write", "bus"]).limit(Limit::ShutdownTime, 100);
        let fixture =
            setup.probe(probe.at_activation(json!([["listen", "x", [["hang"]]]]))).open().await;
        let result = fixture.try_run(json!([["repeat", 60, [step]]])).await;
        assert_contains(json!(result), "raise `memory-budget`");
        soon(fixture.dispose()).await;
        eventually(|| fixture.setup.host.statistics().memory == 0).await;
    }
}

#[tokio::test]
async fn a_process_out_of_memory_refuses_sessions_until_some_close() {
    let setup = Setup::with_host(|host| host.max_instances(64).memory_budget(1 << 20));
    let setup = setup.probe(Probe::new());
    let mut sessions = Vec::new();
    while setup.host.statistics().memory < 1 << 20 {
        sessions.push(setup.open().await);
    }
    assert_contains(setup.refusal().await, "the host is full: extensions have used up");
    assert_eq!(sessions[0].ok(json!(["count"])).await, 1);
    soon(sessions[0].dispose()).await;
    setup.open().await;
}

/// The soak benchmark runs far more cycles, and watches resident memory too.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn opening_and_closing_leaves_no_descriptor_mapping_or_task_behind() {
    if !is_alone("leaves_no_descriptor_mapping_or_task_behind") {
        return;
    }
    let setup = Setup::with_room_for(4).probe(Probe::new().allow(["bus"]));
    let metrics = tokio::runtime::Handle::current().metrics();
    let mut counts = Vec::new();
    for _ in 0..2 {
        for cycle in 0..120 {
            let fixture = setup.open().await;
            fixture
                .run(json!([["listen", "a", []], ["bus.emit", "a"], ["spawn", [["calls.park"]]]]))
                .await;
            match cycle % 4 {
                0 => assert!(fixture.try_run(json!([["trap"]])).await.is_error),
                1 => soon(fixture.reload()).await.unwrap(),
                2 => continue,
                _ => {}
            }
            soon(fixture.dispose()).await;
        }
        eventually(|| metrics.num_alive_tasks() == 0).await;
        assert_eq!((setup.host.statistics().instances, setup.host.statistics().memory), (0, 0));
        counts.push((std::fs::read_dir("/proc/self/fd").unwrap().count(), count_mappings()));
    }
    let [(descriptors, mappings), after] = counts[..] else { unreachable!() };
    // The allocator may map a little more; one mapping for each cycle would be far more.
    assert!(after.0 == descriptors && after.1 <= mappings + 16, "{counts:?}");
}

/// Whether this process runs only the named test. If not, it runs the test in one that does, and
/// checks that it passes there. That is for counts which are the whole process's.
#[cfg(target_os = "linux")]
fn is_alone(test: &str) -> bool {
    const ALONE: &str = "CARREL_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return true;
    }
    let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
    let output = alone.arg(test).env(ALONE, "1").output().unwrap();
    assert_contains(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    false
}

#[cfg(target_os = "linux")]
fn count_mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}
