//! The plain data that an embedder and a session exchange.

mod agent;
mod compaction;
mod entry;
mod offer;
mod question;
mod registrations;
mod replacement;
mod terminal;
mod tool;

pub use self::agent::*;
pub use self::compaction::*;
pub use self::entry::*;
pub use self::offer::*;
pub use self::question::*;
pub use self::registrations::*;
pub use self::replacement::*;
pub use self::terminal::*;
pub use self::tool::*;
