//! Judging what a child changes.

use std::path::{Component, Path};

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::Denial;
use carrel_contract::capability::toolkits::{GitUse, is_git_history};

use super::Reach;
use super::reads::{is_named_as_settings, proof};
use crate::policy::files::{Access, AllowedPath, LastLink, Lookup, Rules, resolve, text};

/// Which rules let a child write somewhere. A folder cannot move from one zone to another, since it
/// could be filled with what the other forbids after it had been judged. Nor can a socket, since all
/// those in the temporary folder count as the child's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    Temporary,
    History,
    Granted,
}

impl Reach {
    pub(crate) fn allow_change(
        &self,
        rules: &Rules<'_>,
        lookup: &Lookup,
        access: Access,
    ) -> Result<(AllowedPath, Zone), Denial> {
        match (rules.judge(lookup, access), self.repository_of(lookup)) {
            (Err(_), Some((folder, work_tree))) => {
                self.check_history(rules, lookup, folder, work_tree)?;
                Ok((proof(lookup, false), Zone::History))
            }
            (verdict, _) => {
                self.system.apply(verdict)?;
                let zone = if rules.is_temporary(lookup) { Zone::Temporary } else { Zone::Granted };
                Ok((proof(lookup, rules.check(FsRead, lookup).is_err()), zone))
            }
        }
    }

    /// The extension makes the folders on the way to a scope in one call, and a child one by one.
    pub(crate) fn allow_folder(
        &self,
        rules: &Rules<'_>,
        lookup: &Lookup,
    ) -> Result<AllowedPath, Denial> {
        match self.allow_change(rules, lookup, Access::Add) {
            Ok((target, _)) => Ok(target),
            Err(_) if rules.leads_to_a_scope(FsWrite, lookup) && !rules.is_hidden(lookup) => {
                Ok(proof(lookup, false))
            }
            Err(denial) => Err(denial),
        }
    }

    /// Judges giving the file at `old` the name `new`, in its place or as well.
    pub(crate) fn allow_move(
        &self,
        rules: &Rules<'_>,
        old: &Lookup,
        new: &Lookup,
    ) -> Result<[(AllowedPath, Zone); 2], Denial> {
        let from = self.allow_change(rules, old, Access::Rearrange)?;
        let to = self.allow_change(rules, new, Access::Remove)?;
        rules.check_socket_move(old, new)?;
        let stays_in_history = [from.1, to.1] == [Zone::History; 2]
            && self.repository_of(old) == self.repository_of(new);
        // Otherwise moving a file to where it may be read would be a way to read it.
        if !stays_in_history && (to.1 == Zone::History || rules.check(FsRead, new).is_ok()) {
            rules.check(FsRead, old)?;
        }
        Ok([from, to])
    }

    /// Judges a symbolic link to `target`. Builds and package managers cannot do without links, but
    /// whoever follows one later is not confined. So it may lead only where the child may write, or
    /// from the workspace or the temporary folder to a part of the workspace or an installed file.
    pub(crate) fn allow_link(
        &self,
        rules: &Rules<'_>,
        link: &Lookup,
        target: &Path,
    ) -> Result<AllowedPath, Denial> {
        self.system.apply(rules.judge(link, Access::Remove))?;
        let refuse = |reason| Err(Denial::absolute(FsWrite, &text(&link.path), reason));
        if rules.would_move_a_scope(link) {
            return refuse("is on the way to a granted place, and cannot be made a link");
        }
        // Where `a/..` leads changes when `a` is made a link.
        let mut rest = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        if rest.any(|part| part == Component::ParentDir) {
            return refuse("would be a link with a `..` in the middle of its target");
        }
        let folder = link.path.parent().unwrap_or(&link.path);
        let end = Lookup::follow(&folder.join(target), LastLink::Follow);
        let way = || end.links.iter().map(|link| &*link.location).chain([&*end.path]);
        if way().any(|place| place.starts_with("/proc") || place.starts_with("/dev/fd")) {
            return refuse(
                "would be a link through `/proc`, which leads elsewhere for each process",
            );
        }
        // What may not be made in a granted folder must not appear there by way of a link.
        let scopes = self.system.scopes();
        if !rules.is_temporary(link) {
            if way().any(|place| place.starts_with(&scopes.temporary)) {
                return refuse("would be a link into the temporary folder");
            }
            if !self.is_gits(&link.path) && way().any(|place| self.is_gits(place)) {
                return refuse("would be a link into a repository's own folder");
            }
        }
        let is_usual = (scopes.is_in_workspace(&link.path) || rules.is_temporary(link))
            && ((scopes.is_in_workspace(&end.path)
                && rules.check(FsRead, &end).is_ok()
                && !rules.leads_to_the_barred(&end))
                || (end.path.is_file()
                    && !is_named_as_settings(&end.path)
                    && self.is_installed(rules, &end)));
        if !is_usual {
            rules.judge(&end, Access::Rearrange)?;
        }
        Ok(proof(link, false))
    }

    fn is_gits(&self, path: &Path) -> bool {
        path.iter().any(|name| name == ".git")
            || self.repository.as_ref().is_some_and(|found| found.folder_of(path).is_some())
    }

    /// If `lookup` is history: the repository's own folder, and the one that must be writable.
    fn repository_of<'t>(&'t self, lookup: &'t Lookup) -> Option<(&'t Path, &'t Path)> {
        if self.git < GitUse::Repository {
            return None;
        }
        let path = &lookup.path;
        let known = self.repository.as_ref().and_then(|found| found.folder_of(path));
        let (top, work_tree) = match known {
            Some(top) => (top, self.system.scopes().cwd.as_path()),
            None => {
                let top = path.ancestors().find(|folder| folder.ends_with(".git"))?;
                (top, top.parent()?)
            }
        };
        // Submodules and linked work trees have folders of their own inside.
        let is_repository = |folder: &Path| {
            folder == top || folder.join("config").is_file() || folder.join("commondir").is_file()
        };
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
        let is_history = folders.any(|folder| {
            let inner = path.strip_prefix(folder).ok().and_then(Path::to_str);
            inner.is_some_and(is_git_history) && is_repository(folder)
        });
        is_history.then_some((top, work_tree))
    }

    fn check_history(
        &self,
        rules: &Rules<'_>,
        lookup: &Lookup,
        folder: &Path,
        work_tree: &Path,
    ) -> Result<(), Denial> {
        rules.check_undenied(FsWrite, lookup, &resolve(folder))?;
        let mut verdict = rules.judge(&resolve(work_tree), Access::Add);
        if let Err(denial) = &mut verdict {
            // Commands that only read try to refresh the index, and give the same answer if they cannot.
            denial.is_harmless |= lookup.path.ends_with("index.lock");
        }
        self.system.apply(verdict)
    }
}
