//! Where the user's deny rules lie on this disk, at one moment.

use std::path::Path;

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::pattern::Pattern;
use carrel_contract::capability::{Grant, Permissions};

use super::lookup::{Lookup, is_alike, names, resolve, starts_alike};
use super::scopes::Scopes;

pub(super) struct Exclusions<'a> {
    scopes: &'a Scopes,
    /// The one place that each rule spells. It is known by its links and its inode as well.
    pub(super) places: Vec<(&'a Grant, Lookup)>,
    /// The rules that match more than that, each with the folder that it starts from.
    pub(super) patterns: Vec<(&'a Grant, &'a Pattern, Lookup)>,
}

/// A rule, and the file or folder that it covers.
type Match<'a> = (&'a Grant, &'a Path);

impl<'a> Exclusions<'a> {
    pub(super) fn new(scopes: &'a Scopes, permissions: &'a Permissions) -> Exclusions<'a> {
        let mut exclusions = Exclusions { scopes, places: Vec::new(), patterns: Vec::new() };
        let find = |scope: &str| scopes.expand(scope).map(|path| resolve(&path));
        for rule in permissions.exclusions(FsRead).chain(permissions.exclusions(FsWrite)) {
            exclusions.places.extend(rule.scope().and_then(find).map(|place| (rule, place)));
            if let Some(pattern) = scopes.denied_patterns.get(rule) {
                exclusions.patterns.extend(find(pattern.base()).map(|base| (rule, pattern, base)));
            }
        }
        exclusions
    }

    /// Every rule with a scope that covers `lookup`.
    pub(super) fn around<'t>(&'t self, lookup: &'t Lookup) -> impl Iterator<Item = Match<'t>> {
        self.anchored_around(lookup).chain(self.floating_around(lookup))
    }

    /// The rules that start at one folder.
    pub(super) fn anchored_around<'t>(
        &'t self,
        lookup: &'t Lookup,
    ) -> impl Iterator<Item = Match<'t>> {
        let places = self.places.iter().filter(|(_, place)| lookup.is_within(place));
        let patterns = self.patterns.iter().filter(|(_, pattern, _)| !pattern.floats());
        let patterns = patterns.filter_map(|(rule, pattern, base)| {
            let place = self.spellings(lookup).find_map(|path| {
                let start = if path == lookup.path {
                    lookup.depth_of(base)?
                } else {
                    starts_alike(path, &base.path).then(|| names(&base.path).count())?
                };
                matched(pattern, path, start)
            })?;
            Some((*rule, place))
        });
        places.map(|(rule, place)| (*rule, &*place.path)).chain(patterns)
    }

    /// The rules that hold at any depth, outside the working folder too. The folders that lead to the
    /// working folder do not count, or denying `build` would deny all of a project in `~/build`.
    pub(super) fn floating_around<'t>(
        &'t self,
        lookup: &'t Lookup,
    ) -> impl Iterator<Item = Match<'t>> {
        let patterns = self.patterns.iter().filter(|(_, pattern, _)| pattern.floats());
        patterns.filter_map(|(rule, pattern, cwd)| {
            let place = self.spellings(lookup).find_map(|path| {
                let shared = names(path).zip(names(&cwd.path));
                matched(pattern, path, shared.take_while(|(a, b)| is_alike(a, b)).count())
            })?;
            Some((*rule, place))
        })
    }

    /// A link outside the workspace often just leads to it, so only its own name is matched.
    fn spellings<'t>(&'t self, lookup: &'t Lookup) -> impl Iterator<Item = &'t Path> {
        let links = lookup.links.iter().map(|link| {
            if self.scopes.is_in_workspace(&link.location) { &link.path } else { &link.location }
        });
        links.chain([&lookup.path]).map(AsRef::as_ref)
    }
}

/// The start of `path` that `pattern` matches, leaving out its first `start` names.
fn matched<'t>(pattern: &Pattern, path: &'t Path, start: usize) -> Option<&'t Path> {
    let depth = pattern.depth(names(path).skip(start).map(|name| name.to_string_lossy()))?;
    path.ancestors().nth(names(path).count() - start - depth)
}
