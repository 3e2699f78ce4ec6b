//! The decisions.

use std::net::SocketAddr;
use std::path::Path;

use url::Host;

use super::denial::Cause;
use super::{Capability, Denial, Grant, Grants, KeyBinding, address, scope};

/// What an extension really has: what was both requested and granted, less what was denied.
///
/// ```
/// use carrel_host::{Capability, Grants, Permissions};
///
/// let requested = ["ui".parse()?, "exec=git".parse()?];
/// let permissions = Permissions::new(&Grants::parse(["ui", "net"])?, Some(&requested));
/// assert!(permissions.has(Capability::Ui));
/// assert!(!permissions.has(Capability::Exec) && !permissions.has(Capability::Net));
/// # Ok::<(), carrel_host::GrantError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Permissions {
    held: u64,
    // The lists stay apart because whether `fs.read=.` meets `fs.read=~/work` depends on the
    // session. A use must be within every one of them.
    granted: Vec<Vec<Grant>>,
    requested: Vec<Vec<Grant>>,
    denied: Vec<Grant>,
}

impl Permissions {
    /// Joins the user's `grants` with what a manifest `requested`. An extension without a manifest
    /// has what was granted. The baseline needs neither a request nor a grant.
    pub fn new(grants: &Grants, requested: Option<&[Grant]>) -> Permissions {
        let mut permissions = Permissions {
            held: 0,
            granted: vec![grants.allowed().to_vec()],
            requested: requested.map(<[Grant]>::to_vec).into_iter().collect(),
            denied: grants.denied().to_vec(),
        };
        for &capability in Capability::ALL {
            let is_live =
                |grant: &&Grant| !permissions.denied.iter().any(|rule| rule.contains(grant));
            let whole = [Grant::from(capability)];
            let granted = if capability.is_baseline() { &whole[..] } else { grants.allowed() };
            // A binding gives less than `env`, so a request of that serves for it too.
            let asks_for_variables = capability == Capability::Key
                && requested.is_some_and(|list| of(list, Capability::Env).next().is_some());
            let needs_request = !capability.is_baseline() && !asks_for_variables;
            let requested = requested.filter(|_| needs_request).unwrap_or(&whole);
            let mut granted = of(granted, capability).filter(is_live);
            if granted.any(|grant| of(requested, capability).any(|other| may_meet(grant, other))) {
                permissions.held |= capability.bit();
            }
        }
        permissions
    }

    /// Whether the extension has `capability`, in at least some scope.
    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.held & capability.bit() != 0
    }

    /// As [`Permissions::has`], with the reason if it does not.
    #[inline]
    pub fn require(&self, capability: Capability) -> Result<(), Denial> {
        if self.has(capability) { Ok(()) } else { Err(self.explain(capability)) }
    }

    /// Whether the extension may gate tools or commands, or edit what reaches the model, so that
    /// going on without it could be unsafe.
    pub fn may_guard(&self) -> bool {
        let edits = self.has(Capability::ContextEdit) || self.has(Capability::AgentSend);
        self.has(Capability::ToolsGate)
            || self.has(Capability::ToolsControl)
            || self.has(Capability::Provider)
            || (self.has(Capability::SessionRead) && edits)
    }

    /// Whether `old` allowed something that this does not, so that what was opened under it must end.
    #[doc(hidden)]
    pub fn withdraws_from(&self, old: &Permissions) -> bool {
        let is_kept = |grant: &Grant| self.names(grant.capability(), |it| it.covers(grant));
        let cuts = |rule: &Grant| {
            let meets = |grant: &Grant| {
                rule.denied_pattern().is_some() || rule.contains(grant) || grant.contains(rule)
            };
            rule.capability().is_baseline()
                || old.granted.iter().any(|it| of(it, rule.capability()).any(meets))
        };
        !old.granted.iter().flatten().all(is_kept)
            || self.denied.iter().any(|rule| !old.denied.contains(rule) && cuts(rule))
    }

    /// What both have.
    #[doc(hidden)]
    pub fn intersect(&self, other: &Permissions) -> Permissions {
        fn union<T: Clone + PartialEq>(left: &[T], right: &[T]) -> Vec<T> {
            left.iter().chain(right.iter().filter(|item| !left.contains(item))).cloned().collect()
        }
        Permissions {
            held: self.held & other.held,
            granted: union(&self.granted, &other.granted),
            requested: union(&self.requested, &other.requested),
            denied: union(&self.denied, &other.denied),
        }
    }

    #[doc(hidden)]
    pub fn check_channel(&self, channel: &str) -> Result<(), Denial> {
        self.check_name(Capability::Bus, channel)
    }

    /// Whether the user granted this very channel. A manifest cannot name it for them.
    #[doc(hidden)]
    pub fn names_channel(&self, channel: &str) -> bool {
        let is_exact = |grant: &Grant| grant.scope() == Some(channel) && !channel.ends_with('*');
        self.check_channel(channel).is_ok() && self.names(Capability::Bus, is_exact)
    }

    /// Judges seeing a variable's value. No grant shows one that the user has bound to a host.
    #[doc(hidden)]
    pub fn check_variable(&self, name: &str) -> Result<(), Denial> {
        if self.key_bindings().any(|binding| binding.variable == name) {
            let reason = "is a key, which only the hosts in its `key` grants are sent";
            return Err(Denial::absolute(Capability::Env, name, reason));
        }
        self.check_name(Capability::Env, name)
    }

    /// Every binding that the user wrote. A use must still pass [`Permissions::check_key`].
    #[doc(hidden)]
    pub fn key_bindings(&self) -> impl Iterator<Item = KeyBinding<'_>> {
        self.granted.iter().flatten().filter_map(KeyBinding::of)
    }

    /// Judges the use of a binding. A request or a denial of its variable counts as one of the key.
    #[doc(hidden)]
    pub fn check_key(&self, binding: &KeyBinding<'_>) -> Result<(), Denial> {
        let wanted = binding.grant;
        let is_about = |grant: &Grant| match grant.capability() {
            Capability::Env => grant.includes(binding.variable),
            _ => grant.contains(wanted),
        };
        let cause = match self.denied.iter().find(|rule| is_about(rule)) {
            Some(rule) => Cause::Denied(rule),
            None if !self.requested.iter().all(|list| list.iter().any(is_about)) => {
                Cause::NotRequested
            }
            None if !self.names(Capability::Key, |grant| grant == wanted) => Cause::NotGranted,
            None => return Ok(()),
        };
        Err(Denial::new(wanted.clone(), cause))
    }

    /// Judges a program by all the `spellings` that lead to it, the plainest first. A denial of a
    /// name also holds for a file of that name anywhere.
    #[doc(hidden)]
    pub fn check_program(&self, spellings: &[String]) -> Result<Grant, Denial> {
        let capability = Capability::Exec;
        let wanted = spellings.first().and_then(|first| Grant::exactly(capability, first));
        let wanted = wanted.unwrap_or(capability.into());
        let allows = |grant: &Grant| spellings.iter().any(|spelling| grant.includes(spelling));
        let excludes = |rule: &Grant| {
            let file_names = spellings.iter().filter_map(|path| Path::new(path).file_name());
            let mut names = file_names.chain(spellings.iter().map(AsRef::as_ref));
            rule.scope().is_none_or(|scope| names.any(|name| name.eq_ignore_ascii_case(scope)))
        };
        self.decide(capability, allows, excludes, || wanted.clone()).map(|()| wanted)
    }

    /// Judges the host of a URL, before its name is resolved.
    #[doc(hidden)]
    pub fn check_host(&self, host: &Host<&str>, port: u16) -> Result<Grant, Denial> {
        self.check_endpoint(Capability::Net, host, port)
    }

    /// The same for `capability`, which is `net` or `net.tcp`.
    #[doc(hidden)]
    pub fn check_endpoint(
        &self,
        capability: Capability,
        host: &Host<&str>,
        port: u16,
    ) -> Result<Grant, Denial> {
        let name = scope::host_name(host);
        let wanted = name.and_then(|name| Grant::exactly(capability, &format!("{name}:{port}")));
        let Some(wanted) = wanted else {
            return Err(Denial::absolute(capability, &host.to_string(), "is not a host's name"));
        };
        let contains = |grant: &Grant| grant.includes(wanted.scope().unwrap_or_default());
        if let Some(rule) = self.host_rules(capability).find(|rule| contains(rule)) {
            return Err(Denial::new(wanted, Cause::Denied(rule)));
        }
        self.decide(capability, contains, contains, || wanted.clone())?;
        if !self.names(capability, |grant| grant.covers(&wanted)) {
            return Err(Denial::unnamed(wanted, "that is a private address"));
        }
        Ok(wanted)
    }

    /// Judges an address that the host in `checked`, from [`Permissions::check_host`], resolved
    /// to. Gives the further grant that this took, if any.
    #[doc(hidden)]
    pub fn check_address(
        &self,
        checked: &Grant,
        address: SocketAddr,
    ) -> Result<Option<Grant>, Denial> {
        let capability = checked.capability();
        let ip = address.ip().to_canonical();
        let port = address.port();
        let literal = format!("{}:{port}", address::host_text(ip));
        let wanted = Grant::exactly(capability, &literal).unwrap_or(capability.into());
        let excludes = |rule: &&Grant| {
            rule.includes(&literal)
                || (ip.is_loopback() && rule.includes(&format!("localhost:{port}")))
        };
        if let Some(rule) = self.host_rules(capability).find(excludes) {
            return Err(Denial::new(wanted, Cause::Denied(rule)));
        }
        let host = checked.host().unwrap_or_default();
        if address::is_public(ip)
            || *checked == wanted
            || (ip.is_loopback() && address::is_localhost(host))
        {
            return Ok(None);
        }
        if self.names(capability, |grant| grant.covers(&wanted)) {
            return Ok(Some(wanted));
        }
        Err(Denial::unnamed(wanted, &format!("`{host}` leads to that private address")))
    }

    /// Judges a server of the extension's own, where 0 leaves the choice of port to the system.
    #[doc(hidden)]
    pub fn check_server(&self, port: u16) -> Result<Grant, Denial> {
        let capability = Capability::NetListen;
        let port = port.to_string();
        let wanted = Grant::exactly(capability, &port).unwrap_or(capability.into());
        if let Some(rule) = of(&self.denied, Capability::Net).find(|rule| rule.scope().is_none()) {
            return Err(Denial::new(wanted, Cause::Denied(rule)));
        }
        self.check_name(capability, &port).map(|()| wanted)
    }

    /// Judges a child's listening on a port of the loopback `address`, where 0 leaves the choice of port to the
    /// system. A grant of `localhost` or of the address allows it.
    #[doc(hidden)]
    pub fn check_listening(&self, address: SocketAddr) -> Result<Grant, Denial> {
        let capability = Capability::Net;
        let port = if address.port() == 0 { String::new() } else { format!(":{}", address.port()) };
        let spellings = ["localhost".to_owned(), address::host_text(address.ip())].map(|host| {
            Grant::exactly(capability, &format!("{host}{port}")).unwrap_or(capability.into())
        });
        let is_named = |wanted: &&Grant| self.names(capability, |grant| grant.covers(wanted));
        let named = spellings.iter().find(is_named);
        let wanted = named.unwrap_or(&spellings[0]).clone();
        let contains = |grant: &Grant| spellings.iter().any(|spelling| grant.contains(spelling));
        self.decide(capability, contains, contains, || wanted.clone())?;
        match named {
            Some(_) => Ok(wanted),
            None => Err(Denial::unnamed(wanted, "that is a private address")),
        }
    }

    /// The one rule behind every scoped check. Paths come here directly, since only the caller can
    /// tell where a scope lies on the disk.
    #[doc(hidden)]
    pub fn decide(
        &self,
        capability: Capability,
        allows: impl Fn(&Grant) -> bool,
        excludes: impl Fn(&Grant) -> bool,
        wanted: impl FnOnce() -> Grant,
    ) -> Result<(), Denial> {
        let within =
            |lists: &[Vec<Grant>]| lists.iter().all(|list| of(list, capability).any(&allows));
        let cause = match of(&self.denied, capability).find(|rule| excludes(rule)) {
            Some(rule) => Cause::Denied(rule),
            None if !within(&self.requested) => Cause::NotRequested,
            None if !within(&self.granted) => Cause::NotGranted,
            None => return Ok(()),
        };
        Err(Denial::new(wanted(), cause))
    }

    /// Whether a grant from the user, rather than a request, passes `test`.
    #[doc(hidden)]
    pub fn names(&self, capability: Capability, test: impl Fn(&Grant) -> bool) -> bool {
        self.granted.iter().all(|list| of(list, capability).any(&test))
    }

    /// Every grant and request of `capability`. A use must still pass [`Permissions::decide`].
    #[doc(hidden)]
    pub fn mentions(&self, capability: Capability) -> impl Iterator<Item = &Grant> {
        self.lists(capability).flatten()
    }

    /// The same, as the lists of which each must allow a use.
    #[doc(hidden)]
    pub fn lists(
        &self,
        capability: Capability,
    ) -> impl Iterator<Item = impl Iterator<Item = &Grant>> {
        self.granted.iter().chain(&self.requested).map(move |list| of(list, capability))
    }

    #[doc(hidden)]
    pub fn exclusions(&self, capability: Capability) -> impl Iterator<Item = &Grant> {
        of(&self.denied, capability)
    }

    /// A host that is denied to requests is denied to TCP too, which could carry one.
    fn host_rules(&self, capability: Capability) -> impl Iterator<Item = &Grant> {
        let applies =
            move |rule: &&Grant| [capability, Capability::Net].contains(&rule.capability());
        self.denied.iter().filter(applies)
    }

    fn check_name(&self, capability: Capability, name: &str) -> Result<(), Denial> {
        let includes = |grant: &Grant| grant.includes(name);
        let wanted = || Grant::exactly(capability, name).unwrap_or(capability.into());
        self.decide(capability, includes, includes, wanted)
    }

    #[cold]
    fn explain(&self, capability: Capability) -> Denial {
        let mut requests = self.requested.iter().flat_map(|list| of(list, capability));
        let wanted = requests.next().cloned().unwrap_or(capability.into());
        let blocks = |rule: &Grant| {
            rule.contains(&wanted) || self.mentions(capability).any(|grant| rule.contains(grant))
        };
        let decision = self.decide(capability, |_| true, blocks, || wanted.clone());
        decision.err().unwrap_or_else(|| Denial::new(wanted.clone(), Cause::NotGranted))
    }
}

fn of(grants: &[Grant], capability: Capability) -> impl Iterator<Item = &Grant> {
    grants.iter().filter(move |grant| grant.capability() == capability)
}

/// Whether two grants of one capability could both allow some use.
fn may_meet(left: &Grant, right: &Grant) -> bool {
    let (Some(first), Some(second)) = (left.scope(), right.scope()) else { return true };
    match left.capability() {
        // Two spellings may lead to one file.
        Capability::FsRead | Capability::FsWrite | Capability::NetUnix => true,
        Capability::Exec => first == second || first.contains('/') || second.contains('/'),
        Capability::Net | Capability::NetTcp => {
            let (first, _) = scope::split_port(first);
            let (second, _) = scope::split_port(second);
            let contains = |outer, inner| scope::contains(Capability::Net, outer, inner);
            (contains(first, second) || contains(second, first))
                && left.port().zip(right.port()).is_none_or(|(left, right)| left == right)
        }
        _ => left.contains(right) || right.contains(left),
    }
}
