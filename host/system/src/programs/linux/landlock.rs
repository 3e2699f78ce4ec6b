//! The Landlock rules for a child: the floor under the broker.
//!
//! These rules let a child write nowhere and use no port, and read and run only what is installed or
//! granted. They know no deny rule, so wherever one could apply the broker opens each file itself.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use carrel_contract::capability::Capability::FsRead;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat};

use crate::System;
use crate::files::open_without_links;
use crate::policy::files::Identity;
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

/// The places in which Landlock lets a child read, and the file that each was.
pub(super) type Floor = Vec<(PathBuf, Identity)>;

pub(super) fn ruleset(system: &System, reach: &Reach) -> io::Result<(OwnedFd, Floor)> {
    let mut floor = Floor::new();
    let ruleset: Option<OwnedFd> =
        build(system, reach, &mut floor).map_err(io::Error::other)?.into();
    let missing = || io::Error::other("the kernel offers Landlock, but made no ruleset");
    Ok((ruleset.ok_or_else(missing)?, floor))
}

fn build(
    system: &System,
    reach: &Reach,
    floor: &mut Floor,
) -> Result<RulesetCreated, RulesetError> {
    let run = AccessFs::ReadFile | AccessFs::ReadDir | AccessFs::Execute;
    let scopes = system.scopes();
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(VERSION))?
        .handle_access(AccessNet::from_all(VERSION))?
        .scope(Scope::from_all(VERSION))?
        .create()?;
    let granted = system.permissions.mentions(FsRead).filter_map(|grant| scopes.root(grant));
    // A wide request gives nothing beyond the grants, nor a wide grant beyond the requests. Nor does
    // a pattern give its folder: the kernel opens what a `#!` line names without asking the broker.
    let granted = granted.filter(|root| {
        system.permissions.lists(FsRead).all(|mut list| list.any(|it| scopes.covers(it, root)))
    });
    let hooks = reach.hook_folders();
    let places = reach.runnable().chain(hooks.iter().map(PathBuf::as_path)).chain(granted);
    let places = places.chain(system.config.unpacked.path()).map(|place| (place, run));
    for (place, access) in places.chain([(&*scopes.temporary, run | AccessFs::MakeSock)]) {
        if let Some((rule, identity)) = rule(place, access) {
            floor.push((place.to_owned(), identity));
            ruleset = ruleset.add_rule(rule)?;
        }
    }
    Ok(ruleset)
}

fn rule(place: &Path, access: BitFlags<AccessFs>) -> Option<(PathBeneath<OwnedFd>, Identity)> {
    let handle = open_without_links(place, OFlags::PATH, Mode::empty()).ok()?;
    let found = fstat(&handle).ok()?;
    let access = match FileType::from_raw_mode(found.st_mode) {
        FileType::Directory => access,
        FileType::RegularFile => access & AccessFs::from_file(VERSION),
        _ => return None,
    };
    Some((PathBeneath::new(handle, access), (found.st_dev, found.st_ino)))
}
