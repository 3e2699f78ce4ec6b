//! What a child reaches: all that its extension does, and what a program needs in order to work.
//! Every function here blocks.
//!
//! | Besides the grants | For | May be |
//! |---|---|---|
//! | Installed software, and facts about the system | every child | read and run |
//! | A toolkit's settings | its programs | read, without their credentials |
//! | The repository around the working folder | Git, and programs that link it | read |
//! | The history of a repository whose files may be written | the same | written |

#[cfg(target_os = "linux")]
mod changes;
mod git;
#[cfg(any(not(target_os = "linux"), test))]
mod outline;
#[cfg(target_os = "linux")]
mod reads;
pub(crate) mod settings;
mod software;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::toolkits::{GitUse, TOOLKITS, Toolkit};

use self::git::{Repository, UserFiles};
#[cfg(target_os = "linux")]
pub(crate) use self::reads::Content;
use self::software::{Installed, Places};
use super::files::{Access, Lookup, Rules, resolve};
use super::programs::is_executable;
use crate::System;

/// What the policy remembers for all children of one context.
#[derive(Default)]
pub(crate) struct State {
    installed: OnceLock<Arc<Installed>>,
}

/// What one child, and all that it starts, has besides the grants.
pub(crate) struct Reach {
    system: System,
    cwd: PathBuf,
    pub(crate) installed: Arc<Installed>,
    /// The program that the extension started, and its installation.
    pub(crate) program: Places,
    #[cfg(target_os = "linux")]
    program_file: Option<super::files::Identity>,
    #[cfg(target_os = "linux")]
    has_started: bool,
    pub(crate) repository: Option<Repository>,
    pub(crate) git_files: UserFiles,
    /// The rest grows as programs are started.
    pub(crate) git: GitUse,
    pub(crate) settings: Places,
    pub(crate) lists: Places,
    optional: Places,
    toolkits: Vec<&'static Toolkit>,
}

impl Reach {
    pub(crate) fn new(system: &System, file: &Path, cwd: &Path) -> Reach {
        let installed = system.reach.installed.get_or_init(|| Arc::new(Installed::find(system)));
        let mut program = Places::default();
        let real = resolve(file);
        if comes_with_its_grant(system, installed, &real) {
            program.add_installation(system.scopes(), &real.path);
        }
        // Otherwise any grant of `exec` would show the history of a project that may not be read.
        let may_run = |name: &str| system.permissions.check_program(&[name.to_owned()]).is_ok();
        let has_repository = ["git", "sh", "bash"].into_iter().any(may_run)
            || file.ends_with("git")
            || Rules::new(system).check(FsRead, &resolve(&system.scopes().cwd)).is_ok();
        Reach {
            system: system.clone(),
            cwd: cwd.to_owned(),
            installed: Arc::clone(installed),
            program,
            #[cfg(target_os = "linux")]
            program_file: real.identity(),
            #[cfg(target_os = "linux")]
            has_started: false,
            repository: has_repository.then(|| Repository::around(&system.scopes().cwd)).flatten(),
            git_files: UserFiles::find(system),
            git: GitUse::None,
            settings: Places::default(),
            lists: Places::default(),
            optional: Places::default(),
            toolkits: Vec::new(),
        }
    }

    /// Adds what the program called `name` needs, if a toolkit knows it.
    pub(crate) fn equip(&mut self, name: &str) {
        let scopes = self.system.scopes();
        for toolkit in TOOLKITS.iter().filter(|toolkit| toolkit.programs.contains(&name)) {
            if self.toolkits.iter().any(|known| known.programs == toolkit.programs) {
                continue;
            }
            self.toolkits.push(toolkit);
            self.git = self.git.max(toolkit.git);
            for (paths, places) in [
                (toolkit.settings, &mut self.settings),
                (toolkit.lists, &mut self.lists),
                (toolkit.optional, &mut self.optional),
            ] {
                for place in paths.iter().flat_map(|path| self.system.places_of(path)) {
                    places.add(scopes, &place);
                }
            }
            for name in toolkit.above {
                let is_settings = toolkit.settings.contains(name);
                let places = if is_settings { &mut self.settings } else { &mut self.lists };
                for file in self.cwd.ancestors().map(|folder| folder.join(name)) {
                    // A link could have come with the repository, and lead anywhere.
                    if file.is_file() && resolve(&file).links.is_empty() {
                        places.add(scopes, &file);
                    }
                }
            }
        }
    }

    /// Whether Git may write the history of the repository around the working folder.
    pub(crate) fn may_write_history(&self) -> bool {
        let cwd = resolve(&self.system.scopes().cwd);
        self.system.permissions.has(FsWrite)
            && Rules::new(&self.system).judge(&cwd, Access::Add).is_ok()
    }

    /// The installed files that a child may read only without their secrets.
    pub(crate) fn guarded_settings(&self, rules: &Rules<'_>) -> Vec<PathBuf> {
        let mut files = self.system.installed_settings();
        files.retain(|file| rules.check(FsRead, &resolve(file)).is_err());
        files
    }

    /// Hears of each file that is about to be run. If the first is not the program that was found, its
    /// path has been changed, and what it led to before is not the child's to read.
    #[cfg(target_os = "linux")]
    pub(crate) fn note_run(&mut self, file: Option<super::files::Identity>) {
        if !self.has_started && file != self.program_file {
            self.program = Places::default();
        }
        self.has_started = true;
    }

    /// The files and folders from which a child could come to run something, but for the repository's.
    #[cfg(target_os = "linux")]
    pub(crate) fn runnable(&self) -> impl Iterator<Item = &Path> {
        let places = [&self.installed.software, &self.program, &self.git_files.hooks];
        places.into_iter().flat_map(Places::iter)
    }

    /// Where the hooks of the repository and of its submodules are.
    #[cfg(target_os = "linux")]
    pub(crate) fn hook_folders(&self) -> Vec<PathBuf> {
        let Some(repository) = &self.repository else { return Vec::new() };
        let folders = repository.folders.iter();
        let places = folders.flat_map(|folder| ["hooks", "modules"].map(|name| folder.join(name)));
        places.filter(|place| repository.folder_of(place).is_some()).collect()
    }
}

/// Whether the grant to run a program lets it read `file`, to which its path leads. A link could have
/// come with the repository, and lead anywhere.
fn comes_with_its_grant(system: &System, installed: &Installed, file: &Lookup) -> bool {
    let scopes = system.scopes();
    let leaves_workspace = !scopes.is_in_workspace(&file.path)
        && file.links.iter().any(|link| scopes.is_in_workspace(&link.location));
    let is_plain = file.links.is_empty() || installed.software.contains(&file.path);
    is_executable(&file.path)
        && !leaves_workspace
        && (is_plain || !Rules::new(system).is_hidden(file))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use carrel_contract::capability::{Grants, Permissions};
    use carrel_contract::versions::Versions;

    use super::*;
    use crate::Environment;

    #[test]
    fn a_program_is_readable_only_if_it_is_executable_and_the_first_to_run() {
        let folder = tempfile::tempdir().unwrap();
        let environment = Environment { cwd: folder.path().into(), ..Environment::default() };
        let permissions = Permissions::new(&Grants::parse(["exec"]).unwrap(), None);
        let system = System::new(
            Arc::default(),
            environment.into(),
            Arc::new(Versions::new(permissions)),
            Arc::default(),
        );
        let path = folder.path().join("tool");
        let found = std::fs::File::create(&path).unwrap().metadata().unwrap();
        let own = Some((found.dev(), found.ino()));
        for (mode, runs, is_readable) in
            [(0o700, [own, None], true), (0o700, [None, own], false), (0o600, [own, own], false)]
        {
            std::fs::set_permissions(&path, std::fs::Permissions::from_mode(mode)).unwrap();
            let mut reach = Reach::new(&system, &path, folder.path());
            for file in runs {
                reach.note_run(file);
            }
            let verdict = reach.allow_read(&Rules::new(&system), &resolve(&path));
            assert_eq!(verdict.is_ok(), is_readable, "{mode:o} {runs:?}");
        }
    }
}
