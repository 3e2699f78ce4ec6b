//! One extension's place in an epoch, which outlasts the traps of its instances.

use std::sync::{Arc, OnceLock};

use carrel_contract::capability::Permissions;
use carrel_contract::event::{Event, EventId};
use carrel_contract::report::Failure;
use carrel_runtime::signal::Signal;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::session::Instance;
use crate::session::extension::{Answers, Extension};
use crate::session::instance::{Registry, Topic};
use crate::types::Recovery;

pub(crate) struct Slot {
    pub(crate) extension: Extension,
    pub(crate) state: Mutex<SlotState>,
    pub(crate) answers: Arc<Mutex<Answers>>,
    /// Locked while the user is being asked about this extension.
    pub(crate) last_answer: tokio::sync::Mutex<LastAnswer>,
}

#[derive(Default)]
pub(crate) struct SlotState {
    /// None if the extension was left out, or the epoch has ended. One that has trapped stays.
    pub(crate) instance: Option<Arc<Instance>>,
    pub(crate) restarts: Restarts,
    /// The user chose to go on without it, until the next reload.
    pub(crate) is_dismissed: bool,
}

/// What the user said when last asked about a guard that could not decide.
#[derive(Default)]
pub(crate) struct LastAnswer {
    /// None if the question was withdrawn.
    pub(crate) answer: Option<Recovery>,
    /// The number of the claim under which it was given.
    pub(crate) claim: Option<u64>,
}

impl Slot {
    pub(crate) fn new(extension: Extension) -> Slot {
        Slot {
            extension,
            state: Mutex::default(),
            answers: Arc::default(),
            last_answer: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn instance(&self) -> Option<Arc<Instance>> {
        self.state.lock().instance.clone()
    }

    /// Looks at what its instance may do. One that was left out has only its extension's grants.
    pub(crate) fn with_permissions<T>(&self, look: impl FnOnce(&Permissions) -> T) -> T {
        match &self.state.lock().instance {
            Some(instance) => look(&instance.permissions),
            None => look(self.extension.permissions()),
        }
    }

    pub(crate) fn is_subscribed(&self, topic: &Topic) -> bool {
        let state = self.state.lock();
        let Some(instance) = &state.instance else { return false };
        instance.registry.lock().handlers(topic).next().is_some()
            || matches!(topic, Topic::Event(id) if state.restarts.presumed_guards.contains(id))
    }

    /// Whether it has a guard for this event, or is presumed to.
    pub(crate) fn guards(&self, event: Event<'_>) -> bool {
        let state = self.state.lock();
        let Some(instance) = &state.instance else { return false };
        instance.guarded_events().contains(&event.id)
            || state.restarts.presumed_guards.contains(&event.id)
    }

    pub(crate) fn leave_out(&self) {
        let instance = self.state.lock().instance.take();
        if let Some(instance) = instance {
            instance.stop();
        }
    }

    pub(crate) fn dismiss(&self) {
        self.state.lock().is_dismissed = true;
        self.leave_out();
    }

    pub(crate) fn has_lost_state(&self) -> bool {
        self.state.lock().restarts.has_lost_state
    }

    /// Whether it has an instance that started, even if that has trapped since.
    pub(crate) fn was_running(&self) -> bool {
        let state = self.state.lock();
        state.instance.is_some() && !state.restarts.is_expendable
    }

    /// The user agrees to go on with a fresh instance, even one that has used up its restarts.
    pub(crate) fn accept_restart(&self) {
        let state = &mut *self.state.lock();
        let restarts = &mut state.restarts;
        restarts.began.clear();
        restarts.is_shut_off = false;
        restarts.has_lost_state = false;
        restarts.is_expendable =
            state.instance.as_ref().is_some_and(|instance| !instance.is_alive());
        // Otherwise they stand until it has started again.
        if !restarts.is_expendable {
            restarts.presumed_guards.clear();
        }
    }

    /// Keeps a required extension that failed to start as a guard of all that it may guard. It may
    /// have been about to subscribe, so each such event must start it again to find out.
    pub(crate) fn keep_closed(&self, failed: &Arc<Instance>) {
        failed.stop();
        let mut guarded = failed.guarded_events();
        guarded.extend(&self.extension.0.guards.events);
        if !failed.has_started() {
            *failed.registry.lock() = Registry::default();
        }
        let mut state = self.state.lock();
        // An epoch that has closed must keep its slots empty.
        if !failed.context.epoch.closed.has_fired() {
            state.instance = Some(Arc::clone(failed));
            state.restarts.is_expendable = true;
            state.restarts.presume(guarded);
        }
    }
}

#[derive(Default)]
pub(crate) struct Restarts {
    /// When each recent restart began.
    pub(crate) began: Vec<Instant>,
    pub(crate) under_way: Option<Arc<Restart>>,
    pub(crate) is_shut_off: bool,
    /// The instance in the slot has no state that anyone would miss: it never started, or the user
    /// has agreed to lose it.
    pub(crate) is_expendable: bool,
    /// It was restarted, and the user has not agreed to that.
    has_lost_state: bool,
    /// The events that it guards although its instance may have no handler for them: those of the
    /// instances before, or those that it would have guarded had it started.
    pub(crate) presumed_guards: Vec<EventId>,
}

impl Restarts {
    pub(crate) fn lose_state(&mut self, guarded: Vec<EventId>) {
        self.has_lost_state = true;
        self.presume(guarded);
    }

    fn presume(&mut self, guarded: Vec<EventId>) {
        for event in guarded {
            if !self.presumed_guards.contains(&event) {
                self.presumed_guards.push(event);
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Restart {
    pub(crate) failure: OnceLock<Failure>,
    pub(crate) finished: Signal,
}
