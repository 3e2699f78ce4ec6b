//! What binds a child on this machine, in words for whoever shows the `exec` grant.

use std::fmt;

use carrel_contract::capability::printable;
use carrel_contract::refusal::Refusal;

/// How the programs that an extension starts are confined on this machine.
///
/// Its `Display` is a short paragraph that says what binds a child and what does not. Show it
/// wherever the `exec` grant is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confinement {
    /// On Linux, Carrel judges a child's system calls, with Landlock as a second barrier.
    #[non_exhaustive]
    Landlock {
        /// The version that the kernel offers.
        version: u32,
    },
    /// On macOS, a Seatbelt profile holds children to the extension's grants.
    Seatbelt,
    /// The user has turned confinement off for this extension.
    TurnedOff,
    /// This system cannot enforce the grants, so programs are refused.
    Unavailable,
}

impl Confinement {
    /// The confinement of an extension for which it is `wanted`, as it is by default.
    pub fn new(wanted: bool) -> Confinement {
        if wanted {
            super::offered().unwrap_or(Confinement::Unavailable)
        } else {
            Confinement::TurnedOff
        }
    }

    /// Whether a child is held to the folders that the extension was granted.
    pub fn binds_files(self) -> bool {
        matches!(self, Confinement::Landlock { .. } | Confinement::Seatbelt)
    }

    /// Whether a child is held to the hosts and ports that the extension was granted.
    pub fn binds_ports(self) -> bool {
        self.binds_files()
    }
}

/// Says that `program` was not run, or was stopped, because it could not be held to the grants.
pub(super) fn cannot_confine(program: &str, reason: &str) -> Refusal {
    Refusal::Unsupported(format!(
        "`{}` cannot be held to the extension's grants, because {reason}; to let its programs run \
         with all of your rights, set `confine = false` for the extension",
        printable(program)
    ))
}

impl fmt::Display for Confinement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Confinement::TurnedOff => formatter.write_str(
                "Programs are not confined, because that is turned off for this extension: they can \
                 use every file and host that you can.",
            ),
            Confinement::Unavailable => write!(
                formatter,
                "Programs are refused, because {}. With `confine = false` they run, and can use \
                 every file and host that you can.",
                super::offered().err().unwrap_or("this system cannot confine them")
            ),
            Confinement::Seatbelt => formatter.write_str(
                "Seatbelt holds programs to the extension's grants and deny rules. What it refuses \
                 them is not reported, their memory has no limit, they can overwrite a file that \
                 they may write but not read, and a daemon can outlive the extension.",
            ),
            Confinement::Landlock { .. } => formatter.write_str(
                "Programs are held to the extension's grants and deny rules. They can also read \
                 installed software and see which files exist, and Git can read the repository.",
            ),
        }
    }
}
