//! Keys that an extension uses without seeing them.
//!
//! A variable that the user has bound to hosts reads as a placeholder. Only a credential header on its
//! way to one of those hosts gets the value in its place. A placeholder that goes anywhere else would
//! merely not work, so it is refused with the reason.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use carrel_contract::capability::{Capability, Denial, Grant, KeyBinding, printable};
use carrel_contract::refusal::Refusal;
use hyper::header::{HeaderMap, HeaderValue};
use memchr::memmem;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::Allowed;
use super::network::{Route, endpoint};
use crate::System;

const PLACEHOLDER_PREFIX: &str = "carrel-key-";

/// Servers do not store these or send them back, as they may any other header.
const CREDENTIAL_HEADERS: &[&str] = &[
    "api-key",
    "apikey",
    "authorization",
    "private-token",
    "x-api-key",
    "x-api-token",
    "x-auth-token",
    "x-goog-api-key",
    "x-subscription-token",
];

/// A shorter value would turn up in responses by chance, and scrubbing it would spoil them.
const SHORTEST_KEY: usize = 8;

/// A request's headers with their keys in place.
pub(crate) struct KeyedHeaders {
    pub(crate) headers: HeaderMap,
    /// What the guest must not find in the response: each key of this host, in each form that was sent.
    pub(crate) secrets: Vec<Vec<u8>>,
}

impl System {
    /// Whether the variable is bound to hosts. If so, says whether the extension may use it at any.
    pub(super) fn check_key_variable(&self, name: &str) -> Option<Result<Grant, Denial>> {
        let bindings = self.permissions.key_bindings().filter(|binding| binding.variable == name);
        let check = |it: KeyBinding<'_>| self.permissions.check_key(&it).map(|()| it.grant.clone());
        bindings.map(check).reduce(|first, second| first.or_else(|denial| second.or(Err(denial))))
    }

    /// What a bound variable reads as. It tells nothing of the value, and is the same after a reload.
    pub(crate) fn placeholder(&self, variable: &str) -> String {
        static SEED: LazyLock<Uuid> = LazyLock::new(Uuid::new_v4);
        let source = format!("{}\0{}\0{variable}", *SEED, self.config.extension_name);
        format!("{PLACEHOLDER_PREFIX}{:.32x}", Sha256::digest(source))
    }

    /// Refuses `data` if a placeholder is in it. `place` says what it is, as in "a request's body".
    pub(crate) fn refuse_placeholders(&self, data: &[u8], place: &str) -> Result<(), Denial> {
        let Some(variable) = self.variables_in(data).into_iter().next() else { return Ok(()) };
        let message = format!(
            "`{variable}` is a key that the extension has only a placeholder for, which works in a \
             credential header of its own requests and not in {place}; to let it have the key, \
             replace the `key` grants of that variable with `env={variable}`"
        );
        Err(Denial::worded(Capability::Key, Grant::exactly(Capability::Env, variable), message))
    }

    /// Refuses a placeholder that is handed to a program, and gives the variables that it may have. An
    /// extension often passes on all that it has read, so a key under its own name is only left out. The
    /// program may have been meant to inherit one, so the user is told of each.
    pub(super) fn without_keys(
        &self,
        program: &str,
        arguments: &[String],
        mut variables: Vec<(String, String)>,
    ) -> Result<Vec<(String, String)>, Denial> {
        let is_set = |name: &&str| self.environment.variable(name).is_some_and(|it| !it.is_empty());
        let keys: Vec<&str> = self.usable_keys().filter(is_set).collect();
        variables.retain(|(name, value)| {
            !keys.contains(&name.as_str()) || *value != self.placeholder(name)
        });
        for argument in arguments {
            self.refuse_placeholders(argument.as_bytes(), "a program's arguments")?;
        }
        for (_, value) in &variables {
            self.refuse_placeholders(value.as_bytes(), "a program's variables")?;
        }
        for key in keys {
            let message = format!(
                "`{key}` is a key, so the extension's programs run without it; if one needs it, \
                 replace the `key` grants of that variable with `env={key}`"
            );
            let mut denial =
                Denial::worded(Capability::Key, Grant::exactly(Capability::Env, key), message);
            denial.is_harmless = true;
            self.tell_refused(program, &denial.into());
        }
        Ok(variables)
    }

    /// Whoever listened on a port to which a key goes in the clear would be sent the key.
    pub(crate) fn check_no_key_goes_to(&self, port: u16) -> Result<(), Denial> {
        let mut bindings = self.permissions.key_bindings();
        let Some(binding) = bindings.find(|it| it.loopback_port() == Some(port)) else {
            return Ok(());
        };
        let reason = format!("is the port to which `{}` sends a key", binding.grant);
        Err(Denial::absolute(Capability::NetListen, &port.to_string(), &reason))
    }

    /// Puts keys in the place of their placeholders, for one request along `route`.
    pub(crate) fn allow_keys(
        &self,
        route: &Allowed<Route>,
        mut headers: HeaderMap,
    ) -> Result<Allowed<KeyedHeaders>, Refusal> {
        let (host, port) = endpoint(&route.url)?;
        // What a server stored from one request, it may give to another that has no key.
        let bound = self.permissions.key_bindings().filter(|it| it.reaches(&host, port));
        let keys = bound.filter_map(|binding| self.key(binding.variable).ok());
        let mut secrets: Vec<Vec<u8>> = keys.map(String::into_bytes).collect();
        for (name, value) in &mut headers {
            let basic = decode_basic(value);
            let mut text = basic.clone().unwrap_or_else(|| value.as_bytes().to_vec());
            if memmem::find(&text, PLACEHOLDER_PREFIX.as_bytes()).is_none() {
                continue;
            }
            let variables = self.variables_in(&text);
            if variables.is_empty() && CREDENTIAL_HEADERS.contains(&name.as_str()) {
                return Err(Refusal::Unsupported(format!(
                    "`{name}` has a placeholder for a key that is from an earlier run, another \
                     extension, or has been changed; read the variable again, and send it as it is"
                )));
            }
            for variable in &variables {
                self.note_use(self.check_destination(variable, route, name.as_str())?);
                let swapped = String::from_utf8_lossy(&text);
                text = swapped.replace(&self.placeholder(variable), &self.key(variable)?).into();
            }
            if basic.is_some() && !variables.is_empty() {
                let encoded = BASE64.encode(&text);
                secrets.push(encoded.trim_end_matches('=').into());
                text = format!("Basic {encoded}").into_bytes();
            }
            if !variables.is_empty() {
                *value = HeaderValue::from_bytes(&text).map_err(Refusal::invalid)?;
                value.set_sensitive(true);
            }
        }
        Ok(Allowed(KeyedHeaders { headers, secrets }))
    }

    fn check_destination(
        &self,
        variable: &str,
        route: &Route,
        header: &str,
    ) -> Result<Grant, Refusal> {
        let (host, port) = endpoint(&route.url)?;
        let is_usual = CREDENTIAL_HEADERS.contains(&header);
        let fitting = self.permissions.key_bindings().filter(|binding| {
            binding.variable == variable
                && binding.reaches(&host, port)
                && (is_usual || binding.header == Some(header))
        });
        let mut denial = None;
        for binding in fitting {
            let stays_here = binding.loopback_port().is_some() && route.proxy.is_none();
            match self.permissions.check_key(&binding) {
                Ok(()) if route.url.scheme() == "https" || stays_here => {
                    return Ok(binding.grant.clone());
                }
                Ok(()) => {
                    let reason = "is a key, which leaves this machine only over HTTPS";
                    denial = Some(Denial::absolute(Capability::Key, variable, reason));
                }
                Err(refused) => denial = Some(refused),
            }
        }
        Err(Refusal::Denied(denial.unwrap_or_else(|| {
            let header = if is_usual { String::new() } else { format!("#{header}") };
            let scope = format!("{variable}@{host}:{port}{header}");
            let message = format!(
                "this needs `key={}`, which has not been granted; that would send the key there",
                printable(&scope)
            );
            Denial::worded(Capability::Key, Grant::exactly(Capability::Key, &scope), message)
        })))
    }

    fn key(&self, variable: &str) -> Result<String, Refusal> {
        let key = self.environment.variable(variable).unwrap_or_default().trim().to_owned();
        if key.len() < SHORTEST_KEY || key.contains(char::is_control) {
            return Err(Refusal::Unsupported(format!(
                "`{variable}` cannot be kept as a key, since it has fewer than 8 characters or one \
                 that no header may have; correct it, or grant `env={variable}` in place of `key`"
            )));
        }
        Ok(key)
    }

    /// The variables whose placeholders are in `data`.
    fn variables_in(&self, data: &[u8]) -> Vec<&str> {
        let mut variables: Vec<&str> =
            self.permissions.key_bindings().map(|it| it.variable).collect();
        variables.sort_unstable();
        variables.dedup();
        variables.retain(|name| memmem::find(data, self.placeholder(name).as_bytes()).is_some());
        variables
    }
}

/// The `USER:PASSWORD` in a value of the Basic scheme.
fn decode_basic(value: &HeaderValue) -> Option<Vec<u8>> {
    let (scheme, encoded) = value.to_str().ok()?.split_once(' ')?;
    BASE64.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))
}
