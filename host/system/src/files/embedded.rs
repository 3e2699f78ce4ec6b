//! The files built into an extension, as a read-only tree.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound;

use bytes::Bytes;
use rustix::io::Errno;

use super::{FileKind, Metadata};

type Files = BTreeMap<String, Bytes>;

pub(super) fn content<'a>(files: &'a Files, key: &str) -> Result<&'a Bytes, Errno> {
    files.get(key).ok_or_else(|| if is_folder(files, key) { Errno::ISDIR } else { Errno::NOENT })
}

pub(super) fn metadata(files: &Files, key: &str) -> Result<Metadata, Errno> {
    let (kind, size, mode) = match content(files, key) {
        Ok(content) => (FileKind::File, content.len() as u64, 0o444),
        Err(Errno::ISDIR) => (FileKind::Directory, 0, 0o555),
        Err(errno) => return Err(errno),
    };
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    // Few enough bits for JavaScript to keep them all.
    let inode = hasher.finish() >> 16;
    Ok(Metadata { kind, size, mode, inode, links: 1, ..Metadata::default() })
}

pub(super) fn entries(files: &Files, key: &str) -> Result<Vec<(String, FileKind)>, Errno> {
    if metadata(files, key)?.kind != FileKind::Directory {
        return Err(Errno::NOTDIR);
    }
    let entries = below(files, key).map(|inner| match inner.split_once('/') {
        Some((folder, _)) => (folder.to_owned(), FileKind::Directory),
        None => (inner.to_owned(), FileKind::File),
    });
    Ok(entries.collect::<BTreeMap<_, _>>().into_iter().collect())
}

fn is_folder(files: &Files, key: &str) -> bool {
    key.is_empty() || below(files, key).next().is_some()
}

fn below<'a>(files: &'a Files, folder: &str) -> impl Iterator<Item = &'a str> {
    let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let keys = files.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
    keys.map_while(move |(key, _)| key.strip_prefix(&prefix))
}
