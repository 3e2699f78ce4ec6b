//! A component in an OCI registry, stored as `wkg oci push` and `oras push` store one.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::http::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};

use super::Package;

const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";

/// Registries themselves take no larger manifest.
const LARGEST_MANIFEST: u64 = 4 << 20;

/// Twice the default `component-size`.
const LARGEST_LAYER: u64 = 256 << 20;

const RESPONSE_TIME: Duration = Duration::from_secs(60);
const BODY_TIME: Duration = Duration::from_secs(1800);

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

struct Registry<'a> {
    agent: Agent,
    host: &'a str,
    repository: &'a str,
    authorization: Option<String>,
}

pub(super) fn split(text: &str) -> Result<(&str, &str)> {
    let (host, path) = text.split_once('/').unwrap_or_default();
    let end = host.len() + 1 + path.find([':', '@']).unwrap_or(path.len());
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./:@[]".contains(it);
    ensure!(
        (host.contains(['.', ':']) || host == "localhost")
            && !host.contains('@')
            && path.split(['/', ':', '@']).all(|name| name.starts_with(char::is_alphanumeric))
            && text.chars().all(is_plain),
        "write a registry, a repository and perhaps a tag or digest, as in oci:ghcr.io/user/name:1.0"
    );
    Ok(text.split_at(end))
}

pub(super) fn fetch(place: &str, reference: Option<&str>, folder: &Path) -> Result<Package> {
    let (host, repository) = place.split_once('/').unwrap_or_default();
    // Of `TAG@DIGEST`, the digest counts.
    let reference = reference.and_then(|it| it.rsplit('@').next()).unwrap_or("latest");
    let mut registry = Registry { agent: agent(host), host, repository, authorization: None };
    let manifest = registry.get(&format!("manifests/{reference}"), LARGEST_MANIFEST)?;
    let version = digest_of(&manifest);
    ensure!(!reference.contains(':') || reference == version, "its manifest has another digest");

    let Manifest { layers } =
        serde_json::from_slice(&manifest).context("its manifest is malformed")?;
    let layers: Vec<_> = layers.iter().filter(|layer| layer.media_type.contains("wasm")).collect();
    let [Layer { digest, .. }] = layers[..] else {
        bail!(
            "it is not a WebAssembly component: that has one layer, of the type application/wasm"
        );
    };
    let is_digest = digest
        .strip_prefix("sha256:")
        .is_some_and(|hex| hex.chars().all(|it| it.is_ascii_hexdigit()));
    ensure!(is_digest, "its layer has no SHA-256 digest");
    let component = registry.get(&format!("blobs/{digest}"), LARGEST_LAYER)?;
    ensure!(digest_of(&component) == *digest, "what the registry sent does not match its digest");

    let source = folder.join(format!("{}.wasm", repository.rsplit('/').next().unwrap_or_default()));
    fs::write(&source, component)?;
    Ok(Package { source, version, obstacles: Vec::new(), notes: Vec::new() })
}

fn digest_of(content: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(content))
}

/// Only a registry on this machine is spoken to without TLS.
fn is_local(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| {
        host.strip_prefix(name).is_some_and(|port| port.is_empty() || port.starts_with(':'))
    })
}

fn agent(host: &str) -> Agent {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is quick to build everywhere"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
        .https_only(!is_local(host))
        .http_status_as_error(false)
        .timeout_connect(Some(RESPONSE_TIME))
        .timeout_recv_response(Some(RESPONSE_TIME))
        .timeout_recv_body(Some(BODY_TIME));
    if is_local(host) { config.proxy(None) } else { config }.build().into()
}

impl Registry<'_> {
    fn get(&mut self, path: &str, largest: u64) -> Result<Vec<u8>> {
        let scheme = if is_local(self.host) { "http" } else { "https" };
        let host = if self.host == "docker.io" { "registry-1.docker.io" } else { self.host };
        let url = format!("{scheme}://{host}/v2/{}/{path}", self.repository);
        let mut response = self.send(&url)?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let challenge =
                response.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
            self.authorization = self.log_in(challenge.unwrap_or_default())?;
            response = self.send(&url)?;
        }
        match response.status().as_u16() {
            200 => Ok(response.body_mut().with_config().limit(largest).read_to_vec()?),
            404 => bail!("it was not found in the registry; check the name and the tag"),
            401 | 403 => {
                bail!("it was not found, or is private; for that, run `docker login {host}`")
            }
            _ => bail!("the registry answered {}", response.status()),
        }
    }

    fn send(&self, url: &str) -> Result<Response<ureq::Body>> {
        let mut request = self.agent.get(url).header(ACCEPT, MANIFEST_TYPES);
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        request.call().with_context(|| format!("cannot reach {}", self.host))
    }

    /// Public registries too want a token, which they give to anyone.
    fn log_in(&mut self, challenge: &str) -> Result<Option<String>> {
        self.authorization = self.stored_login();
        let challenges = http_auth::parse_challenges(challenge).unwrap_or_default();
        let bearer = challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer"));
        let Some(bearer) = bearer else { return Ok(self.authorization.take()) };
        let parameter = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let scope = format!("repository:{}:pull", self.repository);
        let query = [("service", parameter("service").unwrap_or_default()), ("scope", scope)];
        let url = url::Url::parse_with_params(&parameter("realm").unwrap_or_default(), query)
            .context("the registry does not say where to get a token")?;
        let answer = self.send(url.as_str())?.body_mut().read_to_vec()?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(token.map(|token| format!("Bearer {token}")))
    }

    /// What `docker login` or `oras login` wrote, unless they used a credential helper.
    fn stored_login(&self) -> Option<String> {
        let folder = std::env::var_os("DOCKER_CONFIG").map(Into::into);
        let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
        let settings: Value =
            serde_json::from_slice(&fs::read(folder.join("config.json")).ok()?).ok()?;
        Some(format!("Basic {}", settings["auths"][self.host]["auth"].as_str()?))
    }
}
