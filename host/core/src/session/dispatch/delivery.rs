//! Carrying one event to its handlers, one after another.
//!
//! A *guard* is a handler that may block or edit what the event announces. Any other handler's
//! failure is reported and passed over. A guard's stops the event, unless the user says otherwise.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use carrel_contract::capability::Capability::{AgentSend, ContextEdit};
use carrel_contract::capability::Permissions;
use carrel_contract::error::Error;
use carrel_contract::event::{Combine, Event, Flow, MESSAGE_END, Outcome, Round};
use carrel_contract::refusal::Refusal;
use carrel_contract::report::{Failure, FailureKind};
use carrel_contract::value::SharedValue;
use carrel_runtime::instance::Fault;
use carrel_runtime::signal::Signal;

use super::Dispatch;
use super::answers::Answerer;
use super::recovery::recover;
use crate::session::Instance;
use crate::session::epoch::Slot;
use crate::session::instance::{Handler, Topic};
use crate::session::role::handler_call;
use crate::types::Recovery;

/// Looks at the round before and after each handler.
pub(crate) type Interlude<'a> = &'a (dyn Fn(&mut Round<'_>) + Sync);

/// One event on its way.
struct Delivery<'a> {
    dispatch: Dispatch<'a>,
    event: Event<'a>,
    round: Round<'a>,
    abort: Option<&'a Signal>,
    interlude: Interlude<'a>,
    /// What the gates that may rewrite have allowed so far.
    approvals: Vec<Approval<'a>>,
    failures: Vec<Failure>,
    stopped: Option<String>,
}

struct Approval<'a> {
    slot: &'a Slot,
    instance: Arc<Instance>,
    handler: Handler,
    /// The round's version once the handler had answered.
    version: u32,
}

/// How far an event has got through one extension's handlers.
#[derive(Default)]
struct Position {
    instance: Option<Arc<Instance>>,
    /// Those still to be asked, the next one last.
    handlers: Vec<Handler>,
}

impl Dispatch<'_> {
    pub(crate) async fn deliver(
        self,
        event: Event<'_>,
        round: Round<'_>,
        interlude: Interlude<'_>,
    ) -> Result<Outcome<SharedValue>, Error> {
        self.check_live()?;
        if self.claim.is_some_and(|claim| claim.is_by_embedder()) {
            self.session.count_request();
        }
        let is_gate = event.kind.combine() == Combine::Gate;
        // A turn that has been aborted still has to end, and to have its results filtered. Cutting
        // off a guard of a finished message would lose the message.
        let is_abortable =
            |abort: &&Signal| is_gate || (!abort.has_fired() && event.kind.name() != MESSAGE_END);
        let mut delivery = Delivery {
            dispatch: self,
            event,
            round,
            abort: self.abort().filter(is_abortable),
            interlude,
            approvals: Vec::new(),
            failures: Vec::new(),
            stopped: None,
        };
        if is_gate {
            delivery.gate().await;
        } else {
            delivery.visit(|_| true, false).await;
        }
        self.check_live()?;
        let Delivery { mut round, failures, stopped, .. } = delivery;
        let result = match &stopped {
            Some(cause) => Some(event.kind.closed(cause, &round.payload()).into()),
            None => round.finish(),
        };
        Ok(Outcome::new(result, failures, stopped))
    }
}

impl<'a> Delivery<'a> {
    /// Those that may rewrite go first, so only they can have approved something that then changed.
    async fn gate(&mut self) {
        let kind = self.event.kind;
        let slots = self.dispatch.epoch.slots.iter();
        let rewriters: Vec<&Slot> =
            slots.filter(|slot| slot.with_permissions(|it| kind.is_rewritten_by(it))).collect();
        let rewrites = |slot: &Slot| rewriters.iter().any(|it| std::ptr::eq(*it, slot));
        if self.visit(rewrites, false).await == Flow::Stop {
            return;
        }
        for Approval { slot, instance, handler, version } in std::mem::take(&mut self.approvals) {
            if version < self.round.version && slot.instance().is_some() {
                let position = Position { instance: Some(instance), handlers: vec![handler] };
                if self.consult(slot, position, true).await == Flow::Stop {
                    return;
                }
            }
        }
        let version = self.round.version;
        // One of these may rewrite after all, if the user is asked and allows it.
        if self.visit(|slot| !rewrites(slot), false).await == Flow::Continue
            && self.round.version != version
        {
            Box::pin(self.visit(|_| true, true)).await;
        }
    }

    async fn visit(&mut self, is_chosen: impl Fn(&Slot) -> bool, verdict_only: bool) -> Flow {
        let topic = Topic::Event(self.event.id);
        for slot in &self.dispatch.epoch.slots {
            if is_chosen(slot)
                && slot.is_subscribed(&topic)
                && self.consult(slot, Position::default(), verdict_only).await == Flow::Stop
            {
                return Flow::Stop;
            }
        }
        Flow::Continue
    }

    /// Asks one extension, and the user once if it is a guard that cannot decide.
    async fn consult(
        &mut self,
        slot: &'a Slot,
        mut position: Position,
        verdict_only: bool,
    ) -> Flow {
        let mut failure = match self.ask_all(slot, &mut position, verdict_only).await {
            Ok(flow) => return flow,
            Err(failure) => failure,
        };
        match Box::pin(recover(self.dispatch, slot, &failure, self.abort)).await {
            Recovery::GoOnWithout => {
                self.failures.push(failure);
                return Flow::Continue;
            }
            Recovery::TryAgain => {
                match Box::pin(self.ask_all(slot, &mut position, verdict_only)).await {
                    Ok(flow) => return flow,
                    Err(again) => failure = again,
                }
            }
            Recovery::Stop => {}
        }
        if self.event.kind.combine() == Combine::Gate {
            let session = self.dispatch.session;
            session.accounts.of(slot.extension.name(), &session.host.engine).count_block();
        }
        self.stopped = Some(failure.to_string());
        self.failures.push(failure);
        Flow::Stop
    }

    /// Asks the extension's remaining handlers. An error is a guard's, and has been reported.
    async fn ask_all(
        &mut self,
        slot: &'a Slot,
        position: &mut Position,
        verdict_only: bool,
    ) -> Result<Flow, Failure> {
        let Event { id, kind, name } = self.event;
        let instance = match self.dispatch.ready(slot, name, self.abort).await {
            Ok(instance) => instance,
            Err(_) if slot.instance().is_none() => return Ok(Flow::Continue),
            Err(failure) => return self.failed(slot.guards(self.event), failure),
        };
        if !position.instance.as_ref().is_some_and(|asked| Arc::ptr_eq(asked, &instance)) {
            position.handlers = instance.registry.lock().handlers(&Topic::Event(id)).collect();
            position.handlers.reverse();
            position.instance = Some(Arc::clone(&instance));
        }
        let permissions: &Permissions = &instance.permissions;
        let may_guard = kind.is_guarded_by(permissions);
        while let Some(&handler) = position.handlers.last() {
            if self.dispatch.check_live().is_err() {
                return Ok(Flow::Stop);
            }
            let mut is_guard = may_guard && handler.sees_content();
            let flow = match self.ask(&instance, handler, &mut is_guard, verdict_only).await {
                Ok(flow) => flow,
                Err(fault) => self.failed(is_guard, instance.fail(name, fault))?,
            };
            if flow == Flow::Stop {
                return Ok(Flow::Stop);
            }
            position.handlers.pop();
            if handler.sees_content()
                && kind.combine() == Combine::Gate
                && kind.is_rewritten_by(permissions)
            {
                let instance = Arc::clone(&instance);
                self.approvals.push(Approval {
                    slot,
                    instance,
                    handler,
                    version: self.round.version,
                });
            }
            // Its other handlers would only repeat the report, unless one of them is a guard.
            if !may_guard && !instance.is_alive() {
                break;
            }
        }
        if may_guard
            && let Some(fault) = distrust(slot, &instance)
            && slot.guards(self.event)
        {
            return Err(instance.fail(name, fault));
        }
        Ok(Flow::Continue)
    }

    /// A handler whose edit lacks a grant shows itself to be a guard, and `is_guard` is then set.
    async fn ask(
        &mut self,
        instance: &Arc<Instance>,
        handler: Handler,
        is_guard: &mut bool,
        verdict_only: bool,
    ) -> Result<Flow, Fault> {
        let Event { kind, name, .. } = self.event;
        (self.interlude)(&mut self.round);
        let _answering = instance.given.answering();
        let call =
            handler_call(instance, handler, name, self.round.payload(), || self.round.weight())?;
        let finished = instance.submit(call)?.finished(self.abort).await;
        (self.interlude)(&mut self.round);
        let changes = match finished.reply? {
            Some(answer) if handler.sees_content() => {
                let author = Answerer { instance, event: name };
                let judged = author.judge(&answer, &mut self.round, verdict_only).await;
                if let Err(Refusal::Denied(denial)) = &judged {
                    let is_edit = matches!(denial.capability, ContextEdit | AgentSend);
                    *is_guard |=
                        is_edit && !denial.is_harmless && kind.guard() == Some(denial.capability);
                }
                judged?
            }
            _ => Default::default(),
        };
        let flow = self.round.flow(&changes);
        if let Some(refusal) = finished.refusal.filter(|_| *is_guard && flow == Flow::Continue) {
            let cause =
                format!("its answer does not count, because it was refused something: {refusal}");
            return Err(Fault::new(refusal.kind, cause));
        }
        self.round.accept(changes);
        if flow == Flow::Stop && kind.combine() == Combine::Gate {
            instance.account.count_block();
        }
        Ok(flow)
    }

    /// Passes over a failure, unless it keeps a guard from deciding.
    fn failed(&mut self, is_guard: bool, failure: Failure) -> Result<Flow, Failure> {
        let was_aborted =
            failure.kind == FailureKind::Aborted && self.abort.is_some_and(Signal::has_fired);
        // An abort skips the remaining handlers.
        let slots = &self.dispatch.epoch.slots;
        if is_guard || (was_aborted && slots.iter().any(|slot| slot.guards(self.event))) {
            return Err(failure);
        }
        self.failures.push(failure);
        Ok(if was_aborted { Flow::Stop } else { Flow::Continue })
    }
}

/// Why nothing that this instance allows can count, if that is so.
fn distrust(slot: &Slot, instance: &Instance) -> Option<Fault> {
    if slot.has_lost_state() {
        let cause = "it was restarted and has lost its state, so it cannot allow anything until you \
                     agree to that or reload";
        return Some(Fault::new(FailureKind::Restarted, cause));
    }
    let denial = instance.denied_read().filter(|_| instance.started_blind.load(SeqCst))?;
    let cause = format!(
        "it cannot allow anything, because it was refused something as it started and may lack its \
         rules: {denial}; grant or deny that, and reload"
    );
    Some(Fault::new(FailureKind::Denied, cause))
}
