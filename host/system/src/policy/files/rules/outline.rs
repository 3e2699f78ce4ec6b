//! The rules as a list, for a system that enforces them without asking the host.

use std::path::{Path, PathBuf};

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::pattern::Pattern;
use carrel_contract::capability::{Capability, Grant, launch_points};

use super::{Access, Rules};
use crate::policy::files::{Lookup, resolve};
use crate::temporary;

/// Of the clauses that cover a use, the last decides. What none covers is denied.
pub(crate) struct Clause {
    pub(crate) allows: bool,
    pub(crate) act: Act,
    pub(crate) places: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Act {
    Read,
    Write,
    /// Removing or moving, which is part of writing.
    Remove,
}

/// Each covers all that is inside what it names, except for `Entry`.
#[derive(Clone)]
pub(crate) enum Place {
    Tree(PathBuf),
    Entry(PathBuf),
    /// Whatever the pattern matches below the folder.
    Matching(PathBuf, Pattern),
    /// These paths from the folder, in any case.
    Inside(PathBuf, Vec<&'static str>),
    /// These names at any depth of the folder, in any case.
    Anywhere(PathBuf, Vec<&'static str>),
    /// Whatever has a path that begins with this text.
    Beginning(PathBuf),
    /// The history in a repository's own folder.
    History(PathBuf),
    /// What is covered by each of the lists.
    Common(Vec<Vec<Place>>),
}

impl Clause {
    pub(crate) fn allow(act: Act, places: Vec<Place>) -> Clause {
        Clause { allows: true, act, places }
    }

    pub(crate) fn deny(act: Act, places: Vec<Place>) -> Clause {
        Clause { allows: false, act, places }
    }
}

impl Rules<'_> {
    /// `provided` is what a child has besides the grants. Only deny rules and protected paths come
    /// before it, and only protected paths before `installed`.
    pub(crate) fn outline(&self, provided: Vec<Clause>, installed: Vec<Place>) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for (capability, act) in [(FsRead, Act::Read), (FsWrite, Act::Write)] {
            clauses.push(Clause::allow(act, self.granted(capability)));
            clauses.push(Clause::deny(act, self.store_places()));
        }
        clauses.push(Clause::deny(Act::Write, self.launch_places()));
        clauses.extend(self.named());
        clauses.extend(provided);

        let floating = |capability| self.excluded(capability, true);
        let anchored = |capability| self.excluded(capability, false);
        clauses.push(Clause::deny(Act::Read, floating(FsRead)));
        clauses.push(Clause::allow(Act::Read, installed));
        let mut protected: Vec<Place> = self.protected.iter().flat_map(trees).collect();
        protected.push(Place::Beginning(self.scopes.temporary.with_file_name(temporary::PREFIX)));
        clauses.push(Clause::deny(Act::Read, [anchored(FsRead), protected.clone()].concat()));
        let unwritable = [FsRead, FsWrite].map(|it| [floating(it), anchored(it)].concat()).concat();
        clauses.push(Clause::deny(Act::Write, [unwritable, protected].concat()));
        clauses.push(Clause::deny(Act::Remove, self.ways()));

        let unpacked = self.system.config.unpacked.path().map(|it| Place::Tree(it.into()));
        clauses.push(Clause::allow(Act::Read, Vec::from_iter(unpacked)));
        let temporary = vec![Place::Tree(self.scopes.temporary.clone())];
        clauses.extend([Act::Read, Act::Write].map(|act| Clause::allow(act, temporary.clone())));
        clauses.retain(|clause| !clause.places.is_empty());
        clauses
    }

    fn place_of(&self, grant: &Grant) -> Option<Place> {
        let root = self.scopes.root(grant)?.to_owned();
        Some(match grant.allowed_pattern() {
            Some(pattern) => Place::Matching(root, pattern),
            None => Place::Tree(root),
        })
    }

    /// What was both granted and requested.
    fn granted(&self, capability: Capability) -> Vec<Place> {
        let lists = self.permissions.lists(capability);
        let lists: Vec<Vec<Place>> =
            lists.map(|list| list.filter_map(|grant| self.place_of(grant)).collect()).collect();
        let is_held = self.permissions.has(capability) && lists.iter().all(|list| !list.is_empty());
        Vec::from_iter(is_held.then_some(Place::Common(lists)))
    }

    fn store_places(&self) -> Vec<Place> {
        let stores = self.stores();
        let usual = stores.bases().iter();
        let usual = usual.map(|(base, stores)| Place::Inside(base.path.clone(), stores.to_vec()));
        usual.chain(stores.moved().iter().flat_map(trees)).collect()
    }

    fn launch_places(&self) -> Vec<Place> {
        let by_place = self.scopes.launch_points().iter().flat_map(trees);
        by_place.chain([launch_names(Path::new("/"))]).collect()
    }

    /// The grants that name a store or a launch point, outermost first and stores last.
    fn named(&self) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for (capability, act, access) in
            [(FsRead, Act::Read, Access::Read), (FsWrite, Act::Write, Access::Add)]
        {
            let mut grants: Vec<&Grant> = self.permissions.mentions(capability).collect();
            let is_store = |root: &Path| self.stores().enclosing(&resolve(root)).is_some();
            grants.sort_by_key(|grant| self.scopes.root(grant).map(|root| (is_store(root), root)));
            grants.dedup();
            for grant in grants {
                let Some(root) = self.scopes.root(grant).map(resolve) else { continue };
                let is_launch_point = launch_points::enclosing(&root.path).is_some()
                    || self.scopes.launch_points().iter().any(|point| root.is_within(point));
                let is_store = is_store(&root.path);
                let is_special = is_store || (capability == FsWrite && is_launch_point);
                if is_special && self.judge(&root, access).is_ok() {
                    let named =
                        vec![Vec::from_iter(self.place_of(grant)), self.granted(capability)];
                    clauses.push(Clause::allow(act, vec![Place::Common(named)]));
                    if !is_store {
                        clauses.push(Clause::deny(act, self.store_places()));
                    }
                    if capability == FsWrite && !root.path.iter().any(|name| name == ".git") {
                        clauses.push(Clause::deny(act, vec![launch_names(&root.path)]));
                    }
                }
            }
        }
        clauses
    }

    fn excluded(&self, capability: Capability, floats: bool) -> Vec<Place> {
        let mut places = Vec::new();
        for (rule, pattern, base) in &self.exclusions.patterns {
            if rule.capability() == capability && pattern.floats() == floats {
                // The folders that lead to the working one must not be matched.
                let is_unmatched = |top: &&Path| {
                    let way = base.path.strip_prefix(top).unwrap_or(top).iter();
                    pattern.depth(way.map(|name| name.to_string_lossy())).is_none()
                };
                let top =
                    base.path.ancestors().take_while(|top| floats && is_unmatched(top)).last();
                places.push(Place::Matching(top.unwrap_or(&base.path).into(), (*pattern).clone()));
            }
        }
        let spelled = self.exclusions.places.iter().filter(|(rule, _)| {
            !floats && rule.capability() == capability && rule.allowed_pattern().is_none()
        });
        places.extend(spelled.flat_map(|(_, place)| trees(place)));
        places
    }

    /// The folders on the way to what is barred, since moving one would uncover it.
    fn ways(&self) -> Vec<Place> {
        let excluded = self.exclusions.places.iter().map(|(_, place)| place);
        let barred = excluded.chain(&self.protected).chain(self.scopes.launch_points());
        let mut ways: Vec<&Path> =
            barred.flat_map(Lookup::spellings).flat_map(|path| path.ancestors().skip(1)).collect();
        ways.sort();
        ways.dedup();
        ways.into_iter().map(|way| Place::Entry(way.to_owned())).collect()
    }
}

fn trees(place: &Lookup) -> impl Iterator<Item = Place> {
    place.spellings().map(|path| Place::Tree(path.to_owned()))
}

fn launch_names(top: &Path) -> Place {
    Place::Anywhere(top.to_owned(), launch_points::names().chain(["HEAD"]).collect())
}
