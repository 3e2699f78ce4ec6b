//! The temporary folder that an extension shares with its children, and with nobody else.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::System;
use crate::errors::OrFail;

/// How the name of every such folder begins.
pub(crate) const PREFIX: &str = "carrel-tmp-";

/// Too many to guess, and few enough that a socket in the folder fits the 104 bytes of its address.
const RANDOM_DIGITS: usize = 12;

/// One context's folder. It has a name long before it is made, since most extensions never use it.
#[derive(Default)]
pub(crate) struct Temporary {
    name: OnceLock<String>,
    made: Mutex<Option<Arc<Folder>>>,
}

/// Removed when the context and the last of its children have let go of it.
pub(crate) struct Folder(PathBuf);

impl Temporary {
    pub(crate) fn name(&self) -> &str {
        self.name.get_or_init(|| {
            format!("{PREFIX}{}", &Uuid::new_v4().simple().to_string()[..RANDOM_DIGITS])
        })
    }

    /// Whether `path` may lead into the folder, as far as its spelling tells.
    pub(crate) fn is_named_in(&self, path: &Path) -> bool {
        self.name.get().is_some_and(|name| path.iter().any(|part| part == name.as_str()))
    }

    /// Gives up the context's hold on the folder.
    pub(crate) fn take(&self) -> Option<Arc<Folder>> {
        self.made.lock().take()
    }
}

impl System {
    /// Where the temporary folder is, or will be. Does no I/O.
    pub fn temporary_path(&self) -> PathBuf {
        self.environment.temp().join(self.temporary.name())
    }

    pub(crate) fn temporary_folder(&self) -> Result<Arc<Folder>, Refusal> {
        let _effect = self.effects.enter()?;
        let mut made = self.temporary.made.lock();
        if let Some(folder) = &*made {
            return Ok(Arc::clone(folder));
        }
        let path = self.temporary_path();
        DirBuilder::new().mode(0o700).create(&path).or_fail("the temporary folder, in TMPDIR")?;
        Ok(Arc::clone(made.insert(Arc::new(Folder(path)))))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let remove = || fs::remove_dir_all(&self.0);
        if let Err(error) = remove().or_else(|_| unlock(&self.0).and_then(|()| remove())) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}

/// Programs leave read-only folders behind, as Go does in its cache.
fn unlock(top: &Path) -> io::Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(folder) = pending.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    Ok(())
}
