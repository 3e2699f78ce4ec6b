//! Making, removing and moving the entries of folders for a child.

use std::path::Path;

use carrel_contract::refusal::Refusal;
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::listener::Request;
use super::paths::{Place, creation_mode, own_path, read_link};
use super::{Answer, Broker, Failure, Outcome};
use crate::errors::unsupported;
use crate::policy::files::{Access, AllowedPath, LastLink, Lookup};
use crate::programs::linux::calls::At;

fn has_entries(path: &Path) -> bool {
    !path.is_symlink() && path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

impl<'a> Broker<'a> {
    pub(super) fn allow_change(
        &mut self,
        lookup: &Lookup,
        access: Access,
    ) -> Result<AllowedPath, Failure> {
        Ok(self.judge(lookup, access, |reach, rules| reach.allow_change(rules, lookup, access))?.0)
    }

    fn new_entry(&self, request: Request<'_>, at: At) -> Result<Lookup, Failure> {
        let lookup = self.entry(request, at)?;
        if lookup.exists() { Err(Errno::EXIST.into()) } else { Ok(lookup) }
    }

    fn old_entry(&self, request: Request<'_>, at: At) -> Result<Lookup, Failure> {
        let lookup = self.entry(request, at)?;
        if lookup.exists() { Ok(lookup) } else { Err(Errno::NOENT.into()) }
    }

    pub(super) fn make_folder(&mut self, request: Request<'a>, at: At, mode: u32) -> Outcome<'a> {
        let lookup = self.new_entry(request, at)?;
        let target =
            self.judge(&lookup, Access::Add, |reach, rules| reach.allow_folder(rules, &lookup))?;
        self.make(request, &target, FileType::Directory, mode)
    }

    pub(super) fn make_node(&mut self, request: Request<'a>, at: At, mode: u32) -> Outcome<'a> {
        let lookup = self.new_entry(request, at)?;
        let target = self.allow_change(&lookup, Access::Add)?;
        match mode & libc::S_IFMT {
            0 | libc::S_IFREG => self.make(request, &target, FileType::RegularFile, mode),
            libc::S_IFIFO => self.make(request, &target, FileType::Fifo, mode),
            _ => Err(unsupported(&target.name, "a confined program cannot make a device").into()),
        }
    }

    fn make(
        &self,
        request: Request<'_>,
        target: &AllowedPath,
        kind: FileType,
        mode: u32,
    ) -> Outcome<'a> {
        self.client.system.count_written(0, 1)?;
        let (mode, is_masked) = creation_mode(request, mode)?;
        let _turn = self.client.system.moving.lock();
        let (folder, name) = target.in_folder()?;
        match kind {
            FileType::Directory => fs::mkdirat(&folder, name, mode)?,
            _ => fs::mknodat(&folder, name, kind, mode, 0)?,
        }
        if is_masked {
            let made = target.open_as(OFlags::PATH, Mode::empty())?;
            fs::chmod(own_path(&made), mode)?;
        }
        Ok(Answer::Done)
    }

    pub(super) fn remove(&mut self, request: Request<'a>, at: At, flags: i32) -> Outcome<'a> {
        let lookup = self.old_entry(request, at)?;
        // Programs tidy up by trying to remove each folder on the way, and expect most to stay.
        if flags & libc::AT_REMOVEDIR != 0 && has_entries(&lookup.path) {
            return Err(Errno::NOTEMPTY.into());
        }
        let target = self.allow_change(&lookup, Access::Remove)?;
        let _turn = self.client.system.moving.lock();
        let (folder, name) = target.in_folder()?;
        self.shortcut.forget_folders();
        fs::unlinkat(&folder, name, AtFlags::from_bits_retain(flags as u32))?;
        Ok(Answer::Done)
    }

    pub(super) fn rename(
        &mut self,
        request: Request<'a>,
        old: At,
        new: At,
        flags: u32,
    ) -> Outcome<'a> {
        let flags = RenameFlags::from_bits_retain(flags);
        if !(RenameFlags::EXCHANGE | RenameFlags::NOREPLACE).contains(flags) {
            return Err(Errno::INVAL.into());
        }
        let old = self.old_entry(request, old)?;
        let new = self.entry(request, new)?;
        if flags.contains(RenameFlags::NOREPLACE) && new.exists() {
            return Err(Errno::EXIST.into());
        }
        // From here to the move, no other child can put something else in either place.
        let _turn = self.client.system.moving.lock();
        let [from, to] = self.allow_move(&old, &new)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.allow_move(&new, &old)?;
        }
        let (old_folder, old_name) = from.in_folder()?;
        let (new_folder, new_name) = to.in_folder()?;
        self.shortcut.forget_folders();
        fs::renameat_with(&old_folder, old_name, &new_folder, new_name, flags)?;
        Ok(Answer::Done)
    }

    /// Judges the move of `old` and of all that is in it. A link must be one that could be made there.
    fn allow_move(&mut self, old: &Lookup, new: &Lookup) -> Result<[AllowedPath; 2], Failure> {
        let [(from, old_zone), (to, new_zone)] =
            self.judge(new, Access::Remove, |reach, rules| reach.allow_move(rules, old, new))?;
        match FileType::from_raw_mode(fs::lstat(&old.path)?.st_mode) {
            FileType::Directory | FileType::Socket if old_zone != new_zone => {
                return Err(Errno::XDEV.into());
            }
            FileType::Directory => {
                self.renew_rules();
                self.client.system.visit_inside(&from, |old, inner, outward_link| {
                    let new = new.below(inner, None);
                    self.reach.allow_move(&self.rules, old, &new)?;
                    if let Some(target) = outward_link {
                        self.reach.allow_link(&self.rules, &new, target)?;
                    }
                    Ok::<(), Refusal>(())
                })?;
            }
            FileType::Symlink => {
                let target = read_link(&old.path)?;
                self.allow_link(new, &target)?;
            }
            _ => {}
        }
        Ok([from, to])
    }

    pub(super) fn hard_link(
        &mut self,
        request: Request<'a>,
        old: At,
        new: At,
        flags: i32,
    ) -> Outcome<'a> {
        let follows = flags & (libc::AT_SYMLINK_FOLLOW | libc::AT_EMPTY_PATH) != 0;
        let spelled = self.spelled(request, old, flags)?;
        let Place::Disk(old) = self.resolve(request, &spelled, LastLink::follow_if(follows))?
        else {
            return Err(Errno::XDEV.into());
        };
        if !old.exists() {
            return Err(old.broken.unwrap_or(Errno::NOENT).into());
        }
        let new = self.new_entry(request, new)?;
        // The new name would make it writable. Told that it is on another disk, a program copies it.
        if self.reach.allow_change(&self.rules, &old, Access::Rearrange).is_err()
            && self.reach.allow_read(&self.rules, &old).is_ok()
        {
            return Err(Errno::XDEV.into());
        }
        let _turn = self.client.system.moving.lock();
        self.allow_change(&old, Access::Overwrite)?;
        let [from, to] = self.allow_move(&old, &new)?;
        self.client.system.count_written(0, 1)?;
        let held = from.open_as(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
        let found = fs::fstat(&held)?;
        if old.identity() != Some((found.st_dev, found.st_ino)) {
            return Err(Errno::NOENT.into());
        }
        let (folder, name) = to.in_folder()?;
        fs::linkat(CWD, own_path(&held), &folder, name, AtFlags::SYMLINK_FOLLOW)?;
        Ok(Answer::Done)
    }

    pub(super) fn soft_link(&mut self, request: Request<'a>, target: u64, at: At) -> Outcome<'a> {
        let target = self.read_path(request, target)?;
        let lookup = self.new_entry(request, at)?;
        let _turn = self.client.system.moving.lock();
        let link = self.allow_link(&lookup, &target)?;
        self.client.system.count_written(0, 1)?;
        let (folder, name) = link.in_folder()?;
        fs::symlinkat(&target, &folder, name)?;
        Ok(Answer::Done)
    }

    fn allow_link(&mut self, link: &Lookup, target: &Path) -> Result<AllowedPath, Failure> {
        self.judge(link, Access::Add, |reach, rules| reach.allow_link(rules, link, target))
    }
}
