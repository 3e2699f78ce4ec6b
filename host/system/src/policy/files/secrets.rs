//! Where agents' folders and the credential stores lie on this disk, for one session.

use std::path::{Path, PathBuf};

use carrel_contract::capability::credential_stores::{self, IN_HOME, MOVED_BY};
use carrel_contract::profile::{PI, PROFILES, Profile};

use super::lookup::{Lookup, names, resolve, starts_alike};
use crate::Environment;

/// Every folder that an agent may be using for this session, or would use if it were started by hand.
pub(super) fn agent_folders(environment: &Environment) -> Vec<(PathBuf, &'static Profile)> {
    let mut all = Vec::new();
    for &profile in PROFILES {
        let moved = named_by(environment, profile.folder_variable).into_iter();
        let mut folders: Vec<PathBuf> = moved.map(|place| profile.moved_folder(place)).collect();
        folders.extend(environment.agent_dir.clone().filter(|_| profile.name == PI.name));
        folders.extend(homes(environment).iter().map(|home| home.join(profile.folder)));
        folders.sort();
        folders.dedup();
        all.extend(folders.into_iter().map(|folder| (folder, profile)));
    }
    all
}

/// A session with a `HOME` of its own must not reach the secrets in the process's either.
fn homes(environment: &Environment) -> Vec<PathBuf> {
    let mut homes: Vec<PathBuf> =
        environment.home().into_iter().chain(std::env::home_dir()).collect();
    homes.dedup();
    homes
}

/// The places that `variable` names, for the session and for the process.
fn named_by(environment: &Environment, variable: &str) -> Vec<PathBuf> {
    let mut values: Vec<String> = environment.variable(variable).into_iter().collect();
    values.extend(std::env::var(variable));
    if variable == "KUBECONFIG" {
        values = values.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect();
    }
    let mut places = Vec::new();
    for value in values.iter().filter(|value| !value.is_empty()) {
        if let Ok(inner) = Path::new(value).strip_prefix("~") {
            places.extend(homes(environment).iter().map(|home| home.join(inner)));
        } else {
            places.push(environment.cwd.join(value));
            places.extend(std::path::absolute(value));
        }
    }
    places.sort();
    places.dedup();
    places
}

/// The credential stores. Links among them are read once, since a guest can make none.
pub(super) struct Stores {
    /// Home folders and agents' folders, each with the stores that it may hold.
    bases: Vec<(Lookup, &'static [&'static str])>,
    /// Stores that a link or a variable has put somewhere else.
    elsewhere: Vec<Lookup>,
}

impl Stores {
    /// A link to one of the `ordinary` folders is a shortcut, and makes no secret of all that is there.
    pub(super) fn find(
        environment: &Environment,
        agent_folders: &[(PathBuf, &Profile)],
        ordinary: &[Option<&Path>],
    ) -> Stores {
        let mut bases = Vec::new();
        bases.extend(homes(environment).iter().map(|home| (resolve(home), IN_HOME)));
        for (folder, profile) in agent_folders {
            bases.push((resolve(folder), profile.conversations));
        }

        let mut places = Vec::new();
        for (base, stores) in &bases {
            places.extend(stores.iter().map(|store| base.path.join(store)));
        }
        for variable in PROFILES.iter().flat_map(|profile| profile.conversation_variables) {
            places.extend(named_by(environment, variable));
        }
        for (variable, start) in MOVED_BY {
            for moved in named_by(environment, variable) {
                let rests =
                    IN_HOME.iter().filter_map(|store| Path::new(store).strip_prefix(start).ok());
                places.extend(rests.map(|rest| moved.join(rest)));
            }
        }

        let mut stores = Stores { bases, elsewhere: Vec::new() };
        for place in places {
            stores.add(resolve(&place));
            // A manager of dotfiles links each file, and leaves the folder a real one.
            for entry in place.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    let target = resolve(&entry.path());
                    if !ordinary.iter().flatten().any(|folder| folder.starts_with(&target.path)) {
                        stores.add(target);
                    }
                }
            }
        }
        stores
    }

    fn add(&mut self, store: Lookup) {
        if self.enclosing(&store).is_none() {
            self.elsewhere.push(store);
        }
    }

    /// The innermost store that `lookup` is, or is inside.
    pub(super) fn enclosing<'t>(&self, lookup: &'t Lookup) -> Option<&'t Path> {
        let in_bases = self.bases.iter().filter_map(|(base, stores)| {
            let start = lookup.depth_of(base)?;
            Some(start + credential_stores::depth(stores, names(&lookup.path).skip(start))?)
        });
        // By spelling alone: such files are often replaced, and their inodes given to others.
        let around = self.elsewhere.iter().filter(|store| starts_alike(&lookup.path, &store.path));
        let depth = in_bases.chain(around.map(|store| names(&store.path).count())).max()?;
        lookup.path.ancestors().nth(names(&lookup.path).count() - depth)
    }

    pub(super) fn bases(&self) -> &[(Lookup, &'static [&'static str])] {
        &self.bases
    }

    /// The stores that a link or a variable has moved.
    pub(super) fn moved(&self) -> &[Lookup] {
        &self.elsewhere
    }

    /// Whether `lookup` is a link without which some store would no longer be known for one.
    pub(super) fn is_reached_through(&self, lookup: &Lookup) -> bool {
        let mut links = self.elsewhere.iter().flat_map(|store| &store.links);
        links.any(|link| starts_alike(&link.location, &lookup.path))
    }
}
