//! Finding the repository around a folder, and what the user's Git settings name.

use std::path::{Path, PathBuf};

use carrel_contract::capability::toolkits::{GIT_LISTS, GIT_SETTINGS, is_gits_own};

use super::settings;
use super::software::Places;
use crate::System;
use crate::policy::files::{normalize, resolve};

/// Far more files than anyone includes, and an end to those that include each other.
const MOST_SETTINGS: usize = 64;

/// The parts of a repository. None has a link in it.
pub(crate) struct Repository {
    pub(crate) work_tree: PathBuf,
    /// Its own folder, and the one that it shares with other work trees if that differs.
    pub(crate) folders: Vec<PathBuf>,
}

/// What Git reads of the user's.
#[derive(Default)]
pub(crate) struct UserFiles {
    /// These may hold credentials.
    pub(crate) settings: Places,
    /// Lists of what to ignore, and templates.
    pub(crate) lists: Places,
    /// A folder of hooks for all repositories.
    pub(crate) hooks: Places,
}

impl Repository {
    /// A `.git` file can come in an archive and name any folder. So it counts only if that folder
    /// names it in return, as those of linked work trees and submodules do.
    pub(super) fn around(folder: &Path) -> Option<Repository> {
        let (work_tree, kind) = folder.ancestors().find_map(|folder| {
            Some((folder.to_owned(), folder.join(".git").symlink_metadata().ok()?))
        })?;
        let pointer = work_tree.join(".git");
        if kind.is_dir() {
            return Some(Repository { work_tree, folders: vec![pointer] });
        }
        let follow = |base: &Path, path: &str| resolve(&base.join(path.trim())).path;
        let own = follow(&work_tree, settings::read(&pointer).strip_prefix("gitdir:")?);
        if own.starts_with(&work_tree) {
            return None;
        }
        if follow(&own, &settings::read(&own.join("gitdir"))) == pointer {
            let common =
                own.parent().filter(|all| all.ends_with("worktrees"))?.parent()?.to_owned();
            return is_repository(&common)
                .then(|| Repository { work_tree, folders: vec![own, common] });
        }
        let entries = settings::entries(&settings::read(&own.join("config")));
        let names_it = entries.iter().any(|(section, key, value)| {
            section == "core" && key == "worktree" && follow(&own, value) == work_tree
        });
        (names_it && is_repository(&own)).then(|| Repository { work_tree, folders: vec![own] })
    }

    /// The outermost of its folders that `path` is, or is one of Git's own files in.
    pub(super) fn folder_of(&self, path: &Path) -> Option<&Path> {
        let folder = self.folders.iter().rfind(|folder| path.starts_with(folder))?;
        let first = path.strip_prefix(folder).ok()?.iter().next();
        let has_gits_name = first.is_none_or(|name| name.to_str().is_some_and(is_gits_own));
        // A work tree in a bare repository is named for its branch, which could be `hooks`.
        let mut way = path.ancestors().take_while(|above| above != folder);
        (has_gits_name && !way.any(|above| above.join(".git").is_file())).then_some(folder)
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

impl UserFiles {
    /// Only the user's own settings are followed. A repository's could name any file.
    pub(super) fn find(system: &System) -> UserFiles {
        let scopes = system.scopes();
        let mut files = UserFiles::default();
        for place in GIT_LISTS.iter().flat_map(|path| system.places_of(path)) {
            files.lists.add(scopes, &place);
        }
        let mut pending: Vec<PathBuf> =
            GIT_SETTINGS.iter().flat_map(|path| system.places_of(path)).collect();
        for _ in 0..MOST_SETTINGS {
            let Some(file) = pending.pop() else { break };
            files.settings.add(scopes, &file);
            for (section, key, value) in settings::entries(&settings::read(&file)) {
                let is_rooted = value.starts_with(['/', '~']);
                let rooted = || scopes.expand(&value).filter(|_| is_rooted);
                let places = match (section.as_str(), key.as_str()) {
                    ("include" | "includeif", "path") => {
                        let beside = || normalize(&file.join("..").join(&value));
                        pending.push(rooted().unwrap_or_else(beside));
                        continue;
                    }
                    ("core", "hookspath") | ("init", "templatedir") => &mut files.hooks,
                    ("core", "excludesfile" | "attributesfile")
                    | ("commit", "template")
                    | ("mailmap", "file")
                    | ("blame", "ignorerevsfile") => &mut files.lists,
                    _ => continue,
                };
                if let Some(path) = rooted() {
                    places.add(scopes, &path);
                }
            }
        }
        files
    }
}
