//! The handshake, which sets up the host, and the methods that load extensions into it.

use std::collections::{BTreeMap, HashMap};
use std::path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::{API_VERSION, Capability, Extension, Grant, Grants, Host, Limit, Limits};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::LONGEST_MESSAGE;
use super::call::{Params, Refusal, Reply, reply};
use super::channel::Channel;
use crate::config::{self, Config, ExtensionConfig};
use crate::loading::{self, Loaded};
use crate::selection::Selection;

/// Changes only when a client that speaks the last one would break.
const PROTOCOL: u64 = 1;

const LOAD_PARAMETERS: &[&str] =
    &["source", "name", "allow", "deny", "required", "digest", "limits"];

pub(super) struct Extensions {
    pub(super) host: Host,
    selection: Arc<Selection>,
    /// As it was at the handshake, which fixed the host's limits.
    config: Config,
    loaded: Mutex<HashMap<u64, Extension>>,
    /// What the command line and the configuration came to when they were last loaded whole.
    given: tokio::sync::Mutex<Option<Loaded>>,
    last_id: AtomicU64,
}

fn refusal(kind: &'static str) -> impl Fn(anyhow::Error) -> Refusal {
    move |error| Refusal::new(kind, format!("{error:#}"))
}

impl Extensions {
    pub(super) fn initialize(
        selection: Arc<Selection>,
        params: &Params,
    ) -> Result<Extensions, Refusal> {
        let wanted: u64 = params.get("protocol")?;
        if wanted != PROTOCOL {
            let older = if wanted > PROTOCOL { "Carrel" } else { "the client" };
            let message = format!(
                "the client speaks protocol {wanted} and this Carrel speaks {PROTOCOL}; upgrade {older}"
            );
            return Err(Refusal::new("version", message));
        }
        let config = selection.config().map_err(refusal("config"))?;
        let host = loading::host(&config).map_err(refusal("setup"))?.build()?;
        Ok(Extensions {
            host,
            selection,
            config,
            loaded: Mutex::default(),
            given: tokio::sync::Mutex::default(),
            last_id: AtomicU64::new(0),
        })
    }

    pub(super) fn greeting(&self) -> Reply {
        let events = self.host.events().filter(|event| !event.is_reserved());
        reply(json!({
            "protocol": PROTOCOL,
            "version": env!("CARGO_PKG_VERSION"),
            "apiVersion": API_VERSION,
            "maxMessageSize": LONGEST_MESSAGE,
            "config": self.config.path.to_string_lossy(),
            "events": events.map(|event| event.name()).collect::<Vec<_>>(),
        }))
    }

    pub(super) fn find(&self, ids: Vec<u64>) -> Result<Vec<Extension>, Refusal> {
        let loaded = self.loaded.lock();
        let find =
            |id| loaded.get(&id).cloned().ok_or_else(|| Refusal::not_found("loaded extension", id));
        ids.into_iter().map(find).collect()
    }

    pub(super) async fn load(&self, params: &Params) -> Reply {
        let wanted = match params.get::<Option<String>>("configured")? {
            Some(name) => {
                params.only(&["configured"])?;
                let found = self.reread()?.extension(&name).cloned();
                found.ok_or_else(|| Refusal::not_found("configured extension", name))?
            }
            None => described(params)?,
        };
        let extension = loading::extension(&self.host, &self.config, &wanted).await;
        reply(self.keep(extension.map_err(refusal("load"))?, &wanted))
    }

    pub(super) async fn load_configured(&self, params: &Params) -> Reply {
        let is_partial: bool = params.or_default("partial")?;
        let mut config = self.reread()?;
        let mut all = Loaded::default();
        let mut described = Vec::new();
        let mut left_out = Vec::new();
        let mut is_whole = true;
        // One at a time, so that a required one which fails does not hide the others.
        for wanted in std::mem::take(&mut config.extensions) {
            config.extensions = vec![wanted.clone()];
            let loaded = match loading::extensions(&self.host, &config).await {
                Ok(loaded) => loaded,
                Err(error) if is_partial => {
                    let message = format!("{error:#}");
                    left_out.push(
                        json!({"extension": wanted.name, "message": message, "required": true}),
                    );
                    is_whole = false;
                    continue;
                }
                Err(error) => return Err(refusal("load")(error)),
            };
            for (name, message) in &loaded.left_out {
                left_out.push(json!({"extension": name, "message": message, "required": false}));
            }
            described.extend(loaded.extensions.iter().map(|it| (it.clone(), wanted.clone())));
            all.extensions.extend(loaded.extensions);
            all.left_out.extend(loaded.left_out);
        }
        *self.given.lock().await = is_whole.then_some(all);
        let extensions: Vec<_> =
            described.into_iter().map(|(it, wanted)| self.keep(it, &wanted)).collect();
        reply(json!({"leftOut": left_out, "extensions": extensions}))
    }

    /// The extensions that the server was given, for a session that names none. Its client is told
    /// of any that had to be left out.
    pub(super) async fn given(&self, channel: &Channel) -> Result<Vec<Extension>, Refusal> {
        let mut given = self.given.lock().await;
        let loaded = match given.take() {
            Some(loaded) => loaded,
            None => {
                loading::extensions(&self.host, &self.reread()?).await.map_err(refusal("load"))?
            }
        };
        for (name, message) in &loaded.left_out {
            let report =
                json!({"type": "log", "extension": name, "level": "error", "text": message});
            channel.tell("agent/report", json!({"report": report}));
        }
        Ok(given.insert(loaded).extensions.clone())
    }

    pub(super) fn unload(&self, params: &Params) -> Reply {
        self.loaded.lock().remove(&params.get("extension")?);
        reply(())
    }

    fn reread(&self) -> Result<Config, Refusal> {
        self.selection.config().map_err(refusal("config"))
    }

    /// Gives it a number, and describes it.
    fn keep(&self, extension: Extension, wanted: &ExtensionConfig) -> Value {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let held =
            Capability::ALL.iter().filter(|capability| extension.permissions().has(**capability));
        let description = json!({
            "id": id,
            "name": extension.name(),
            "source": wanted.source.to_string_lossy(),
            "digest": extension.digest(),
            "required": extension.is_required(),
            "manifest": extension.manifest(),
            "allow": wanted.grants.allowed(),
            "deny": wanted.grants.denied(),
            "capabilities": held.map(|it| json!({"name": it, "risk": it.risk_level()})).collect::<Vec<_>>(),
        });
        self.loaded.lock().insert(id, extension);
        description
    }
}

fn described(params: &Params) -> Result<ExtensionConfig, Refusal> {
    params.only(LOAD_PARAMETERS)?;
    let source = path::absolute(params.text("source")?)
        .map_err(|error| Refusal::invalid(format!("`source`: {error}")))?;
    let name = params.get::<Option<String>>("name")?.unwrap_or_else(|| config::name_for(&source));
    config::check_name(&name).map_err(Refusal::invalid)?;
    let grants =
        params.or_default::<Vec<Grant>>("allow")?.into_iter().fold(Grants::new(), Grants::allow);
    let grants = params.or_default::<Vec<Grant>>("deny")?.into_iter().fold(grants, Grants::deny);
    let digest = params.get::<Option<String>>("digest")?.map(|digest| digest.parse());
    let mut limits = Limits::new();
    for (name, value) in params.or_default::<BTreeMap<String, Value>>("limits")? {
        let limit: Limit = name.parse().map_err(Refusal::invalid)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        limits = limits.with(limit, limit.parse_value(&text).map_err(Refusal::invalid)?);
    }
    Ok(ExtensionConfig {
        name,
        source,
        grants,
        required: params.get("required")?,
        digest: digest.transpose().map_err(Refusal::invalid)?,
        limits,
        ..ExtensionConfig::default()
    })
}
