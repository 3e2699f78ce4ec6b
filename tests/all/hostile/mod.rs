//! Guests written against the host's own code: its parsers, its bookkeeping and its order of events.

mod components;
mod growth;
mod ordering;
mod results;
mod values;
