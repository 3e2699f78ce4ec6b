//! Comparing what happened with what a scenario expects.

use similar::DiffTag;
use similar::algorithms::{Capture, myers};

use super::{Scenario, WILDCARD};

impl Scenario {
    /// The file's lines as they would be if it expected `happened`, which has the lines of each step
    /// that ran. Comments stay, and so does any line that matches.
    pub(crate) fn revised(&self, happened: &[Vec<String>]) -> Vec<String> {
        let mut kept = vec![true; self.lines.len()];
        let mut added_before: Vec<Vec<&String>> = vec![Vec::new(); self.lines.len() + 1];
        for (step, actual) in self.steps.iter().zip(happened) {
            let patterns: Vec<_> =
                step.expected.iter().map(|at| Pattern(&self.lines[*at])).collect();
            let mut edits = Capture::new();
            let Ok(()) =
                myers::diff(&mut edits, actual, 0..actual.len(), &patterns, 0..patterns.len());
            let mut place = step.expected.first().copied().unwrap_or(step.start);
            for (tag, new, old) in edits.ops().iter().map(similar::DiffOp::as_tag_tuple) {
                for &at in &step.expected[old] {
                    kept[at] = tag == DiffTag::Equal;
                    place = at + 1;
                }
                if tag != DiffTag::Equal {
                    added_before[place].extend(&actual[new]);
                }
            }
        }
        let mut revised = Vec::new();
        for (at, added) in added_before.into_iter().enumerate() {
            revised
                .extend(added.into_iter().chain(self.lines.get(at).filter(|_| kept[at])).cloned());
        }
        revised
    }
}

/// An expected line.
struct Pattern<'a>(&'a str);

impl PartialEq<String> for Pattern<'_> {
    fn eq(&self, line: &String) -> bool {
        let pattern = self.0.trim();
        // An answer is echoed as the scenario gave it, less any padding.
        if let (Some(written), Some(echoed)) = (pattern.strip_prefix('<'), line.strip_prefix('<')) {
            return written.trim() == echoed.trim();
        }
        let Some((start, last)) = pattern.rsplit_once(WILDCARD) else { return pattern == line };
        let mut pieces = start.split(WILDCARD);
        let Some(mut rest) = line.strip_prefix(pieces.next().unwrap_or_default()) else {
            return false;
        };
        for piece in pieces {
            let Some((_, after)) = rest.split_once(piece) else { return false };
            rest = after;
        }
        rest.ends_with(last)
    }
}
