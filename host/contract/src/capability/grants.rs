//! What the user decided.

use super::{Capability, Grant, GrantError};

/// What the user allowed and denied for an extension. A denial always wins.
///
/// ```
/// use carrel_host::Grants;
///
/// let grants = Grants::parse(["tools.gate", "fs.read=."])?.deny("fs.read=.env".parse()?);
/// assert_eq!(grants.allowed().len(), 2);
/// # Ok::<(), carrel_host::GrantError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    allowed: Vec<Grant>,
    denied: Vec<Grant>,
}

impl Grants {
    /// Nothing beyond the baseline.
    pub fn new() -> Grants {
        Grants::default()
    }

    /// Every capability, with no scope. What has to be named still has to be: private addresses,
    /// the agent's bus channels, credential stores such as `~/.ssh`, and writing to places such as
    /// `.git`.
    pub fn all() -> Grants {
        Capability::ALL.iter().copied().map(Grant::from).fold(Grants::new(), Grants::allow)
    }

    /// Allows each of `grants`, which are written `CAPABILITY[=SCOPE]`.
    pub fn parse(grants: impl IntoIterator<Item: AsRef<str>>) -> Result<Grants, GrantError> {
        grants
            .into_iter()
            .try_fold(Grants::new(), |all, text| Ok(all.allow(text.as_ref().parse()?)))
    }

    /// Allows `grant`, as far as it is not denied.
    #[must_use]
    pub fn allow(mut self, grant: Grant) -> Grants {
        let grant = grant.for_allowing();
        if !self.allowed.contains(&grant) {
            self.allowed.push(grant);
        }
        self
    }

    /// Denies `grant`, whatever is allowed before or after. This works on the baseline too. A bare
    /// name, as in `fs.read=.env`, is denied at any depth; `fs.read=./.env` means the one file.
    #[must_use]
    pub fn deny(mut self, grant: Grant) -> Grants {
        if !self.denied.contains(&grant) {
            self.denied.push(grant);
        }
        self
    }

    /// What was allowed, in order.
    pub fn allowed(&self) -> &[Grant] {
        &self.allowed
    }

    /// What was denied, in order.
    pub fn denied(&self) -> &[Grant] {
        &self.denied
    }
}
