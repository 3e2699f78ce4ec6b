//! An instance's record of its calls, and of the imports that wait on their behalf.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::fault::Fault;
use crate::owner::Owner;
use crate::signal::Signal;
use crate::wit::types::Origin;

pub type Reply = Result<Option<String>, Fault>;

/// How a call ended.
pub struct Finished {
    pub reply: Reply,
    /// The first refusal that the guest may have met on the call's behalf.
    pub refusal: Option<Arc<Fault>>,
}

impl From<Fault> for Finished {
    fn from(fault: Fault) -> Finished {
        Finished { reply: Err(fault), refusal: None }
    }
}

pub struct Call<O: Owner> {
    pub request: Request,
    pub role: O::Role,
}

/// An export, with its arguments.
pub enum Request {
    Activate,
    Event { handler: u32, name: Arc<str>, payload: Arc<str> },
    Tool { name: String, id: String, arguments: String },
    Command { name: String, arguments: String },
    Hook { name: String, payload: String },
}

pub(super) struct Calls<O: Owner> {
    pub(super) records: Vec<Record<O>>,
    pub(super) waits: Waits,
    /// Set once, when the instance begins to end.
    pub(super) ending: Option<Fault>,
    pub(super) is_gone: bool,
    /// Its epoch is winding down, and it takes no new calls.
    pub(super) door_closed: bool,
    /// Its epoch has ended, and it lives only as long as the commands that ended it.
    pub(super) lingering: bool,
    pub(super) last_id: u32,
    /// What is added to `cpu-time` until no call is left, for going through a large value.
    pub(super) reading_time: Duration,
    /// CPU time left for work that the user is watching, outside any call.
    pub(super) attention: Duration,
    /// Each is dropped when the calls up to its number have ended.
    pub(super) kept: Vec<(u32, Box<dyn Send>)>,
}

pub(super) struct Record<O: Owner> {
    pub(super) id: u32,
    /// Taken when the guest is called.
    pub(super) request: Option<Request>,
    /// Taken early if the call times out.
    pub(super) reply: Option<oneshot::Sender<Finished>>,
    pub(super) role: O::Role,
    pub(super) clock: Clock,
    /// The guest's number for the event handler, if it is one.
    pub(super) handler: Option<u32>,
    /// The CPU time that the instance may still use at full speed on its behalf.
    pub(super) allowance: Duration,
    pub(super) refusal: Option<Arc<Fault>>,
}

#[derive(Default)]
pub(super) struct Clock {
    /// Whether a whole beat has passed since the phase below began.
    pub(super) is_counting: bool,
    pub(super) spent: Duration,
    /// Time not charged because an import was blocking the instance.
    pub(super) blocked: Duration,
    /// Time not charged because of programs and requests.
    pub(super) excused: Duration,
    /// From here `spent` counts against the grace time.
    pub(super) is_aborted: bool,
}

impl<O: Owner> Calls<O> {
    pub(super) fn new() -> Calls<O> {
        Calls {
            records: Vec::new(),
            waits: Waits::default(),
            ending: None,
            is_gone: false,
            door_closed: false,
            lingering: false,
            last_id: 0,
            reading_time: Duration::ZERO,
            attention: Duration::ZERO,
            kept: Vec::new(),
        }
    }

    pub(super) fn find(&self, id: u32) -> Option<&Record<O>> {
        self.records.iter().find(|record| record.id == id)
    }

    /// Whether whatever the guest does now is background work, which is throttled.
    pub(super) fn is_background(&self) -> bool {
        self.attention.is_zero()
            && self
                .records
                .iter()
                .all(|record| record.allowance.is_zero() && !record.clock.is_aborted)
    }

    /// Charges every call under way. Gives whether that used up the last allowance.
    pub(super) fn spend_cpu(&mut self, time: Duration) -> bool {
        let was_background = self.is_background();
        self.attention = self.attention.saturating_sub(time);
        for record in &mut self.records {
            record.allowance = record.allowance.saturating_sub(time);
        }
        !was_background && !self.records.is_empty() && self.is_background()
    }

    pub(super) fn remove(&mut self, id: u32) -> Option<Record<O>> {
        let index = self.records.iter().position(|record| record.id == id)?;
        if self.records.len() == 1 {
            self.reading_time = Duration::ZERO;
        }
        Some(self.records.remove(index))
    }

    pub(super) fn signal_abort(&mut self, index: usize) {
        let record = &mut self.records[index];
        if !record.clock.is_aborted {
            record.clock = Clock { is_aborted: true, ..Clock::default() };
            self.waits.cancel_for_call(record.id);
            if let Some(withdrawn) = &self.waits.question {
                withdrawn.fire();
            }
        }
    }

    pub(super) fn excuse(&self, record: &Record<O>) -> Option<Excuse> {
        let excuse = |wait: &Waiting| {
            let is_its_own = match self.find(wait.origin.call) {
                Some(owner) if owner.id == record.id => true,
                // A gate may ask about parallel tool calls one at a time.
                Some(owner) => {
                    wait.awaited == Awaited::Answer
                        && owner.handler.is_some()
                        && owner.handler == record.handler
                }
                None => record.id <= wait.newest_call,
            };
            match wait.awaited {
                Awaited::Answer if is_its_own => Some(Excuse::Unlimited),
                Awaited::Machine if is_its_own => Some(Excuse::Limited),
                _ => None,
            }
        };
        self.waits.waiting.iter().filter_map(excuse).max()
    }
}

/// What an import waits for, which decides whether a call's clock runs meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// A timer, or the session. The clock runs.
    Other,
    /// A program or a request that was granted.
    Machine,
    /// A dialog or a model.
    Answer,
}

/// Why a call's clock is paused.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Excuse {
    /// It waits for a program or a request, which may hang. So this excuse runs out.
    Limited,
    /// It waits for a person or a model.
    Unlimited,
}

#[derive(Default)]
pub(super) struct Waits {
    pub(super) waiting: Vec<Waiting>,
    /// Imports that hold the whole instance.
    pub(super) blocking: u32,
    /// Withdraws the question about a grant that is open, if one is.
    pub(super) question: Option<Arc<Signal>>,
    pub(super) last_answer: Option<Instant>,
}

pub(super) struct Waiting {
    pub(super) origin: Origin,
    pub(super) awaited: Awaited,
    /// The newest call when the wait began.
    pub(super) newest_call: u32,
    pub(super) cancelled: Arc<Signal>,
}

impl Waits {
    pub(super) fn cancel_for_call(&self, call: u32) {
        for wait in self.waiting.iter().filter(|wait| wait.origin.call == call) {
            wait.cancelled.fire();
        }
    }
}
