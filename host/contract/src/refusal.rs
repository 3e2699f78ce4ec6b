//! The errors that a guest gets as values.

use std::fmt;

use crate::capability::Denial;
use crate::limits::{Limit, Limits};

/// Why an import did nothing. It becomes the WIT's `error`; nothing here stops the guest.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// The checkpoint fills in the details, which only it knows.
    #[error("the context's epoch has ended")]
    Stale,
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("{message}")]
    Limit { limit: Limit, message: String },
    #[error("{0}")]
    Invalid(String),
    #[error("cancelled")]
    Cancelled,
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Busy(String),
    #[error("{message}")]
    Failed { code: &'static str, message: String },
}

impl Refusal {
    pub fn limit(limits: &Limits, limit: Limit, what: impl fmt::Display) -> Refusal {
        Refusal::Limit { limit, message: limits.exceeded(limit, what) }
    }

    pub fn invalid(message: impl fmt::Display) -> Refusal {
        Refusal::Invalid(message.to_string())
    }
}
