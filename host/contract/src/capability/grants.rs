//! What the user decided.

use std::path::{Path, PathBuf};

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
    in_projects: Vec<(PathBuf, Grant)>,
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

    /// Allows `grant` in sessions whose working folder is `project` or lies inside it. The path must be
    /// absolute, and free of links.
    #[must_use]
    pub fn allow_in(mut self, project: impl Into<PathBuf>, grant: Grant) -> Grants {
        let entry = (project.into(), grant.for_allowing());
        if !self.in_projects.contains(&entry) {
            self.in_projects.push(entry);
        }
        self
    }

    /// Takes back each allowance that `is_revoked` picks. It is also given the project, if there is one.
    #[must_use]
    pub fn revoke(mut self, is_revoked: impl Fn(&Grant, Option<&Path>) -> bool) -> Grants {
        self.allowed.retain(|grant| !is_revoked(grant, None));
        self.in_projects.retain(|(project, grant)| !is_revoked(grant, Some(project)));
        self
    }

    /// Takes back each denial that `is_lifted` picks.
    #[must_use]
    pub fn lift(mut self, is_lifted: impl Fn(&Grant) -> bool) -> Grants {
        self.denied.retain(|rule| !is_lifted(rule));
        self
    }

    /// What holds in a session with this working folder, which must be free of links.
    #[must_use]
    pub fn within(&self, cwd: &Path) -> Grants {
        let here = self.in_projects.iter().filter(|(project, _)| cwd.starts_with(project));
        let everywhere = Grants { in_projects: Vec::new(), ..self.clone() };
        here.map(|(_, grant)| grant.clone()).fold(everywhere, Grants::allow)
    }

    /// What was allowed only in some project, in order.
    pub fn allowed_in_projects(&self) -> &[(PathBuf, Grant)] {
        &self.in_projects
    }

    /// What was allowed everywhere, in order.
    pub fn allowed(&self) -> &[Grant] {
        &self.allowed
    }

    /// What was denied, in order.
    pub fn denied(&self) -> &[Grant] {
        &self.denied
    }
}
