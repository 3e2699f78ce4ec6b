//! Asking the user what to do about a guard that cannot decide.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use carrel_contract::report::{Failure, FailureKind, Report};
use carrel_runtime::signal::Signal;

use super::Dispatch;
use crate::session::Instance;
use crate::session::epoch::{LastAnswer, Slot};
use crate::types::Recovery;

/// Asks, and prepares the extension for the answer. Events that fail together share one question,
/// and after a dismissal there is no other in the same turn.
pub(super) async fn recover(
    dispatch: Dispatch<'_>,
    slot: &Slot,
    failure: &Failure,
    abort: Option<&Signal>,
) -> Recovery {
    if failure.kind == FailureKind::Aborted || !dispatch.session.agent.info().has_ui {
        return Recovery::Stop;
    }
    let asked = dispatch.epoch.revoked.unless(ask_user(dispatch, slot, failure));
    let answer = match abort {
        Some(abort) => abort.unless(asked).await.flatten(),
        None => asked.await,
    };
    answer.unwrap_or(Recovery::Stop)
}

async fn ask_user(dispatch: Dispatch<'_>, slot: &Slot, failure: &Failure) -> Recovery {
    let was_open = slot.last_answer.try_lock().is_err();
    let mut last = slot.last_answer.lock().await;
    let claim = dispatch.claim.map(|claim| claim.number);
    let is_same_turn = claim.is_some() && last.claim == claim;
    match last.answer {
        Some(answer) if was_open => return answer,
        Some(Recovery::Stop) if is_same_turn => return Recovery::Stop,
        _ => last.answer = None,
    }

    let needs_restart = slot.instance().is_some_and(|instance| !instance.is_alive());
    let mut shown = failure.clone();
    if needs_restart {
        shown.message += "; trying again restarts it, and its state is reset";
    }
    let is_blind = |instance: &Arc<Instance>| {
        failure.kind == FailureKind::Denied && instance.started_blind.load(SeqCst)
    };
    let blind = slot.instance().filter(is_blind);
    if blind.is_some() {
        shown.message += "; trying again accepts it as it started";
    }
    let answer = dispatch.session.agent.recover(&shown).await;
    match answer {
        Recovery::TryAgain if needs_restart || failure.kind == FailureKind::Restarted => {
            slot.accept_restart();
        }
        Recovery::TryAgain => {
            if let Some(instance) = blind {
                instance.started_blind.store(false, SeqCst);
            }
        }
        Recovery::GoOnWithout => {
            slot.dismiss();
            dispatch.session.agent.report(Report::LeftOut(failure.clone()));
            dispatch.session.agent.registrations_changed();
        }
        Recovery::Stop => {}
    }
    *last = LastAnswer { answer: Some(answer), claim };
    answer
}
