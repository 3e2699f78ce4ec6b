//! What a session's extensions offer together, and who gets a name that two of them want.

use std::collections::HashMap;
use std::sync::Arc;

use carrel_contract::event::EventTable;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_runtime::instance::Fault;
use carrel_runtime::wit::registry::FlagKind;

use super::Epoch;
use super::slot::Slot;
use crate::session::Instance;
use crate::session::instance::{Item, Topic};
use crate::types::{
    FlagValue, Offer, RegisteredCommand, RegisteredFlag, RegisteredShortcut, RegisteredTool,
    Registrations, Subscription,
};

impl Epoch {
    pub(crate) fn registrations(&self, events: &EventTable) -> Registrations {
        let mut all = Registrations { commands: self.commands(), ..Registrations::default() };
        let parse = |text: &str| serde_json::from_str(text).unwrap_or_default();
        for slot in &self.slots {
            let Some(instance) = slot.instance() else { continue };
            let name = || instance.name().to_owned();
            all.extensions.push(name());
            let guarded = instance.guarded_events();
            for id in &slot.state.lock().restarts.presumed_guards {
                if !guarded.contains(id) {
                    let event = events.kind(*id).name().to_owned();
                    all.events.push(Subscription {
                        extension: name(),
                        event,
                        content: true,
                        guard: true,
                    });
                }
            }
            for item in instance.registry.lock().items() {
                match item {
                    Item::Tool(tool) => all.tools.push(RegisteredTool {
                        extension: name(),
                        name: tool.name.clone(),
                        label: tool.label.clone(),
                        description: tool.description.clone(),
                        parameters: parse(&tool.parameters),
                        options: parse(&tool.options),
                    }),
                    Item::Flag(flag) => all.flags.push(RegisteredFlag {
                        extension: name(),
                        name: flag.name.clone(),
                        description: flag.description.clone(),
                        is_boolean: flag.kind == FlagKind::Boolean,
                        default: flag.default_value.clone().map(FlagValue::from),
                    }),
                    Item::Offer { kind, name: offered, definition } => all.offers.push(Offer {
                        extension: name(),
                        kind: *kind,
                        name: offered.clone(),
                        definition: parse(definition),
                    }),
                    Item::Shortcut { key, description } => {
                        all.shortcuts.push(RegisteredShortcut {
                            extension: name(),
                            key: key.clone(),
                            description: description.clone(),
                        });
                    }
                    Item::Handler(Topic::Channel(channel), _) => {
                        if instance.permissions.names_channel(channel)
                            && !all.channels.contains(channel)
                        {
                            all.channels.push(channel.clone());
                        }
                    }
                    Item::Handler(Topic::Event(id), handler) => {
                        all.events.push(Subscription {
                            extension: name(),
                            event: events.kind(*id).name().to_owned(),
                            content: handler.sees_content(),
                            guard: handler.sees_content() && guarded.contains(id),
                        });
                    }
                    Item::Handler(Topic::Unknown(event), handler) => {
                        all.events.push(Subscription {
                            extension: name(),
                            event: event.clone(),
                            content: handler.sees_content(),
                            guard: false,
                        });
                    }
                    Item::Command(_) | Item::Display { .. } => {}
                }
            }
        }
        all
    }

    pub(crate) fn commands(&self) -> Vec<RegisteredCommand> {
        let mut commands = Vec::new();
        for instance in self.slots.iter().filter_map(Slot::instance) {
            let is_required = instance.is_required();
            for item in instance.registry.lock().items() {
                let Item::Command(command) = item else { continue };
                let registered = RegisteredCommand {
                    extension: instance.name().to_owned(),
                    name: command.name.clone(),
                    description: command.description.clone(),
                    completes_arguments: command.completes_arguments,
                    registered_as: command.name.clone(),
                };
                commands.push((registered, is_required));
            }
        }
        // For each name: how many want it, how many of those are required, and the last suffix given.
        let mut rivals: HashMap<String, (u32, u32, u32)> = HashMap::new();
        for (command, is_required) in &commands {
            let (all, required, _) = rivals.entry(command.name.clone()).or_default();
            *all += 1;
            *required += u32::from(*is_required);
        }
        let name = |(mut command, is_required): (RegisteredCommand, bool)| {
            if let Some((2.., required, suffix)) = rivals.get_mut(&command.name)
                && !(is_required && *required == 1)
            {
                *suffix += 1;
                command.name = format!("{}:{suffix}", command.name);
            }
            command
        };
        commands.into_iter().map(name).collect()
    }

    /// Leaves out each extension that wants a tool or flag name which another has. Required ones
    /// choose first.
    pub(crate) fn settle_names(&self) -> Vec<(&Slot, Arc<Instance>, Fault)> {
        let mut members = self.members.lock();
        members.has_names = true;
        if self.slots.len() < 2 {
            return Vec::new();
        }
        let mut owners = HashMap::new();
        let mut losers = Vec::new();
        let (required, optional): (Vec<_>, Vec<_>) =
            self.slots.iter().partition(|slot| slot.instance().is_some_and(|it| it.is_required()));
        for slot in required.into_iter().chain(optional) {
            let Some(instance) = slot.instance() else { continue };
            let names: Vec<_> = instance
                .registry
                .lock()
                .exclusive_names()
                .map(|(kind, name)| (kind, name.to_owned()))
                .collect();
            match names.iter().find_map(|name| owners.get_key_value(name)) {
                Some(((kind, name), &owner)) => {
                    slot.leave_out();
                    losers.push((
                        slot,
                        instance,
                        Fault::new(FailureKind::Clash, clash(kind, name, owner)),
                    ));
                }
                None => owners.extend(names.into_iter().map(|name| (name, slot.extension.name()))),
            }
        }
        losers
    }

    /// Adds to an instance's registry. Until the names are settled, clashes are left for that.
    pub(crate) fn register(&self, instance: &Instance, item: Item) -> Result<(), Refusal> {
        let members = self.members.lock();
        let mut evicted = None;
        if let Some((kind, name)) = item.exclusive_name().filter(|_| members.has_names) {
            let mut others = self
                .slots
                .iter()
                .filter_map(Slot::instance)
                .filter(|other| other.name() != instance.name());
            if let Some(owner) = others.find(|other| {
                other.registry.lock().exclusive_names().any(|taken| taken == (kind, name))
            }) {
                if owner.is_required() || !instance.is_required() {
                    return Err(Refusal::invalid(clash(kind, name, owner.name())));
                }
                owner.registry.lock().remove(&item);
                evicted = Some((
                    owner,
                    Fault::new(FailureKind::Clash, clash(kind, name, instance.name())),
                ));
            }
        }
        let added = instance.registry.lock().add(item, instance.limits());
        drop(members);
        if let Some((owner, fault)) = evicted {
            owner.fail("background", fault);
        }
        added
    }
}

fn clash(kind: &str, name: &str, owner: &str) -> String {
    format!("the {kind} `{name}` belongs to the extension `{owner}`; remove one of the two")
}
