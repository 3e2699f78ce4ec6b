//! Files and folders. Each operation runs on a thread that may block, which an extension without the
//! capability never gets.

use std::time::Duration;

use carrel_contract::capability::{Capability, Grant, printable};
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::files::{
    DirectoryEntry, FileKind, Metadata, OpenOptions, Status, WriteMode,
};
use carrel_system::files::{Access, Descriptor};
use carrel_system::{System, files, unblock};
use tokio::sync::Semaphore;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Files;

impl UsesMachine for Files {}

type Permit = session::Permit<Files>;
type Needs<Arguments> = session::Needs<Files, Arguments>;

/// A guard that was denied a file which does not exist can still decide, and only the disk knows
/// that. All extensions that may read nothing share this many threads for asking it.
static LOOKUPS: Semaphore = Semaphore::const_new(2);

/// After this long the disk is stuck, and the file is taken to exist.
const LONGEST_LOOKUP: Duration = Duration::from_secs(5);

pub(super) fn link(mut interface: Interface<'_, Files>) -> wasmtime::Result<()> {
    link_reads(&mut interface)?;
    link_changes(&mut interface)?;
    link_descriptors(&mut interface)
}

fn link_reads(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    interface.blocking("read", Needs::system(), |permit, given: (String, u64, Option<u64>)| {
        let (path, offset, length) = given;
        read(permit, path, Access::Read, true, move |system, path| {
            system.read(path, offset, length)
        })
    })?;
    interface.blocking("stat", Needs::system(), |permit, (path, follow): (String, bool)| {
        read(permit, path, Access::Look, follow, move |system, path| {
            system.stat(path, follow).map(to_metadata)
        })
    })?;
    interface.blocking(
        "get-status",
        Needs::system(),
        |permit, (path, follow): (String, bool)| {
            read(permit, path, Access::Look, follow, move |system, path| {
                system.stat(path, follow).map(to_status)
            })
        },
    )?;
    interface.blocking("read-directory", Needs::system(), |permit, (path,): (String,)| {
        read(permit, path, Access::Read, true, read_directory)
    })?;
    interface.blocking("real-path", Needs::system(), |permit, (path,): (String,)| {
        read(permit, path, Access::Look, true, System::real_path)
    })?;
    interface.blocking("read-link", Needs::system(), |permit, (path,): (String,)| {
        read(permit, path, Access::Read, false, System::read_link)
    })
}

fn link_changes(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    let needs = Needs::scoped(check_write).before_start();
    interface.blocking("write", needs, |permit, (path, data, mode)| {
        on_disk(permit, move |system| system.write(&path, &data, to_write_mode(mode)))
    })?;
    interface.blocking("truncate", writes(), |permit, (path, length): (String, u64)| {
        on_disk(permit, move |system| system.truncate(&path, length))
    })?;
    interface.blocking("set-mode", writes(), |permit, (path, mode): (String, u32)| {
        on_disk(permit, move |system| system.set_mode(&path, mode))
    })?;
    interface.blocking(
        "create-directory",
        writes(),
        |permit, (path, recursive): (String, bool)| {
            on_disk(permit, move |system| system.create_directory(&path, recursive))
        },
    )?;
    let needs = Needs::scoped(|permit, (path,): &(String,)| may_write(permit, path)).before_start();
    interface.blocking("remove-file", needs, |permit, (path,)| {
        on_disk(permit, move |system| system.remove_file(&path))
    })?;
    interface.blocking(
        "remove-directory",
        writes(),
        |permit, (path, recursive): (String, bool)| {
            on_disk(permit, move |system| system.remove_directory(&path, recursive))
        },
    )?;
    let needs = Needs::scoped(|permit, (from, to): &(String, String)| {
        may_write(permit, from)?;
        may_write(permit, to)
    });
    interface.blocking("rename", needs.before_start(), |permit, (from, to)| {
        on_disk(permit, move |system| system.rename(&from, &to))
    })
}

fn link_descriptors(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    interface
        .immediate("get-piece-size", any_files(), |permit, ()| Ok(permit.system().piece_size()))?;
    interface.blocking("open", Needs::system(), open)?;
    interface.blocking("read-open", any_files(), |permit, given: (u32, Option<u64>, u64)| {
        let (id, offset, length) = given;
        with_open(permit, id, move |system, file| system.read_open(file, offset, length))
    })?;
    interface.blocking(
        "write-open",
        any_files(),
        |permit, given: (u32, Option<u64>, Vec<u8>)| {
            let (id, offset, data) = given;
            with_open(permit, id, move |system, file| system.write_open(file, offset, &data))
        },
    )?;
    interface.blocking("stat-open", any_files(), |permit, (id,): (u32,)| {
        with_open(permit, id, |system, file| system.stat_open(file).map(to_status))
    })?;
    interface.blocking("truncate-open", any_files(), |permit, (id, length): (u32, u64)| {
        with_open(permit, id, move |system, file| system.truncate_open(file, length))
    })?;
    interface.blocking("set-mode-open", any_files(), |permit, (id, mode): (u32, u32)| {
        with_open(permit, id, move |system, file| system.set_mode_open(file, mode))
    })?;
    interface.blocking("sync", any_files(), |permit, (id, data_only): (u32, bool)| {
        with_open(permit, id, move |system, file| system.sync(file, data_only))
    })?;
    interface.blocking("close", any_files(), |permit, (id,): (u32,)| async move {
        let file = permit.system().take_descriptor(id)?;
        unblock(move || {
            drop(file);
            Ok(())
        })
        .await
    })?;
    let needs =
        Needs::scoped(|permit, (path, _, _): &(String, WriteMode, u32)| may_write(permit, path));
    interface.blocking(
        "begin-write",
        needs.before_start(),
        |permit, (path, mode, permissions)| {
            on_disk(permit, move |system| {
                system.begin_write(&path, to_write_mode(mode), permissions)
            })
        },
    )?;
    interface.blocking("finish-write", any_files(), |permit, (id, flush): (u32, bool)| async move {
        let file = permit.system().take_descriptor(id)?;
        on_disk(permit, move |system| system.finish_write(&file, flush)).await
    })
}

/// For a change to the path that comes first.
fn writes<Second>() -> Needs<(String, Second)> {
    Needs::scoped(|permit, (path, _): &(String, Second)| may_write(permit, path)).before_start()
}

fn any_files<Arguments>() -> Needs<Arguments> {
    Needs::scoped(|permit, _| permit.system().check_any_access().map(|()| None)).before_start()
}

/// The body judges the path itself, and names the grant that it uses.
fn may_write(permit: &Permit, path: &str) -> Result<Option<Grant>, Refusal> {
    permit.system().check_access(path, Access::Write).map(|()| None)
}

/// The checkpoint would refuse too much data as well, but could not name the file.
fn check_write(
    permit: &Permit,
    (path, data, _): &(String, Vec<u8>, WriteMode),
) -> Result<Option<Grant>, Refusal> {
    may_write(permit, path)?;
    if path.len() + data.len() > permit.limits().count(Limit::ValueSize) {
        let what = format!("`{}` is too large to write at once", printable(path));
        return Err(Refusal::limit(permit.limits(), Limit::ValueSize, what));
    }
    Ok(None)
}

async fn open(permit: Permit, (path, options): (String, OpenOptions)) -> Result<u32, Refusal> {
    let options = to_open_options(options);
    let work = move |system: &System, path: &str| system.open(path, options);
    if options.changes_anything() {
        may_write(&permit, &path)?;
        return on_disk(permit, move |system| work(system, &path)).await;
    }
    // Whoever may write in a folder may open it, to sync it.
    let access =
        if permit.permissions().has(Capability::FsWrite) { Access::Look } else { Access::Read };
    read(permit, path, access, options.follow_links, work).await
}

async fn read<T: Send + 'static>(
    permit: Permit,
    path: String,
    access: Access,
    follow_links: bool,
    work: impl FnOnce(&System, &str) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let system = permit.system();
    match system.check_access(&path, access) {
        Ok(()) => {
            let system = system.with_session_file(permit.session_file());
            unblock(move || work(&system, &path)).await
        }
        Err(Refusal::Denied(denial)) => {
            let lookup = async {
                let turn = LOOKUPS.acquire().await;
                let explained = unblock(move || {
                    let _turn = turn;
                    Ok(system.explain_denial(&path, access, follow_links))
                });
                explained.await.ok().flatten()
            };
            let explained = tokio::time::timeout(LONGEST_LOOKUP, lookup).await;
            Err(explained.ok().flatten().unwrap_or(denial).into())
        }
        Err(refusal) => Err(refusal),
    }
}

async fn with_open<T: Send + 'static>(
    permit: Permit,
    id: u32,
    work: impl FnOnce(&System, &Descriptor) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let file = permit.system().descriptor(id)?;
    on_disk(permit, move |system| work(system, &file)).await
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
    Ok(entries.map(|(name, kind)| DirectoryEntry { name, kind: to_file_kind(kind) }).collect())
}

fn to_file_kind(kind: files::FileKind) -> FileKind {
    match kind {
        files::FileKind::File => FileKind::File,
        files::FileKind::Directory => FileKind::Directory,
        files::FileKind::Symlink => FileKind::Symlink,
        files::FileKind::Other => FileKind::Other,
    }
}

fn to_metadata(metadata: files::Metadata) -> Metadata {
    let files::Metadata { kind, size, mode, modified_ms, accessed_ms, created_ms, .. } = metadata;
    Metadata { kind: to_file_kind(kind), size, mode, modified_ms, accessed_ms, created_ms }
}

fn to_status(metadata: files::Metadata) -> Status {
    let files::Metadata { changed_ms, format, device, inode, links, user, group, .. } = metadata;
    Status {
        metadata: to_metadata(metadata),
        changed_ms,
        format,
        device,
        inode,
        links,
        user,
        group,
    }
}

fn to_open_options(options: OpenOptions) -> files::OpenOptions {
    files::OpenOptions {
        read: options.read,
        write: options.write,
        append: options.append,
        create: options.create,
        exclusive: options.exclusive,
        truncate: options.truncate,
        follow_links: options.follow_links,
        permissions: options.permissions,
    }
}

fn to_write_mode(mode: WriteMode) -> files::WriteMode {
    match mode {
        WriteMode::Replace => files::WriteMode::Replace,
        WriteMode::Append => files::WriteMode::Append,
        WriteMode::CreateNew => files::WriteMode::CreateNew,
        WriteMode::At(offset) => files::WriteMode::At(offset),
    }
}
