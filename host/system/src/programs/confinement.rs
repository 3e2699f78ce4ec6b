//! What binds a child, in words for whoever shows the `exec` grant.

use std::fmt;

/// How the programs that an extension starts are confined on this machine.
///
/// Its `Display` is a short paragraph that says what binds a child and what does not. Show it
/// wherever the `exec` grant is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confinement {
    /// Linux's Landlock holds children to the extension's grants.
    #[non_exhaustive]
    Landlock {
        /// The version that the kernel offers. Later ones restrict more.
        version: u32,
    },
    /// The user has turned confinement off for this extension.
    TurnedOff,
    /// This is not Linux, or its kernel lacks Landlock.
    Unavailable,
}

/// What Landlock restricts besides files, and the version that first does.
const LATER_RIGHTS: &[(u32, &str)] = &[
    (3, "emptying files"),
    (4, "TCP ports"),
    (6, "signals to other processes"),
    (9, "Unix sockets"),
];

impl Confinement {
    /// The confinement of an extension for which it is `wanted`, as it is by default.
    pub fn new(wanted: bool) -> Confinement {
        #[cfg(target_os = "linux")]
        let version = super::landlock::kernel_version();
        #[cfg(not(target_os = "linux"))]
        let version = 0;
        match version {
            _ if !wanted => Confinement::TurnedOff,
            0 => Confinement::Unavailable,
            version => Confinement::Landlock { version },
        }
    }

    /// Whether a child is held to the folders that the extension was granted.
    pub fn binds_files(self) -> bool {
        matches!(self, Confinement::Landlock { .. })
    }

    /// Whether a child is held to the TCP ports that the extension was granted.
    pub fn binds_ports(self) -> bool {
        matches!(self, Confinement::Landlock { version: 4.. })
    }
}

impl fmt::Display for Confinement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unconfined = |reason| {
            format!(
                "Programs are not confined, because {reason}: they can use every file and host that you can."
            )
        };
        let first = match *self {
            Confinement::TurnedOff => unconfined("that is turned off for this extension"),
            Confinement::Unavailable => unconfined("this system lacks Landlock"),
            Confinement::Landlock { version } => {
                let ports = if self.binds_ports() { " and TCP ports" } else { "" };
                let missing = LATER_RIGHTS.iter().filter(|(since, _)| version < *since);
                let missing: String = missing.map(|(_, right)| format!("{right}, ")).collect();
                format!(
                    "Landlock holds programs to the system's own files and the extension's granted \
                     folders{ports}. It does not cover {missing}host names, or anything excluded \
                     or protected inside a granted folder, such as `.git`."
                )
            }
        };
        write!(formatter, "{first} A program that leaves its process group outlives the extension.")
    }
}
