//! Files and folders. Each operation runs on a thread that may block, which an extension without the
//! capability never gets.

use std::time::Duration;

use carrel_contract::capability::Capability;
use carrel_contract::limits::Limit;
use carrel_contract::refusal::Refusal;
use carrel_runtime::wit::files::{
    DirectoryEntry, FileKind, Metadata, OpenOptions, Status, Times, WriteMode,
};
use carrel_system::files::Access::{self, Add, Look, Read};
use carrel_system::{System, files, unblock};
use tokio::sync::Semaphore;

use crate::session::{self, Interface, UsesLog, UsesMachine};

pub(super) struct Files;

impl UsesLog for Files {}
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
    link_for_wasi(&mut interface);
    link_descriptors(&mut interface)
}

fn link_for_wasi(interface: &mut Interface<'_, Files>) {
    interface.for_wasi("append-open", any_files(), |permit, (id, data): (_, Vec<u8>)| {
        on_disk(permit, move |system| system.append_open(id, &data))
    });
    // Dropping a resource cannot wait for a thread, and the next call must find the file closed.
    let status = Needs::capability(Capability::SessionStatus).before_start();
    interface.for_wasi(
        "release",
        status,
        |permit, (id,)| async move { permit.system().close_file(id) },
    );
}

fn link_reads(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    let needs = on_path(|(path, _, _): &(String, _, _)| (path, Read, true));
    interface.blocking("read", needs, |permit, (path, offset, length)| {
        read(permit, move |system| system.read(&path, offset, length))
    })?;
    let looks = || on_path(|(path, follow): &(String, bool)| (path, Look, *follow));
    interface.blocking("stat", looks(), |permit, (path, follow)| {
        read(permit, move |system| system.stat(&path, follow).map(to_metadata))
    })?;
    interface.blocking("get-status", looks(), |permit, (path, follow)| {
        read(permit, move |system| system.stat(&path, follow).map(to_status))
    })?;
    let needs = |access, follow| on_path(move |(path,): &(String,)| (path, access, follow));
    interface.blocking("read-directory", needs(Read, true), |permit, (path,)| {
        read(permit, move |system| read_directory(system, &path))
    })?;
    interface.blocking("real-path", needs(Look, true), |permit, (path,)| {
        read(permit, move |system| system.real_path(&path))
    })?;
    interface.blocking("read-link", needs(Read, false), |permit, (path,)| {
        read(permit, move |system| system.read_link(&path))
    })
}

fn link_changes(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    interface.blocking("write", Needs::machine(check_write), |permit, (path, data, mode)| {
        on_disk(permit, move |system| system.write(&path, &data, to_write_mode(mode)))
    })?;
    interface.blocking("truncate", writes(), |permit, (path, length)| {
        on_disk(permit, move |system| system.truncate(&path, length))
    })?;
    interface.blocking("set-mode", writes(), |permit, (path, mode)| {
        on_disk(permit, move |system| system.set_mode(&path, mode))
    })?;
    let needs = Needs::machine(|permit, (path, _, _): &(String, _, _)| may_write(permit, path));
    interface.blocking("set-times", needs, |permit, (path, times, follow)| {
        on_disk(permit, move |system| system.set_times(&path, to_times(times), follow))
    })?;
    interface.blocking("create-directory", writes(), |permit, (path, recursive)| {
        on_disk(permit, move |system| system.create_directory(&path, recursive))
    })?;
    let needs = Needs::machine(|permit, (path,): &(String,)| may_write(permit, path));
    interface.blocking("remove-file", needs, |permit, (path,)| {
        on_disk(permit, move |system| system.remove_file(&path))
    })?;
    interface.blocking("remove-directory", writes(), |permit, (path, recursive)| {
        on_disk(permit, move |system| system.remove_directory(&path, recursive))
    })?;
    let needs = Needs::machine(|permit, (from, to): &(String, String)| {
        may_write(permit, from)?;
        may_write(permit, to)
    });
    interface.blocking("rename", needs, |permit, (from, to)| {
        on_disk(permit, move |system| system.rename(&from, &to))
    })
}

fn link_descriptors(interface: &mut Interface<'_, Files>) -> wasmtime::Result<()> {
    interface
        .immediate("get-piece-size", any_files(), |permit, ()| Ok(permit.system().piece_size()))?;
    // Whoever may write in a folder may open it, to sync it.
    let needs = on_path(|(path, options): &(String, OpenOptions)| {
        let access = if to_open_options(*options).changes_anything() { Add } else { Look };
        (path, access, options.follow_links)
    });
    interface.blocking("open", needs, open)?;
    interface.blocking("read-open", any_files(), |permit, (id, offset, length)| {
        on_disk(permit, move |system| system.read_open(id, offset, length))
    })?;
    interface.blocking("write-open", any_files(), |permit, (id, at, data): (_, _, Vec<u8>)| {
        on_disk(permit, move |system| system.write_open(id, at, &data))
    })?;
    interface.blocking("stat-open", any_files(), |permit, (id,)| {
        on_disk(permit, move |system| system.stat_open(id).map(to_status))
    })?;
    interface.blocking("truncate-open", any_files(), |permit, (id, length)| {
        on_disk(permit, move |system| system.truncate_open(id, length))
    })?;
    interface.blocking("set-mode-open", any_files(), |permit, (id, mode)| {
        on_disk(permit, move |system| system.set_mode_open(id, mode))
    })?;
    interface.blocking("set-times-open", any_files(), |permit, (id, times)| {
        on_disk(permit, move |system| system.set_times_open(id, to_times(times)))
    })?;
    interface.blocking("sync", any_files(), |permit, (id, data_only)| {
        on_disk(permit, move |system| system.sync(id, data_only))
    })?;
    interface.blocking("close", any_files(), |permit, (id,)| {
        on_disk(permit, move |system| system.close_file(id))
    })?;
    let needs = Needs::machine(|permit, (path, _, _): &(String, _, _)| may_write(permit, path));
    interface.blocking("begin-write", needs, |permit, (path, mode, permissions)| {
        on_disk(permit, move |system| system.begin_write(&path, to_write_mode(mode), permissions))
    })?;
    interface.blocking("finish-write", any_files(), |permit, (id, flush)| {
        on_disk(permit, move |system| system.finish_write(id, flush))
    })
}

/// `used` finds in the arguments the path, what is done to it, and whether its last link is followed.
fn on_path<Arguments: Send + 'static>(
    used: impl Fn(&Arguments) -> (&String, Access, bool) + Copy + Send + Sync + 'static,
) -> Needs<Arguments> {
    let needs = Needs::machine(move |permit, arguments| {
        let (path, access, _) = used(arguments);
        permit.system().check_access(path, access)
    });
    needs.explained_by(move |permit, arguments, refusal| {
        let (path, access, follow_links) = used(arguments);
        Box::pin(explain(permit.system(), path.clone(), access, follow_links, refusal))
    })
}

/// For a change to the path that comes first.
fn writes<Second: 'static>() -> Needs<(String, Second)> {
    Needs::machine(|permit, (path, _): &(String, Second)| may_write(permit, path))
}

fn any_files<Arguments: 'static>() -> Needs<Arguments> {
    Needs::machine(|permit, _| permit.system().check_any_access())
}

fn may_write(permit: &Permit, path: &str) -> Result<(), Refusal> {
    permit.system().check_access(path, Add)
}

/// The checkpoint would refuse too much data as well, but could not name the file.
fn check_write(
    permit: &Permit,
    (path, data, _): &(String, Vec<u8>, WriteMode),
) -> Result<(), Refusal> {
    may_write(permit, path)?;
    if path.len() + data.len() > permit.limits().count(Limit::ValueSize) {
        return Err(permit.system().too_large(path, "write at once"));
    }
    Ok(())
}

/// Asks the disk about a read that was denied by its spelling.
async fn explain(
    system: System,
    path: String,
    access: Access,
    follow_links: bool,
    refusal: Refusal,
) -> Refusal {
    if access.writes() || !matches!(refusal, Refusal::Denied(_)) {
        return refusal;
    }
    let lookup = async {
        let turn = LOOKUPS.acquire().await;
        let explained = unblock(move || {
            let _turn = turn;
            Ok(system.explain_denial(&path, access, follow_links))
        });
        explained.await.ok().flatten()
    };
    let explained = tokio::time::timeout(LONGEST_LOOKUP, lookup).await;
    explained.ok().flatten().unwrap_or(refusal)
}

async fn open(permit: Permit, (path, options): (String, OpenOptions)) -> Result<u32, Refusal> {
    let options = to_open_options(options);
    let work = move |system: &System| system.open(&path, options);
    if options.changes_anything() { on_disk(permit, work).await } else { read(permit, work).await }
}

async fn read<T: Send + 'static>(
    permit: Permit,
    work: impl Fn(&System) -> Result<T, Refusal> + Send + Sync + 'static,
) -> Result<T, Refusal> {
    let system = permit.system().with_session_file(permit.session_file());
    let result = system.on_thread(work).await;
    for file in permit.system().take_redactions() {
        let message = format!(
            "it read {file} with the secrets replaced; to let it use one, write `${{NAME}}` there \
             and grant `env=NAME`"
        );
        permit.report_ignored("settings", &message);
    }
    result
}

async fn on_disk<T: Send + 'static>(
    permit: Permit,
    work: impl Fn(&System) -> Result<T, Refusal> + Send + Sync + 'static,
) -> Result<T, Refusal> {
    permit.system().on_thread(work).await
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

fn to_times(Times { accessed_ms, modified_ms }: Times) -> files::Times {
    files::Times { accessed_ms, modified_ms }
}

fn to_write_mode(mode: WriteMode) -> files::WriteMode {
    match mode {
        WriteMode::Replace => files::WriteMode::Replace,
        WriteMode::Append => files::WriteMode::Append,
        WriteMode::CreateNew => files::WriteMode::CreateNew,
        WriteMode::At(offset) => files::WriteMode::At(offset),
    }
}
