//! A `key` grant, which binds a variable to a host.

use url::Host;

use super::{Capability, Grant, scope};

/// The parts of `key=VARIABLE@HOST[:PORT][#HEADER]`.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct KeyBinding<'a> {
    pub grant: &'a Grant,
    pub variable: &'a str,
    endpoint: &'a str,
    /// A header that may carry it, besides the usual ones for credentials.
    pub header: Option<&'a str>,
}

impl<'a> KeyBinding<'a> {
    pub(super) fn of(grant: &'a Grant) -> Option<KeyBinding<'a>> {
        let scope = grant.scope().filter(|_| grant.capability() == Capability::Key)?;
        let (variable, endpoint, header) = scope::split_key(scope)?;
        Some(KeyBinding { grant, variable, endpoint, header })
    }

    pub fn reaches(&self, host: &Host<&str>, port: u16) -> bool {
        scope::host_name(host).is_some_and(|host| {
            scope::contains(Capability::Net, self.endpoint, &format!("{host}:{port}"))
        })
    }

    /// The port, if the host is this machine.
    pub fn loopback_port(&self) -> Option<u16> {
        let (host, port) = scope::split_port(self.endpoint);
        port.filter(|_| super::address::is_loopback(host))?.parse().ok()
    }
}
