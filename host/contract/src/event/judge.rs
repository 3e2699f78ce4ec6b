//! Which changes one handler's result makes, and whether its extension may make them.

use serde_json::{Value, json};

use super::combine::{Fields, PREPARATION, PROVISIONAL, Round};
use super::schema::ResultField;
use super::{BEFORE_AGENT_START, BEFORE_RENAME, Combine, TOOL_RESULT, secrets};
use crate::capability::{Capability, printable};
use crate::json;
use crate::limits::{Limit, Limits};
use crate::refusal::Refusal;
use crate::text::bounded;

/// The extension whose result is being taken.
pub trait Author {
    fn name(&self) -> &str;
    fn limits(&self) -> &Limits;
    fn has(&self, capability: Capability) -> bool;
    fn require(&self, capability: Capability) -> Result<(), Refusal>;
    /// Tells the user of a part of the result that has no effect.
    fn report_ignored(&self, message: &str);
}

impl Round<'_> {
    /// The changes in one handler's result, if its author may make them all. With `verdict_only`, a
    /// rewrite is ignored.
    pub fn judge(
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
            || (self.kind.name == BEFORE_AGENT_START && changes.contains_key("message"))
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

    /// Keeps the declared fields that change something, if their author may change them.
    fn check(&mut self, mut answer: Fields, author: &dyn Author) -> Result<Fields, Refusal> {
        let kind = self.kind;
        if kind.name == "input" && answer.get("action").is_none_or(|action| action == "continue") {
            return Ok(Fields::new());
        }
        let is_provisional = kind.name == TOOL_RESULT
            && answer.remove(PROVISIONAL).is_some_and(|provisional| provisional == true);
        let has_content = answer.get("content").is_some_and(Value::is_array);
        let withdraws = kind.combine == Combine::FirstCancel
            && answer.get("cancel").is_some_and(|cancel| cancel == false);
        let mut changes = Fields::new();
        for field in &kind.result_fields {
            let Some(mut value) = answer.remove(&*field.name) else { continue };
            let is_change = match (kind.name(), &*field.name, &value) {
                // With content that is only handed back, it is no edit for one that may make none.
                (TOOL_RESULT, "structuredContent", Value::Null) => {
                    self.fields()?.contains_key("structuredContent")
                        && (!has_content || author.has(field.needs))
                }
                (_, _, Value::Null) => false,
                _ => {
                    if let Some(wanted) = field.kind.mismatch(&value) {
                        let rule = format!("the `{}` of its result must be {wanted}", field.name);
                        return Err(Refusal::invalid(rule));
                    }
                    self.is_change(field, &value, &changes, author)?
                }
            };
            if is_change {
                self.check_value(field, &mut value, author)?;
                changes.insert(field.name.clone().into_owned(), value);
            }
        }
        if kind.name == "user_bash" && changes.len() > 1 {
            return Err(Refusal::invalid("its result may have `result` or `operations`, not both"));
        }
        if withdraws && self.may_withdraw(author) {
            changes.insert("cancel".to_owned(), false.into());
        }
        if is_provisional && !changes.is_empty() {
            changes.insert(PROVISIONAL.to_owned(), true.into());
        }
        self.report_unknown(&answer, author)?;
        Ok(changes)
    }

    /// `changes` has the fields that come before this one.
    fn is_change(
        &mut self,
        field: &ResultField,
        value: &Value,
        changes: &Fields,
        author: &dyn Author,
    ) -> Result<bool, Refusal> {
        let kind = self.kind;
        Ok(match (kind.name(), &*field.name) {
            (_, "cancel" | "block" | "reason" | "terminate") => value != false,
            // The payload's `message` is another: the one that starts the run.
            (BEFORE_AGENT_START, "message") => true,
            // A prompt that is returned stands, changed or not, whatever then happens to the options.
            (BEFORE_AGENT_START, "systemPrompt") if author.has(field.needs) => true,
            // A filter that returns content and structured content means both, changed or not.
            (TOOL_RESULT, "structuredContent") if changes.contains_key("content") => true,
            (TOOL_RESULT, _) if self.is_provisional && author.has(field.needs) => true,
            ("cache_warming_decision", name) if self.result.contains_key(name) => {
                self.result[name] != *value
            }
            (_, name) => match kind.combine {
                Combine::Collect => *value != json!([]),
                Combine::FirstAnswer => true,
                Combine::FirstCancel if !kind.is_prepared() || name != PREPARATION => true,
                _ => self.fields()?.get(name) != Some(value),
            },
        })
    }

    /// Whether there is a result so far, and the author could have given it.
    fn may_withdraw(&self, author: &dyn Author) -> bool {
        let mut given = self.kind.fields().filter(|(name, _)| self.result.contains_key(*name));
        !self.result.is_empty() && given.all(|(_, needs)| author.has(needs))
    }

    /// A handler may hand back its event, so the payload's own fields are no news.
    fn report_unknown(&mut self, rest: &Fields, author: &dyn Author) -> Result<(), Refusal> {
        let mut unknown = Vec::new();
        for (name, value) in rest {
            if !value.is_null() && !self.fields()?.contains_key(name) {
                unknown.push(format!("`{}`", printable(name)));
            }
        }
        if !unknown.is_empty() {
            let names = unknown.join(", ");
            author.report_ignored(&format!("a result of {} cannot set {names}", self.kind.name));
        }
        Ok(())
    }

    /// The rules that depend on a field's value as well as its name.
    fn check_value(
        &mut self,
        field: &ResultField,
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
            (BEFORE_AGENT_START, "triggerMessage") => {
                let old = self.fields()?.get("message").unwrap_or(&Value::Null);
                if old.is_null() || old["role"] != value["role"] {
                    return Err(Refusal::invalid(
                        "its `triggerMessage` must replace the event's `message`, and keep its role",
                    ));
                }
            }
            (BEFORE_AGENT_START, "images")
                if !self.fields()?.get("images").is_some_and(Value::is_array) =>
            {
                return Err(Refusal::invalid("its `images` can only replace those of the event"));
            }
            (BEFORE_AGENT_START, "systemPromptOptions") => {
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
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn check_headers(headers: &Value) -> Result<(), Refusal> {
    for (name, value) in headers.as_object().into_iter().flatten() {
        let is_text =
            value.is_null() || value.as_str().is_some_and(|text| !text.contains(char::is_control));
        if http::header::HeaderName::from_bytes(name.as_bytes()).is_err() || !is_text {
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
