//! Path scopes that stand for many places, read as `.gitignore` reads them.

use super::launch_points::fold;

/// A scope's fixed start, and what the names below that must look like.
#[derive(Clone, Debug)]
pub struct Pattern {
    base: String,
    parts: Vec<Part>,
    ignores_case: bool,
}

/// What one step of a pattern stands for.
#[derive(Clone, Debug)]
pub enum Part {
    /// `**`: any number of folders, or none.
    Folders,
    /// One name.
    Name(glob::Pattern),
}

impl Pattern {
    /// What a grant's scope matches, or `None` if it names one place. Only a `*` makes it a pattern,
    /// since names such as `[id]` are common.
    pub(super) fn of_grant(scope: &str) -> Option<Pattern> {
        scope.contains('*').then(|| Pattern::parse(scope, false)).flatten()
    }

    /// What a deny rule's scope matches in any case or Unicode form, besides the one place that it
    /// spells.
    pub(super) fn of_rule(scope: &str) -> Option<Pattern> {
        (is_bare(scope) || has_wildcard(scope)).then(|| Pattern::parse(scope, true)).flatten()
    }

    /// Gives `None` if a wildcard is malformed.
    pub(super) fn parse(scope: &str, ignores_case: bool) -> Option<Pattern> {
        let mut parts = Vec::new();
        let mut names: Vec<&str> = scope.split('/').collect();
        let base = if is_bare(scope) {
            parts.push(Part::Folders);
            ".".to_owned()
        } else {
            let fixed = names.iter().take_while(|name| !has_wildcard(name)).count();
            match names.drain(..fixed).collect::<Vec<_>>()[..] {
                [] => ".".to_owned(),
                [""] => "/".to_owned(),
                ref fixed => fixed.join("/"),
            }
        };
        for (index, name) in names.iter().enumerate() {
            // What a pattern matches comes with all that is in it, so a last `**` is just a `*`.
            if *name == "**" && index + 1 < names.len() {
                parts.push(Part::Folders);
                continue;
            }
            let mut name = if ignores_case { fold(name) } else { (*name).to_owned() };
            while name.contains("**") {
                name = name.replace("**", "*");
            }
            let glob = match glob::Pattern::new(&name.replace("[^", "[!")) {
                Err(_) if !name.contains('*') => glob::Pattern::new(&glob::Pattern::escape(&name)),
                glob => glob,
            };
            parts.push(Part::Name(glob.ok()?));
        }
        Some(Pattern { base, parts, ignores_case })
    }

    /// The folder from which it is matched, written as a scope.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// The steps below [`Pattern::base`].
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Whether it matches names in any case, as a deny rule does.
    pub fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Whether it starts at any depth of the working folder, as `.env` and `**/secrets` do.
    pub fn floats(&self) -> bool {
        self.base == "." && matches!(self.parts.first(), Some(Part::Folders))
    }

    /// If the path that `names` make from the base is a match or inside one, how many names that
    /// match has.
    pub fn depth(&self, names: impl Iterator<Item: AsRef<str>>) -> Option<usize> {
        // `reached[n]` says that the names so far can use up the first `n` parts.
        let mut reached = vec![false; self.parts.len() + 1];
        reached[0] = true;
        for (count, name) in (1..).zip(names) {
            let name = name.as_ref();
            let name = if self.ignores_case { fold(name) } else { name.to_owned() };
            let mut next = vec![false; reached.len()];
            for (index, part) in self.parts.iter().enumerate() {
                match part {
                    _ if !reached[index] => {}
                    Part::Folders => {
                        next[index] = true;
                        reached[index + 1] = true;
                    }
                    Part::Name(glob) => next[index + 1] |= glob.matches(&name),
                }
            }
            if next[self.parts.len()] {
                return Some(count);
            }
            reached = next;
        }
        None
    }

    /// Whether a match could have this name, which has been folded.
    pub fn may_end_in(&self, name: &str) -> bool {
        matches!(self.parts.last(), Some(Part::Name(glob)) if glob.matches(name))
    }
}

/// Whether `scope` is a single name, with nothing to tie it to one folder.
pub(super) fn is_bare(scope: &str) -> bool {
    !scope.contains('/') && !matches!(scope, "." | ".." | "~")
}

fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}
