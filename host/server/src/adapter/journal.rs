//! What Carrel stores about one session of an agent's, so that it outlasts this process.
//!
//! It is a file of JSON lines in the data folder, which are only ever added.

use std::fs::{self, File};
use std::io::{self, Read, Write};

use carrel_host::{Digest, Entry, folders};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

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
    /// The conversation holds something that the model must not be sent.
    Held(String),
    Released {},
}

pub(super) struct Journal(File);

/// What a journal says.
#[derive(Default)]
pub(super) struct Past {
    /// None for a new session.
    pub(super) id: Option<String>,
    pub(super) entries: Vec<Entry>,
    pub(super) held: Option<String>,
    /// Whether Carrel died while this very process of the agent's had the session open.
    pub(super) was_cut_off: bool,
}

impl Journal {
    pub(super) fn open(agent: &str, session: &str) -> io::Result<(Journal, Past)> {
        let folder = folders::data()?.join("sessions").join(agent);
        folders::ensure_private(&folder)?;
        let path = folder.join(Digest::of(session.as_bytes()).hex()).with_extension("jsonl");
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        // Each server that has the session holds a share, and Codex starts one for each subagent.
        let is_alone = file.try_lock().is_ok();
        file.lock_shared()?;

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut past = Past::default();
        let this_process = agent_process();
        // A line that a crash tore is left out, and the next begins afresh.
        for line in bytes.split(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Line::Opened { format, .. }) if format > FORMAT => {
                    let path = path.display();
                    return Err(io::Error::other(format!("{path} needs a newer Carrel")));
                }
                Ok(Line::Opened { id, process, .. }) => {
                    past.id = Some(id);
                    past.was_cut_off = is_alone && process == this_process;
                }
                Ok(Line::Closed {}) => past.was_cut_off = false,
                Ok(Line::Entry(json)) => past.entries.extend(Entry::new(json)),
                Ok(Line::Held(reason)) => past.held = Some(reason),
                Ok(Line::Released {}) => past.held = None,
                Err(_) => {}
            }
        }
        if bytes.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok((Journal(file), past))
    }

    pub(super) fn begin(&self, id: String) -> io::Result<()> {
        self.add(&Line::Opened { format: FORMAT, id, process: agent_process() })
    }

    pub(super) fn add(&self, line: &Line) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(line)?;
        bytes.push(b'\n');
        (&self.0).write_all(&bytes)
    }
}

/// The parent's id, with the time at which it started where that is known. In a container, each run of an
/// agent may have the same id.
fn agent_process() -> String {
    const START_TIME_AFTER_NAME: usize = 19;
    let id = std::os::unix::process::parent_id();
    let status = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    let mut fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    format!("{id} {}", fields.nth(START_TIME_AFTER_NAME).unwrap_or_default())
}
