//! Renaming, which cannot loop: a write that a round of handlers causes begins no new round.

use std::sync::Arc;

use carrel_contract::error::Error;
use carrel_contract::event::{BEFORE_RENAME, Round};
use carrel_contract::limits::Limit;
use carrel_contract::report::FailureKind;
use carrel_contract::text::{bounded, single_line};
use carrel_runtime::signal::until;
use serde_json::{Value, json};

use super::dispatch::Dispatch;
use super::epoch::{Epoch, Naming};
use super::schedule::Kind;
use super::{Session, Shared};

const CHANGED: &str = "session_info_changed";
const METADATA_CHANGED: &str = "session_metadata_change";

type Name = Option<String>;

impl Session {
    /// Renames the session; an empty name clears it. Extensions may change or cancel that, so this
    /// waits for their handlers and gives the name that stands.
    ///
    /// # Cancel safety
    ///
    /// Once the first handler has been called, the rename goes on even if the future is dropped.
    pub async fn rename(&self, name: &str) -> Result<Option<String>, Error> {
        let shared = self.shared();
        let hold = shared.hold(Kind::Concurrent).await?;
        let dispatch = Dispatch::held(shared, &hold.claim)?;
        let epoch = dispatch.epoch;
        let name = tidy_name(shared, name);
        let renamed = async {
            // A person's rename gets a round of its own, rather than joining one that is open.
            until(&shared.changed, || write_name(shared, epoch, &name, true)).await;
            until(&shared.changed, || *epoch.naming.lock() == Naming::Idle).await;
        };
        let finished = hold.claim.abort.unless(renamed).await;
        dispatch.check_live()?;
        finished.map(|()| shared.agent.name()).ok_or(Error::Aborted)
    }
}

/// An extension's rename. It never waits for handlers.
pub(super) fn rename(session: &Arc<Shared>, epoch: &Arc<Epoch>, name: &str) {
    write_name(session, epoch, &tidy_name(session, name), false);
}

fn tidy_name(session: &Shared, name: &str) -> Name {
    let name = bounded(single_line(name).trim(), session.host.limits.count(Limit::TextSize));
    Some(name).filter(|name| !name.is_empty())
}

/// Gives false, having done nothing, if a round is open and `only_when_idle`.
fn write_name(
    session: &Arc<Shared>,
    epoch: &Arc<Epoch>,
    name: &Name,
    only_when_idle: bool,
) -> bool {
    let dispatch = Dispatch::unheld(session, epoch);
    let mut naming = epoch.naming.lock();
    match &mut *naming {
        Naming::Chain(_) | Naming::Announcing if only_when_idle => return false,
        Naming::Chain(written) => *written = Some(name.clone()),
        _ if epoch.closed.has_fired() || session.agent.name() == *name => {}
        Naming::Announcing => session.agent.set_name(name.clone()),
        Naming::Idle => {
            let has_chain = dispatch.is_subscribed(BEFORE_RENAME);
            if !has_chain {
                session.agent.set_name(name.clone());
            }
            if has_chain
                || dispatch.is_subscribed(CHANGED)
                || dispatch.is_subscribed(METADATA_CHANGED)
            {
                *naming = if has_chain { Naming::Chain(None) } else { Naming::Announcing };
                drop(naming);
                let renaming = Renaming { session: Arc::clone(session), epoch: Arc::clone(epoch) };
                session.runtime.spawn(renaming.run(name.clone(), has_chain));
            }
        }
    }
    true
}

/// One round. However it ends, the next may begin.
struct Renaming {
    session: Arc<Shared>,
    epoch: Arc<Epoch>,
}

impl Drop for Renaming {
    fn drop(&mut self) {
        *self.epoch.naming.lock() = Naming::Idle;
        self.session.changed.notify_waiters();
    }
}

impl Renaming {
    async fn run(self, name: Name, has_chain: bool) {
        let dispatch = Dispatch::unheld(&self.session, &self.epoch);
        let round = async {
            let name = if has_chain { self.chain(dispatch, name).await? } else { name };
            let update = name.map_or(json!({}), |name| json!({"name": name}));
            dispatch.send(CHANGED, &update).await.ok()?;
            dispatch.send(METADATA_CHANGED, &json!({"update": update})).await.ok()
        };
        self.epoch.closed.unless(round).await;
    }

    /// Runs the before-handlers and stores the name. Gives none if it has not changed.
    async fn chain(&self, dispatch: Dispatch<'_>, proposal: Name) -> Option<Name> {
        let take_written = |naming: &mut Naming| {
            if let Naming::Chain(written) = naming { written.take() } else { None }
        };
        let show_written = |round: &mut Round<'_>| {
            if let Some(name) = take_written(&mut self.epoch.naming.lock()) {
                round.set("update", json!({"name": name}).into());
            }
        };
        let event = self.session.host.events.find(BEFORE_RENAME).ok()?;
        let payload = event.kind.payload(&json!({"update": {"name": proposal}})).ok()?;
        let round = Round::new(event.kind, payload).ok()?;
        let mut outcome =
            dispatch.deliver(event, round, &show_written).await.ok()?.parsed().ok()?;
        // A handler that the epoch's end cut off might have cancelled it.
        if outcome.is_cancelled()
            || outcome.failures.iter().any(|failure| failure.kind == FailureKind::Aborted)
        {
            return None;
        }
        let updated = outcome.take("update").map(|update| {
            tidy_name(&self.session, update.get("name").and_then(Value::as_str).unwrap_or_default())
        });
        let mut naming = self.epoch.naming.lock();
        let name = take_written(&mut naming).or(updated).unwrap_or(proposal);
        *naming = Naming::Announcing;
        (name != self.session.agent.name()).then(|| {
            self.session.agent.set_name(name.clone());
            name
        })
    }
}
