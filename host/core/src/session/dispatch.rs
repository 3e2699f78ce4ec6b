//! Carrying one event to its handlers, one after another.

use std::sync::Arc;

use serde::Serialize;

use super::answers::Answerer;
use super::epoch::Slot;
use super::{Claim, Epoch, Shared};
use crate::capability::Capability;
use crate::error::Error;
use crate::event::{Combine, Event, Flow, Outcome, Round};
use crate::instance::{Fault, Handler, Instance, Topic};
use crate::report::{Failure, FailureKind};
use crate::signal::Signal;

/// Where, and for whom, calls into the instances are made.
#[derive(Clone, Copy)]
pub(super) struct Dispatch<'a> {
    pub(super) session: &'a Arc<Shared>,
    pub(super) epoch: &'a Arc<Epoch>,
    /// None for the host's own deliveries, which go on while the epoch winds down.
    pub(super) claim: Option<&'a Arc<Claim>>,
}

/// Looks at the round before and after each handler.
pub(super) type Interlude<'a> = &'a (dyn Fn(&mut Round<'_>) + Sync);

/// One event on its way.
struct Delivery<'a> {
    event: Event<'a>,
    round: Round<'a>,
    abort: Option<&'a Signal>,
    interlude: Interlude<'a>,
    failures: Vec<Failure>,
    /// Why a guard could not answer.
    closed_by: Option<String>,
}

impl<'a> Dispatch<'a> {
    pub(super) fn held(
        session: &'a Arc<Shared>,
        claim: &'a Arc<Claim>,
    ) -> Result<Dispatch<'a>, Error> {
        Ok(Dispatch { session, epoch: claim.epoch()?, claim: Some(claim) })
    }

    pub(super) fn unheld(session: &'a Arc<Shared>, epoch: &'a Arc<Epoch>) -> Dispatch<'a> {
        Dispatch { session, epoch, claim: None }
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
        self.emit(self.session.host.events.find(event)?, payload).await
    }

    pub(super) async fn emit(
        self,
        event: Event<'_>,
        payload: &(impl Serialize + Sync + ?Sized),
    ) -> Result<Outcome, Error> {
        if !self.epoch.is_subscribed(&Topic::Event(event.id)) {
            return self.check_live().map(|()| Outcome::default());
        }
        // Boxed, so that callers' futures stay small and the path above costs nothing.
        Box::pin(self.deliver(event, Round::new(event.kind, payload)?, &|_| {})).await
    }

    pub(super) async fn deliver(
        self,
        event: Event<'_>,
        round: Round<'_>,
        interlude: Interlude<'_>,
    ) -> Result<Outcome, Error> {
        self.check_live()?;
        if self.claim.is_some_and(|claim| claim.is_by_embedder()) {
            self.session.count_errand();
        }
        let is_gate = event.kind.combine() == Combine::Gate;
        // A turn that has been aborted still has to end, and to have its results filtered.
        let abort = self.abort().filter(|abort| is_gate || !abort.has_fired());
        let mut delivery =
            Delivery { event, round, abort, interlude, failures: Vec::new(), closed_by: None };
        if is_gate {
            self.gate(&mut delivery).await;
        } else {
            self.visit(&mut delivery, |_| true, None).await;
        }
        self.check_live()?;
        let result = match delivery.closed_by {
            Some(cause) => Some(event.kind.closed(&cause)),
            None => delivery.round.finish(),
        };
        Ok(Outcome { result, failures: delivery.failures })
    }

    /// Those that may rewrite go first, so only they can have approved something that then changed.
    async fn gate(self, delivery: &mut Delivery<'_>) {
        let rewrites = |slot: &Slot| slot.extension.permissions().has(Capability::ToolsControl);
        let mut approvals = Vec::new();
        if self.visit(delivery, rewrites, Some(&mut approvals)).await == Flow::Stop {
            return;
        }
        for (instance, handler, version) in approvals {
            if version < delivery.round.version
                && delivery.ask(&instance, handler, true).await == Flow::Stop
            {
                return;
            }
        }
        self.visit(delivery, |slot| !rewrites(slot), None).await;
    }

    async fn visit(
        self,
        delivery: &mut Delivery<'_>,
        chosen: impl Fn(&Slot) -> bool,
        mut approvals: Option<&mut Vec<(Arc<Instance>, Handler, u32)>>,
    ) -> Flow {
        let (topic, name) = (Topic::Event(delivery.event.id), delivery.event.kind.name());
        for slot in
            self.epoch.slots.iter().filter(|slot| chosen(slot) && slot.is_subscribed(&topic))
        {
            let instance = match self.ready(slot, name, delivery.abort).await {
                Ok(instance) => instance,
                Err(failure) => {
                    let Some(dead) = slot.instance() else { continue };
                    let sees_content =
                        dead.registry.lock().handlers(&topic).any(|handler| handler.sees_content);
                    match delivery.failed(&dead, sees_content, failure) {
                        Flow::Stop => return Flow::Stop,
                        Flow::Continue => continue,
                    }
                }
            };
            let handlers: Vec<Handler> = instance.registry.lock().handlers(&topic).collect();
            for handler in handlers {
                if self.check_live().is_err()
                    || delivery.ask(&instance, handler, false).await == Flow::Stop
                {
                    return Flow::Stop;
                }
                if let Some(approvals) = approvals.as_mut().filter(|_| handler.sees_content) {
                    approvals.push((Arc::clone(&instance), handler, delivery.round.version));
                }
                // Its other handlers would only repeat the report. A guard has stopped the event.
                if !instance.is_alive() && !delivery.is_guarded_by(&instance) {
                    break;
                }
            }
        }
        Flow::Continue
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
        let ready = Box::pin(self.session.ready(self.epoch, slot, event));
        let Some(abort) = abort else { return ready.await };
        let aborted =
            || Err(Fault::aborted("it was aborted").into_failure(&slot.extension.0, event));
        abort.unless(ready).await.unwrap_or_else(aborted)
    }
}

impl Delivery<'_> {
    async fn ask(
        &mut self,
        instance: &Arc<Instance>,
        handler: Handler,
        verdict_only: bool,
    ) -> Flow {
        let Event { kind, name, .. } = self.event;
        (self.interlude)(&mut self.round);
        let reply = instance.call(handler.call(name, self.round.payload()), self.abort).await;
        (self.interlude)(&mut self.round);
        let flow = match reply {
            Ok(Some(answer)) if handler.sees_content => {
                let author = Answerer { instance, event: name };
                author.submit(&answer, &mut self.round, verdict_only).await.map_err(Fault::from)
            }
            reply => reply.map(|_| Flow::Continue),
        };
        match flow {
            Ok(Flow::Stop) if kind.combine() == Combine::Gate => {
                instance.account.count_block();
                Flow::Stop
            }
            Ok(flow) => flow,
            Err(fault) => self.failed(instance, handler.sees_content, instance.fail(name, fault)),
        }
    }

    fn is_guarded_by(&self, instance: &Instance) -> bool {
        self.event
            .kind
            .guard()
            .is_some_and(|capability| instance.extension().permissions.has(capability))
    }

    fn failed(&mut self, instance: &Instance, sees_content: bool, failure: Failure) -> Flow {
        let was_aborted =
            failure.kind == FailureKind::Aborted && self.abort.is_some_and(Signal::has_fired);
        // An abort skips the remaining handlers, any of which might be a guard.
        if (sees_content && self.is_guarded_by(instance))
            || (was_aborted && self.event.kind.guard().is_some())
        {
            self.closed_by = Some(failure.to_string());
            if self.event.kind.combine() == Combine::Gate {
                instance.account.count_block();
            }
        }
        self.failures.push(failure);
        if was_aborted || self.closed_by.is_some() { Flow::Stop } else { Flow::Continue }
    }
}
