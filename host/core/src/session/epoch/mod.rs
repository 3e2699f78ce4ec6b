//! One epoch of a session: its instances, and the contexts that end with it.

mod background;
mod listed;
mod names;
mod slot;

use std::sync::{Arc, OnceLock, Weak};

use carrel_runtime::signal::Signal;
use parking_lot::Mutex;

pub(crate) use self::background::{Bus, BusMessage, BusState, Naming};
use self::listed::Listed;
pub(crate) use self::slot::{LastAnswer, Restart, Slot};
use super::extension::Extension;
use super::instance::Topic;
use super::{Context, Instance};

pub(crate) struct Epoch {
    pub(crate) number: u64,
    /// The number of the epoch in which this conversation began. A reload leaves it alone.
    pub(crate) conversation: u64,
    /// In the order in which handlers run.
    pub(crate) slots: Box<[Slot]>,
    /// Fires when the epoch begins to end. Work that held it is refused from then on.
    pub(crate) revoked: Signal,
    /// Fires when no more of its effects may happen.
    pub(crate) closed: Signal,
    ended_by: OnceLock<&'static str>,
    pub(crate) members: Mutex<Members>,
    pub(crate) naming: Mutex<Naming>,
    pub(crate) bus: Mutex<Bus>,
    pub(crate) listed: Mutex<Listed>,
}

/// Its lock also orders registering against the check for clashes, and `session_start` against
/// `session_shutdown`.
#[derive(Default)]
pub(crate) struct Members {
    /// Those in the slots, and any that is restarting.
    instances: Vec<Weak<Instance>>,
    contexts: Vec<Weak<Context>>,
    /// Whether the first instances' names have been checked for clashes.
    pub(crate) has_names: bool,
}

impl Epoch {
    pub(crate) fn new(number: u64, conversation: u64, extensions: Vec<Extension>) -> Arc<Epoch> {
        Arc::new(Epoch {
            number,
            conversation,
            slots: extensions.into_iter().map(Slot::new).collect(),
            revoked: Signal::default(),
            closed: Signal::default(),
            ended_by: OnceLock::new(),
            members: Mutex::default(),
            naming: Mutex::default(),
            bus: Mutex::default(),
            listed: Mutex::default(),
        })
    }

    pub(crate) fn ended_by(&self) -> Option<&'static str> {
        self.ended_by.get().copied()
    }

    /// Makes an instance end with this epoch.
    pub(crate) fn adopt(&self, instance: &Arc<Instance>) {
        let mut members = self.members.lock();
        members.instances.retain(|member| member.strong_count() > 0);
        members.instances.push(Arc::downgrade(instance));
        drop(members);
        if self.closed.has_fired() {
            instance.stop();
        }
    }

    /// Makes a context end with this epoch.
    pub(crate) fn enrol(&self, context: &Arc<Context>) {
        let mut members = self.members.lock();
        members.contexts.retain(|member| member.strong_count() > 0);
        members.contexts.push(Arc::downgrade(context));
        drop(members);
        if self.closed.has_fired() {
            context.close();
        }
    }

    pub(crate) fn instances(&self) -> Vec<Arc<Instance>> {
        self.members.lock().instances.iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn slot(&self, extension: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.extension.name() == extension)
    }

    pub(crate) fn is_subscribed(&self, topic: &Topic) -> bool {
        self.slots.iter().any(|slot| slot.is_subscribed(topic))
    }

    /// Whether no rename or bus message is being delivered.
    pub(crate) fn is_quiet(&self) -> bool {
        *self.naming.lock() == Naming::Idle && self.bus.lock().state != BusState::Delivering
    }

    /// Makes every context stale, and gives them. Stopping the instances is the caller's business.
    pub(crate) fn close(&self, ended_by: &'static str) -> Vec<Arc<Context>> {
        self.ended_by.get_or_init(|| ended_by);
        self.revoked.fire();
        self.closed.fire();
        let contexts = std::mem::take(&mut self.members.lock().contexts);
        let contexts: Vec<Arc<Context>> = contexts.iter().filter_map(Weak::upgrade).collect();
        for context in &contexts {
            context.close();
        }
        for slot in &self.slots {
            drop(std::mem::take(&mut *slot.state.lock()));
        }
        self.bus.lock().queue.clear();
        contexts
    }

    /// Ends it at once, with no `session_shutdown`.
    pub(crate) fn abandon(&self, ended_by: &'static str) {
        self.ended_by.get_or_init(|| ended_by);
        self.revoked.fire();
        self.closed.fire();
        for instance in self.instances().iter() {
            instance.stop();
        }
        self.close(ended_by);
    }
}
