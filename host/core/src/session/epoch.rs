//! One epoch of a session: its instances, and the contexts that end with it.

use std::sync::{Arc, OnceLock, Weak};

use carrel_contract::event::Event;
use carrel_runtime::signal::Signal;
use parking_lot::Mutex;

use super::bus::Bus;
use super::naming::Naming;
use super::recovery::Question;
use super::restart::Restarts;
use crate::checkpoint::Context;
use crate::extension::Extension;
use crate::instance::{Instance, Topic};

pub(crate) struct Epoch {
    pub(crate) number: u64,
    /// The number of the epoch in which this conversation began. A reload leaves it alone.
    pub(crate) conversation: u64,
    /// In the order in which handlers run.
    pub(super) slots: Box<[Slot]>,
    /// Fires when the epoch begins to end. Work that held it is refused from then on.
    pub(super) revoked: Signal,
    /// Fires when no more of its effects may land.
    pub(super) closed: Signal,
    ended_by: OnceLock<&'static str>,
    pub(super) members: Mutex<Members>,
    pub(super) naming: Mutex<Naming>,
    pub(super) bus: Mutex<Bus>,
}

/// Its lock also orders registering against the check for clashes, and `session_start` against
/// `session_shutdown`.
#[derive(Default)]
pub(super) struct Members {
    /// Those in the slots, and any that is restarting.
    instances: Vec<Weak<Instance>>,
    contexts: Vec<Weak<Context>>,
    /// Whether the first instances' names have been checked for clashes.
    pub(super) has_names: bool,
}

/// One extension's place in an epoch.
pub(crate) struct Slot {
    pub(crate) extension: Extension,
    pub(super) state: Mutex<SlotState>,
    pub(super) question: Question,
}

#[derive(Default)]
pub(super) struct SlotState {
    /// None if the extension was left out, or the epoch has ended. One that has trapped stays.
    pub(super) instance: Option<Arc<Instance>>,
    pub(super) restarts: Restarts,
    /// The user chose to go on without it, until the next reload.
    pub(super) is_dismissed: bool,
}

impl Slot {
    pub(super) fn instance(&self) -> Option<Arc<Instance>> {
        self.state.lock().instance.clone()
    }

    pub(super) fn is_subscribed(&self, topic: &Topic) -> bool {
        let state = self.state.lock();
        let Some(instance) = &state.instance else { return false };
        instance.registry.lock().handlers(topic).next().is_some()
            || matches!(topic, Topic::Event(id) if state.restarts.presumed_guards.contains(id))
    }

    /// Whether it has a guard for this event, or is presumed to.
    pub(super) fn guards(&self, event: Event<'_>) -> bool {
        let state = self.state.lock();
        let Some(instance) = &state.instance else { return false };
        instance.guarded_events().contains(&event.id)
            || state.restarts.presumed_guards.contains(&event.id)
    }

    pub(super) fn leave_out(&self) {
        let instance = self.state.lock().instance.take();
        if let Some(instance) = instance {
            instance.stop();
        }
    }

    pub(super) fn dismiss(&self) {
        self.state.lock().is_dismissed = true;
        self.leave_out();
    }
}

impl Epoch {
    pub(super) fn new(number: u64, conversation: u64, extensions: Vec<Extension>) -> Arc<Epoch> {
        let slots = extensions.into_iter().map(|extension| Slot {
            extension,
            state: Mutex::default(),
            question: Question::default(),
        });
        Arc::new(Epoch {
            number,
            conversation,
            slots: slots.collect(),
            revoked: Signal::default(),
            closed: Signal::default(),
            ended_by: OnceLock::new(),
            members: Mutex::default(),
            naming: Mutex::default(),
            bus: Mutex::default(),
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

    pub(super) fn instances(&self) -> Vec<Arc<Instance>> {
        self.members.lock().instances.iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn slot(&self, extension: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.extension.name() == extension)
    }

    pub(super) fn is_subscribed(&self, topic: &Topic) -> bool {
        self.slots.iter().any(|slot| slot.is_subscribed(topic))
    }

    /// Whether no rename or bus message is being delivered.
    pub(super) fn is_quiet(&self) -> bool {
        self.naming.lock().is_idle() && !self.bus.lock().is_delivering()
    }

    /// Makes every context stale, and gives them. Stopping the instances is the caller's business.
    pub(super) fn close(&self, ended_by: &'static str) -> Vec<Arc<Context>> {
        self.ended_by.get_or_init(|| ended_by);
        self.revoked.fire();
        self.closed.fire();
        let contexts = std::mem::take(&mut self.members.lock().contexts);
        let contexts: Vec<Arc<Context>> = contexts.iter().filter_map(Weak::upgrade).collect();
        contexts.iter().for_each(|context| context.close());
        for slot in &self.slots {
            drop(std::mem::take(&mut *slot.state.lock()));
        }
        self.bus.lock().clear();
        contexts
    }

    /// Ends it at once, with no `session_shutdown`.
    pub(super) fn abandon(&self, ended_by: &'static str) {
        self.ended_by.get_or_init(|| ended_by);
        self.revoked.fire();
        self.closed.fire();
        self.instances().iter().for_each(|instance| instance.stop());
        self.close(ended_by);
    }
}
