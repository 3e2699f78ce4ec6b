//! Where an extension may connect by TCP or a Unix socket, and where it may listen.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::capability::Capability::{Net, NetListen, NetTcp, NetUnix};
use carrel_contract::capability::address::is_localhost;
use carrel_contract::capability::{Capability, Denial, Grant, printable};
use carrel_contract::refusal::Refusal;
use url::Host;

use super::Allowed;
use super::files::{Access, LastLink, Lookup, Rules, resolve, text};
use super::network::{addresses_of, borrowed};
use crate::System;
use crate::budget::Slot;
use crate::errors::failure;

/// The ports for which a lookup is most likely meant, besides those that grants name.
const WEB_PORTS: [u16; 2] = [443, 80];

impl System {
    /// Judges a host by its name alone. Does no I/O.
    pub fn check_tcp(&self, host: &str, port: u16) -> Result<(), Refusal> {
        self.check_endpoint(NetTcp, &borrowed(&parse_host(host)?), port).map(drop)
    }

    pub(crate) async fn allow_tcp(
        &self,
        host: &str,
        port: u16,
        slot: &Arc<Slot>,
    ) -> Result<Allowed<Vec<SocketAddr>>, Refusal> {
        let parsed = parse_host(host)?;
        let Some(grant) = self.check_endpoint(NetTcp, &borrowed(&parsed), port)? else {
            return Ok(Allowed(self.own_servers(&borrowed(&parsed), port)));
        };
        let found = addresses_of(borrowed(&parsed), port, slot).await?;
        let addresses = self.allowed_addresses(&grant, found, host)?;
        self.note_use(grant);
        Ok(Allowed(addresses))
    }

    /// The name asked for is itself a way to send data, so it must be one that the extension may reach.
    /// Does no I/O.
    pub fn check_lookup(&self, host: &str) -> Result<Grant, Refusal> {
        let host = parse_host(host)?;
        let check =
            |capability, port| self.permissions.check_endpoint(capability, &borrowed(&host), port);
        let granted = [Net, NetTcp].into_iter().find_map(|capability| {
            let named = self.permissions.mentions(capability).filter_map(Grant::port);
            WEB_PORTS.into_iter().chain(named).find_map(|port| check(capability, port).ok())
        });
        Ok(granted.map_or_else(|| check(Net, WEB_PORTS[0]), Ok)?)
    }

    pub(crate) async fn allow_lookup(
        &self,
        host: &str,
        slot: &Arc<Slot>,
    ) -> Result<Vec<SocketAddr>, Refusal> {
        self.note_use(self.check_lookup(host)?);
        addresses_of(borrowed(&parse_host(host)?), 0, slot).await
    }

    /// Takes "every address" for loopback, which is all that is offered. Does no I/O.
    pub(crate) fn allow_server(
        &self,
        host: &str,
        port: u16,
    ) -> Result<Allowed<SocketAddr>, Refusal> {
        let grant = self.permissions.check_server(port)?;
        let ip = match parse_host(host)? {
            Host::Domain(name) => is_localhost(&name).then_some(Ipv4Addr::LOCALHOST.into()),
            Host::Ipv4(ip) => Some(IpAddr::V4(ip)),
            Host::Ipv6(ip) => Some(ip.to_canonical()),
        };
        let ip = ip.map(|ip| if ip.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { ip });
        let Some(ip) = ip.filter(IpAddr::is_loopback) else {
            let reason = "is not a loopback address, and an extension can listen on no other";
            return Err(Denial::absolute(NetListen, host, reason).into());
        };
        self.check_no_key_goes_to(port)?;
        self.note_use(grant);
        Ok(Allowed(SocketAddr::new(ip, port)))
    }

    /// Refuses an extension that may use no Unix socket, before it is given a thread. Does no I/O.
    pub fn check_any_socket_file(&self, path: &str) -> Result<(), Refusal> {
        if self.permissions.has(NetUnix) {
            return Ok(());
        }
        let is_temporary = self.temporary.is_named_in(Path::new(path));
        let wanted = Grant::exactly(NetUnix, path).filter(|_| !is_temporary);
        self.permissions.decide(
            NetUnix,
            |_| true,
            |_| true,
            || wanted.unwrap_or(NetUnix.into()),
        )?;
        Ok(self.permissions.require(NetUnix)?)
    }

    /// Gives a path without links. Blocks.
    pub(crate) fn allow_socket_file(&self, path: &str) -> Result<Allowed<PathBuf>, Refusal> {
        self.judge_socket_file(path, LastLink::Follow, |_, _| Ok(()))
    }

    /// The same for a socket that is to be made. Blocks.
    pub(crate) fn allow_new_socket_file(&self, path: &str) -> Result<Allowed<PathBuf>, Refusal> {
        self.judge_socket_file(path, LastLink::Keep, |rules, lookup| {
            self.apply(rules.judge(lookup, Access::Add))
        })
    }

    fn judge_socket_file(
        &self,
        path: &str,
        last_link: LastLink,
        also: impl FnOnce(&Rules<'_>, &Lookup) -> Result<(), Denial>,
    ) -> Result<Allowed<PathBuf>, Refusal> {
        if path.starts_with('\0') {
            let message = "an abstract Unix socket has no path that a grant could name";
            return Err(Refusal::Unsupported(message.to_owned()));
        }
        let absolute = self.absolute(path)?;
        if self.temporary.is_named_in(&absolute) {
            self.temporary_folder()?;
        }
        let lookup = Lookup::follow(&absolute, last_link);
        let rules = Rules::new(self);
        if rules.is_temporary(&lookup) {
            self.permissions.require(NetUnix)?;
            self.note_use(NetUnix.into());
        } else {
            self.note_use(self.check_named_socket(&rules, &lookup)?);
        }
        also(&rules, &lookup)?;
        // Only now, or the error would tell of places that the extension may not see.
        match lookup.broken {
            Some(errno) => Err(failure(errno, path)),
            None => Ok(Allowed(lookup.path)),
        }
    }

    fn check_named_socket(&self, rules: &Rules<'_>, lookup: &Lookup) -> Result<Grant, Denial> {
        let scopes = self.scopes();
        let wanted = Grant::exactly(NetUnix, &text(&scopes.abbreviate(&lookup.path)));
        let wanted = wanted.unwrap_or(NetUnix.into());
        let names =
            |grant: &Grant| self.socket_scope(rules, grant).is_some_and(|it| it.has(lookup));
        let allows = |grant: &Grant| grant.scope().is_none() || names(grant);
        let excludes = |rule: &Grant| {
            let pattern = rule.allowed_pattern();
            let start = pattern.as_ref().map(|it| it.base()).or(rule.scope());
            let Some(start) = start.and_then(|start| scopes.expand(start)) else { return true };
            let start = resolve(&start);
            let name = lookup.path.file_name().unwrap_or_default().to_string_lossy();
            lookup.is_within(&start)
                && pattern.is_none_or(|pattern| pattern.depth([name].iter()).is_some())
        };
        self.permissions.decide(NetUnix, allows, excludes, || wanted.clone())?;
        if !self.permissions.names(NetUnix, names) {
            return Err(Denial::unnamed(wanted, "whatever listens there acts with its own rights"));
        }
        if rules.is_hidden(lookup) {
            let reason = "is protected, or hidden by a denial of `fs.read`";
            return Err(Denial::absolute(NetUnix, &text(&lookup.path), reason));
        }
        Ok(wanted)
    }

    /// Whether moving `old` to `new` could bring a socket under a `net.unix` grant that does not name it
    /// now. Blocks.
    pub(crate) fn would_name_a_socket(
        &self,
        rules: &Rules<'_>,
        old: &Lookup,
        new: &Lookup,
    ) -> bool {
        let is_allowed = || self.check_named_socket(rules, old).is_ok();
        let kind = || old.path.symlink_metadata().map(|found| found.file_type());
        let grants = self.permissions.mentions(NetUnix);
        grants.filter_map(|grant| self.socket_scope(rules, grant)).any(|scope| {
            let moves_a_socket =
                scope.has(new) && kind().is_ok_and(|kind| kind.is_socket()) && !is_allowed();
            let moves_a_folder =
                new.leads_to(&scope.start) && kind().is_ok_and(|kind| kind.is_dir());
            !rules.is_temporary(old) && (moves_a_socket || moves_a_folder)
        })
    }

    /// A link that came with a repository, or that the extension's programs could have made, does not
    /// carry the grant to its target.
    fn socket_scope<'a>(&self, rules: &Rules<'_>, grant: &'a Grant) -> Option<SocketScope<'a>> {
        let scopes = self.scopes();
        let pattern = grant.allowed_pattern();
        let start = scopes.expand(pattern.as_ref().map(|it| it.base()).or(grant.scope())?)?;
        let is_trusted = |link: &Path| {
            let link_itself = Lookup::follow(link, LastLink::Keep);
            !scopes.is_in_workspace(link) && rules.check(Capability::FsWrite, &link_itself).is_err()
        };
        let start = Lookup::follow_where(&start, LastLink::Follow, is_trusted);
        Some(SocketScope { start, grant })
    }
}

/// Where a `net.unix` grant lies on the disk.
struct SocketScope<'a> {
    /// The socket, or for a pattern its folder.
    start: Lookup,
    grant: &'a Grant,
}

impl SocketScope<'_> {
    fn has(&self, socket: &Lookup) -> bool {
        let Some(pattern) = self.grant.allowed_pattern() else {
            return socket.path == self.start.path;
        };
        let name = socket.path.file_name().unwrap_or_default().to_string_lossy();
        socket.path.parent() == Some(&self.start.path) && pattern.depth([name].iter()).is_some()
    }
}

/// An IPv6 address may have its brackets or not.
fn parse_host(host: &str) -> Result<Host, Refusal> {
    let parsed = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host));
    parsed.map_err(|_| Refusal::invalid(format_args!("`{}` is not a host", printable(host))))
}
