//! `wasi:sockets`' errors and name look-up.
//!
//! A guest connects to an address, while grants name hosts. So the names that it has looked up are
//! remembered, and a connection to one of their addresses is made, and judged, by that name.

use std::collections::VecDeque;
use std::net::IpAddr;

use async_trait::async_trait;
use carrel_contract::refusal::Refusal;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{self, ResolveAddressStream};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddress, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::udp_create_socket;
use wasmtime_wasi::p2::{
    DynPollable, Network, Pollable, SocketError, SocketResult, UdpSocket, subscribe,
};

use super::Wasi;
use super::job::Job;
use crate::wit::types::Error;

/// A guest connects soon after it has looked up.
const MOST_REMEMBERED: usize = 256;
/// As in the DNS.
const LONGEST_NAME: usize = 255;

/// The newest come first.
#[derive(Default)]
pub(super) struct Names(VecDeque<(IpAddr, String)>);

impl Names {
    pub(super) fn host_of(&self, address: IpAddr) -> String {
        let known = self.0.iter().find(|(known, _)| *known == address);
        known.map_or_else(|| address.to_string(), |(_, name)| name.clone())
    }
}

struct Lookup {
    name: String,
    job: Job<Result<Vec<String>, Error>>,
    found: VecDeque<IpAddr>,
}

#[async_trait]
impl Pollable for Lookup {
    async fn ready(&mut self) {
        self.job.wait().await;
    }
}

impl From<Error> for SocketError {
    fn from(error: Error) -> SocketError {
        let code = match &error {
            Error::Denied(_) | Error::Stale(_) => ErrorCode::AccessDenied,
            Error::Limit(_) => ErrorCode::NewSocketLimit,
            Error::Invalid(_) => ErrorCode::InvalidArgument,
            Error::Unsupported(_) => ErrorCode::NotSupported,
            Error::Cancelled | Error::Busy(_) => ErrorCode::ConnectionAborted,
            Error::Failed(failed) => match &*failed.code {
                "EACCES" | "EPERM" => ErrorCode::AccessDenied,
                "EADDRINUSE" => ErrorCode::AddressInUse,
                "EADDRNOTAVAIL" => ErrorCode::AddressNotBindable,
                "ECONNABORTED" => ErrorCode::ConnectionAborted,
                "ECONNREFUSED" => ErrorCode::ConnectionRefused,
                "ECONNRESET" | "EPIPE" => ErrorCode::ConnectionReset,
                "EHOSTUNREACH" | "ENETUNREACH" => ErrorCode::RemoteUnreachable,
                "ENOTFOUND" => ErrorCode::NameUnresolvable,
                "ETIMEDOUT" => ErrorCode::Timeout,
                _ => ErrorCode::Unknown,
            },
        };
        code.into()
    }
}

impl network::Host for Wasi {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        let error = self.table.get(&error)?.downcast_ref::<Error>().cloned();
        error.map(|error| SocketError::from(error).downcast()).transpose()
    }
}

impl network::HostNetwork for Wasi {
    fn drop(&mut self, network: Resource<Network>) -> wasmtime::Result<()> {
        self.remove::<Network>(&network)
    }
}

impl udp_create_socket::Host for Wasi {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        let refusal = Refusal::Unsupported("an extension cannot use UDP".to_owned());
        Err(self.host.refuse("create-udp-socket", refusal).into())
    }
}

impl ip_name_lookup::Host for Wasi {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        if name.len() > LONGEST_NAME {
            return Err(ErrorCode::InvalidArgument.into());
        }
        let job = match name.parse::<IpAddr>() {
            Ok(_) => Job::Done(Ok(vec![name.clone()])),
            Err(_) => Job::start(self.host.call("sockets.look-up", (name.clone(),))),
        };
        Ok(self.add(Lookup { name, job, found: VecDeque::new() })?)
    }
}

impl ip_name_lookup::HostResolveAddressStream for Wasi {
    fn resolve_next_address(
        &mut self,
        handle: Resource<ResolveAddressStream>,
    ) -> SocketResult<Option<IpAddress>> {
        let lookup: &mut Lookup = self.entry(&handle)?;
        if !lookup.job.is_idle() {
            let found = lookup.job.take().ok_or(ErrorCode::WouldBlock)??;
            lookup.found = found.iter().filter_map(|address| address.parse().ok()).collect();
        }
        let Some(address) = lookup.found.pop_front() else { return Ok(None) };
        let name = lookup.name.clone();
        self.names.0.truncate(MOST_REMEMBERED - 1);
        self.names.0.push_front((address, name));
        Ok(Some(address.into()))
    }

    fn subscribe(
        &mut self,
        handle: Resource<ResolveAddressStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe(&mut self.table, Resource::<Lookup>::new_borrow(handle.rep()))
    }

    fn drop(&mut self, handle: Resource<ResolveAddressStream>) -> wasmtime::Result<()> {
        self.remove::<Lookup>(&handle)
    }
}
