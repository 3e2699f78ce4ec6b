//! What earlier builds of a source read, by which the cache knows when one still stands.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cache;

const FORMAT: u32 = 1;
/// Enough to undo a few edits, or to alternate between two folders of one name, without a build.
const BUILDS_KEPT: usize = 8;

/// One thing that a build depends on. Its path starts at the package's folder.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Dependency {
    File { path: PathBuf, sha256: String },
    Folder { path: PathBuf, names: Vec<String> },
    Exists { path: PathBuf, exists: bool },
}

impl Dependency {
    fn is_unchanged(&self, root: &Path) -> bool {
        match self {
            Dependency::File { path, sha256 } => {
                let path = root.join(path);
                let matches =
                    |content: Vec<u8>| format!("{:x}", Sha256::digest(content)) == *sha256;
                // Reading a pipe would never end.
                path.is_file() && fs::read(path).is_ok_and(matches)
            }
            Dependency::Folder { path, names: listed } => {
                names(&root.join(path)).is_some_and(|names| {
                    names.len() == listed.len()
                        && listed.iter().all(|name| names.binary_search(name).is_ok())
                })
            }
            Dependency::Exists { path, exists } => root.join(path).exists() == *exists,
        }
    }
}

/// The sorted names in a folder that may be the author's source, by the builder's own rule.
pub(super) fn names(folder: &Path) -> Option<Vec<String>> {
    let mut names: Vec<String> = (fs::read_dir(folder).ok()?)
        .filter_map(|entry| Some(entry.ok()?.file_name().to_string_lossy().into_owned()))
        .filter(|name| !name.starts_with('.') && name != "node_modules")
        .filter(|name| !name.ends_with('~'))
        .filter(|name| !name.ends_with(".wasm") || is_module(&folder.join(name)))
        .collect();
    names.sort();
    Some(names)
}

/// A component, such as a build of the extension itself, is none.
fn is_module(path: &Path) -> bool {
    let mut start = [0; 8];
    path.symlink_metadata().is_ok_and(|found| found.is_file())
        && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"\0asm\x01\0\0\0"
}

#[derive(Serialize, Deserialize)]
pub(super) struct Build {
    /// How many folders above the source the package's folder is.
    pub(super) levels_up: usize,
    pub(super) inputs: Vec<Dependency>,
    pub(super) warnings: Vec<String>,
}

impl Build {
    /// Names its component in the cache. A build that was damaged in its record names none.
    pub(super) fn key(&self, record: &Path) -> String {
        let name = record.file_name().unwrap_or_default().as_encoded_bytes();
        cache::key([name, &serde_json::to_vec(self).unwrap_or_default()])
    }

    fn is_current(&self, source: &Path) -> bool {
        let root = source.ancestors().nth(self.levels_up);
        root.is_some_and(|root| self.inputs.iter().all(|input| input.is_unchanged(root)))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    format: u32,
    /// Newest first.
    builds: Vec<Build>,
}

impl Record {
    /// One that is missing, damaged or of another format only costs a build.
    pub(super) fn read(path: &Path) -> Record {
        let stored = fs::read(path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let usable = stored.filter(|record: &Record| record.format == FORMAT);
        usable.unwrap_or(Record { format: FORMAT, builds: Vec::new() })
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        cache::replace(path, &serde_json::to_vec(self)?)
    }

    /// The build whose inputs are all as they are now.
    pub(super) fn current(&self, source: &Path) -> Option<&Build> {
        self.builds.iter().find(|build| build.is_current(source))
    }

    pub(super) fn add(&mut self, build: Build) {
        self.builds.retain(|earlier| earlier.inputs != build.inputs);
        self.builds.insert(0, build);
        self.builds.truncate(BUILDS_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_stands_until_something_that_it_read_changes() {
        let changes: [(&str, bool); 5] = [
            ("out.wasm", true),
            (".index.ts.swp", true),
            ("index.ts", false),
            ("prompt.md", false),
            ("node_modules/ms/package.json", false),
        ];
        for (changed, stands) in changes {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("index.ts"), "before").unwrap();
            let sha256 = format!("{:x}", Sha256::digest("before"));
            let inputs = vec![
                Dependency::File { path: "index.ts".into(), sha256 },
                Dependency::Folder { path: ".".into(), names: vec!["index.ts".into()] },
                Dependency::Exists { path: "node_modules/ms/package.json".into(), exists: false },
            ];
            let build = Build { levels_up: 0, inputs, warnings: Vec::new() };
            assert!(build.is_current(folder.path()));

            crate::bundle::write_if_changed(&folder.path().join(changed), b"after").unwrap();
            assert_eq!(build.is_current(folder.path()), stands, "{changed}");
        }
    }
}
