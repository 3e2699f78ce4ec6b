//! `wasi:sockets/tcp`.

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, IpSocketAddress};
use wasmtime_wasi::p2::bindings::sockets::tcp::{self, ShutdownType};
use wasmtime_wasi::p2::bindings::sockets::tcp_create_socket;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, DynPollable, Network, Pollable, SocketResult, TcpSocket,
    subscribe,
};

use super::host::{Host, Owned};
use super::job::Job;
use super::streams::PIECE;
use super::{Wasi, streams};
use crate::wit::servers::{Arrival, Protocol, Server};
use crate::wit::sockets::{Address, Connection, TlsOptions};
use crate::wit::types::Error;

type Handle = Resource<TcpSocket>;
type Streams = (Resource<DynInputStream>, Resource<DynOutputStream>);

struct Socket {
    family: IpAddressFamily,
    local: Option<SocketAddr>,
    remote: Option<SocketAddr>,
    connection: Option<Arc<Owned>>,
    server: Option<Arc<Owned>>,
    /// The connection that is being made or accepted.
    arriving: Job<Result<Box<Socket>, Error>>,
    finishing: Job<Result<(), Error>>,
}

impl Socket {
    fn new(family: IpAddressFamily) -> Socket {
        Socket {
            family,
            local: None,
            remote: None,
            connection: None,
            server: None,
            arriving: Job::Idle,
            finishing: Job::Idle,
        }
    }

    fn connected(host: &Host, family: IpAddressFamily, connection: Connection) -> Box<Socket> {
        Box::new(Socket {
            local: connection.local.and_then(to_address),
            remote: connection.remote.and_then(to_address),
            connection: Some(host.own(connection.socket, "sockets.close")),
            ..Socket::new(family)
        })
    }

    fn is_unused(&self) -> bool {
        self.connection.is_none() && self.server.is_none() && self.arriving.is_idle()
    }

    fn begin_accepting(&mut self) {
        let (Some(server), true) = (&self.server, self.arriving.is_idle()) else { return };
        let host = server.host.clone();
        let family = self.family;
        let arrival = host.call::<Arrival>("servers.accept", (server.id,));
        self.arriving = Job::start(Box::pin(async move {
            Ok(Socket::connected(&host, family, arrival.await?.connection))
        }));
    }
}

#[async_trait]
impl Pollable for Socket {
    async fn ready(&mut self) {
        self.begin_accepting();
        self.arriving.wait().await;
    }
}

fn to_address(address: Address) -> Option<SocketAddr> {
    Some(SocketAddr::new(address.ip.parse().ok()?, address.port))
}

impl Wasi {
    fn socket(&mut self, handle: &Handle) -> SocketResult<&mut Socket> {
        Ok(self.entry(handle)?)
    }

    fn streams(&mut self, socket: &Socket) -> SocketResult<Streams> {
        let writer = socket.connection.clone().ok_or(ErrorCode::InvalidState)?;
        let reader = Arc::clone(&writer);
        let input = streams::input(self.host.clone(), move |_, _| {
            let piece = reader.host.call::<Option<Vec<u8>>>("sockets.read", (reader.id,));
            Box::pin(async { Ok(piece.await?.unwrap_or_default()) })
        });
        let output =
            streams::output(move |_, data| writer.host.call("sockets.write", (writer.id, data)));
        Ok((self.table.push(input)?, self.table.push(output)?))
    }
}

impl tcp_create_socket::Host for Wasi {
    fn create_tcp_socket(&mut self, family: IpAddressFamily) -> SocketResult<Handle> {
        Ok(self.add(Socket::new(family))?)
    }
}

impl tcp::Host for Wasi {}

/// WASI lets a host adjust what is asked for. This one keeps its own settings.
macro_rules! fixed_options {
    ($($get:ident, $set:ident: $kind:ty = $value:expr;)*) => {$(
        fn $get(&mut self, _: Handle) -> SocketResult<$kind> {
            Ok($value)
        }

        fn $set(&mut self, _: Handle, _: $kind) -> SocketResult<()> {
            Ok(())
        }
    )*};
}

const SECOND: u64 = 1_000_000_000;

impl tcp::HostTcpSocket for Wasi {
    fn start_connect(
        &mut self,
        handle: Handle,
        _: Resource<Network>,
        remote: IpSocketAddress,
    ) -> SocketResult<()> {
        let remote = SocketAddr::from(remote);
        let arguments = (self.names.host_of(remote.ip()), remote.port(), None::<TlsOptions>);
        let host = self.host.clone();
        let socket = self.socket(&handle)?;
        if !socket.is_unused() {
            return Err(ErrorCode::InvalidState.into());
        }
        let family = socket.family;
        socket.arriving = Job::start(Box::pin(async move {
            Ok(Socket::connected(&host, family, host.call("sockets.connect", arguments).await?))
        }));
        Ok(())
    }

    fn finish_connect(&mut self, handle: Handle) -> SocketResult<Streams> {
        let socket = self.socket(&handle)?;
        if socket.arriving.is_idle() || socket.server.is_some() {
            return Err(ErrorCode::NotInProgress.into());
        }
        let connected = *socket.arriving.take().ok_or(ErrorCode::WouldBlock)??;
        let streams = self.streams(&connected)?;
        *self.socket(&handle)? = connected;
        Ok(streams)
    }

    /// The port is taken, and judged, when the socket begins to listen.
    async fn start_bind(
        &mut self,
        handle: Handle,
        _: Resource<Network>,
        local: IpSocketAddress,
    ) -> SocketResult<()> {
        let socket = self.socket(&handle)?;
        if !socket.is_unused() || socket.local.is_some() {
            return Err(ErrorCode::InvalidState.into());
        }
        socket.local = Some(local.into());
        Ok(())
    }

    fn finish_bind(&mut self, handle: Handle) -> SocketResult<()> {
        self.socket(&handle)?.local.ok_or(ErrorCode::NotInProgress)?;
        Ok(())
    }

    async fn start_listen(&mut self, handle: Handle) -> SocketResult<()> {
        let host = self.host.clone();
        let socket = self.socket(&handle)?;
        let local = socket.local.filter(|_| socket.is_unused()).ok_or(ErrorCode::InvalidState)?;
        let arguments = (local.ip().to_string(), local.port(), Protocol::Bytes);
        let server: Server = host.call("servers.listen", arguments).await?;
        socket.server = Some(host.own(server.id, "servers.stop"));
        socket.local = server.address.and_then(to_address);
        Ok(())
    }

    fn finish_listen(&mut self, handle: Handle) -> SocketResult<()> {
        self.socket(&handle)?.server.as_ref().ok_or(ErrorCode::NotInProgress)?;
        Ok(())
    }

    fn accept(
        &mut self,
        handle: Handle,
    ) -> SocketResult<(Handle, Resource<DynInputStream>, Resource<DynOutputStream>)> {
        let socket = self.socket(&handle)?;
        socket.server.as_ref().ok_or(ErrorCode::InvalidState)?;
        socket.begin_accepting();
        let accepted = *socket.arriving.take().ok_or(ErrorCode::WouldBlock)??;
        let (input, output) = self.streams(&accepted)?;
        Ok((self.add(accepted)?, input, output))
    }

    fn shutdown(&mut self, handle: Handle, what: ShutdownType) -> SocketResult<()> {
        let socket = self.socket(&handle)?;
        let connection = socket.connection.as_ref().ok_or(ErrorCode::InvalidState)?;
        if what != ShutdownType::Receive && socket.finishing.is_idle() {
            socket.finishing = Job::start(connection.host.call("sockets.finish", (connection.id,)));
        }
        Ok(())
    }

    fn local_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.socket(&handle)?.local.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn remote_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.socket(&handle)?.remote.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn is_listening(&mut self, handle: Handle) -> wasmtime::Result<bool> {
        Ok(self.entry::<Socket>(&handle)?.server.is_some())
    }

    fn address_family(&mut self, handle: Handle) -> wasmtime::Result<IpAddressFamily> {
        Ok(self.entry::<Socket>(&handle)?.family)
    }

    fn set_listen_backlog_size(&mut self, _: Handle, _: u64) -> SocketResult<()> {
        Ok(())
    }

    fixed_options! {
        keep_alive_enabled, set_keep_alive_enabled: bool = true;
        keep_alive_idle_time, set_keep_alive_idle_time: u64 = 7200 * SECOND;
        keep_alive_interval, set_keep_alive_interval: u64 = 75 * SECOND;
        keep_alive_count, set_keep_alive_count: u32 = 9;
        hop_limit, set_hop_limit: u8 = 64;
        receive_buffer_size, set_receive_buffer_size: u64 = PIECE as u64;
        send_buffer_size, set_send_buffer_size: u64 = PIECE as u64;
    }

    fn subscribe(&mut self, handle: Handle) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe(&mut self.table, Resource::<Socket>::new_borrow(handle.rep()))
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.remove::<Socket>(&handle)
    }
}
