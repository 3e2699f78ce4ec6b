//! What an import's body is given once the checkpoint has passed it.
//!
//! A [`Permit`] is for one service, and never hands out the session or the instance. Every service can
//! look at its grants and limits, and keep state of its own. For more it must implement one of the
//! `Uses…` traits, each of which unlocks the methods in one `impl` block.

mod attention;
mod calls;
mod registry;
mod schedule;
mod values;

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::capability::{Capability, Grant, Permissions};
use carrel_contract::limits::Limits;
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint;
use carrel_runtime::instance::{Quota, WasiNotes};
use carrel_system::{Environment, System};
use ref_cast::{RefCastCustom, ref_cast_custom};

pub(crate) use self::attention::UsesAttention;
pub(crate) use self::calls::{CallKind, UsesCalls, UsesLog};
pub(crate) use self::registry::{UsesBus, UsesRegistry};
pub(crate) use self::schedule::UsesSchedule;
pub(crate) use self::values::UsesValues;
use super::agent::Agent;
use super::epoch::Epoch;
use super::scope::{self, ServiceState};
use super::{Instance, Lease, Shared, consent};

pub(crate) type Linker = checkpoint::Linker<Shared>;
pub(crate) type Interface<'a, Service> = checkpoint::Interface<'a, Permit<Service>>;
pub(crate) type Needs<Service, Arguments> = checkpoint::Needs<Permit<Service>, Arguments>;

/// One call of one of `Service`'s imports, by one context.
#[derive(RefCastCustom)]
#[repr(transparent)]
pub(crate) struct Permit<Service> {
    pass: checkpoint::Pass<Shared>,
    service: PhantomData<fn() -> Service>,
}

impl<Service: 'static> checkpoint::Permit for Permit<Service> {
    type Owner = Shared;

    fn new(pass: checkpoint::Pass<Shared>) -> Self {
        Permit { pass, service: PhantomData }
    }

    #[ref_cast_custom]
    fn from_ref(pass: &checkpoint::Pass<Shared>) -> &Self;
}

impl<Service> Permit<Service> {
    /// The user's name for the extension.
    pub(crate) fn extension(&self) -> &str {
        self.instance().name()
    }

    pub(crate) fn permissions(&self) -> &Permissions {
        &self.pass.context().permissions
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.instance().limits()
    }

    /// The session's working folder.
    pub(crate) fn cwd(&self) -> &Path {
        &self.pass.context().environment.cwd
    }

    /// Checks a capability that only some arguments need, and records its use.
    pub(crate) fn require(&self, capability: Capability) -> Result<(), Refusal> {
        self.permissions().require(capability)?;
        self.used(capability.into());
        Ok(())
    }

    /// The same, after asking the user for it if need be.
    pub(crate) async fn ask_for(&self, capability: Capability) -> Result<(), Refusal> {
        loop {
            let version = self.pass.context().permissions.number();
            let Err(denial) = self.permissions().require(capability) else { break };
            if !self.pass.may_ask() || !consent::ask(self.instance(), None, &denial, version).await
            {
                break;
            }
        }
        self.require(capability)
    }

    /// Records the use of a grant that the checkpoint could not name.
    pub(crate) fn used(&self, grant: Grant) {
        self.instance().used(self.pass.operation(), || grant);
    }

    /// Tells the user once that part of the call was left undone. A guard then counts as undecided.
    pub(crate) fn report_unsupported(&self, what: &str, message: String) {
        self.instance().refused(None, what, &Refusal::Unsupported(message));
    }

    pub(crate) fn lease(&self, quota: Quota, amount: usize) -> Result<Lease, Refusal> {
        Lease::take(self.instance(), quota, amount)
    }

    /// The service's own state in this instance. It is closed when the instance ends.
    pub(crate) fn state(&self, make: impl FnOnce() -> Service) -> Arc<Service>
    where
        Service: ServiceState,
    {
        scope::state(&self.instance().context, make)
    }

    fn instance(&self) -> &Arc<Instance> {
        self.pass.instance()
    }

    fn session(&self) -> &Arc<Shared> {
        &self.instance().session
    }

    /// The context's epoch.
    fn epoch(&self) -> &Arc<Epoch> {
        &self.pass.context().epoch
    }
}

/// The service speaks to the embedder's agent.
pub(crate) trait UsesAgent {}

impl<Service: UsesAgent> Permit<Service> {
    pub(crate) fn agent(&self) -> &dyn Agent {
        &*self.session().agent
    }
}

/// The service acts on files, programs, the network or variables.
pub(crate) trait UsesMachine {}

impl<Service: UsesMachine> Permit<Service> {
    pub(crate) fn system(&self) -> System {
        let system = scope::system(self.instance(), self.pass.context(), self.pass.operation());
        system.with_asker(self.pass.may_ask().then(|| scope::asker(self.instance())))
    }

    /// The machine, for starting a program whose own calls may be refused long after this import.
    pub(crate) fn system_for_child(&self) -> System {
        let system = self.system().with_session_file(self.session_file());
        system.with_refusal_observer(scope::child_observer(self.instance()))
    }

    pub(crate) fn wasi(&self) -> &WasiNotes {
        &self.instance().wasi
    }

    /// Whether the instance has had `session_start`.
    pub(crate) fn has_started(&self) -> bool {
        self.instance().has_started()
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.pass.context().environment
    }

    /// The current session's file, for an extension to which it tells nothing that `session.read` does not.
    pub(crate) fn session_file(&self) -> Option<PathBuf> {
        if !self.permissions().has(Capability::SessionRead) {
            return None;
        }
        self.session().agent.info().file.map(PathBuf::from)
    }
}
