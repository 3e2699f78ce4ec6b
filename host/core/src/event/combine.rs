//! One sending of one event: the payload as it stands, and the result so far. There is no I/O here.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{BEFORE_RENAME, Combine, EventKind, Field, Shape, TOOL_RESULT, secrets};
use crate::capability::Capability;
use crate::error::Error;
use crate::json;
use crate::limits::{Limit, Limits};
use crate::refusal::Refusal;
use crate::text::bounded;

type Fields = Map<String, Value>;

/// Whether later handlers get the event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    Stop,
}

/// The extension whose result is being taken.
pub(crate) trait Author {
    fn name(&self) -> &str;
    fn limits(&self) -> &Limits;
    fn has(&self, capability: Capability) -> bool;
    fn require(&self, capability: Capability) -> Result<(), Refusal>;
}

pub(crate) struct Round<'a> {
    kind: &'a EventKind,
    /// Serialised once, and again only after a handler has changed it.
    text: Option<Arc<str>>,
    /// Parsed only once a result has to be compared with it.
    fields: Option<Fields>,
    /// Headers that handlers may neither see nor change.
    credentials: Fields,
    result: Fields,
    /// The last extension to add to a list in the result, and the memory that it has added.
    gathered: (String, usize),
    /// How many times the payload has changed.
    pub(crate) version: u32,
}

impl<'a> Round<'a> {
    pub(crate) fn new(
        kind: &'a EventKind,
        payload: &(impl Serialize + ?Sized),
    ) -> Result<Round<'a>, Error> {
        let text = kind.payload(payload)?;
        kind.check_payload(&text)?;
        let (credentials, result) = (Fields::new(), Fields::new());
        let (text, gathered) = (Some(text.into()), Default::default());
        let mut round =
            Round { kind, text, fields: None, credentials, result, gathered, version: 0 };
        round.hide_secrets().map_err(|refusal| kind.invalid_payload(refusal))?;
        Ok(round)
    }

    fn hide_secrets(&mut self) -> Result<(), Refusal> {
        match self.kind.name() {
            "model_select" => self.edit()?.values_mut().for_each(secrets::scrub),
            "before_provider_headers" | "after_provider_response" => {
                if let Some(Value::Object(headers)) = self.edit()?.get_mut("headers") {
                    self.credentials = secrets::take_credentials(headers);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn payload(&mut self) -> Arc<str> {
        let fields = &self.fields;
        Arc::clone(
            self.text
                .get_or_insert_with(|| serde_json::to_string(fields).unwrap_or_default().into()),
        )
    }

    fn fields(&mut self) -> Result<&mut Fields, Refusal> {
        let fields = match self.fields.take() {
            Some(fields) => fields,
            None => serde_json::from_str(self.text.as_deref().unwrap_or_default())
                .map_err(|error| Refusal::invalid(format!("cannot be edited: {error}")))?,
        };
        Ok(self.fields.insert(fields))
    }

    fn edit(&mut self) -> Result<&mut Fields, Refusal> {
        self.fields()?;
        self.text = None;
        self.version += 1;
        self.fields()
    }

    /// Changes a field both for later handlers and in the result.
    pub(crate) fn set(&mut self, name: &str, value: Value) -> Result<(), Refusal> {
        self.edit()?.insert(name.to_owned(), value.clone());
        self.result.insert(name.to_owned(), value);
        Ok(())
    }

    /// The changes in one handler's result, if its author may make them all. With `verdict_only`, a
    /// rewrite is ignored.
    pub(crate) fn judge(
        &mut self,
        text: &str,
        author: &dyn Author,
        verdict_only: bool,
    ) -> Result<Fields, Refusal> {
        let mut answer =
            match (self.kind.combine, json::parse(text, author.limits(), "its result")?) {
                (Combine::Notify, _) | (_, Value::Null) => return Ok(Fields::new()),
                (Combine::Replace, payload) => Fields::from_iter([("payload".to_owned(), payload)]),
                (_, Value::Object(answer)) => answer,
                _ => return Err(Refusal::invalid("its result must be a JSON object")),
            };
        if verdict_only {
            answer.remove("input");
        }
        let changes = self.check(answer, author)?;
        if self.kind.combine == Combine::Collect
            || (self.kind.name == "before_agent_start" && changes.contains_key("message"))
        {
            self.count_gathered(text, author)?;
        }
        Ok(changes)
    }

    /// An extension may have a thousand handlers, and what each adds to a list stays until the end.
    fn count_gathered(&mut self, text: &str, author: &dyn Author) -> Result<(), Refusal> {
        let earlier = if self.gathered.0 == author.name() { self.gathered.1 } else { 0 };
        let size = earlier + text.len() + json::overhead(text);
        if size > author.limits().count(Limit::ValueSize) {
            let what = "its handlers' results are too large together";
            return Err(Refusal::limit(author.limits(), Limit::ValueSize, what));
        }
        self.gathered = (author.name().to_owned(), size);
        Ok(())
    }

    /// Whether what [`Round::judge`] gave would end the event.
    pub(crate) fn flow(&self, changes: &Fields) -> Flow {
        let is_answer = self.kind.combine == Combine::FirstAnswer && !changes.is_empty();
        let is_handled = self.kind.name == "input"
            && changes.get("action").is_some_and(|action| action == "handled");
        if is_veto(changes) || is_answer || is_handled { Flow::Stop } else { Flow::Continue }
    }

    /// Takes what [`Round::judge`] gave.
    pub(crate) fn accept(&mut self, changes: Fields) -> Result<(), Refusal> {
        match self.kind.combine {
            _ if changes.is_empty() => {}
            Combine::FirstAnswer | Combine::FirstCancel => self.result = changes,
            Combine::Collect => {
                for (name, items) in changes {
                    self.collect(name, items);
                }
            }
            _ => self.chain(changes)?,
        }
        Ok(())
    }

    fn collect(&mut self, name: String, items: Value) {
        if let Value::Array(all) = self.result.entry(name).or_insert_with(|| json!([])) {
            match items {
                Value::Array(items) => all.extend(items),
                item => all.push(item),
            }
        }
    }

    fn chain(&mut self, mut changes: Fields) -> Result<(), Refusal> {
        let stops = is_veto(&changes);
        if self.kind.name == TOOL_RESULT
            && changes.contains_key("content")
            && !changes.contains_key("structuredContent")
        {
            // It would still hold what the new content was meant to replace.
            self.edit()?.remove("structuredContent");
            self.result.remove("structuredContent");
        }
        if self.kind.name == "before_agent_start"
            && let Some(message) = changes.remove("message")
        {
            self.collect("messages".to_owned(), message);
        }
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

    /// Keeps the declared fields that change something, if their author may change them.
    fn check(&mut self, mut answer: Fields, author: &dyn Author) -> Result<Fields, Refusal> {
        let kind = self.kind;
        if kind.name == "input" && answer.get("action").is_none_or(|action| action == "continue") {
            return Ok(Fields::new());
        }
        let mut changes = Fields::new();
        for field in &kind.fields {
            let Some(mut value) = answer.remove(&*field.name).filter(|value| !value.is_null())
            else {
                continue;
            };
            check_shape(field, &value)?;
            let is_verdict = ["cancel", "block", "reason", "terminate"].contains(&&*field.name);
            // A filter that returns content and structured content means both, changed or not.
            let is_restated = field.name == "structuredContent" && changes.contains_key("content");
            let is_unchanged = match kind.combine {
                _ if is_verdict => value == false,
                Combine::Collect => value == json!([]),
                Combine::FirstAnswer | Combine::FirstCancel => false,
                _ => !is_restated && self.fields()?.get(&*field.name) == Some(&value),
            };
            if !is_unchanged {
                self.check_value(field, &mut value, author)?;
                changes.insert(field.name.clone().into_owned(), value);
            }
        }
        Ok(changes)
    }

    /// The rules that depend on a field's value as well as its name.
    fn check_value(
        &mut self,
        field: &Field,
        value: &mut Value,
        author: &dyn Author,
    ) -> Result<(), Refusal> {
        let event = self.kind.name();
        if matches!((event, &*field.name), ("turn_end" | "agent_before_settle", "entries"))
            && items(value).all(|entry| entry["type"] == "custom")
            && self.only_adds(value)?
        {
            return author.require(if author.has(field.needs) {
                field.needs
            } else {
                Capability::SessionWrite
            });
        }
        author.require(field.needs)?;
        match (event, &*field.name) {
            (_, "reason") => {
                *value = bounded(
                    value.as_str().unwrap_or_default(),
                    author.limits().count(Limit::TextSize),
                )
                .into()
            }
            ("input", "action") if value != "transform" && value != "handled" => {
                return Err(Refusal::invalid(
                    "its `action` must be `continue`, `transform` or `handled`",
                ));
            }
            ("message_end", "message") => {
                let old = self.fields()?.get("message").unwrap_or(&Value::Null);
                if old["role"] != value["role"] {
                    return Err(Refusal::invalid("its `message` must keep the same role"));
                }
                let calls = |message: &Value| {
                    items(&message["content"])
                        .filter(|part| part["type"] == "toolCall")
                        .cloned()
                        .collect::<Vec<_>>()
                };
                if calls(old) != calls(value) {
                    author.require(Capability::ToolsControl)?;
                }
            }
            ("before_agent_start", "systemPromptOptions") => {
                let old = self.fields()?.get("systemPromptOptions").unwrap_or(&Value::Null);
                if old["selectedTools"] != value["selectedTools"] {
                    author.require(Capability::ToolsControl)?;
                }
            }
            ("before_provider_headers", "headers") => check_headers(value)?,
            ("user_bash", "operations") => {
                *value = json!({"extension": author.name(), "id": value["id"]})
            }
            ("user_bash", "result") if !value["output"].is_string() => {
                return Err(Refusal::invalid("its `result` must have a string `output`"));
            }
            (BEFORE_RENAME, "update") if !value["name"].is_string() && !value["name"].is_null() => {
                return Err(Refusal::invalid("its `update.name` must be a string"));
            }
            _ => {}
        }
        Ok(())
    }

    fn only_adds(&mut self, entries: &Value) -> Result<bool, Refusal> {
        let old = self.fields()?.get("entries").unwrap_or(&Value::Null);
        // In order, which also keeps this linear when both lists are a guest's.
        let mut rest = items(entries);
        Ok(items(old).all(|kept| rest.any(|entry| entry == kept)))
    }

    pub(crate) fn finish(mut self) -> Option<Value> {
        if self.result.is_empty() {
            return None;
        }
        let restate = |round: &mut Round<'_>, names: &[&str]| {
            for name in names {
                if let Some(value) = round.fields().ok().and_then(|fields| fields.remove(*name)) {
                    round.result.insert((*name).to_owned(), value);
                }
            }
        };
        match self.kind.name() {
            _ if self.kind.combine == Combine::Replace => return self.result.remove("payload"),
            // The whole result, so that a dropped `structuredContent` can be told from a kept one.
            TOOL_RESULT => {
                restate(&mut self, &["content", "details", "structuredContent", "isError", "usage"])
            }
            "input" => restate(&mut self, &["text", "images"]),
            "before_provider_headers" => {
                if let Some(Value::Object(headers)) = self.result.get_mut("headers") {
                    headers.append(&mut self.credentials);
                }
            }
            _ => {}
        }
        Some(Value::Object(self.result))
    }
}

impl EventKind {
    /// Serialises a payload, and gives it a `type` unless it starts with one.
    pub(crate) fn payload(&self, payload: &(impl Serialize + ?Sized)) -> Result<String, Error> {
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

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn check_shape(field: &Field, value: &Value) -> Result<(), Refusal> {
    let wanted = match field.shape {
        Shape::Boolean if !value.is_boolean() => "true or false",
        Shape::Text if !value.is_string() => "a string",
        Shape::Array if !value.is_array() => "an array",
        Shape::Object if !value.is_object() => "an object",
        _ => return Ok(()),
    };
    Err(Refusal::invalid(format!("the `{}` of its result must be {wanted}", field.name)))
}

fn check_headers(headers: &Value) -> Result<(), Refusal> {
    for (name, value) in headers.as_object().into_iter().flatten() {
        let is_text =
            value.is_null() || value.as_str().is_some_and(|text| !text.contains(char::is_control));
        if hyper::header::HeaderName::from_bytes(name.as_bytes()).is_err() || !is_text {
            return Err(Refusal::invalid(format!(
                "`{name}` is not a valid header with a value of one line"
            )));
        }
        if secrets::is_credential(name) || name.eq_ignore_ascii_case("host") {
            return Err(Refusal::Unsupported(format!("the header `{name}` stays with the agent")));
        }
    }
    Ok(())
}
