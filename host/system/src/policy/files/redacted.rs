//! Copies of the agent's settings without their secrets. A read of such a file opens its copy.

use std::fs;
use std::io::Write;

use carrel_contract::capability::{Capability, Denial};
use carrel_contract::redact::redact;
use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustix::io::Errno;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{LastLink, Lookup, text};
use crate::System;
use crate::errors::{OrFail, failure};

/// The files in which something was replaced, until the user has been told.
pub(super) type Redactions = Mutex<Vec<String>>;

impl System {
    /// The extension may change its temporary folder, so the place of the copy must be judged again.
    pub(super) fn redacted_copy(&self, file: &Lookup, name: &str) -> Result<Lookup, Refusal> {
        if !fs::metadata(&file.path).or_fail(name)?.is_file() {
            return Err(failure(Errno::INVAL, name));
        }
        let content = fs::read_to_string(&file.path).or_fail(name)?;
        let shown = text(&self.scopes().abbreviate(&file.path));
        let Ok(original) = serde_json::from_str::<Value>(content.trim_start_matches('\u{feff}'))
        else {
            let reason =
                "is not plain JSON, so its secrets cannot be replaced; remove any comments";
            return Err(Denial::absolute(Capability::FsRead, &shown, reason).into());
        };
        let mut settings = original.clone();
        redact(&mut settings);

        let _folder = self.temporary_folder()?;
        let folder = &self.scopes().temporary;
        let path = folder.join(format!(".redacted-{}", shown.replace('/', "-")));
        let mut copy = NamedTempFile::new_in(folder).or_fail(name)?;
        writeln!(copy, "{settings:#}").or_fail(name)?;
        copy.persist(&path).map_err(|error| error.error).or_fail(name)?;
        if settings != original {
            let mut redactions = self.policy.redactions.lock();
            if !redactions.contains(&shown) {
                redactions.push(shown);
            }
        }
        Ok(Lookup::follow(&path, LastLink::Keep))
    }

    /// The files that have been read with secrets replaced since the last call. Does not block.
    pub fn take_redactions(&self) -> Vec<String> {
        std::mem::take(&mut self.policy.redactions.lock())
    }
}
