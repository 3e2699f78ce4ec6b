//! The operations that remove and move, and so must answer for everything inside a folder.

use std::ffi::OsStr;
use std::path::{Component, Path};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use carrel_contract::capability::{Capability, Denial};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::policy::{Need, Policy};
use super::spot::{Area, Spot};
use super::trail::Trail;
use super::{DEEPEST_PATH, LastLink, text};
use crate::System;

/// Something inside the folder being walked.
pub(super) struct Found<'a> {
    folder: &'a Dir,
    name: &'a OsStr,
    /// Its path from where the walk began.
    inner: &'a Path,
    metadata: &'a Metadata,
}

type Visitor<'a> = dyn FnMut(Found<'_>) -> Result<(), Refusal> + 'a;

impl Found<'_> {
    pub(super) fn content_size(&self) -> u64 {
        content_size(self.metadata)
    }

    fn trail(&self, top: &Trail) -> Trail {
        top.below(self.inner, Some((self.metadata.dev(), self.metadata.ino())))
    }

    /// Whether it is a link that would lead somewhere else, or to the outside, once moved.
    fn is_outward_link(&self) -> bool {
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

impl System {
    pub fn remove_file(&self, path: &str) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&spot);
        let entry = spot.entry()?;
        let metadata = entry.metadata()?;
        let _effect = self.lifetime.enter()?;
        entry.folder.remove_file(entry.name).map_err(|error| spot.fail(error))?;
        ledger.release(&metadata, content_size(&metadata), 1);
        Ok(())
    }

    pub fn remove_directory(&self, path: &str, recursive: bool) -> Result<(), Refusal> {
        let spot = self.locate_on_disk(path, Need::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&spot);
        let entry = spot.entry()?;
        if recursive {
            let folder = entry.open_folder()?;
            let policy = Policy::new(self);
            let judge = |found: &Found<'_>| match &spot.area {
                Area::Granted(top) => policy.judge(&found.trail(top), Need::Remove).map(drop),
                Area::Private(..) => Ok(()),
            };
            // Once so that a denial removes nothing, and again for what has appeared since.
            walk(self, &spot, &folder, &mut |found| Ok(judge(&found)?))?;
            walk(self, &spot, &folder, &mut |found| {
                judge(&found)?;
                let _effect = self.lifetime.enter()?;
                let remove =
                    if found.metadata.is_dir() { Dir::remove_dir } else { Dir::remove_file };
                remove(found.folder, found.name).map_err(|error| spot.fail(error))?;
                ledger.release(found.metadata, found.content_size(), 1);
                Ok(())
            })?;
        }
        // The private folder itself stays, however it is emptied.
        if recursive && entry.name == "." {
            return Ok(());
        }
        let metadata = entry.metadata()?;
        let _effect = self.lifetime.enter()?;
        entry.folder.remove_dir(entry.name).map_err(|error| spot.fail(error))?;
        ledger.release(&metadata, 0, 1);
        Ok(())
    }

    pub fn rename(&self, source: &str, destination: &str) -> Result<(), Refusal> {
        let source = self.locate_on_disk(source, Need::Rearrange, LastLink::Keep)?;
        let destination = self.locate_on_disk(destination, Need::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&source);
        let (from, to) = (source.entry()?, destination.entry()?);
        let moved = from.metadata()?;
        let folder = moved.is_dir().then(|| from.open_folder()).transpose()?;
        let walk_moved = |visit: &mut Visitor<'_>| {
            folder.iter().try_for_each(|folder| walk(self, &source, folder, visit))
        };
        match (&source.area, &destination.area) {
            (Area::Granted(old), Area::Granted(new)) => {
                let policy = Policy::new(self);
                check_move(&policy, old, new, moved.is_symlink())?;
                walk_moved(&mut |found| {
                    Ok(check_move(
                        &policy,
                        &found.trail(old),
                        &new.below(found.inner, None),
                        found.is_outward_link(),
                    )?)
                })?;
            }
            (Area::Private(..), Area::Private(_, new)) => walk_moved(&mut |found| {
                let is_too_deep = new.join(found.inner).iter().count() > DEEPEST_PATH;
                if is_too_deep { Err(destination.fail(Errno::NAMETOOLONG)) } else { Ok(()) }
            })?,
            _ => return Err(source.fail(Errno::XDEV)),
        }
        let replaced = to.metadata_if_any()?.filter(|replaced| replaced.ino() != moved.ino());
        let _effect = self.lifetime.enter()?;
        from.folder.rename(from.name, &to.folder, to.name).map_err(|error| source.fail(error))?;
        if let Some(replaced) = replaced {
            ledger.release(&replaced, content_size(&replaced), 1);
        }
        Ok(())
    }

    pub(super) fn check_tree_readable(&self, spot: &Spot) -> Result<(), Refusal> {
        let (Area::Granted(top), Ok(folder)) =
            (&spot.area, spot.entry().and_then(|entry| entry.open_folder()))
        else {
            return Ok(());
        };
        let policy = Policy::new(self);
        walk(self, spot, &folder, &mut |found| {
            let mut trail = found.trail(top);
            if found.metadata.is_symlink() {
                trail = Trail::follow(&trail.path, LastLink::Follow);
                // A folder elsewhere is not walked, so nothing is known of what it holds.
                if !trail.path.starts_with(&top.path) && trail.path.is_dir() {
                    let link = text(&top.path.join(found.inner));
                    return Err(Denial::absolute(
                        Capability::FsRead,
                        &link,
                        "links to another folder; name that one itself",
                    )
                    .into());
                }
            }
            Ok(policy.check(Capability::FsRead, &trail)?)
        })
    }
}

fn check_move(policy: &Policy<'_>, old: &Trail, new: &Trail, is_link: bool) -> Result<(), Denial> {
    policy.judge(old, Need::Rearrange)?;
    policy.judge(new, Need::Remove)?;
    if is_link {
        let reason = "is a link, and moving one is as good as making one";
        return Err(Denial::absolute(Capability::FsWrite, &text(&old.path), reason));
    }
    // Otherwise moving a file into a readable folder would be a way to read it.
    if policy.check(Capability::FsRead, new).is_ok() {
        policy.check(Capability::FsRead, old)?;
    }
    Ok(())
}

fn content_size(metadata: &Metadata) -> u64 {
    if metadata.is_file() { metadata.len() } else { 0 }
}

/// Visits everything inside `folder`, a folder's content before the folder, following no link.
pub(super) fn walk(
    system: &System,
    spot: &Spot,
    folder: &Dir,
    visit: &mut Visitor<'_>,
) -> Result<(), Refusal> {
    walk_below(system, spot, folder, Path::new(""), visit)
}

fn walk_below(
    system: &System,
    spot: &Spot,
    folder: &Dir,
    way: &Path,
    visit: &mut Visitor<'_>,
) -> Result<(), Refusal> {
    if way.iter().count() > DEEPEST_PATH {
        return Err(spot.fail(Errno::NAMETOOLONG));
    }
    for entry in folder.entries().map_err(|error| spot.fail(error))? {
        system.lifetime.check()?;
        let name = entry.map_err(|error| spot.fail(error))?.file_name();
        let metadata = match folder.symlink_metadata(&name) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            other => other.map_err(|error| spot.fail(error))?,
        };
        let inner = way.join(&name);
        if metadata.is_dir() {
            let below = folder.open_dir_nofollow(&name).map_err(|error| spot.fail(error))?;
            walk_below(system, spot, &below, &inner, visit)?;
        }
        visit(Found { folder, name: &name, inner: &inner, metadata: &metadata })?;
    }
    Ok(())
}
