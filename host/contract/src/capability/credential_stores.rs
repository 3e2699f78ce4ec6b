//! Places that hold keys, logins or conversations. Reading or writing there needs a grant that names
//! them.

use std::ffi::OsStr;
use std::path::Path;

use super::launch_points::{begins_with, folded};
use crate::profile::PROFILES;

/// From the home folder, in any case. Where a tool keeps ordinary settings beside its keys, only the
/// keys are listed.
pub const IN_HOME: &[&str] = &[
    // Keys and passwords.
    ".ssh",
    ".gnupg",
    ".netrc",
    ".authinfo",
    ".git-credentials",
    ".config/git/credentials",
    ".password-store",
    ".pki",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    ".config/op",
    ".config/sops",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    // Clouds.
    ".aws",
    ".azure",
    ".oci",
    ".kube",
    ".boto",
    ".s3cfg",
    ".fly/config.yml",
    ".pulumi/credentials.json",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".config/.wrangler",
    // Registries and forges.
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".docker/config.json",
    ".config/containers/auth.json",
    ".config/composer/auth.json",
    ".config/gh/hosts.yml",
    ".config/glab-cli",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    // Browsers and mail.
    ".mozilla",
    ".thunderbird",
    ".config/mozilla",
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".config/opera",
    ".config/vivaldi",
    "snap/firefox",
    "snap/chromium",
    ".var/app/org.mozilla.firefox",
    ".var/app/org.chromium.Chromium",
    ".var/app/com.google.Chrome",
    ".var/app/com.brave.Browser",
    "Library/Cookies",
    "Library/Safari",
    "Library/Containers/com.apple.Safari",
    "Library/Thunderbird",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Chromium",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Microsoft Edge",
    "Library/Application Support/com.operasoftware.Opera",
    "Library/Application Support/Vivaldi",
    "Library/Application Support/Arc",
    // Agents' logins, keys and conversations that lie outside a profile's lists.
    ".claude.json",
    ".config/opencode/opencode.json",
    ".config/opencode/opencode.jsonc",
    ".local/state/opencode",
    ".cursor/chats",
    ".copilot",
    ".config/github-copilot",
    ".config/Cursor/User/globalStorage",
    ".local/share/opencode",
    "Library/Application Support/Cursor/User/globalStorage",
    // Whatever was typed at a prompt.
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
];

/// Variables that move a store, each with the start of the path in [`IN_HOME`] that it replaces.
pub const MOVED_BY: &[(&str, &str)] = &[
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_CACHE_HOME", ".cache"),
    ("GNUPGHOME", ".gnupg"),
    ("NETRC", ".netrc"),
    ("PASSWORD_STORE_DIR", ".password-store"),
    ("PGPASSFILE", ".pgpass"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws"),
    ("AWS_CONFIG_FILE", ".aws"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("KUBECONFIG", ".kube"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("CARGO_HOME", ".cargo"),
    ("DOCKER_CONFIG", ".docker"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("HF_HOME", ".cache/huggingface"),
];

/// If the path made of `names` is one of `stores` or inside one, how many names that store has.
pub fn depth<'a>(stores: &[&str], names: impl Iterator<Item = &'a OsStr>) -> Option<usize> {
    let names = folded(names);
    let store = stores.iter().find(|store| begins_with(&names, store.split('/')))?;
    Some(store.split('/').count())
}

/// The store that a scope such as `~/.ssh/config` is, or is inside.
pub(super) fn enclosing(scope: &Path) -> Option<&Path> {
    let inner = scope.strip_prefix("~").ok()?;
    let mut in_agent_folders = PROFILES.iter().filter_map(|profile| {
        let start = depth(&[profile.folder], inner.iter())?;
        Some(start + depth(profile.conversations, inner.iter().skip(start))?)
    });
    let depth = depth(IN_HOME, inner.iter()).or_else(|| in_agent_folders.next())?;
    scope.ancestors().nth(inner.iter().count() - depth)
}
