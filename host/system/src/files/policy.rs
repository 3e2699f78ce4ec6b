//! Judging a resolved path.

use std::path::Path;

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::{Capability, Denial, Grant, Permissions, launch_points};

use super::scopes::{Scopes, resolve};
use super::secrets::{AGENT_CREDENTIALS, Stores};
use super::trail::{Trail, names, starts_alike};
use crate::System;

/// The rest of `/proc` shows the variables and memory of the host and of other processes.
const HARMLESS_IN_PROC: &[&str] = &["cpuinfo", "loadavg", "meminfo", "stat", "uptime", "version"];

/// What an operation does to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Learns that it exists, and its size and times.
    Look,
    Read,
    /// Makes it or adds to its end, which loses nothing.
    Add,
    /// Changes what is already in it.
    Overwrite,
    /// Removes it, or moves something over it.
    Remove,
    /// Moves it or changes its mode.
    Rearrange,
}

impl Need {
    pub(super) fn writes(self) -> bool {
        !matches!(self, Need::Look | Need::Read)
    }

    /// Whether it also affects whatever is reached through the path.
    fn reaches_below(self) -> bool {
        matches!(self, Need::Remove | Need::Rearrange)
    }
}

/// The rules, for the length of one operation. Exclusions are resolved afresh each time, because
/// the files that they name come and go.
pub(super) struct Policy<'a> {
    system: &'a System,
    permissions: &'a Permissions,
    scopes: &'a Scopes,
    protected: Vec<Trail>,
    excluded: Vec<(&'a Grant, Trail)>,
}

impl<'a> Policy<'a> {
    pub(super) fn new(system: &'a System) -> Policy<'a> {
        let permissions = &*system.permissions;
        let scopes = system.scopes();
        let chosen = system.config.protected.iter().chain(&system.config.storage_root);
        let mut protected: Vec<Trail> = chosen.map(|path| resolve(path)).collect();
        for folder in &scopes.agent_folders {
            protected.extend(AGENT_CREDENTIALS.iter().map(|name| resolve(&folder.join(name))));
        }
        let rules = permissions.exclusions(FsRead).chain(permissions.exclusions(FsWrite));
        let excluded =
            rules.filter_map(|rule| Some((rule, resolve(&scopes.expand(rule.scope()?)?))));
        Policy { system, permissions, scopes, protected, excluded: excluded.collect() }
    }

    /// Gives the narrowest grant that this use takes, if it takes any.
    pub(super) fn judge(&self, trail: &Trail, need: Need) -> Result<Option<Grant>, Denial> {
        let capability = match need {
            Need::Read => self.check(FsRead, trail).map(|()| FsRead)?,
            Need::Look => match self.check_look(FsRead, trail) {
                Ok(()) => FsRead,
                Err(denial) if self.is_hidden(trail) => return Err(denial),
                Err(_) if self.is_above_a_scope(trail) => return Ok(None),
                Err(_) if self.check_look(FsWrite, trail).is_ok() => FsWrite,
                Err(denial) => return Err(denial),
            },
            Need::Add | Need::Overwrite | Need::Remove | Need::Rearrange => {
                self.check(FsWrite, trail)?;
                self.check_launch_points(trail, need)?;
                if need.reaches_below() {
                    self.check_nothing_depends_on(trail, need)?;
                }
                self.check_not_hidden(trail)?;
                if matches!(need, Need::Overwrite | Need::Remove) {
                    self.check_nothing_unseen_is_lost(trail)?;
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
        self.check_scope(capability, trail)?;
        let Some(store) = self.stores().enclosing(trail) else { return Ok(()) };
        if self.is_named(capability, trail, store)
            || (capability == FsRead && self.is_own_session(trail))
        {
            return Ok(());
        }
        let store = self.scopes.abbreviate(store);
        let reason = format!("`{}` holds credentials or conversations", store.display());
        Err(Denial::unnamed(self.wanted(capability, trail), &reason))
    }

    /// A listing shows that a store is there, so whoever walks the folder may see what kind it is.
    fn check_look(&self, capability: Capability, trail: &Trail) -> Result<(), Denial> {
        self.check_scope(capability, trail)?;
        if self.stores().enclosing(trail) == Some(&trail.path) {
            return Ok(());
        }
        self.check(capability, trail)
    }

    fn stores(&self) -> &Stores {
        self.scopes.stores(&self.system.workplace)
    }

    fn is_own_session(&self, trail: &Trail) -> bool {
        self.system.session_file.as_ref().is_some_and(|file| resolve(file).path == trail.path)
    }

    /// Whether the user granted `trail` with a scope that is `place` or inside it.
    fn is_named(&self, capability: Capability, trail: &Trail, place: &Path) -> bool {
        self.permissions.names(capability, |grant| {
            self.scopes.root(grant).is_some_and(|root| {
                root == trail.path || (trail.path.starts_with(root) && starts_alike(root, place))
            })
        })
    }

    fn check_scope(&self, capability: Capability, trail: &Trail) -> Result<(), Denial> {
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
        let rearranges = need.reaches_below();
        let by_name = launch_points::enclosing(&trail.path).into_iter();
        let by_name = by_name
            .chain((rearranges && launch_points::may_hold(&trail.path)).then_some(&*trail.path));
        let by_place = self.scopes.launch_points().iter().filter_map(|point| match point {
            _ if trail.is_within(point) => Some(&*point.path),
            _ => (rearranges && trail.leads_to(point)).then_some(&*trail.path),
        });
        if by_name.chain(by_place).all(|point| self.is_named(FsWrite, trail, point)) {
            return Ok(());
        }
        Err(Denial::unnamed(self.wanted(FsWrite, trail), "other programs run code from there"))
    }

    /// Moving a folder or link would carry an excluded file out from under its exclusion.
    fn check_nothing_depends_on(&self, trail: &Trail, need: Need) -> Result<(), Denial> {
        if self.protected.iter().any(|place| trail.leads_to(place)) {
            return Err(self.protected_denial(
                FsWrite,
                trail,
                "leads to files that are protected from every extension",
            ));
        }
        for (rule, place) in &self.excluded {
            let is_waived = need == Need::Remove
                && starts_alike(&trail.path, &place.path)
                && self.is_named(FsWrite, trail, &place.path);
            if !is_waived && (trail.leads_to(place) || trail.is_within(place)) {
                return Err(Denial::excluded(self.wanted(FsWrite, trail), rule));
            }
        }
        if self.stores().is_reached_through(trail) && !self.is_named(FsWrite, trail, &trail.path) {
            let reason = "it leads to credentials or conversations";
            return Err(Denial::unnamed(self.wanted(FsWrite, trail), reason));
        }
        Ok(())
    }

    /// To the extension an excluded file looks missing, so it would gladly make a new one. This holds
    /// whether or not the file exists, or the answer would tell.
    fn check_not_hidden(&self, trail: &Trail) -> Result<(), Denial> {
        for (rule, place) in &self.excluded {
            if trail.is_within(place) && !self.is_named(FsWrite, trail, &place.path) {
                let reason = format!("`{rule}` is explicitly denied, so its content could be lost");
                let mut denial = Denial::unnamed(self.wanted(FsWrite, trail), &reason);
                denial.is_harmless = true;
                return Err(denial);
            }
        }
        Ok(())
    }

    /// Code that fails to read a file commonly starts afresh, and then saves over it.
    fn check_nothing_unseen_is_lost(&self, trail: &Trail) -> Result<(), Denial> {
        let has_content =
            || trail.path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if self.check(FsRead, trail).is_ok()
            || !has_content()
            || self.is_named(FsWrite, trail, &trail.path)
            || self.system.is_own_output(trail)
        {
            return Ok(());
        }
        let read = self.wanted(FsRead, trail);
        let reason =
            format!("it would destroy content that it may not read; `{read}` would also allow it");
        Err(Denial::unnamed(self.wanted(FsWrite, trail), &reason))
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
    pub(crate) fn granted_roots(&self, capability: Capability) -> Vec<std::path::PathBuf> {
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
