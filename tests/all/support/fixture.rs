//! An open session, and short ways to drive it.

use std::ops::Deref;
use std::sync::Arc;

use carrel_host::{Error, Failure, Outcome, Session, ToolCall, ToolOutcome, ToolResult};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Probe, Setup, TestAgent, soon};

/// It has all of [`Session`]'s methods too.
#[derive(Clone)]
pub(crate) struct Fixture {
    pub(crate) session: Session,
    pub(crate) agent: Arc<TestAgent>,
    pub(crate) setup: Setup,
    /// The name of the first extension, which is the probe that steps go to.
    pub(super) first: String,
}

impl Deref for Fixture {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Fixture {
    /// The same session, with steps going to another of its probes.
    pub(crate) fn through(&self, probe: &str) -> Fixture {
        Fixture { first: probe.to_owned(), ..self.clone() }
    }

    /// Runs steps in the probe's tool, past no gate or filter.
    pub(crate) async fn try_run(&self, steps: Value) -> ToolResult {
        let call = ToolCall::new("call", &self.first, json!({"steps": steps}));
        soon(async { self.turn().await.unwrap().run_tool(&call).await }).await
    }

    /// As [`Fixture::try_run`], and gives each step's `{"ok": VALUE}` or `{"error": KIND, ...}`.
    pub(crate) async fn run(&self, steps: Value) -> Vec<Value> {
        let result = self.try_run(steps).await;
        assert!(!result.is_error, "{}", result.to_text());
        serde_json::from_value(result.details.unwrap()).unwrap()
    }

    /// Runs one step, and gives its result.
    pub(crate) async fn step(&self, step: Value) -> Value {
        self.run(json!([step])).await.remove(0)
    }

    /// Runs one step that must not be refused, and gives its value.
    pub(crate) async fn ok(&self, step: Value) -> Value {
        let mut result = self.step(step.clone()).await;
        assert!(result.get("ok").is_some(), "{step} gave {result}");
        result["ok"].take()
    }

    /// Runs steps in the probe's command.
    pub(crate) async fn command(&self, steps: Value) -> Result<(), Error> {
        soon(self.run_command(&self.first, &steps.to_string())).await
    }

    /// As [`Fixture::command`], and gives each step's result. They come back as the command's
    /// failure, since that is all that a stale instance can still say.
    pub(crate) async fn command_results(&self, mut steps: Value) -> Vec<Value> {
        steps.as_array_mut().unwrap().push(json!(["fail", "$/results"]));
        let message = failure_of(self.command(steps).await).message;
        serde_json::from_str(&message).unwrap_or_else(|_| panic!("{message}"))
    }

    /// One turn with one tool call: gates, the tool, then filters.
    pub(crate) async fn call(&self, tool: &str, input: Value) -> ToolOutcome {
        let call = ToolCall::new("call", tool, input);
        soon(async { self.turn().await.unwrap().call_tool(call).await }).await
    }

    /// Calls the agent's own tool, which gives the command back.
    pub(crate) async fn bash(&self, command: &str) -> ToolOutcome {
        self.call("bash", json!({"command": command})).await
    }

    /// One turn with one event.
    pub(crate) async fn send(&self, event: &str, payload: Value) -> Outcome {
        soon(async { self.turn().await?.emit(event, &payload).await }).await.unwrap()
    }

    /// Does something on another task.
    pub(crate) fn spawn<Work>(&self, work: impl FnOnce(Fixture) -> Work) -> JoinHandle<Work::Output>
    where
        Work: Future<Output: Send + 'static> + Send + 'static,
    {
        tokio::spawn(soon(work(self.clone())))
    }
}

/// Runs `trouble` while another session of the same host is asked again and again, and checks that
/// it answers each time, and afterwards, from the same instance.
pub(crate) async fn beside_a_sibling<T>(setup: &Setup, trouble: impl Future<Output = T>) -> T {
    let sibling = setup.emptied().probe(Probe::named("sibling")).open().await;
    let mut trouble = std::pin::pin!(trouble);
    let mut output = None;
    for round in 1.. {
        let was_over = output.is_some();
        let ask = async {
            assert_eq!(sibling.ok(json!(["count"])).await, round);
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        };
        let mut ask = std::pin::pin!(ask);
        tokio::select! {
            () = &mut ask => {}
            done = &mut trouble, if !was_over => {
                output = Some(done);
                ask.await;
            }
        }
        if was_over {
            break;
        }
    }
    assert_eq!(sibling.agent.failures(), []);
    output.unwrap()
}

/// The extension's failure that this must be.
#[track_caller]
pub(crate) fn failure_of<T: std::fmt::Debug>(result: Result<T, Error>) -> Failure {
    match result {
        Err(Error::Extension(failure)) => *failure,
        other => panic!("expected an extension's failure, not {other:?}"),
    }
}

/// Why a call that must have been blocked was.
#[track_caller]
pub(crate) fn block_of(outcome: ToolOutcome) -> String {
    outcome.blocked.unwrap_or_else(|| panic!("it ran, and gave {:?}", outcome.result)).reason
}
