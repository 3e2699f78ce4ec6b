//! What every instance of one extension runs with.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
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
    /// The files that its language's runtime reads through WASI, by their path below `/`.
    pub(crate) root_files: BTreeMap<String, Bytes>,
    pub engine: Arc<Engine>,
}
