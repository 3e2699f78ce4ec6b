//! Where Carrel keeps things. The paths are absolute, and may not exist yet.
//!
//! macOS gets the same XDG layout as Linux, as it does from most command-line tools.

use std::env;
use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::io::{Error, ErrorKind, Result};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};

/// The folder of the user's `carrel.toml`.
pub fn configuration() -> Result<PathBuf> {
    locate("CARREL_CONFIG_DIR", "XDG_CONFIG_HOME", ".config", |name| env::var_os(name))
}

/// Compiled code, built extensions and build tools: all can be made again.
pub fn cache() -> Result<PathBuf> {
    locate("CARREL_CACHE_DIR", "XDG_CACHE_HOME", ".cache", |name| env::var_os(name))
}

/// What cannot be made again, such as extensions' private folders.
pub fn data() -> Result<PathBuf> {
    locate("CARREL_DATA_DIR", "XDG_DATA_HOME", ".local/share", |name| env::var_os(name))
}

/// Makes `folder` if need be, and fails unless it is this user's and nobody else can write to it.
///
/// What a cache holds is run, so whoever can write to one can run code as its user.
pub fn ensure_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    // Many systems give each user a group of the same number, and let that group write by default.
    let is_own_group = metadata.gid() == group && group == user && user != 0;
    let others_write = if is_own_group { 0o002 } else { 0o022 };
    if metadata.uid() != user || metadata.mode() & others_write != 0 {
        let message = format!("other users can write to {}", folder.display());
        return Err(Error::new(ErrorKind::PermissionDenied, message));
    }
    Ok(())
}

fn locate(
    ours: &str,
    xdg: &str,
    under_home: &str,
    variable: impl Fn(&str) -> Option<OsString>,
) -> Result<PathBuf> {
    let path_in = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = path_in(ours) {
        return path::absolute(folder);
    }
    // A relative base would let the working folder supply the configuration.
    let absolute_in = |name| path_in(name).filter(|path| path.is_absolute());
    let base = absolute_in(xdg).or_else(|| Some(absolute_in("HOME")?.join(under_home)));
    let base =
        base.ok_or_else(|| Error::other(format!("there is no home folder; set HOME or {ours}")))?;
    Ok(base.join("carrel"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_with(variables: &[(&str, &str)]) -> Result<PathBuf> {
        locate("OURS", "XDG", ".cache", |name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into())
        })
    }

    #[test]
    fn our_variable_wins_then_xdg_then_home() {
        let all = [("OURS", "/ours"), ("XDG", "/xdg"), ("HOME", "/home")];
        assert_eq!(cache_with(&all).unwrap(), PathBuf::from("/ours"));
        assert_eq!(cache_with(&all[1..]).unwrap(), PathBuf::from("/xdg/carrel"));
        assert_eq!(cache_with(&all[2..]).unwrap(), PathBuf::from("/home/.cache/carrel"));
    }

    #[test]
    fn the_working_folder_is_never_a_fallback() {
        let error = cache_with(&[("OURS", ""), ("XDG", "relative"), ("HOME", ".")]).unwrap_err();
        assert_eq!(error.to_string(), "there is no home folder; set HOME or OURS");
    }
}
