//! New content for a file, which is written in full before it takes the file's name.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{
    AtFlags, CWD, XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr, linkat,
};
use rustix::io::Errno;

use super::content::Content;

/// Linux's bound on one extended attribute, and on the list of their names.
const LARGEST_ATTRIBUTE: usize = 64 * 1024;

/// Dropping it leaves nothing behind.
pub(super) struct StagedFile {
    pub(super) file: File,
    length: u64,
    /// Where it is meanwhile, on a file system that cannot make a file without a name.
    location: Option<(Dir, String)>,
}

impl StagedFile {
    /// `mode` is narrowed by the umask, as for any new file.
    pub(super) fn create(folder: &Dir, mode: u32) -> io::Result<StagedFile> {
        // A file without a name is in no listing, and is gone even if the process is killed.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Mode, OFlags, openat};
            let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
            if let Ok(file) = openat(folder, ".", flags, Mode::from_raw_mode(mode)) {
                return Ok(StagedFile { file: file.into(), length: 0, location: None });
            }
        }
        let folder = folder.try_clone()?;
        let name = temporary_name();
        let mut options = OpenOptions::new();
        let file =
            folder.open_with(&name, options.read(true).write(true).create_new(true).mode(mode))?;
        Ok(StagedFile { file: file.into_std(), length: 0, location: Some((folder, name)) })
    }

    /// For a file whose folder takes no new ones. It can only be copied.
    pub(super) fn create_apart() -> io::Result<StagedFile> {
        Ok(StagedFile { file: tempfile::tempfile()?, length: 0, location: None })
    }

    pub(super) fn add(&mut self, data: &[u8]) -> io::Result<()> {
        self.file.write_all(data)?;
        self.length += data.len() as u64;
        Ok(())
    }

    pub(super) fn content(&self) -> Content<'_> {
        Content::File(&self.file, self.length)
    }

    /// Gives it a name that is free.
    pub(super) fn link(&self, folder: &Dir, name: &OsStr) -> io::Result<()> {
        match &self.location {
            Some((own_folder, own_name)) => own_folder.hard_link(own_name, folder, name),
            None => {
                let own = format!("/proc/self/fd/{}", self.file.as_raw_fd());
                Ok(linkat(CWD, own, folder, name, AtFlags::SYMLINK_FOLLOW)?)
            }
        }
    }

    /// Gives it another file's name, in one step.
    pub(super) fn swap(&self, folder: &Dir, name: &OsStr) -> io::Result<()> {
        if let Some((own_folder, own_name)) = &self.location {
            return own_folder.rename(own_name, folder, name);
        }
        let temporary = temporary_name();
        self.link(folder, temporary.as_ref())?;
        let renamed = folder.rename(&temporary, folder, name);
        if renamed.is_err() {
            _ = folder.remove_file(&temporary);
        }
        renamed
    }

    /// Takes on the owner, group, access list, extended attributes and mode of `old`.
    pub(super) fn copy_attributes(&self, old: &File) -> io::Result<()> {
        let wanted = old.metadata()?;
        let own = self.file.metadata()?;
        if (own.uid(), own.gid()) != (wanted.uid(), wanted.gid()) {
            fchown(&self.file, Some(wanted.uid()), Some(wanted.gid()))?;
        }
        // It may have inherited an access list from the folder, which `old` need not have.
        _ = fremovexattr(&self.file, "system.posix_acl_access");
        let mut names = vec![0; LARGEST_ATTRIBUTE];
        let length = match flistxattr(old, &mut names[..]) {
            Err(Errno::NOTSUP) => 0,
            other => other?,
        };
        for name in names[..length].split(|byte| *byte == 0).filter(|name| outlasts_a_write(name)) {
            let value = attribute(old, name)?;
            if attribute(&self.file, name).ok().as_ref() != Some(&value) {
                fsetxattr(&self.file, name, &value, XattrFlags::empty())?;
            }
        }
        self.file.set_permissions(Permissions::from_mode(wanted.mode() & 0o1777))
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Some((folder, name)) = &self.location {
            _ = folder.remove_file(name);
        }
    }
}

fn temporary_name() -> String {
    format!(".carrel-{}.tmp", uuid::Uuid::new_v4().simple())
}

/// A program's privileges and signatures belong to its old content.
fn outlasts_a_write(attribute: &[u8]) -> bool {
    !matches!(attribute, b"" | b"security.capability" | b"security.ima" | b"security.evm")
}

fn attribute(file: &File, name: &[u8]) -> io::Result<Vec<u8>> {
    let mut value = vec![0; LARGEST_ATTRIBUTE];
    let length = fgetxattr(file, name, &mut value[..])?;
    value.truncate(length);
    Ok(value)
}
