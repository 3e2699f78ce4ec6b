//! From a WASI folder and a path within it to the path that the imports take.
//!
//! A guest gets one folder, `/`. C libraries start with that as their working folder and do not ask for
//! another, so `notes.txt` arrives as `/notes.txt`. Until a guest has asked for the working folder, `/`
//! therefore stands for it, except for paths that can only be meant as the machine's.

use std::path::Path;

use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::host::Host;
use super::packed::Packed;
use crate::wit::types::Error;

/// Names at the top of the machine that projects rarely have.
const MACHINE_FOLDERS: &[&str] = &[
    ".carrel",
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "dev",
    "etc",
    "home",
    "mnt",
    "nix",
    "opt",
    "private",
    "proc",
    "root",
    "sys",
    "tmp",
    "usr",
    "var",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// The folder that the guest starts with.
    Root,
    /// An absolute path, which has not been judged yet.
    Machine(String),
    /// A key of the [`Packed`] files.
    Packed(String),
}

impl Place {
    /// WASI lets no path leave the folder that it starts from. The grants decide for `/`.
    pub(super) fn check(&self, path: &str) -> Result<(), ErrorCode> {
        let leaves = *self != Place::Root && simplified(path).is_none();
        match path {
            "" => Err(ErrorCode::NoEntry),
            _ if path.starts_with('/') || leaves => Err(ErrorCode::NotPermitted),
            _ => Ok(()),
        }
    }

    /// Never gives [`Place::Root`].
    pub(super) async fn join(&self, host: &Host, path: &str) -> Result<Place, Error> {
        let plain = |path: &str| simplified(path).unwrap_or_default();
        Ok(match self {
            Place::Machine(folder) => Place::Machine(within(folder, path)),
            Place::Packed(folder) => Place::Packed(plain(&within(folder, path))),
            Place::Root if Packed(&host.definition().root_files).covers(&plain(path)) => {
                Place::Packed(plain(path))
            }
            Place::Root if host.notes().knows_folder() => Place::Machine(within("/", path)),
            Place::Root => {
                let folders: Vec<String> = host.call("wasi.get-folders", ()).await?;
                Place::Machine(without_working_folder(&folders, path))
            }
        })
    }
}

/// Whether `path` can only name a folder.
pub(super) fn names_a_folder(path: &str) -> bool {
    path.ends_with('/') || path.ends_with("/.")
}

/// `folders` are the working folder and others that the guest can learn the paths of.
fn without_working_folder(folders: &[String], path: &str) -> String {
    let absolute = within("/", path);
    let is_known = |folder: &String| folder != "/" && Path::new(&absolute).starts_with(folder);
    let top = path.split('/').next().unwrap_or_default();
    match folders.first() {
        Some(cwd) if !MACHINE_FOLDERS.contains(&top) && !folders.iter().any(is_known) => {
            within(cwd, path)
        }
        _ => absolute,
    }
}

fn within(folder: &str, path: &str) -> String {
    match path {
        "." => folder.to_owned(),
        _ => format!("{}/{path}", folder.trim_end_matches('/')),
    }
}

/// `path` without `.` and `..`, unless it leads above its start.
fn simplified(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}
