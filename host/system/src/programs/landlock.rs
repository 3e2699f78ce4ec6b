//! The Landlock rules for a child: the extension's own grants, and what a program needs to run.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use carrel_contract::capability::Capability;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{FileType, fstat};

use crate::System;
use crate::files::open_without_links;
use crate::policy::programs::is_executable;

/// The newest version whose rights have been thought through. An older kernel enforces those it has.
const VERSION: ABI = ABI::V10;

/// Installed software, and the parts of `/etc`, `/proc` and `/sys` that hold no secrets.
const SYSTEM_FILES: &[&str] = &[
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/ld.so.preload",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/resolv.conf",
    "/etc/gai.conf",
    "/etc/services",
    "/etc/protocols",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/locale.alias",
    "/etc/os-release",
    "/etc/mime.types",
    "/etc/magic",
    "/etc/terminfo",
    "/etc/fonts",
    "/etc/profile",
    "/etc/bash.bashrc",
    "/etc/gitconfig",
    "/etc/gitattributes",
    "/etc/perl",
    "/etc/python3",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system/cpu",
    "/dev/random",
    "/dev/urandom",
];

const SINKS: &[&str] = &["/dev/full", "/dev/null", "/dev/zero"];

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

pub(super) fn ruleset(system: &System, program: &Path, scratch: &Path) -> io::Result<OwnedFd> {
    let ruleset: Option<OwnedFd> =
        build(system, program, scratch).map_err(io::Error::other)?.into();
    ruleset.ok_or_else(|| io::Error::other("the kernel offers Landlock, but made no ruleset"))
}

fn build(system: &System, program: &Path, scratch: &Path) -> Result<RulesetCreated, RulesetError> {
    let read = AccessFs::ReadFile | AccessFs::ReadDir | AccessFs::Execute;
    let write = AccessFs::from_all(VERSION)
        & !(read | AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let ports = system.permissions.ports();
    let network = match &ports {
        None => AccessNet::BindTcp.into(),
        // Looking up a name takes UDP.
        Some(ports) if !ports.is_empty() => AccessNet::BindTcp | AccessNet::ConnectTcp,
        Some(_) => AccessNet::from_all(VERSION),
    };
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(VERSION))?
        .handle_access(network)?
        .scope(Scope::from_all(VERSION))?
        .create()?
        .add_rules(path_beneath_rules(SYSTEM_FILES, read))?
        .add_rules(path_beneath_rules(SINKS, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules([scratch], read | write))?;
    let readable =
        installation(system, program).into_iter().chain(system.granted_roots(Capability::FsRead));
    let writable = system.granted_roots(Capability::FsWrite).into_iter();
    let roots = readable.map(|root| (root, read)).chain(writable.map(|root| (root, write)));
    for rule in roots.filter_map(|(root, access)| rule(&root, access)) {
        ruleset = ruleset.add_rule(rule)?;
    }
    for port in ports.unwrap_or_default() {
        ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
    }
    Ok(ruleset)
}

/// A root that does not exist gives the child nothing. Nor does a link, which a repository or an
/// earlier child may have made.
fn rule(root: &Path, access: BitFlags<AccessFs>) -> Option<PathBeneath<OwnedFd>> {
    let handle = open_without_links(root).ok()?;
    match FileType::from_raw_mode(fstat(&handle).ok()?.st_mode) {
        FileType::Directory => Some(PathBeneath::new(handle, access)),
        FileType::RegularFile => {
            Some(PathBeneath::new(handle, access & AccessFs::from_file(VERSION)))
        }
        _ => None,
    }
}

/// The program itself and, if it is installed in some `bin`, the code that was installed with it.
fn installation(system: &System, program: &Path) -> Vec<PathBuf> {
    let scopes = system.scopes();
    let Some(real) = program.canonicalize().ok().filter(|real| is_executable(real)) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for file in [program, &real] {
        let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
        let Some(folder) = folder.filter(|folder| folder.ends_with("bin")) else { continue };
        let prefix = folder.parent().filter(|prefix| Some(*prefix) != scopes.home.as_deref());
        paths.extend(
            prefix
                .iter()
                .flat_map(|prefix| ["lib", "lib64", "libexec"].map(|name| prefix.join(name))),
        );
        paths.push(folder);
    }
    paths.retain(|path| !scopes.is_in_workspace(path));
    paths.push(real);
    paths
}
