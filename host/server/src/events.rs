//! Events that a client declares for itself.

use std::collections::BTreeMap;

use carrel_host::{Capability, Combine, EventKind, GrantError, JsonType};
use schemars::JsonSchema;
use serde::Deserialize;

/// An event of the agent's own, which Pi does not have.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct EventDeclaration {
    /// A new name, of letters, digits and `_-.:/`.
    name: String,
    /// The capability that it takes to see the payload.
    needs: Named,
    /// The payload's fields, which are checked before any handler sees it.
    #[serde(default)]
    payload: BTreeMap<String, PayloadField>,
    /// The fields that a handler's result may have. Others are reported, and ignored.
    #[serde(default)]
    result: BTreeMap<String, ResultField>,
    /// By default, results are ignored.
    combine: Option<Combine>,
    /// Makes it fail closed: the event stops when the handler of an extension with this capability
    /// fails, or that of one which may set `cancel`.
    guarded_by: Option<Named>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PayloadField {
    #[serde(default)]
    r#type: JsonType,
    /// Unless it is required, it may be left out or null.
    #[serde(default)]
    required: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ResultField {
    #[serde(default)]
    r#type: JsonType,
    /// The capability that it takes to set it.
    needs: Named,
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
struct Named(Capability);

impl TryFrom<String> for Named {
    type Error = GrantError;

    fn try_from(name: String) -> Result<Named, GrantError> {
        name.parse().map(Named)
    }
}

impl From<EventDeclaration> for EventKind {
    fn from(event: EventDeclaration) -> EventKind {
        let combine = event.combine.unwrap_or(Combine::Notify);
        let mut kind = EventKind::new(event.name, event.needs.0).combined_by(combine);
        for (name, field) in event.payload {
            kind = match field.required {
                true => kind.required_payload_field(name, field.r#type),
                false => kind.payload_field(name, field.r#type),
            };
        }
        for (name, field) in event.result {
            kind = kind.typed_field(name, field.r#type, field.needs.0);
        }
        match event.guarded_by {
            Some(Named(capability)) => kind.guarded_by(capability),
            None => kind,
        }
    }
}
