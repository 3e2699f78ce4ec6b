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
use crate::value::{Kind, SharedValue};

/// An answer that refers to earlier ones keeps all of their text. It may do so while they come to no more
/// than this many of the largest values.
const KEPT_ANSWERS: usize = 8;

/// The extension whose result is being taken.
pub trait Author {
    fn name(&self) -> &str;
    fn limits(&self) -> &Limits;
    fn has(&self, capability: Capability) -> bool;
    fn require(&self, capability: Capability) -> Result<(), Refusal>;
    /// The result with what it refers to, or none if it refers to nothing that its author was given.
    fn resolve(
        &self,
        result: &SharedValue,
        payload: &SharedValue,
    ) -> Result<Option<SharedValue>, Refusal>;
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
        let answer = match (self.kind.combine, json::parse(text, author.limits(), "its result")?) {
            (Combine::Notify, _) | (_, Value::Null) => return Ok(Fields::default()),
            (Combine::Replace, payload) => Value::from_iter([("payload", payload)]),
            (_, answer) => answer,
        };
        let mut answer = SharedValue::from(answer);
        let mut referred = 0;
        if let Some(resolved) = author.resolve(&answer, &self.payload())? {
            self.check_news(&resolved, author.limits())?;
            referred = resolved.size();
            answer = resolved;
        }
        if answer.kind() != Kind::Object {
            return Err(Refusal::invalid("its result must be a JSON object"));
        }
        let mut answer = Fields::from_iter(answer.members());
        if verdict_only {
            answer.shift_remove("input");
        }
        let changes = self.check(answer, author)?;
        if self.kind.combine == Combine::Collect
            || (self.kind.name == BEFORE_AGENT_START && changes.contains_key("message"))
        {
            self.count_gathered(referred + text.len() + json::overhead(text), author)?;
        }
        if !changes.is_empty() {
            self.answered += text.len();
            self.weight += text.len();
        }
        Ok(changes)
    }

    /// The limits on a value apply to what an answer has that the agent did not send.
    fn check_news(&self, answer: &SharedValue, limits: &Limits) -> Result<(), Refusal> {
        let largest = limits.count(Limit::ValueSize);
        if self.answered / KEPT_ANSWERS > largest {
            let what = "the results that it builds on are too large together";
            return Err(Refusal::limit(limits, Limit::ValueSize, what));
        }
        let what = "what its result changes";
        let too_large = || Refusal::limit(limits, Limit::ValueSize, format!("{what} is too large"));
        let news = answer.changes_from(&self.original, "", largest).ok_or_else(too_large)?;
        json::check_parsable(&news, limits, what)
    }

    /// An extension may have a thousand handlers, and what each adds to a list stays until the end.
    fn count_gathered(&mut self, size: usize, author: &dyn Author) -> Result<(), Refusal> {
        let earlier = if self.gathered.0 == author.name() { self.gathered.1 } else { 0 };
        let size = earlier.saturating_add(size);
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
        let goes_on = |action: &SharedValue| action.brief() == "continue";
        if kind.name == "input" && answer.get("action").is_none_or(goes_on) {
            return Ok(Fields::default());
        }
        let is_provisional = kind.name == TOOL_RESULT
            && answer.shift_remove(PROVISIONAL).is_some_and(|mark| mark.brief() == true);
        let has_content = answer.get("content").is_some_and(|content| content.kind() == Kind::List);
        let withdraws = kind.combine == Combine::FirstCancel
            && answer.get("cancel").is_some_and(|cancel| cancel.brief() == false);
        let mut changes = Fields::default();
        for field in &kind.result_fields {
            let Some(mut value) = answer.shift_remove(&*field.name) else { continue };
            let is_change = match (kind.name(), &*field.name, value.kind()) {
                // With content that is only handed back, it is no edit for one that may make none.
                (TOOL_RESULT, "structuredContent", Kind::Null) => {
                    self.fields().contains_key("structuredContent")
                        && (!has_content || author.has(field.needs))
                }
                (_, _, Kind::Null) => false,
                _ => {
                    if let Some(wanted) = field.kind.mismatch(&value) {
                        let rule = format!("the `{}` of its result must be {wanted}", field.name);
                        return Err(Refusal::invalid(rule));
                    }
                    self.is_change(field, &value, &changes, author)
                }
            };
            if is_change {
                self.check_value(field, &mut value, author)?;
                changes.insert((*field.name).into(), value);
            }
        }
        if kind.name == "user_bash" && changes.len() > 1 {
            return Err(Refusal::invalid("its result may have `result` or `operations`, not both"));
        }
        if withdraws && self.may_withdraw(author) {
            changes.insert("cancel".into(), json!(false).into());
        }
        if is_provisional && !changes.is_empty() {
            changes.insert(PROVISIONAL.into(), json!(true).into());
        }
        self.report_unknown(&answer, author);
        Ok(changes)
    }

    /// `changes` has the fields that come before this one.
    fn is_change(
        &mut self,
        field: &ResultField,
        value: &SharedValue,
        changes: &Fields,
        author: &dyn Author,
    ) -> bool {
        let kind = self.kind;
        match (kind.name(), &*field.name) {
            (_, "cancel" | "block" | "reason" | "terminate") => {
                value.kind() != Kind::Boolean || value.brief() == true
            }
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
                Combine::Collect => value.kind() != Kind::List || value.count() > 0,
                Combine::FirstAnswer => true,
                Combine::FirstCancel if !kind.is_prepared() || name != PREPARATION => true,
                _ => self.fields().get(name) != Some(value),
            },
        }
    }

    /// Whether there is a result so far, and the author could have given it.
    fn may_withdraw(&self, author: &dyn Author) -> bool {
        let mut given = self.kind.fields().filter(|(name, _)| self.result.contains_key(*name));
        !self.result.is_empty() && given.all(|(_, needs)| author.has(needs))
    }

    /// A handler may hand back its event, so the payload's own fields are no news.
    fn report_unknown(&mut self, rest: &Fields, author: &dyn Author) {
        let mut unknown = Vec::new();
        for (name, value) in rest {
            if !value.is_null() && !self.fields().contains_key(name) {
                unknown.push(format!("`{}`", printable(name)));
            }
        }
        if !unknown.is_empty() {
            let names = unknown.join(", ");
            author.report_ignored(&format!("a result of {} cannot set {names}", self.kind.name));
        }
    }

    /// The rules that depend on a field's value as well as its name.
    fn check_value(
        &mut self,
        field: &ResultField,
        value: &mut SharedValue,
        author: &dyn Author,
    ) -> Result<(), Refusal> {
        let event = self.kind.name();
        if matches!((event, &*field.name), ("turn_end" | "agent_before_settle", "entries"))
            && value.items().iter().all(|entry| entry.field("type").brief() == "custom")
            && self.only_adds(value)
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
                let longest = author.limits().count(Limit::TextSize);
                let reason = bounded(&value.to_string_value().unwrap_or_default(), longest);
                *value = Value::from(reason).into();
            }
            ("input", "action") if value.brief() != "transform" && value.brief() != "handled" => {
                return Err(Refusal::invalid(
                    "its `action` must be `continue`, `transform` or `handled`",
                ));
            }
            ("message_end", "message") => {
                let old = self.field("message");
                if old.field("role") != value.field("role") {
                    return Err(Refusal::invalid("its `message` must keep the same role"));
                }
                if tool_calls(&old) != tool_calls(value) {
                    author.require(Capability::ToolsControl)?;
                }
            }
            (BEFORE_AGENT_START, "triggerMessage") => {
                let old = self.field("message");
                if old.is_null() || old.field("role") != value.field("role") {
                    return Err(Refusal::invalid(
                        "its `triggerMessage` must replace the event's `message`, and keep its role",
                    ));
                }
            }
            (BEFORE_AGENT_START, "images") if self.field("images").kind() != Kind::List => {
                return Err(Refusal::invalid("its `images` can only replace those of the event"));
            }
            (BEFORE_AGENT_START, "systemPromptOptions") => {
                let old = self.field("systemPromptOptions");
                if old.field("selectedTools") != value.field("selectedTools") {
                    author.require(Capability::ToolsControl)?;
                }
            }
            ("before_provider_headers", "headers") => check_headers(value)?,
            ("user_bash", "operations") => {
                *value = json!({"extension": author.name(), "id": value.field("id").brief()}).into()
            }
            ("user_bash", "result") if value.field("output").kind() != Kind::String => {
                return Err(Refusal::invalid("its `result` must have a string `output`"));
            }
            (BEFORE_RENAME, "update")
                if !matches!(value.field("name").kind(), Kind::String | Kind::Null) =>
            {
                return Err(Refusal::invalid("its `update.name` must be a string"));
            }
            _ => {}
        }
        Ok(())
    }

    fn only_adds(&mut self, entries: &SharedValue) -> bool {
        // In order, which also keeps this linear when both lists are a guest's.
        let mut rest = entries.items().into_iter();
        self.field("entries").items().iter().all(|kept| rest.any(|entry| entry == *kept))
    }
}

fn tool_calls(message: &SharedValue) -> Vec<SharedValue> {
    let mut parts = message.field("content").items();
    parts.retain(|part| part.field("type").brief() == "toolCall");
    parts
}

fn check_headers(headers: &SharedValue) -> Result<(), Refusal> {
    for (name, value) in &headers.members() {
        let is_text = value.is_null()
            || value.to_string_value().is_some_and(|text| !text.contains(char::is_control));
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
