//! What every instance of one extension runs with.

use std::sync::Arc;

use carrel_contract::limits::Limits;

use crate::engine::Engine;

pub struct Definition {
    /// The user's name for the extension.
    pub name: String,
    pub limits: Arc<Limits>,
    /// Whether the guest can take a call while another waits.
    pub overlaps_calls: bool,
    /// The bytes of data that each instance gets a copy of, where it cannot share them.
    pub(crate) copied_data: usize,
    pub engine: Arc<Engine>,
}
