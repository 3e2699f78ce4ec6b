//! One sending of one event: the payload as it stands, and the result so far. There is no I/O here.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::check::{Mismatch, check_fields};
use super::{BEFORE_AGENT_START, Combine, EventKind, TOOL_RESULT, secrets};
use crate::capability::printable;
use crate::error::Error;
use crate::value::{Kind, SharedValue};

pub type Fields = IndexMap<Box<str>, SharedValue, foldhash::fast::RandomState>;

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
    /// The payload as the agent sent it.
    pub(super) original: SharedValue,
    /// The payload as it stands. It is put together again after a handler has changed it.
    payload: Option<SharedValue>,
    /// Taken apart only once a result has to be compared with it.
    fields: Option<Fields>,
    /// The memory that this event has brought, as far as that has been asked for.
    pub(super) weight: usize,
    /// The length of the answers that have changed something.
    pub(super) answered: usize,
    /// Headers that handlers may neither see nor change.
    credentials: Map<String, Value>,
    pub(super) result: Fields,
    /// The last extension to add to a list in the result, and the memory that it has added.
    pub(super) gathered: (String, usize),
    /// Whether the payload has changes that do not count yet.
    pub(super) is_provisional: bool,
    /// How many times the payload has changed.
    pub version: u32,
}

impl<'a> Round<'a> {
    pub fn new(kind: &'a EventKind, payload: SharedValue) -> Result<Round<'a>, Error> {
        let mut round = Round {
            kind,
            original: payload.clone(),
            payload: Some(payload),
            fields: None,
            weight: 0,
            answered: 0,
            credentials: Map::new(),
            result: Fields::default(),
            gathered: Default::default(),
            is_provisional: false,
            version: 0,
        };
        let hidden = round.hide_secrets();
        hidden.map_err(|error| kind.invalid_payload(format!("cannot be read: {error}")))?;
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

    fn hide_secrets(&mut self) -> Result<(), serde_json::Error> {
        match self.kind.name() {
            "model_select" => {
                for value in self.edit().values_mut() {
                    *value = secrets::without_secrets(value.to_value()?).into();
                }
            }
            "before_provider_headers" | "after_provider_response" => {
                if let Value::Object(mut headers) = self.field("headers").to_value()? {
                    self.credentials = secrets::take_credentials(&mut headers);
                    self.edit().insert("headers".into(), Value::Object(headers).into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn payload(&mut self) -> SharedValue {
        let fields = self.fields.iter().flatten().map(|(name, value)| (&**name, value.clone()));
        self.payload.get_or_insert_with(|| SharedValue::object(fields)).clone()
    }

    /// About how much memory stays in use, beyond that of earlier events, if the payload is kept.
    pub fn weight(&mut self) -> usize {
        self.weight += self.payload().take_weight();
        self.weight
    }

    pub(super) fn fields(&mut self) -> &mut Fields {
        self.fields.get_or_insert_with(|| self.original.members().into_iter().collect())
    }

    /// A field of the payload as it stands, or null.
    pub(super) fn field(&mut self, name: &str) -> SharedValue {
        self.fields().get(name).cloned().unwrap_or_else(SharedValue::null)
    }

    pub(super) fn edit(&mut self) -> &mut Fields {
        self.payload = None;
        self.version += 1;
        self.fields()
    }

    /// Changes a field both for later handlers and in the result.
    pub fn set(&mut self, name: &str, value: SharedValue) {
        self.edit().insert(name.into(), value.clone());
        self.result.insert(name.into(), value);
    }

    /// Whether what [`Round::judge`] gave would end the event.
    pub fn flow(&self, changes: &Fields) -> Flow {
        let is_answer = self.kind.combine == Combine::FirstAnswer && !changes.is_empty();
        let is_handled = self.kind.name == "input"
            && changes.get("action").is_some_and(|action| action.brief() == "handled");
        if is_veto(changes) || is_answer || is_handled { Flow::Stop } else { Flow::Continue }
    }

    /// Takes what [`Round::judge`] gave.
    pub fn accept(&mut self, changes: Fields) {
        match self.kind.combine {
            _ if changes.is_empty() => {}
            Combine::FirstAnswer => self.result = changes,
            Combine::FirstCancel => self.replace_result(changes),
            Combine::Collect => {
                for (name, items) in changes {
                    self.collect(&name, items);
                }
            }
            _ if self.kind.name == BEFORE_AGENT_START => self.chain_start(changes),
            _ if self.kind.name == TOOL_RESULT => self.chain_tool_result(changes),
            // Each handler is shown the agent's own choice.
            _ if self.kind.name == "cache_warming_decision" => self.result = changes,
            _ => self.chain(changes),
        }
    }

    pub(super) fn collect(&mut self, name: &str, items: SharedValue) {
        let mut all = self.result.get(name).map(SharedValue::items).unwrap_or_default();
        match items.kind() {
            Kind::List => all.extend(items.items()),
            _ => all.push(items),
        }
        self.result.insert(name.into(), SharedValue::list(all));
    }

    fn replace_result(&mut self, mut changes: Fields) {
        let is_prepared = self.kind.is_prepared();
        if is_prepared && let Some(preparation) = changes.shift_remove(PREPARATION) {
            self.set(PREPARATION, preparation);
        }
        if !changes.is_empty() {
            changes.retain(|name, value| &**name != "cancel" || value.brief() != false);
            self.result.retain(|name, _| is_prepared && &**name == PREPARATION);
            self.result.append(&mut changes);
        }
    }

    fn chain_tool_result(&mut self, mut changes: Fields) {
        self.is_provisional = changes.shift_remove(PROVISIONAL).is_some() && self.result.is_empty();
        // Without its own, new content takes away the structured content, which would still hold
        // what it was meant to replace.
        let drops_structure = match changes.get("structuredContent") {
            Some(structure) => structure.is_null(),
            None => changes.contains_key("content"),
        };
        self.chain(changes);
        if drops_structure {
            self.edit().shift_remove("structuredContent");
        }
        if self.is_provisional {
            self.result.clear();
        }
    }

    fn chain(&mut self, changes: Fields) {
        let stops = is_veto(&changes);
        for (name, value) in changes {
            let is_verdict = self.kind.combine == Combine::Gate && &*name != "input";
            let is_action = &*name == "action";
            if is_verdict || &*name == "cancel" || (self.kind.name == "input" && is_action) {
                if stops || is_action {
                    self.result.insert(name, value);
                }
            } else {
                self.set(&name, value);
            }
        }
    }

    pub fn finish(mut self) -> Option<SharedValue> {
        if self.result.is_empty() {
            return None;
        }
        match self.kind.name() {
            _ if self.kind.combine == Combine::Replace => {
                return self.result.shift_remove("payload");
            }
            // The whole result, so that a dropped `structuredContent` can be told from a kept one.
            TOOL_RESULT => {
                self.result.clear();
                self.restate_fields();
            }
            "input" => self.restate_fields(),
            "before_provider_headers" => {
                if let Some(headers) = self.result.get_mut("headers") {
                    let credentials = SharedValue::from(json!(self.credentials)).members();
                    *headers = SharedValue::object([headers.members(), credentials].concat());
                }
            }
            _ => {}
        }
        Some(SharedValue::object(self.result))
    }

    /// Puts in the result what the payload now has for each of the result's fields, changed or not.
    fn restate_fields(&mut self) {
        for (name, _) in self.kind.fields().filter(|(name, _)| *name != "action") {
            if let Some(value) = self.fields().shift_remove(name) {
                self.result.insert(name.into(), value);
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
    pub fn payload(&self, payload: &(impl Serialize + ?Sized)) -> Result<SharedValue, Error> {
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
        Ok(SharedValue::of_text(text.trim_end().into()))
    }

    /// As [`EventKind::payload`], for one that is JSON already.
    #[doc(hidden)]
    pub fn shared_payload(&self, payload: &SharedValue) -> Result<SharedValue, Error> {
        if !matches!(payload.kind(), Kind::Object | Kind::Null) {
            return Err(self.invalid_payload("must be a JSON object"));
        }
        let mut members = payload.members();
        if members.iter().any(|(name, _)| &**name == "type") {
            return Ok(payload.clone());
        }
        members.insert(0, ("type".into(), json!(self.name).into()));
        Ok(SharedValue::object(members))
    }

    pub(super) fn invalid_payload(&self, cause: impl std::fmt::Display) -> Error {
        Error::Invalid(format!("the payload of `{}` {cause}", self.name))
    }
}

fn is_veto(changes: &Fields) -> bool {
    ["cancel", "block"]
        .iter()
        .any(|name| changes.get(*name).is_some_and(|flag| flag.brief() == true))
}
