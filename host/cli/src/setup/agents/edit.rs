//! A change to one of an agent's files.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};

use crate::saved_text::SavedText;

pub(super) struct Edit {
    pub(super) path: PathBuf,
    old: SavedText,
    /// With none, the file is removed.
    pub(super) text: String,
    /// A folder to hold a part of the bundle, which the new text refers to.
    pub(super) bundle: Option<(&'static str, PathBuf)>,
}

impl Edit {
    /// One that changes nothing yet.
    pub(super) fn of(path: PathBuf) -> Result<Edit> {
        let old = SavedText::read(&path)?;
        Ok(Edit { path, text: old.text.clone(), old, bundle: None })
    }

    pub(super) fn is_change(&self) -> bool {
        let is_damaged = |(part, folder): &(&str, PathBuf)| {
            let mut files = carrel_build::bundle::files(part);
            files
                .any(|(name, content)| fs::read(folder.join(name)).ok().as_deref() != Some(content))
        };
        self.text != self.old.text || self.bundle.iter().any(is_damaged)
    }

    /// A link stays one, as a manager of dotfiles needs.
    fn save(&self, text: &str) -> Result<()> {
        let file = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        let saved = if text.is_empty() && !self.path.is_symlink() {
            fs::remove_file(&file)
        } else {
            let folder = file.parent().unwrap_or(Path::new("/"));
            let is_json = self.path.extension().is_some_and(|ending| ending == "json");
            let text = if text.is_empty() && is_json { "{}\n" } else { text };
            fs::create_dir_all(folder).and_then(|()| self.old.save(&file, text))
        };
        saved.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match (self.old.text.is_empty(), self.text.is_empty()) {
            (true, _) => "Create",
            (_, true) => "Remove",
            _ => "Change",
        };
        write!(formatter, "{action} {}", self.path.display())
    }
}

/// Makes all the changes or none, since hooks without their server would block the agent.
pub(super) fn apply(edits: &[Edit]) -> Result<()> {
    for (done, edit) in edits.iter().enumerate() {
        let unpacked = edit
            .bundle
            .iter()
            .try_for_each(|(part, folder)| carrel_build::bundle::write(part, folder));
        if let Err(error) = unpacked.and_then(|()| edit.save(&edit.text)) {
            for edit in &edits[..done] {
                edit.save(&edit.old.text).with_context(|| format!("{error:#}"))?;
            }
            return Err(error.context("nothing was changed"));
        }
    }
    Ok(())
}
