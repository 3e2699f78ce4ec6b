//! What well-known programs need in order to behave as they do in the user's shell.
//!
//! To teach Carrel about another program, add an entry to [`TOOLKITS`].

use std::ffi::OsStr;
use std::path::Path;

use super::launch_points;

/// One program or family of programs. A path is absolute, or starts at the home folder.
#[derive(Debug)]
pub struct Toolkit {
    /// The programs that get the files below and the repository, from the moment that one is started.
    pub programs: &'static [&'static str],
    /// Installed code, which every child may read and run.
    pub software: &'static [&'static str],
    /// The user's settings. A child reads a copy that has no credentials.
    pub settings: &'static [&'static str],
    /// The user's files that hold no credentials, and are read as they are.
    pub lists: &'static [&'static str],
    /// Files that are looked for in each folder above the working one. One that is also among the
    /// `settings` loses its credentials.
    pub above: &'static [&'static str],
    /// What it tries to write and does as well without, so that a denial is not reported.
    pub optional: &'static [&'static str],
    /// Variables that hold no secret, and that every child inherits.
    pub variables: &'static [&'static str],
    /// Variables that move its cache, which are pointed into the temporary folder.
    pub caches: &'static [&'static str],
    /// Variables that turn off what only a lasting cache keeps rare, such as looking for updates.
    pub switches: &'static [(&'static str, &'static str)],
    /// How much of Git's it reads.
    pub git: GitUse,
}

/// How much a program reads of what belongs to Git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GitUse {
    None,
    /// The user's settings, and the lists of what to ignore.
    Settings,
    /// Those, and the repository around the working folder.
    Repository,
}

const NOTHING: Toolkit = Toolkit {
    programs: &[],
    software: &[],
    settings: &[],
    lists: &[],
    above: &[],
    optional: &[],
    variables: &[],
    caches: &[],
    switches: &[],
    git: GitUse::None,
};

pub const TOOLKITS: &[Toolkit] = &[
    Toolkit {
        programs: &["git"],
        variables: &[
            "EMAIL",
            "GIT_AUTHOR_EMAIL",
            "GIT_AUTHOR_NAME",
            "GIT_COMMITTER_EMAIL",
            "GIT_COMMITTER_NAME",
            "GIT_CONFIG_GLOBAL",
            "GIT_CONFIG_NOSYSTEM",
            "GIT_CONFIG_SYSTEM",
        ],
        git: GitUse::Repository,
        ..NOTHING
    },
    Toolkit {
        programs: &["rg", "fd", "fdfind"],
        lists: &[".ripgreprc", ".config/ripgrep", ".config/fd/ignore"],
        above: &[".gitignore", ".ignore", ".rgignore", ".fdignore"],
        variables: &["RIPGREP_CONFIG_PATH"],
        git: GitUse::Settings,
        ..NOTHING
    },
    Toolkit {
        programs: &["cargo", "rustc", "rustfmt", "rustup"],
        software: &[".rustup", ".cargo/bin", ".cargo/registry", ".cargo/git"],
        settings: &[".cargo/config.toml", ".cargo/config"],
        above: &["Cargo.toml", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"],
        optional: &[
            ".cargo/.package-cache",
            ".cargo/.package-cache-mutate",
            ".cargo/.global-cache",
        ],
        variables: &["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"],
        git: GitUse::Repository,
        ..NOTHING
    },
    Toolkit {
        programs: &["node", "npm", "npx"],
        software: &[".nvm/versions", ".nvm/alias", ".volta/tools", ".local/share/fnm"],
        settings: &[".npmrc", "/etc/npmrc"],
        above: &["package.json", ".npmrc", ".nvmrc", ".node-version"],
        variables: &["NVM_DIR", "VOLTA_HOME"],
        caches: &["npm_config_cache"],
        switches: &[("npm_config_update_notifier", "false")],
        git: GitUse::Settings,
        ..NOTHING
    },
    Toolkit {
        programs: &["python", "python3", "pip", "pip3", "pyenv", "uv"],
        software: &[
            ".pyenv",
            ".local/lib",
            ".local/share/pipx/venvs",
            ".local/share/pipx/shared",
            ".local/share/uv/python",
            ".local/share/uv/tools",
        ],
        settings: &[".config/pip/pip.conf", ".pip/pip.conf", "/etc/pip.conf", ".config/uv/uv.toml"],
        above: &[".python-version", "pyproject.toml"],
        variables: &["PYENV_ROOT", "PYENV_VERSION", "VIRTUAL_ENV"],
        caches: &["PIP_CACHE_DIR", "UV_CACHE_DIR"],
        switches: &[("PIP_DISABLE_PIP_VERSION_CHECK", "1")],
        ..NOTHING
    },
    Toolkit {
        programs: &["conda", "mamba", "micromamba"],
        settings: &[".condarc", ".mambarc", ".conda/environments.txt"],
        variables: &["CONDA_PREFIX", "CONDA_DEFAULT_ENV"],
        ..NOTHING
    },
    Toolkit {
        programs: &["mise", "asdf"],
        software: &[
            ".local/share/mise",
            ".local/state/mise",
            ".asdf/installs",
            ".asdf/plugins",
            ".asdf/shims",
        ],
        settings: &[".config/mise/config.toml", "mise.toml", ".mise.toml"],
        lists: &[".tool-versions"],
        above: &["mise.toml", ".mise.toml", ".tool-versions"],
        variables: &["MISE_DATA_DIR", "ASDF_DATA_DIR"],
        caches: &["MISE_CACHE_DIR"],
        ..NOTHING
    },
];

/// Variables that move a path of [`TOOLKITS`], each with the start of the path that it replaces.
pub const MOVED_BY: &[(&str, &str)] = &[
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
    ("RIPGREP_CONFIG_PATH", ".ripgreprc"),
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("NVM_DIR", ".nvm"),
    ("VOLTA_HOME", ".volta"),
    ("PYENV_ROOT", ".pyenv"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("ASDF_DATA_DIR", ".asdf"),
];

/// The folders in which version managers keep one installation for each version.
pub const VERSION_FOLDERS: &[&str] = &[
    ".asdf/installs/nodejs",
    ".asdf/installs/python",
    ".local/share/fnm/node-versions",
    ".local/share/mise/installs/node",
    ".local/share/mise/installs/python",
    ".nvm/versions/node",
    ".pyenv/versions",
    ".volta/tools/image/node",
];

/// The settings inside an installation. An installed file with one of these names, wherever it is,
/// loses its credentials.
pub const INSTALLED_SETTINGS: &[&str] =
    &[".condarc", "etc/gitconfig", "etc/npmrc", "installation/etc/npmrc", "pip.conf"];

/// Whether `name` is the last of a path in [`INSTALLED_SETTINGS`].
pub fn names_installed_settings(name: &OsStr) -> bool {
    INSTALLED_SETTINGS.iter().any(|path| path.rsplit('/').next().is_some_and(|last| name == last))
}

/// Variables that name the authorities which the user trusts. Children inherit them, and may read
/// what they name.
pub const AUTHORITY_VARIABLES: &[&str] = &[
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Where Git's own settings are.
pub const GIT_SETTINGS: &[&str] = &["/etc/gitconfig", ".gitconfig", ".config/git/config"];

/// The user's lists for Git, unless the settings name others.
pub const GIT_LISTS: &[&str] = &[".config/git/ignore", ".config/git/attributes"];

/// What Git reads in any folder of a work tree, whichever files it was asked about.
pub const GIT_IN_TREE: &[&str] = &[".gitignore", ".gitattributes", ".gitmodules", ".mailmap"];

/// The folders in which a repository keeps its history.
pub const GIT_HISTORY_FOLDERS: &[&str] =
    &["lfs", "logs", "objects", "refs", "reftable", "rr-cache"];

/// How the names of the files beside them begin.
pub const GIT_HISTORY_FILES: &[&str] = &[
    "AUTO_MERGE",
    "BISECT_",
    "HEAD",
    "MERGE_",
    "SQUASH_MSG",
    "gc.log",
    "gc.pid",
    "index",
    "next-index-",
    "packed-refs",
    "shallow",
    "sharedindex",
];

/// The rest of what Git keeps at the top of a repository's own folder.
const GIT_OTHER_NAMES: &[&str] = &[
    "EDIT_DESCRIPTION",
    "NOTES_MERGE_PARTIAL",
    "NOTES_MERGE_REF",
    "NOTES_MERGE_WORKTREE",
    "branches",
    "common",
    "commondir",
    "config",
    "config.worktree",
    "description",
    "gitdir",
    "hooks",
    "info",
    "locked",
    "modules",
    "rebase-apply",
    "rebase-merge",
    "remotes",
    "sequencer",
    "worktrees",
];

/// Whether Git gives `name` to something at the top of a repository's own folder. A bare repository
/// often has work trees and other files of the user's there too.
pub fn is_gits_own(name: &str) -> bool {
    GIT_OTHER_NAMES.contains(&name) || is_git_history(name)
}

/// Whether `inner`, a path within a repository's own folder, is a record of its history. The rest
/// can make Git run code or use another repository: hooks, settings, the steps of a rebase, and
/// `commondir`.
pub fn is_git_history(inner: &str) -> bool {
    // `HEAD` is a launch point too, but Git keeps files of that name among its references and logs.
    if launch_points::enclosing(Path::new(inner)).is_some_and(|point| !point.ends_with("HEAD")) {
        return false;
    }
    let (first, rest) = inner.split_once('/').unwrap_or((inner, ""));
    if GIT_HISTORY_FOLDERS.contains(&first) {
        return !rest.to_ascii_lowercase().ends_with("alternates");
    }
    if first == "info" {
        return rest.starts_with("refs");
    }
    let name = first.strip_suffix(".lock").unwrap_or(first);
    rest.is_empty()
        && (GIT_HISTORY_FILES.iter().any(|start| name.starts_with(start))
            || name.ends_with("_HEAD")
            || name.ends_with("_EDITMSG"))
}
