//! Where the scopes of grants lie on this disk, for one session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use carrel_contract::capability::launch_points::fold;
use carrel_contract::capability::pattern::Pattern;
use carrel_contract::capability::{Capability, Grant, Permissions, launch_points};
use carrel_contract::profile::{PROFILES, Profile};

use super::EMBEDDED;
use super::lookup::{LastLink, Lookup, resolve};
use super::secrets::{self, Stores};
use crate::{Environment, temporary};

/// Where programs are looked for in a session that has no `PATH`.
pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Fixed when a context first uses a path, so that no later change to a link moves a grant.
pub(crate) struct Scopes {
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// Wherever an agent may keep its keys, settings and extensions.
    pub(super) agent_folders: Vec<(PathBuf, &'static Profile)>,
    search_path: String,
    /// The context's temporary folder, which need not have been made yet.
    pub temporary: PathBuf,
    /// For each scope that is granted or requested: where it starts, and the pattern if it is one.
    roots: HashMap<String, (PathBuf, Option<Pattern>)>,
    pub(super) denied_patterns: HashMap<Grant, Pattern>,
    launch_points: OnceLock<Vec<Lookup>>,
    stores: OnceLock<Stores>,
    /// What `roots` and `denied_patterns` were made from.
    permissions: Option<Arc<Permissions>>,
}

impl Scopes {
    /// Only the session's folder and home as they are spelled, and no grants. Does no I/O.
    pub(super) fn unresolved(environment: &Environment) -> Scopes {
        Scopes {
            cwd: environment.cwd.clone(),
            home: environment.home(),
            agent_folders: Vec::new(),
            search_path: environment.variable("PATH").unwrap_or_else(|| SYSTEM_PATH.to_owned()),
            temporary: PathBuf::new(),
            roots: HashMap::new(),
            denied_patterns: HashMap::new(),
            launch_points: OnceLock::new(),
            stores: OnceLock::new(),
            permissions: None,
        }
    }

    pub(super) fn new(
        environment: &Environment,
        permissions: &Arc<Permissions>,
        temporary: &str,
    ) -> Scopes {
        let mut scopes = Scopes {
            cwd: resolve(&environment.cwd).path,
            home: environment.home().map(|home| resolve(&home).path),
            agent_folders: secrets::agent_folders(environment),
            temporary: resolve(&environment.temp()).path.join(temporary),
            permissions: Some(Arc::clone(permissions)),
            ..Scopes::unresolved(environment)
        };
        let grants = permissions
            .mentions(Capability::FsRead)
            .chain(permissions.mentions(Capability::FsWrite));
        for grant in grants {
            let Some(scope) = grant.scope() else { continue };
            let pattern = grant.allowed_pattern();
            let start = pattern.as_ref().map_or(scope, Pattern::base);
            let Some(path) = scopes.expand(start) else { continue };
            // A repository that ships `docs` as a link to `~` must not widen `fs.read=docs`.
            let lookup =
                Lookup::follow_where(&path, LastLink::Follow, |link| !scopes.is_in_workspace(link));
            scopes.roots.insert(scope.to_owned(), (lookup.path, pattern));
        }
        for capability in [Capability::FsRead, Capability::FsWrite] {
            for rule in permissions.exclusions(capability) {
                scopes.denied_patterns.extend(rule.denied_pattern().map(|it| (rule.clone(), it)));
            }
        }
        scopes
    }

    pub(super) fn are_for(&self, permissions: &Arc<Permissions>) -> bool {
        self.permissions.as_ref().is_some_and(|own| Arc::ptr_eq(own, permissions))
    }

    /// For when the grants have changed: whatever `earlier` had fixed stays where it was.
    pub(super) fn following(mut self, earlier: &Scopes) -> Scopes {
        self.roots.extend(earlier.roots.clone());
        self.denied_patterns.extend(earlier.denied_patterns.clone());
        Scopes {
            cwd: earlier.cwd.clone(),
            home: earlier.home.clone(),
            agent_folders: earlier.agent_folders.clone(),
            temporary: earlier.temporary.clone(),
            ..self
        }
    }

    /// Whether programs keep their settings at `path`: in an agent's folder, or under a hidden name in the
    /// home folder or above the project.
    pub(super) fn is_for_settings(&self, path: &Path) -> bool {
        let is_hidden_in = |folder: &Path| {
            let first = path.strip_prefix(folder).ok().and_then(|inner| inner.iter().next());
            first.is_some_and(|name| {
                let mut ordinary = self
                    .home
                    .iter()
                    .chain([&self.cwd])
                    .map(PathBuf::as_path)
                    .chain([Path::new(EMBEDDED)]);
                name.as_encoded_bytes().starts_with(b".")
                    && !ordinary.any(|place| place.starts_with(folder.join(name)))
            })
        };
        self.cwd.ancestors().chain(self.home.as_deref()).any(is_hidden_in)
            || self.agent_folders.iter().any(|(folder, _)| path.starts_with(folder))
    }

    /// The absolute path that a scope spells.
    pub(crate) fn expand(&self, scope: &str) -> Option<PathBuf> {
        match Path::new(scope).strip_prefix("~") {
            Ok(inner) => self.home.as_ref().map(|home| home.join(inner)),
            Err(_) => Some(self.cwd.join(scope)),
        }
    }

    /// The folder or file that a grant or request covers, or in which its pattern starts.
    pub(crate) fn root(&self, grant: &Grant) -> Option<&Path> {
        grant.scope().map_or(Some(Path::new("/")), |scope| Some(&self.roots.get(scope)?.0))
    }

    /// Whether a grant or request covers `path`, which has no links.
    pub(crate) fn covers(&self, grant: &Grant, path: &Path) -> bool {
        let Some(scope) = grant.scope() else { return true };
        let Some((root, pattern)) = self.roots.get(scope) else { return false };
        let Ok(inner) = path.strip_prefix(root) else { return false };
        let names = inner.iter().map(|name| name.to_string_lossy());
        pattern.as_ref().is_none_or(|pattern| pattern.depth(names).is_some())
    }

    /// Whether `path` is in the temporary folder of another context, of this process or not.
    pub(super) fn is_foreign_temporary(&self, path: &Path) -> bool {
        let inner = self.temporary.parent().and_then(|shared| path.strip_prefix(shared).ok());
        let first = inner.and_then(|inner| inner.iter().next());
        first.is_some_and(|name| fold(&name.to_string_lossy()).starts_with(temporary::PREFIX))
            && !path.starts_with(&self.temporary)
    }

    /// Whether `path` may have come with a repository. A session that runs in the home folder or
    /// above it has no such place.
    pub(crate) fn is_in_workspace(&self, path: &Path) -> bool {
        let is_project = !self.home.as_deref().unwrap_or(Path::new("/")).starts_with(&self.cwd);
        is_project && path.starts_with(&self.cwd)
    }

    /// `path` as a scope that would also serve in another checkout, or for another user.
    pub(crate) fn abbreviate(&self, path: &Path) -> PathBuf {
        let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        match (path.strip_prefix(&self.cwd), in_home) {
            (Ok(inner), _) if self.is_in_workspace(path) => Path::new(".").join(inner),
            (_, Some(inner)) => Path::new("~").join(inner),
            _ => path.to_owned(),
        }
    }

    /// The narrowest grant that covers `path` and can be written down.
    pub(crate) fn grant_for(&self, capability: Capability, path: &Path) -> Grant {
        let scope = self.abbreviate(path);
        let mut grants =
            scope.ancestors().filter_map(|scope| Grant::exactly(capability, scope.to_str()?));
        grants.next().unwrap_or(capability.into())
    }

    /// The session's `PATH`, less whatever a workspace could fill.
    pub(crate) fn program_folders(&self) -> impl Iterator<Item = &Path> {
        self.search_folders().filter(|folder| {
            let lookup = resolve(folder);
            let links = lookup.links.iter().map(|link| &link.location);
            !links.chain([&lookup.path]).any(|path| self.is_in_workspace(path))
        })
    }

    /// The launch points that their names do not give away: agents' folders, the folders on `PATH`, and
    /// wherever the usual ones are links to, as in a repository of dotfiles.
    pub(super) fn launch_points(&self) -> &[Lookup] {
        self.launch_points.get_or_init(|| {
            let mut usual = Vec::new();
            for base in self.home.iter().chain([&self.cwd]) {
                let names = launch_points::names().chain([".git/hooks", ".git/config"]);
                usual.extend(names.map(|name| base.join(name)));
            }
            let in_project = PROFILES.iter().map(|&it| (self.cwd.join(it.project_folder), it));
            for (folder, profile) in self.agent_folders.iter().cloned().chain(in_project) {
                usual.extend(profile.launch_points.iter().map(|name| folder.join(name)));
            }
            let mut points: Vec<Lookup> = usual.iter().map(|path| resolve(path)).collect();
            points.retain(|point| !point.links.is_empty());
            let agent_folders = self.agent_folders.iter().map(|(folder, _)| folder.as_path());
            points.extend(agent_folders.chain(self.search_folders()).map(resolve));
            points
        })
    }

    pub(super) fn stores(&self, environment: &Environment) -> &Stores {
        let ordinary = [Some(&*self.cwd), self.home.as_deref()];
        self.stores.get_or_init(|| Stores::find(environment, &self.agent_folders, &ordinary))
    }

    fn search_folders(&self) -> impl Iterator<Item = &Path> {
        self.search_path.split(':').map(Path::new).filter(|folder| folder.is_absolute())
    }
}
