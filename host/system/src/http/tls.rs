//! Which authorities a request trusts: the system's, and those in `NODE_EXTRA_CA_CERTS`.

use std::path::Path;
use std::sync::Arc;

use carrel_contract::refusal::Refusal;
use parking_lot::Mutex;
use rustls::client::{Resumption, WantsClientCert};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use rustls_platform_verifier::Verifier;

use crate::System;
use crate::errors::{failed, unblock};

const EXTRA_AUTHORITIES: &str = "NODE_EXTRA_CA_CERTS";

/// Sessions nearly always share one file. Each configuration holds a copy of the system's roots.
const CONFIGURATIONS_KEPT: usize = 8;

type Authorities = Vec<CertificateDer<'static>>;

pub(crate) struct Trust {
    pub(crate) config: Arc<ClientConfig>,
    /// Why the file of extra authorities added none. As in Node, the system's still count.
    problem: Option<String>,
}

impl System {
    pub(crate) async fn trust(&self) -> Result<Trust, Refusal> {
        let extra = self.environment.variable(EXTRA_AUTHORITIES).filter(|path| !path.is_empty());
        let extra = extra.map(|path| self.environment.cwd.join(path));
        unblock(move || Trust::system_and(extra.as_deref())).await
    }
}

impl Trust {
    /// Adds the next step to the reason why a connection failed, if it lies in these authorities.
    pub(crate) fn advise(&self, reason: String) -> String {
        if !reason.contains("UnknownIssuer") {
            return reason;
        }
        let advice = format!("name a private authority's file in {EXTRA_AUTHORITIES}");
        format!("{reason}; {}", self.problem.as_ref().unwrap_or(&advice))
    }

    /// For plain HTTP, which then works on a machine without certificates.
    pub(super) fn nobody() -> Result<Trust, Refusal> {
        let config = finish(builder()?.with_root_certificates(RootCertStore::empty()));
        Ok(Trust { config, problem: None })
    }

    /// Blocks, to read `extra` and, the first time that it is seen, the system's certificates.
    fn system_and(extra: Option<&Path>) -> Result<Trust, Refusal> {
        match extra.map_or(Ok(Vec::new()), read_authorities) {
            Ok(authorities) => Ok(Trust { config: verifying(authorities)?, problem: None }),
            Err(reason) => {
                let problem = format!("the file that {EXTRA_AUTHORITIES} names {reason}");
                Ok(Trust { config: verifying(Vec::new())?, problem: Some(problem) })
            }
        }
    }
}

/// The error goes to the guest, so it names no path.
fn read_authorities(file: &Path) -> Result<Authorities, String> {
    // Reading a pipe would never end.
    if !file.is_file() {
        return Err("does not exist, or is not a regular file".to_owned());
    }
    let content = std::fs::read(file).map_err(|error| format!("cannot be read: {error}"))?;
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
    // One odd certificate in a company's bundle must not cost the others.
    let is_usable = |found: &CertificateDer<'_>| RootCertStore::empty().add(found.clone()).is_ok();
    let authorities: Authorities =
        CertificateDer::pem_slice_iter(content).flatten().filter(is_usable).collect();
    if authorities.is_empty() {
        return Err("holds no certificate in PEM form".to_owned());
    }
    Ok(authorities)
}

fn verifying(extra: Authorities) -> Result<Arc<ClientConfig>, Refusal> {
    static KEPT: Mutex<Vec<(Authorities, Arc<ClientConfig>)>> = Mutex::new(Vec::new());
    let mut kept = KEPT.lock();
    if let Some((_, config)) = kept.iter().find(|(known, _)| *known == extra) {
        return Ok(Arc::clone(config));
    }
    let verifier = Verifier::new_with_extra_roots(extra.clone(), provider()).map_err(failure)?;
    // "Dangerous" is rustls's word for any verifier but its own. This is the platform's.
    let config =
        finish(builder()?.dangerous().with_custom_certificate_verifier(Arc::new(verifier)));
    kept.insert(0, (extra, Arc::clone(&config)));
    kept.truncate(CONFIGURATIONS_KEPT);
    Ok(config)
}

fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is quick to build everywhere"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Refusal> {
    let builder = ClientConfig::builder_with_provider(provider());
    builder.with_safe_default_protocol_versions().map_err(failure)
}

fn finish(builder: ConfigBuilder<ClientConfig, WantsClientCert>) -> Arc<ClientConfig> {
    let mut config = builder.with_no_client_auth();
    // Tickets would be state shared between sessions, by which a server could link them.
    config.resumption = Resumption::disabled();
    Arc::new(config)
}

fn failure(error: rustls::Error) -> Refusal {
    failed("EPROTO", "TLS", &error.to_string())
}
