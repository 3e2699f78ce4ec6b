//! The right to act on a session during one epoch.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use carrel_contract::capability::Permissions;
use carrel_contract::refusal::Refusal;
use carrel_contract::versions::Versions;
use tokio::sync::Notify;

use crate::owner::{Owner, Scope};
use crate::signal::{Signal, until};

/// What a guest's `context` handle stands for. It dereferences to its owner's scope.
///
/// An effect happens only under an [`EffectGuard`]. A closed context gives no new guards, and an epoch
/// has ended only once those that it gave are dropped.
pub struct Context<O: Owner> {
    /// The user may add to them while it is open.
    pub permissions: Arc<Versions<Permissions>>,
    pub closed: Signal,
    effects: AtomicUsize,
    effect_ended: Notify,
    scope: O::Scope,
}

/// While this lives, the context's epoch has not ended.
pub(crate) struct EffectGuard<'a, O: Owner>(&'a Context<O>);

impl<O: Owner> Context<O> {
    pub fn new(permissions: Arc<Versions<Permissions>>, scope: O::Scope) -> Arc<Context<O>> {
        Arc::new(Context {
            permissions,
            closed: Signal::default(),
            effects: AtomicUsize::new(0),
            effect_ended: Notify::new(),
            scope,
        })
    }

    /// Hold the result only across work that ends by itself, never across an `await`.
    pub(crate) fn enter(&self) -> Result<EffectGuard<'_, O>, Refusal> {
        // Counted before the test, so that whoever closes the context and then finds no effects
        // knows that none can follow.
        self.effects.fetch_add(1, SeqCst);
        let guard = EffectGuard(self);
        if self.closed.has_fired() { Err(Refusal::Stale) } else { Ok(guard) }
    }

    pub fn close(&self) {
        self.closed.fire();
        self.scope.close();
    }

    /// After [`Context::close`], waits for the effects that had already begun.
    pub async fn quiet(&self) {
        until(&self.effect_ended, || self.effects.load(SeqCst) == 0).await;
    }
}

impl<O: Owner> Deref for Context<O> {
    type Target = O::Scope;

    fn deref(&self) -> &O::Scope {
        &self.scope
    }
}

impl<O: Owner> Drop for EffectGuard<'_, O> {
    fn drop(&mut self) {
        if self.0.effects.fetch_sub(1, SeqCst) == 1 && self.0.closed.has_fired() {
            self.0.effect_ended.notify_waiters();
        }
    }
}
