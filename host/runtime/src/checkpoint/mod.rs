//! The one place through which every import passes: epoch, then capability, then quota.
//!
//! A call that lacks its capability may wait while the user is asked for it. It then starts over, from
//! the epoch.
//!
//! An import cannot skip it. The only way to add one is an [`Interface`] method, because Wasmtime's
//! linker is private to this module, and each of those takes [`Needs`]. An import's body is given no
//! store: it reaches the session only through a [`Permit`]. That is made of a [`Pass`], which only this
//! module can make. WASI has no way of its own to the machine: it calls those imports.

mod consent;
mod guest;
mod import;
mod link;
mod needs;
mod table;
mod wasi;
mod weigh;

use std::borrow::Cow;
use std::sync::Arc;

use carrel_contract::capability::Grant;
use carrel_contract::limits::{Limit, Limits};
use carrel_contract::refusal::Refusal;
use wasmtime::component::Resource;

pub use self::consent::Consent;
pub(crate) use self::guest::Guest;
pub use self::link::{Interface, Linker};
use self::needs::Right;
pub use self::needs::{Check, Needs, WaitKind};
pub(crate) use self::table::Table;
pub use self::weigh::Weigh;
use crate::context::Context;
use crate::instance::Instance;
use crate::wit::ContextHandle;
use crate::wit::types::{DeniedError, Error, FailedError, LimitError};

/// The number of an instance's own context. A successor's is its place in the instance's list, plus one.
pub(crate) const OWN_CONTEXT: u32 = 0;

/// Turns a guest's handle into the context that it stands for. Wasmtime keeps a handle's number out
/// of the guest's reach, and a store knows only its own instance, so none can be forged.
struct Keyring<O: Consent>(Pass<O>);

struct Holder<O: Consent> {
    instance: Arc<Instance<O>>,
    context: Arc<Context<O>>,
}

impl<O: Consent> Keyring<O> {
    fn new(instance: &Arc<Instance<O>>) -> Self {
        let holder =
            Holder { instance: Arc::clone(instance), context: Arc::clone(&instance.context) };
        Keyring(Pass { holder: Arc::new(holder), operation: "" })
    }

    #[inline]
    fn pass(
        &mut self,
        handle: &Resource<ContextHandle>,
        operation: &'static str,
    ) -> wasmtime::Result<Cow<'_, Pass<O>>> {
        self.0.operation = operation;
        match handle.rep().checked_sub(1) {
            None => Ok(Cow::Borrowed(&self.0)),
            Some(index) => self.successor(index as usize).map(Cow::Owned),
        }
    }

    #[cold]
    fn successor(&self, index: usize) -> wasmtime::Result<Pass<O>> {
        let instance = Arc::clone(self.0.instance());
        let context = instance.successors.lock().get(index).map(|(_, context)| Arc::clone(context));
        let context =
            context.ok_or_else(|| wasmtime::format_err!("the host has lost a context"))?;
        Ok(Pass { holder: Arc::new(Holder { instance, context }), operation: self.0.operation })
    }
}

/// What an import's body is given: a [`Pass`], wrapped by its owner so as to show only part of it.
pub trait Permit: Send + 'static {
    type Owner: Consent;
    fn new(pass: Pass<Self::Owner>) -> Self;
    fn from_ref(pass: &Pass<Self::Owner>) -> &Self;
}

/// One call of one import, by one context.
pub struct Pass<O: Consent> {
    holder: Arc<Holder<O>>,
    operation: &'static str,
}

impl<O: Consent> Clone for Pass<O> {
    fn clone(&self) -> Self {
        Pass { holder: Arc::clone(&self.holder), operation: self.operation }
    }
}

impl<O: Consent> Pass<O> {
    /// The capability and the quotas. The caller has entered the context, which is the check of the epoch.
    fn check<P: Permit<Owner = O>, Arguments: Weigh>(
        &self,
        needs: &Needs<P, Arguments>,
        arguments: &Arguments,
    ) -> Result<(), Refusal> {
        let instance = self.instance();
        let limits = self.limits();
        match needs.right {
            Right::Capability(capability) => {
                self.context().permissions.require(capability)?;
                instance.used(self.operation, || capability.into());
            }
            Right::Machine(ref check) => check(P::from_ref(self), arguments)?,
            Right::Scoped(check) => {
                if let Some(grant) = check(P::from_ref(self), arguments)? {
                    instance.used(self.operation, || grant);
                }
            }
        }
        if !needs.before_start && !instance.has_started() {
            return Err(Refusal::invalid(format!(
                "`{}` cannot be called before `session_start`",
                self.operation
            )));
        }
        if needs.own_epoch_only && !Arc::ptr_eq(&self.holder.context, &instance.context) {
            return Err(Refusal::invalid("a context for a later epoch cannot register"));
        }
        if arguments.weight() > limits.count(Limit::ValueSize) {
            return Err(Refusal::limit(limits, Limit::ValueSize, "the arguments are too large"));
        }
        let Some(rate) = needs.rate else { return Ok(()) };
        let is_allowed = match needs.pace() {
            Some(_) => limits.get(rate) > 0,
            None if rate == Limit::LogRate => instance.may_log(),
            None => instance.take_from(rate).is_ok(),
        };
        if !is_allowed {
            let what = format!("`{}` was called too often", self.operation);
            return Err(Refusal::limit(limits, rate, what));
        }
        Ok(())
    }

    /// Waits until the rate allows another call, and the agent has room for what it may be told.
    async fn take_turn(&self, rate: Limit) {
        while let Err(wait) = self.instance().take_from(rate) {
            tokio::time::sleep(wait).await;
        }
        self.instance().session.room().await;
    }

    /// Puts a refusal in the guest's terms, and records it. `call` is the call on whose behalf the
    /// import was made, if the guest said.
    fn explain(&self, call: Option<u32>, mut refusal: Refusal) -> Error {
        if let Refusal::Denied(denial) = &mut refusal {
            O::advise(self.instance(), denial);
        }
        self.instance().refused(call, self.operation, &refusal);
        match refusal {
            Refusal::Stale => Error::Stale(self.instance().session.staleness(self.context())),
            Refusal::Denied(denial) => Error::Denied(DeniedError {
                capability: denial.capability.name().to_owned(),
                grant: denial.grant.as_ref().map(Grant::to_string).unwrap_or_default(),
                message: denial.to_string(),
            }),
            Refusal::Limit { limit, message } => {
                Error::Limit(LimitError { name: limit.name().to_owned(), message })
            }
            Refusal::Invalid(message) => Error::Invalid(message),
            Refusal::Cancelled => Error::Cancelled,
            Refusal::Unsupported(message) => Error::Unsupported(message),
            Refusal::Busy(message) => Error::Busy(message),
            Refusal::Failed { code, message } => {
                Error::Failed(FailedError { code: code.to_owned(), message })
            }
        }
    }

    pub fn instance(&self) -> &Arc<Instance<O>> {
        &self.holder.instance
    }

    pub fn context(&self) -> &Context<O> {
        &self.holder.context
    }

    fn limits(&self) -> &Limits {
        self.instance().limits()
    }

    /// Whether the user may be asked for a grant. Nobody is for a later epoch's context, which has only
    /// what both epochs had.
    pub fn may_ask(&self) -> bool {
        let instance = self.instance();
        Arc::ptr_eq(&self.holder.context, &instance.context) && instance.session.may_ask()
    }

    /// The import's name.
    pub fn operation(&self) -> &'static str {
        self.operation
    }

    /// Gives the guest another context, which ends with `call`. `make` is not used if that call has one
    /// already which `is_same`, so that asking again brings no fresh quotas.
    pub fn successor(
        &self,
        call: u32,
        is_same: impl Fn(&Context<O>) -> bool,
        make: impl FnOnce() -> Arc<Context<O>>,
    ) -> Result<Resource<ContextHandle>, Refusal> {
        let too_many =
            || Refusal::limit(self.limits(), Limit::Handles, "too many contexts were made");
        let handle =
            |index: usize| u32::try_from(index + 1).map(Resource::new_own).map_err(|_| too_many());
        let instance = self.instance();
        let known = instance
            .successors
            .lock()
            .iter()
            .position(|(owner, context)| *owner == call && is_same(context));
        if let Some(index) = known {
            return handle(index);
        }
        let context = make();
        let mut successors = instance.successors.lock();
        if successors.len() >= self.limits().count(Limit::Handles) {
            return Err(too_many());
        }
        if instance.with_role(call, |role| role.is_none()) {
            context.close();
        }
        successors.push((call, context));
        handle(successors.len() - 1)
    }
}
