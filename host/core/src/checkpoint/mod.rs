//! The one place through which every import passes: epoch, then capability, then quota.
//!
//! An import cannot skip it. The only way to add one is an [`Interface`] method, because Wasmtime's
//! linker is private to this module, and each of those takes [`Needs`]. An import's body is given no
//! store: it reaches the session only through a [`Permit`], which only this module can make.

mod context;
mod link;
mod needs;
mod usage;
mod weigh;
pub(crate) mod wit;

use std::borrow::Cow;
use std::sync::Arc;

use wasmtime::component::Resource;

pub(crate) use self::link::{Interface, Linker};
use self::needs::Right;
pub(crate) use self::needs::{Manner, Needs};
pub(crate) use self::usage::{Lease, Quota, Usage};
pub(crate) use self::weigh::Weigh;
use self::wit::types::{DeniedError, Error, FailedError, LimitError, StaleError};
use crate::agent::Agent;
use crate::capability::Grant;
use crate::instance::{Instance, Role};
use crate::limits::{Limit, Limits};
use crate::refusal::Refusal;
use crate::session::{Claim, Epoch, Shared};
use crate::system::System;

#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub use self::context::Context;

/// Turns a guest's handle into the context that it stands for. Wasmtime keeps a handle's number out
/// of the guest's reach, and a store knows only its own instance, so none can be forged.
pub(crate) struct Keyring(Permit);

struct Holder {
    instance: Arc<Instance>,
    context: Arc<Context>,
}

impl Keyring {
    /// The instance's own context. A successor's number is its place in the instance's list, plus one.
    pub(crate) const OWN: u32 = 0;

    pub(crate) fn new(instance: &Arc<Instance>) -> Keyring {
        let holder =
            Holder { instance: Arc::clone(instance), context: Arc::clone(&instance.context) };
        Keyring(Permit { holder: Arc::new(holder), operation: "" })
    }

    #[inline]
    fn permit(
        &mut self,
        handle: &Resource<Context>,
        operation: &'static str,
    ) -> wasmtime::Result<Cow<'_, Permit>> {
        self.0.operation = operation;
        match handle.rep().checked_sub(1) {
            None => Ok(Cow::Borrowed(&self.0)),
            Some(index) => self.successor(index as usize).map(Cow::Owned),
        }
    }

    #[cold]
    fn successor(&self, index: usize) -> wasmtime::Result<Permit> {
        let instance = Arc::clone(self.0.instance());
        let context = instance.successors.lock().get(index).map(|(_, context)| Arc::clone(context));
        let context =
            context.ok_or_else(|| wasmtime::format_err!("the host has lost a context"))?;
        Ok(Permit { holder: Arc::new(Holder { instance, context }), operation: self.0.operation })
    }
}

/// One call of one import, by one context.
#[derive(Clone)]
pub(crate) struct Permit {
    holder: Arc<Holder>,
    operation: &'static str,
}

impl Permit {
    /// The capability and the quotas. The caller holds a landing, which is the check of the epoch.
    fn check<Arguments: Weigh>(
        &self,
        needs: &Needs<Arguments>,
        arguments: &Arguments,
    ) -> Result<(), Refusal> {
        let (instance, limits) = (self.instance(), self.limits());
        match needs.right {
            Right::Capability(capability) => {
                self.permissions().require(capability)?;
                instance.used(self.operation, || capability.into());
            }
            Right::Scoped(check) => {
                check(self, arguments)?.into_iter().for_each(|grant| self.used(grant))
            }
        }
        if !needs.before_start && !instance.has_started() {
            return Err(Refusal::invalid(format!(
                "`{}` cannot be called before `session_start`",
                self.operation
            )));
        }
        if needs.own_epoch_only && self.context().is_successor {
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
        self.agent().room().await;
    }

    /// Puts a refusal in the guest's terms, and records it. `call` is the call on whose behalf the
    /// import was made, if the guest said.
    fn explain(&self, call: Option<u32>, refusal: Refusal) -> Error {
        self.instance().refused(call, self.operation, &refusal);
        match refusal {
            Refusal::Stale => {
                let (held, epoch) = (self.epoch().number, self.epoch());
                let ended_by = epoch.ended_by();
                // The session's counter moves a moment after the contexts close.
                let current =
                    self.session().epoch_number().max(held + u64::from(ended_by.is_some()));
                Error::Stale(StaleError {
                    held,
                    current,
                    ended_by: ended_by.unwrap_or("command").to_owned(),
                })
            }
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

    pub(crate) fn instance(&self) -> &Arc<Instance> {
        &self.holder.instance
    }

    pub(crate) fn context(&self) -> &Context {
        &self.holder.context
    }

    /// The context's epoch, which for a successor is not the instance's.
    pub(crate) fn epoch(&self) -> &Arc<Epoch> {
        &self.holder.context.epoch
    }

    pub(crate) fn session(&self) -> &Arc<Shared> {
        &self.instance().session
    }

    pub(crate) fn agent(&self) -> &dyn Agent {
        &*self.session().agent
    }

    /// The user's name for the extension.
    pub(crate) fn extension(&self) -> &str {
        self.instance().name()
    }

    pub(crate) fn limits(&self) -> &Limits {
        self.instance().limits()
    }

    pub(crate) fn system(&self) -> System {
        self.context().system(self.instance(), self.operation)
    }

    /// The import's name.
    pub(crate) fn operation(&self) -> &'static str {
        self.operation
    }

    /// The claim of this call, if it is a running command.
    pub(crate) fn command(&self, call: u32) -> Option<Arc<Claim>> {
        self.instance().with_role(call, |role| match role {
            Some(Role::Command(hold)) => Some(Arc::clone(&hold.claim)),
            _ => None,
        })
    }

    /// Refuses a wait that may need this instance's own handlers, if it cannot run them meanwhile.
    pub(crate) fn require_overlap(&self) -> Result<(), Refusal> {
        if self.instance().extension().overlaps_calls {
            return Ok(());
        }
        let operation = self.operation;
        Err(Refusal::Unsupported(format!(
            "`{operation}` could wait for ever in an extension that takes one call at a time"
        )))
    }

    /// Records the use of a grant that the checkpoint could not name.
    pub(crate) fn used(&self, grant: Grant) {
        self.instance().used(self.operation, || grant);
    }

    pub(crate) fn lease(&self, quota: Quota, amount: usize) -> Result<Lease, Refusal> {
        Lease::take(self.instance(), quota, amount)
    }

    /// Gives a command a context for `epoch`, with the grants that its extension has in both.
    pub(crate) fn successor(
        &self,
        epoch: &Arc<Epoch>,
        call: u32,
    ) -> Result<Option<Resource<Context>>, Refusal> {
        let Some(slot) = epoch.slot(self.extension()) else { return Ok(None) };
        let handle = |index: usize| u32::try_from(index + 1).ok().map(Resource::new_own);
        // A switch that changes nothing must not give another, with fresh quotas.
        let is_same = |(owner, context): &(u32, Arc<Context>)| {
            *owner == call && Arc::ptr_eq(&context.epoch, epoch)
        };
        if let Some(index) = self.instance().successors.lock().iter().position(is_same) {
            return Ok(handle(index));
        }
        let permissions = Arc::new(self.permissions().intersect(slot.extension.permissions()));
        let context = Context::new(self.session(), epoch, permissions, true);
        let mut successors = self.instance().successors.lock();
        if successors.len() >= self.limits().count(Limit::Handles) {
            return Err(Refusal::limit(
                self.limits(),
                Limit::Handles,
                "too many contexts were made",
            ));
        }
        if self.instance().with_role(call, |role| role.is_none()) {
            context.close();
        }
        successors.push((call, context));
        Ok(handle(successors.len() - 1))
    }
}
