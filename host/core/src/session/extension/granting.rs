//! An extension's grants as they change, and what each of its instances has of them.
//!
//! An instance has the extension's grants, those for its project, and its session's [`Answers`]. Those
//! are locked while its permissions change, and before the extension's state.

use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, Weak};

use carrel_contract::capability::{Denial, Grant, Grants, Permissions};
use carrel_contract::error::AgentError;
use carrel_contract::report::FailureKind;
use carrel_contract::versions::Versions;
use carrel_runtime::instance::Fault;
use parking_lot::Mutex;

use crate::session::Instance;

/// Where one extension's grants are kept between runs.
pub trait GrantStore: Debug + Send + Sync {
    /// Stores what `change` makes of the stored grants. It may block.
    fn change(&self, change: &dyn Fn(Grants) -> Grants) -> Result<(), AgentError>;

    /// The command with which the user can add these, for denials to quote.
    fn command(&self, _grants: &[Grant]) -> Option<String> {
        None
    }
}

/// What the user has said about one extension in one session.
#[derive(Default)]
pub(crate) struct Answers {
    pub(crate) allowed: Vec<Grant>,
    /// Allowed once, for calls that are still under way.
    pub(crate) lent: Vec<Grant>,
    /// Not to be asked for again.
    pub(crate) declined: Vec<Grant>,
    /// What it was denied as it registered, before anyone could be asked.
    pub(crate) unasked: Vec<Denial>,
    pub(crate) questions: usize,
    pub(crate) refusals_in_a_row: usize,
}

pub(crate) struct Granting {
    /// Those of an instance with no project and no answers, which most share.
    pub(crate) permissions: Versions<Permissions>,
    pub(crate) store: Option<Arc<dyn GrantStore>>,
    requested: Option<Vec<Grant>>,
    state: Mutex<State>,
}

struct State {
    grants: Grants,
    instances: Vec<Weak<Instance>>,
}

impl Granting {
    pub(crate) fn new(
        grants: Grants,
        requested: Option<Vec<Grant>>,
        store: Option<Arc<dyn GrantStore>>,
    ) -> Granting {
        let permissions = Versions::new(Permissions::new(&grants, requested.as_deref()));
        let state = Mutex::new(State { grants, instances: Vec::new() });
        Granting { permissions, store, requested, state }
    }

    pub(crate) fn grants(&self) -> Grants {
        self.state.lock().grants.clone()
    }

    /// The permissions of an instance in `cwd`.
    pub(crate) fn derive(&self, cwd: &Path, answers: &Answers) -> Arc<Permissions> {
        let state = self.state.lock();
        let has_projects = !state.grants.allowed_in_projects().is_empty();
        if !has_projects && answers.allowed.is_empty() && answers.lent.is_empty() {
            return Arc::clone(self.permissions.latest());
        }
        drop(state);
        Arc::new(Permissions::new(&self.grants_in(cwd, answers), self.requested.as_deref()))
    }

    pub(crate) fn grants_in(&self, cwd: &Path, answers: &Answers) -> Grants {
        let mut grants = self.grants();
        if !grants.allowed_in_projects().is_empty() {
            grants = grants.within(cwd.canonicalize().as_deref().unwrap_or(cwd));
        }
        answers.allowed.iter().chain(&answers.lent).cloned().fold(grants, Grants::allow)
    }

    /// Has later changes reach an instance whose permissions were derived from this `version`.
    pub(crate) fn enrol(&self, instance: &Arc<Instance>, version: usize) {
        let mut state = self.state.lock();
        // Only when the list would grow, so that the sweep costs little for each instance.
        if state.instances.len() == state.instances.capacity() {
            state.instances.retain(|instance| instance.strong_count() > 0);
            let live = state.instances.len();
            state.instances.reserve(live);
        }
        state.instances.push(Arc::downgrade(instance));
        drop(state);
        if self.permissions.number() != version {
            follow(instance);
        }
    }

    pub(crate) fn change(&self, change: impl FnOnce(Grants) -> Grants) {
        let mut state = self.state.lock();
        let grants = change(state.grants.clone());
        if grants == state.grants {
            return;
        }
        self.permissions.push(Permissions::new(&grants, self.requested.as_deref()));
        state.grants = grants;
        let instances: Vec<_> = state.instances.iter().filter_map(Weak::upgrade).collect();
        drop(state);
        for instance in instances {
            follow(&instance);
        }
    }
}

/// Brings an instance up to date with its extension's grants.
fn follow(instance: &Instance) {
    let answers = instance.answers.lock();
    let new = instance.extension().granting.derive(&instance.context.environment.cwd, &answers);
    if !new.withdraws_from(&instance.permissions) {
        instance.permissions.push(new);
        return;
    }
    drop(answers);
    let cause = "a grant was revoked, so it was stopped, and starts again without that on next use";
    instance.interrupt(Fault::new(FailureKind::Denied, cause));
}

/// Brings an instance up to date with its `answers`.
pub(crate) fn refresh(instance: &Instance, answers: &Answers) {
    let cwd = &instance.context.environment.cwd;
    instance.permissions.push(instance.extension().granting.derive(cwd, answers));
}
