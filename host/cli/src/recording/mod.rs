//! Reads the session files that Pi writes, versions 1 to 3.
//!
//! A file is a header and then a tree of entries, one JSON object to a line. The last entry is the
//! leaf of the current branch. Each line is parsed once, and every session that replays the file
//! shares the result.

mod entry;
mod lines;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead};

use serde_json::{Map, Value, json};

pub(crate) use self::entry::{Kind, Recorded};
use self::lines::Lines;

/// The newest version of the format. Older files are brought up to it in memory.
const VERSION: u64 = 3;

/// A session file's current branch.
#[derive(Debug)]
pub(crate) struct Recording {
    pub(crate) header: Map<String, Value>,
    /// From the root to the leaf.
    pub(crate) branch: Vec<Recorded>,
    /// The number of a last line that ends before its JSON does, as after a crash.
    pub(crate) cut_off: Option<usize>,
}

/// Why a file cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty; a Pi session file starts with a line like {{\"type\":\"session\",…}}")]
    Empty,
    #[error("line {line}: {problem}")]
    Damaged { line: usize, problem: String },
}

impl Recording {
    pub(crate) fn read(input: impl BufRead) -> Result<Recording, ReadError> {
        let mut lines = Lines::new(input);
        let header = lines.next_object().map_err(|error| match error {
            ReadError::Damaged { line, problem } if !problem.contains("UTF-16") => {
                let problem =
                    format!("{problem}; a Pi session file has a JSON object on each line");
                ReadError::Damaged { line, problem }
            }
            other => other,
        });
        let Some(mut header) = header? else {
            return Err(match lines.cut_off() {
                Some(_) => lines.damaged("the session's header is cut off"),
                None => ReadError::Empty,
            });
        };
        let version = version_of(&header).map_err(|problem| lines.damaged(problem))?;
        header.insert("version".into(), VERSION.into());

        let mut tree = Tree::default();
        while let Some(mut fields) = lines.next_object()? {
            upgrade(&mut fields, version, tree.entries.len());
            let added = Recorded::new(fields).and_then(|entry| tree.add(entry));
            added.map_err(|problem| lines.damaged(problem))?;
        }
        Ok(Recording { header, branch: tree.into_branch(), cut_off: lines.cut_off() })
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

fn version_of(header: &Map<String, Value>) -> Result<u64, String> {
    if header.get("type").is_none_or(|kind| kind != "session") {
        return Err(
            "this is not a Pi session file, which starts with {\"type\":\"session\",…}".into()
        );
    }
    let version = header.get("version").filter(|version| !version.is_null());
    let Some(version) = version else { return Ok(1) };
    version.as_u64().filter(|version| (1..=VERSION).contains(version)).ok_or_else(|| {
        format!("the file has version {version}, and this Carrel reads versions 1 to {VERSION}")
    })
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

/// Every entry read so far. A parent always comes before its children, so there is no cycle.
#[derive(Default)]
struct Tree {
    entries: Vec<(Recorded, Option<usize>)>,
    positions: HashMap<String, usize>,
}

impl Tree {
    fn add(&mut self, recorded: Recorded) -> Result<(), String> {
        let entry = &recorded.entry;
        let position_of = |parent: &str| {
            self.positions.get(parent).copied().ok_or_else(|| {
                format!("the entry's parent {parent:?} is on no earlier line; was a line removed?")
            })
        };
        let parent = entry.parent_id().map(position_of).transpose()?;
        if self.positions.insert(entry.id().to_owned(), self.entries.len()).is_some() {
            return Err(format!("an earlier entry already has the id {:?}", entry.id()));
        }
        self.entries.push((recorded, parent));
        Ok(())
    }

    fn into_branch(mut self) -> Vec<Recorded> {
        let mut branch = Vec::new();
        while let Some((entry, parent)) = self.entries.pop() {
            branch.push(entry);
            self.entries.truncate(parent.map_or(0, |parent| parent + 1));
        }
        branch.reverse();
        branch
    }
}
