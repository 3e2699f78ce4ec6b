//! From a file's entries to its current branch, by Pi's rules.

use std::collections::HashMap;

use super::{Recorded, Warnings};

/// Every entry read so far, with its line. Of two with one id, the later counts.
#[derive(Default)]
pub(super) struct Tree {
    entries: HashMap<String, (usize, Recorded)>,
    leaf: Option<String>,
}

impl Tree {
    pub(super) fn add(&mut self, line: usize, recorded: Recorded, warnings: &mut Warnings) {
        let id = recorded.entry.id().to_owned();
        if let Some((earlier, _)) = self.entries.insert(id.clone(), (line, recorded)) {
            warnings.add(earlier, format!("skipped: line {line} has the same id"));
        }
        self.leaf = Some(id);
    }

    /// From the root to the last entry. Each entry is taken out as it is reached, so a loop ends.
    pub(super) fn into_branch(mut self, warnings: &mut Warnings) -> Vec<Recorded> {
        let mut branch = Vec::new();
        let mut next = self.leaf.and_then(|leaf| self.entries.remove(&leaf));
        while let Some((line, recorded)) = next.take() {
            if let Some(parent) = recorded.entry.parent_id().filter(|parent| !parent.is_empty()) {
                next = self.entries.remove(parent);
                if next.is_none() {
                    warnings
                        .add_first(line, "its parent is missing, so the replay starts here".into());
                }
            }
            branch.push(recorded);
        }
        branch.reverse();
        branch
    }
}
