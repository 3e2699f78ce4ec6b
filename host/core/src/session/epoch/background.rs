//! The state of the work that an epoch does by itself, and must finish before it ends.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::session::{Instance, Lease};

pub(crate) struct BusMessage {
    pub(crate) channel: String,
    /// Valid JSON.
    pub(crate) data: String,
    /// The sender, and its share of the queue. None for the agent.
    pub(crate) sender: Option<(Arc<Instance>, [Lease; 2])>,
}

#[derive(Default)]
pub(crate) struct Bus {
    pub(crate) queue: VecDeque<BusMessage>,
    pub(crate) state: BusState,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum BusState {
    /// What is sent during activation waits until every listener has registered.
    #[default]
    Held,
    Idle,
    Delivering,
}

/// How far a rename has got.
#[derive(Default, PartialEq, Eq)]
pub(crate) enum Naming {
    #[default]
    Idle,
    /// The before-handlers are running. This has any write that they have not been shown yet.
    Chain(Option<Option<String>>),
    /// The name is stored, and handlers are hearing of it.
    Announcing,
}
