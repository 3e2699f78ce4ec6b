//! One sending of one event: the payload as it stands, and the result so far. There is no I/O here.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::check::{Mismatch, check_fields};
use super::{BEFORE_AGENT_START, Combine, EventKind, TOOL_RESULT, secrets};
use crate::capability::printable;
use crate::error::Error;
use crate::refusal::Refusal;

pub(super) type Fields = Map<String, Value>;

/// What a compaction or a move in the tree will summarise. Edits of it add up, unlike the results.
pub(super) const PREPARATION: &str = "preparation";
/// Marks a `tool_result` answer that later handlers see, and that counts only if some handler gives
/// one without the mark. Pi treats assignments to the event in this way.
pub(super) const PROVISIONAL: &str = "provisional";

/// Whether later handlers get the event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Stop,
}

pub struct Round<'a> {
    pub(super) kind: &'a EventKind,
    /// Serialised once, and again only after a handler has changed it.
    text: Option<Arc<str>>,
    /// Parsed only once a result has to be compared with it.
    fields: Option<Fields>,
    /// Headers that handlers may neither see nor change.
    credentials: Fields,
    pub(super) result: Fields,
    /// The last extension to add to a list in the result, and the memory that it has added.
    pub(super) gathered: (String, usize),
    /// Whether the payload has changes that do not count yet.
    pub(super) is_provisional: bool,
    /// How many times the payload has changed.
    pub version: u32,
}

impl<'a> Round<'a> {
    pub fn new(
        kind: &'a EventKind,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<Round<'a>, Error> {
        let mut round = Round {
            kind,
            text: Some(kind.payload(payload)?.into()),
            fields: None,
            credentials: Fields::new(),
            result: Fields::new(),
            gathered: Default::default(),
            is_provisional: false,
            version: 0,
        };
        round.hide_secrets().map_err(|refusal| kind.invalid_payload(refusal))?;
        Ok(round)
    }

    /// Refuses a payload that does not fit the event's schema, and names the field.
    pub fn check_payload(&mut self) -> Result<(), Error> {
        check_fields(&self.kind.payload_fields, &self.payload()).map_err(
            |Mismatch { path, wanted }| {
                self.kind
                    .invalid_payload(format!("must have {wanted} as its `{}`", printable(&path)))
            },
        )
    }

    fn hide_secrets(&mut self) -> Result<(), Refusal> {
        match self.kind.name() {
            "model_select" => {
                for value in self.edit()?.values_mut() {
                    secrets::scrub(value);
                }
            }
            "before_provider_headers" | "after_provider_response" => {
                if let Some(Value::Object(headers)) = self.edit()?.get_mut("headers") {
                    self.credentials = secrets::take_credentials(headers);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn payload(&mut self) -> Arc<str> {
        let fields = &self.fields;
        Arc::clone(
            self.text
                .get_or_insert_with(|| serde_json::to_string(fields).unwrap_or_default().into()),
        )
    }

    pub(super) fn fields(&mut self) -> Result<&mut Fields, Refusal> {
        let fields = match self.fields.take() {
            Some(fields) => fields,
            None => serde_json::from_str(self.text.as_deref().unwrap_or_default())
                .map_err(|error| Refusal::invalid(format!("cannot be edited: {error}")))?,
        };
        Ok(self.fields.insert(fields))
    }

    pub(super) fn edit(&mut self) -> Result<&mut Fields, Refusal> {
        self.fields()?;
        self.text = None;
        self.version += 1;
        self.fields()
    }

    /// Changes a field both for later handlers and in the result.
    pub fn set(&mut self, name: &str, value: Value) -> Result<(), Refusal> {
        self.edit()?.insert(name.to_owned(), value.clone());
        self.result.insert(name.to_owned(), value);
        Ok(())
    }

    /// Whether what [`Round::judge`] gave would end the event.
    pub fn flow(&self, changes: &Fields) -> Flow {
        let is_answer = self.kind.combine == Combine::FirstAnswer && !changes.is_empty();
        let is_handled = self.kind.name == "input"
            && changes.get("action").is_some_and(|action| action == "handled");
        if is_veto(changes) || is_answer || is_handled { Flow::Stop } else { Flow::Continue }
    }

    /// Takes what [`Round::judge`] gave.
    pub fn accept(&mut self, changes: Fields) -> Result<(), Refusal> {
        match self.kind.combine {
            _ if changes.is_empty() => {}
            Combine::FirstAnswer => self.result = changes,
            Combine::FirstCancel => self.replace_result(changes)?,
            Combine::Collect => {
                for (name, items) in changes {
                    self.collect(name, items);
                }
            }
            _ if self.kind.name == BEFORE_AGENT_START => self.chain_start(changes)?,
            _ if self.kind.name == TOOL_RESULT => self.chain_tool_result(changes)?,
            // Each handler is shown the agent's own choice.
            _ if self.kind.name == "cache_warming_decision" => self.result = changes,
            _ => self.chain(changes)?,
        }
        Ok(())
    }

    pub(super) fn collect(&mut self, name: String, items: Value) {
        if let Value::Array(all) = self.result.entry(name).or_insert_with(|| json!([])) {
            match items {
                Value::Array(items) => all.extend(items),
                item => all.push(item),
            }
        }
    }

    fn replace_result(&mut self, mut changes: Fields) -> Result<(), Refusal> {
        let is_prepared = self.kind.is_prepared();
        if is_prepared && let Some(preparation) = changes.remove(PREPARATION) {
            self.set(PREPARATION, preparation)?;
        }
        if !changes.is_empty() {
            changes.retain(|name, value| name != "cancel" || *value != false);
            self.result.retain(|name, _| is_prepared && name == PREPARATION);
            self.result.append(&mut changes);
        }
        Ok(())
    }

    fn chain_tool_result(&mut self, mut changes: Fields) -> Result<(), Refusal> {
        self.is_provisional = changes.remove(PROVISIONAL).is_some() && self.result.is_empty();
        // Without its own, new content takes away the structured content, which would still hold
        // what it was meant to replace.
        let drops_structure = match changes.get("structuredContent") {
            Some(structure) => structure.is_null(),
            None => changes.contains_key("content"),
        };
        self.chain(changes)?;
        if drops_structure {
            self.edit()?.remove("structuredContent");
        }
        if self.is_provisional {
            self.result.clear();
        }
        Ok(())
    }

    fn chain(&mut self, changes: Fields) -> Result<(), Refusal> {
        let stops = is_veto(&changes);
        for (name, value) in changes {
            let is_verdict = self.kind.combine == Combine::Gate && name != "input";
            if is_verdict || name == "cancel" || (self.kind.name == "input" && name == "action") {
                if stops || name == "action" {
                    self.result.insert(name, value);
                }
            } else {
                self.set(&name, value)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Option<Value> {
        if self.result.is_empty() {
            return None;
        }
        match self.kind.name() {
            _ if self.kind.combine == Combine::Replace => return self.result.remove("payload"),
            // The whole result, so that a dropped `structuredContent` can be told from a kept one.
            TOOL_RESULT => {
                self.result.clear();
                self.restate_fields();
            }
            "input" => self.restate_fields(),
            "before_provider_headers" => {
                if let Some(Value::Object(headers)) = self.result.get_mut("headers") {
                    headers.append(&mut self.credentials);
                }
            }
            _ => {}
        }
        Some(Value::Object(self.result))
    }

    /// Puts in the result what the payload now has for each of the result's fields, changed or not.
    fn restate_fields(&mut self) {
        for (name, _) in self.kind.fields().filter(|(name, _)| *name != "action") {
            if let Some(value) = self.fields().ok().and_then(|fields| fields.remove(name)) {
                self.result.insert(name.to_owned(), value);
            }
        }
    }
}

impl EventKind {
    /// Whether its payload has a [`PREPARATION`] that handlers may edit.
    pub(super) fn is_prepared(&self) -> bool {
        matches!(self.name(), "session_before_compact" | "session_before_tree")
    }

    /// Serialises a payload, and gives it a `type` unless it starts with one.
    #[doc(hidden)]
    pub fn payload(&self, payload: &(impl Serialize + ?Sized)) -> Result<String, Error> {
        let mut text = serde_json::to_string(payload)
            .map_err(|error| self.invalid_payload(format!("cannot be JSON: {error}")))?;
        match text.as_str() {
            "null" | "{}" => text = format!(r#"{{"type":"{}"}}"#, self.name),
            object if object.starts_with(r#"{"type":"#) => {}
            object if object.starts_with('{') => {
                text.insert_str(1, &[r#""type":""#, &self.name, r#"","#].concat())
            }
            _ => return Err(self.invalid_payload("must be a JSON object")),
        }
        Ok(text)
    }

    pub(super) fn invalid_payload(&self, cause: impl std::fmt::Display) -> Error {
        Error::Invalid(format!("the payload of `{}` {cause}", self.name))
    }
}

fn is_veto(changes: &Fields) -> bool {
    ["cancel", "block"].iter().any(|name| changes.get(*name) == Some(&Value::Bool(true)))
}
