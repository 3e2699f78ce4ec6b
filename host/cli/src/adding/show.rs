//! Showing a candidate in full.

use carrel_host::Grant;

use super::Candidate;
use crate::review;

impl Candidate {
    /// Everything that it would have, with the risk of each grant and the reason for it.
    pub(crate) fn details(&self) -> String {
        let Candidate { entry, content, offer, new, .. } = self;
        let requests = review::requests(content);
        let mut lines = Vec::new();
        let mut section = |heading: &str, list: &[Grant], mark: &str| {
            lines.push(format!("\n{heading}"));
            for grant in list {
                let offered = offer.iter().find(|it| it.grant == *grant).map(|it| &it.reason);
                let requested =
                    requests.iter().find(|it| it.grant.covers(grant)).map(|it| &it.reason);
                let reason = offered.or(requested).map_or("", |reason| reason);
                lines.push(review::explain(grant, reason, mark, entry));
            }
        };
        if !entry.grants.allowed().is_empty() {
            section("It keeps:", entry.grants.allowed(), "");
        }
        match (entry.is_stored, new.is_empty()) {
            (true, true) => section("Nothing is newly requested.", new, ""),
            (true, false) => section("Newly requested:", new, "  NEW"),
            (false, true) => section("It will have only what every extension has.", new, ""),
            (false, false) => section("It will be granted:", new, ""),
        }

        let grants = self.grants();
        let asked = requests
            .iter()
            .map(|it| &it.grant)
            .filter(|_| content.artifact.manifest().is_some() || offer.is_empty());
        let withheld = asked.filter(|asked| !grants.iter().any(|grant| grant.covers(asked)));
        let lists: [(&str, Vec<_>); 2] = [
            ("Asked for, and not granted in full", withheld.map(Grant::to_string).collect()),
            ("Denied", entry.grants.denied().iter().map(Grant::to_string).collect()),
        ];
        for (label, list) in lists.iter().filter(|(_, list)| !list.is_empty()) {
            lines.push(format!("\n{label}: {}", list.join(", ")));
        }
        lines.join("\n")
    }
}
