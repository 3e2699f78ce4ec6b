//! What a question about a grant does to the instance that caused it.
//!
//! Most imports do not say which call they serve. So while a question is open the clocks of all the
//! instance's calls stand still, and an abort of any of them withdraws it.

use std::sync::Arc;

use tokio::time::Instant;

use super::Instance;
use crate::owner::Owner;
use crate::signal::Signal;

/// The instance's one question, until this is dropped.
pub struct OpenQuestion<O: Owner> {
    instance: Arc<Instance<O>>,
    /// It fires on a drop too.
    pub withdrawn: Arc<Signal>,
}

impl<O: Owner> Instance<O> {
    /// If a question is open already, the error fires when that is over. An instance that is being
    /// aborted gets neither.
    pub fn open_question(self: &Arc<Self>) -> Option<Result<OpenQuestion<O>, Arc<Signal>>> {
        let mut calls = self.calls.lock();
        if calls.door_closed || calls.records.iter().any(|record| record.clock.is_aborted) {
            return None;
        }
        if let Some(other) = &calls.waits.question {
            return (!other.has_fired()).then(|| Err(Arc::clone(other)));
        }
        let withdrawn = Arc::clone(calls.waits.question.insert(Arc::default()));
        Some(Ok(OpenQuestion { instance: Arc::clone(self), withdrawn }))
    }

    pub(crate) fn has_asked_since(&self, time: Instant) -> bool {
        let waits = &self.calls.lock().waits;
        waits.question.is_some() || waits.last_answer.is_some_and(|answered| answered > time)
    }

    /// Drops `value` when the calls that are under way have ended. With none, it is given back.
    pub fn keep_for_calls<T: Send + 'static>(&self, value: T) -> Option<T> {
        let mut calls = self.calls.lock();
        let Some(last) = calls.records.last().map(|record| record.id) else { return Some(value) };
        calls.kept.push((last, Box::new(value)));
        None
    }
}

impl<O: Owner> Drop for OpenQuestion<O> {
    fn drop(&mut self) {
        let mut calls = self.instance.calls.lock();
        calls.waits.question = None;
        calls.waits.last_answer = Some(Instant::now());
        drop(calls);
        self.withdrawn.fire();
    }
}
