//! What a session keeps with each context.

use std::any::Any;
use std::sync::Arc;

use carrel_contract::capability::{Permissions, printable};
use carrel_contract::refusal::Refusal;
use carrel_contract::versions::Versions;
use carrel_system::{Asker, Environment, RefusalObserver, System, UseObserver};
use parking_lot::Mutex;

use super::epoch::Epoch;
use super::{Context, Instance, Shared, consent};

pub(crate) struct Scope {
    /// For a successor, this is not its instance's.
    pub(crate) epoch: Arc<Epoch>,
    /// The session's folder and variables, as they were when the context was made.
    pub(crate) environment: Arc<Environment>,
    /// At most one of each type. Most contexts never have any.
    states: Mutex<Vec<Arc<dyn ServiceState>>>,
}

/// What a service keeps with a context, such as a quota or open handles.
pub(crate) trait ServiceState: Any + Send + Sync {
    /// Ends whatever it has started. It is called when the context closes, maybe more than once.
    fn close(&self) {}
}

impl ServiceState for System {
    fn close(&self) {
        (**self).close();
    }
}

impl carrel_runtime::owner::Scope for Scope {
    fn close(&self) {
        let states = self.states.lock().clone();
        for state in states {
            state.close();
        }
    }
}

/// The context's state of this type, which `make` gives on first use.
pub(crate) fn state<T: ServiceState>(context: &Context, make: impl FnOnce() -> T) -> Arc<T> {
    let mut states = context.states.lock();
    for state in states.iter() {
        let state: Arc<dyn Any + Send + Sync> = state.clone();
        if let Ok(state) = state.downcast() {
            return state;
        }
    }
    let state = Arc::new(make());
    states.push(state.clone());
    drop(states);
    // A close that came first did not see it.
    if context.closed.has_fired() {
        state.close();
    }
    state
}

/// Makes a context that ends with `epoch`.
pub(crate) fn context(
    session: &Shared,
    epoch: &Arc<Epoch>,
    permissions: Arc<Versions<Permissions>>,
) -> Arc<Context> {
    let environment = Arc::clone(&session.environment.lock());
    let scope = Scope { epoch: Arc::clone(epoch), environment, states: Mutex::default() };
    let context = Context::new(permissions, scope);
    epoch.enrol(&context);
    context
}

/// The machine, for one `operation`, under whose name the grants that it uses are reported.
pub(crate) fn system(instance: &Arc<Instance>, context: &Context, operation: &str) -> System {
    let system = state(context, || {
        System::new(
            Arc::clone(&instance.extension().system),
            Arc::clone(&context.environment),
            Arc::clone(&context.permissions),
            Arc::clone(&instance.definition.limits),
        )
    });
    system.observed_by(instance.session.audit.then(|| -> UseObserver {
        // A child keeps its observers, and must not keep the instance.
        let instance = Arc::downgrade(instance);
        let operation = operation.to_owned();
        Arc::new(move |grant| {
            if let Some(instance) = instance.upgrade() {
                instance.used(&operation, || grant);
            }
        })
    }))
}

/// Tells the user what `instance`'s children are refused, and counts it against its guards.
pub(crate) fn child_observer(instance: &Arc<Instance>) -> RefusalObserver {
    let instance = Arc::downgrade(instance);
    Arc::new(move |program, refusal| {
        if let Some(instance) = instance.upgrade() {
            let mut refusal = refusal.clone();
            if let Refusal::Denied(denial) = &mut refusal {
                consent::advise(&instance, denial);
            }
            instance.child_refused(&format!("a call by `{}`", printable(program)), &refusal);
        }
    })
}

/// Asks the user for what `instance` or one of its children is denied.
pub(crate) fn asker(instance: &Arc<Instance>) -> Asker {
    let instance = Arc::downgrade(instance);
    Arc::new(move |program, denial, version| match instance.upgrade() {
        Some(instance) => consent::ask(&instance, program, denial, version),
        None => Box::pin(std::future::ready(false)),
    })
}

/// The context's machine, if it has ever used it.
pub(crate) fn used_system(context: &Context) -> Option<Arc<System>> {
    let states = context.states.lock();
    states.iter().find_map(|state| (state.clone() as Arc<dyn Any + Send + Sync>).downcast().ok())
}
