//! One session's history, with quick access to the part of it that the model would see.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::{Agent, AgentError, Entry, MemoryAgent, Selection};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::context;

pub(super) struct Transcript {
    pub(super) memory: MemoryAgent,
    /// The end of the branch, from what the last compaction kept. It is worked out when first
    /// needed, so that a turn does not cost more the longer the session has been.
    window: Mutex<Option<Vec<Entry>>>,
    drafts: AtomicU64,
}

impl Transcript {
    pub(super) fn new(memory: MemoryAgent) -> Transcript {
        Transcript { memory, window: Mutex::default(), drafts: AtomicU64::new(1) }
    }

    /// Makes an entry of a JSON object, without adding it.
    pub(super) fn draft(&self, mut fields: Value) -> Result<Entry, AgentError> {
        if !fields.is_object() {
            return Err(AgentError::failed("an entry must be a JSON object"));
        }
        // Pi's own ids are hexadecimal, so these cannot clash with a recording's.
        fields["id"] = format!("run{:05}", self.drafts.fetch_add(1, Relaxed)).into();
        fields["parentId"] = Value::Null;
        fields["timestamp"] = format!("{:.3}", Timestamp::now()).into();
        entry_of(&fields)
    }

    /// As [`Transcript::draft`], for a message.
    pub(super) fn draft_message(&self, mut message: Value) -> Result<Entry, AgentError> {
        message["timestamp"] = Timestamp::now().as_millisecond().into();
        self.draft(json!({"type": "message", "message": message}))
    }

    pub(super) fn append(&self, entry: &Entry) -> Result<Entry, AgentError> {
        let mut window = self.window.lock();
        let entry = self.memory.append(entry)?;
        if entry.kind() == "compaction" {
            *window = None;
        } else if let Some(window) = &mut *window {
            window.push(entry.clone());
        }
        Ok(entry)
    }

    /// To be called when the branch has changed in some other way than by [`Transcript::append`].
    pub(super) fn branch_changed(&self) {
        *self.window.lock() = None;
    }

    pub(super) async fn branch(&self) -> Result<Vec<Entry>, AgentError> {
        self.memory.entries(Selection::Branch).await
    }

    /// The messages that the model would be sent.
    pub(super) async fn context(&self) -> Result<Vec<Value>, AgentError> {
        if let Some(window) = &*self.window.lock() {
            return Ok(context::messages(window));
        }
        let branch = self.branch().await?;
        Ok(context::messages(self.window.lock().insert(context::window(&branch).to_vec())))
    }
}

/// `entry` under the same id, with these fields of its message changed. Null removes one.
pub(super) fn amended(entry: &Entry, changes: Value) -> Result<Entry, AgentError> {
    let mut fields = context::fields(entry);
    let message = if entry.kind() == "message" { &mut fields["message"] } else { &mut fields };
    if let (Value::Object(message), Value::Object(mut changes)) = (message, changes) {
        changes
            .retain(|name, _| !["type", "id", "parentId", "role", "timestamp"].contains(&&**name));
        message.extend(changes);
        message.retain(|name, value| !value.is_null() || name == "parentId");
    }
    entry_of(&fields)
}

fn entry_of(fields: &Value) -> Result<Entry, AgentError> {
    to_raw_value(fields).and_then(Entry::new).map_err(AgentError::failed)
}
