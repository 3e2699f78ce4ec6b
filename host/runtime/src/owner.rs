//! The session, as an instance sees it.

use std::sync::Arc;

use carrel_contract::capability::Denial;
use carrel_contract::report::Report;
use futures::future::BoxFuture;
use tokio::runtime::Handle;

use crate::instance::Instance;
use crate::wit::types::StaleError;

/// Whoever starts instances. Its imports get back what it keeps with each instance, context and call.
pub trait Owner: Send + Sync + Sized + 'static {
    /// Kept with each instance.
    type State: Send + Sync;
    /// Kept with each context.
    type Scope: Scope;
    /// Kept with each call until it ends. It is dropped with no lock held.
    type Role: Role;

    fn report(&self, report: Report);

    /// Whether each use of a grant is reported.
    fn audits(&self) -> bool;

    /// How many things the embedder has asked for. Each refills the rate limits a little.
    fn requests(&self) -> u64;

    /// Returns once there is room for more of what extensions tell the agent.
    fn room(&self) -> impl Future<Output = ()> + Send;

    /// Where an instance runs while nobody waits for it.
    fn runtime(&self) -> &Handle;

    /// Whether anyone may be asked for a grant.
    fn may_ask(&self) -> bool;

    /// Asks the user for what the instance was denied while its permissions had this `version`, and
    /// gives whether the operation is worth another try.
    fn ask(
        instance: &Arc<Instance<Self>>,
        denial: &Denial,
        version: usize,
    ) -> BoxFuture<'static, bool>;

    /// Adds to a denial that stands how the user can allow it.
    fn advise(instance: &Instance<Self>, denial: &mut Denial);

    /// Tells a guest why the context with this scope is closed.
    fn staleness(&self, scope: &Self::Scope) -> StaleError;
}

/// What a context reaches.
pub trait Scope: Send + Sync {
    /// Ends whatever was started through the context. It may be called more than once.
    fn close(&self);
}

/// What a call is for.
pub trait Role: Send {
    /// A handler has `handler-time`, and nobody waits for its answer after an abort. Any other call
    /// has `tool-time`.
    fn is_handler(&self) -> bool;

    /// Whether the call may go on after its epoch has ended.
    fn outlives_epoch(&self) -> bool;
}
