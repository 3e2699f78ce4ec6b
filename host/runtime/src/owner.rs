//! The session, as an instance sees it.

use carrel_contract::report::Report;
use tokio::runtime::Handle;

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
