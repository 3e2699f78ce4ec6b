//! The lists that the JavaScript SDK, its builder and the bridge need. The events' types are Pi's own.

use std::collections::BTreeMap;

use carrel_contract::event::{Combine, ENVELOPE, EventKind};
use serde_json::json;

/// Extensions mostly subscribe to these in order to answer, so the builder suggests what that needs.
const MOSTLY_ANSWERED: &[&str] = &[
    "before_agent_start",
    "context",
    "context_with_system",
    "resources_discover",
    "session_before_metadata_change",
    "tool_result",
];

pub(super) fn sdk(events: &[EventKind]) -> String {
    let mut code = "/** The names of the fields in each event's payload and result. */
        export interface EventFields {\n"
        .to_owned();
    for event in events {
        let payload: Vec<_> = event.payload_fields.iter().map(|field| &field.name).collect();
        let result: Vec<_> = event.fields().map(|(name, _)| name).collect();
        code += &format!("{}: {{ payload: {payload:?}; result: {result:?} }};\n", event.name());
    }
    code += "}\n\n/** The events whose results are ignored. */\n";
    code + &set("NOTIFICATIONS", events, |event| event.combine() == Combine::Notify)
}

pub(super) fn builder(events: &[EventKind]) -> String {
    let mut needing = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        let answering = event.fields().next().filter(|_| MOSTLY_ANSWERED.contains(&event.name()));
        for capability in event.needs().iter().copied().chain(answering.map(|(_, needs)| needs)) {
            if !capability.is_baseline() {
                needing.entry(capability.name()).or_default().push(event.name());
            }
        }
    }
    format!(
        "/** For each capability, the events whose handlers are likely to need it. */
        export const EVENTS_NEEDING: Record<string, string[] | undefined> = {:#};

        /** The events whose handlers may block or edit. */\n{}",
        json!(needing),
        set("GUARDS", events, |event| event.guard().is_some())
    )
}

pub(super) fn bridge(events: &[EventKind]) -> String {
    format!(
        "/** The events whose handlers may block or edit. */\n{}
        /** What a withheld message keeps: enough to be stored, and to answer its tool call. */
        export const ENVELOPE = {ENVELOPE:?};",
        set("GUARDS", events, |event| event.guard().is_some())
    )
}

fn set(name: &str, events: &[EventKind], is_member: fn(&&EventKind) -> bool) -> String {
    let names: Vec<_> = events.iter().filter(is_member).map(EventKind::name).collect();
    format!("export const {name}: ReadonlySet<string> = new Set({names:?});\n")
}
