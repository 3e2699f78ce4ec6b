//! Asking the user what to do about a guard that cannot decide.

use std::sync::{Arc, Weak};

use carrel_contract::report::{Failure, FailureKind, Report};
use carrel_runtime::signal::Signal;
use tokio::sync::Mutex;

use super::epoch::Slot;
use super::{Claim, Dispatch};
use crate::agent::Recovery;

/// The question about one extension. It is locked while it is open.
#[derive(Default)]
pub(super) struct Question(Mutex<Answered>);

#[derive(Default)]
struct Answered {
    /// None if the last question was withdrawn.
    answer: Option<Recovery>,
    /// The turn in which it was given.
    turn: Weak<Claim>,
}

impl Dispatch<'_> {
    /// Asks, and prepares the extension for the answer. Events that fail together share one question,
    /// and after a dismissal there is no other in the same turn.
    pub(super) async fn recover(
        self,
        slot: &Slot,
        failure: &Failure,
        abort: Option<&Signal>,
    ) -> Recovery {
        if failure.kind == FailureKind::Aborted || !self.session.agent.info().has_ui {
            return Recovery::Stop;
        }
        let asked = self.epoch.revoked.unless(self.ask_user(slot, failure));
        let answer = match abort {
            Some(abort) => abort.unless(asked).await.flatten(),
            None => asked.await,
        };
        answer.unwrap_or(Recovery::Stop)
    }

    async fn ask_user(self, slot: &Slot, failure: &Failure) -> Recovery {
        let was_open = slot.question.0.try_lock().is_err();
        let mut last = slot.question.0.lock().await;
        let turn = self.claim.map(Arc::downgrade).unwrap_or_default();
        let is_same_turn = self.claim.is_some() && last.turn.ptr_eq(&turn);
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
        let answer = self.session.agent.recover(&shown).await;
        match answer {
            Recovery::TryAgain if needs_restart || failure.kind == FailureKind::Restarted => {
                slot.accept_restart();
            }
            Recovery::GoOnWithout => {
                slot.dismiss();
                self.session.agent.report(Report::LeftOut(failure.clone()));
                self.session.agent.registrations_changed();
            }
            _ => {}
        }
        *last = Answered { answer: Some(answer), turn };
        answer
    }
}
