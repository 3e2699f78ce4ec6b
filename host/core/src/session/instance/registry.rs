//! What one instance has registered. It outlasts a trap, so that a dead gate still counts as a gate.

use carrel_contract::event::EventId;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::Weigh;
use carrel_runtime::wit::registry::{Flag, Tool};

use crate::types::OfferKind;

/// What a handler is called for.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Topic {
    Event(EventId),
    /// An event that this host never sends.
    Unknown(String),
    Channel(String),
}

#[derive(Clone, Copy)]
pub(crate) struct Handler {
    pub(crate) id: u32,
    pub(crate) interest: Interest,
}

/// What a handler is told of an event.
#[derive(Clone, Copy)]
pub(crate) enum Interest {
    /// Only that it happened.
    Timing,
    Content,
    /// The content too, but only its place unless it is smaller than this.
    Lazy {
        whole_below: u32,
    },
}

impl Handler {
    pub(crate) fn sees_content(self) -> bool {
        !matches!(self.interest, Interest::Timing)
    }
}

pub(crate) struct Command {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) completes_arguments: bool,
}

pub(crate) enum Item {
    Handler(Topic, Handler),
    Tool(Box<Tool>),
    Command(Box<Command>),
    Flag(Box<Flag>),
    Shortcut {
        key: String,
        description: String,
    },
    Offer {
        kind: OfferKind,
        name: String,
        definition: String,
    },
    /// A status, widget or variable, which the agent has to keep until it is cleared.
    Display {
        kind: &'static str,
        key: String,
        size: usize,
    },
}

impl Item {
    /// Whether registering `self` takes the place of `other`.
    fn replaces(&self, other: &Item) -> bool {
        match (self, other) {
            (Item::Handler(_, new), Item::Handler(_, old)) => new.id == old.id,
            (Item::Command(new), Item::Command(old)) => new.name == old.name,
            (Item::Shortcut { key: new, .. }, Item::Shortcut { key: old, .. }) => new == old,
            (Item::Display { kind, key, .. }, Item::Display { kind: old_kind, key: old, .. }) => {
                (kind, key) == (old_kind, old)
            }
            _ => self.exclusive_name().is_some_and(|name| other.exclusive_name() == Some(name)),
        }
    }

    /// Whether it appears in the session's `Registrations`.
    pub(crate) fn is_offered(&self) -> bool {
        !matches!(self, Item::Display { .. })
    }

    /// The kind and name of something that only one extension in a session may have.
    pub(crate) fn exclusive_name(&self) -> Option<(&'static str, &str)> {
        match self {
            Item::Tool(tool) => Some(("tool", &tool.name)),
            Item::Flag(flag) => Some(("flag", &flag.name)),
            Item::Offer { kind, name, .. } => Some((kind.noun(), name)),
            _ => None,
        }
    }

    fn size(&self) -> usize {
        match self {
            Item::Handler(Topic::Event(_), _) => 0,
            Item::Handler(Topic::Unknown(name) | Topic::Channel(name), _) => name.len(),
            Item::Tool(tool) => tool.weight(),
            Item::Command(command) => command.name.len() + command.description.len(),
            Item::Flag(flag) => flag.weight(),
            Item::Offer { name, definition, .. } => name.len() + definition.len(),
            Item::Shortcut { key, description } => key.len() + description.len(),
            Item::Display { key, size, .. } => key.len() + size,
        }
    }
}

/// In the order registered.
#[derive(Default)]
pub(crate) struct Registry {
    items: Vec<Item>,
    size: usize,
}

impl Registry {
    pub(crate) fn add(&mut self, item: Item, limits: &Limits) -> Result<(), Refusal> {
        let replaced = self.items.iter().position(|old| item.replaces(old));
        if replaced.is_none() && self.items.len() >= limits.count(Limit::Registrations) {
            return Err(Refusal::limit(limits, Limit::Registrations, "too much is registered"));
        }
        let size = self.size + item.size() - replaced.map_or(0, |index| self.items[index].size());
        if size > limits.count(Limit::RegistrationSize) {
            return Err(Refusal::limit(
                limits,
                Limit::RegistrationSize,
                "what is registered is too large",
            ));
        }
        self.size = size;
        match replaced {
            Some(index) => self.items[index] = item,
            None => self.items.push(item),
        }
        Ok(())
    }

    /// Removes whatever `item` would replace.
    pub(crate) fn remove(&mut self, item: &Item) {
        if let Some(index) = self.items.iter().position(|old| item.replaces(old)) {
            self.size -= self.items.remove(index).size();
        }
    }

    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }

    pub(crate) fn handlers(&self, wanted: &Topic) -> impl Iterator<Item = Handler> {
        self.items.iter().filter_map(move |item| match item {
            Item::Handler(topic, handler) if topic == wanted => Some(*handler),
            _ => None,
        })
    }

    pub(crate) fn exclusive_names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.items.iter().filter_map(Item::exclusive_name)
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.items.iter().find_map(|item| match item {
            Item::Tool(tool) if tool.name == name => Some(&**tool),
            _ => None,
        })
    }

    pub(crate) fn flag(&self, name: &str) -> Option<&Flag> {
        self.items.iter().find_map(|item| match item {
            Item::Flag(flag) if flag.name == name => Some(&**flag),
            _ => None,
        })
    }
}
