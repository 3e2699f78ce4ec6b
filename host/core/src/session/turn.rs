//! A turn: the agent at work, holding the epoch.

use carrel_contract::error::Error;
use carrel_contract::event::Outcome;
use carrel_contract::value::SharedValue;
use serde::Serialize;

use super::dispatch::Dispatch;
use super::schedule::{Hold, Kind};
use super::{Session, WeakSession};

/// One run of the agent, from a prompt until it settles. While it lives, no other turn or compaction
/// begins, and replacements wait. Drop it to end it.
///
/// Its methods may run at the same time, for tools that are called in parallel. Dropping one of
/// their futures aborts the handler or tool that it was waiting for.
pub struct Turn {
    pub(super) hold: Hold,
    session: Session,
}

/// A turn that an extension asked for, with its place in the queue. Dropping it gives that up.
pub struct QueuedTurn {
    pub(super) hold: Hold,
    pub(super) session: WeakSession,
}

impl Session {
    /// Begins a turn, once the turns before it and any replacement are done.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future gives up its place in the queue.
    pub async fn turn(&self) -> Result<Turn, Error> {
        Ok(Turn { hold: self.shared().hold(Kind::Exclusive).await?, session: self.clone() })
    }
}

impl QueuedTurn {
    /// Waits for its place. It outlasts a reload, and is [`Error::Stale`] after a new, fork or switch.
    pub async fn begin(self) -> Result<Turn, Error> {
        let hold = self.hold.admitted().await?;
        Ok(Turn { hold, session: self.session.upgrade().ok_or(Error::Disposed)? })
    }
}

impl Turn {
    pub(super) fn dispatch(&self) -> Result<Dispatch<'_>, Error> {
        Dispatch::held(self.session.shared(), &self.hold.claim)
    }

    /// As [`Session::emit`]. An abort cancels the handlers that are running; events sent after it are
    /// still delivered, so that the turn can end in order.
    pub async fn emit(
        &self,
        event: &str,
        payload: &(impl Serialize + Sync + ?Sized),
    ) -> Result<Outcome, Error> {
        let event = self.session.shared().host.events.for_embedder(event)?;
        self.dispatch()?.emit(event, |kind| kind.payload(payload)).await?.parsed()
    }

    /// As [`Session::emit_shared`], within this turn.
    pub async fn emit_shared(
        &self,
        event: &str,
        payload: &SharedValue,
    ) -> Result<Outcome<SharedValue>, Error> {
        let event = self.session.shared().host.events.for_embedder(event)?;
        self.dispatch()?.emit(event, |kind| kind.shared_payload(payload)).await
    }

    /// Whether it has been aborted: by the embedder, an extension, a replacement or dispose.
    pub fn is_aborted(&self) -> bool {
        self.hold.claim.abort.has_fired()
    }

    /// Waits until it is aborted. Race the model call with this.
    pub async fn aborted(&self) {
        self.hold.claim.abort.fired().await;
    }

    /// Its session.
    pub fn session(&self) -> &Session {
        &self.session
    }
}

impl std::fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Turn").field(&self.session).finish()
    }
}

impl std::fmt::Debug for QueuedTurn {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("QueuedTurn").finish_non_exhaustive()
    }
}
