//! What a WASI descriptor stands for, and the imports that act on it.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};

use super::host::{Host, Owned};
use super::packed::{Found, Packed};
use super::paths::Place;
use super::status::made_up;
use crate::wit::files::{DirectoryEntry, FileKind, OpenOptions, Status};
use crate::wit::types::Error;

/// WASI has no modes. The user's umask applies.
const NEW_FILE_MODE: u32 = 0o666;

#[derive(Clone)]
pub(super) enum Node {
    /// Each use of a folder is judged anew, by its path.
    Folder(Place),
    File(Arc<Owned>),
    PackedFile(Place, Bytes),
}

impl Node {
    pub(super) async fn open(
        host: &Host,
        place: Place,
        follow_links: bool,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Node> {
        let write = flags.contains(DescriptorFlags::WRITE);
        let changes = write || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        if how.contains(OpenFlags::DIRECTORY) {
            return match status(host, &place, follow_links).await?.metadata.kind {
                FileKind::Directory if changes => Err(ErrorCode::IsDirectory.into()),
                FileKind::Directory => Ok(Node::Folder(place)),
                _ => Err(ErrorCode::NotDirectory.into()),
            };
        }
        if let (Place::Packed(path), false) = (&place, changes) {
            return Ok(match packed(host).find(path).ok_or(ErrorCode::NoEntry)? {
                Found::File(content) => Node::PackedFile(place, content),
                Found::Folder => Node::Folder(place),
            });
        }
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ),
            write,
            append: false,
            create: how.contains(OpenFlags::CREATE),
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
            follow_links,
            permissions: NEW_FILE_MODE,
        };
        let id = host.call("files.open", (on_machine(&place)?, options)).await?;
        let file = Node::File(host.own(id, "files.release"));
        let is_folder = !changes && file.status(host).await?.metadata.kind == FileKind::Directory;
        Ok(if is_folder { Node::Folder(place) } else { file })
    }

    pub(super) async fn status(&self, host: &Host) -> FsResult<Status> {
        match self {
            Node::File(file) => Ok(host.call("files.stat-open", (file.id,)).await?),
            Node::Folder(place) | Node::PackedFile(place, _) => {
                status(host, &place.join(host, ".").await?, true).await
            }
        }
    }

    /// Gives nothing at the end.
    pub(super) fn read(
        &self,
        offset: u64,
        size: usize,
    ) -> BoxFuture<'static, Result<Vec<u8>, Error>> {
        let rest = match self {
            Node::File(file) => {
                return file.host.call("files.read-open", (file.id, Some(offset), size as u64));
            }
            Node::PackedFile(_, content) => {
                usize::try_from(offset).ok().and_then(|offset| content.get(offset..))
            }
            Node::Folder(_) => None,
        };
        let rest = rest.unwrap_or_default();
        Box::pin(std::future::ready(Ok(rest[..size.min(rest.len())].to_vec())))
    }

    pub(super) async fn list(&self, host: &Host) -> FsResult<Vec<DirectoryEntry>> {
        let Node::Folder(place) = self else { return Err(ErrorCode::NotDirectory.into()) };
        match place.join(host, ".").await? {
            Place::Packed(path) => Ok(packed(host).list(&path)),
            place => Ok(host.call("files.read-directory", (on_machine(&place)?,)).await?),
        }
    }

    pub(super) async fn sync(&self, host: &Host, data_only: bool) -> FsResult<()> {
        let file = match self {
            Node::File(file) => Arc::clone(file),
            Node::PackedFile(..) | Node::Folder(Place::Packed(_)) => return Ok(()),
            Node::Folder(place) => {
                let path = on_machine(&place.join(host, ".").await?)?;
                let options = OpenOptions {
                    read: true,
                    write: false,
                    append: false,
                    create: false,
                    exclusive: false,
                    truncate: false,
                    follow_links: true,
                    permissions: 0,
                };
                host.own(host.call("files.open", (path, options)).await?, "files.release")
            }
        };
        Ok(host.call("files.sync", (file.id, data_only)).await?)
    }
}

pub(super) async fn status(host: &Host, place: &Place, follow_links: bool) -> FsResult<Status> {
    let Place::Packed(path) = place else {
        return Ok(host.call("files.get-status", (on_machine(place)?, follow_links)).await?);
    };
    Ok(match packed(host).find(path).ok_or(ErrorCode::NoEntry)? {
        Found::File(content) => made_up(place, FileKind::File, content.len()),
        Found::Folder => made_up(place, FileKind::Directory, 0),
    })
}

/// The path for an import. Only those that change something get this far with a packed file.
pub(super) fn on_machine(place: &Place) -> FsResult<String> {
    match place {
        Place::Machine(path) => Ok(path.clone()),
        Place::Root | Place::Packed(_) => Err(ErrorCode::ReadOnly.into()),
    }
}

fn packed(host: &Host) -> Packed<'_> {
    Packed(&host.definition().root_files)
}
