//! The Landlock rules for a child: the floor under the broker.
//!
//! The broker opens every file for the child, so these rules decide only what the kernel opens by
//! itself, as it does to run a program, and what a call that the filter overlooked could do. They let a
//! child write nowhere, and use no port.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use carrel_contract::capability::Capability::FsRead;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat};

use crate::System;
use crate::files::open_without_links;
use crate::policy::reach::Reach;

/// The newest version whose rights have been thought through. An older kernel enforces those it has.
const VERSION: ABI = ABI::V10;

/// The version of Landlock that the kernel offers, or 0.
pub(super) fn kernel_version() -> u32 {
    const ASK_FOR_VERSION: libc::c_ulong = 1;
    // SAFETY: With this flag the call reads no memory, and makes no descriptor.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0_usize,
            ASK_FOR_VERSION,
        )
    };
    u32::try_from(version).unwrap_or(0)
}

/// Whether Landlock keeps a child from signalling other processes. If not, the broker must.
pub(super) fn scopes_signals() -> bool {
    kernel_version() >= ABI::V6 as u32
}

pub(super) fn ruleset(system: &System, reach: &Reach) -> io::Result<OwnedFd> {
    let ruleset: Option<OwnedFd> = build(system, reach).map_err(io::Error::other)?.into();
    ruleset.ok_or_else(|| io::Error::other("the kernel offers Landlock, but made no ruleset"))
}

fn build(system: &System, reach: &Reach) -> Result<RulesetCreated, RulesetError> {
    let run = AccessFs::ReadFile | AccessFs::Execute;
    let scopes = system.scopes();
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(VERSION))?
        .handle_access(AccessNet::from_all(VERSION))?
        .scope(Scope::from_all(VERSION))?
        .create()?;
    let granted = system.permissions.mentions(FsRead).filter_map(|grant| scopes.root(grant));
    // A file may be replaced, and a folder made or made again, while the child runs.
    let granted = granted.filter_map(|root| root.ancestors().find(|folder| folder.is_dir()));
    let places = reach.runnable().chain(granted).map(|place| (place, run));
    for (place, access) in places.chain([(&*scopes.temporary, run | AccessFs::MakeSock)]) {
        if let Some(rule) = rule(place, access) {
            ruleset = ruleset.add_rule(rule)?;
        }
    }
    Ok(ruleset)
}

fn rule(place: &Path, access: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    let handle = open_without_links(place, OFlags::PATH, Mode::empty()).ok()?;
    let kind = FileType::from_raw_mode(fstat(&handle).ok()?.st_mode);
    matches!(kind, FileType::Directory | FileType::RegularFile)
        .then(|| PathBeneath::new(handle, access))
}
