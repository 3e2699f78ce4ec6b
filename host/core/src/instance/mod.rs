//! The runtime's instances, with what a [`Shared`] session keeps for each of them and for each call.

mod registry;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use carrel_contract::event::EventId;
use carrel_runtime::engine::Room;
pub(crate) use carrel_runtime::instance::{Awaited, Fault, Request};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};

pub(crate) use self::registry::{Command, Handler, Item, Registry, Topic};
use crate::checkpoint::{self, Lease};
use crate::extension::{Extension, Loaded};
use crate::session::{Claim, Epoch, Hold, Shared};

pub(crate) type Call = carrel_runtime::instance::Call<Shared>;
pub(crate) type Instance = carrel_runtime::instance::Instance<Shared>;
pub(crate) type Pending = carrel_runtime::instance::Pending<Shared>;

/// What the session keeps with each instance.
pub(crate) struct Member {
    extension: Extension,
    pub(crate) registry: Mutex<Registry>,
    /// Places for open dialogs. Most instances never open one.
    pub(crate) dialogs: OnceLock<Box<Semaphore>>,
    /// Whether it has been sent `session_start`, and so is owed `session_shutdown`.
    pub(crate) greeted: AtomicBool,
    /// Whether the instance whose place it takes had a guard.
    follows_a_guard: bool,
}

/// What a call may do, and how long it may take.
pub(crate) enum Role {
    Handler,
    /// It runs under its turn's claim.
    Tool(Arc<Claim>, Progress),
    /// It holds the epoch until it really ends, even if its caller has gone.
    Command(Hold),
    /// A hook that runs as long as a tool may.
    Job(Progress),
}

/// Where a call's partial results go.
#[derive(Clone)]
pub(crate) struct Progress {
    pub(crate) id: String,
    pub(crate) updates: Option<mpsc::UnboundedSender<(Value, Lease)>>,
}

impl carrel_runtime::owner::Role for Role {
    fn is_handler(&self) -> bool {
        matches!(self, Role::Handler)
    }

    /// A command that has asked for a replacement does.
    fn outlives_epoch(&self) -> bool {
        matches!(self, Role::Command(hold) if hold.claim.is_suspended())
    }
}

/// Starts an instance in `epoch`, in the place of `previous` if there was one. Awaiting the reply
/// instantiates the component and calls `activate`.
pub(crate) fn spawn(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    extension: &Extension,
    previous: Option<&Instance>,
    room: Room,
) -> (Arc<Instance>, Result<Pending, Fault>) {
    let member = Member {
        extension: extension.clone(),
        registry: Mutex::default(),
        dialogs: OnceLock::new(),
        greeted: AtomicBool::new(false),
        follows_a_guard: previous.is_some_and(|previous| !previous.guarded_events().is_empty()),
    };
    let context = checkpoint::context(session, epoch, Arc::clone(&extension.0.permissions));
    let account = session.account(extension.name());
    let span = tracing::info_span!(
        parent: None, "instance", session = session.number, extension = extension.name(), epoch = epoch.number
    );
    let instance = extension.0.program.start(session, account, context, member, room, span);
    let activation = instance.submit(Call { request: Request::Activate, role: Role::Handler });
    epoch.adopt(&instance);
    (instance, activation)
}

impl Member {
    pub(crate) fn extension(&self) -> &Loaded {
        &self.extension.0
    }

    /// The events for which it has a handler that may block or edit.
    pub(crate) fn guarded_events(&self) -> Vec<EventId> {
        let extension = self.extension();
        let mut guarded = Vec::new();
        for item in self.registry.lock().items() {
            if let Item::Handler(Topic::Event(id), Handler { sees_content: true, .. }) = item
                && extension.host.events.kind(*id).is_guarded_by(&extension.permissions)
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
