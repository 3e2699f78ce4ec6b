//! The calls under way in an instance, from submitting one to its reply.

use std::sync::Arc;
use std::time::Duration;

use carrel_contract::event::BUS;
use carrel_contract::limits::Limit;
use carrel_contract::report::FailureKind;
use tokio::sync::oneshot;

use super::records::{Call, Clock, Finished, Record, Reply, Request};
use super::task::Task;
use super::{Fault, Instance};
use crate::owner::{Owner, Role};
use crate::signal::{Signal, until};

impl<O: Owner> Instance<O> {
    /// Queues a call, which starts by the time its reply is awaited. Calls start in the order submitted.
    pub fn submit(self: &Arc<Self>, call: Call<O>) -> Result<Pending<O>, Fault> {
        let size = match &call.request {
            Request::Activate => 0,
            Request::Event { payload, .. } => payload.len(),
            Request::Tool { arguments: text, .. }
            | Request::Command { arguments: text, .. }
            | Request::Hook { payload: text, .. } => text.len(),
        };
        if size > self.limits().count(Limit::ValueSize) {
            return Err(Fault::limit(
                self.limits(),
                Limit::ValueSize,
                "the value for it is too large",
            ));
        }
        let (sender, reply) = oneshot::channel();
        let mut calls = self.calls.lock();
        if let Some(fault) = &calls.ending {
            return Err(fault.clone());
        }
        if calls.door_closed {
            return Err(Fault::aborted("its epoch is ending"));
        }
        if calls.records.len() >= self.limits().count(Limit::Calls) {
            return Err(Fault::limit(
                self.limits(),
                Limit::Calls,
                "it has too many calls under way",
            ));
        }
        let id = calls.last_id.checked_add(1).unwrap_or(1);
        let answers_abort = !call.role.is_handler();
        let Call { request, role } = call;
        let (handler, allowance) = match &request {
            // Nobody waits for a listener, and an extension can call its own.
            Request::Event { handler, name, .. } if &**name == BUS => {
                (Some(*handler), Duration::ZERO)
            }
            Request::Event { handler, .. } => {
                (Some(*handler), self.limits().duration(Limit::BurstTime))
            }
            _ => (None, self.limits().duration(Limit::BurstTime)),
        };
        calls.last_id = id;
        calls.records.reserve_exact(1);
        calls.records.push(Record {
            id,
            request: Some(request),
            reply: Some(sender),
            role,
            clock: Clock::default(),
            handler,
            allowance,
            refusal: None,
        });
        drop(calls);
        self.account.count_call();
        Ok(Pending { instance: Some(Arc::clone(self)), id, reply, answers_abort })
    }

    /// Submits a call and waits for its reply.
    pub async fn call(self: &Arc<Self>, call: Call<O>, abort: Option<&Signal>) -> Reply {
        self.submit(call)?.reply(abort).await
    }

    /// The next call for the guest, if it can take one now.
    pub(crate) fn next_request(&self) -> Option<(u32, Request)> {
        loop {
            let mut calls = self.calls.lock();
            let index = calls.records.iter().position(|record| record.request.is_some())?;
            if index > 0 && !self.definition.overlaps_calls {
                return None;
            }
            let record = &mut calls.records[index];
            let id = record.id;
            let request = record.request.take()?;
            let has_timed_out = record.clock.is_aborted;
            drop(calls);
            if !has_timed_out {
                return Some((id, request));
            }
            self.finish(id, Ok(None));
        }
    }

    pub fn finish(&self, id: u32, reply: Reply) {
        let mut calls = self.calls.lock();
        let record = calls.remove(id);
        let door_closed = calls.door_closed;
        let is_over = calls.lingering && calls.records.is_empty();
        let oldest = calls.records.first().map_or(u32::MAX, |record| record.id);
        let expired: Vec<_> = calls.kept.extract_if(.., |(last, _)| *last < oldest).collect();
        drop(calls);
        drop(expired);
        let Some(Record { reply: sender, role, refusal, .. }) = record else { return };
        if !role.is_handler() {
            for (_, context) in self.successors.lock().iter().filter(|(call, _)| *call == id) {
                context.close();
            }
        }
        // The role goes first, so that a caller who has the reply finds the session free.
        drop(role);
        if let Some(sender) = sender {
            drop(sender.send(Finished { reply, refusal }));
        }
        if door_closed {
            self.wound_down.notify_waiters();
        }
        if is_over {
            self.stop();
        }
    }

    fn abort(&self, id: u32) {
        let mut calls = self.calls.lock();
        let Some(index) = calls.records.iter().position(|record| record.id == id) else { return };
        let record = &mut calls.records[index];
        // One that timed out before it could start stays, so that its grace time ends a stuck guest.
        if !record.clock.is_aborted && record.request.take().is_some() {
            drop(calls);
            self.finish(id, Err(Fault::aborted("it was aborted")));
        } else {
            calls.signal_abort(index);
            drop(calls);
        }
        self.task.wake();
    }

    /// Takes no more calls, and aborts all but the commands that are waiting for a replacement.
    pub fn close_door(&self) {
        let mut calls = self.calls.lock();
        calls.door_closed = true;
        let doomed: Vec<u32> = calls
            .records
            .iter()
            .filter(|record| !record.role.outlives_epoch())
            .map(|record| record.id)
            .collect();
        drop(calls);
        for id in doomed {
            self.abort(id);
        }
    }

    /// Waits for the calls that [`Instance::close_door`] aborted.
    pub async fn drained(&self) {
        until(&self.wound_down, || {
            self.calls.lock().records.iter().all(|record| record.role.outlives_epoch())
        })
        .await;
    }

    /// Stops the instance, unless it has a command that may outlive the epoch; then gives true.
    pub fn linger_or_stop(&self) -> bool {
        let mut calls = self.calls.lock();
        let lingers = calls.ending.is_none()
            && calls.records.iter().any(|record| record.role.outlives_epoch());
        calls.lingering = lingers;
        drop(calls);
        if !lingers {
            self.end(Fault::stopped());
            Task::drive_here(self);
        }
        lingers
    }

    /// Answers every call with the reason that the instance ended. Runs once the store is gone.
    pub(super) fn answer_all(&self, fault: Fault) {
        self.end(fault.clone());
        let mut calls = self.calls.lock();
        let records = std::mem::take(&mut calls.records);
        let fault = calls.ending.clone().unwrap_or(fault);
        calls.is_gone = true;
        drop(calls);
        let senders: Vec<_> = records.into_iter().filter_map(|record| record.reply).collect();
        let heard = senders
            .into_iter()
            .map(|sender| sender.send(fault.clone().into()))
            .filter(Result::is_ok)
            .count();
        if heard == 0 && fault.kind != FailureKind::Aborted {
            self.fail("background", fault);
        }
        self.wound_down.notify_waiters();
    }

    /// Looks at the role of a call that the guest has named.
    pub fn with_role<T>(&self, id: u32, look: impl FnOnce(Option<&O::Role>) -> T) -> T {
        look(self.calls.lock().find(id).map(|record| &record.role))
    }

    /// The number of the call under way, or 0 unless there is just one.
    pub(crate) fn only_call(&self) -> u32 {
        let calls = self.calls.lock();
        let mut begun = calls.records.iter().filter(|record| record.request.is_none());
        begun.next().filter(|_| begun.next().is_none()).map_or(0, |record| record.id)
    }

    pub fn is_aborted(&self, id: u32) -> bool {
        self.calls.lock().find(id).is_some_and(|record| record.clock.is_aborted)
    }
}

/// A submitted call. Dropping it aborts the call.
pub struct Pending<O: Owner> {
    /// None once the call is over.
    instance: Option<Arc<Instance<O>>>,
    id: u32,
    reply: oneshot::Receiver<Finished>,
    /// An aborted tool or command still has its say. Nobody waits for an aborted handler.
    answers_abort: bool,
}

impl<O: Owner> Pending<O> {
    pub async fn reply(self, abort: Option<&Signal>) -> Reply {
        self.finished(abort).await.reply
    }

    pub async fn finished(mut self, abort: Option<&Signal>) -> Finished {
        if let Some(instance) = &self.instance {
            if instance.task.should_yield() {
                tokio::task::yield_now().await;
            }
            if !abort.is_some_and(Signal::has_fired) {
                Task::drive_here(instance);
            }
        }
        let early = match abort {
            Some(abort) => abort.unless(&mut self.reply).await,
            None => Some((&mut self.reply).await),
        };
        let reply = match early {
            Some(reply) => reply,
            None if self.answers_abort => {
                if let Some(instance) = &self.instance {
                    instance.abort(self.id);
                }
                (&mut self.reply).await
            }
            None => return Fault::aborted("it was aborted").into(),
        };
        self.instance = None;
        reply.unwrap_or_else(|_| Fault::stopped().into())
    }
}

impl<O: Owner> Drop for Pending<O> {
    fn drop(&mut self) {
        if let Some(instance) = &self.instance {
            instance.abort(self.id);
        }
    }
}
