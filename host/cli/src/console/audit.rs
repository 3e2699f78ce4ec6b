//! What extensions used and were denied: a log of it, and the grants that it adds up to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use carrel_host::{Grant, Report};
use parking_lot::Mutex;
use serde_json::json;

use super::printer::escape_controls;

/// The version of the log's lines.
const FORMAT: u32 = 1;
/// Distinct grants remembered for one extension, past which they are folded together.
const MOST_GRANTS: usize = 2048;

/// A file with a line for each use and denial.
pub(crate) struct Log {
    path: PathBuf,
    file: Mutex<io::Result<File>>,
}

impl Log {
    /// Adds to the file, so that no earlier log is lost.
    pub(crate) fn open(path: &Path) -> Result<Log> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path);
        let file = file.with_context(|| format!("cannot open the log {}", path.display()))?;
        Ok(Log { path: path.to_owned(), file: Mutex::new(Ok(file)) })
    }

    pub(super) fn record(&self, session: usize, report: &Report) {
        let (kind, operation, grant, message) = match report {
            Report::Used { operation, grant, .. } => ("used", operation, Some(grant), None),
            Report::Denied { operation, denial, .. } => {
                ("denied", operation, denial.grant.as_ref(), Some(&denial.message))
            }
            _ => return,
        };
        let line = json!({
            "format": FORMAT,
            "time": format!("{:.3}", jiff::Timestamp::now()),
            "type": kind,
            "session": session,
            "extension": report.extension(),
            "operation": operation,
            "grant": grant,
            "message": message,
        });
        let line = escape_controls(&line.to_string()) + "\n";
        let mut state = self.file.lock();
        if let Ok(file) = &mut *state
            && let Err(error) = file.write_all(line.as_bytes())
        {
            *state = Err(error);
        }
    }

    /// Fails if any line could not be written.
    pub(crate) fn finish(&self) -> Result<()> {
        match &*self.file.lock() {
            Ok(_) => Ok(()),
            Err(error) => anyhow::bail!("the log {} is incomplete: {error}", self.path.display()),
        }
    }
}

/// The grants that each extension used, or would have used.
#[derive(Default)]
pub(crate) struct Needs(Mutex<BTreeMap<String, Need>>);

#[derive(Default)]
struct Need {
    used: BTreeSet<Grant>,
    denied: BTreeSet<Grant>,
}

impl Needs {
    pub(super) fn record(&self, report: &Report) {
        let mut all = self.0.lock();
        let need = all.entry(report.extension().to_owned()).or_default();
        let (grants, grant) = match report {
            Report::Used { grant, .. } => (&mut need.used, Some(grant)),
            Report::Denied { denial, .. } => (&mut need.denied, denial.grant.as_ref()),
            _ => return,
        };
        grants.extend(grant.cloned());
        if grants.len() > MOST_GRANTS {
            let mut folded = Grant::smallest(std::mem::take(grants));
            if folded.len() > MOST_GRANTS / 2 {
                // Names that do not fold are as good as the whole capability, and bounded.
                let all = folded.clone();
                for grant in &mut folded {
                    let alike = all.iter().filter(|other| other.capability() == grant.capability());
                    if alike.count() > MOST_GRANTS / 16 {
                        *grant = grant.capability().into();
                    }
                }
            }
            grants.extend(folded);
        }
    }

    /// The smallest grants for what the extension did, and for what it was refused.
    pub(crate) fn of(&self, extension: &str) -> (Vec<Grant>, Vec<Grant>) {
        let all = self.0.lock();
        let smallest = |grants: &BTreeSet<Grant>| Grant::smallest(grants.iter().cloned());
        let Some(need) = all.get(extension) else { return Default::default() };
        (smallest(&need.used), smallest(&need.denied))
    }
}
