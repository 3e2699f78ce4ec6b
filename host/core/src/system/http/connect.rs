//! A client that can reach only addresses that have been checked.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::client::Resumption;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::sync::Semaphore;
use url::{Host, Url};

use super::{Place, origin, transport_failure};
use crate::capability::address::is_localhost;
use crate::refusal::Refusal;
use crate::system::System;
use crate::system::errors::{failed, unblock};

/// Long enough for a run of requests to one server, and short enough not to hoard descriptors.
const IDLE_TIME: Duration = Duration::from_secs(5);

/// A client, and all that it was made to reach.
pub(super) struct Pinned {
    origin: String,
    addresses: Vec<SocketAddr>,
    client: Client,
}

/// Stands in for the client's resolver, so that a name cannot lead elsewhere when asked again.
struct Checked(Vec<SocketAddr>);

impl Resolve for Checked {
    fn resolve(&self, _: Name) -> Resolving {
        let addresses: Addrs = Box::new(self.0.clone().into_iter());
        Box::pin(std::future::ready(Ok(addresses)))
    }
}

impl System {
    pub(super) async fn client_for(&self, url: &Url, place: &Place) -> Result<Client, Refusal> {
        let (addresses, origin) = (self.checked_addresses(url, place).await?, origin(url));
        if let Some(last) = &*self.http.last_client.lock()
            && (&last.origin, &last.addresses) == (&origin, &addresses)
        {
            return Ok(last.client.clone());
        }
        let is_secure = url.scheme() == "https";
        let tls = if is_secure { unblock(verifying_tls).await } else { tls(false) };
        let client = Client::builder()
            .tls_backend_preconfigured(tls?)
            .dns_resolver(Checked(addresses.clone()))
            // A proxy would resolve the name itself.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("carrel/", env!("CARGO_PKG_VERSION")))
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(IDLE_TIME)
            .build()
            .map_err(|error| transport_failure(&error, url))?;
        *self.http.last_client.lock() = Some(Pinned { origin, addresses, client: client.clone() });
        Ok(client)
    }

    async fn checked_addresses(
        &self,
        url: &Url,
        place: &Place,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        let (host, port) = url
            .host()
            .zip(url.port_or_known_default())
            .ok_or_else(|| Refusal::invalid("the URL has no host"))?;
        // Before any lookup, since the name asked for is itself a way to send data.
        let grant = self.permissions.check_host(&host, port)?;
        let found: Vec<SocketAddr> = match host {
            Host::Ipv4(address) => vec![(address, port).into()],
            Host::Ipv6(address) => vec![(address, port).into()],
            Host::Domain(name) if is_localhost(name.trim_end_matches('.')) => {
                vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
            }
            Host::Domain(name) => look_up(name.to_owned(), port, Arc::clone(place)).await?,
        };
        let (mut allowed, mut refusal) = (Vec::new(), None);
        for address in found {
            match self.permissions.check_address(&grant, address) {
                Ok(further) => {
                    further.into_iter().for_each(|further| self.note_use(further));
                    allowed.push(address);
                }
                Err(denial) => refusal = refusal.or(Some(denial.into())),
            }
        }
        if allowed.is_empty() {
            return Err(refusal
                .unwrap_or_else(|| failed("ENOTFOUND", &origin(url), "the name has no address")));
        }
        self.note_use(grant);
        Ok(allowed)
    }
}

/// A lookup cannot be cancelled, so it keeps the request's place until it ends.
async fn look_up(name: String, port: u16, place: Place) -> Result<Vec<SocketAddr>, Refusal> {
    // Slow name servers must not take all of the runtime's threads, which files need too.
    static UNDER_WAY: Semaphore = Semaphore::const_new(64);
    let turn = UNDER_WAY.acquire().await;
    unblock(move || {
        let _held = (place, turn);
        let found = (name.as_str(), port).to_socket_addrs();
        found.map(Iterator::collect).map_err(|error| failed("ENOTFOUND", &name, &error.to_string()))
    })
    .await
}

/// Blocks the first time, to read the system's certificates.
fn verifying_tls() -> Result<ClientConfig, Refusal> {
    static SHARED: OnceLock<ClientConfig> = OnceLock::new();
    match SHARED.get() {
        Some(config) => Ok(config.clone()),
        None => tls(true).map(|config| SHARED.get_or_init(|| config).clone()),
    }
}

/// Plain HTTP gets one that trusts nobody, and so works on a machine without certificates.
fn tls(trusts_system: bool) -> Result<ClientConfig, Refusal> {
    let fail = |error: rustls::Error| failed("EPROTO", "TLS", &error.to_string());
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is quick to build everywhere"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(Arc::new(provider));
    let builder = builder.with_safe_default_protocol_versions().map_err(fail)?;
    let builder = match trusts_system {
        true => builder.with_platform_verifier().map_err(fail)?,
        false => builder.with_root_certificates(RootCertStore::empty()),
    };
    let mut config = builder.with_no_client_auth();
    // Tickets would be state shared between sessions, by which a server could link them.
    config.resumption = Resumption::disabled();
    Ok(config)
}
