//! Failures and restarts that come at the worst moment.

use std::pin::pin;
use std::sync::Arc;

use carrel_host::{
    Agent, AgentError, Compaction, Entry, MemoryAgent, Replacement, Report, Selection,
    SessionOptions, WhenBusy, async_trait,
};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_gate_that_fails_to_start_before_it_has_subscribed_still_blocks() {
    let subscribe = json!(["on", "tool_call", [["answer", {"block": true, "reason": "no"}]]]);
    let start = json!([["if", "$/event/reason", "reload", [["fail", "bad settings"]]], subscribe]);
    let fixture = Probe::new().allow(["tools.gate"]).on("session_start", start).open().await;
    assert_contains(failure_of(soon(fixture.reload()).await), "bad settings");
    assert_eq!(block_of(fixture.bash("ls").await), "no");
}

#[tokio::test]
async fn an_instance_that_restarts_while_the_session_starts_is_started_once() {
    let confirm = json!(["ui.confirm", "Go on?", ""]);
    let start = json!([["bus.emit", "news", "trap"], confirm, ["bus.emit", "news", "hi"], confirm]);
    let listen =
        json!([["listen", "news", [["if", "$/event/data", "trap", [["trap"]]], ["log", "heard"]]]]);
    let late = Probe::named("late").allow(["bus"]).at_activation(listen);
    let setup = Setup::new()
        .probe(Probe::new().allow(["bus"]).on("session_start", start))
        .probe(late.on("session_start", json!([["log", "$/event/reason"]])));
    let agent = Arc::new(TestAgent::new(memory("first")));
    let user = async {
        agent.failure().await;
        agent.question().await.approve();
        eventually(|| agent.logged() == json!(["restart", "heard"])).await;
        agent.question().await.approve();
    };
    tokio::join!(setup.try_open(&agent), user).0.unwrap();
    assert_eq!(agent.logged(), json!(["restart", "heard"]));
    assert!(agent.seen().reports.iter().any(|report| matches!(report, Report::Restarted { .. })));
}

/// Its summary takes a moment, as a model's does.
struct Summarising(MemoryAgent);

#[async_trait]
impl Agent for Summarising {
    fn memory(&self) -> &MemoryAgent {
        &self.0
    }

    async fn compact(&self, _: Option<&str>, supplied: Option<Value>) -> Result<Entry, AgentError> {
        tokio::task::yield_now().await;
        self.0.compact(None, supplied).await
    }
}

#[tokio::test]
async fn a_compaction_that_was_cut_off_does_not_land_in_the_next_session() {
    let setup = Setup::new();
    let agent = Arc::new(Summarising(MemoryAgent::new()));
    let session = setup.host.open(SessionOptions::new().agent(agent.clone())).await.unwrap();
    let mut compaction = pin!(session.compact(Compaction::default()));
    assert!(futures::poll!(&mut compaction).is_pending());
    soon(session.replace(Replacement::New { parent: None }, WhenBusy::Follow)).await.unwrap();
    assert!(compaction.await.is_err());
    assert!(agent.entries(Selection::All).await.unwrap().is_empty());
}

#[test]
fn a_runtime_shuts_down_while_a_call_waits_in_an_import() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let fixture = runtime.block_on(async {
        let fixture = Probe::new().open().await;
        let steps = json!([["log", "waiting"], ["timers.sleep", u32::MAX]]);
        fixture.spawn(async |fixture| fixture.run(steps).await);
        eventually(|| fixture.agent.logged() == json!(["waiting"])).await;
        pause().await;
        fixture
    });
    let shutdown = std::thread::spawn(move || drop((runtime, fixture)));
    tokio::runtime::Runtime::new().unwrap().block_on(eventually(|| shutdown.is_finished()));
}
