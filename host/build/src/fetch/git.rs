//! A package in a Git repository. Git does the work, so the user's keys and proxy apply.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Package, npm};
use crate::tools;

const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// An `@` before the path belongs to a user's name.
pub(super) fn split(text: &str) -> Result<(&str, &str)> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
    let path = text.len() - rest.len() + rest.find('/').or(rest.find(':')).unwrap_or(rest.len());
    let (url, reference) = text.split_at(text[path..].find('@').map_or(text.len(), |at| path + at));
    ensure!(
        SCHEMES.contains(&scheme)
            && path < url.len()
            && !url.starts_with('-')
            && !url.contains("::")
            && reference != "@"
            && !reference.starts_with("@-"),
        "write a repository and perhaps a branch, tag or commit, as in git:github.com/user/name@v1"
    );
    Ok((url, reference))
}

pub(super) fn fetch(url: &str, reference: Option<&str>, folder: &Path) -> Result<Package> {
    let is_complete = url.contains("://") || url.contains('@') || url.starts_with('/');
    let url = if is_complete { url.to_owned() } else { format!("https://{url}") };
    let name = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next();
    let checkout = folder.join(name.filter(|name| !name.starts_with('.')).unwrap_or("package"));
    let clone = ["clone", "--no-checkout", "--template=", "--origin=origin", "--", &url];
    tools::run(git(folder).args(clone).arg(&checkout), INSTALL_GIT)
        .context("the repository was not found, or cannot be read")?;

    let reference = reference.unwrap_or("HEAD");
    let commit =
        [reference.to_owned(), format!("origin/{reference}")].into_iter().find_map(|name| {
            let arguments = ["rev-parse", "--verify", &format!("{name}^{{commit}}")];
            Some(
                tools::run(git(&checkout).args(arguments), INSTALL_GIT)
                    .ok()?
                    .stdout
                    .trim()
                    .to_owned(),
            )
        });
    let commit = commit
        .with_context(|| format!("the branch, tag or commit `{reference}` was not found in it"))?;
    tools::run(git(&checkout).args(["checkout", "--detach", &commit]), INSTALL_GIT)?;
    fs::remove_dir_all(checkout.join(".git"))?;
    npm::complete(&checkout, commit)
}

const INSTALL_GIT: &str = "install Git";

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    // A link could lead npm, or whoever reads its package.json, to the user's own files.
    git.args(["-c", "core.symlinks=false"]).env("GIT_LFS_SKIP_SMUDGE", "1");
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}
