//! A request to shorten the history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A compaction to carry out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Compaction {
    /// What the summary should keep.
    pub instructions: Option<String>,
    /// Why it happens.
    pub reason: CompactionReason,
}

/// Why a compaction happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CompactionReason {
    /// A person or an extension asked.
    #[default]
    Manual,
    /// The context is nearly full.
    Threshold,
    /// The context overflowed, and the turn will be tried again.
    Overflow,
}

impl Compaction {
    /// One with no instructions.
    pub fn new(reason: CompactionReason) -> Compaction {
        Compaction { instructions: None, reason }
    }
}
