//! Making calls into the instances of one epoch.

mod answers;
mod delivery;
mod mapping;
mod recovery;

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::event::{Event, EventKind, Outcome, Round};
use carrel_contract::json;
use carrel_contract::report::{Failure, FailureKind};
use carrel_contract::value::SharedValue;
use carrel_runtime::instance::{Fault, Request};
use carrel_runtime::signal::Signal;
use serde::Serialize;
use serde_json::Value;

use super::epoch::{Epoch, Slot};
use super::instance::Topic;
use super::role::Role;
use super::schedule::Claim;
use super::{Call, Instance, Shared, restart};

/// Where, and for whom, calls into the instances are made.
#[derive(Clone, Copy)]
pub(super) struct Dispatch<'a> {
    pub(super) session: &'a Arc<Shared>,
    pub(super) epoch: &'a Arc<Epoch>,
    /// None for the host's own deliveries, which go on while the epoch winds down.
    pub(super) claim: Option<&'a Arc<Claim>>,
    /// Whether tool events are about an extension's own tool, to which the tool map does not apply.
    pub(super) keeps_names: bool,
}

/// Makes an event's payload. It is not called if no extension handles the event.
pub(super) trait MakePayload:
    FnOnce(&EventKind) -> Result<SharedValue, Error> + Send
{
}

impl<F: FnOnce(&EventKind) -> Result<SharedValue, Error> + Send> MakePayload for F {}

impl<'a> Dispatch<'a> {
    pub(super) fn held(
        session: &'a Arc<Shared>,
        claim: &'a Arc<Claim>,
    ) -> Result<Dispatch<'a>, Error> {
        Ok(Dispatch { session, epoch: claim.epoch()?, claim: Some(claim), keeps_names: false })
    }

    pub(super) fn unheld(session: &'a Arc<Shared>, epoch: &'a Arc<Epoch>) -> Dispatch<'a> {
        Dispatch { session, epoch, claim: None, keeps_names: false }
    }

    pub(super) fn abort(&self) -> Option<&'a Signal> {
        self.claim.map(|claim| &claim.abort)
    }

    pub(super) fn is_aborted(&self) -> bool {
        self.abort().is_some_and(Signal::has_fired)
    }

    /// Call it after looking at the instances, since an epoch that has ended seems to have none.
    pub(super) fn check_live(&self) -> Result<(), Error> {
        match if self.claim.is_some() { &self.epoch.revoked } else { &self.epoch.closed } {
            ended if !ended.has_fired() => Ok(()),
            _ if self.session.is_disposed() => Err(Error::Disposed),
            _ => Err(Error::Stale),
        }
    }

    pub(super) fn is_subscribed(&self, event: &str) -> bool {
        let event = self.session.host.events.find(event);
        event.is_ok_and(|event| self.epoch.is_subscribed(&Topic::Event(event.id)))
    }

    pub(super) async fn send(
        self,
        event: &str,
        payload: &(impl Serialize + Sync + ?Sized),
    ) -> Result<Outcome, Error> {
        let event = self.session.host.events.find(event)?;
        self.emit(event, |kind| kind.payload(payload)).await?.parsed()
    }

    /// As [`Dispatch::send`], for a payload that holds entries.
    pub(super) async fn send_shared(
        self,
        event: &str,
        payload: SharedValue,
    ) -> Result<Outcome, Error> {
        let event = self.session.host.events.find(event)?;
        self.emit(event, |kind| kind.shared_payload(&payload)).await?.parsed()
    }

    pub(super) async fn emit(
        self,
        event: Event<'_>,
        payload: impl MakePayload,
    ) -> Result<Outcome<SharedValue>, Error> {
        if !self.epoch.is_subscribed(&Topic::Event(event.id)) {
            return self.check_live().map(|()| Outcome::new(None, Vec::new(), None));
        }
        let payload = payload(event.kind)?;
        // Boxed, so that callers' futures stay small and the path above costs nothing.
        match self.mapped_tool(event, &payload) {
            Some(tool) => Box::pin(self.deliver_mapped(event, &tool, payload)).await,
            None => Box::pin(self.deliver(event, self.checked(event, payload)?, &|_| {})).await,
        }
    }

    /// As [`Dispatch::send`], for a payload whose Rust type shows that it fits the schema.
    pub(super) async fn send_typed(
        self,
        event: &str,
        payload: &(impl Serialize + Sync),
    ) -> Result<Outcome, Error> {
        let event = self.session.host.events.find(event)?;
        if !self.epoch.is_subscribed(&Topic::Event(event.id)) {
            return self.check_live().map(|()| Outcome::default());
        }
        let round = Round::new(event.kind, event.kind.payload(payload)?)?;
        Box::pin(self.deliver(event, round, &|_| {})).await?.parsed()
    }

    /// A payload that no handler will see need not fit its schema, so a sender may leave it out.
    fn checked<'e>(self, event: Event<'e>, payload: SharedValue) -> Result<Round<'e>, Error> {
        let mut round = Round::new(event.kind, payload)?;
        match round.check_payload() {
            Err(error) if self.epoch.slots.iter().any(|slot| sees_content(slot, event)) => {
                Err(error)
            }
            _ => Ok(round),
        }
    }

    pub(super) async fn ready(
        self,
        slot: &Slot,
        event: &str,
        abort: Option<&Signal>,
    ) -> Result<Arc<Instance>, Failure> {
        if let Some(instance) = slot.instance().filter(|instance| instance.is_alive()) {
            return Ok(instance);
        }
        let ready = Box::pin(restart::ready(self.session, self.epoch, slot, event));
        let Some(abort) = abort else { return ready.await };
        let aborted =
            || Err(Fault::aborted("it was aborted").into_failure(&slot.extension.0, event));
        abort.unless(ready).await.unwrap_or_else(aborted)
    }

    pub(super) async fn call_hook(
        self,
        slot: &Slot,
        hook: &str,
        payload: &Value,
        role: Role,
    ) -> Result<Option<Value>, Error> {
        let event = format!("hook {hook}");
        let instance = self.ready(slot, &event, self.abort()).await;
        let instance = instance.map_err(|failure| self.error(failure))?;
        let request = Request::Hook { name: hook.to_owned(), payload: payload.to_string() };
        let answer = instance.call(Call { request, role }, self.abort()).await.and_then(|answer| {
            answer
                .map(|answer| json::parse(&answer, instance.limits(), "its result"))
                .transpose()
                .map_err(Fault::from)
        });
        answer.map_err(|fault| self.error(instance.fail(&event, fault)))
    }

    /// An abort is not the extension's failure, wherever it caught the call.
    pub(super) fn error(self, failure: Failure) -> Error {
        match failure.kind {
            FailureKind::Aborted => self.check_live().err().unwrap_or(Error::Aborted),
            _ => failure.into(),
        }
    }
}

fn sees_content(slot: &Slot, event: Event<'_>) -> bool {
    let topic = Topic::Event(event.id);
    let wants_it = |instance: Arc<Instance>| {
        instance.registry.lock().handlers(&topic).any(|handler| handler.sees_content())
    };
    slot.guards(event) || slot.instance().is_some_and(wants_it)
}
