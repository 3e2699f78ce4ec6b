//! What an extension would have guarded, for when it fails before it has shown that.

use carrel_contract::capability::{Capability, Grants, Permissions};
use carrel_contract::event::{EventId, EventTable, TOOL_CALL};
use carrel_runtime::artifact::Artifact;

/// What can be told without running it.
pub(crate) struct Guards {
    /// Whether it may be a guard with the grants that it has.
    pub(crate) is_possible: bool,
    /// Whether its source or its manifest also says so.
    pub(crate) is_declared: bool,
    /// The events to hold closed if it is required and does not start. A missing grant may be the
    /// very reason, so these go by what it asks for.
    pub(crate) events: Vec<EventId>,
}

impl Guards {
    pub(crate) fn expected(
        table: &EventTable,
        artifact: &Artifact,
        granted: &Permissions,
    ) -> Guards {
        let declared = artifact.declared_events();
        let guardable = |permissions: &Permissions| {
            let mut events: Vec<EventId> = table.guardable(permissions).collect();
            if let Some(declared) = &declared {
                events.retain(|id| declared.iter().any(|name| name == table.kind(*id).name()));
            }
            events
        };
        let is_declared = match declared {
            Some(_) => !guardable(granted).is_empty(),
            // Nobody asks for `tools.gate` but to guard with it.
            None => artifact.manifest().is_some() && granted.has(Capability::ToolsGate),
        };
        let requested = artifact.manifest().map(|manifest| manifest.requested());
        let mut events = if requested.is_some() || declared.is_some() {
            guardable(&Permissions::new(&Grants::all(), requested.as_deref()))
        } else {
            guardable(granted)
        };
        // Whatever it was required for, the agent does not act without it.
        events.extend(table.find(TOOL_CALL).map(|event| event.id));
        let is_possible = is_declared || (declared.is_none() && granted.may_guard());
        Guards { is_possible, is_declared, events }
    }
}
