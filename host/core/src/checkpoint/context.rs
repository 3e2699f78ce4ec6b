//! The right to act on a session during one epoch.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use tokio::sync::Notify;

use crate::capability::Permissions;
use crate::instance::Instance;
use crate::refusal::Refusal;
use crate::session::{Epoch, Shared};
use crate::signal::{Signal, until};
use crate::system::{System, Witness, Workplace};

/// What a guest's `context` handle stands for.
///
/// An effect happens only under a [`Landing`]. Closing the context refuses new landings, and an epoch
/// has ended only once the landings that had begun are over.
#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub struct Context {
    pub(crate) epoch: Arc<Epoch>,
    pub(crate) permissions: Arc<Permissions>,
    /// The session's folder and variables, as they were when this was made.
    pub(crate) workplace: Arc<Workplace>,
    /// Given to a command for the epoch after its own.
    pub(crate) is_successor: bool,
    pub(crate) closed: Signal,
    landings: AtomicUsize,
    landed: Notify,
    /// Its children and requests. Most contexts never have any.
    system: OnceLock<System>,
}

/// While this lives, the context's epoch has not ended.
pub(crate) struct Landing<'a>(&'a Context);

impl Context {
    pub(crate) fn new(
        session: &Shared,
        epoch: &Arc<Epoch>,
        permissions: Arc<Permissions>,
        is_successor: bool,
    ) -> Arc<Context> {
        let context = Arc::new(Context {
            epoch: Arc::clone(epoch),
            permissions,
            workplace: Arc::clone(&session.workplace.lock()),
            is_successor,
            closed: Signal::default(),
            landings: AtomicUsize::new(0),
            landed: Notify::new(),
            system: OnceLock::new(),
        });
        epoch.enrol(&context);
        context
    }

    /// Hold the result only across work that ends by itself, never across an `await`.
    pub(crate) fn land(&self) -> Result<Landing<'_>, Refusal> {
        // Counted before the test, so that whoever closes the context and then finds no landings
        // knows that none can follow.
        self.landings.fetch_add(1, SeqCst);
        let landing = Landing(self);
        if self.closed.has_fired() { Err(Refusal::Stale) } else { Ok(landing) }
    }

    pub(crate) fn close(&self) {
        self.closed.fire();
        if let Some(system) = self.system.get() {
            system.close();
        }
    }

    /// After [`Context::close`], waits for the effects that had already begun.
    pub(crate) async fn quiet(&self) {
        until(&self.landed, || self.landings.load(SeqCst) == 0).await;
    }

    /// The machine, for one `operation`, under whose name the grants that it uses are reported.
    pub(crate) fn system(&self, instance: &Arc<Instance>, operation: &str) -> System {
        let system = self.system.get_or_init(|| {
            let extension = instance.extension();
            let (config, limits) = (Arc::clone(&extension.system), Arc::clone(&extension.limits));
            System::new(config, Arc::clone(&self.workplace), Arc::clone(&self.permissions), limits)
        });
        // A close that raced with making it may not have seen it.
        if self.closed.has_fired() {
            system.close();
        }
        system.witnessed(instance.session.audit.then(|| -> Witness {
            let (instance, operation) = (Arc::clone(instance), operation.to_owned());
            Arc::new(move |grant| instance.used(&operation, || grant))
        }))
    }
}

impl Drop for Landing<'_> {
    fn drop(&mut self) {
        if self.0.landings.fetch_sub(1, SeqCst) == 1 && self.0.closed.has_fired() {
            self.0.landed.notify_waiters();
        }
    }
}
