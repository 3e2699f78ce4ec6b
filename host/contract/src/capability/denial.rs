//! Why something was not allowed, and what would allow it.

use super::{Capability, Grant, printable};

/// An extension tried something that its permissions do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, schemars::JsonSchema)]
#[error("{message}")]
#[non_exhaustive]
pub struct Denial {
    /// The capability that it takes.
    #[schemars(with = "String")]
    pub capability: Capability,
    /// The grant that would allow it, or `None` if none could. The message says whether a denial
    /// must also be lifted, or the manifest changed.
    #[schemars(with = "Option<String>")]
    pub grant: Option<Grant>,
    /// A sentence for a person, free of control characters.
    pub message: String,
    /// Whether a grant would have changed nothing that the user wants changed: they wrote the denial
    /// themselves, or there was nothing to read. A guard that meets such a denial can still decide.
    #[serde(rename = "harmless", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_harmless: bool,
    /// Whether there was nothing to read. The extension is not told that.
    #[serde(rename = "absent", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_absent: bool,
    /// Whether the user's `grant` is all that it lacks.
    #[serde(skip)]
    pub(super) is_grantable: bool,
}

/// What stood in the way.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cause<'a> {
    Denied(&'a Grant),
    NotRequested,
    NotGranted,
}

impl Denial {
    pub(super) fn new(grant: Grant, cause: Cause<'_>) -> Denial {
        let message = match cause {
            Cause::Denied(rule) => format!(
                "this needs `{grant}`, but `{rule}` is explicitly denied; to allow it, remove that denial"
            ),
            Cause::NotRequested => format!(
                "this needs `{grant}`, which the extension's manifest does not request; its author \
                 must request it before it can be granted"
            ),
            Cause::NotGranted => format!("this needs `{grant}`, which has not been granted"),
        };
        Denial {
            is_harmless: matches!(cause, Cause::Denied(_)),
            is_grantable: matches!(cause, Cause::NotGranted),
            ..Denial::worded(grant.capability(), Some(grant), message)
        }
    }

    /// The grant to ask the user for, if that would help.
    #[doc(hidden)]
    pub fn worth_asking(&self) -> Option<&Grant> {
        self.grant.as_ref().filter(|_| self.is_grantable && !self.is_harmless)
    }

    /// For what `rule` forbids.
    #[doc(hidden)]
    pub fn denied(grant: Grant, rule: &Grant) -> Denial {
        Denial::new(grant, Cause::Denied(rule))
    }

    /// For what a wide grant does not reach. `reason` completes "this needs ... by name, because".
    #[doc(hidden)]
    pub fn unnamed(grant: Grant, reason: &str) -> Denial {
        let message =
            format!("this needs `{grant}` to be granted by name, because {}", printable(reason));
        Denial { is_grantable: true, ..Denial::worded(grant.capability(), Some(grant), message) }
    }

    /// For what `rule` forbids although it names something else.
    #[doc(hidden)]
    pub fn excluded(grant: Grant, rule: &Grant) -> Denial {
        let message = format!(
            "this would move or remove what `{rule}` explicitly denies; to allow it, remove that denial"
        );
        Denial { is_harmless: true, ..Denial::worded(grant.capability(), Some(grant), message) }
    }

    /// For what `grant` would allow, with a `message` that says more. What it quotes must be printable.
    #[doc(hidden)]
    pub fn worded(capability: Capability, grant: Option<Grant>, message: String) -> Denial {
        Denial {
            capability,
            grant,
            message,
            is_harmless: false,
            is_absent: false,
            is_grantable: false,
        }
    }

    /// For what no grant reaches.
    #[doc(hidden)]
    pub fn absolute(capability: Capability, subject: &str, reason: &str) -> Denial {
        let message = format!("no grant allows this: `{}` {reason}", printable(subject));
        Denial::worded(capability, None, message)
    }
}
