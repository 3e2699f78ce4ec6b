//! The work that a permit can ask of its session: turns, tool calls, renames and replacements.

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_contract::report::FailureKind;
use carrel_contract::versions::Versions;
use carrel_runtime::instance::{Fault, Quota};
use carrel_runtime::wit::ContextHandle;
use serde_json::Value;
use tokio::sync::oneshot;
use wasmtime::component::Resource;

use super::Permit;
use crate::session::dispatch::Dispatch;
use crate::session::epoch::Epoch;
use crate::session::role::Role;
use crate::session::schedule::{Claim, Hold, Kind, Suspension, Validity};
use crate::session::turn::QueuedTurn;
use crate::session::{Shared, history, naming, replace, scope, tools};
use crate::types::{Compaction, Entry, Replaced, Replacement, ToolCall, ToolResult, WhenBusy};

/// The epoch that a replacement led to.
pub(crate) struct NextEpoch(Arc<Epoch>);

/// A tool that is running, and so may call another under its turn.
pub(crate) struct RunningTool {
    pub(crate) id: String,
    session: Arc<Shared>,
    turn: Arc<Claim>,
}

impl RunningTool {
    pub(crate) async fn call(&self, call: ToolCall) -> ToolResult {
        tools::call_tool(&self.session, &self.turn, call).await.result
    }
}

/// The service asks the session for work, or waits for it.
pub(crate) trait UsesSchedule {}

impl<Service: UsesSchedule> Permit<Service> {
    pub(crate) fn epoch_number(&self) -> u64 {
        self.epoch().number
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.session().is_idle()
    }

    pub(crate) async fn wait_for_idle(&self) -> Result<(), Error> {
        self.session().wait_for_idle().await
    }

    pub(crate) fn abort_turn(&self) {
        self.session().abort_turn();
    }

    /// It never waits for handlers.
    pub(crate) fn rename(&self, name: &str) {
        naming::rename(self.session(), self.epoch(), name);
    }

    pub(crate) fn queue_turn(&self, call: u32) -> Result<QueuedTurn, Refusal> {
        if self.session().schedule.lock().length() >= self.limits().count(Limit::Queue) {
            return Err(Refusal::limit(self.limits(), Limit::Queue, "too many turns are queued"));
        }
        let hold = self.queue(call, Validity::Conversation(self.epoch().conversation));
        Ok(QueuedTurn { hold, session: self.session().handle.clone() })
    }

    pub(crate) fn running_tool(&self, call: u32) -> Option<RunningTool> {
        self.instance().with_role(call, |role| match role {
            Some(Role::Tool(turn, progress)) => Some(RunningTool {
                id: progress.id.clone(),
                session: Arc::clone(self.session()),
                turn: Arc::clone(turn),
            }),
            _ => None,
        })
    }

    /// Takes a place among the turns now, and compacts when that comes.
    pub(crate) fn compact(
        &self,
        call: u32,
        compaction: Compaction,
    ) -> impl Future<Output = Result<Option<Entry>, Error>> + use<Service> {
        let session = Arc::clone(self.session());
        let place = self.queue(call, Validity::Epoch(self.epoch().number));
        async move {
            let hold = place.admitted().await?;
            history::compact(Dispatch::held(&session, &hold.claim)?, &compaction).await
        }
    }

    /// Takes a place among the turns now, and moves the leaf when that comes.
    pub(crate) fn navigate(
        &self,
        call: u32,
        target_id: String,
        options: Value,
    ) -> impl Future<Output = Result<bool, Error>> + use<Service> {
        let session = Arc::clone(self.session());
        let place = self.queue(call, Validity::Epoch(self.epoch().number));
        async move {
            let hold = place.admitted().await?;
            history::navigate(Dispatch::held(&session, &hold.claim)?, &target_id, options).await
        }
    }

    /// Gives up the hold of `call`, if it is a command that can wait for a replacement.
    pub(crate) fn suspend(&self, call: u32) -> Option<Suspension> {
        let command = self.command(call).filter(|_| self.overlaps_calls())?;
        Some(Suspension::new(self.session(), command))
    }

    /// Queues a replacement now. It happens even if the future is dropped.
    pub(crate) fn replace(
        &self,
        replacement: Replacement,
    ) -> Result<impl Future<Output = Result<(Replaced, NextEpoch), Error>> + use<Service>, Error>
    {
        let order =
            replace::order(self.session(), replacement, WhenBusy::Wait, Some(self.epoch()))?;
        Ok(async move {
            let (replaced, epoch) = order.verdict().await?;
            Ok((replaced, NextEpoch(epoch)))
        })
    }

    /// For a replacement that the agent has carried out itself.
    pub(crate) fn current_epoch(&self) -> NextEpoch {
        NextEpoch(self.session().epoch())
    }

    /// Gives a command a context for `epoch`, with the grants that its extension has in both.
    pub(crate) fn successor(
        &self,
        call: u32,
        NextEpoch(epoch): &NextEpoch,
    ) -> Result<Option<Resource<ContextHandle>>, Refusal> {
        let Some(slot) = epoch.slot(self.extension()) else { return Ok(None) };
        let make = || {
            let permissions = slot.with_permissions(|later| self.permissions().intersect(later));
            scope::context(self.session(), epoch, Arc::new(Versions::new(permissions)))
        };
        self.pass.successor(call, |context| Arc::ptr_eq(&context.epoch, epoch), make).map(Some)
    }

    /// Runs work that must finish even if its asker traps. A failure that nobody awaits is reported.
    pub(crate) fn in_background<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<oneshot::Receiver<Result<T, Error>>, Refusal> {
        let place = self.lease(Quota::Queue, 1)?;
        let asker = self.pass.clone();
        let (sender, receiver) = oneshot::channel();
        self.session().runtime.spawn(async move {
            let _place = place;
            let Err(Err(unheard)) = sender.send(work.await) else { return };
            if !matches!(unheard, Error::Disposed | Error::Stale | Error::Aborted) {
                asker.instance().fail(asker.operation(), Fault::new(FailureKind::Threw, unheard));
            }
        });
        Ok(receiver)
    }

    fn queue(&self, call: u32, validity: Validity) -> Hold {
        Hold::new(self.session(), Kind::Exclusive, validity, self.command(call).as_deref())
    }

    /// The claim of this call, if it is a running command.
    fn command(&self, call: u32) -> Option<Arc<Claim>> {
        self.instance().with_role(call, |role| match role {
            Some(Role::Command(hold)) => Some(Arc::clone(&hold.claim)),
            _ => None,
        })
    }
}
