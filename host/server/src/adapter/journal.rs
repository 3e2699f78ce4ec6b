//! What Carrel stores about one session of an agent's, so that it outlasts this process.
//!
//! It is a file of JSON lines in the data folder, which are only ever added.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use carrel_host::{Digest, Entry, folders};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::parent;

/// The version of the lines' format, which each opening notes.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Line {
    /// `id` is the session's for extensions, and `process` is the agent's.
    Opened {
        format: u32,
        id: String,
        process: String,
    },
    Closed {},
    Entry(Box<RawValue>),
}

pub(super) struct Journal(File);

/// What a journal says.
#[derive(Default)]
pub(super) struct Past {
    /// None for a new session.
    pub(super) id: Option<String>,
    pub(super) entries: Vec<Entry>,
    /// Whether Carrel died while this very process of the agent's had the session open.
    pub(super) was_cut_off: bool,
}

impl Journal {
    pub(super) fn open(agent: &str, session: &str) -> io::Result<(Journal, Past)> {
        let path = path(agent, session)?;
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut past = Past::default();
        let this_process = parent::identity();
        // A line that a crash tore is left out, and the next begins afresh.
        for line in bytes.split(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Line::Opened { format, .. }) if format > FORMAT => {
                    let path = path.display();
                    return Err(io::Error::other(format!("{path} needs a newer Carrel")));
                }
                Ok(Line::Opened { id, process, .. }) => {
                    past.id = Some(id);
                    past.was_cut_off = process == this_process;
                }
                Ok(Line::Closed {}) => past.was_cut_off = false,
                Ok(Line::Entry(json)) => past.entries.extend(Entry::new(json)),
                Err(_) => {}
            }
        }
        if bytes.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok((Journal(file), past))
    }

    pub(super) fn begin(&self, id: String) -> io::Result<()> {
        self.add(&Line::Opened { format: FORMAT, id, process: parent::identity() })
    }

    pub(super) fn add(&self, line: &Line) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        (&self.0).write_all(&bytes)
    }
}

pub(super) fn path(agent: &str, session: &str) -> io::Result<PathBuf> {
    let folder = folders::data()?.join("sessions").join(agent);
    folders::ensure_private(&folder)?;
    Ok(folder.join(Digest::of(session.as_bytes()).hex()).with_extension("jsonl"))
}
