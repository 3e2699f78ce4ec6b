//! An agent that keeps everything in memory and has no model.

use std::collections::HashMap;

use carrel_contract::error::AgentError;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::types::{Entry, FlagValue, ForkPosition, Replacement, Selection, SessionInfo};

/// The version of Pi's session format that entries follow.
const SESSION_FORMAT: u32 = 3;

/// An [`Agent`](super::Agent) that keeps history, name and flags in memory. A session that it
/// leaves by new, fork or switch can be switched back to by its id.
#[derive(Debug, Default)]
pub struct MemoryAgent(Mutex<State>);

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) flags: HashMap<String, FlagValue>,
    pub(super) name: Option<String>,
    pub(super) system_prompt: String,
    pub(super) tools: Vec<Value>,
    pub(super) active_tools: Option<Vec<String>>,
    pub(super) model: Option<Value>,
    pub(super) models: Vec<Value>,
    pub(super) thinking_level: Option<String>,
    info: SessionInfo,
    history: History,
    stored: HashMap<String, History>,
}

#[derive(Debug, Default)]
struct History {
    /// A parent always comes before its children.
    entries: Vec<Entry>,
    leaf: Option<Entry>,
    started: Option<Timestamp>,
}

impl History {
    fn of(entries: Vec<Entry>) -> History {
        History { leaf: entries.last().cloned(), entries, started: None }
    }

    fn find(&self, id: &str) -> Result<&Entry, AgentError> {
        let found = self.entries.iter().rfind(|entry| entry.id() == id);
        found.ok_or_else(|| AgentError::failed(format!("the session has no entry `{id}`")))
    }

    fn path_to<'a>(&'a self, mut wanted: Option<&'a str>) -> Vec<Entry> {
        let mut path = Vec::new();
        for entry in self.entries.iter().rev() {
            if wanted == Some(entry.id()) {
                wanted = entry.parent_id();
                path.push(entry.clone());
            }
        }
        path.reverse();
        path
    }

    fn leaf_id(&self) -> Option<&str> {
        self.leaf.as_ref().map(Entry::id)
    }

    fn push(&mut self, entry: Entry) -> Entry {
        self.leaf = Some(entry.clone());
        self.entries.push(entry.clone());
        entry
    }

    fn name(&self) -> Option<String> {
        let entry = self.entries.iter().rfind(|entry| entry.kind() == "session_info")?;
        let entry = entry.shared().to_value().ok()?;
        entry["name"].as_str().filter(|name| !name.is_empty()).map(str::to_owned)
    }
}

impl State {
    /// The id is made on first use, since most short sessions never ask for it.
    fn id(&mut self) -> &str {
        if self.info.id.is_empty() {
            self.info.id = Uuid::now_v7().to_string();
        }
        &self.info.id
    }

    fn open(&mut self, history: History) -> History {
        self.name = history.name();
        std::mem::replace(&mut self.history, history)
    }
}

impl MemoryAgent {
    /// An agent with an empty session and no user.
    pub fn new() -> MemoryAgent {
        MemoryAgent::default()
    }

    /// Sets the session's id, file and mode. An empty id is replaced by a new one.
    #[must_use]
    pub fn with_info(self, info: SessionInfo) -> MemoryAgent {
        self.state().info = info;
        self
    }

    /// Gives a flag a value.
    #[must_use]
    pub fn with_flag(self, name: impl Into<String>, value: FlagValue) -> MemoryAgent {
        self.state().flags.insert(name.into(), value);
        self
    }

    /// Starts from a stored history, whose last entry is the leaf.
    #[must_use]
    pub fn with_entries(self, entries: Vec<Entry>) -> MemoryAgent {
        self.state().open(History::of(entries));
        self
    }

    /// Adds a session that can be switched to by `id`.
    #[must_use]
    pub fn with_stored_session(self, id: impl Into<String>, entries: Vec<Entry>) -> MemoryAgent {
        self.state().stored.insert(id.into(), History::of(entries));
        self
    }

    /// Declares the agent's own tools, each `{name, description, parameters}`.
    #[must_use]
    pub fn with_tools(self, tools: Vec<Value>) -> MemoryAgent {
        self.state().tools = tools;
        self
    }

    /// Declares model records, each with `provider` and `id`. The first is the current one.
    #[must_use]
    pub fn with_models(self, models: Vec<Value>) -> MemoryAgent {
        self.state().model = models.first().cloned();
        self.state().models = models;
        self
    }

    /// Sets the system prompt.
    pub fn set_system_prompt(&self, prompt: impl Into<String>) {
        self.state().system_prompt = prompt.into();
    }

    /// Adds a new entry at the leaf, giving it an `id`, `parentId` and `timestamp`.
    pub fn record(&self, entry: Value) -> Result<Entry, AgentError> {
        let Value::Object(mut fields) = entry else {
            return Err(AgentError::failed("an entry must be a JSON object"));
        };
        let history = &mut self.state().history;
        if fields.get("type").is_some_and(|kind| kind == "label") {
            history.find(fields.get("targetId").and_then(Value::as_str).unwrap_or_default())?;
        }
        // The low half of a random UUID has 62 random bits, so ids need no check for clashes.
        fields.insert("id".to_owned(), format!("{:016x}", Uuid::new_v4().as_u64_pair().1).into());
        fields.insert("parentId".to_owned(), history.leaf_id().into());
        fields.insert("timestamp".to_owned(), format!("{:.3}", Timestamp::now()).into());
        let entry = serde_json::value::to_raw_value(&fields).and_then(Entry::new);
        Ok(history.push(entry.map_err(AgentError::failed)?))
    }

    /// Adds an existing entry at the leaf. It stays shared unless its `parentId` has to change.
    pub fn append(&self, entry: &Entry) -> Result<Entry, AgentError> {
        let history = &mut self.state().history;
        let entry = match history.leaf_id() {
            leaf if leaf == entry.parent_id() => entry.clone(),
            leaf => entry.with_parent(leaf).map_err(AgentError::failed)?,
        };
        Ok(history.push(entry))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub(super) fn session_info(&self) -> SessionInfo {
        let mut state = self.state();
        state.id();
        state.info.clone()
    }

    pub(super) fn session_header(&self) -> Value {
        let mut state = self.state();
        let started = format!("{:.3}", state.history.started.get_or_insert_with(Timestamp::now));
        json!({"type": "session", "version": SESSION_FORMAT, "id": state.id(), "timestamp": started})
    }

    pub(super) fn store_name(&self, name: Option<String>) {
        let entry = json!({"type": "session_info", "name": name.as_deref().unwrap_or_default()});
        self.state().name = name;
        // An object with a type is always a valid entry.
        drop(self.record(entry));
    }

    pub(super) fn select(&self, selection: Selection) -> Vec<Entry> {
        let history = &self.state().history;
        match selection {
            Selection::All => history.entries.clone(),
            Selection::Branch => history.path_to(history.leaf_id()),
        }
    }

    pub(super) fn leaf(&self) -> Option<String> {
        self.state().history.leaf_id().map(str::to_owned)
    }

    pub(super) fn choose_model(&self, provider: &str, id: &str) -> bool {
        let mut state = self.state();
        let found =
            state.models.iter().find(|model| model["provider"] == provider && model["id"] == id);
        let Some(model) = found.cloned() else { return false };
        state.model = Some(model);
        true
    }

    pub(super) fn check(&self, replacement: &Replacement) -> Result<(), AgentError> {
        let state = self.state();
        match replacement {
            Replacement::Fork { entry_id: Some(id), .. } => state.history.find(id).map(drop),
            Replacement::Switch { target } if !state.stored.contains_key(target) => Err(
                AgentError::failed(format!("there is no stored session `{target}` to switch to")),
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn apply(&self, replacement: &Replacement) {
        let mut state = self.state();
        let history = &state.history;
        let (id, next) = match replacement {
            Replacement::Reload => return,
            Replacement::New { .. } => (String::new(), History::default()),
            Replacement::Fork { entry_id, position } => {
                let mut path = history.path_to(entry_id.as_deref().or(history.leaf_id()));
                if entry_id.is_some() && *position == ForkPosition::Before {
                    path.pop();
                }
                (String::new(), History::of(path))
            }
            Replacement::Switch { target } => {
                (target.clone(), state.stored.remove(target).unwrap_or_default())
            }
        };
        let left_id = state.id().to_owned();
        let left = state.open(next);
        state.stored.insert(left_id, left);
        (state.info.id, state.info.file) = (id, None);
    }

    /// With no model to count tokens or choose a cut, everything but the last entry is summarised.
    pub(super) fn preparation(&self) -> Value {
        let branch = self.select(Selection::Branch);
        let start = branch.iter().rposition(|entry| entry.kind() == "compaction").unwrap_or(0);
        let summarised = branch.get(start..branch.len().saturating_sub(1)).unwrap_or_default();
        let messages: Vec<Value> = summarised
            .iter()
            .filter(|entry| entry.kind() == "message")
            .filter_map(|entry| entry.shared().to_value().ok())
            .map(|mut entry| entry["message"].take())
            .collect();
        json!({
            "firstKeptEntryId": self.leaf().unwrap_or_default(),
            "messagesToSummarize": messages,
            "turnPrefixMessages": [],
            "isSplitTurn": false,
            "tokensBefore": 0,
        })
    }

    pub(super) fn summarise(&self, supplied: Option<Value>) -> Result<Entry, AgentError> {
        let mut entry = json!({
            "type": "compaction",
            "summary": "Earlier messages were dropped: this agent has no model to summarise them.",
            "firstKeptEntryId": self.leaf().unwrap_or_default(),
            "tokensBefore": 0,
            "fromHook": supplied.is_some(),
        });
        copy_fields(
            supplied,
            &["summary", "firstKeptEntryId", "tokensBefore", "details", "usage"],
            &mut entry,
        );
        self.record(entry)
    }

    pub(super) fn move_leaf(
        &self,
        target_id: &str,
        summary: Option<Value>,
    ) -> Result<(), AgentError> {
        let mut entry = json!({"type": "branch_summary", "fromId": self.leaf(), "fromHook": true});
        let target = self.state().history.find(target_id)?.clone();
        self.state().history.leaf = Some(target);
        if summary.is_some() {
            copy_fields(summary, &["summary", "details", "usage"], &mut entry);
            self.record(entry)?;
        }
        Ok(())
    }
}

fn copy_fields(source: Option<Value>, names: &[&str], entry: &mut Value) {
    let Some(Value::Object(source)) = source else { return };
    for (name, value) in source.into_iter().filter(|(name, _)| names.contains(&name.as_str())) {
        entry[name] = value;
    }
}
