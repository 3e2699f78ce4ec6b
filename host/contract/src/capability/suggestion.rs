//! From one thing that an extension reached for to what is worth offering its user.
//!
//! A grant of exactly that would bring the next question at once, and a wide one is what the sandbox is
//! there to avoid. So a file becomes the folder that it plainly belongs to, and a port becomes its host.

use std::path::{Path, PathBuf};

use super::Capability::{self, Bus, Env, Exec, FsRead, FsWrite, Key, Net, NetListen, NetTcp};
use super::{Grant, address, credential_stores, launch_points};
use crate::profile::{PROFILES, Profile};

/// Folders, from the home folder, in which each program has one of its own.
const SHARED_IN_HOME: &[&str] = &[
    ".cache",
    ".config",
    ".local/share",
    ".local/state",
    "Library/Application Support",
    "Library/Caches",
];

/// The same inside an agent's folder.
const SHARED_IN_AGENT: &[&str] = &["cache", "data", "state"];

/// A longer scope would not fit on a screen, and nobody should agree to what they cannot read.
const LONGEST_SHOWN: usize = 300;

const RUNS_CODE: &str = "What is written there can run outside the sandbox.";
const HOLDS_SECRETS: &str = "That place holds credentials or conversations.";

/// Where a session is. The paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// Agents' folders that are not in their usual places.
    pub moved: Vec<(PathBuf, &'static Profile)>,
}

/// What to offer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// The last is of the capability that was needed.
    pub grants: Vec<Grant>,
    /// Why it deserves more thought than its capability does. Such a grant is never offered unasked.
    pub caution: Option<&'static str>,
}

impl Grant {
    /// Whether it is for the whole disk or home folder, every variable, any program or any host.
    pub fn is_unbounded(&self) -> bool {
        match (self.capability(), self.scope()) {
            (FsRead | FsWrite, Some(scope)) => {
                let pattern = self.allowed_pattern();
                matches!(pattern.as_ref().map_or(scope, |it| it.base()), "/" | "~")
            }
            (Net | NetTcp, Some(_)) => self.host() == Some("*"),
            (FsRead | FsWrite | Env | Exec | Net | NetTcp | Key, None) => true,
            _ => false,
        }
    }
}

impl Surroundings {
    /// Whether the working folder is a project's, and not the home folder or above it.
    pub fn is_project(&self) -> bool {
        !self.home.as_deref().unwrap_or(Path::new("/")).starts_with(&self.cwd)
    }

    /// `None` if nothing narrower than an unbounded grant would do.
    pub fn suggest(&self, needed: &Grant) -> Option<Suggestion> {
        let capability = needed.capability();
        let wider = match (capability, needed.scope()) {
            _ if needed.is_unbounded() => return None,
            (_, Some(scope)) if scope.len() > LONGEST_SHOWN => return None,
            (FsRead | FsWrite, Some(path)) => return self.suggest_files(needed, Path::new(path)),
            (Net, _) => {
                let host = needed.host().filter(|host| !address::must_be_named(host));
                host.and_then(|host| Grant::exactly(Net, host))
            }
            // A channel's own name would also let the agent's extensions hear it.
            (Bus, _) => Some(Bus.into()),
            // A server that picks a port at random would ask at each start.
            (NetListen, Some(port)) if port != "0" => Some(NetListen.into()),
            _ => None,
        };
        Some(Suggestion { grants: vec![wider.unwrap_or_else(|| needed.clone())], caution: None })
    }

    fn suggest_files(&self, needed: &Grant, path: &Path) -> Option<Suggestion> {
        if self.home.as_ref().is_some_and(|home| home.starts_with(self.expand(path))) {
            return None;
        }
        let writes = needed.capability() == FsWrite;
        let (scope, caution) = match self.in_agent_folder(path) {
            Some((folder, profile)) => for_agent(folder, profile, path, writes),
            None if credential_stores::enclosing(path).is_some() => {
                (path.to_owned(), Some(HOLDS_SECRETS))
            }
            None if writes && launch_points::enclosing(path).is_some() => {
                (path.to_owned(), Some(RUNS_CODE))
            }
            None => (self.ordinary(path), None),
        };
        let grant = |capability: Capability| {
            Grant::scoped(capability, scope.to_str()?).ok().map(Grant::for_allowing)
        };
        // Code that writes a file mostly reads it too, and may not replace one that it cannot read.
        let capabilities: &[Capability] = if writes { &[FsRead, FsWrite] } else { &[FsRead] };
        let grants = capabilities.iter().map(|it| grant(*it)).collect::<Option<_>>()?;
        Some(Suggestion { grants, caution })
    }

    fn expand(&self, scope: &Path) -> PathBuf {
        match (scope.strip_prefix("~"), &self.home) {
            (Ok(inner), Some(home)) => home.join(inner),
            _ => self.cwd.join(scope),
        }
    }

    /// The innermost folder of an agent's that holds `path`, spelled as that is. Only those count in which
    /// extensions keep their own files.
    fn in_agent_folder<'a>(&self, path: &'a Path) -> Option<(&'a Path, &'static Profile)> {
        path.ancestors().find_map(|folder| {
            let moved = self.moved.iter().find(|(place, _)| *place == self.expand(folder));
            let is_usual = |profile: &&Profile| {
                folder.ends_with(profile.folder) || folder.ends_with(profile.project_folder)
            };
            let profile = moved.map(|it| it.1).or_else(|| PROFILES.iter().copied().find(is_usual));
            profile.filter(|it| it.extensions.is_some()).map(|profile| (folder, profile))
        })
    }

    fn ordinary(&self, path: &Path) -> PathBuf {
        if let Ok(inner) = path.strip_prefix("~") {
            let shared = SHARED_IN_HOME.iter().find(|folder| inner.starts_with(folder));
            let depth = shared.map_or(0, |folder| folder.split('/').count());
            if shared.is_some() || inner.to_string_lossy().starts_with('.') {
                // These hold the shared ones.
                let is_above = depth == 0 && inner.starts_with(".local");
                return if is_above { path.to_owned() } else { first_names(path, depth + 2) };
            }
        } else if path.is_relative() {
            return ".".into();
        }
        // Only a name with an ending is known to be a file's. Its folder must not be a general one, such
        // as `~/Documents` or `/etc`, nor hold the project.
        let folder = path.parent().filter(|folder| {
            path.extension().is_some()
                && folder.iter().count() > 2
                && !self
                    .home
                    .iter()
                    .chain([&self.cwd])
                    .any(|it| it.starts_with(self.expand(folder)))
        });
        folder.unwrap_or(path).to_owned()
    }
}

fn for_agent(
    folder: &Path,
    profile: &Profile,
    path: &Path,
    writes: bool,
) -> (PathBuf, Option<&'static str>) {
    let depth = folder.iter().count();
    let names: Vec<_> = path.iter().skip(depth).map(|name| name.to_string_lossy()).collect();
    let down = |levels: usize| first_names(path, depth + levels);
    let Some(first) = names.first() else { return (down(0), writes.then_some(RUNS_CODE)) };
    let is_among =
        |list: &[&str]| list.iter().any(|it| launch_points::fold(first) == it.to_lowercase());
    if is_among(profile.conversations) {
        return (down(2), Some(HOLDS_SECRETS));
    }
    if is_among(profile.launch_points) {
        let is_own =
            profile.own_folder_in(path.iter().skip(depth)).is_some_and(|rest| !rest.is_loaded);
        return match writes {
            _ if is_own => (down(2), None),
            true => (path.to_owned(), Some(RUNS_CODE)),
            false => (down(1), None),
        };
    }
    if is_among(SHARED_IN_AGENT) {
        return (down(2), None);
    }
    // A file is mostly saved by way of another, whose name begins as its own does.
    let mut parts = first.splitn(3, '.');
    let stem = parts.next().zip(parts.next()).map(|(name, ending)| format!("{name}.{ending}"));
    let is_plain = |stem: &String| {
        let taken = profile.launch_points.iter().chain(profile.conversations);
        names.len() == 1
            && !stem.contains(['?', '[', '\\'])
            && !taken
                .into_iter()
                .any(|it| it.to_lowercase().starts_with(&launch_points::fold(stem)))
    };
    (stem.filter(is_plain).map_or_else(|| down(1), |stem| folder.join(stem + "*")), None)
}

fn first_names(path: &Path, count: usize) -> PathBuf {
    path.iter().take(count).collect()
}

/// Whether writing at `scope` could change what some program runs, as far as its spelling tells.
pub(super) fn may_run_code(scope: &Path) -> bool {
    match Surroundings::default().in_agent_folder(scope) {
        Some((folder, profile)) => {
            let has_pattern = scope.to_string_lossy().trim_end_matches('*').contains('*');
            has_pattern || for_agent(folder, profile, scope, true).1 == Some(RUNS_CODE)
        }
        None => launch_points::enclosing(scope).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::PI;

    fn suggested(needed: &str) -> String {
        let surroundings = Surroundings {
            cwd: "/home/ada/src/app".into(),
            home: Some("/home/ada".into()),
            moved: vec![("/srv/pi".into(), &PI)],
        };
        let Some(Suggestion { grants, caution }) = surroundings.suggest(&needed.parse().unwrap())
        else {
            return "nothing".to_owned();
        };
        format!("{}{}", grants.last().unwrap(), if caution.is_some() { " !" } else { "" })
    }

    #[test]
    fn a_need_becomes_the_place_that_it_belongs_to() {
        for (needed, expected) in [
            ("fs.read=src/main.rs", "fs.read=."),
            ("fs.write=~/.pi/agent/counter/3f9a.json", "fs.write=~/.pi/agent/counter"),
            ("fs.write=~/.pi/agent/mcp-cache.json.81.tmp", "fs.write=~/.pi/agent/mcp-cache.json*"),
            ("fs.write=~/.pi/cache/preview/a/b.png", "fs.write=~/.pi/cache/preview"),
            ("fs.write=~/.pi/agent/extensions/gate/logs/1", "fs.write=~/.pi/agent/extensions/gate"),
            ("fs.write=.pi/todos/1.md", "fs.write=.pi/todos"),
            ("fs.write=/srv/pi/counter/count", "fs.write=/srv/pi/counter"),
            ("fs.read=~/.pi/agent/skills/birds/SKILL.md", "fs.read=~/.pi/agent/skills"),
            ("fs.read=~/.config/tool/a/settings.toml", "fs.read=~/.config/tool"),
            ("fs.write=~/.pi-lens/logs/today", "fs.write=~/.pi-lens"),
            ("fs.read=~/notes/birds/heron.md", "fs.read=~/notes/birds"),
            ("fs.read=~/Documents/taxes.pdf", "fs.read=~/Documents/taxes.pdf"),
            ("fs.read=~/src/package.json", "fs.read=~/src/package.json"),
            ("fs.read=/etc/resolv.conf", "fs.read=/etc/resolv.conf"),
            ("net=api.github.com:443", "net=api.github.com"),
            ("net=127.0.0.1:8080", "net=127.0.0.1:8080"),
            ("exec=git", "exec=git"),
        ] {
            assert_eq!(suggested(needed), expected, "{needed}");
        }
    }

    #[test]
    fn what_runs_code_or_holds_secrets_is_not_widened_and_comes_with_a_caution() {
        for needed in [
            "fs.read=~/.ssh/id_ed25519",
            "fs.write=~/.bashrc",
            "fs.write=.git/hooks/pre-commit",
            "fs.write=~/.pi/agent",
            "fs.write=~/.pi/agent/settings.json",
            "fs.write=~/.pi/agent/extensions/other.ts",
            "fs.write=~/.pi/agent/extensions/gate/index.ts",
            "fs.write=.pi/extensions/gate/package.json",
            "fs.write=/srv/pi/npm/node_modules/gate/index.js",
        ] {
            assert_eq!(suggested(needed), format!("{needed} !"));
        }
        assert_eq!(suggested("fs.write=~/.pi/agent/settings.j"), "fs.write=~/.pi/agent/settings.j");
    }

    #[test]
    fn nothing_unbounded_is_suggested() {
        for needed in [
            "fs.read",
            "fs.read=/",
            "fs.write=~",
            "fs.read=/home",
            "env",
            "exec",
            "net",
            "net=*:443",
        ] {
            assert_eq!(suggested(needed), "nothing", "{needed}");
        }
    }
}
