//! Putting Carrel into an agent, and taking it out again.

pub(crate) mod agents;
pub(crate) mod pi;
