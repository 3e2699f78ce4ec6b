//! What a session keeps with each of the runtime's instances.

mod given;
mod registry;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use carrel_contract::capability::Permissions;
use carrel_contract::event::EventId;
use carrel_contract::versions::Versions;
use parking_lot::Mutex;

use self::given::Given;
pub(crate) use self::registry::{Command, Handler, Interest, Item, Registry, Topic};
use super::extension::{Answers, Extension, Loaded};

/// What the session keeps with each instance.
pub(crate) struct Member {
    extension: Extension,
    /// Those of its own context.
    pub(crate) permissions: Arc<Versions<Permissions>>,
    /// Its slot's.
    pub(crate) answers: Arc<Mutex<Answers>>,
    pub(crate) registry: Mutex<Registry>,
    pub(crate) given: Given,
    /// Whether it has been sent `session_start`, and so is owed `session_shutdown`.
    pub(crate) greeted: AtomicBool,
    /// Whether it was denied a read while it started, and the user has not accepted that. A guard
    /// usually reads its rules then, and may have carried on with none.
    pub(crate) started_blind: AtomicBool,
    /// Whether the instance whose place it takes had a guard.
    follows_a_guard: bool,
}

impl Member {
    pub(crate) fn new(
        extension: &Extension,
        permissions: &Arc<Versions<Permissions>>,
        answers: &Arc<Mutex<Answers>>,
        previous: Option<&Member>,
    ) -> Member {
        Member {
            extension: extension.clone(),
            permissions: Arc::clone(permissions),
            answers: Arc::clone(answers),
            registry: Mutex::default(),
            given: Given::default(),
            greeted: AtomicBool::new(false),
            started_blind: AtomicBool::new(false),
            follows_a_guard: previous.is_some_and(|previous| !previous.guarded_events().is_empty()),
        }
    }

    pub(crate) fn extension(&self) -> &Loaded {
        &self.extension.0
    }

    /// The events for which it has a handler that may block or edit.
    pub(crate) fn guarded_events(&self) -> Vec<EventId> {
        let extension = self.extension();
        let mut guarded = Vec::new();
        for item in self.registry.lock().items() {
            if let Item::Handler(Topic::Event(id), handler) = item
                && handler.sees_content()
                && extension.host.events.kind(*id).is_guarded_by(&self.permissions)
                && !guarded.contains(id)
            {
                guarded.push(*id);
            }
        }
        guarded
    }

    /// Whether the session must not go on without it: as the user said, or else if it has a guard,
    /// takes the place of one, or says that it will have one.
    pub(crate) fn is_required(&self) -> bool {
        let extension = self.extension();
        extension.required.unwrap_or_else(|| {
            extension.guards.is_declared
                || self.follows_a_guard
                || !self.guarded_events().is_empty()
        })
    }
}
