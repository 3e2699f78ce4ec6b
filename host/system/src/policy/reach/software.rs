//! Finding installed software, and the places that toolkits name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use carrel_contract::capability::system_files::{BESIDE_BIN, FACTS, IN_PREFIX, SOFTWARE};
use carrel_contract::capability::toolkits::{AUTHORITY_VARIABLES, MOVED_BY, TOOLKITS};

use crate::System;
use crate::policy::files::{Scopes, resolve};

/// Folders whose links lead only to other system folders, and are too many to follow.
const PACKAGED: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// Files and folders, each with all that is in it. They have no links in them.
#[derive(Default)]
pub(crate) struct Places(BTreeSet<PathBuf>);

/// What every child of one context may read. It is looked for once, before any child could move it.
pub(crate) struct Installed {
    /// Children may also run these.
    pub(crate) software: Places,
    pub(crate) facts: Places,
}

impl Places {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(PathBuf::as_path)
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn contains(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.0.iter().any(|place| {
            let rest = path.strip_prefix(place.as_os_str().as_encoded_bytes());
            rest.is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
        })
    }

    /// Adds where `path` leads, unless a repository could have chosen that or it is far too wide.
    pub(super) fn add(&mut self, scopes: &Scopes, path: &Path) {
        let lookup = resolve(path);
        let is_wide =
            scopes.home.iter().chain([&scopes.cwd]).any(|it| it.starts_with(&lookup.path));
        if !is_wide && !lookup.links.iter().any(|link| scopes.is_in_workspace(&link.location)) {
            self.0.insert(lookup.path);
        }
    }

    /// Adds what was installed with the program `file`, which has no links in it.
    pub(super) fn add_installation(&mut self, scopes: &Scopes, file: &Path) {
        self.0.insert(file.to_owned());
        if scopes.is_in_workspace(file) {
            return;
        }
        if let Some(packages) = file.ancestors().filter(|it| it.ends_with("node_modules")).last() {
            self.add(scopes, packages);
        }
        if let Some(folder) = file.parent().filter(|folder| folder.ends_with("bin")) {
            self.add_program_folder(scopes, folder);
        }
    }

    fn add_program_folder(&mut self, scopes: &Scopes, folder: &Path) {
        self.add(scopes, folder);
        let prefix = folder.parent().filter(|_| folder.ends_with("bin"));
        let Some(prefix) = prefix.filter(|prefix| Some(*prefix) != scopes.home.as_deref()) else {
            return;
        };
        let more = if prefix.ends_with(".local") { &[] } else { IN_PREFIX };
        for path in BESIDE_BIN.iter().chain(more).map(|name| prefix.join(name)) {
            if path.exists() && !scopes.is_in_workspace(&path) {
                self.add(scopes, &path);
            }
        }
    }
}

impl Installed {
    pub(super) fn find(system: &System) -> Installed {
        let scopes = system.scopes();
        let mut software = Places::default();
        // These hold even for a session that works inside one of them, as in `/usr/src/app`.
        for folder in SOFTWARE.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
            add_around(&mut software, &folder, scopes);
        }
        let is_packaged = |folder: &&Path| PACKAGED.iter().any(|known| *folder == Path::new(known));
        for folder in scopes.program_folders().filter(|folder| !is_packaged(folder)) {
            software.add_program_folder(scopes, &resolve(folder).path);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink())
                    && let Ok(file) = entry.path().canonicalize()
                    && file.is_file()
                    && !scopes.is_in_workspace(&file)
                    && !software.0.iter().any(|known| file.starts_with(known))
                {
                    software.add_installation(scopes, &file);
                }
            }
        }
        for path in TOOLKITS.iter().flat_map(|toolkit| toolkit.software) {
            for place in system.places_of(path).iter().filter(|place| place.exists()) {
                software.add(scopes, place);
            }
        }

        let mut facts = Places(FACTS.iter().map(|fact| resolve(Path::new(fact)).path).collect());
        // Debian keeps each Python's and Java's settings in a folder named for its version.
        for entry in Path::new("/etc").read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("python3.") || name.starts_with("java-") {
                facts.0.insert(entry.path());
            }
        }
        for value in AUTHORITY_VARIABLES.iter().filter_map(|name| system.environment.variable(name))
        {
            facts.add(scopes, &scopes.cwd.join(value));
        }
        Installed { software, facts }
    }
}

/// Adds a system folder, less the working and home folders if they are inside it.
fn add_around(places: &mut Places, folder: &Path, scopes: &Scopes) {
    let own = || scopes.home.iter().chain([&scopes.cwd]);
    if !own().any(|own| own.starts_with(folder)) {
        places.0.insert(folder.to_owned());
    } else if !own().any(|own| own == folder) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            add_around(places, &entry.path(), scopes);
        }
    }
}

impl System {
    /// Where a toolkit's `path` is for this session: its usual place, and any that a variable names.
    pub(super) fn places_of(&self, path: &str) -> Vec<PathBuf> {
        let mut places = Vec::from_iter(self.scopes().home.as_ref().map(|home| home.join(path)));
        for (variable, start) in MOVED_BY {
            let Ok(rest) = Path::new(path).strip_prefix(start) else { continue };
            let moved = self.environment.variable(variable).map(PathBuf::from);
            places.extend(
                moved
                    .filter(|moved| moved.is_absolute())
                    .map(|moved| moved.join(rest).components().collect::<PathBuf>()),
            );
        }
        places
    }
}
