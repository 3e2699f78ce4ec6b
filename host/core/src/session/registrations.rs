//! What a session's extensions offer together, and who gets a name that two of them want.

use std::collections::HashMap;
use std::sync::Arc;

use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_runtime::wit::registry::FlagKind;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::epoch::Slot;
use super::{Epoch, Session, Shared};
use crate::agent::FlagValue;
use crate::instance::{Fault, Instance, Item, Topic};

/// What the extensions of a session offer now, in their order. Names are free of control sequences.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Registrations {
    /// The extensions that were not left out.
    pub extensions: Vec<String>,
    /// For the model.
    pub tools: Vec<RegisteredTool>,
    /// For [`Session::run_command`].
    pub commands: Vec<RegisteredCommand>,
    /// For the agent's command line.
    pub flags: Vec<RegisteredFlag>,
    /// For [`Session::run_shortcut`].
    pub shortcuts: Vec<RegisteredShortcut>,
    /// One for each handler of an event.
    pub events: Vec<Subscription>,
    /// The bus channels on which [`Session::publish`] is heard.
    pub channels: Vec<String>,
}

/// A tool that an extension provides.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RegisteredTool {
    /// The user's name for the extension.
    pub extension: String,
    /// What the model calls it.
    pub name: String,
    /// What a person sees.
    pub label: String,
    /// For the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    #[schemars(extend("type" = "object"))]
    pub parameters: Value,
    /// The other data fields of Pi's tool definition, such as `promptSnippet`.
    #[schemars(extend("type" = "object"))]
    pub options: Value,
}

/// A command that an extension provides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegisteredCommand {
    /// The user's name for the extension.
    pub extension: String,
    /// Without the slash. Those that clash become `name:1` and `name:2`, as in Pi, except that one
    /// required extension keeps the plain name.
    pub name: String,
    /// For a person.
    pub description: String,
    /// Whether [`Session::complete_command`] is worth calling.
    pub completes_arguments: bool,
    #[serde(skip)]
    pub(super) registered_as: String,
}

/// A command-line flag that an extension declared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegisteredFlag {
    /// The user's name for the extension.
    pub extension: String,
    /// Without the dashes.
    pub name: String,
    /// For a person.
    pub description: String,
    /// Whether it is on or off, rather than text.
    pub is_boolean: bool,
    /// Its value if the user gives none.
    pub default: Option<FlagValue>,
}

/// A key that an extension wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RegisteredShortcut {
    /// The user's name for the extension.
    pub extension: String,
    /// Such as `ctrl+alt+p`.
    pub key: String,
    /// For a person.
    pub description: String,
}

/// A handler of an event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Subscription {
    /// The user's name for the extension.
    pub extension: String,
    /// The event, which may be one that this host does not know.
    pub event: String,
    /// False if it is told only that the event happened.
    pub content: bool,
    /// Whether it may block or edit what the event announces, which must then not go on without it.
    pub guard: bool,
}

impl Session {
    /// What the extensions offer now. It never waits, and during a replacement gives the old epoch's
    /// or the new one's.
    pub fn registrations(&self) -> Registrations {
        loop {
            let epoch = self.shared().epoch();
            let registrations = epoch.registrations(self.shared());
            if Arc::ptr_eq(&epoch, &self.shared().epoch()) {
                return registrations;
            }
        }
    }
}

impl Epoch {
    pub(crate) fn registrations(&self, session: &Shared) -> Registrations {
        let mut all = Registrations { commands: self.commands(), ..Registrations::default() };
        let parse = |text: &str| serde_json::from_str(text).unwrap_or_default();
        let events = &session.host.events;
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
                    Item::Shortcut { key, description } => {
                        all.shortcuts.push(RegisteredShortcut {
                            extension: name(),
                            key: key.clone(),
                            description: description.clone(),
                        });
                    }
                    Item::Handler(Topic::Channel(channel), _) => {
                        if instance.extension().permissions.names_channel(channel)
                            && !all.channels.contains(channel)
                        {
                            all.channels.push(channel.clone());
                        }
                    }
                    Item::Handler(Topic::Event(id), handler) => {
                        all.events.push(Subscription {
                            extension: name(),
                            event: events.kind(*id).name().to_owned(),
                            content: handler.sees_content,
                            guard: handler.sees_content && guarded.contains(id),
                        });
                    }
                    Item::Handler(Topic::Unknown(event), handler) => {
                        all.events.push(Subscription {
                            extension: name(),
                            event: event.clone(),
                            content: handler.sees_content,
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
            (*all, *required) = (*all + 1, *required + u32::from(*is_required));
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
    pub(super) fn settle_names(&self) -> Vec<(&Slot, Arc<Instance>, Fault)> {
        let mut members = self.members.lock();
        members.has_names = true;
        if self.slots.len() < 2 {
            return Vec::new();
        }
        let (mut owners, mut losers) = (HashMap::new(), Vec::new());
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
        evicted.map(|(owner, fault)| owner.fail("background", fault));
        added
    }
}

fn clash(kind: &str, name: &str, owner: &str) -> String {
    format!("the {kind} `{name}` belongs to the extension `{owner}`; remove one of the two")
}
