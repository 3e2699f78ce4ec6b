//! Reading the session's entries, and adding to them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::host::history::{self, Selection};
use crate::context::{parse, parse_optional, to_json};
use crate::{Context, Error, Message, Result};

open_enum! {
    /// What an [`Entry`] records.
    EntryKind {
        /// A message; see [`Entry::into_message`].
        Message = "message",
        /// An extension's data; see [`Entry::custom_data`].
        Custom = "custom",
        /// An extension's message to the model.
        CustomMessage = "custom_message",
        /// A compaction; see [`Entry::summary`].
        Compaction = "compaction",
        /// A branch that was left; see [`Entry::summary`].
        BranchSummary = "branch_summary",
        /// A change to what the model sees of an earlier entry.
        ContextEdit = "context_edit",
        /// A label on another entry.
        Label = "label",
        /// A change of the session's name.
        SessionInfo = "session_info",
        /// A change of model.
        ModelChange = "model_change",
        /// A change of thinking level.
        ThinkingLevelChange = "thinking_level_change",
        /// The cost of a model call outside the conversation.
        Usage = "usage",
    }
}

json_record! {
    /// One entry of the session's history, which is a tree.
    Entry
}

impl Entry {
    /// What it records.
    pub fn kind(&self) -> EntryKind {
        self.0["type"].as_str().unwrap_or_default().into()
    }

    /// Its id, which is empty until it has been stored.
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// The entry that it follows.
    pub fn parent_id(&self) -> Option<&str> {
        self.0["parentId"].as_str()
    }

    /// When it was written, in ISO 8601.
    pub fn timestamp(&self) -> Option<&str> {
        self.0["timestamp"].as_str()
    }

    /// The summary of a compaction or of a branch.
    pub fn summary(&self) -> Option<&str> {
        self.0["summary"].as_str()
    }

    /// The data, if [`Context::append_entry`] stored this entry under `custom_type`.
    pub fn custom_data(&self, custom_type: &str) -> Option<&Value> {
        (self.0["type"] == "custom" && self.0["customType"] == custom_type).then(|| &self.0["data"])
    }

    /// The message, if this is one.
    pub fn into_message(mut self) -> Option<Message> {
        let is_message = self.0["type"] == "message";
        self.0.get_mut("message").filter(|_| is_message).map(|message| message.take().into())
    }
}

/// History. Reading needs `session.read` and writing `session.write`.
impl Context {
    /// The entries from the root to the current leaf: the conversation as it now stands. They come
    /// whole, which fails past the limit `value-size`; [`Context::lazy_branch`] does not.
    pub fn branch(&self) -> Result<Vec<Entry>> {
        parse(history::get_entries(self.raw(), Selection::Branch))
    }

    /// Every entry of every branch, in the order written.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        parse(history::get_entries(self.raw(), Selection::All))
    }

    /// What [`Context::append_entry`] stored under `custom_type` on the current branch, oldest
    /// first. It reads no other entry, so it suits a history of any length.
    pub fn custom_entries<T: DeserializeOwned>(&self, custom_type: &str) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for entry in self.lazy_branch()? {
            if entry.get("customType").text()?.as_deref() == Some(custom_type)
                && entry.get("type").text()?.as_deref() == Some("custom")
            {
                let what = format_args!("reading a `{custom_type}` entry");
                found.push(entry.get("data").read().map_err(|error| error.context(what))?);
            }
        }
        Ok(found)
    }

    /// One entry.
    pub fn entry(&self, id: &str) -> Result<Option<Entry>> {
        parse_optional(history::get_entry(self.raw(), id))
    }

    /// The id of the entry that the next one will follow.
    pub fn leaf_id(&self) -> Result<Option<String>> {
        history::get_leaf_id(self.raw()).map_err(Error::refused)
    }

    /// The first line of the session file.
    pub fn header(&self) -> Result<Value> {
        parse(history::get_header(self.raw()))
    }

    /// The agent's system prompt. In `BeforeAgentStart`, the event has it with the edits so far.
    pub fn system_prompt(&self) -> Result<String> {
        history::get_system_prompt(self.raw()).map_err(Error::refused)
    }

    /// What the system prompt is built from.
    pub fn system_prompt_options(&self) -> Result<Value> {
        parse(history::get_system_prompt_options(self.raw()))
    }

    /// Stores data in the history, where it outlives the instance and follows forks. The model does
    /// not see it. Read it back with [`Context::custom_entries`].
    pub fn append_entry(&self, custom_type: &str, data: impl Serialize) -> Result {
        let data = to_json(&data)?;
        history::append_entry(self.raw(), custom_type, Some(&data)).map_err(Error::refused)
    }

    /// Records what a model call cost: `{kind, provider, model, usage, note}`.
    pub fn append_usage(&self, record: impl Serialize) -> Result {
        history::append_usage(self.raw(), &to_json(&record)?).map_err(Error::refused)
    }

    /// Labels an entry, or with `None` removes its label.
    pub fn set_label(&self, entry_id: &str, label: Option<&str>) -> Result {
        history::set_label(self.raw(), entry_id, label).map_err(Error::refused)
    }
}
