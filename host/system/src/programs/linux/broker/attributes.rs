//! Changing a file's length, mode, owner or times for a child. Landlock covers only the first.

use std::os::fd::OwnedFd;

use rustix::fs::{self, AtFlags, CWD, FileType, Gid, Mode, OFlags, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::listener::Request;
use super::paths::{Place, own_path};
use super::{Answer, Broker, Failure, Outcome};
use crate::errors::unsupported;
use crate::files::SET_ID_BITS;
use crate::policy::files::{Access, LastLink, text};
use crate::programs::linux::calls::{At, Attribute, Precision};

/// In a call that changes the owner, leaves the user or the group as it is.
const UNCHANGED: u32 = u32::MAX;

impl<'a> Broker<'a> {
    pub(super) fn truncate(&mut self, request: Request<'a>, at: At, length: u64) -> Outcome<'a> {
        let (held, _) = self.hold(request, at, 0, Access::Overwrite)?;
        let found = fs::fstat(&held)?;
        match FileType::from_raw_mode(found.st_mode) {
            FileType::Directory => return Err(Errno::ISDIR.into()),
            FileType::RegularFile if found.st_nlink > 0 && found.st_mode & SET_ID_BITS == 0 => {}
            _ => return Err(Errno::INVAL.into()),
        }
        self.client.system.count_written(length.saturating_sub(found.st_size as u64), 0)?;
        let file = fs::open(own_path(&held), OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        fs::ftruncate(file, length)?;
        Ok(Answer::Done)
    }

    pub(super) fn set(
        &mut self,
        request: Request<'a>,
        at: At,
        flags: i32,
        attribute: Attribute,
    ) -> Outcome<'a> {
        let is_times = matches!(attribute, Attribute::Times { .. });
        let access = if is_times { Access::Add } else { Access::Rearrange };
        let (held, name) = self.hold(request, at, flags, access)?;
        match attribute {
            Attribute::Mode(mode) => {
                let old = fs::fstat(&held)?.st_mode;
                // On a folder, the setgid bit only chooses the group of new files.
                let is_folder = FileType::from_raw_mode(old) == FileType::Directory;
                if mode & SET_ID_BITS != 0 && !is_folder {
                    return Err(unsupported(
                        &name,
                        "a program cannot set the setuid or setgid bit",
                    )
                    .into());
                }
                // Clearing the sticky bit of a shared folder would let users remove each other's files.
                fs::chmod(own_path(&held), Mode::from_raw_mode(mode & 0o7777 | old & 0o1000))?;
            }
            Attribute::Owner { user, group } => {
                let user = (user != UNCHANGED).then(|| Uid::from_raw(user));
                let group = (group != UNCHANGED).then(|| Gid::from_raw(group));
                fs::chownat(&held, "", user, group, AtFlags::EMPTY_PATH)?;
            }
            Attribute::Times { address, precision } => {
                let times = read_times(request, address, precision)?;
                fs::utimensat(CWD, own_path(&held), &times, AtFlags::empty())?;
            }
        }
        Ok(Answer::Done)
    }

    /// The file that `at` names, opened with `O_PATH` once `access` to it is allowed, and its path.
    fn hold(
        &mut self,
        request: Request<'_>,
        at: At,
        flags: i32,
        access: Access,
    ) -> Result<(OwnedFd, String), Failure> {
        let spelled = self.spelled(request, at, flags)?;
        let last_link = LastLink::follow_if(flags & libc::AT_SYMLINK_NOFOLLOW == 0);
        // An empty path is spelled as the descriptor's link in `/proc`, but means its file.
        let last_in_proc =
            if flags & libc::AT_EMPTY_PATH == 0 { last_link } else { LastLink::Follow };
        let lookup = match self.resolve_with(request, &spelled, last_link, last_in_proc)? {
            Place::Disk(lookup) if lookup.exists() => lookup,
            Place::Disk(lookup) => return Err(lookup.broken.unwrap_or(Errno::NOENT).into()),
            Place::Nameless(held) if is_private(&fs::fstat(&held)?) => {
                return Ok((held, text(&spelled)));
            }
            Place::Nameless(_) | Place::Process(..) => return Err(Errno::PERM.into()),
        };
        let target = self.allow_change(&lookup, access)?;
        let held = target.open_as(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
        let found = fs::fstat(&held)?;
        if lookup.identity() != Some((found.st_dev, found.st_ino)) {
            return Err(Errno::NOENT.into());
        }
        if matches!(
            FileType::from_raw_mode(found.st_mode),
            FileType::CharacterDevice | FileType::BlockDevice
        ) {
            return Err(
                unsupported(&target.name, "a confined program cannot change a device").into()
            );
        }
        Ok((held, target.name.clone()))
    }
}

/// The kernel shares one inode among all timers and the like.
fn is_private(file: &fs::Stat) -> bool {
    file.st_nlink == 0
        || matches!(FileType::from_raw_mode(file.st_mode), FileType::Fifo | FileType::Socket)
}

fn read_times(
    request: Request<'_>,
    address: u64,
    precision: Precision,
) -> Result<Timestamps, Errno> {
    let number = |index: u64| {
        let mut bytes = [0; size_of::<i64>()];
        request.read(address.wrapping_add(index * bytes.len() as u64), &mut bytes)?;
        Ok::<i64, Errno>(i64::from_ne_bytes(bytes))
    };
    let time = |index: u64| {
        let (tv_sec, tv_nsec) = match precision {
            _ if address == 0 => (0, fs::UTIME_NOW),
            Precision::Seconds => (number(index)?, 0),
            Precision::Microseconds => {
                (number(2 * index)?, number(2 * index + 1)?.saturating_mul(1000))
            }
            Precision::Nanoseconds => (number(2 * index)?, number(2 * index + 1)?),
        };
        Ok::<Timespec, Errno>(Timespec { tv_sec, tv_nsec })
    };
    Ok(Timestamps { last_access: time(0)?, last_modification: time(1)? })
}
