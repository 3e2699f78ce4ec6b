//! What to offer the user for an extension: enough to start, and never anything unbounded. Whatever else it
//! needs, they are asked for when it does.

use std::path::Path;

use carrel_contract::capability::{Surroundings, address};
use carrel_contract::profile::PI;
use carrel_contract::redact::names_secret;
use carrel_host::Capability::{Env, Exec, FsRead, FsWrite, Net, NetTcp};
use carrel_host::{Capability, Grant, Requested};

use super::trial::{Need, real_place};

/// A source that names more hosts or programs than this uses few of them for any one user.
const MOST_NAMED: usize = 3;

const SEEN: &str = "it needed this when it was started in a scratch sandbox";

#[derive(Clone)]
pub(crate) struct Offered {
    pub(crate) grant: Grant,
    pub(crate) reason: String,
}

/// `requests` are a manifest's if `is_manifest`, and otherwise what the source appears to need.
pub(super) fn make(requests: &[Requested], is_manifest: bool, needs: &[Need]) -> Vec<Offered> {
    let mut offer = Vec::new();
    let count =
        |capability| requests.iter().filter(|it| it.grant.capability() == capability).count();
    let is_open = |capability: Capability| requests.iter().any(|it| it.grant == capability.into());
    for Requested { grant, reason, .. } in requests {
        let capability = grant.capability();
        let is_likely = match capability {
            Env => grant.scope().is_some_and(is_set_and_no_secret),
            // Where some names are only known at run time, the rest are mostly a library's, for other systems.
            Exec | Net | NetTcp if !is_local(grant) => {
                count(capability) <= MOST_NAMED && !is_open(capability)
            }
            _ => true,
        };
        let grant = match capability {
            FsRead | FsWrite if grant.is_unbounded() => in_project(capability),
            _ if grant.is_unbounded() => None,
            _ => Some(grant.clone()).filter(|_| is_manifest || is_likely),
        };
        offer.extend(grant.map(|grant| Offered { grant, reason: reason.clone() }));
    }
    if !is_manifest && count(Exec) > 0 {
        let reason = "its programs work there".to_owned();
        offer.extend(in_project(FsRead).map(|grant| Offered { grant, reason }));
    }
    // Such code mostly passes its variables on to programs. A filter that lists them is looking for
    // secrets, and must not seem to have been given what it needs.
    if !is_manifest && is_open(Env) && count(Exec) + count(Capability::ToolsRegister) > 0 {
        let reason = "it passes its variables on".to_owned();
        offer.extend(Grant::exactly(Env, "PATH").map(|grant| Offered { grant, reason }));
    }
    offer.extend(seen(needs).into_iter().map(|grant| Offered { grant, reason: SEEN.to_owned() }));

    let mut smallest: Vec<Offered> = Vec::new();
    for offered in offer.into_iter().filter(|it| !it.grant.capability().is_baseline()) {
        if !smallest.iter().any(|kept| kept.grant.covers(&offered.grant)) {
            smallest.retain(|kept| !offered.grant.covers(&kept.grant));
            smallest.push(offered);
        }
    }
    smallest
}

fn in_project(capability: Capability) -> Option<Grant> {
    Grant::scoped(capability, ".").ok()
}

/// Whether it is for a service on this machine, which the source or one of its variables names.
fn is_local(grant: &Grant) -> bool {
    grant.capability() == Net && grant.host().is_some_and(address::is_loopback)
}

fn is_set_and_no_secret(variable: &str) -> bool {
    !names_secret(variable) && std::env::var_os(variable).is_some()
}

fn seen(needs: &[Need]) -> Vec<Grant> {
    let home = std::env::home_dir();
    let agent_folder = real_place(&format!("~/{}", PI.folder)).unwrap_or_default();
    let moved = vec![(agent_folder.clone(), &PI)];
    let cwd = home.clone().unwrap_or_default().join("project");
    let surroundings = Surroundings { cwd, home, moved };
    let mut grants = Vec::new();
    for Need { grant, only_looked } in needs {
        let mut needed = Some(grant.clone());
        if let (FsRead | FsWrite, Some(scope)) = (grant.capability(), grant.scope()) {
            let Some(place) = real_place(scope) else { continue };
            // The folders above a grant can be looked at without one.
            let is_above = |other: &Need| {
                let inner = other.grant.scope().filter(|inner| *inner != scope);
                inner.is_some_and(|inner| Path::new(inner).starts_with(scope))
            };
            // Its own settings may be written later. Another program's need no grant while they are missing.
            let matters = grant.capability() == FsWrite
                || place.is_relative()
                || place.starts_with(&agent_folder)
                || place.exists();
            if !matters || (*only_looked && needs.iter().any(is_above)) {
                continue;
            }
            let in_home = surroundings.home.as_ref().and_then(|home| place.strip_prefix(home).ok());
            let scope = in_home.map_or_else(|| place.clone(), |inner| Path::new("~").join(inner));
            needed = Grant::exactly(grant.capability(), &scope.to_string_lossy());
        }
        let suggestion = needed.and_then(|needed| surroundings.suggest(&needed));
        grants.extend(
            suggestion.filter(|it| it.caution.is_none()).into_iter().flat_map(|it| it.grants),
        );
    }
    grants
}
