//! A child, and all that it starts, ends with whatever it was started for.

use std::fs::File;
use std::io::{ErrorKind, Read};

use carrel_host::Limit;
use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use super::machine::*;
use crate::support::*;

/// A shell and its child, which ignore polite signals and hold a FIFO open for as long as they live.
/// A process id would not do, since a zombie still has one.
struct Family {
    machine: Machine,
    pulse: File,
}

impl Family {
    fn new() -> Family {
        let machine = Machine::new().fifo("pulse");
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let pulse = rustix::fs::open(machine.path("pulse"), flags, Mode::empty()).unwrap().into();
        Family { machine, pulse }
    }

    fn probe() -> Probe {
        Probe::new().allow(["exec=sh", "fs.write=."]).limit(Limit::ProgramGrace, 50)
    }

    fn invocation(ending: &str) -> Value {
        shell(&format!("trap '' TERM HUP INT; exec 3>pulse; sleep 600 & : >born; {ending}"))
    }

    /// A session in which the family is running, streamed as child 1.
    async fn open(&self, probe: Probe) -> Fixture {
        let fixture = self.machine.open(probe).await;
        fixture.ok(json!(["programs.spawn", Family::invocation("wait")])).await;
        self.born().await;
        fixture
    }

    async fn born(&self) {
        eventually(|| self.machine.read("born").is_some()).await;
        assert!(self.is_alive());
    }

    fn is_alive(&self) -> bool {
        (&self.pulse).read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    async fn gone(&self) {
        beside_a_sibling(&self.machine.setup, eventually(|| !self.is_alive())).await;
    }
}

#[tokio::test]
async fn dispose_sends_one_shutdown_and_then_ends_children_and_their_children() {
    let family = Family::new();
    let farewell = json!([["programs.write-input", 1, "bye"], ["log", "$/last"]]);
    let fixture = family.open(Family::probe().on("session_shutdown", farewell)).await;
    fixture.dispose().await;
    fixture.dispose().await;
    family.gone().await;
    assert_eq!(fixture.agent.logged(), json!([{"ok": null}]));
}

#[tokio::test]
async fn a_child_is_asked_to_end_and_can_clean_up_before_dispose_returns() {
    let machine = Machine::new();
    let fixture = machine.open(Family::probe().limit(Limit::ProgramGrace, 60_000)).await;
    // The subshell makes the lock, since it would swallow a signal that came before it dropped the trap.
    let script = "trap 'sleep 0.2; rm lock; exit' TERM; (: >lock; exec sleep 600) & wait";
    fixture.ok(json!(["programs.spawn", shell(script)])).await;
    eventually(|| machine.read("lock").is_some()).await;
    soon(fixture.dispose()).await;
    assert_eq!(machine.read("lock"), None);
}

#[tokio::test]
async fn a_shutdown_handler_gets_time_for_its_programs() {
    let machine = Machine::new();
    let farewell =
        json!([["programs.run", shell("sleep 2.5")], ["programs.run", shell(": >done")]]);
    let probe = Family::probe().limit(Limit::ShutdownTime, 2000).limit(Limit::ProgramGrace, 60_000);
    machine.open(probe.on("session_shutdown", farewell)).await.dispose().await;
    assert!(machine.read("done").is_some());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_in_a_session_of_its_own_ends_too_whether_or_not_it_is_confined() {
    for confine in [true, false] {
        let family = Family::new();
        let probe = Family::probe();
        let options = probe.options().confine_programs(confine);
        let fixture = family.machine.setup.clone().probe_with(&probe, options).open().await;
        let daemon = r#"setsid -f sh -c "trap '' TERM; exec 3>pulse; : >born; sleep 600" >&- 2>&-"#;
        fixture.ok(json!(["programs.run", shell(daemon)])).await;
        family.born().await;
        fixture.dispose().await;
        assert!(!family.is_alive());
    }
}

#[tokio::test]
async fn dropping_a_session_ends_them() {
    let family = Family::new();
    drop(family.open(Family::probe()).await);
    family.gone().await;
}

#[test]
fn dropping_a_session_whose_runtime_has_gone_ends_them() {
    let family = Family::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let fixture = runtime.block_on(family.open(Family::probe()));
    drop(runtime);
    drop(fixture);
    tokio::runtime::Runtime::new().unwrap().block_on(family.gone());
}

#[tokio::test]
async fn a_reload_ends_them() {
    let family = Family::new();
    let fixture = family.open(Family::probe()).await;
    fixture.reload().await.unwrap();
    family.gone().await;
}

#[tokio::test]
async fn a_trap_ends_them() {
    let family = Family::new();
    let fixture = family.open(Family::probe()).await;
    assert!(fixture.try_run(json!([["trap"]])).await.is_error);
    family.gone().await;
}

#[tokio::test]
async fn releasing_a_child_ends_them() {
    let family = Family::new();
    let fixture = family.open(Family::probe()).await;
    fixture.ok(json!(["programs.release", 1])).await;
    family.gone().await;
}

#[tokio::test]
async fn a_child_that_outlives_its_parent_does_not_hold_up_the_call_and_ends_with_the_instance() {
    let family = Family::new();
    let fixture = family.machine.open(Family::probe()).await;
    let output = fixture.ok(json!(["programs.run", Family::invocation("echo left")])).await;
    assert_eq!(output["out"], "left\n");
    assert!(family.is_alive());
    fixture.dispose().await;
    family.gone().await;
}

#[tokio::test]
async fn an_abort_cancels_the_call_and_ends_them() {
    let family = Family::new();
    let fixture = family.machine.open(Family::probe()).await;
    let step = json!(["programs.run", Family::invocation("wait")]);
    let running = fixture.spawn(async |fixture| fixture.step(step).await);
    family.born().await;
    fixture.abort();
    assert_eq!(verdict(&running.await.unwrap()), "cancelled");
    family.gone().await;
}

#[tokio::test]
async fn a_timeout_ends_them_and_says_so() {
    let family = Family::new();
    let fixture = family.machine.open(Family::probe()).await;
    let mut invocation = Family::invocation("wait");
    invocation["timeout_ms"] = 200.into();
    let output = fixture.ok(json!(["programs.run", invocation])).await;
    assert_eq!(output["status"], json!({"code": null, "signal": "SIGKILL", "timed_out": true}));
    family.gone().await;
}

#[tokio::test]
async fn the_limit_on_a_blocking_call_holds_on_every_call() {
    let family = Family::new();
    let fixture = family.machine.open(Family::probe().limit(Limit::BlockingTime, 200)).await;
    let row = json!([["programs.run-blocking", Family::invocation("wait")], "limit blocking-time"]);
    expect(&fixture, json!([row, row])).await;
    family.gone().await;
}

#[tokio::test]
async fn an_abort_ends_the_program_that_a_gate_waits_for_and_blocks_the_call() {
    let family = Family::new();
    let gate = json!([["programs.run", Family::invocation("wait")]]);
    let probe = Family::probe().allow(["tools.gate"]).on("tool_call", gate);
    let fixture = family.machine.open(probe).await;
    let call = fixture.spawn(async |fixture| fixture.bash("ls").await);
    family.born().await;
    fixture.abort();
    assert_contains(block_of(call.await.unwrap()), "aborted");
    family.gone().await;
}

#[tokio::test]
async fn a_gate_whose_program_hangs_runs_out_of_time_and_blocks() {
    let family = Family::new();
    let gate = json!([["programs.run", Family::invocation("wait")]]);
    let probe = Family::probe().allow(["tools.gate"]).on("tool_call", gate);
    let probe = probe.limit(Limit::HandlerTime, 2000).limit(Limit::RequestTime, 100);
    assert_contains(block_of(family.machine.open(probe).await.bash("ls").await), "handler-time");
    family.gone().await;
}
