//! What the rules say about things that only a child does.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use carrel_contract::capability::Capability::{FsRead, FsWrite};
use carrel_contract::capability::launch_points::fold;
use carrel_contract::capability::pattern::Pattern;
use carrel_contract::capability::toolkits::names_installed_settings;
use carrel_contract::capability::{Capability, Denial, Grant, credential_stores};
use carrel_contract::profile::PROFILES;

use super::Rules;
use crate::policy::files::lookup::starts_alike;
use crate::policy::files::{Identity, Lookup, resolve};
use crate::temporary;

/// The names and files that some rule treats apart from the folder around them. Any other entry of a
/// readable folder is readable too, which spares a child's reads most of the work of judging.
pub(crate) struct SingledOut<'a> {
    names: HashSet<String>,
    identities: Vec<Identity>,
    patterns: Vec<&'a Pattern>,
}

static STORE_NAMES: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let conversations = PROFILES.iter().flat_map(|profile| profile.conversations);
    let stores = credential_stores::IN_HOME.iter().chain(conversations);
    stores.filter_map(|store| store.rsplit('/').next()).map(fold).collect()
});

impl SingledOut<'_> {
    pub(crate) fn has_name(&self, name: &OsStr) -> bool {
        let name = fold(&name.to_string_lossy());
        self.names.contains(&name)
            || STORE_NAMES.contains(&name)
            || names_installed_settings(name.as_ref())
            || name.starts_with(temporary::PREFIX)
            || self.patterns.iter().any(|pattern| pattern.may_end_in(&name))
    }

    pub(crate) fn has_file(&self, identity: Identity) -> bool {
        self.identities.contains(&identity)
    }
}

impl<'a> Rules<'a> {
    pub(crate) fn singled_out(&self) -> SingledOut<'a> {
        let patterns = self.exclusions.patterns.iter().map(|(_, pattern, _)| *pattern).collect();
        let mut singled = SingledOut { names: HashSet::new(), identities: Vec::new(), patterns };
        let excluded = self.exclusions.places.iter().map(|(_, place)| place);
        for place in excluded.chain(&self.protected).chain(self.stores().moved()) {
            let names = place.spellings().filter_map(Path::file_name);
            singled.names.extend(names.map(|name| fold(&name.to_string_lossy())));
            singled.identities.extend(place.identity());
        }
        let writable =
            self.permissions.mentions(FsWrite).filter_map(|it| self.scopes.root(it)?.file_name());
        singled.names.extend(writable.map(|name| fold(&name.to_string_lossy())));
        singled
    }

    /// Judges something that a program has without a grant. Only what is protected, or denied by its
    /// place, is kept from it: a rule such as `*.pem` is not meant for the system's certificates.
    pub(crate) fn check_unbarred(
        &self,
        capability: Capability,
        lookup: &Lookup,
    ) -> Result<(), Denial> {
        if self.is_in_protected_place(lookup) {
            return self.check_scope(capability, lookup);
        }
        let rules = self.exclusions.anchored_around(lookup).map(|(rule, _)| rule);
        self.check_rules(capability, lookup, rules.collect())
    }

    /// The same for something of the user's, to which every rule applies as far as `whole`: `lookup`
    /// itself, or the repository that it is in. As in `.gitignore`, `*.lock` matches nothing in there.
    pub(crate) fn check_undenied(
        &self,
        capability: Capability,
        lookup: &Lookup,
        whole: &Lookup,
    ) -> Result<(), Denial> {
        self.check_unbarred(capability, lookup)?;
        let unscoped =
            self.permissions.exclusions(capability).filter(|rule| rule.scope().is_none());
        let rules = self.exclusions.floating_around(whole).map(|(rule, _)| rule).chain(unscoped);
        self.check_rules(capability, lookup, rules.collect())
    }

    /// A rule against reading also forbids writing, as it does for the extension.
    fn check_rules(
        &self,
        capability: Capability,
        lookup: &Lookup,
        rules: Vec<&Grant>,
    ) -> Result<(), Denial> {
        let applies = |rule: &&Grant| capability == FsWrite || rule.capability() == FsRead;
        match rules.into_iter().find(applies) {
            Some(rule) => Err(Denial::denied(self.wanted(capability, lookup), rule)),
            None => Ok(()),
        }
    }

    /// Whether some rule could keep a child from reading something in `place`, now or later.
    pub(crate) fn may_bar_reading_in(&self, place: &Lookup) -> bool {
        let holds_store = |(base, stores): &(Lookup, &[&str])| {
            let is_inside = |store: &&str| starts_alike(&base.path.join(store), &place.path);
            place.leads_to(base) || (place.is_within(base) && stores.iter().any(is_inside))
        };
        self.permissions.exclusions(FsRead).next().is_some()
            || self.scopes.temporary.starts_with(&place.path)
            || self
                .protected
                .iter()
                .chain(self.stores().moved())
                .any(|barred| place.leads_to(barred))
            || self.stores().bases().iter().any(holds_store)
    }

    /// Whether `folder` is on the way to something that is barred by its place. A link to it would give
    /// that a new path, which an older link may already spell.
    pub(crate) fn leads_to_the_barred(&self, folder: &Lookup) -> bool {
        let floats = |rule| self.scopes.denied_patterns.get(rule).is_some_and(Pattern::floats);
        let denied = self.exclusions.places.iter();
        let denied = denied.filter(|(rule, _)| rule.capability() == FsRead && !floats(*rule));
        denied.map(|(_, place)| place).chain(&self.protected).any(|place| folder.leads_to(place))
            || self.scopes.temporary.starts_with(&folder.path)
            || self.stores().is_reached_through(folder)
    }

    pub(crate) fn is_in_a_store(&self, lookup: &Lookup) -> bool {
        self.stores().enclosing(lookup).is_some()
    }

    /// Whether a link at `lookup` would change where some grant leads in a later instance.
    pub(crate) fn would_move_a_scope(&self, lookup: &Lookup) -> bool {
        let grants = self.permissions.mentions(FsRead).chain(self.permissions.mentions(FsWrite));
        let mut spelled = grants.filter_map(|grant| self.scopes.expand(grant.scope()?));
        !self.scopes.is_in_workspace(&lookup.path)
            && spelled.any(|scope| lookup.leads_to(&resolve(&scope)))
    }
}
