//! Resolving links, and comparing paths that may be spelled in several ways.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use carrel_contract::capability::launch_points::fold;
use rustix::io::Errno;

use super::DEEPEST_PATH;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Device and inode.
pub(crate) type Identity = (u64, u64);

pub(crate) fn identity(metadata: &cap_std::fs::Metadata) -> Identity {
    use cap_std::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Whether a link in the last place of a path stands for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LastLink {
    Follow,
    Keep,
}

impl LastLink {
    pub(crate) fn follow_if(follows: bool) -> LastLink {
        if follows { LastLink::Follow } else { LastLink::Keep }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FollowedLink {
    pub(crate) location: PathBuf,
    /// The whole path as it stood then: the link, and the names still to come.
    pub(crate) path: PathBuf,
}

/// What looking a path up on the disk found. `path` is absolute, has no links, and need not exist.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub(crate) path: PathBuf,
    /// One for each name in `path`; `None` where there is no such file.
    identities: Vec<Option<Identity>>,
    pub(crate) links: Vec<FollowedLink>,
    /// Why resolving stopped short, other than a missing file.
    pub(crate) broken: Option<Errno>,
}

impl Lookup {
    pub(crate) fn follow(path: &Path, last_link: LastLink) -> Lookup {
        Lookup::follow_where(path, last_link, |_| true)
    }

    /// Follows only the links that are `trusted`. Any other is taken for a plain name.
    pub(crate) fn follow_where(
        path: &Path,
        last_link: LastLink,
        trusted: impl Fn(&Path) -> bool,
    ) -> Lookup {
        let mut lookup =
            Lookup { path: "/".into(), identities: Vec::new(), links: Vec::new(), broken: None };
        let mut pending: Vec<OsString> = names(path).rev().map(OsStr::to_owned).collect();
        let mut is_on_disk = true;
        while let Some(name) = pending.pop() {
            if name == ".." {
                // The kernel would not climb out of a folder that is missing.
                lookup.broken = lookup.broken.or((!is_on_disk).then_some(Errno::NOENT));
                lookup.pop();
                continue;
            }
            lookup.path.push(name);
            let metadata = if is_on_disk { lookup.stat() } else { None };
            lookup.identities.push(metadata.as_ref().map(|found| (found.dev(), found.ino())));
            is_on_disk = metadata.is_some();
            if lookup.identities.len() > DEEPEST_PATH {
                lookup.broken = Some(Errno::NAMETOOLONG);
                break;
            }
            if metadata.is_some_and(|found| found.is_symlink()) {
                let is_kept = pending.is_empty() && last_link == LastLink::Keep;
                is_on_disk = !is_kept && trusted(&lookup.path) && lookup.follow_link(&mut pending);
            }
        }
        lookup
    }

    /// Replaces the link at the end of the path with its target.
    fn follow_link(&mut self, pending: &mut Vec<OsString>) -> bool {
        let target = match self.path.read_link() {
            Ok(target) if self.links.len() < MOST_LINKS => target,
            other => {
                self.broken =
                    other.err().as_ref().and_then(Errno::from_io_error).or(Some(Errno::LOOP));
                return false;
            }
        };
        let mut path = self.path.clone();
        path.extend(pending.iter().rev());
        self.links.push(FollowedLink { location: self.path.clone(), path: normalize(&path) });
        self.pop();
        if target.is_absolute() {
            self.path = "/".into();
            self.identities.clear();
        }
        pending.extend(names(&target).rev().map(OsStr::to_owned));
        true
    }

    fn stat(&mut self) -> Option<std::fs::Metadata> {
        let found = self.path.symlink_metadata();
        let errno = found.as_ref().err().and_then(Errno::from_io_error);
        self.broken = self.broken.or(errno.filter(|errno| *errno != Errno::NOENT));
        found.ok()
    }

    fn pop(&mut self) {
        self.path.pop();
        self.identities.pop();
    }

    /// The lookup of something below this one, reached through no link.
    pub(crate) fn below(&self, inner: &Path, identity: Option<Identity>) -> Lookup {
        let path = self.path.join(inner);
        let mut identities = self.identities.clone();
        identities.resize(names(&path).count().saturating_sub(1), None);
        identities.push(identity);
        Lookup { path, identities, links: Vec::new(), broken: None }
    }

    pub(crate) fn exists(&self) -> bool {
        self.identities.last().is_none_or(Option::is_some)
    }

    /// Whether there is certainly nothing here. A folder that the host cannot search may hold it.
    pub(crate) fn is_missing(&self) -> bool {
        !self.exists() && matches!(self.broken, None | Some(Errno::NOENT | Errno::NOTDIR))
    }

    pub(crate) fn identity(&self) -> Option<Identity> {
        *self.identities.last()?
    }

    /// Whether it is one of `files`, or inside one.
    #[cfg(target_os = "linux")]
    pub(crate) fn passes_through(&self, files: &[Identity]) -> bool {
        self.identities.iter().flatten().any(|identity| files.contains(identity))
    }

    /// How many of this path's names lead to `folder`, if it is that folder or inside it.
    pub(crate) fn depth_of(&self, folder: &Lookup) -> Option<usize> {
        if starts_alike(&self.path, &folder.path) {
            return Some(folder.identities.len());
        }
        let identity = folder.identity()?;
        Some(self.identities.iter().position(|own| *own == Some(identity))? + 1)
    }

    /// Whether this is `place` or inside it, by any spelling. It errs towards yes, so it is for
    /// exclusions and never for grants.
    pub(crate) fn is_within(&self, place: &Lookup) -> bool {
        if place.spellings().any(|spelling| starts_alike(&self.path, spelling)) {
            return true;
        }
        // Hard links, bind mounts and firmlinks give one file names that have nothing in common.
        let Some(depth) = place.identities.iter().rposition(Option::is_some) else { return false };
        let missing: PathBuf = names(&place.path).skip(depth + 1).collect();
        self.identities.iter().enumerate().any(|(index, identity)| {
            *identity == place.identities[depth]
                && starts_alike(&names(&self.path).skip(index + 1).collect::<PathBuf>(), &missing)
        })
    }

    /// Whether this is `place`, or a folder or link on the way to it. It too errs towards yes.
    pub(crate) fn leads_to(&self, place: &Lookup) -> bool {
        let identity = self.identities.last().filter(|identity| identity.is_some());
        let links = place.links.iter().map(|link| link.location.as_path());
        place.spellings().chain(links).any(|spelling| starts_alike(spelling, &self.path))
            || identity.is_some_and(|identity| place.identities.contains(identity))
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &Path> {
        self.links.iter().map(|link| link.path.as_path()).chain([self.path.as_path()])
    }
}

/// Looks up a path that came from the user or the embedder.
pub(crate) fn resolve(path: &Path) -> Lookup {
    Lookup::follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), LastLink::Follow)
}

/// `path`, which is absolute, with `.` and `..` taken out by their spelling.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::from("/");
    for name in names(path) {
        if name == ".." {
            normal.pop();
        } else {
            normal.push(name);
        }
    }
    normal
}

pub(crate) fn names(path: &Path) -> impl DoubleEndedIterator<Item = &OsStr> {
    let components = path.components();
    components
        .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
        .map(Component::as_os_str)
}

/// `Path::starts_with`, as a file system that ignores case would have it.
pub(crate) fn starts_alike(path: &Path, prefix: &Path) -> bool {
    let mut own = names(path);
    names(prefix).all(|wanted| own.next().is_some_and(|name| is_alike(name, wanted)))
}

pub(super) fn is_alike(left: &OsStr, right: &OsStr) -> bool {
    if left.is_ascii() && right.is_ascii() {
        return left.eq_ignore_ascii_case(right);
    }
    fold(&left.to_string_lossy()) == fold(&right.to_string_lossy())
}
