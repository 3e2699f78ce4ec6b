//! Events: who may see each, and how the handlers' results combine.

mod check;
mod combine;
mod guard;
mod judge;
mod prompt;
pub mod schema;
mod secrets;
mod table;
mod types;

use std::borrow::Cow;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::combine::{Fields, Flow, Round};
pub use self::guard::ENVELOPE;
pub use self::judge::Author;
pub use self::prompt::RENDERED;
pub use self::schema::JsonType;
use self::schema::{Field, ResultField, Type};
pub use self::secrets::without_secrets;
pub use self::types::NAMED_TYPES;
use crate::capability::{Capability, Permissions};
use crate::error::Error;
use crate::report::Failure;
use crate::value::SharedValue;

pub const SESSION_START: &str = "session_start";
pub const SESSION_SHUTDOWN: &str = "session_shutdown";
pub const BEFORE_RENAME: &str = "session_before_metadata_change";
const BEFORE_AGENT_START: &str = "before_agent_start";
pub const TOOL_CALL: &str = "tool_call";
pub const TOOL_RESULT: &str = "tool_result";
pub const MESSAGE_END: &str = "message_end";
pub const BUS: &str = "bus";

/// Pi's events that no grant allows, and why.
pub const WITHHELD: &[(&str, &str)] = &[
    ("project_trust", "its answer would let a project's own code run outside the sandbox"),
    ("mcp_servers_change", "its payload holds the servers' credentials"),
];

/// How the results of an event's handlers become one. Handlers run one after another, in the
/// session's order of extensions and then in the order subscribed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Combine {
    /// Results are ignored.
    Notify,
    /// Each result's fields replace those of the payload for the next handler, and the outcome has
    /// the last value of each. `cancel: true` stops the chain.
    Chain,
    /// The first `cancel: true` stops the event; otherwise the last result stands, unmerged.
    FirstCancel,
    /// The first result stops the event.
    FirstAnswer,
    /// Each field's arrays are joined.
    Collect,
    /// Each result, whatever its shape, replaces the payload's `payload`.
    Replace,
    /// The first `block: true` stops the event. Extensions that may rewrite `input` go first, and a
    /// handler that approved arguments which then changed is asked again.
    Gate,
}

/// One row of the event table.
///
/// ```
/// use carrel_host::{Capability, Combine, EventKind, Host, JsonType};
///
/// let deploy = EventKind::new("before_deploy", Capability::SessionRead)
///     .required_payload_field("target", JsonType::String)
///     .combined_by(Combine::FirstCancel)
///     .typed_field("cancel", JsonType::Boolean, Capability::SessionControl);
/// let builder = Host::builder().event(deploy);
/// ```
#[derive(Clone, Debug)]
pub struct EventKind {
    name: Cow<'static, str>,
    needs: Vec<Capability>,
    combine: Combine,
    #[doc(hidden)]
    pub about: &'static str,
    #[doc(hidden)]
    pub payload_fields: Vec<Field>,
    /// In the order in which they are judged.
    #[doc(hidden)]
    pub result_fields: Vec<ResultField>,
    /// What the SDKs call the type of its result.
    #[doc(hidden)]
    pub result_name: Option<&'static str>,
    /// A failed handler of an extension with this capability stops the event.
    guarded_by: Option<Capability>,
    /// Only the host may send it, because a guarantee rests on when it is sent.
    reserved: bool,
}

impl EventKind {
    /// An event whose payload needs this capability, and whose results are ignored.
    pub fn new(name: impl Into<Cow<'static, str>>, needs: Capability) -> EventKind {
        EventKind {
            name: name.into(),
            needs: vec![needs],
            combine: Combine::Notify,
            about: "",
            payload_fields: Vec::new(),
            result_fields: Vec::new(),
            result_name: None,
            guarded_by: None,
            reserved: false,
        }
    }

    /// Declares a field that the payload may have. Sending another type in it is an error.
    #[must_use]
    pub fn payload_field(self, name: impl Into<Cow<'static, str>>, kind: JsonType) -> EventKind {
        self.add_payload_field(name.into(), kind, false)
    }

    /// As [`EventKind::payload_field`], for a field that must be there and not be `null`.
    #[must_use]
    pub fn required_payload_field(
        self,
        name: impl Into<Cow<'static, str>>,
        kind: JsonType,
    ) -> EventKind {
        self.add_payload_field(name.into(), kind, true)
    }

    /// Sets how results combine.
    #[must_use]
    pub fn combined_by(mut self, combine: Combine) -> EventKind {
        self.combine = combine;
        self
    }

    /// Declares a field of the result, and what it takes to set it. Others are reported, and ignored.
    #[must_use]
    pub fn field(self, name: impl Into<Cow<'static, str>>, needs: Capability) -> EventKind {
        self.typed_field(name, JsonType::Any, needs)
    }

    /// As [`EventKind::field`]. A result with another type in this field is refused.
    #[must_use]
    pub fn typed_field(
        mut self,
        name: impl Into<Cow<'static, str>>,
        kind: JsonType,
        needs: Capability,
    ) -> EventKind {
        let kind = Type::Json(kind);
        self.result_fields.push(ResultField { name: name.into(), kind, about: "", needs });
        self
    }

    /// Makes the event fail closed: when a handler of an extension with this capability fails, the
    /// event stops, and its result is `{"cancel": true, "reason": ...}`, with `"block": true` for a gate.
    /// The same goes for an extension that may set the field `cancel`.
    #[must_use]
    pub fn guarded_by(mut self, capability: Capability) -> EventKind {
        self.guarded_by = Some(capability);
        self
    }

    fn add_payload_field(
        mut self,
        name: Cow<'static, str>,
        kind: JsonType,
        is_required: bool,
    ) -> Self {
        self.payload_fields.push(Field { name, kind: Type::Json(kind), about: "", is_required });
        self
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The capabilities that it takes to see its payload.
    pub fn needs(&self) -> &[Capability] {
        &self.needs
    }

    /// How its results combine.
    pub fn combine(&self) -> Combine {
        self.combine
    }

    /// Each field of its result, with the capability that it takes to set it.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Capability)> {
        self.result_fields.iter().map(|field| (&*field.name, field.needs))
    }

    /// Whether only the host may send it.
    pub fn is_reserved(&self) -> bool {
        self.reserved
    }

    /// The capability that makes an extension's failure stop the event, if there is one.
    pub fn guard(&self) -> Option<Capability> {
        self.guarded_by
    }
}

/// What came of an event.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Outcome<Json = Value> {
    /// The handlers' results, combined into one. None if they changed nothing.
    pub result: Option<Json>,
    /// The handlers that failed. Each has also been reported to the agent, unless it was aborted.
    pub failures: Vec<Failure>,
    /// Why a guard could not decide, if one could not. What the event announced must then not go on,
    /// and `result` is a stand-in that holds nothing of the payload's content.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub stopped: Option<String>,
}

impl Default for Outcome {
    fn default() -> Outcome {
        Outcome::new(None, Vec::new(), None)
    }
}

impl<Json> Outcome<Json> {
    #[doc(hidden)]
    pub fn new(result: Option<Json>, failures: Vec<Failure>, stopped: Option<String>) -> Self {
        Outcome { result, failures, stopped }
    }
}

impl Outcome<SharedValue> {
    /// The same, with a parsed copy of its result.
    pub fn parsed(self) -> Result<Outcome, Error> {
        let result = self.result.map(|result| result.to_value()).transpose();
        let unreadable =
            |error| Error::Invalid(format!("the handlers' result cannot be parsed: {error}"));
        Ok(Outcome::new(result.map_err(unreadable)?, self.failures, self.stopped))
    }
}

impl Outcome {
    /// Whether the result is `cancel: true`.
    pub fn is_cancelled(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result["cancel"] == true)
    }

    #[doc(hidden)]
    pub fn take(&mut self, field: &str) -> Option<Value> {
        self.result.as_mut()?.get_mut(field).map(Value::take)
    }
}

/// An event's place in its host's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId(usize);

pub struct EventTable {
    rows: Vec<(EventKind, std::sync::Arc<str>)>,
    by_name: HashMap<Cow<'static, str>, EventId>,
}

/// A row, with its name in the form that a call takes.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub id: EventId,
    pub kind: &'a EventKind,
    pub name: &'a std::sync::Arc<str>,
}

impl EventTable {
    pub fn new(added: Vec<EventKind>) -> Result<EventTable, Error> {
        let mut table = EventTable { rows: Vec::new(), by_name: HashMap::new() };
        for kind in table::rows().into_iter().chain(added) {
            let is_plain =
                kind.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c));
            let is_taken =
                table.by_name.insert(kind.name.clone(), EventId(table.rows.len())).is_some();
            if !is_plain
                || is_taken
                || kind.name == BUS
                || WITHHELD.iter().any(|(name, _)| *name == kind.name)
            {
                let rule = "must be new, and made of letters, digits and `_-.:/`";
                return Err(Error::Setup(format!("the event name `{}` {rule}", kind.name)));
            }
            let name = kind.name().into();
            table.rows.push((kind, name));
        }
        Ok(table)
    }

    pub fn find(&self, name: &str) -> Result<Event<'_>, Error> {
        let id = *self.by_name.get(name).ok_or_else(|| Error::not_found("event", name))?;
        let (kind, name) = &self.rows[id.0];
        Ok(Event { id, kind, name })
    }

    /// As [`EventTable::find`], for an event that the embedder wants to send.
    pub fn for_embedder(&self, name: &str) -> Result<Event<'_>, Error> {
        match self.find(name)? {
            event if event.kind.reserved => {
                Err(Error::Invalid(format!("only the host sends `{name}`")))
            }
            event => Ok(event),
        }
    }

    pub fn kind(&self, id: EventId) -> &EventKind {
        &self.rows[id.0].0
    }

    /// The events that an extension with these permissions can both see and guard.
    pub fn guardable(&self, permissions: &Permissions) -> impl Iterator<Item = EventId> {
        let sees = |kind: &EventKind| kind.needs.iter().all(|needs| permissions.has(*needs));
        let ids = (0..self.rows.len()).map(EventId);
        ids.filter(move |id| self.kind(*id).is_guarded_by(permissions) && sees(self.kind(*id)))
    }

    pub fn iter(&self) -> impl Iterator<Item = &EventKind> {
        self.rows.iter().map(|(kind, _)| kind)
    }
}
