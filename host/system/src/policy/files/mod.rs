//! Which files an extension may use. Every function here blocks, unless it says otherwise.
//!
//! [`lookup`] resolves the guest's path to one without links, and [`rules`] judges that.

mod authorship;
mod capability;
mod exclusions;
mod lookup;
mod redacted;
mod rules;
mod scopes;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use carrel_contract::capability::{Capability, Denial, Grant};
use carrel_contract::refusal::Refusal;
use carrel_contract::versions::Versions;
use rustix::io::Errno;

pub(crate) use self::lookup::{Identity, LastLink, Lookup, identity, names, normalize, resolve};
pub use self::rules::Access;
pub(crate) use self::rules::Rules;
#[cfg(target_os = "linux")]
pub(crate) use self::rules::SingledOut;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) use self::rules::{Act, Clause, Place};
pub(crate) use self::scopes::{SYSTEM_PATH, Scopes};
use super::Allowed;
use crate::System;
use crate::errors::failure;
use crate::storage::Storage;

pub(crate) const EMBEDDED: &str = "/.carrel/embedded";
pub(crate) const STORAGE: &str = "/.carrel/storage";

/// `PATH_MAX` on Linux.
pub(crate) const LONGEST_PATH: usize = 4096;

/// Far deeper than real trees go. Walking one takes a descriptor and a stack frame for each level.
pub(crate) const DEEPEST_PATH: usize = 128;

/// What the policy remembers for one context.
#[derive(Default)]
pub(crate) struct State {
    scopes: OnceLock<Versions<Scopes>>,
    authorship: authorship::Authorship,
    redactions: redacted::Redactions,
}

/// Where a path that has been allowed leads.
pub(crate) enum Location {
    /// A key of the embedded files, or a folder above some.
    Embedded(String),
    Disk(AllowedPath),
}

pub(crate) type AllowedPath = Allowed<ResolvedPath>;

/// A place on the disk, with no link on the way to it.
pub(crate) struct ResolvedPath {
    /// What the guest called it.
    pub(crate) name: String,
    pub(crate) area: Area,
    /// Whether it was located for writing, and may not be read.
    pub(super) is_write_only: bool,
}

pub(crate) enum Area {
    Granted(Lookup),
    /// A path within the private folder, which holds no links.
    Private(Arc<Storage>, PathBuf),
}

/// The narrowest grant that a use takes, if it takes any, or else its denial.
pub(crate) type Verdict = Result<Option<Grant>, Denial>;

impl System {
    /// The only way from a guest's path to anything that can be opened.
    pub(crate) fn locate(
        &self,
        path: &str,
        access: Access,
        last_link: LastLink,
    ) -> Result<Location, Refusal> {
        self.effects.check_open()?;
        let allow = |area, is_write_only| {
            Location::Disk(Allowed(ResolvedPath { name: path.to_owned(), area, is_write_only }))
        };
        let absolute = self.absolute(path)?;
        if let Ok(key) = absolute.strip_prefix(EMBEDDED) {
            self.use_storage()?;
            return Ok(Location::Embedded(text(key)));
        }
        if let Ok(inner) = absolute.strip_prefix(STORAGE) {
            self.use_storage()?;
            return Ok(allow(Area::Private(self.storage(path)?, inner.to_owned()), false));
        }
        if self.temporary.is_named_in(&absolute) {
            self.temporary_folder()?;
        }
        let mut lookup = Lookup::follow(&absolute, last_link);
        let mut rules = Rules::new(self);
        if !access.writes()
            && let Some(for_redacted) = rules.for_redacted(&lookup)
        {
            if access == Access::Read {
                self.apply(self.judge(&for_redacted, &lookup, access))?;
                lookup = self.redacted_copy(&lookup, path)?;
            } else {
                rules = for_redacted;
            }
        }
        let verdict = self.apply(self.judge(&rules, &lookup, access));
        verdict.map_err(|denial| rules.refusal(denial, &lookup, path))?;
        let is_write_only = access.writes() && rules.check(Capability::FsRead, &lookup).is_err();
        // Only now, or the error would tell of places that the extension may not see.
        match lookup.broken {
            Some(errno) => Err(failure(errno, path)),
            None => Ok(allow(Area::Granted(lookup), is_write_only)),
        }
    }

    /// Refuses the use, or notes the grant that it takes.
    pub(crate) fn apply(&self, verdict: Verdict) -> Result<(), Denial> {
        if let Some(grant) = verdict? {
            self.note_use(grant);
        }
        Ok(())
    }

    /// The denial has the same words whether or not there was anything to read.
    pub(super) fn judge(&self, rules: &Rules<'_>, lookup: &Lookup, access: Access) -> Verdict {
        let mut verdict = rules.judge(lookup, access);
        if let Err(denial) = &mut verdict {
            denial.is_absent = !denial.is_harmless && !access.writes() && lookup.is_missing();
            denial.is_harmless |= denial.is_absent;
            if access == Access::Read {
                self.note_denied_read(lookup);
            }
        }
        verdict
    }

    /// `..` is taken out by its spelling. Asking the disk would let `/secret/../work/file` tell
    /// whether `/secret` exists.
    pub(crate) fn absolute(&self, path: &str) -> Result<PathBuf, Refusal> {
        absolute(&self.scopes().cwd, path)
    }

    /// The folder in which a child may start: the session's, or one that the extension may see.
    pub(super) fn child_folder(&self, path: &str) -> Result<PathBuf, Refusal> {
        let lookup = Lookup::follow(&self.absolute(path)?, LastLink::Follow);
        if !lookup.path.starts_with(&self.scopes().cwd) {
            self.apply(Rules::new(self).judge(&lookup, Access::Look))?;
        }
        match lookup.broken {
            Some(errno) => Err(failure(errno, path)),
            None if !lookup.exists() => Err(failure(Errno::NOENT, path)),
            None => Ok(lookup.path),
        }
    }

    pub(crate) fn scopes(&self) -> &Scopes {
        let permissions = self.permissions.latest();
        let find = || Scopes::new(&self.environment, permissions, self.temporary.name());
        let scopes = self.policy.scopes.get_or_init(|| Versions::new(find()));
        let latest: &Scopes = scopes;
        if latest.are_for(permissions) { latest } else { scopes.push(find().following(latest)) }
    }

    fn use_storage(&self) -> Result<(), Refusal> {
        self.permissions.require(Capability::Storage)?;
        self.note_use(Capability::Storage.into());
        Ok(())
    }
}

fn absolute(cwd: &Path, path: &str) -> Result<PathBuf, Refusal> {
    if path.contains('\0') {
        return Err(Refusal::invalid("a path cannot have a NUL in it"));
    }
    if path.is_empty() || path.len() > LONGEST_PATH {
        return Err(failure(if path.is_empty() { Errno::NOENT } else { Errno::NAMETOOLONG }, path));
    }
    let absolute = normalize(&cwd.join(path));
    if absolute.iter().count() > DEEPEST_PATH {
        return Err(failure(Errno::NAMETOOLONG, path));
    }
    Ok(absolute)
}

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
