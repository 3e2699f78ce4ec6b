//! At most how many stacks an instance can hold: one for each of its parts that can wait by itself.

use wasmparser::{
    CanonicalFunction, ComponentAlias, ComponentExternalKind, ComponentInstance,
    ComponentOuterAliasKind, ComponentTypeRef, Encoding, Payload, Result,
};

/// Is shown each of a component's payloads, in order.
#[derive(Default)]
pub(super) struct StackCount {
    open: Vec<Scope>,
    /// Of any component so far; in the end, of the whole.
    pub(super) largest: u32,
}

/// A module or component that is being read.
#[derive(Default)]
struct Scope {
    is_component: bool,
    /// Core code that can call nothing outside itself has no way to wait.
    waits: bool,
    parts: u32,
    /// The stacks of each component that it can name, by index.
    components: Vec<u32>,
}

impl StackCount {
    pub(super) fn read(&mut self, payload: &Payload<'_>) -> Result<()> {
        if let Payload::Version { encoding, .. } = payload {
            self.open
                .push(Scope { is_component: *encoding == Encoding::Component, ..Scope::default() });
        }
        let Some(scope) = self.open.last_mut() else { return Ok(()) };
        match payload {
            Payload::End(_) => {
                let is_component = scope.is_component;
                let stacks = scope.parts.saturating_add(scope.waits.into());
                self.largest = self.largest.max(stacks);
                self.open.pop();
                if let Some(parent) = self.open.last_mut().filter(|_| is_component) {
                    parent.components.push(stacks);
                }
            }
            Payload::ComponentCanonicalSection(functions) => {
                for function in functions.clone() {
                    scope.waits |= !matches!(function?, CanonicalFunction::Lift { .. });
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances.clone() {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance? {
                        // The compiler refuses an index that is out of range.
                        let stacks = scope.components.get(component_index as usize).copied();
                        scope.parts = scope.parts.saturating_add(stacks.unwrap_or_default());
                    }
                }
            }
            // One that comes from elsewhere could be any, and so is too large to instantiate.
            Payload::ComponentImportSection(imports) => {
                for import in imports.clone() {
                    if let ComponentTypeRef::Component(_) = import?.ty {
                        scope.components.push(u32::MAX);
                    }
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases.clone() {
                    let is_component = match alias? {
                        ComponentAlias::InstanceExport { kind, .. } => {
                            kind == ComponentExternalKind::Component
                        }
                        ComponentAlias::Outer { kind, .. } => {
                            kind == ComponentOuterAliasKind::Component
                        }
                        _ => false,
                    };
                    if is_component {
                        scope.components.push(u32::MAX);
                    }
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports.clone() {
                    let export = export?;
                    if export.kind == ComponentExternalKind::Component {
                        let stacks = scope.components.get(export.index as usize).copied();
                        scope.components.push(stacks.unwrap_or_default());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
