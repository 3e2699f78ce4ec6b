//! Visiting everything inside a folder.

use std::ffi::OsStr;
use std::path::{Component, Path};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use crate::System;
use crate::errors::{OrFail, failure};
use crate::policy::files::{DEEPEST_PATH, Lookup, identity};

/// Something inside the folder being walked.
pub(super) struct WalkEntry<'a> {
    pub(super) folder: &'a Dir,
    pub(super) name: &'a OsStr,
    /// Its path from where the walk began.
    pub(super) inner: &'a Path,
    pub(super) metadata: &'a Metadata,
}

pub(super) type Visitor<'a> = dyn FnMut(WalkEntry<'_>) -> Result<(), Refusal> + 'a;

impl WalkEntry<'_> {
    pub(super) fn lookup(&self, top: &Lookup) -> Lookup {
        top.below(self.inner, Some(identity(self.metadata)))
    }

    /// Whether it is a link that would lead somewhere else, or to the outside, once moved.
    pub(super) fn is_outward_link(&self) -> bool {
        let stays_inside = |target: &Path| {
            let climbs =
                target.components().take_while(|part| *part == Component::ParentDir).count();
            let mut rest = target.components().skip(climbs);
            climbs < self.inner.iter().count()
                && rest.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        self.metadata.is_symlink()
            && !self.folder.read_link_contents(self.name).is_ok_and(|target| stays_inside(&target))
    }
}

/// Visits everything inside `folder`, a folder's content before the folder, following no link.
/// Errors name `subject`.
pub(super) fn walk(
    system: &System,
    subject: &str,
    folder: &Dir,
    visit: &mut Visitor<'_>,
) -> Result<(), Refusal> {
    walk_below(system, subject, folder, Path::new(""), visit)
}

fn walk_below(
    system: &System,
    subject: &str,
    folder: &Dir,
    way: &Path,
    visit: &mut Visitor<'_>,
) -> Result<(), Refusal> {
    if way.iter().count() > DEEPEST_PATH {
        return Err(failure(Errno::NAMETOOLONG, subject));
    }
    for entry in folder.entries().or_fail(subject)? {
        system.effects.check_open()?;
        let name = entry.or_fail(subject)?.file_name();
        let metadata = match folder.symlink_metadata(&name) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            other => other.or_fail(subject)?,
        };
        let inner = way.join(&name);
        if metadata.is_dir() {
            let below = folder.open_dir_nofollow(&name).or_fail(subject)?;
            walk_below(system, subject, &below, &inner, visit)?;
        }
        visit(WalkEntry { folder, name: &name, inner: &inner, metadata: &metadata })?;
    }
    Ok(())
}
