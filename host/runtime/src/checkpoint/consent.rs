//! How the checkpoint reaches the user.

use std::sync::Arc;

use carrel_contract::capability::Denial;
use futures::future::BoxFuture;

use crate::instance::Instance;
use crate::owner::Owner;

/// An owner whose user can be asked for grants.
pub trait Consent: Owner {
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
}
