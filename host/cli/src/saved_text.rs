//! Files that the user edits too.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

/// A file's text in plain form, and how to save it again as the user's editor did.
pub(crate) struct SavedText {
    pub(crate) text: String,
    bom: bool,
    crlf: bool,
}

impl SavedText {
    /// A file that does not exist is empty.
    pub(crate) fn read(path: &Path) -> Result<SavedText> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            other => other.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let Ok(saved) = str::from_utf8(&bytes) else {
            bail!("{} is not UTF-8 text; save it as UTF-8", path.display());
        };
        Ok(SavedText {
            text: saved.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
            bom: saved.starts_with('\u{feff}'),
            crlf: saved.contains("\r\n"),
        })
    }

    /// Replaces `file` whole or not at all, and keeps its mode. It must not be a link.
    pub(crate) fn save(&self, file: &Path, text: &str) -> io::Result<()> {
        let bom = if self.bom { "\u{feff}" } else { "" };
        let text = text.replace('\n', if self.crlf { "\r\n" } else { "\n" });
        let folder = file.parent().unwrap_or(file);
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all(format!("{bom}{text}").as_bytes())?;
        if let Ok(old) = fs::metadata(file) {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.as_file().sync_all()?;
        new.persist(file)?;
        File::open(folder)?.sync_all()
    }
}
