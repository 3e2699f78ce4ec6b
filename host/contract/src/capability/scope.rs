//! The syntax of scopes. Each is kept as text in one normal form, so equal scopes are equal text.

use std::net::Ipv6Addr;
use std::path::Path;

use url::Host;

use super::Capability;
use super::pattern::{Pattern, is_bare};
use super::quote::is_unprintable;

/// `PATH_MAX` on Linux: nothing longer can name a file, and no other scope comes near it.
const LONGEST_SCOPE: usize = 4096;

/// What is wrong with a scope, and what to write instead.
type Problem = &'static str;

/// The normal form of `text`, or `None` if it stands for everything.
pub(super) fn normalize(capability: Capability, text: &str) -> Result<Option<String>, Problem> {
    if !capability.takes_scope() {
        return Err("this capability takes no scope; leave out the `=` and what follows it");
    }
    if text.is_empty() {
        return Err("the scope is empty; write one, or leave out the `=` to mean everything");
    }
    if text.len() > LONGEST_SCOPE || text.chars().any(is_unprintable) {
        return Err("a scope is at most 4096 bytes, with no control characters");
    }
    let is_path =
        matches!(capability, Capability::FsRead | Capability::FsWrite | Capability::NetUnix);
    if text == "*" && !is_path {
        return Ok(None);
    }
    let scope = match capability {
        Capability::FsRead | Capability::FsWrite => path(text)?,
        _ if text.contains(',') => return Err("a grant has one scope; write one grant for each"),
        Capability::Exec => program(text)?,
        Capability::Net | Capability::NetTcp => endpoint(text)?,
        Capability::NetListen => listening_port(text)?,
        Capability::NetUnix => socket_path(text)?,
        Capability::Key => key(text)?,
        Capability::Env if text.contains('=') => {
            return Err("write only the variable's name; a grant does not set its value");
        }
        _ if text.strip_suffix('*').unwrap_or(text).contains('*') => {
            return Err("`*` may stand only at the end, as in `APP_*`");
        }
        _ => text.to_owned(),
    };
    if scope.trim() != scope || scope.len() > LONGEST_SCOPE {
        return Err("a scope is at most 4096 bytes, and does not begin or end with a space");
    }
    Ok((scope != "*").then_some(scope))
}

/// Whether everything in `inner` is in `outer`, as far as their text tells.
pub(super) fn contains(capability: Capability, outer: &str, inner: &str) -> bool {
    match capability {
        Capability::FsRead | Capability::FsWrite => path_contains(outer, inner),
        // A folder does not stand for the sockets in it.
        Capability::NetUnix => {
            Path::new(outer).parent() == Path::new(inner).parent() && path_contains(outer, inner)
        }
        Capability::Net | Capability::NetTcp => {
            let (host, port) = split_port(outer);
            let (inner_host, inner_port) = split_port(inner);
            let same_host = match host.strip_prefix('*') {
                Some(suffix) => inner_host.ends_with(suffix),
                None => host == inner_host,
            };
            same_host && (port.is_none() || port == inner_port)
        }
        _ => outer.strip_suffix('*').map_or(outer == inner, |prefix| inner.starts_with(prefix)),
    }
}

fn path(text: &str) -> Result<String, Problem> {
    let is_pattern = text.contains('*');
    // An exclusion that silently matched nothing would be worse than an error.
    if is_pattern && (text.starts_with('!') || text.contains('\\')) {
        return Err("a pattern takes no `!` or `\\`; write a deny rule, or `[*]` for a plain `*`");
    }
    if text.split('/').skip_while(|name| !name.contains('*')).any(|name| name == "..") {
        return Err("`..` cannot follow a wildcard; write the path without it");
    }
    let (anchor, rest) = match text.split_at_checked(1) {
        Some(("/", rest)) => ("/", rest),
        Some(("~", rest)) if rest.is_empty() || rest.starts_with('/') => ("~", rest),
        Some(("~", _)) => return Err("`~` stands only for your own home folder, as in `~/notes`"),
        _ => (".", text),
    };
    let mut names = Vec::new();
    for name in rest.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." && (anchor == "/" || names.last().is_some_and(|last| *last != "..")) {
            names.pop();
        } else {
            names.push(name);
        }
    }
    let names = names.join("/");
    let stays_on_top = is_pattern && is_bare(&names) && is_anchored(text);
    let scope = match anchor {
        _ if names.is_empty() => anchor.to_owned(),
        "/" => format!("/{names}"),
        "." if !names.starts_with('~') && !stays_on_top => names,
        _ => format!("{anchor}/{names}"),
    };
    if is_pattern && Pattern::parse(&scope, false).is_none() {
        return Err("a `[` in a pattern needs its `]`, as in `*.[ch]`");
    }
    Ok(scope)
}

/// Whether a path, as it was written, ties its name to one folder, as `./.env` does.
pub(super) fn is_anchored(text: &str) -> bool {
    text.trim_end_matches('/').contains('/')
}

fn path_contains(outer: &str, inner: &str) -> bool {
    if outer != inner
        && let Some(pattern) = Pattern::of_grant(outer)
    {
        let base = pattern.base();
        let fixed = Path::new(base).iter().filter(|name| *name != ".").count();
        let below = Path::new(inner).iter().filter(|name| *name != ".").skip(fixed);
        return !inner.contains('*')
            && path_contains(base, inner)
            && pattern.depth(below.map(|name| name.to_string_lossy())).is_some();
    }
    let below = match outer {
        "/" => return true,
        "." if inner.starts_with(['/', '~']) => None,
        "." => Some(inner),
        _ if outer == inner => return true,
        _ => inner.strip_prefix(outer).and_then(|rest| rest.strip_prefix('/')),
    };
    below.is_some_and(|below| below.split('/').all(|name| name != ".."))
}

fn program(text: &str) -> Result<String, Problem> {
    if text.contains('*') {
        return Err("program names take no wildcards; write one grant for each");
    }
    if text.contains('/') {
        let path = path(text)?;
        return Ok(if path.contains('/') { path } else { format!("./{path}") });
    }
    if text.contains(char::is_whitespace) {
        return Err("write only the program's name; a grant cannot restrict its arguments");
    }
    Ok(text.to_owned())
}

fn listening_port(text: &str) -> Result<String, Problem> {
    const FORM: Problem = "write only a port, as in `8080`, or `0` for one that the system picks; \
                           a server is always on loopback";
    Ok(text.parse::<u16>().map_err(|_| FORM)?.to_string())
}

fn socket_path(text: &str) -> Result<String, Problem> {
    let scope =
        path(&if is_bare(text) && text != "~" { format!("./{text}") } else { text.into() })?;
    let (folder, name) = scope.rsplit_once('/').unwrap_or(("", &scope));
    let has_wild_folder = name.contains('*') && folder.contains(['?', '[']);
    if folder.contains('*') || has_wild_folder || matches!(name, "" | "." | ".." | "~") {
        return Err("write a socket's path, with `*` only in its last name, as in `~/run/*.sock`");
    }
    Ok(scope)
}

fn key(text: &str) -> Result<String, Problem> {
    const FORM: Problem = "write a variable and a host, as in `API_KEY@api.example.com`, and \
                           perhaps a header, as in `API_KEY@api.example.com#x-token`";
    let (variable, host, header) = split_key(text).ok_or(FORM)?;
    let is_word = |word: &str| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        !word.is_empty() && word.bytes().all(is_plain)
    };
    if !is_word(variable) || !header.is_none_or(is_word) {
        return Err(FORM);
    }
    let host = endpoint(host)?;
    match split_port(&host) {
        ("*", _) => return Err("a key that may go to any host is no secret; name the host"),
        (name, None) if super::address::is_loopback(name) => {
            return Err("any program can listen on this machine, so name the port too");
        }
        _ => {}
    }
    let header = header.map(|name| format!("#{}", name.to_ascii_lowercase()));
    Ok(format!("{variable}@{host}{}", header.unwrap_or_default()))
}

fn endpoint(text: &str) -> Result<String, Problem> {
    const FORM: Problem = "write a host and perhaps a port, with no scheme or path, as in \
                           `example.com`, `*.example.com`, `localhost:8080` or `[::1]:8080`";
    if let Ok(address) = text.parse::<Ipv6Addr>() {
        return Ok(super::address::host_text(address.into()));
    }
    if text.contains('/') {
        return Err(FORM);
    }
    let (host, port) = split_port(text);
    let host = match host.strip_prefix("*.") {
        _ if host == "*" => host.to_owned(),
        Some(domain) => match Host::parse(domain) {
            Ok(domain @ Host::Domain(_)) => format!("*.{}", host_name(&domain).ok_or(FORM)?),
            _ => return Err(FORM),
        },
        None => Host::parse(host).ok().as_ref().and_then(host_name).ok_or(FORM)?,
    };
    match port.map(str::parse::<u16>) {
        None => Ok(host),
        Some(Ok(port)) if port > 0 => Ok(format!("{host}:{port}")),
        Some(_) => Err("a port is a number from 1 to 65535; leave it out to mean any port"),
    }
}

/// A host as scopes spell it, so that no other spelling slips past an exclusion.
pub(super) fn host_name<S: AsRef<str>>(host: &Host<S>) -> Option<String> {
    match host {
        Host::Ipv4(address) => Some(address.to_string()),
        Host::Ipv6(address) => Some(super::address::host_text((*address).into())),
        Host::Domain(domain) => {
            let domain = domain.as_ref().strip_suffix('.').unwrap_or(domain.as_ref());
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
            let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_plain);
            domain.split('.').all(is_label).then(|| domain.to_ascii_lowercase())
        }
    }
}

/// The variable, the host and the header of a `key` scope.
pub(super) fn split_key(scope: &str) -> Option<(&str, &str, Option<&str>)> {
    let (variable, rest) = scope.split_once('@')?;
    Some(match rest.split_once('#') {
        Some((host, header)) => (variable, host, Some(header)),
        None => (variable, rest, None),
    })
}

/// The host and the port of a `net` scope.
pub(super) fn split_port(scope: &str) -> (&str, Option<&str>) {
    match scope.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (scope, None),
    }
}
