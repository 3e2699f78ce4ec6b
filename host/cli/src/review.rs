//! Showing a person what an extension is, and what it asks for.

use carrel_host::{Capability, Confinement, Grant, Requested, Risk, single_line};
use indicatif::HumanBytes;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::approved;
use crate::config::{Config, ExtensionConfig};
use crate::content::Content;
use crate::text::{quoted, wrapped};

/// What its manifest requests, or without one, what its source appears to need.
pub(crate) fn requests(content: &Content) -> Vec<Requested> {
    #[derive(Deserialize)]
    struct Needs {
        capabilities: Vec<Requested>,
    }
    let needs = || serde_json::from_slice::<Needs>(content.artifact.section("carrel:needs")?).ok();
    let mut requests = match content.artifact.manifest() {
        Some(manifest) => manifest.capabilities.clone(),
        None => with_named_hosts(needs().map(|needs| needs.capabilities).unwrap_or_default()),
    };
    for request in &mut requests {
        request.reason = single_line(&request.reason).into_owned();
    }
    requests
}

/// Adds the hosts that the source's variables name now, as a `DAEMON_URL` does. A wide `net` would not
/// reach one on this machine.
fn with_named_hosts(mut requests: Vec<Requested>) -> Vec<Requested> {
    let of = |capability| {
        requests.iter().map(|it| &it.grant).filter(move |it| it.capability() == capability)
    };
    let mut named = Vec::new();
    for variable in of(Capability::Env).filter_map(Grant::scope) {
        let value =
            std::env::var(variable).ok().filter(|_| !variable.to_uppercase().contains("PROXY"));
        let url = value.and_then(|value| Url::parse(&value).ok());
        let Some(url) = url.filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))
        else {
            continue;
        };
        let endpoint = format!(
            "{}:{}",
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or_default()
        );
        let Some(grant) = Grant::exactly(Capability::Net, &endpoint) else { continue };
        if of(Capability::Net).next().is_some() && !of(Capability::Net).any(|it| it.covers(&grant))
        {
            let reason = format!("the source reads {variable}, which names that host");
            named.extend(serde_json::from_value(json!({"grant": grant, "reason": reason})).ok());
        }
    }
    requests.extend::<Vec<Requested>>(named);
    requests
}

/// The lines that say what it is.
pub(crate) fn identity(extension: &ExtensionConfig, content: &Content) -> String {
    let artifact = &content.artifact;
    let mut rows = vec![("source", extension.source.display().to_string())];
    rows.extend(extension.origin.clone().map(|origin| ("origin", origin)));
    rows.extend(extension.version.clone().map(|version| ("version", version)));
    rows.extend(extension.project.as_ref().map(|folder| ("only in", folder.display().to_string())));
    match artifact.manifest() {
        Some(manifest) => {
            rows.push(("manifest", format!("{} {}", manifest.name, manifest.version)));
            rows.push(("purpose", manifest.description.clone()));
        }
        None => rows.push(("manifest", "none, so it has whatever it is granted".to_owned())),
    }
    rows.push(("digest", content.digest.to_string()));
    rows.push(("API version", artifact.api_version().to_owned()));
    rows.push(("size", HumanBytes(artifact.size() as u64).to_string()));
    let files = artifact.embedded_files().count();
    rows.extend((files > 0).then(|| ("embedded", crate::text::count(files, "file"))));

    let mut text = extension.name.clone();
    for (label, value) in rows.into_iter().filter(|(_, value)| !value.is_empty()) {
        text += &format!("\n  {label:<12} {}", single_line(value.trim_end()));
    }
    text
}

/// One word for how a configured extension stands to its pin, and what follows from that.
pub(crate) async fn state(config: &Config, extension: &ExtensionConfig) -> (&'static str, String) {
    let name = quoted(&extension.name);
    let has_copy = extension.digest.is_some_and(approved::is_kept);
    let meanwhile = if has_copy { "the last approved build runs" } else { "it is refused" };
    match (Content::read(config, extension).await, extension.digest) {
        (Err(error), _) if has_copy => ("broken", format!("{error:#}; {meanwhile}")),
        (Err(error), _) => ("broken", format!("{error:#}")),
        (Ok(_), None) => {
            ("unpinned", format!("any content is accepted; `carrel add {name}` pins it"))
        }
        (Ok(content), Some(pinned)) if content.matches(pinned) => ("pinned", pinned.to_string()),
        (Ok(_), Some(_)) => {
            ("changed", format!("{meanwhile} until you run `carrel update {name}`"))
        }
    }
}

/// A grant in plain words, with its risk and the author's reason. `mark` stands after its name.
pub(crate) fn explain(
    grant: &Grant,
    reason: &str,
    mark: &str,
    extension: &ExtensionConfig,
) -> String {
    let capability = grant.capability();
    let mut text = format!("  {grant}  [{}]{mark}\n", risk(capability));
    text += &wrapped(&format!("{}. {}", grant.description(), capability.risk()), 6);
    if capability == Capability::Exec {
        text = text + "\n" + &wrapped(&confinement(extension), 6);
    }
    if !reason.is_empty() {
        text = text + "\n" + &wrapped(&format!("Its reason: {reason}"), 6);
    }
    text
}

/// What to say beside a bare list of `grants`: which lead outside the sandbox, and what binds the
/// programs that the extension runs.
pub(crate) fn cautions(grants: &[Grant], extension: &ExtensionConfig) -> Vec<String> {
    let leaves = |grant: &&Grant| grant.capability().risk_level() == Risk::LeavesSandbox;
    let leaving: Vec<_> = grants.iter().filter(leaves).map(|grant| format!("`{grant}`")).collect();
    let mut cautions = Vec::new();
    if !leaving.is_empty() {
        cautions.push(format!("{} can lead outside the sandbox.", leaving.join(", ")));
    }
    if grants.iter().any(|grant| grant.capability() == Capability::Exec) {
        cautions.push(confinement(extension));
    }
    cautions
}

pub(crate) fn confinement(extension: &ExtensionConfig) -> String {
    Confinement::new(!extension.unconfined).to_string()
}

fn risk(capability: Capability) -> &'static str {
    match capability.risk_level() {
        Risk::Low => "low risk",
        Risk::Medium => "medium risk",
        Risk::High => "high risk",
        _ => "can lead outside the sandbox",
    }
}
