//! The state of the agent in a played session.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use carrel_host::{AgentError, Entry, MemoryAgent, SessionInfo, WeakSession};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::budget::TurnBudget;
use super::transcript::Transcript;
use super::{RunContext, Update};

/// An agent with no model and no tools of its own.
pub(super) struct FakeAgent {
    pub(super) shared: Arc<RunContext>,
    pub(super) transcript: Transcript,
    pub(super) budget: TurnBudget,
    pub(super) pending: Mutex<Pending>,
    pub(super) has_quit: AtomicBool,
    pub(super) number: usize,
    pub(super) this: Weak<FakeAgent>,
    pub(super) session: OnceLock<WeakSession>,
}

/// What the player tells the agent ahead of the host's questions.
#[derive(Default)]
pub(super) struct Pending {
    /// The recorded entry that the next compaction should come to.
    pub(super) compaction: Option<Entry>,
    /// A session that the user is switching to, which need not exist yet.
    pub(super) switch: Option<String>,
    pub(super) model: Option<Value>,
    /// How many of a scenario's replies have been given.
    pub(super) replies_used: usize,
    /// Messages that wait for the next prompt.
    pub(super) next_turn: Vec<Entry>,
}

impl FakeAgent {
    pub(super) fn new(shared: Arc<RunContext>, number: usize) -> Arc<FakeAgent> {
        let mut info = SessionInfo::default();
        info.has_ui = shared.frontend.has_ui();
        // Pi's RPC mode is the one that has dialogs and no terminal components.
        info.mode = if info.has_ui { "rpc" } else { "print" }.to_owned();
        if let Some((file, recording)) = &shared.recording {
            info.file = Some(file.to_string_lossy().into_owned());
            let id = recording.header.get("id").and_then(Value::as_str).unwrap_or("recorded");
            info.id = if number == 1 { id.to_owned() } else { format!("{id}-{number}") };
        }
        let model = (!shared.stand_ins.replies.is_empty()).then(
            || json!({"provider": "carrel", "id": "scenario", "name": "Scenario", "api": "carrel"}),
        );
        Arc::new_cyclic(|this| FakeAgent {
            transcript: Transcript::new(MemoryAgent::new().with_info(info)),
            budget: TurnBudget::new(shared.max_turns),
            pending: Mutex::new(Pending { model, ..Pending::default() }),
            has_quit: AtomicBool::new(false),
            this: this.clone(),
            session: OnceLock::new(),
            number,
            shared,
        })
    }

    pub(super) fn output(&self, update: Update) {
        self.shared.frontend.show(self.number, update);
    }

    /// Lets an extension start one more thing, unless it seems to be going round in a loop.
    pub(super) fn allow_more(&self, extension: Option<&str>) -> Result<(), AgentError> {
        let Err(exhausted) = self.budget.take() else { return Ok(()) };
        let message = format!(
            "extensions have started {} turns or session operations in a row, and get no more \
             until the next input; to allow more, raise --max-turns",
            self.shared.max_turns
        );
        if exhausted.is_first {
            let extension = extension.map(str::to_owned);
            self.output(Update::Error { extension, message: message.clone() });
        }
        Err(AgentError::failed(message))
    }
}
