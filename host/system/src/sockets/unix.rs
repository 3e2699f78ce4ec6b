//! Unix sockets. On Linux each is reached through a descriptor, so that no link which appears after the
//! path was judged is followed.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use carrel_contract::refusal::Refusal;
use tokio::net::UnixStream;

use super::{Connection, Socket};
use crate::budget::Slot;
use crate::errors::OrFail;
use crate::http::{Request, Response, Scrubber};
use crate::policy::files::Identity;
use crate::{Allowed, System};

/// A path to a file, which holds for as long as this does.
struct HeldPath {
    path: PathBuf,
    _descriptor: Option<OwnedFd>,
}

impl HeldPath {
    #[cfg(target_os = "linux")]
    fn to(path: &Path) -> io::Result<HeldPath> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{Mode, OFlags};
        let held = crate::files::open_without_links(path, OFlags::PATH, Mode::empty())?;
        let path = format!("/proc/self/fd/{}", held.as_raw_fd()).into();
        Ok(HeldPath { path, _descriptor: Some(held) })
    }

    #[cfg(not(target_os = "linux"))]
    fn to(path: &Path) -> io::Result<HeldPath> {
        Ok(HeldPath { path: path.to_owned(), _descriptor: None })
    }
}

/// The file of a listening socket. Dropping this removes it, unless another has taken its place.
pub(super) struct SocketFile {
    path: PathBuf,
    identity: Identity,
    _folder: HeldPath,
}

impl SocketFile {
    fn bind(target: &Allowed<PathBuf>) -> io::Result<(UnixListener, SocketFile)> {
        let (folder, name) =
            target.parent().zip(target.file_name()).ok_or(io::ErrorKind::AddrInUse)?;
        let folder = HeldPath::to(folder)?;
        let path = folder.path.join(name);
        let listener = UnixListener::bind(&path)?;
        Ok((listener, SocketFile { identity: identify(&path)?, path, _folder: folder }))
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        if identify(&self.path).is_ok_and(|found| found == self.identity) {
            _ = fs::remove_file(&self.path);
        }
    }
}

fn identify(path: &Path) -> io::Result<Identity> {
    path.symlink_metadata().map(|found| (found.dev(), found.ino()))
}

impl System {
    /// Dropping the future leaves nothing open.
    pub async fn connect_unix(&self, path: String) -> Result<Connection, Refusal> {
        let slot = self.sockets.reserve()?;
        let stream = self.open_unix(path, Arc::clone(&slot)).await?;
        let socket = self.sockets.insert(Socket::over(self, stream, Scrubber::default(), slot))?;
        Ok(Connection { socket, addresses: None, protocol: None })
    }

    /// Returns when the response's headers have come. Dropping the future ends the request.
    pub async fn send_unix(&self, path: String, request: Request) -> Result<Response, Refusal> {
        let stream = self.open_unix(path, self.sockets.reserve()?).await?;
        self.sockets.note_opened();
        self.send_over(stream, request).await
    }

    /// Judging the path cannot be cancelled, so it keeps the `slot` until it ends.
    async fn open_unix(&self, path: String, slot: Arc<Slot>) -> Result<UnixStream, Refusal> {
        let name = path.clone();
        let holding = self.on_thread(move |system| {
            let _slot = &slot;
            HeldPath::to(&system.allow_socket_file(&name)?).or_fail(&name)
        });
        let held = holding.await?;
        self.effects.during(async { UnixStream::connect(&held.path).await.or_fail(&path) }).await
    }

    /// Blocks.
    pub(super) fn bind_unix(&self, path: &str) -> Result<(UnixListener, SocketFile), Refusal> {
        let target = self.allow_new_socket_file(path)?;
        let _effect = self.effects.enter()?;
        SocketFile::bind(&target).or_fail(path)
    }
}
