//! One capability with its scope.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::pattern::{Pattern, is_bare};
use super::{Capability, GrantError, address, credential_stores, launch_points, printable, scope};

/// A capability, perhaps narrowed to a scope. It is written `CAPABILITY[=SCOPE]`.
///
/// | Capability | Scope |
/// |---|---|
/// | `fs.read`, `fs.write` | a folder, file or pattern: `src`, `~/notes`, `/etc/hosts`, `docs/*.md` |
/// | `env`, `bus` | a name, or a prefix and `*`: `HOME`, `APP_*` |
/// | `exec` | a program's name or path: `git`, `./check.sh` |
/// | `net`, `net.tcp` | a host, and perhaps a port: `example.com`, `*.example.com:443` |
/// | `net.listen` | a port, or `0` for one that the system picks |
/// | `net.unix` | a socket's path, perhaps with `*` in its last name: `~/run/*.sock` |
/// | `key` | a variable and a host: `API_KEY@api.example.com` |
///
/// ```
/// use carrel_host::Grant;
///
/// let project: Grant = "fs.read=./".parse()?;
/// assert_eq!(project.to_string(), "fs.read=.");
/// assert!(project.covers(&"fs.read=src".parse()?));
/// # Ok::<(), carrel_host::GrantError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grant {
    capability: Capability,
    scope: Option<String>,
    /// Whether a single name was written `./NAME`. Without that, a denial of it holds at any depth.
    is_anchored: bool,
}

impl Grant {
    /// A grant of `capability` within `scope`.
    pub fn scoped(capability: Capability, scope: &str) -> Result<Grant, GrantError> {
        match scope::normalize(capability, scope) {
            Ok(normal) => {
                let is_anchored = matches!(capability, Capability::FsRead | Capability::FsWrite)
                    && normal.as_deref().is_some_and(is_bare)
                    && scope::is_anchored(scope);
                Ok(Grant { capability, scope: normal, is_anchored })
            }
            Err(problem) => Err(GrantError::Scope { capability, scope: printable(scope), problem }),
        }
    }

    /// The grant of exactly one thing that a guest named, if a grant can spell it.
    #[doc(hidden)]
    pub fn exactly(capability: Capability, name: &str) -> Option<Grant> {
        Grant::scoped(capability, name)
            .ok()
            .filter(|_| !name.contains('*'))
            .map(Grant::for_allowing)
    }

    /// The one spelling for what `NAME` and `./NAME` both allow.
    pub(super) fn for_allowing(self) -> Grant {
        Grant { is_anchored: false, ..self }
    }

    /// The deny rule for just what this allows. A bare name would be denied at any depth.
    #[doc(hidden)]
    pub fn for_denying(&self) -> Grant {
        let is_path = matches!(self.capability, Capability::FsRead | Capability::FsWrite);
        Grant { is_anchored: is_path && self.scope().is_some_and(is_bare), ..self.clone() }
    }

    /// The paths that it allows, if its scope is a pattern.
    #[doc(hidden)]
    pub fn allowed_pattern(&self) -> Option<Pattern> {
        Pattern::of_grant(self.scope()?)
    }

    /// The paths that it covers as a deny rule, besides the one that its scope spells.
    #[doc(hidden)]
    pub fn denied_pattern(&self) -> Option<Pattern> {
        Pattern::of_rule(self.scope().filter(|_| !self.is_anchored)?)
    }

    /// The capability.
    pub fn capability(&self) -> Capability {
        self.capability
    }

    /// The scope in its normal form, or `None` for the whole capability.
    pub fn scope(&self) -> Option<&str> {
        self.scope.as_deref()
    }

    /// Whether granting this makes granting `other` needless, whatever the working folder is.
    ///
    /// What has to be named is not covered by a wider grant: `fs.write=.` does not cover
    /// `fs.write=.git/hooks`, `fs.read=~` does not cover `fs.read=~/.ssh`, and `net` does not cover
    /// `net=localhost`.
    pub fn covers(&self, other: &Grant) -> bool {
        let names = |place: Option<&Path>| {
            place.is_none_or(|place| {
                self.scope().is_some_and(|own| Path::new(own).starts_with(place))
            })
        };
        self.contains(other)
            && match (self.capability, other.scope()) {
                (Capability::FsRead, Some(path)) => {
                    names(credential_stores::enclosing(Path::new(path)))
                }
                (Capability::FsWrite, Some(path)) => {
                    names(credential_stores::enclosing(Path::new(path)))
                        && names(launch_points::enclosing(Path::new(path)))
                }
                (Capability::NetUnix | Capability::Key, Some(_)) => self.scope.is_some(),
                (Capability::Net | Capability::NetTcp, Some(endpoint)) => {
                    let (host, _) = scope::split_port(endpoint);
                    !address::must_be_named(host) || self.host() == Some(host)
                }
                _ => true,
            }
    }

    /// Whether `other` lies within this, named or not.
    #[doc(hidden)]
    pub fn contains(&self, other: &Grant) -> bool {
        self.capability == other.capability
            && other.scope().map_or(self.scope.is_none(), |scope| self.includes(scope))
    }

    pub(super) fn includes(&self, name: &str) -> bool {
        self.scope().is_none_or(|own| scope::contains(self.capability, own, name))
    }

    /// The host of a `net` grant that has one.
    #[doc(hidden)]
    pub fn host(&self) -> Option<&str> {
        self.scope().map(|endpoint| scope::split_port(endpoint).0)
    }

    /// The port of a `net` grant that has one.
    #[doc(hidden)]
    pub fn port(&self) -> Option<u16> {
        scope::split_port(self.scope()?).1?.parse().ok()
    }
}

impl From<Capability> for Grant {
    fn from(capability: Capability) -> Grant {
        Grant { capability, scope: None, is_anchored: false }
    }
}

impl FromStr for Grant {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Grant, GrantError> {
        match text.split_once('=') {
            Some((name, scope)) => Grant::scoped(name.trim().parse()?, scope.trim()),
            None => text.trim().parse::<Capability>().map(Grant::from),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Some(scope) if self.is_anchored => {
                formatter.pad(&format!("{}=./{scope}", self.capability))
            }
            Some(scope) => formatter.pad(&format!("{}={scope}", self.capability)),
            None => self.capability.fmt(formatter),
        }
    }
}

impl serde::Serialize for Grant {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Grant {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Grant, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
