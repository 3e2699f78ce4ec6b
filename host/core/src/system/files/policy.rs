//! Judging a resolved path.

use std::path::Path;

use super::scopes::{Scopes, resolve};
use super::trail::{Trail, names, starts_alike};
use crate::capability::Capability::{FsRead, FsWrite};
use crate::capability::{Capability, Denial, Grant, Permissions, launch_points};
use crate::system::System;

/// The rest of `/proc` shows the variables and memory of the host and of other processes.
const HARMLESS_IN_PROC: &[&str] = &["cpuinfo", "loadavg", "meminfo", "stat", "uptime", "version"];

/// What an operation does to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Learns that it exists, and its size and times.
    Look,
    Read,
    Write,
    /// Removes or moves it, or changes its mode, which also affects whatever is reached through it.
    Rearrange,
}

/// The rules, for the length of one operation. Exclusions are resolved afresh each time, because
/// the files that they name come and go.
pub(super) struct Policy<'a> {
    permissions: &'a Permissions,
    scopes: &'a Scopes,
    protected: Vec<Trail>,
    excluded: Vec<(&'a Grant, Trail)>,
}

impl<'a> Policy<'a> {
    pub(super) fn new(system: &'a System) -> Policy<'a> {
        let (permissions, scopes) = (&*system.permissions, system.scopes());
        let protected = system.config.protected.iter().chain(&system.config.storage_root);
        let rules = permissions.exclusions(FsRead).chain(permissions.exclusions(FsWrite));
        let excluded =
            rules.filter_map(|rule| Some((rule, resolve(&scopes.expand(rule.scope()?)?))));
        Policy {
            permissions,
            scopes,
            protected: protected.map(|path| resolve(path)).collect(),
            excluded: excluded.collect(),
        }
    }

    /// Gives the narrowest grant that this use takes, if it takes any.
    pub(super) fn judge(&self, trail: &Trail, need: Need) -> Result<Option<Grant>, Denial> {
        let capability = match need {
            Need::Read => self.check(FsRead, trail).map(|()| FsRead)?,
            Need::Look => match self.check(FsRead, trail) {
                Ok(()) => FsRead,
                Err(denial) if self.is_hidden(trail) => return Err(denial),
                Err(_) if self.is_above_a_scope(trail) => return Ok(None),
                Err(denial) => self.check(FsWrite, trail).map(|()| FsWrite).map_err(|_| denial)?,
            },
            Need::Write | Need::Rearrange => {
                self.check(FsWrite, trail)?;
                self.check_launch_points(trail, need)?;
                if need == Need::Rearrange {
                    self.check_nothing_depends_on(trail)?;
                }
                FsWrite
            }
        };
        Ok(Some(self.scopes.grant_for(capability, &trail.path)))
    }

    /// Whether a listing leaves it out.
    pub(super) fn is_hidden(&self, trail: &Trail) -> bool {
        self.is_protected(FsRead, trail)
            || self
                .excluded
                .iter()
                .any(|(rule, place)| rule.capability() == FsRead && trail.is_within(place))
    }

    pub(super) fn check(&self, capability: Capability, trail: &Trail) -> Result<(), Denial> {
        if self.is_protected(capability, trail) {
            return Err(self.protected_denial(
                capability,
                trail,
                "is protected from every extension",
            ));
        }
        let allows = |grant: &Grant| {
            self.scopes.root(grant).is_some_and(|root| trail.path.starts_with(root))
        };
        let excludes = |rule: &Grant| {
            rule.scope().is_none()
                || self
                    .excluded
                    .iter()
                    .any(|(known, place)| *known == rule && trail.is_within(place))
        };
        self.permissions.decide(capability, allows, excludes, || self.wanted(capability, trail))
    }

    fn is_protected(&self, capability: Capability, trail: &Trail) -> bool {
        is_the_kernels(capability, &trail.path)
            || self.protected.iter().any(|place| trail.is_within(place))
    }

    /// The folders above a scope are no secret, and making or resolving a path passes through them.
    fn is_above_a_scope(&self, trail: &Trail) -> bool {
        [FsRead, FsWrite].into_iter().any(|capability| {
            let roots =
                self.permissions.mentions(capability).filter_map(|grant| self.scopes.root(grant));
            let mut below =
                roots.filter(|root| root.starts_with(&trail.path) && *root != trail.path);
            below.any(|root| self.check(capability, &resolve(root)).is_ok())
        })
    }

    fn check_launch_points(&self, trail: &Trail, need: Need) -> Result<(), Denial> {
        let is_named = |point: &Path| {
            self.permissions.names(FsWrite, |grant| {
                self.scopes
                    .root(grant)
                    .is_some_and(|root| trail.path.starts_with(root) && starts_alike(root, point))
            })
        };
        let rearranges = need == Need::Rearrange;
        let by_name = launch_points::enclosing(&trail.path).into_iter();
        let by_name = by_name
            .chain((rearranges && launch_points::may_hold(&trail.path)).then_some(&*trail.path));
        let by_place = self.scopes.launch_points().iter().filter_map(|point| match point {
            _ if trail.is_within(point) => Some(&*point.path),
            _ => (rearranges && trail.leads_to(point)).then_some(&*trail.path),
        });
        if by_name.chain(by_place).all(is_named) {
            return Ok(());
        }
        Err(Denial::unnamed(self.wanted(FsWrite, trail), "other programs run code from there"))
    }

    /// Moving a folder or link would carry an excluded file out from under its exclusion.
    fn check_nothing_depends_on(&self, trail: &Trail) -> Result<(), Denial> {
        if self.protected.iter().any(|place| trail.leads_to(place)) {
            return Err(self.protected_denial(
                FsWrite,
                trail,
                "leads to files that are protected from every extension",
            ));
        }
        let is_affected = |place| trail.leads_to(place) || trail.is_within(place);
        match self.excluded.iter().find(|(_, place)| is_affected(place)) {
            Some((rule, _)) => Err(Denial::excluded(self.wanted(FsWrite, trail), rule)),
            None => Ok(()),
        }
    }

    fn protected_denial(&self, capability: Capability, trail: &Trail, reason: &str) -> Denial {
        Denial::absolute(capability, &self.shown(trail).to_string_lossy(), reason)
    }

    fn wanted(&self, capability: Capability, trail: &Trail) -> Grant {
        self.scopes.grant_for(capability, self.shown(trail))
    }

    /// A denial must not tell where a link such as `/proc/1/cwd` leads. It need not either, since
    /// a grant may name a link that is outside the workspace.
    fn shown<'t>(&self, trail: &'t Trail) -> &'t Path {
        let foreign =
            trail.detours.iter().find(|detour| !self.scopes.is_in_workspace(&detour.link));
        let foreign = foreign.filter(|_| !self.scopes.is_in_workspace(&trail.path));
        foreign.map_or(&trail.path, |detour| &detour.path)
    }
}

fn is_the_kernels(capability: Capability, path: &Path) -> bool {
    let mut names = names(path);
    match names.next().and_then(|name| name.to_str()) {
        Some("proc" | "sys") if capability == FsWrite => true,
        Some("proc") => {
            names.next().is_some_and(|name| !HARMLESS_IN_PROC.iter().any(|known| name == *known))
        }
        _ => false,
    }
}

#[cfg(target_os = "linux")]
impl System {
    /// The folders and files in which the extension has `capability`, exclusions aside.
    pub(in crate::system) fn granted_roots(
        &self,
        capability: Capability,
    ) -> Vec<std::path::PathBuf> {
        let policy = Policy::new(self);
        let roots =
            self.permissions.mentions(capability).filter_map(|grant| policy.scopes.root(grant));
        roots
            .filter(|root| policy.check(capability, &resolve(root)).is_ok())
            .map(Path::to_owned)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_shows_only_harmless_files_and_takes_no_writes() {
        let is_refused = |capability, path| is_the_kernels(capability, Path::new(path));
        assert!(is_refused(FsRead, "/proc/1/environ") && is_refused(FsWrite, "/sys/power/state"));
        assert!(is_refused(FsWrite, "/proc/meminfo") && !is_refused(FsRead, "/proc/meminfo"));
        assert!(!is_refused(FsWrite, "/process") && !is_refused(FsRead, "/work/proc/1"));
    }
}
