//! From a path as a child means it to the place that it leads to.
//!
//! `/proc/self`, and links to it such as `/dev/stdin`, mean the child. They must never be resolved as
//! the host.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, readlinkat};
use rustix::io::Errno;

use super::listener::Request;
use super::{Broker, Failure};
use crate::policy::files::{LastLink, Lookup, names};
use crate::programs::confinement::cannot_confine;
use crate::programs::linux::calls::At;
use crate::programs::linux::family::value_in;

/// A path can go through `/proc/self/fd` to a link that does so again.
const MOST_DETOURS: usize = 8;

/// Shared memory is named by files here, which any process could open. A child's go into its
/// temporary folder.
const SHARED_MEMORY: &str = "/dev/shm";

pub(super) enum Place {
    Disk(Lookup),
    /// A descriptor of the child's whose file has no path, opened with `O_PATH`.
    Nameless(OwnedFd),
    /// Something in the folder of `/proc` for a process, which is `None` for the child's own.
    Process(Option<i32>, PathBuf),
}

impl Broker<'_> {
    pub(super) fn read_path(&self, request: Request<'_>, address: u64) -> Result<PathBuf, Failure> {
        request.read_path(address).map_err(|errno| match errno {
            Errno::PERM | Errno::NOSYS => {
                cannot_confine(&self.client.program, "Carrel may not read its system calls").into()
            }
            other => other.into(),
        })
    }

    /// The absolute path that the child spelled. `flags` may allow an empty one.
    pub(super) fn spelled(
        &self,
        request: Request<'_>,
        at: At,
        flags: i32,
    ) -> Result<PathBuf, Failure> {
        let path = match at.address {
            0 if at.descriptor == libc::AT_FDCWD => return Err(Errno::FAULT.into()),
            0 => PathBuf::new(),
            address => self.read_path(request, address)?,
        };
        if path.is_absolute() {
            return Ok(path);
        }
        let start = match at.descriptor {
            libc::AT_FDCWD => "cwd".to_owned(),
            descriptor => format!("fd/{descriptor}"),
        };
        if path.as_os_str().is_empty() {
            let is_meant = at.address == 0 || flags & libc::AT_EMPTY_PATH != 0;
            return if is_meant {
                Ok(format!("/proc/self/{start}").into())
            } else {
                Err(Errno::NOENT.into())
            };
        }
        let folder =
            read_link(format!("/proc/{}/{start}", request.thread)).map_err(|_| Errno::BADF)?;
        if folder.is_absolute() { Ok(folder.join(path)) } else { Err(Errno::NOTDIR.into()) }
    }

    pub(super) fn resolve(
        &self,
        request: Request<'_>,
        spelled: &Path,
        last_link: LastLink,
    ) -> Result<Place, Errno> {
        self.resolve_with(request, spelled, last_link, last_link)
    }

    /// `last_in_proc` takes the place of `last_link` for a link such as `/proc/self/fd/3`.
    pub(super) fn resolve_with(
        &self,
        request: Request<'_>,
        spelled: &Path,
        last_link: LastLink,
        last_in_proc: LastLink,
    ) -> Result<Place, Errno> {
        let mut path = spelled.to_owned();
        for _ in 0..MOST_DETOURS {
            let lookup = Lookup::follow_where(&path, last_link, |link| process_in(link).is_none());
            if let Ok(name) = lookup.path.strip_prefix(SHARED_MEMORY)
                && !lookup.path.starts_with(&self.client.system.scopes().cwd)
                && !self.rules.is_temporary(&lookup)
                && names(name).count() == 1
            {
                path =
                    self.client.system.scopes().temporary.join(format!(".shm-{}", name.display()));
                continue;
            }
            let Some((process, inner)) = process_in(&lookup.path) else {
                // Only now is it certain that all of this was read from the child.
                request.check_waiting()?;
                return Ok(Place::Disk(lookup));
            };
            let depth = match names(inner).next().and_then(|name| name.to_str()) {
                Some("fd") if names(inner).count() > 1 => 2,
                Some("cwd" | "exe" | "root") => 1,
                _ => return Ok(Place::Process(process, inner.to_owned())),
            };
            let is_kept = last_in_proc == LastLink::Keep && names(inner).count() == depth;
            let is_foreign = |id| id != request.thread && !self.client.family.includes(id);
            if is_kept || process.is_some_and(is_foreign) {
                return Ok(Place::Process(process, inner.to_owned()));
            }
            let link: PathBuf = names(inner).take(depth).collect();
            let link =
                Path::new("/proc").join(process.unwrap_or(request.thread).to_string()).join(link);
            let held = rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let target = read_link(own_path(&held))?;
            let rest: PathBuf = names(inner).skip(depth).collect();
            if !target.is_absolute() || rustix::fs::fstat(&held)?.st_nlink == 0 {
                request.check_waiting()?;
                return if rest.as_os_str().is_empty() {
                    Ok(Place::Nameless(held))
                } else {
                    Err(Errno::NOENT)
                };
            }
            path = target.join(rest);
        }
        Err(Errno::LOOP)
    }

    /// The entry of a folder that a call makes, removes or moves. It need not exist, but its folder does.
    pub(super) fn entry(&self, request: Request<'_>, at: At) -> Result<Lookup, Failure> {
        let spelled = self.spelled(request, at, 0)?;
        let Place::Disk(lookup) = self.resolve(request, &spelled, LastLink::Keep)? else {
            return Err(Errno::ACCESS.into());
        };
        check_way(&lookup)?;
        if wants_folder(&spelled) && lookup.exists() && !lookup.path.is_dir() {
            return Err(Errno::NOTDIR.into());
        }
        Ok(lookup)
    }
}

/// Fails as the kernel would on the way to `lookup`. That tells no more than `stat` does, and keeps a
/// search for what does not exist from being reported.
pub(super) fn check_way(lookup: &Lookup) -> Result<(), Errno> {
    match lookup.broken {
        Some(errno) => Err(errno),
        None if lookup.exists() || lookup.path.parent().is_some_and(Path::is_dir) => Ok(()),
        None => Err(Errno::NOENT),
    }
}

/// Whether the path ends in a way that only a folder's can.
pub(super) fn wants_folder(path: &Path) -> bool {
    let path = path.as_os_str().as_bytes();
    path.ends_with(b"/") || path.ends_with(b"/.")
}

/// A path that leads to the very file that the host holds.
pub(super) fn own_path(held: &OwnedFd) -> String {
    format!("/proc/thread-self/fd/{}", held.as_raw_fd())
}

pub(super) fn read_link(link: impl rustix::path::Arg) -> Result<PathBuf, Errno> {
    Ok(OsString::from_vec(readlinkat(CWD, link, Vec::new())?.into_bytes()).into())
}

/// `mode` less the child's umask, and whether the host's own umask would take more away.
pub(super) fn creation_mode(request: Request<'_>, mode: u32) -> Result<(Mode, bool), Errno> {
    let umask = |process: &str| {
        let text = value_in(format!("/proc/{process}/status"), "Umask:").ok_or(Errno::SRCH)?;
        u32::from_str_radix(&text, 8).map_err(|_| Errno::SRCH)
    };
    let mode = mode & 0o1777 & !umask(&request.thread.to_string())?;
    Ok((Mode::from_raw_mode(mode), mode & umask("thread-self")? != 0))
}

/// If `path` is in some process's folder of `/proc`: the process, and the rest of the path.
fn process_in(path: &Path) -> Option<(Option<i32>, &Path)> {
    let mut inner = path.strip_prefix("/proc").ok()?.iter();
    let process = match inner.next()?.to_str()? {
        "self" | "thread-self" => None,
        id => Some(id.parse().ok()?),
    };
    Some((process, inner.as_path()))
}
