//! Finding installed software, and the places that toolkits name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use carrel_contract::capability::system_files::{
    BESIDE_BIN, FACTS, FACTS_IN_PREFIX, IN_PREFIX, LOCAL_PREFIXES, PRIVATE_IN_PREFIX, SOFTWARE,
};
use carrel_contract::capability::toolkits::{
    AUTHORITY_VARIABLES, INSTALLED_SETTINGS, MOVED_BY, TOOLKITS, VERSION_FOLDERS,
};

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
        let mut left_out = Vec::from_iter(scopes.home.iter().chain([&scopes.cwd]).cloned());
        // Going round a folder takes a rule for each of its neighbours, which an empty one is not worth.
        left_out
            .extend(in_local_prefixes(PRIVATE_IN_PREFIX).filter(|it| entries(it).next().is_some()));
        // The system's settings are facts and not software, so that the kernel never opens them.
        let mut settings = system.installed_settings();
        settings.retain(|file| SOFTWARE.iter().any(|folder| file.starts_with(folder)));
        settings.retain(|file| {
            !scopes.home.iter().chain([&scopes.cwd]).any(|own| file.starts_with(own))
        });
        left_out.extend(settings.iter().cloned());
        // These hold even for a session that works inside one of them, as in `/usr/src/app`.
        for folder in SOFTWARE.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
            add_around(&mut software, &folder, &left_out);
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
        facts.0.extend(in_local_prefixes(FACTS_IN_PREFIX).chain(settings));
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

/// Those of the paths `inner` that exist in some local prefix.
fn in_local_prefixes(inner: &[&str]) -> impl Iterator<Item = PathBuf> {
    let prefixes = LOCAL_PREFIXES.iter().map(Path::new).filter(|prefix| prefix.is_dir());
    prefixes.flat_map(|prefix| inner.iter().filter_map(|it| prefix.join(it).canonicalize().ok()))
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Adds a system folder, less those of `left_out` that are inside it.
fn add_around(places: &mut Places, folder: &Path, left_out: &[PathBuf]) {
    if !left_out.iter().any(|place| place.starts_with(folder)) {
        places.0.insert(folder.to_owned());
    } else if !left_out.iter().any(|place| place == folder) {
        for entry in entries(folder) {
            add_around(places, &entry, left_out);
        }
    }
}

impl System {
    /// The files of settings that lie inside the usual installations.
    pub(super) fn installed_settings(&self) -> Vec<PathBuf> {
        let managed = VERSION_FOLDERS.iter().flat_map(|folder| self.places_of(folder));
        let on_path = self.scopes().program_folders().filter_map(Path::parent);
        let usual = LOCAL_PREFIXES.iter().chain(&["/usr"]).map(Path::new);
        let prefixes = on_path.chain(usual).map(Path::to_owned);
        let mut files = Vec::new();
        for prefix in managed.flat_map(|folder| entries(&folder)).chain(prefixes) {
            let places = INSTALLED_SETTINGS.iter().map(|inner| prefix.join(inner));
            files.extend(places.filter_map(|place| place.canonicalize().ok()));
        }
        files
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_folder_is_added_without_what_is_left_out() {
        let top = tempfile::tempdir().unwrap();
        let path = |inner: &str| top.path().join(inner);
        for folder in ["bin", "local/bin", "local/etc/service"] {
            std::fs::create_dir_all(path(folder)).unwrap();
        }
        let mut places = Places::default();
        add_around(&mut places, top.path(), &[path("local/etc")]);
        assert_eq!(Vec::from_iter(places.iter()), [path("bin"), path("local/bin")]);
    }
}
