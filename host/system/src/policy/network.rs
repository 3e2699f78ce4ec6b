//! Where a request may connect: to the addresses that its grants reach, or to the user's proxy.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use carrel_contract::capability::address::is_localhost;
use carrel_contract::capability::{Capability, Denial, Grant};
use carrel_contract::refusal::Refusal;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use url::{Host, Url};

use super::Allowed;
use super::proxy::Proxy;
use crate::System;
use crate::budget::Slot;
use crate::errors::{failed, origin, unblock};

/// Behind a proxy, questions about outside names often go unanswered, and the system's resolver
/// would try for half a minute. One that works answers well within this.
const LOOKUP_TIME_BEHIND_PROXY: Duration = Duration::from_secs(2);

/// The way for one request.
pub(crate) struct Route {
    pub(crate) url: Url,
    /// The proxy's if there is one, and otherwise the host's.
    pub(crate) addresses: Vec<SocketAddr>,
    pub(crate) proxy: Option<Proxy>,
}

impl System {
    /// Judges a URL's host by its name alone, which costs nothing.
    pub(crate) fn check_host(&self, url: &Url) -> Result<Option<Grant>, Refusal> {
        let (host, port) = endpoint(url)?;
        self.check_endpoint(Capability::Net, &host, port)
    }

    /// Gives `None` for one of the extension's own servers, which needs no grant. Its port is often
    /// one that no grant could name beforehand.
    pub(super) fn check_endpoint(
        &self,
        capability: Capability,
        host: &Host<&str>,
        port: u16,
    ) -> Result<Option<Grant>, Refusal> {
        match self.permissions.check_endpoint(capability, host, port) {
            Err(denial) if denial.is_harmless => Err(denial.into()),
            _ if !self.own_servers(host, port).is_empty() => Ok(None),
            verdict => Ok(Some(verdict?)),
        }
    }

    pub(super) fn own_servers(&self, host: &Host<&str>, port: u16) -> Vec<SocketAddr> {
        let is_at = |ip: IpAddr| match *host {
            Host::Domain(name) => is_localhost(name),
            Host::Ipv4(given) => ip == given,
            Host::Ipv6(given) => ip == given,
        };
        let mut addresses = self.sockets.own_addresses();
        addresses.retain(|address| address.port() == port && is_at(address.ip()));
        addresses
    }

    pub(crate) async fn allow_route(
        &self,
        url: &Url,
        slot: &Arc<Slot>,
    ) -> Result<Allowed<Route>, Refusal> {
        // Before any lookup, since the name asked for is itself a way to send data.
        let grant = self.check_host(url)?;
        let (host, port) = endpoint(url)?;
        let Some(grant) = grant else {
            let addresses = self.own_servers(&host, port);
            return Ok(Allowed(Route { url: url.clone(), addresses, proxy: None }));
        };
        let proxy = Proxy::choose(url, |name| self.environment.variable(name))?;
        let lookup = addresses_of(host, port, slot);
        let addresses = match &proxy {
            None => self.allowed_addresses(&grant, lookup.await?, &origin(url))?,
            Some(proxy) => {
                let found = timeout(LOOKUP_TIME_BEHIND_PROXY, lookup).await;
                let found = found.ok().and_then(Result::ok).unwrap_or_default();
                self.check_for_proxy(&grant, found)?;
                proxy_addresses(proxy, slot).await?
            }
        };
        self.note_use(grant);
        Ok(Allowed(Route { url: url.clone(), addresses, proxy }))
    }

    /// Judges an address to which a child connects by itself. It may have looked up one of the `named`
    /// hosts to get it.
    #[cfg(target_os = "linux")]
    pub(crate) fn allow_connection(
        &self,
        address: SocketAddr,
        named: &[(String, IpAddr)],
    ) -> Result<Allowed<SocketAddr>, Denial> {
        let ip = address.ip().to_canonical();
        let check = |host: Host<&str>| {
            let grant = self.permissions.check_host(&host, address.port())?;
            self.check_address(&grant, address)?;
            self.note_use(grant);
            Ok(Allowed(address))
        };
        let names = named.iter().filter(|(_, known)| *known == ip).map(|(name, _)| name.as_str());
        let is_local = ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST;
        let mut names = names.chain(is_local.then_some("localhost"));
        let literal = match ip {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        check(literal)
            .or_else(|denial| names.find_map(|name| check(Host::Domain(name)).ok()).ok_or(denial))
    }

    /// Judges a port on which a child listens. Only loopback is offered.
    #[cfg(target_os = "linux")]
    pub(crate) fn allow_listening(
        &self,
        address: SocketAddr,
    ) -> Result<Allowed<SocketAddr>, Denial> {
        if !address.ip().to_canonical().is_loopback() {
            let reason = "is not a loopback address, and a program can listen on no other";
            return Err(Denial::absolute(Capability::Net, &address.to_string(), reason));
        }
        self.note_use(self.permissions.check_listening(address)?);
        Ok(Allowed(address))
    }

    /// The addresses of the hosts that the user granted by their whole names. Blocks.
    #[cfg(target_os = "linux")]
    pub(crate) fn granted_hosts(&self) -> Vec<(String, IpAddr)> {
        let mut found = Vec::new();
        for grant in self.permissions.mentions(Capability::Net) {
            let Some(Ok(Host::Domain(name))) = grant.host().map(Host::parse) else { continue };
            let port = grant.port().unwrap_or(u16::MAX);
            if is_localhost(&name)
                || found.iter().any(|(known, _)| *known == name)
                || self.permissions.check_host(&Host::Domain(&name), port).is_err()
            {
                continue;
            }
            for address in (name.as_str(), port).to_socket_addrs().into_iter().flatten() {
                found.push((name.clone(), address.ip()));
            }
        }
        found
    }

    pub(super) fn allowed_addresses(
        &self,
        grant: &Grant,
        found: Vec<SocketAddr>,
        subject: &str,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        let mut allowed = Vec::new();
        let mut refusal = None;
        for address in found {
            match self.check_address(grant, address) {
                Ok(()) => allowed.push(address),
                Err(denial) => refusal = refusal.or(Some(denial.into())),
            }
        }
        if allowed.is_empty() {
            return Err(
                refusal.unwrap_or_else(|| failed("ENOTFOUND", subject, "the name has no address"))
            );
        }
        Ok(allowed)
    }

    /// A proxy looks the name up again and picks an address itself, so every one must be allowed.
    /// A name that only the proxy can look up may lead anywhere, so no wide grant reaches it.
    fn check_for_proxy(&self, grant: &Grant, found: Vec<SocketAddr>) -> Result<(), Denial> {
        let names_it = |given: &Grant| {
            given.covers(grant) && given.scope().is_some_and(|scope| !scope.starts_with("*:"))
        };
        if found.is_empty() && !self.permissions.names(Capability::Net, names_it) {
            let reason = "only the proxy can look that name up, and it may be a private address";
            return Err(Denial::unnamed(grant.clone(), reason));
        }
        for address in found {
            self.check_address(grant, address)?;
        }
        Ok(())
    }

    fn check_address(&self, grant: &Grant, address: SocketAddr) -> Result<(), Denial> {
        if let Some(further) = self.permissions.check_address(grant, address)? {
            self.note_use(further);
        }
        Ok(())
    }
}

pub(super) fn borrowed(host: &Host) -> Host<&str> {
    match host {
        Host::Domain(name) => Host::Domain(name),
        Host::Ipv4(address) => Host::Ipv4(*address),
        Host::Ipv6(address) => Host::Ipv6(*address),
    }
}

pub(super) fn endpoint(url: &Url) -> Result<(Host<&str>, u16), Refusal> {
    let endpoint = url.host().zip(url.port_or_known_default());
    endpoint.ok_or_else(|| Refusal::invalid("the URL has no host"))
}

/// The user chose the proxy, so its addresses need no grant.
async fn proxy_addresses(proxy: &Proxy, slot: &Arc<Slot>) -> Result<Vec<SocketAddr>, Refusal> {
    let unknown = || failed("ENOTFOUND", proxy.variable, "the proxy's name has no address");
    let name = proxy.server.uri().host().unwrap_or_default();
    let host = Host::parse(name).map_err(|_| unknown())?;
    // The connector fills in the port.
    addresses_of(borrowed(&host), 0, slot).await.map_err(|_| unknown())
}

pub(super) async fn addresses_of(
    host: Host<&str>,
    port: u16,
    slot: &Arc<Slot>,
) -> Result<Vec<SocketAddr>, Refusal> {
    Ok(match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) if is_localhost(name.trim_end_matches('.')) => {
            vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
        }
        Host::Domain(name) => look_up(name.to_owned(), port, Arc::clone(slot)).await?,
    })
}

/// A lookup cannot be cancelled, so it keeps the request's slot until it ends.
async fn look_up(name: String, port: u16, slot: Arc<Slot>) -> Result<Vec<SocketAddr>, Refusal> {
    // Slow name servers must not take all of the runtime's threads, which files need too.
    static UNDER_WAY: Semaphore = Semaphore::const_new(64);
    let turn = UNDER_WAY.acquire().await;
    unblock(move || {
        let _held = (slot, turn);
        let found = (name.as_str(), port).to_socket_addrs();
        found.map(Iterator::collect).map_err(|error| failed("ENOTFOUND", &name, &error.to_string()))
    })
    .await
}
