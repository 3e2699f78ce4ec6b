//! Connecting and listening for a child.
//!
//! The host cannot take a socket from the child, since containers refuse the call for that. So it makes
//! each socket itself, and keeps a copy until the socket is connected or listening.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::capability::Capability::FsWrite;
use carrel_contract::refusal::Refusal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType, sockopt,
};
use tokio::sync::SemaphorePermit;

use super::listener::Request;
use super::paths::{Place, check_way, own_path, read_link};
use super::{Answer, Broker, Client, Failure, Outcome, WAIT_INTERVAL};
use crate::budget::reserve_file_descriptor;
use crate::policy::files::{Access, Identity, LastLink, Lookup};
use crate::programs::linux::filter::SOCKET_KIND;

/// Programs connect a socket as soon as they have made it. Past this many, the oldest is forgotten.
const MOST_KEPT: usize = 128;

/// The size of `sockaddr_storage`.
const LONGEST_ADDRESS: usize = 128;

#[derive(Default)]
pub(super) struct Sockets {
    kept: VecDeque<Kept>,
    /// The inodes of the latest that listen, which may be told to again.
    listening: VecDeque<u64>,
    /// The socket files that the child has made outside its temporary folder.
    files: VecDeque<Identity>,
}

struct Kept {
    socket: Arc<OwnedFd>,
    inode: u64,
    /// Once it has a port, the child's descriptor for it as a path in `/proc`.
    bound_as: Option<String>,
    /// Whether the child left the choice of that port to the kernel.
    has_any_port: bool,
    _descriptor: SemaphorePermit<'static>,
}

enum Address {
    Internet(SocketAddr),
    Unix(PathBuf),
}

fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    if latest.len() == MOST_KEPT {
        latest.pop_front();
    }
    latest.push_back(item);
}

fn descriptor_path(request: Request<'_>, descriptor: i32) -> String {
    format!("/proc/{}/fd/{descriptor}", request.thread)
}

fn socket_inode(descriptor: &str) -> Result<u64, Errno> {
    let found = fs::stat(descriptor).map_err(|_| Errno::BADF)?;
    if found.st_mode & libc::S_IFMT == libc::S_IFSOCK {
        Ok(found.st_ino)
    } else {
        Err(Errno::NOTSOCK)
    }
}

impl Sockets {
    fn get(&self, inode: u64) -> Option<Arc<OwnedFd>> {
        self.kept.iter().find(|kept| kept.inode == inode).map(|kept| Arc::clone(&kept.socket))
    }

    fn has_any_port(&self, inode: u64) -> bool {
        self.kept.iter().any(|kept| kept.inode == inode && kept.has_any_port)
    }

    fn forget(&mut self, inode: u64) {
        self.kept.retain(|kept| kept.inode != inode);
    }

    /// A child that binds a port only to see whether it is free must get it back by closing the socket.
    fn release_closed(&mut self) {
        self.kept.retain(|kept| {
            kept.bound_as.as_ref().is_none_or(|path| socket_inode(path) == Ok(kept.inode))
        });
    }
}

impl<'a> Broker<'a> {
    pub(super) fn socket(&mut self, family: i32, kind: i32) -> Outcome<'a> {
        let flags = SocketFlags::from_bits_retain(kind as u32 & !SOCKET_KIND);
        let kind = match (kind & SOCKET_KIND as i32, family) {
            (libc::SOCK_STREAM, _) => SocketType::STREAM,
            (libc::SOCK_SEQPACKET, libc::AF_UNIX) => SocketType::SEQPACKET,
            // Resolvers make such a socket. Those that block mostly ask the kernel about routes.
            (libc::SOCK_DGRAM, libc::AF_INET | libc::AF_INET6)
                if flags.contains(SocketFlags::NONBLOCK) =>
            {
                let message = "a confined program has no UDP and no name server; it can reach a host \
                               that is granted by its whole name, as in `net=example.com`, or any \
                               granted host through `HTTPS_PROXY`";
                return Err(Refusal::Unsupported(message.to_owned()).into());
            }
            _ => return Err(Errno::ACCESS.into()),
        };
        let _descriptor = reserve_file_descriptor()?;
        let family = AddressFamily::from_raw(family as u16);
        let file = net::socket_with(family, kind, flags | SocketFlags::CLOEXEC, None)?;
        let socket = Arc::new(rustix::io::fcntl_dupfd_cloexec(&file, 0)?);
        let inode = fs::fstat(&file)?.st_ino;
        remember(
            &mut self.sockets.lock().kept,
            Kept { socket, inode, bound_as: None, has_any_port: false, _descriptor },
        );
        Ok(Answer::File { file, closes_on_exec: flags.contains(SocketFlags::CLOEXEC) })
    }

    pub(super) fn connect(
        &mut self,
        request: Request<'a>,
        descriptor: i32,
        address: u64,
        length: usize,
    ) -> Outcome<'a> {
        let inode = socket_inode(&descriptor_path(request, descriptor))?;
        let socket = self.sockets.lock().get(inode).ok_or(Errno::ISCONN)?;
        let (address, held): (SocketAddrAny, _) = match read_address(request, address, length)? {
            Address::Internet(address) => {
                (self.allow_address(on_loopback(&socket, address))?.into(), None)
            }
            Address::Unix(path) => {
                let held = self.hold_socket_file(request, &path)?;
                (SocketAddrUnix::new(own_path(&held))?.into(), Some(held))
            }
        };
        request.check_waiting()?;
        let flags = fs::fcntl_getfl(&socket)?;
        let waits = !flags.contains(OFlags::NONBLOCK);
        let client = self.client;
        let sockets = self.sockets;
        // The child could clear that flag at any moment, so even a call that does not wait may block.
        let connect = move || {
            let _held = held;
            let started = loop {
                fs::fcntl_setfl(&socket, flags | OFlags::NONBLOCK)?;
                let started = net::connect(&socket, &address);
                fs::fcntl_setfl(&socket, flags)?;
                match started {
                    Err(Errno::AGAIN) if waits => client.pause(request)?,
                    started => break started,
                }
            };
            let outcome = match started {
                Err(Errno::INPROGRESS) if waits => wait_for_connection(client, request, &socket),
                started => started,
            };
            // One that has failed can be tried again.
            if matches!(outcome, Ok(()) | Err(Errno::INPROGRESS)) {
                sockets.lock().forget(inode);
            }
            Ok(outcome.map(|()| Answer::Done)?)
        };
        Ok(Answer::Later(Box::new(connect)))
    }

    fn allow_address(&self, address: SocketAddr) -> Result<SocketAddr, Refusal> {
        if SocketAddr::new(address.ip().to_canonical(), address.port()) == self.client.proxy {
            return Ok(address);
        }
        let named = self.hosts.get().map_or(&[][..], Vec::as_slice);
        Ok(*self.client.system.allow_connection(address, named)?)
    }

    /// Whatever listens on a socket acts with its own rights, so a wide grant does not reach one.
    fn hold_socket_file(&mut self, request: Request<'_>, path: &Path) -> Result<OwnedFd, Failure> {
        let lookup = self.socket_file(request, path, LastLink::Follow)?;
        let identity = lookup.identity().ok_or(Errno::NOENT)?;
        let is_own =
            self.rules.is_temporary(&lookup) || self.sockets.lock().files.contains(&identity);
        let (target, _) = self.judge(&lookup, Access::Add, |reach, rules| {
            if !is_own && !rules.is_named(FsWrite, &lookup, &lookup.path) {
                return Err(rules.socket_denial(&lookup));
            }
            reach.allow_change(rules, &lookup, Access::Add)
        })?;
        let held = target.open_as(OFlags::PATH, Mode::empty())?;
        let found = fs::fstat(&held)?;
        if (found.st_dev, found.st_ino) == identity { Ok(held) } else { Err(Errno::NOENT.into()) }
    }

    fn socket_file(
        &self,
        request: Request<'_>,
        path: &Path,
        last_link: LastLink,
    ) -> Result<Lookup, Errno> {
        let path = read_link(format!("/proc/{}/cwd", request.thread))?.join(path);
        let Place::Disk(lookup) = self.resolve(request, &path, last_link)? else {
            return Err(Errno::ACCESS);
        };
        check_way(&lookup)?;
        Ok(lookup)
    }

    pub(super) fn bind(
        &mut self,
        request: Request<'a>,
        descriptor: i32,
        address: u64,
        length: usize,
    ) -> Outcome<'a> {
        let descriptor = descriptor_path(request, descriptor);
        let inode = socket_inode(&descriptor)?;
        let socket = self.sockets.lock().get(inode).ok_or(Errno::INVAL)?;
        match read_address(request, address, length)? {
            Address::Internet(address) => {
                let address = on_loopback(&socket, address);
                // Libraries bind such a port to see whether there is IPv6. `listen` judges it.
                let has_any_port = address.port() == 0 && address.ip().to_canonical().is_loopback();
                if !has_any_port {
                    self.client.system.allow_listening(address).map_err(Refusal::from)?;
                }
                request.check_waiting()?;
                if net::bind(&socket, &address).is_err() {
                    self.sockets.lock().release_closed();
                    net::bind(&socket, &address)?;
                }
                let mut sockets = self.sockets.lock();
                if let Some(kept) = sockets.kept.iter_mut().find(|kept| kept.inode == inode) {
                    kept.bound_as = Some(descriptor);
                    kept.has_any_port = has_any_port;
                }
                Ok(Answer::Done)
            }
            Address::Unix(path) => self.bind_file(request, &socket, &path),
        }
    }

    fn bind_file(&mut self, request: Request<'_>, socket: &OwnedFd, path: &Path) -> Outcome<'a> {
        let lookup = self.socket_file(request, path, LastLink::Keep)?;
        if lookup.exists() {
            return Err(Errno::ADDRINUSE.into());
        }
        let target = self.allow_change(&lookup, Access::Add)?;
        self.client.system.count_written(0, 1)?;
        // So the socket knows its own path. Landlock allows no other folder, and `listen` looks again.
        if self.rules.is_temporary(&lookup) {
            return Ok(Answer::Resume);
        }
        let _turn = self.client.system.moving.lock();
        let (folder, name) = target.in_folder()?;
        net::bind(socket, &SocketAddrUnix::new(Path::new(&own_path(&folder)).join(name))?)?;
        let made = fs::statat(&folder, name, fs::AtFlags::SYMLINK_NOFOLLOW)?;
        remember(&mut self.sockets.lock().files, (made.st_dev, made.st_ino));
        Ok(Answer::Done)
    }

    pub(super) fn listen(
        &mut self,
        request: Request<'a>,
        descriptor: i32,
        backlog: i32,
    ) -> Outcome<'a> {
        let inode = socket_inode(&descriptor_path(request, descriptor))?;
        if self.sockets.lock().listening.contains(&inode) {
            return Ok(Answer::Done);
        }
        let socket = self.sockets.lock().get(inode).ok_or(Errno::INVAL)?;
        let own = net::getsockname(&socket)?;
        if let Ok(address) = SocketAddr::try_from(own.clone()) {
            // Without a port of its own, the kernel would pick one on every interface.
            let is_bound = address.port() != 0;
            let mut address = if is_bound { address } else { on_loopback(&socket, address) };
            // A grant of the port that the kernel picked would not serve the next time.
            if self.sockets.lock().has_any_port(inode) {
                address.set_port(0);
            }
            let address = self.client.system.allow_listening(address).map_err(Refusal::from)?;
            if !is_bound {
                net::bind(&socket, &*address)?;
            }
            let port = SocketAddr::try_from(net::getsockname(&socket)?)?.port();
            self.client.system.check_no_key_goes_to(port).map_err(Refusal::from)?;
        } else if SocketAddrUnix::try_from(own)?.path_bytes().is_none() {
            return Err(Errno::ACCESS.into());
        }
        request.check_waiting()?;
        net::listen(&socket, backlog)?;
        self.sockets.lock().forget(inode);
        remember(&mut self.sockets.lock().listening, inode);
        Ok(Answer::Done)
    }
}

fn wait_for_connection(
    client: &Client,
    request: Request<'_>,
    socket: &OwnedFd,
) -> Result<(), Errno> {
    let patience = Timespec::try_from(WAIT_INTERVAL).ok();
    while poll(&mut [PollFd::new(socket, PollFlags::OUT)], patience.as_ref()) != Ok(1) {
        client.check_wanted(request)?;
    }
    sockopt::socket_error(socket)?
}

/// Takes "any address" for loopback, which is all that a child is offered. An IPv6 socket that also
/// takes IPv4 gets 127.0.0.1, where most clients look first.
fn on_loopback(socket: &OwnedFd, address: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match address.ip() {
        ip if !ip.to_canonical().is_unspecified() => ip,
        IpAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(_) if sockopt::ipv6_v6only(socket) == Ok(true) => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V6(_) => Ipv4Addr::LOCALHOST.to_ipv6_mapped().into(),
    };
    SocketAddr::new(ip, address.port())
}

fn read_address(request: Request<'_>, address: u64, length: usize) -> Result<Address, Failure> {
    let mut bytes = [0; LONGEST_ADDRESS];
    request.read(address, bytes.get_mut(..length).ok_or(Errno::INVAL)?)?;
    let port = u16::from_be_bytes([bytes[2], bytes[3]]);
    Ok(match u16::from_ne_bytes([bytes[0], bytes[1]]).into() {
        libc::AF_INET => Address::Internet(([bytes[4], bytes[5], bytes[6], bytes[7]], port).into()),
        libc::AF_INET6 => {
            let ip: [u8; 16] = std::array::from_fn(|index| bytes[8 + index]);
            Address::Internet((ip, port).into())
        }
        libc::AF_UNIX => match bytes[2..].split(|byte| *byte == 0).next() {
            Some(path) if !path.is_empty() => Address::Unix(OsStr::from_bytes(path).into()),
            _ => {
                let message = "a confined program cannot use an abstract Unix socket, since any \
                               process can reach one";
                return Err(Refusal::Unsupported(message.to_owned()).into());
            }
        },
        _ => return Err(Errno::AFNOSUPPORT.into()),
    })
}
