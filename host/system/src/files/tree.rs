//! The operations that remove and move, and so must answer for everything inside a folder.

use cap_std::fs::{Dir, FileTypeExt, MetadataExt};
use carrel_contract::capability::{Capability, Denial};
use carrel_contract::refusal::Refusal;
use rustix::io::Errno;

use super::content_size;
use super::walk::{Visitor, WalkEntry, walk};
use crate::System;
use crate::errors::OrFail;
use crate::policy::files::{Access, Area, DEEPEST_PATH, LastLink, Location, Lookup, Rules, text};

impl System {
    pub fn remove_file(&self, path: &str) -> Result<(), Refusal> {
        let target = self.locate_on_disk(path, Access::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&target);
        let entry = target.entry()?;
        let metadata = entry.metadata()?;
        let _effect = self.effects.enter()?;
        entry.folder.remove_file(entry.name).or_fail(&target.name)?;
        ledger.release(&metadata, content_size(&metadata), 1);
        Ok(())
    }

    pub fn remove_directory(&self, path: &str, recursive: bool) -> Result<(), Refusal> {
        let target = self.locate_on_disk(path, Access::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&target);
        let entry = target.entry()?;
        if recursive {
            let folder = entry.open_folder()?;
            let rules = Rules::new(self);
            let judge = |found: &WalkEntry<'_>| match &target.area {
                Area::Granted(top) => rules.judge(&found.lookup(top), Access::Remove).map(drop),
                Area::Private(..) => Ok(()),
            };
            // Once so that a denial removes nothing, and again for what has appeared since.
            walk(self, path, &folder, &mut |found| Ok(judge(&found)?))?;
            walk(self, path, &folder, &mut |found| {
                judge(&found)?;
                let _effect = self.effects.enter()?;
                let remove =
                    if found.metadata.is_dir() { Dir::remove_dir } else { Dir::remove_file };
                remove(found.folder, found.name).or_fail(&target.name)?;
                ledger.release(found.metadata, content_size(found.metadata), 1);
                Ok(())
            })?;
        }
        // The private folder itself stays, however it is emptied.
        if recursive && entry.name == "." {
            return Ok(());
        }
        let metadata = entry.metadata()?;
        let _effect = self.effects.enter()?;
        entry.folder.remove_dir(entry.name).or_fail(&target.name)?;
        ledger.release(&metadata, 0, 1);
        Ok(())
    }

    pub fn rename(&self, source: &str, destination: &str) -> Result<(), Refusal> {
        let source = self.locate_on_disk(source, Access::Rearrange, LastLink::Keep)?;
        let destination = self.locate_on_disk(destination, Access::Remove, LastLink::Keep)?;
        let mut ledger = self.ledger(&source);
        let _turn = self.moving.lock();
        let from = source.entry()?;
        let to = destination.entry()?;
        let moved = from.metadata()?;
        let folder = moved.is_dir().then(|| from.open_folder()).transpose()?;
        let walk_moved = |visit: &mut Visitor<'_>| match &folder {
            Some(folder) => walk(self, &source.name, folder, visit),
            None => Ok(()),
        };
        match (&source.area, &destination.area) {
            (Area::Granted(old), Area::Granted(new)) => {
                let rules = Rules::new(self);
                // A child could fill the folder with what no rule allows, after it had been walked,
                // and takes any socket in the temporary folder for its own.
                let must_stay = moved.is_dir() || moved.file_type().is_socket();
                if must_stay && rules.is_temporary(old) != rules.is_temporary(new) {
                    return Err(source.fail(Errno::XDEV));
                }
                rules.check_move(old, new, moved.is_symlink())?;
                walk_moved(&mut |found| {
                    let new = new.below(found.inner, None);
                    Ok(rules.check_move(&found.lookup(old), &new, found.is_outward_link())?)
                })?;
            }
            (Area::Private(..), Area::Private(_, new)) => walk_moved(&mut |found| {
                let is_too_deep = new.join(found.inner).iter().count() > DEEPEST_PATH;
                if is_too_deep { Err(destination.fail(Errno::NAMETOOLONG)) } else { Ok(()) }
            })?,
            _ => return Err(source.fail(Errno::XDEV)),
        }
        let replaced = to.metadata_if_any()?.filter(|replaced| replaced.ino() != moved.ino());
        let _effect = self.effects.enter()?;
        from.folder.rename(from.name, &to.folder, to.name).or_fail(&source.name)?;
        if let Some(replaced) = replaced {
            ledger.release(&replaced, content_size(&replaced), 1);
        }
        Ok(())
    }

    /// Whether the extension may have the agent read `path` for it. For a folder that means all of
    /// it, so nothing in it may be excluded or be a link to something unreadable.
    pub fn check_readable(&self, path: &str) -> Result<(), Refusal> {
        let Location::Disk(target) = self.locate(path, Access::Read, LastLink::Follow)? else {
            return Ok(());
        };
        let rules = Rules::new(self);
        if let Area::Granted(_) = target.area {
            // The extension itself may have been given a redacted copy, but the agent reads the file.
            rules.check(
                Capability::FsRead,
                &Lookup::follow(&self.absolute(path)?, LastLink::Follow),
            )?;
        }
        let folder = target.entry().and_then(|entry| entry.open_folder());
        let (Area::Granted(top), Ok(folder)) = (&target.area, folder) else { return Ok(()) };
        walk(self, path, &folder, &mut |found| {
            let mut lookup = found.lookup(top);
            if found.metadata.is_symlink() {
                lookup = Lookup::follow(&lookup.path, LastLink::Follow);
                // A folder elsewhere is not walked, so nothing is known of what it holds.
                if !lookup.path.starts_with(&top.path) && lookup.path.is_dir() {
                    let link = text(&top.path.join(found.inner));
                    let reason = "links to another folder; name that one itself";
                    return Err(Denial::absolute(Capability::FsRead, &link, reason).into());
                }
            }
            Ok(rules.check(Capability::FsRead, &lookup)?)
        })
    }
}
