//! Connections, and servers on this machine.

use std::net::SocketAddr;

use carrel_contract::capability::Capability::{self, NetListen, NetTcp};
use carrel_contract::refusal::Refusal;
use carrel_runtime::checkpoint::WaitKind;
use carrel_runtime::wit::servers::{Arrival, Protocol, RequestHead, ResponseHead, Server};
use carrel_runtime::wit::sockets::{Address, Connection, TlsOptions};
use carrel_runtime::wit::types::Origin;
use carrel_system::sockets;

use crate::session::{self, Interface, UsesMachine};

pub(super) struct Sockets;

impl UsesMachine for Sockets {}

type Permit = session::Permit<Sockets>;
type Needs<Arguments> = session::Needs<Sockets, Arguments>;

const WAITS: WaitKind = WaitKind::ForMachine;

/// For a socket or server that has been allowed.
fn opened<Arguments: 'static>(usual: Capability) -> Needs<Arguments> {
    Needs::machine(move |permit, _| permit.system().check_sockets(usual)).wait_kind(WAITS)
}

pub(super) fn link(mut interface: Interface<'_, Sockets>) -> wasmtime::Result<()> {
    let needs = Needs::machine(|permit, (host, port, _): &(String, u16, _)| {
        permit.system().check_tcp(host, *port)
    });
    interface.waiting("connect", needs.wait_kind(WAITS), connect)?;
    let needs =
        Needs::machine(|permit, (path,): &(String,)| permit.system().check_any_socket_file(path));
    interface.waiting("connect-unix", needs.wait_kind(WAITS), |permit, _, (path,)| async move {
        permit.system().connect_unix(path).await.map(to_connection)
    })?;
    let needs =
        Needs::machine(|permit, (host,): &(String,)| permit.system().check_lookup(host).map(drop));
    interface.waiting("look-up", needs.wait_kind(WAITS), |permit, _, (host,)| async move {
        permit.system().look_up(&host).await
    })?;
    interface.waiting("read", opened(NetTcp), |permit, _, (socket,)| async move {
        permit.system().read_socket(socket).await
    })?;
    interface.waiting("write", opened(NetTcp), |permit, _, (socket, data)| async move {
        permit.system().write_socket(socket, data).await
    })?;
    interface.waiting("finish", opened(NetTcp), |permit, _, (socket,)| async move {
        permit.system().finish_socket(socket).await
    })?;
    interface.immediate("close", opened(NetTcp), |permit, (socket,)| {
        permit.system().close_socket(socket)
    })
}

pub(super) fn link_servers(mut interface: Interface<'_, Sockets>) -> wasmtime::Result<()> {
    let needs = Needs::machine(|permit, (_, port, _): &(String, u16, Protocol)| {
        Ok(permit.permissions().check_server(*port).map(drop)?)
    });
    interface.blocking("listen", needs, |permit, (host, port, protocol)| async move {
        let (id, address) = permit.system_for_child().listen(&host, port, to_protocol(protocol))?;
        Ok(Server { id, address: Some(to_address(address)) })
    })?;
    let needs = Needs::machine(|permit, (path, _): &(String, Protocol)| {
        permit.system().check_any_socket_file(path)
    });
    interface.blocking("listen-unix", needs, |permit, (path, protocol)| async move {
        let id = permit.system_for_child().listen_unix(path, to_protocol(protocol)).await?;
        Ok(Server { id, address: None })
    })?;
    interface.waiting("accept", opened(NetListen), accept)?;
    interface
        .immediate("stop", opened(NetListen), |permit, (id,)| permit.system().stop_server(id))?;
    interface.immediate("respond", opened(NetListen), |permit, (request, head)| {
        let ResponseHead { status, reason, headers } = head;
        permit.system().respond(request, sockets::ResponseHead { status, reason, headers })
    })?;
    let needs = opened(NetListen);
    interface.waiting("switch-protocols", needs, |permit, _, (request, headers)| async move {
        permit.system().switch_protocols(request, headers).await
    })?;
    interface.waiting("wait-for-hang-up", opened(NetListen), |permit, _, (request,)| async move {
        permit.system().wait_for_hang_up(request).await
    })
}

async fn connect(
    permit: Permit,
    _: Origin,
    (host, port, tls): (String, u16, Option<TlsOptions>),
) -> Result<Connection, Refusal> {
    let tls = tls.map(|TlsOptions { server_name, protocols }| sockets::TlsOptions {
        server_name,
        protocols,
    });
    permit.system().connect(&host, port, tls).await.map(to_connection)
}

async fn accept(permit: Permit, _: Origin, (server,): (u32,)) -> Result<Arrival, Refusal> {
    let sockets::Arrival { connection, request } = permit.system().accept(server).await?;
    let request = request.map(|sockets::RequestHead { method, target, version, headers }| {
        RequestHead { method, target, version: version.to_owned(), headers }
    });
    Ok(Arrival { connection: to_connection(connection), request })
}

fn to_protocol(protocol: Protocol) -> sockets::Protocol {
    match protocol {
        Protocol::Bytes => sockets::Protocol::Bytes,
        Protocol::Http => sockets::Protocol::Http,
    }
}

fn to_connection(connection: sockets::Connection) -> Connection {
    let sockets::Connection { socket, addresses, protocol } = connection;
    let (local, remote) = addresses.map(|both| both.map(to_address).into()).unzip();
    Connection { socket, local, remote, protocol }
}

fn to_address(address: SocketAddr) -> Address {
    Address { ip: address.ip().to_string(), port: address.port() }
}
