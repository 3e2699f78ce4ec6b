//! Files and folders. Each operation runs on a thread that may block.

use crate::checkpoint::wit::files::{DirectoryEntry, FileKind, Metadata, WriteMode};
use crate::checkpoint::{Interface, Needs, Permit};
use crate::refusal::Refusal;
use crate::system::{System, files, unblock};

pub(super) fn link(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    interface.blocking("read", Needs::system(), |permit, given: (String, u64, Option<u64>)| {
        let (path, offset, length) = given;
        on_disk(permit, move |system| system.read(&path, offset, length))
    })?;
    interface.blocking("stat", Needs::system(), |permit, (path, follow): (String, bool)| {
        on_disk(permit, move |system| system.stat(&path, follow).map(Metadata::from))
    })?;
    interface.blocking("read-directory", Needs::system(), |permit, (path,): (String,)| {
        on_disk(permit, move |system| read_directory(system, &path))
    })?;
    interface.blocking("real-path", Needs::system(), |permit, (path,): (String,)| {
        on_disk(permit, move |system| system.real_path(&path))
    })?;
    interface.blocking("read-link", Needs::system(), |permit, (path,): (String,)| {
        on_disk(permit, move |system| system.read_link(&path))
    })?;
    link_changes(interface)
}

fn link_changes(mut interface: Interface<'_>) -> wasmtime::Result<()> {
    interface.blocking(
        "write",
        Needs::system(),
        |permit, given: (String, Vec<u8>, WriteMode)| {
            let (path, data, mode) = given;
            on_disk(permit, move |system| system.write(&path, &data, mode.into()))
        },
    )?;
    interface.blocking("truncate", Needs::system(), |permit, (path, length): (String, u64)| {
        on_disk(permit, move |system| system.truncate(&path, length))
    })?;
    interface.blocking("set-mode", Needs::system(), |permit, (path, mode): (String, u32)| {
        on_disk(permit, move |system| system.set_mode(&path, mode))
    })?;
    interface.blocking("create-directory", Needs::system(), |permit, given: (String, bool)| {
        let (path, recursive) = given;
        on_disk(permit, move |system| system.create_directory(&path, recursive))
    })?;
    interface.blocking("remove-file", Needs::system(), |permit, (path,): (String,)| {
        on_disk(permit, move |system| system.remove_file(&path))
    })?;
    interface.blocking("remove-directory", Needs::system(), |permit, given: (String, bool)| {
        let (path, recursive) = given;
        on_disk(permit, move |system| system.remove_directory(&path, recursive))
    })?;
    interface.blocking("rename", Needs::system(), |permit, (from, to): (String, String)| {
        on_disk(permit, move |system| system.rename(&from, &to))
    })
}

async fn on_disk<T: Send + 'static>(
    permit: Permit,
    work: impl FnOnce(&System) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let system = permit.system();
    unblock(move || work(&system)).await
}

fn read_directory(system: &System, path: &str) -> Result<Vec<DirectoryEntry>, Refusal> {
    let entries = system.read_directory(path)?.into_iter();
    Ok(entries.map(|(name, kind)| DirectoryEntry { name, kind: kind.into() }).collect())
}

impl From<files::FileKind> for FileKind {
    fn from(kind: files::FileKind) -> FileKind {
        match kind {
            files::FileKind::File => FileKind::File,
            files::FileKind::Directory => FileKind::Directory,
            files::FileKind::Symlink => FileKind::Symlink,
            files::FileKind::Other => FileKind::Other,
        }
    }
}

impl From<files::Metadata> for Metadata {
    fn from(metadata: files::Metadata) -> Metadata {
        let files::Metadata { kind, size, mode, modified_ms, accessed_ms, created_ms } = metadata;
        Metadata { kind: kind.into(), size, mode, modified_ms, accessed_ms, created_ms }
    }
}

impl From<WriteMode> for files::WriteMode {
    fn from(mode: WriteMode) -> files::WriteMode {
        match mode {
            WriteMode::Replace => files::WriteMode::Replace,
            WriteMode::Append => files::WriteMode::Append,
            WriteMode::CreateNew => files::WriteMode::CreateNew,
            WriteMode::At(offset) => files::WriteMode::At(offset),
        }
    }
}
