//! A piece of work's place in the schedule.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};

use carrel_contract::error::Error;
use carrel_runtime::signal::Signal;

use super::Phase;
use crate::session::Shared;
use crate::session::epoch::Epoch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A turn or compaction. These run one at a time, in order, and behind a waiting replacement.
    Exclusive,
    /// Anything else. It goes ahead of a waiting replacement, since a turn may be waiting for it.
    Concurrent,
    /// As `Concurrent`, and also while the session starts: an event that a `session_start` handler
    /// may be waiting for, such as the `model_select` that it caused.
    Passing,
}

/// What must not have changed by the time that a claim is admitted.
#[derive(Clone, Copy)]
pub(crate) enum Validity {
    None,
    /// The epoch with this number.
    Epoch(u64),
    /// The conversation, which a reload keeps. See [`Epoch::conversation`].
    Conversation(u64),
}

pub(crate) struct Claim {
    /// Unique in its session.
    pub(crate) number: u64,
    pub(super) kind: Kind,
    pub(super) validity: Validity,
    /// The number of the command that started this, and may be waiting for it.
    pub(super) parent: Option<u64>,
    admission: OnceLock<Result<Arc<Epoch>, Error>>,
    decided: Signal,
    pub(crate) abort: Signal,
    /// How many replacements this command has asked for.
    suspensions: AtomicU32,
}

impl Claim {
    pub(crate) fn is_suspended(&self) -> bool {
        self.suspensions.load(SeqCst) > 0
    }

    /// The epoch that it was admitted to.
    pub(crate) fn epoch(&self) -> Result<&Arc<Epoch>, Error> {
        self.admission.get().ok_or(Error::Stale)?.as_ref().map_err(Error::clone)
    }

    pub(crate) fn is_by_embedder(&self) -> bool {
        matches!(self.validity, Validity::None)
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.admission.get().is_none()
    }

    pub(super) fn holds(&self) -> bool {
        !self.is_waiting() && !self.is_suspended()
    }

    pub(super) fn decide(&self, admission: Result<Arc<Epoch>, Error>) {
        self.admission.get_or_init(|| admission);
        self.decided.fire();
    }
}

/// Withdraws its claim when dropped. It does not keep the session, so an agent may store one.
pub(crate) struct Hold {
    pub(crate) claim: Arc<Claim>,
    session: Weak<Shared>,
}

impl Hold {
    /// Takes a place in the queue. `parent` is the running command that asks, if it is one.
    pub(crate) fn new(
        session: &Arc<Shared>,
        kind: Kind,
        validity: Validity,
        parent: Option<&Claim>,
    ) -> Hold {
        let claim = session.reschedule(|schedule| {
            schedule.last_claim += 1;
            let claim = Arc::new(Claim {
                number: schedule.last_claim,
                kind,
                validity,
                parent: parent.map(|parent| parent.number),
                admission: OnceLock::new(),
                decided: Signal::default(),
                abort: Signal::default(),
                suspensions: AtomicU32::new(0),
            });
            match schedule.phase {
                Phase::Disposed => claim.decide(Err(Error::Disposed)),
                _ => schedule.claims.push(Arc::clone(&claim)),
            }
            claim
        });
        Hold { claim, session: Arc::downgrade(session) }
    }

    pub(crate) async fn admitted(self) -> Result<Hold, Error> {
        if self.claim.is_waiting() {
            self.claim.decided.fired().await;
        }
        self.claim.epoch()?;
        Ok(self)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(session) = self.session.upgrade() {
            let number = self.claim.number;
            session.reschedule(|schedule| schedule.claims.retain(|claim| claim.number != number));
        }
    }
}

/// A command's giving up of its hold. If the replacement does not happen, it takes the hold back.
pub(crate) struct Suspension {
    session: Arc<Shared>,
    command: Arc<Claim>,
}

impl Suspension {
    /// This starts nothing by itself, so that the command's own request can be the next to run.
    pub(crate) fn new(session: &Arc<Shared>, command: Arc<Claim>) -> Suspension {
        command.suspensions.fetch_add(1, SeqCst);
        Suspension { session: Arc::clone(session), command }
    }
}

impl Drop for Suspension {
    fn drop(&mut self) {
        self.session.reschedule(|schedule| {
            let is_listed = schedule.claims.iter().any(|claim| claim.number == self.command.number);
            if is_listed && schedule.phase == Phase::Open {
                self.command.suspensions.fetch_sub(1, SeqCst);
            }
        });
    }
}
