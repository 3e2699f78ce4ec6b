//! Where Pi's folder and the credential stores lie on this disk, for one session.

use std::path::{Path, PathBuf};

use carrel_contract::capability::credential_stores::{self, IN_AGENT_FOLDER, IN_HOME, MOVED_BY};

use super::scopes::{Scopes, resolve};
use super::trail::{Trail, names, starts_alike};
use crate::Workplace;

/// The files of Pi's folder that hold keys and tokens, or commands that print them.
pub(super) const AGENT_CREDENTIALS: &[&str] =
    &["auth.json", "oauth.json", "oauth.json.migrated", "mcp-auth.json", "mcp.json", "models.json"];

/// Every folder that Pi may be using for this session, or would use if it were started by hand.
pub(super) fn agent_folders(workplace: &Workplace) -> Vec<PathBuf> {
    let mut folders = named_by(workplace, "PI_CODING_AGENT_DIR");
    folders.extend(workplace.agent_dir.clone());
    folders.extend(homes(workplace).iter().map(|home| home.join(".pi/agent")));
    folders.sort();
    folders.dedup();
    folders
}

/// A session with a `HOME` of its own must not reach the secrets in the process's either.
fn homes(workplace: &Workplace) -> Vec<PathBuf> {
    let mut homes: Vec<PathBuf> =
        workplace.home().into_iter().chain(std::env::home_dir()).collect();
    homes.dedup();
    homes
}

/// The places that `variable` names, for the session and for the process.
fn named_by(workplace: &Workplace, variable: &str) -> Vec<PathBuf> {
    let mut values: Vec<String> = workplace.variable(variable).into_iter().collect();
    values.extend(std::env::var(variable));
    if variable == "KUBECONFIG" {
        values = values.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect();
    }
    let mut places = Vec::new();
    for value in values.iter().filter(|value| !value.is_empty()) {
        if let Ok(inner) = Path::new(value).strip_prefix("~") {
            places.extend(homes(workplace).iter().map(|home| home.join(inner)));
        } else {
            places.push(workplace.cwd.join(value));
            places.extend(std::path::absolute(value));
        }
    }
    places.sort();
    places.dedup();
    places
}

/// The credential stores. Links among them are read once, since a guest can make none.
pub(super) struct Stores {
    /// Home folders and Pi's folders, each with the stores that it may hold.
    bases: Vec<(Trail, &'static [&'static str])>,
    /// Stores that a link or a variable has put somewhere else.
    elsewhere: Vec<Trail>,
}

impl Stores {
    pub(super) fn find(workplace: &Workplace, scopes: &Scopes) -> Stores {
        let mut bases = Vec::new();
        bases.extend(homes(workplace).iter().map(|home| (resolve(home), IN_HOME)));
        bases.extend(scopes.agent_folders.iter().map(|folder| (resolve(folder), IN_AGENT_FOLDER)));

        let mut places = Vec::new();
        for (base, stores) in &bases {
            places.extend(stores.iter().map(|store| base.path.join(store)));
        }
        for (variable, start) in MOVED_BY {
            for moved in named_by(workplace, variable) {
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
                    // A shortcut to the project or the home folder makes no secret of all that.
                    let mut ordinary = scopes.home.iter().chain([&scopes.cwd]);
                    if !ordinary.any(|folder| folder.starts_with(&target.path)) {
                        stores.add(target);
                    }
                }
            }
        }
        stores
    }

    fn add(&mut self, store: Trail) {
        if self.enclosing(&store).is_none() {
            self.elsewhere.push(store);
        }
    }

    /// The innermost store that `trail` is, or is inside.
    pub(super) fn enclosing<'t>(&self, trail: &'t Trail) -> Option<&'t Path> {
        let in_bases = self.bases.iter().filter_map(|(base, stores)| {
            let start = trail.depth_of(base)?;
            Some(start + credential_stores::depth(stores, names(&trail.path).skip(start))?)
        });
        // By spelling alone: such files are often replaced, and their inodes given to others.
        let around = self.elsewhere.iter().filter(|store| starts_alike(&trail.path, &store.path));
        let depth = in_bases.chain(around.map(|store| names(&store.path).count())).max()?;
        trail.path.ancestors().nth(names(&trail.path).count() - depth)
    }

    /// Whether `trail` is a link without which some store would no longer be known for one.
    pub(super) fn is_reached_through(&self, trail: &Trail) -> bool {
        let mut detours = self.elsewhere.iter().flat_map(|store| &store.detours);
        detours.any(|detour| starts_alike(&detour.link, &trail.path))
    }
}
