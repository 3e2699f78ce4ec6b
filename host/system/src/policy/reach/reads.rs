//! Judging what a child reads.

use std::path::Path;

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::Denial;
use carrel_contract::capability::system_files::{PROBED, SOFTWARE};
use carrel_contract::capability::toolkits::{GIT_IN_TREE, GitUse, names_installed_settings};

use super::Reach;
use crate::policy::Allowed;
use crate::policy::files::{Access, AllowedPath, Area, Lookup, ResolvedPath, Rules, resolve, text};

/// How much of a file a child is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Whole,
    WithoutSecrets,
}

impl Reach {
    pub(crate) fn allow_read(
        &self,
        rules: &Rules<'_>,
        lookup: &Lookup,
    ) -> Result<(AllowedPath, Content), Denial> {
        let is_installed = self.is_installed(rules, lookup);
        let content = if is_installed && !is_named_as_settings(&lookup.path) {
            Content::Whole
        } else {
            match self.system.apply(self.system.judge(rules, lookup, Access::Read)) {
                Ok(()) => Content::Whole,
                Err(_) if is_installed => Content::WithoutSecrets,
                Err(denial) => self.provided(rules, lookup).ok_or(denial)?,
            }
        };
        Ok((proof(lookup, false), content))
    }

    /// Whether a child may read every entry of `folder` that is not singled out, with no use to record.
    pub(crate) fn reads_all_in(&self, rules: &Rules<'_>, folder: &Lookup) -> bool {
        // The kernel's files are judged one by one, and opening a device can act on it.
        let is_the_kernels =
            ["/proc", "/sys", "/dev"].iter().any(|top| folder.path.starts_with(top));
        let is_granted = || !self.system.is_audited() && rules.check(FsRead, folder).is_ok();
        !is_the_kernels
            && folder.path.parent().is_some()
            && (self.is_installed(rules, folder) || is_granted())
    }

    /// Whether a child may read all that is or will be at `place`, at any depth.
    pub(crate) fn reads_all_below(&self, rules: &Rules<'_>, place: &Lookup) -> bool {
        let hides_writes =
            || rules.leads_to_a_scope(FsWrite, place) && rules.check(FsRead, place).is_err();
        rules.is_temporary(place)
            || (self.reads_all_in(rules, place)
                && !rules.may_bar_reading_in(place)
                && !hides_writes())
    }

    /// Whether a program does as well without `access` to `lookup`, so that nobody need be told.
    pub(crate) fn is_optional(&self, lookup: &Lookup, access: Access) -> bool {
        let path = &lookup.path;
        let is_bytecode = access.writes() && path.iter().any(|name| name == "__pycache__");
        is_bytecode
            || self.optional.contains(path)
            || PROBED.iter().any(|place| path.starts_with(place))
            // SQLite's journal, beside an optional database.
            || text(path).strip_suffix("-journal").is_some_and(|it| self.optional.contains(it.as_ref()))
    }

    pub(super) fn is_installed(&self, rules: &Rules<'_>, lookup: &Lookup) -> bool {
        let places = [&self.installed.software, &self.installed.facts, &self.program];
        places.iter().any(|places| places.contains(&lookup.path))
            && rules.check_unbarred(FsRead, lookup).is_ok()
            && !rules.is_in_a_store(lookup)
            && (!self.is_writable(rules, lookup) || lookup.identity() == self.program_file)
    }

    /// Nothing is given where the extension may write. It could move a file there that it may not read,
    /// and a program could save its copy of some settings over the real ones.
    fn is_writable(&self, rules: &Rules<'_>, lookup: &Lookup) -> bool {
        let scopes = self.system.scopes();
        let is_the_users =
            scopes.home.iter().chain([&scopes.cwd]).any(|it| lookup.path.starts_with(it));
        is_the_users
            && self.system.permissions.has(FsWrite)
            && rules.judge(lookup, Access::Add).is_ok()
    }

    /// Whether `folder` is a system folder, such as `/usr`, of which only parts count as installed.
    fn is_above_software(&self, folder: &Path) -> bool {
        let home = self.system.scopes().home.as_ref();
        SOFTWARE.iter().any(|top| folder.starts_with(top))
            && !home.is_some_and(|home| folder.starts_with(home))
            && self.installed.software.iter().any(|place| place.starts_with(folder))
    }

    /// What a toolkit gives of a file that the grants do not reach.
    fn provided(&self, rules: &Rules<'_>, lookup: &Lookup) -> Option<Content> {
        if self.is_writable(rules, lookup) {
            return None;
        }
        let path = &lookup.path;
        let uses_git = self.git >= GitUse::Settings;
        let repository = self.repository.as_ref().filter(|_| uses_git);
        let folder = repository.and_then(|it| it.folder_of(path));
        let whole = folder.map(resolve);
        rules.check_undenied(FsRead, lookup, whole.as_ref().unwrap_or(lookup)).ok()?;

        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let holds_addresses = folder.is_some_and(|folder| is_repository_settings(folder, path));
        if self.settings.contains(path)
            || (uses_git && self.git_files.settings.contains(path))
            || holds_addresses
        {
            return Some(Content::WithoutSecrets);
        }
        let has_history = self.git == GitUse::Repository;
        let is_provided = match (folder, repository) {
            _ if rules.is_in_a_store(lookup) => false,
            _ if self.lists.contains(path) || self.is_above_software(path) => true,
            _ if self.git_files.lists.contains(path) => uses_git,
            _ if self.git_files.hooks.contains(path) => has_history,
            (Some(_), _) => has_history || path.ends_with("info/exclude") || name == "commondir",
            (None, Some(repository)) if path.starts_with(&repository.work_tree) => {
                GIT_IN_TREE.contains(&name)
                    || (name == ".git" && path.is_file())
                    || (has_history && path.is_dir())
            }
            _ => false,
        };
        is_provided.then_some(Content::Whole)
    }
}

pub(super) fn is_named_as_settings(path: &Path) -> bool {
    path.file_name().is_some_and(names_installed_settings)
}

/// Whether `path` is one of the files in which a repository keeps its remotes' addresses.
fn is_repository_settings(folder: &Path, path: &Path) -> bool {
    let is_settings = ["config", "config.worktree"].iter().any(|name| path.ends_with(name));
    is_settings && !path.starts_with(folder.join("refs")) && !path.starts_with(folder.join("logs"))
}

pub(super) fn proof(lookup: &Lookup, is_write_only: bool) -> AllowedPath {
    let area = Area::Granted(lookup.clone());
    Allowed(ResolvedPath { name: text(&lookup.path), area, is_write_only })
}
