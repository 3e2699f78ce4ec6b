//! What any program reads of the system, and that holds no secret.

/// Installed software, which a child may read and run.
pub const SOFTWARE: &[&str] = &[
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/opt/homebrew",
    "/Applications/Xcode.app",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
];

/// The places among those where the user installs services, as with Homebrew.
pub const LOCAL_PREFIXES: &[&str] = &["/usr/local", "/home/linuxbrew/.linuxbrew", "/opt/homebrew"];

/// The folders of such a prefix that hold those services' passwords and data, and no software.
pub const PRIVATE_IN_PREFIX: &[&str] = &["etc", "var"];

/// The parts of those that a child may read all the same.
pub const FACTS_IN_PREFIX: &[&str] = &[
    "etc/ca-certificates",
    "etc/fonts",
    "etc/gitattributes",
    "etc/gitconfig",
    "etc/npmrc",
    "etc/openssl@3/cert.pem",
    "etc/openssl@3/certs",
    "etc/openssl@3/openssl.cnf",
];

/// The folders beside a program's `bin` that were installed with it.
pub const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec"];

/// More of those, where the folder above `bin` is not one for the user's own data.
pub const IN_PREFIX: &[&str] = &["conda-meta", "include", "pyvenv.cfg", "share", "ssl"];

/// The harmless parts of `/etc`, `/proc` and `/sys`, which a child may read.
pub const FACTS: &[&str] = &[
    "/etc/alternatives",
    "/etc/bash.bashrc",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/debian_version",
    "/etc/fonts",
    "/etc/gai.conf",
    "/etc/gitattributes",
    "/etc/gnutls",
    "/etc/group",
    "/etc/host.conf",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/inputrc",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/ld.so.preload",
    "/etc/locale.alias",
    "/etc/localtime",
    "/etc/lsb-release",
    "/etc/magic",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/perl",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/protocols",
    "/etc/python3",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/shells",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/terminfo",
    "/etc/timezone",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/crypto/fips_enabled",
    "/proc/sys/kernel/ngroups_max",
    "/proc/sys/kernel/osrelease",
    "/proc/sys/kernel/pid_max",
    "/proc/sys/net/core/somaxconn",
    "/proc/sys/vm/overcommit_memory",
    "/proc/uptime",
    "/proc/version",
    "/proc/version_signature",
    "/sys/devices/system/cpu",
    "/sys/devices/system/node",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/var/db/timezone",
];

/// Devices that a child may read and write.
pub const DEVICES: &[&str] =
    &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

/// What the C library tries on its way to the files above, and does as well without. A denial of
/// these is not reported.
pub const PROBED: &[&str] = &[
    "/etc/selinux",
    "/etc/userdb",
    "/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/userdb",
    "/sys/fs/selinux",
    "/var/lib/sss",
];
