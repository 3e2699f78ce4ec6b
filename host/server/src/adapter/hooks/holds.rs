//! Conversations that hold something which the model must not be sent.
//!
//! Each has a file beside its journal, so that it stays held when it is resumed, and so that its forks are.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::adapter::journal;

const ENDING: &str = "held";

#[derive(Serialize, Deserialize)]
struct Stored {
    reason: String,
    cwd: PathBuf,
}

/// Whether one conversation is held.
pub(super) struct Hold {
    file: PathBuf,
    cwd: PathBuf,
    reason: Option<String>,
}

impl Hold {
    pub(super) fn of(agent: &str, session: &str, cwd: &Path) -> io::Result<Hold> {
        let file = journal::path(agent, session)?.with_extension(ENDING);
        let reason = read(&file)?.map(|stored| stored.reason);
        Ok(Hold { file, cwd: cwd.to_owned(), reason })
    }

    pub(super) fn reason(&self) -> Option<String> {
        self.reason.clone()
    }

    /// It is held in this process even if that cannot be stored.
    pub(super) fn set(&mut self, reason: &str) -> io::Result<()> {
        self.reason = Some(reason.to_owned());
        let stored = Stored { reason: reason.to_owned(), cwd: self.cwd.clone() };
        fs::write(&self.file, serde_json::to_vec(&stored)?)
    }

    pub(super) fn release(&mut self) -> io::Result<()> {
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => self.reason = None,
        }
        Ok(())
    }

    /// For a new fork. If the agent does not say of what, any conversation in the same folder may be that.
    pub(super) fn inherit(&mut self, agent: &str, parent: Option<&str>) -> io::Result<()> {
        if let Some(parent) = parent {
            let reason = Hold::of(agent, parent, &self.cwd)?.reason;
            return reason.map_or(Ok(()), |reason| self.set(&reason));
        }
        for entry in fs::read_dir(self.file.parent().unwrap_or(&self.file))? {
            let path = entry?.path();
            if path.extension().is_some_and(|ending| ending == ENDING)
                && read(&path)?.is_some_and(|stored| stored.cwd == self.cwd)
            {
                return self.set(
                    "this may be a fork of a conversation with a result that an extension would hide",
                );
            }
        }
        Ok(())
    }
}

/// A file that a crash tore still says that the conversation is held.
fn read(file: &Path) -> io::Result<Option<Stored>> {
    let torn = |_| Stored {
        reason: "an extension would hide part of a result".into(),
        cwd: PathBuf::new(),
    };
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(serde_json::from_slice(&bytes?).unwrap_or_else(torn))),
    }
}
