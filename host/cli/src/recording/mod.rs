//! Reads the session files that Pi writes, versions 1 to 3.
//!
//! A file is a header and then a tree of entries, one JSON object to a line. The last entry is the
//! leaf of the current branch. Each line is parsed once, and every session that replays the file
//! shares the result. Pi passes over what it cannot read, so this does too, and says what that was.

mod entry;
mod lines;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

pub(crate) use self::entry::{Kind, Recorded};
use self::lines::{JsonLine, JsonLines};
use self::tree::Tree;

/// The newest version of the format. Older files are brought up to it in memory.
const VERSION: u64 = 3;
/// More than this many warnings would only hide what follows them.
const WARNINGS_KEPT: usize = 20;

/// A session file's current branch.
#[derive(Debug, Default)]
pub(crate) struct Recording {
    pub(crate) header: Map<String, Value>,
    /// From the root to the leaf.
    pub(crate) branch: Vec<Recorded>,
    pub(crate) warnings: Warnings,
}

/// What was wrong with a file that could be read all the same.
#[derive(Debug, Default)]
pub(crate) struct Warnings {
    /// A line's number, and what was done about it.
    pub(crate) listed: Vec<(usize, String)>,
    /// How many more there were.
    pub(crate) unlisted: usize,
}

impl Warnings {
    fn add(&mut self, line: usize, warning: String) {
        if self.listed.len() < WARNINGS_KEPT {
            self.listed.push((line, warning));
        } else {
            self.unlisted += 1;
        }
    }

    /// For one that matters too much to be left unlisted.
    fn add_first(&mut self, line: usize, warning: String) {
        self.listed.insert(0, (line, warning));
    }

    fn skip(&mut self, line: &JsonLine, problem: &str) {
        self.add(line.number, format!("skipped: {problem}"));
    }
}

impl Recording {
    pub(crate) fn read(input: impl BufRead) -> Result<Recording> {
        let mut lines = JsonLines::new(input);
        let mut warnings = Warnings::default();
        let Some((line, mut header)) = find_header(&mut lines, &mut warnings)? else {
            warnings.add(1, "the file is empty, so there is nothing to replay".into());
            return Ok(Recording { warnings, ..Recording::default() });
        };
        // Pi compares it as JavaScript does, so `3.0` and `"3"` are 3.
        let version = header.get("version").map(Value::to_string).unwrap_or_default();
        let version = version.trim_matches('"').parse().map_or(1, |version: f64| version as u64);
        if version > VERSION {
            warnings.add_first(line, format!("version {version} is read as version {VERSION}"));
        }
        header.insert("version".into(), VERSION.into());

        let mut tree = Tree::default();
        let mut index = 0;
        while let Some(line) = lines.next()? {
            let recorded = match line.object() {
                Ok(fields) if is_header(&fields) => {
                    warnings.skip(&line, "a second session header");
                    None
                }
                Ok(mut fields) => {
                    upgrade(&mut fields, version, index);
                    index += 1;
                    let fields = Value::Object(fields);
                    match Recorded::new(&fields) {
                        Ok(recorded) => Some(recorded),
                        Err(problem) => {
                            warnings.skip(&line, &problem);
                            Recorded::skipped(&fields.to_string())
                        }
                    }
                }
                Err(problem) => {
                    warnings.skip(&line, &problem);
                    // JavaScript reads some JSON that is refused here, such as very deep nesting.
                    Recorded::skipped(&line.text)
                }
            };
            if let Some(recorded) = recorded {
                tree.add(line.number, recorded, &mut warnings);
            }
        }
        Ok(Recording { header, branch: tree.into_branch(&mut warnings), warnings })
    }

    /// How often each entry type or message role that Carrel does not know is on the branch.
    pub(crate) fn unknown(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for entry in &self.branch {
            if let Kind::Unknown(name) = &entry.kind {
                *counts.entry(name.as_str()).or_default() += 1;
            }
        }
        counts
    }
}

type Header = Map<String, Value>;

fn is_header(fields: &Map<String, Value>) -> bool {
    fields.get("type").is_some_and(|kind| kind == "session")
}

/// The first object and its line, or `None` if the file is empty.
fn find_header(
    lines: &mut JsonLines<impl BufRead>,
    warnings: &mut Warnings,
) -> Result<Option<(usize, Header)>> {
    // If no header follows, the first thing that was wrong says most about the file.
    let mut first_problem = None;
    while let Some(line) = lines.next()? {
        match line.object() {
            Ok(fields) if is_header(&fields) => return Ok(Some((line.number, fields))),
            Ok(_) => {
                let problem = "expected the header, {\"type\":\"session\",…}".to_owned();
                first_problem.get_or_insert((line.number, problem));
                break;
            }
            Err(problem) => {
                warnings.skip(&line, &problem);
                first_problem.get_or_insert((line.number, problem));
            }
        }
    }
    let Some((line, problem)) = first_problem else { return Ok(None) };
    bail!("line {line}: {problem}; a Pi session file has a JSON object on each line")
}

/// Rewrites the entry at `index`, counted from 0 after the header, as version 3 has it.
fn upgrade(fields: &mut Map<String, Value>, version: u64, index: usize) {
    // Version 1 is a list without ids, whose compactions count lines from the header.
    if version < 2 {
        let id_of = |position: u64| json!(format!("{position:08x}"));
        let index = index as u64;
        fields.insert("id".into(), id_of(index + 1));
        fields.insert("parentId".into(), if index == 0 { Value::Null } else { id_of(index) });
        if let Some(kept) = fields.shift_remove("firstKeptEntryIndex").and_then(|n| n.as_u64()) {
            fields.insert("firstKeptEntryId".into(), id_of(kept));
        }
    }
    if version < 3
        && let Some(role) = fields.get_mut("message").and_then(|message| message.get_mut("role"))
        && role == "hookMessage"
    {
        *role = "custom".into();
    }
}
