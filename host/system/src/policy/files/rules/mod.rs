//! Judging a resolved path.

#[cfg(target_os = "linux")]
mod children;
#[cfg(any(not(target_os = "linux"), test))]
mod outline;

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::{Capability, Denial, Grant, Permissions, launch_points};

#[cfg(target_os = "linux")]
pub(crate) use self::children::SingledOut;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) use self::outline::{Act, Clause, Place};
use carrel_contract::profile::PROFILES;
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::exclusions::Exclusions;
use super::lookup::{Lookup, names, resolve, starts_alike};
use super::scopes::Scopes;
use super::secrets::Stores;
use super::{Verdict, text};
use crate::System;
use crate::errors::failure;

/// The rest of `/proc` shows the variables and memory of the host and of other processes.
const HARMLESS_IN_PROC: &[&str] = &["cpuinfo", "loadavg", "meminfo", "stat", "uptime", "version"];

/// What an operation does to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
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

impl Access {
    pub fn writes(self) -> bool {
        !matches!(self, Access::Look | Access::Read)
    }

    /// Whether it also affects whatever is reached through the path.
    fn reaches_below(self) -> bool {
        matches!(self, Access::Remove | Access::Rearrange)
    }
}

/// The rules, for the length of one operation. Exclusions are resolved afresh each time, because
/// the files that they name come and go.
pub(crate) struct Rules<'a> {
    system: &'a System,
    permissions: &'a Permissions,
    scopes: &'a Scopes,
    protected: Vec<Lookup>,
    /// Where in `protected` the agents' settings begin.
    settings_from: usize,
    exclusions: Exclusions<'a>,
}

impl<'a> Rules<'a> {
    pub(crate) fn new(system: &'a System) -> Rules<'a> {
        let permissions: &Permissions = &system.permissions;
        let scopes = system.scopes();
        let chosen = system.config.protected.iter().chain(&system.config.storage_root);
        let mut protected: Vec<Lookup> = chosen.map(|path| resolve(path)).collect();
        let mut settings = Vec::new();
        for (folder, profile) in &scopes.agent_folders {
            let place = |name: &&str| resolve(&folder.join(name));
            protected.extend(profile.credentials.iter().map(place));
            settings.extend(profile.settings_with_secrets.iter().map(place));
        }
        let settings_from = protected.len();
        protected.append(&mut settings);
        let exclusions = Exclusions::new(scopes, permissions);
        Rules { system, permissions, scopes, protected, settings_from, exclusions }
    }

    /// If `lookup` is one of the agent's settings that hold secrets, the rules for reading the rest of it.
    pub(super) fn for_redacted(&self, lookup: &Lookup) -> Option<Rules<'a>> {
        self.protected[self.settings_from..].iter().find(|file| file.path == lookup.path)?;
        let mut rules = Rules::new(self.system);
        rules.protected.truncate(rules.settings_from);
        Some(rules)
    }

    pub(crate) fn judge(&self, lookup: &Lookup, access: Access) -> Verdict {
        if self.is_temporary(lookup) {
            if access.reaches_below() && lookup.path == self.scopes.temporary {
                let reason = "is the temporary folder itself, which stays until the instance ends";
                return Err(Denial::absolute(FsWrite, &text(&lookup.path), reason));
            }
            return Ok(None);
        }
        if self.is_unpacked(lookup) {
            if access.writes() {
                let reason = "is one of the extension's own files, which are read-only";
                return Err(Denial::absolute(FsWrite, &text(&lookup.path), reason));
            }
            return Ok(Some(Capability::Storage.into()));
        }
        let capability = match access {
            Access::Read => {
                self.check(FsRead, lookup)?;
                FsRead
            }
            Access::Look => match self.check_look(FsRead, lookup) {
                Ok(()) => FsRead,
                Err(denial) if self.is_hidden(lookup) => return Err(denial),
                Err(_) if self.is_above_a_scope(lookup) || self.is_common(lookup) => {
                    return Ok(None);
                }
                Err(_) if self.check_look(FsWrite, lookup).is_ok() => FsWrite,
                Err(denial) => return Err(denial),
            },
            Access::Add | Access::Overwrite | Access::Remove | Access::Rearrange => {
                self.check(FsWrite, lookup)?;
                self.check_launch_points(lookup, access)?;
                if access.reaches_below() {
                    self.check_nothing_depends_on(lookup, access)?;
                }
                self.check_not_hidden(lookup)?;
                if matches!(access, Access::Overwrite | Access::Remove) {
                    self.check_nothing_unseen_is_lost(lookup)?;
                }
                FsWrite
            }
        };
        Ok(Some(self.scopes.grant_for(capability, &lookup.path)))
    }

    /// What the guest gets for a denial. Code looks for its settings in many places, and goes on only if it
    /// is told that they are missing. That it learns which programs the user lacks is a small price.
    pub(super) fn refusal(&self, denial: Denial, lookup: &Lookup, name: &str) -> Refusal {
        let may_tell = denial.is_absent
            && denial.grant.is_some()
            && self.scopes.is_for_settings(&lookup.path)
            && self.stores().enclosing(lookup).is_none();
        if may_tell { failure(lookup.broken.unwrap_or(Errno::NOENT), name) } else { denial.into() }
    }

    pub(crate) fn check_move(
        &self,
        old: &Lookup,
        new: &Lookup,
        is_link: bool,
    ) -> Result<(), Denial> {
        self.judge(old, Access::Rearrange)?;
        self.judge(new, Access::Remove)?;
        if is_link {
            let reason = "is a link, and moving one is as good as making one";
            return Err(Denial::absolute(FsWrite, &text(&old.path), reason));
        }
        self.check_socket_move(old, new)?;
        // Otherwise moving a file into a readable folder would be a way to read it.
        if self.check(FsRead, new).is_ok() {
            self.check(FsRead, old)?;
        }
        Ok(())
    }

    /// A child may connect to a socket whose path is granted by name, so no other may be put there.
    pub(crate) fn check_socket_move(&self, old: &Lookup, new: &Lookup) -> Result<(), Denial> {
        let is_named = |lookup: &Lookup| self.is_named(FsWrite, lookup, &lookup.path);
        let is_socket = || old.path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
        if is_named(new) && !is_named(old) && !self.is_temporary(old) && is_socket() {
            return Err(self.socket_denial(old));
        }
        if self.system.would_name_a_socket(self, old, new) {
            let reason = "cannot be moved to where a `net.unix` grant would reach a socket that it does not now";
            return Err(Denial::absolute(FsWrite, &text(&old.path), reason));
        }
        Ok(())
    }

    pub(crate) fn socket_denial(&self, socket: &Lookup) -> Denial {
        let reason = "it is a socket, through which another program could be asked to act";
        Denial::unnamed(self.scopes.grant_for(FsWrite, &socket.path), reason)
    }

    /// Whether a listing leaves it out.
    pub(crate) fn is_hidden(&self, lookup: &Lookup) -> bool {
        let is_excluded =
            || self.exclusions.around(lookup).any(|(rule, _)| rule.capability() == FsRead);
        let is_own = self.is_temporary(lookup) || self.is_unpacked(lookup);
        !is_own && (self.is_protected(FsRead, lookup) || is_excluded())
    }

    /// Whether it is in the context's own temporary folder, where no rule applies.
    pub(crate) fn is_temporary(&self, lookup: &Lookup) -> bool {
        lookup.path.starts_with(&self.scopes.temporary)
    }

    /// Whether it is one of the extension's embedded files, which no rule keeps it from reading.
    fn is_unpacked(&self, lookup: &Lookup) -> bool {
        self.system.config.unpacked.holds(&lookup.path) && self.permissions.has(Capability::Storage)
    }

    pub(crate) fn check(&self, capability: Capability, lookup: &Lookup) -> Result<(), Denial> {
        if self.is_temporary(lookup) || (capability == FsRead && self.is_unpacked(lookup)) {
            return Ok(());
        }
        self.check_scope(capability, lookup)?;
        self.check_stores(capability, lookup)
    }

    fn check_stores(&self, capability: Capability, lookup: &Lookup) -> Result<(), Denial> {
        let Some(store) = self.stores().enclosing(lookup) else { return Ok(()) };
        if self.is_named(capability, lookup, store)
            || (capability == FsRead && self.is_own_session(lookup))
        {
            return Ok(());
        }
        let store = self.scopes.abbreviate(store);
        let reason = format!("`{}` holds credentials or conversations", store.display());
        Err(Denial::unnamed(self.wanted(capability, lookup), &reason))
    }

    /// A listing shows that a store is there, so whoever walks the folder may see what kind it is.
    fn check_look(&self, capability: Capability, lookup: &Lookup) -> Result<(), Denial> {
        self.check_scope(capability, lookup)?;
        if self.stores().enclosing(lookup) == Some(&lookup.path) {
            return Ok(());
        }
        self.check(capability, lookup)
    }

    fn stores(&self) -> &Stores {
        self.scopes.stores(&self.system.environment)
    }

    fn is_own_session(&self, lookup: &Lookup) -> bool {
        self.system.session_file.as_ref().is_some_and(|file| resolve(file).path == lookup.path)
    }

    /// Whether the user granted `lookup` with a scope that is `place` or inside it.
    pub(crate) fn is_named(&self, capability: Capability, lookup: &Lookup, place: &Path) -> bool {
        self.permissions.names(capability, |grant| {
            let is_at_place = |root: &Path| root == lookup.path || starts_alike(root, place);
            self.scopes.covers(grant, &lookup.path)
                && self.scopes.root(grant).is_some_and(is_at_place)
        })
    }

    fn check_scope(&self, capability: Capability, lookup: &Lookup) -> Result<(), Denial> {
        if self.is_protected(capability, lookup) {
            let reason = "is protected from every extension";
            return Err(self.protected_denial(capability, lookup, reason));
        }
        let allows = |grant: &Grant| self.scopes.covers(grant, &lookup.path);
        let around: Vec<&Grant> = self.exclusions.around(lookup).map(|(rule, _)| rule).collect();
        let excludes = |rule: &Grant| rule.scope().is_none() || around.contains(&rule);
        self.permissions.decide(capability, allows, excludes, || self.wanted(capability, lookup))
    }

    fn is_protected(&self, capability: Capability, lookup: &Lookup) -> bool {
        is_the_kernels(capability, &lookup.path) || self.is_in_protected_place(lookup)
    }

    fn is_in_protected_place(&self, lookup: &Lookup) -> bool {
        self.scopes.is_foreign_temporary(&lookup.path)
            || self.protected.iter().any(|place| lookup.is_within(place))
    }

    /// The folders above a scope are no secret, and making or resolving a path passes through them.
    fn is_above_a_scope(&self, lookup: &Lookup) -> bool {
        self.leads_to_a_scope(FsRead, lookup) || self.leads_to_a_scope(FsWrite, lookup)
    }

    /// Code checks for a program before it runs one, and for a folder of settings before it makes one.
    fn is_common(&self, lookup: &Lookup) -> bool {
        let is_program = || {
            let mut folders = self.scopes.program_folders();
            folders.any(|folder| lookup.path.parent() == Some(&resolve(folder).path))
        };
        let is_for_settings = self.scopes.is_for_settings(&lookup.path) && lookup.path.is_dir();
        self.stores().enclosing(lookup).is_none() && (is_for_settings || is_program())
    }

    pub(crate) fn leads_to_a_scope(&self, capability: Capability, lookup: &Lookup) -> bool {
        self.permissions.mentions(capability).any(|grant| {
            let Some(root) = self.scopes.root(grant) else { return false };
            if !root.starts_with(&lookup.path) {
                return false;
            }
            if grant.scope().is_some_and(|scope| scope.contains('*')) {
                return self.permissions.names(capability, |given| given == grant);
            }
            root != lookup.path && self.check(capability, &resolve(root)).is_ok()
        })
    }

    fn check_launch_points(&self, lookup: &Lookup, access: Access) -> Result<(), Denial> {
        let rearranges = access.reaches_below();
        let by_name = launch_points::enclosing(&lookup.path).into_iter();
        let by_name = by_name
            .chain((rearranges && launch_points::may_hold(&lookup.path)).then_some(&*lookup.path));
        let by_place = self.scopes.launch_points().iter().filter_map(|point| match point {
            _ if lookup.is_within(point) => Some(&*point.path),
            _ => (rearranges && lookup.leads_to(point)).then_some(&*lookup.path),
        });
        if by_name.chain(by_place).all(|point| self.is_named(FsWrite, lookup, point))
            && !self.would_plant_an_extension(lookup, rearranges)
        {
            return Ok(());
        }
        Err(Denial::unnamed(self.wanted(FsWrite, lookup), "other programs run code from there"))
    }

    /// Extensions keep their settings in a folder from which the agent would also load code. A grant of
    /// just that folder is for the settings, so it reaches neither an entry file nor the folder as a whole.
    fn would_plant_an_extension(&self, lookup: &Lookup, rearranges: bool) -> bool {
        lookup.path.ancestors().take(4).any(|folder| {
            let moved = self.scopes.agent_folders.iter().filter(|(place, _)| place == folder);
            let in_project = PROFILES.iter().filter(|it| folder.ends_with(it.project_folder));
            let depth = folder.iter().count();
            moved.map(|(_, profile)| profile).chain(in_project).any(|profile| {
                let Some(inner) = profile.own_folder_in(lookup.path.iter().skip(depth)) else {
                    return false;
                };
                let is_for_more = |grant: &Grant| {
                    let levels = self.scopes.root(grant).map(|root| root.iter().count());
                    self.scopes.covers(grant, &lookup.path)
                        && levels.is_some_and(|levels| levels >= depth && levels != depth + 2)
                };
                (inner.is_loaded || (inner.is_whole && rearranges))
                    && !self.permissions.names(FsWrite, is_for_more)
            })
        })
    }

    /// Moving a folder or link would carry an excluded file out from under its exclusion.
    fn check_nothing_depends_on(&self, lookup: &Lookup, access: Access) -> Result<(), Denial> {
        if self.protected.iter().any(|place| lookup.leads_to(place))
            || self.scopes.temporary.starts_with(&lookup.path)
        {
            let reason = "leads to files that are protected from every extension";
            return Err(self.protected_denial(FsWrite, lookup, reason));
        }
        let ahead = self.exclusions.places.iter().filter(|(_, place)| lookup.leads_to(place));
        let ahead = ahead.map(|(rule, place)| (*rule, &*place.path));
        for (rule, place) in ahead.chain(self.exclusions.around(lookup)) {
            let is_waived = access == Access::Remove
                && starts_alike(&lookup.path, place)
                && self.is_named(FsWrite, lookup, place);
            if !is_waived {
                return Err(Denial::excluded(self.wanted(FsWrite, lookup), rule));
            }
        }
        if self.stores().is_reached_through(lookup) && !self.is_named(FsWrite, lookup, &lookup.path)
        {
            let reason = "it leads to credentials or conversations";
            return Err(Denial::unnamed(self.wanted(FsWrite, lookup), reason));
        }
        Ok(())
    }

    /// To the extension an excluded file looks missing, so it would gladly make a new one. This holds
    /// whether or not the file exists, or the answer would tell.
    fn check_not_hidden(&self, lookup: &Lookup) -> Result<(), Denial> {
        for (rule, place) in self.exclusions.around(lookup) {
            if !self.is_named(FsWrite, lookup, place) {
                let reason = format!("`{rule}` is explicitly denied, so its content could be lost");
                let mut denial = Denial::unnamed(self.wanted(FsWrite, lookup), &reason);
                denial.is_harmless = true;
                return Err(denial);
            }
        }
        Ok(())
    }

    /// Code that fails to read a file commonly starts afresh, and then saves over it.
    fn check_nothing_unseen_is_lost(&self, lookup: &Lookup) -> Result<(), Denial> {
        let has_content =
            || lookup.path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        if self.check(FsRead, lookup).is_ok()
            || !has_content()
            || self.is_named(FsWrite, lookup, &lookup.path)
            || self.system.is_own_output(lookup)
        {
            return Ok(());
        }
        let read = self.wanted(FsRead, lookup);
        let reason =
            format!("it would destroy content that it may not read; `{read}` would also allow it");
        Err(Denial::unnamed(self.wanted(FsWrite, lookup), &reason))
    }

    fn protected_denial(&self, capability: Capability, lookup: &Lookup, reason: &str) -> Denial {
        Denial::absolute(capability, &text(self.shown(lookup)), reason)
    }

    fn wanted(&self, capability: Capability, lookup: &Lookup) -> Grant {
        self.scopes.grant_for(capability, self.shown(lookup))
    }

    /// A denial must not tell where a link such as `/proc/1/cwd` leads. It need not either, since
    /// a grant may name a link that is outside the workspace. But the user is never asked for a link that
    /// the extension could have made, which would pass for a file of its own.
    fn shown<'t>(&self, lookup: &'t Lookup) -> &'t Path {
        let is_its_own = |link: &Path| {
            self.scopes.is_in_workspace(link)
                || link.starts_with(&self.scopes.temporary)
                || self.permissions.names(FsWrite, |grant| {
                    !link.starts_with("/proc") && self.scopes.covers(grant, link)
                })
        };
        let foreign = lookup.links.iter().find(|link| !is_its_own(&link.location));
        let foreign = foreign.filter(|_| !self.scopes.is_in_workspace(&lookup.path));
        foreign.map_or(&lookup.path, |link| &link.path)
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
