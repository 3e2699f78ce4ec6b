//! `wasi:filesystem`.

use std::sync::Arc;

use carrel_contract::refusal::Refusal;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::host::{Erased, Owned};
use super::node::{Node, on_machine, status};
use super::paths::{Place, names_a_folder};
use super::status::{error_code, made_up, to_hash, to_stat, to_times, to_type};
use super::{Wasi, streams};
use crate::wit::files::{DirectoryEntry, FileKind, Status};
use crate::wit::types::Error;

type Handle = Resource<types::Descriptor>;

struct Descriptor {
    node: Node,
    flags: DescriptorFlags,
}

struct Listing {
    entries: std::vec::IntoIter<DirectoryEntry>,
    _lease: Erased,
}

impl Wasi {
    fn node(&mut self, handle: &Handle) -> FsResult<Node> {
        Ok(self.entry::<Descriptor>(handle)?.node.clone())
    }

    fn readable(&mut self, handle: &Handle) -> FsResult<Node> {
        match self.entry(handle)? {
            Descriptor { node: Node::Folder(_), .. } => Err(ErrorCode::IsDirectory.into()),
            Descriptor { node, flags } if flags.contains(DescriptorFlags::READ) => Ok(node.clone()),
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    fn writable(&mut self, handle: &Handle) -> FsResult<Arc<Owned>> {
        match self.entry(handle)? {
            Descriptor { node: Node::File(file), flags }
                if flags.contains(DescriptorFlags::WRITE) =>
            {
                Ok(Arc::clone(file))
            }
            _ => Err(ErrorCode::BadDescriptor.into()),
        }
    }

    async fn place(&mut self, folder: &Handle, path: &str) -> FsResult<Place> {
        let Node::Folder(folder) = self.node(folder)? else {
            return Err(ErrorCode::NotDirectory.into());
        };
        folder.check(path)?;
        Ok(folder.join(&self.host, path).await?)
    }

    async fn status_at(&mut self, folder: &Handle, how: PathFlags, path: &str) -> FsResult<Status> {
        let place = self.place(folder, path).await?;
        let follow_links = how.contains(PathFlags::SYMLINK_FOLLOW) || names_a_folder(path);
        let found = status(&self.host, &place, follow_links).await?;
        if names_a_folder(path) && found.metadata.kind != FileKind::Directory {
            return Err(ErrorCode::NotDirectory.into());
        }
        Ok(found)
    }

    /// The path of something that is to be changed.
    async fn target(&mut self, folder: &Handle, path: &str) -> FsResult<String> {
        if names_a_folder(path) {
            self.status_at(folder, PathFlags::empty(), path).await?;
        }
        on_machine(&self.place(folder, path).await?)
    }

    fn refuse_link(&self, operation: &'static str) -> FsError {
        let refusal = Refusal::Unsupported("an extension cannot make links".to_owned());
        self.host.refuse(operation, refusal).into()
    }
}

impl preopens::Host for Wasi {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        let flags = DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY;
        Ok(vec![(self.add(Descriptor { node: Node::Folder(Place::Root), flags })?, "/".to_owned())])
    }
}

impl types::Host for Wasi {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<Error>().map(error_code))
    }
}

impl types::HostDescriptor for Wasi {
    async fn open_at(
        &mut self,
        folder: Handle,
        path_flags: PathFlags,
        path: String,
        mut how: OpenFlags,
        mut flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let place = self.place(&folder, &path).await?;
        if names_a_folder(&path) {
            how |= OpenFlags::DIRECTORY;
        }
        let follow_links = path_flags.contains(PathFlags::SYMLINK_FOLLOW);
        let node = Node::open(&self.host, place, follow_links, how, flags).await?;
        if let Node::Folder(_) = node {
            flags |= DescriptorFlags::MUTATE_DIRECTORY;
        }
        Ok(self.add(Descriptor { node, flags })?)
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.remove::<Descriptor>(&handle)
    }

    fn read_via_stream(&mut self, file: Handle, start: u64) -> FsResult<Resource<DynInputStream>> {
        let node = self.readable(&file)?;
        let read = move |done, size| node.read(start.saturating_add(done), size);
        Ok(self.table.push(streams::input(self.host.clone(), read))?)
    }

    fn write_via_stream(
        &mut self,
        file: Handle,
        start: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        let file = self.writable(&file)?;
        Ok(self.table.push(streams::output(move |done, data| {
            file.host.call("files.write-open", (file.id, Some(start.saturating_add(done)), data))
        }))?)
    }

    fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        let file = self.writable(&file)?;
        let append = move |_, data| file.host.call("files.append-open", (file.id, data));
        Ok(self.table.push(streams::output(append))?)
    }

    async fn read(&mut self, file: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let size = length.min(streams::LARGEST_READ as u64) as usize;
        let data = self.readable(&file)?.read(offset, size).await?;
        let is_at_end = data.is_empty() && size > 0;
        Ok((data, is_at_end))
    }

    async fn write(&mut self, file: Handle, data: Vec<u8>, offset: u64) -> FsResult<u64> {
        let length = data.len() as u64;
        let file = self.writable(&file)?;
        self.host.call::<()>("files.write-open", (file.id, Some(offset), data)).await?;
        Ok(length)
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        let Node::File(file) = self.node(&file)? else {
            return Err(ErrorCode::BadDescriptor.into());
        };
        Ok(self.host.call("files.truncate-open", (file.id, size)).await?)
    }

    async fn advise(&mut self, file: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        match self.node(&file)? {
            Node::Folder(_) => Err(ErrorCode::BadDescriptor.into()),
            _ => Ok(()),
        }
    }

    async fn sync(&mut self, handle: Handle) -> FsResult<()> {
        self.node(&handle)?.sync(&self.host, false).await
    }

    async fn sync_data(&mut self, handle: Handle) -> FsResult<()> {
        self.node(&handle)?.sync(&self.host, true).await
    }

    async fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(self.entry::<Descriptor>(&handle)?.flags)
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        let is_folder = matches!(self.node(&handle)?, Node::Folder(_));
        Ok(if is_folder { DescriptorType::Directory } else { DescriptorType::RegularFile })
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(to_stat(&self.node(&handle)?.status(&self.host).await?))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(to_hash(&self.node(&handle)?.status(&self.host).await?))
    }

    /// `chdir` looks whether its folder is one. For the working folder that must need no grant, so
    /// it is answered without the disk.
    async fn stat_at(
        &mut self,
        folder: Handle,
        how: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        if self.host.notes().is_entering(&path) {
            return Ok(to_stat(&made_up(path, FileKind::Directory, 0)));
        }
        Ok(to_stat(&self.status_at(&folder, how, &path).await?))
    }

    async fn metadata_hash_at(
        &mut self,
        folder: Handle,
        how: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        if self.host.notes().is_entering(&path) {
            return Ok(to_hash(&made_up(path, FileKind::Directory, 0)));
        }
        Ok(to_hash(&self.status_at(&folder, how, &path).await?))
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        let one = self.metadata_hash(one).await.ok().map(|hash| hash.lower);
        Ok(one.is_some() && one == self.metadata_hash(other).await.ok().map(|hash| hash.lower))
    }

    async fn set_times(
        &mut self,
        handle: Handle,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let node = self.node(&handle)?;
        let Node::File(file) = &node else {
            let how = PathFlags::SYMLINK_FOLLOW;
            return self.set_times_at(handle, how, ".".to_owned(), accessed, modified).await;
        };
        let times = to_times(node.status(&self.host), accessed, modified).await?;
        Ok(self.host.call("files.set-times-open", (file.id, times)).await?)
    }

    async fn set_times_at(
        &mut self,
        folder: Handle,
        how: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = to_times(self.status_at(&folder, how, &path), accessed, modified).await?;
        let path = self.target(&folder, &path).await?;
        let follow_links = how.contains(PathFlags::SYMLINK_FOLLOW);
        Ok(self.host.call("files.set-times", (path, times, follow_links)).await?)
    }

    async fn read_directory(&mut self, folder: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let entries = self.node(&folder)?.list(&self.host).await?;
        let size = entries.iter().map(|entry| size_of_val(entry) + entry.name.len()).sum();
        let lease = self.host.lease(size)?;
        Ok(self.add(Listing { entries: entries.into_iter(), _lease: lease })?)
    }

    async fn readlink_at(&mut self, folder: Handle, path: String) -> FsResult<String> {
        let Place::Machine(path) = self.place(&folder, &path).await? else {
            return Err(ErrorCode::Invalid.into());
        };
        Ok(self.host.call("files.read-link", (path,)).await?)
    }

    async fn create_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        let path = on_machine(&self.place(&folder, &path).await?)?;
        Ok(self.host.call("files.create-directory", (path, false)).await?)
    }

    async fn remove_directory_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        let path = self.target(&folder, &path).await?;
        Ok(self.host.call("files.remove-directory", (path, false)).await?)
    }

    async fn unlink_file_at(&mut self, folder: Handle, path: String) -> FsResult<()> {
        let path = self.target(&folder, &path).await?;
        Ok(self.host.call("files.remove-file", (path,)).await?)
    }

    async fn rename_at(
        &mut self,
        folder: Handle,
        path: String,
        new_folder: Handle,
        new_path: String,
    ) -> FsResult<()> {
        let from = self.target(&folder, &path).await?;
        let to = on_machine(&self.place(&new_folder, &new_path).await?)?;
        Ok(self.host.call("files.rename", (from, to)).await?)
    }

    async fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        _: Handle,
        _: String,
    ) -> FsResult<()> {
        Err(self.refuse_link("link"))
    }

    async fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(self.refuse_link("symlink"))
    }
}

impl types::HostDirectoryEntryStream for Wasi {
    async fn read_directory_entry(
        &mut self,
        listing: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<types::DirectoryEntry>> {
        let next = self.entry::<Listing>(&listing)?.entries.next();
        Ok(next.map(|entry| types::DirectoryEntry { type_: to_type(entry.kind), name: entry.name }))
    }

    fn drop(&mut self, listing: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.remove::<Listing>(&listing)
    }
}
