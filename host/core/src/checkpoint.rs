//! The runtime's checkpoint, and what an import that has passed it reaches in a [`Shared`] session.

use std::sync::{Arc, OnceLock};

use carrel_contract::capability::Permissions;
use carrel_runtime::checkpoint;
pub(crate) use carrel_runtime::checkpoint::{WaitKind, Weigh};
pub(crate) use carrel_runtime::instance::Quota;
use carrel_system::{System, Witness, Workplace};

use crate::agent::Agent;
use crate::instance::{Instance, Role};
use crate::session::{Claim, Epoch, Shared};

pub(crate) type Context = carrel_runtime::context::Context<Shared>;
pub(crate) type Interface<'a> = checkpoint::Interface<'a, Shared>;
pub(crate) type Lease = carrel_runtime::instance::Lease<Shared>;
pub(crate) type Linker = checkpoint::Linker<Shared>;
pub(crate) type Needs<Arguments> = checkpoint::Needs<Shared, Arguments>;
pub(crate) type Permit = checkpoint::Permit<Shared>;

/// What the session keeps with each context.
pub(crate) struct Scope {
    /// For a successor, this is not its instance's.
    pub(crate) epoch: Arc<Epoch>,
    /// The session's folder and variables, as they were when the context was made.
    pub(crate) workplace: Arc<Workplace>,
    /// Its open files, children and requests. Most contexts never have any.
    system: OnceLock<System>,
}

impl carrel_runtime::owner::Scope for Scope {
    fn close(&self) {
        if let Some(system) = self.system.get() {
            system.close();
        }
    }
}

/// Makes a context that ends with `epoch`.
pub(crate) fn context(
    session: &Shared,
    epoch: &Arc<Epoch>,
    permissions: Arc<Permissions>,
) -> Arc<Context> {
    let workplace = Arc::clone(&session.workplace.lock());
    let scope = Scope { epoch: Arc::clone(epoch), workplace, system: OnceLock::new() };
    let context = Context::new(permissions, scope);
    epoch.enrol(&context);
    context
}

/// The machine, for one `operation`, under whose name the grants that it uses are reported.
pub(crate) fn system(instance: &Arc<Instance>, context: &Context, operation: &str) -> System {
    let system = context.system.get_or_init(|| {
        System::new(
            Arc::clone(&instance.extension().system),
            Arc::clone(&context.workplace),
            Arc::clone(&context.permissions),
            Arc::clone(&instance.definition.limits),
        )
    });
    // A close that raced with making it may not have seen it.
    if context.closed.has_fired() {
        system.close();
    }
    system.witnessed(instance.session.audit.then(|| -> Witness {
        let instance = Arc::clone(instance);
        let operation = operation.to_owned();
        Arc::new(move |grant| instance.used(&operation, || grant))
    }))
}

/// For the services that act on the session.
pub(crate) trait SessionAccess {
    fn session(&self) -> &Arc<Shared>;

    /// The context's epoch.
    fn epoch(&self) -> &Arc<Epoch>;

    /// The claim of this call, if it is a running command.
    fn command(&self, call: u32) -> Option<Arc<Claim>>;
}

/// For the services that speak to the agent.
pub(crate) trait AgentAccess {
    fn agent(&self) -> &dyn Agent;
}

/// For the services that act on the machine.
pub(crate) trait SystemAccess {
    fn system(&self) -> System;
}

impl SessionAccess for Permit {
    fn session(&self) -> &Arc<Shared> {
        &self.instance().session
    }

    fn epoch(&self) -> &Arc<Epoch> {
        &self.context().epoch
    }

    fn command(&self, call: u32) -> Option<Arc<Claim>> {
        self.instance().with_role(call, |role| match role {
            Some(Role::Command(hold)) => Some(Arc::clone(&hold.claim)),
            _ => None,
        })
    }
}

impl AgentAccess for Permit {
    fn agent(&self) -> &dyn Agent {
        &*self.session().agent
    }
}

impl SystemAccess for Permit {
    fn system(&self) -> System {
        system(self.instance(), self.context(), self.operation())
    }
}
