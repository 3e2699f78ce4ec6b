//! Which proxy a request goes through, by the session's variables. They are read as Pi reads them.

use carrel_contract::refusal::Refusal;
use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use url::Url;

/// In each list the first that is set counts, even if it is empty.
const FOR_HTTP: [&str; 2] = ["http_proxy", "HTTP_PROXY"];
const FOR_HTTPS: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const EXEMPTIONS: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// A proxy that the user has set.
pub(crate) struct Proxy {
    /// What errors call it. The variable's value may hold a password, so none quotes that.
    pub(crate) variable: &'static str,
    pub(crate) value: String,
    /// Its address and its credentials.
    pub(crate) server: Intercept,
}

impl Proxy {
    /// The proxy for `url`, or `None` if the request goes straight to its host.
    pub(crate) fn choose(
        url: &Url,
        read: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Proxy>, Refusal> {
        let setting = |names: [&'static str; 2]| {
            let (name, value) = names.into_iter().find_map(|name| Some((name, read(name)?)))?;
            let value = value.trim().to_owned();
            (!value.is_empty()).then_some((name, value))
        };
        let chosen = match url.scheme() {
            "https" => setting(FOR_HTTPS).or_else(|| setting(FOR_HTTP)),
            _ => setting(FOR_HTTP),
        };
        let Some((variable, value)) = chosen else { return Ok(None) };
        if setting(EXEMPTIONS).is_some_and(|(_, list)| is_exempt(url, &list)) {
            return Ok(None);
        }
        // Going round a proxy that cannot be understood would send what the user meant it to see.
        let server = parse(&value).ok_or_else(|| {
            Refusal::Unsupported(format!(
                "{variable} does not name a proxy that Carrel can use; write it as \
                 `http://HOST:PORT`, `https://HOST:PORT` or `socks5://HOST:PORT`"
            ))
        })?;
        Ok(Some(Proxy { variable, value, server }))
    }

    pub(crate) fn is_socks(&self) -> bool {
        self.server.uri().scheme_str() == Some("socks5")
    }
}

fn parse(value: &str) -> Option<Intercept> {
    /// The port of a SOCKS proxy that names none.
    const SOCKS_PORT: u16 = 1080;

    // `Url` escapes what people leave bare in a password, such as an `@`.
    let scheme = if value.contains("://") { "" } else { "http://" };
    let mut url = Url::parse(&format!("{scheme}{value}")).ok()?;
    match url.scheme() {
        "http" | "https" => {}
        "socks" | "socks5" | "socks5h" => {
            url.set_scheme("socks5").ok()?;
            url.set_port(url.port().or(Some(SOCKS_PORT))).ok()?;
        }
        _ => return None,
    }
    // With no exemptions of its own, the matcher gives the same answer for every destination.
    Matcher::builder().all(url.as_str()).build().intercept(&Uri::from_static("http://any"))
}

/// Whether `NO_PROXY` covers `url`. An entry is `*`, a host with those below it, or `*.HOST` for
/// only those below it, each with or without a port.
fn is_exempt(url: &Url, list: &str) -> bool {
    let host = bare(url.host_str().unwrap_or_default());
    let list = list.to_ascii_lowercase();
    list.split(|character: char| character == ',' || character.is_whitespace()).any(|entry| {
        let (name, port) = split_port(entry);
        if port.is_some_and(|port| Some(port) != url.port_or_known_default()) {
            return false;
        }
        let domain = bare(name.strip_prefix("*.").or(name.strip_prefix('.')).unwrap_or(name));
        let is_below = host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
        name == "*" || is_below || (host == domain && !name.starts_with('*'))
    })
}

fn split_port(entry: &str) -> (&str, Option<u16>) {
    // The colons of an IPv6 address without brackets are its own.
    if let Some((name, port)) = entry.rsplit_once(':')
        && (name.ends_with(']') || !name.contains(':'))
        && let Ok(port) = port.parse()
    {
        return (name, Some(port));
    }
    (entry, None)
}

/// A host without the brackets of an IPv6 address or the final dot of a full name.
fn bare(host: &str) -> &str {
    host.trim_matches(['[', ']']).trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exemption_covers_a_host_and_those_below_it() {
        let cases = [
            ("example.com", "http://example.com", true),
            ("other, EXAMPLE.com.", "http://api.example.com.", true),
            (".example.com", "http://example.com", true),
            ("*.example.com", "http://api.example.com", true),
            ("*.example.com", "http://example.com", false),
            ("example.com", "http://badexample.com", false),
            ("example.com:443", "https://example.com", true),
            ("example.com:443", "http://example.com", false),
            ("other *", "http://example.com", true),
            ("*:8080", "http://example.com", false),
            ("::1", "http://[::1]:8080", true),
            ("[::1]:8080", "http://[::1]:8080", true),
            (",,", "http://example.com", false),
        ];
        for (list, url, expected) in cases {
            assert_eq!(is_exempt(&url.parse().unwrap(), list), expected, "{list} for {url}");
        }
    }
}
