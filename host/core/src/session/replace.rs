//! Reload, new, fork and switch: all or nothing, when nothing holds the epoch.

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::limits::Limit;
use serde_json::json;

use super::dispatch::Dispatch;
use super::epoch::Epoch;
use super::greeting::Transition;
use super::lifecycle::{abandon, activate, start, wind_down};
use super::schedule::{Order, Phase, Schedule, Verdict};
use super::{Session, Shared};
use crate::types::{Replaced, Replacement, WhenBusy};

impl Session {
    /// As [`Session::replace`], for a reload that waits.
    pub async fn reload(&self) -> Result<(), Error> {
        self.replace(Replacement::Reload, WhenBusy::Wait).await.map(drop)
    }

    /// Ends this epoch and begins the next. Reloads that are waiting merge, and a second new, fork or
    /// switch is [`Error::Busy`].
    ///
    /// If a new instance fails to activate, the old ones go on. If a required one fails later, in
    /// `session_start`, the error comes with the epoch advanced, and it is started again on next use.
    ///
    /// # Cancel safety
    ///
    /// Once polled, the replacement happens even if the future is dropped.
    pub async fn replace(
        &self,
        replacement: Replacement,
        when_busy: WhenBusy,
    ) -> Result<Replaced, Error> {
        self.shared().count_request();
        let order = order(self.shared(), replacement, when_busy, None)?;
        Ok(order.verdict().await?.0)
    }
}

/// Queues a replacement. `asker` is the epoch of the extension that wants it.
pub(super) fn order(
    session: &Arc<Shared>,
    replacement: Replacement,
    when_busy: WhenBusy,
    asker: Option<&Epoch>,
) -> Result<Arc<Order>, Error> {
    let order = Order::new(replacement, when_busy, asker);
    let is_pointless = !order.is_decided && is_open_already(session, &order.replacement);
    let order = session.reschedule(|schedule| schedule.enqueue(order, when_busy, is_pointless))?;
    if when_busy == WhenBusy::Abort {
        session.runtime.spawn(force_after_grace(Arc::clone(session), Arc::clone(&order)));
    }
    Ok(order)
}

async fn force_after_grace(session: Arc<Shared>, order: Arc<Order>) {
    let grace = session.host.limits.duration(Limit::GraceTime);
    order.finished.unless(tokio::time::sleep(grace)).await;
    session.reschedule(|_| order.force());
}

fn is_open_already(session: &Shared, replacement: &Replacement) -> bool {
    replacement.target().is_some_and(|target| {
        let info = session.agent.info();
        info.id == target || info.file.as_deref() == Some(target)
    })
}

/// Everything that can still be called off. On success `draft` holds the next epoch.
async fn prepare(
    session: &Arc<Shared>,
    order: &Order,
    old: &Arc<Epoch>,
    draft: &mut Option<Arc<Epoch>>,
) -> Result<Replaced, Error> {
    let replacement = &order.replacement;
    if !order.is_decided {
        if is_open_already(session, replacement) {
            return Ok(Replaced::Unchanged);
        }
        session.agent.check_replacement(replacement).await?;
        if is_vetoed(session, replacement, old).await? {
            return Ok(Replaced::Vetoed);
        }
    }
    let is_reload = *replacement == Replacement::Reload;
    let rebuilt = if is_reload { session.agent.reload_extensions().await? } else { None };
    let extensions =
        rebuilt.unwrap_or_else(|| old.slots.iter().map(|slot| slot.extension.clone()).collect());
    let number = old.number + 1;
    let new = draft.insert(Epoch::new(
        number,
        if is_reload { old.conversation } else { number },
        extensions,
    ));
    activate(session, new, Some(old)).await?;
    Ok(Replaced::Done)
}

async fn is_vetoed(
    session: &Arc<Shared>,
    replacement: &Replacement,
    old: &Arc<Epoch>,
) -> Result<bool, Error> {
    let dispatch = Dispatch::unheld(session, old);
    let outcome = match replacement {
        Replacement::Reload => return Ok(false),
        Replacement::Fork { entry_id, position } => {
            let entry_id =
                if entry_id.is_some() { entry_id.clone() } else { session.agent.leaf_id().await? };
            let payload = json!({"entryId": entry_id.unwrap_or_default(), "position": position});
            dispatch.send("session_before_fork", &payload).await?
        }
        _ => {
            let payload = Transition {
                target_session_file: replacement.target(),
                ..Transition::because(replacement.reason())
            };
            dispatch.send("session_before_switch", &payload).await?
        }
    };
    Ok(outcome.is_cancelled())
}

async fn replace(session: &Arc<Shared>, order: &Order, draft: &mut Option<Arc<Epoch>>) -> Verdict {
    let lifecycle = session.lifecycle.lock().await;
    let replacement = &order.replacement;
    let old = session.epoch();
    let prepared = session
        .disposed
        .unless(prepare(session, order, &old, draft))
        .await
        .ok_or(Error::Disposed)??;
    let Some(new) = draft.clone() else { return Ok((prepared, old)) };

    session.reschedule(Schedule::revoke);
    let previous = session.agent.info().file.filter(|_| *replacement != Replacement::Reload);
    let target = session.agent.target_file(replacement);
    let leaving = Transition {
        target_session_file: target.as_deref(),
        ..Transition::because(replacement.reason())
    };
    wind_down(session, &old, replacement.name(), &leaving).await;
    session.reschedule(|schedule| match schedule.phase {
        Phase::Disposed => Err(Error::Disposed),
        _ => Ok(std::mem::replace(&mut schedule.epoch, Arc::clone(&new))),
    })?;
    *draft = None;
    if order.asked_in().is_none() {
        session.accounts.renew_history_quotas();
    }
    let handover = async {
        session.agent.replace(replacement).await;
        session.agent.before_start(&session.handle.upgrade()?).await;
        Some(())
    };
    session.disposed.unless(handover).await.flatten().ok_or(Error::Disposed)?;
    // A dispose does not wait for `session_start`; it aborts it.
    drop(lifecycle);
    let arriving = Transition {
        previous_session_file: previous.as_deref(),
        ..Transition::because(replacement.reason())
    };
    start(session, &new, &arriving).await?;
    Ok((Replaced::Done, new))
}

/// Tidies up after a replacement, even one whose agent panicked.
struct Attempt {
    session: Arc<Shared>,
    order: Arc<Order>,
    draft: Option<Arc<Epoch>>,
    verdict: Verdict,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if let Some(draft) = self.draft.take() {
            draft.abandon(self.order.replacement.name());
        }
        if std::thread::panicking() {
            abandon(&self.session);
        }
        self.session.reschedule(|schedule| schedule.enter(Phase::Open));
        self.order.finish(std::mem::replace(&mut self.verdict, Err(Error::Disposed)));
    }
}

pub(super) fn carry_out(
    session: Arc<Shared>,
    order: Arc<Order>,
) -> impl Future<Output = ()> + Send {
    let attempt = Attempt { session, order, draft: None, verdict: Err(Error::Disposed) };
    async move {
        let mut attempt = attempt;
        attempt.verdict = replace(&attempt.session, &attempt.order, &mut attempt.draft).await;
    }
}
