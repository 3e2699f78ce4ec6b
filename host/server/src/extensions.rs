//! The handshake, which sets up the host, and the methods that load extensions into it.

use std::collections::{BTreeMap, HashMap};
use std::path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use carrel_host::{
    API_VERSION, Capability, Extension, Grant, Grants, Host, Level, Limit, Limits, Report,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::LONGEST_MESSAGE;
use crate::call::{Params, Refusal, Reply, reply};
use crate::channel::Channel;
use crate::loader::{LeftOut, Loaded, Loader, Setup, Wanted};

/// Changes only when a client that speaks the last one would break.
const PROTOCOL: u64 = 1;

const LOAD_PARAMETERS: &[&str] =
    &["source", "name", "allow", "deny", "required", "digest", "limits"];

pub(crate) struct Extensions {
    loader: Box<dyn Loader>,
    loaded: Mutex<HashMap<u64, Extension>>,
    /// What the server was given, as it was last loaded.
    given: tokio::sync::Mutex<Option<Vec<Result<Loaded, LeftOut>>>>,
    last_id: AtomicU64,
}

impl Extensions {
    pub(crate) fn initialize(setup: &Setup, params: &Params) -> Result<Extensions, Refusal> {
        let wanted: u64 = params.get("protocol")?;
        if wanted != PROTOCOL {
            let older = if wanted > PROTOCOL { "Carrel" } else { "the client" };
            let message = format!(
                "the client speaks protocol {wanted} and this Carrel speaks {PROTOCOL}; upgrade {older}"
            );
            return Err(Refusal::new("version", message));
        }
        Ok(Extensions {
            loader: setup()?,
            loaded: Mutex::default(),
            given: tokio::sync::Mutex::default(),
            last_id: AtomicU64::new(0),
        })
    }

    pub(crate) fn host(&self) -> &Host {
        self.loader.host()
    }

    pub(crate) fn greeting(&self) -> Reply {
        let events = self.host().events().filter(|event| !event.is_reserved());
        reply(json!({
            "protocol": PROTOCOL,
            "version": env!("CARGO_PKG_VERSION"),
            "apiVersion": API_VERSION,
            "maxMessageSize": LONGEST_MESSAGE,
            "config": self.loader.configuration().to_string_lossy(),
            "events": events.map(|event| event.name()).collect::<Vec<_>>(),
        }))
    }

    pub(crate) fn find(&self, ids: Vec<u64>) -> Result<Vec<Extension>, Refusal> {
        let loaded = self.loaded.lock();
        let find =
            |id| loaded.get(&id).cloned().ok_or_else(|| Refusal::not_found("loaded extension", id));
        ids.into_iter().map(find).collect()
    }

    pub(crate) async fn load(&self, params: &Params) -> Reply {
        let loaded = match params.get::<Option<String>>("configured")? {
            Some(name) => {
                params.only(&["configured"])?;
                self.loader.load_named(&name).await?
            }
            None => self.loader.load(described(params)?).await?,
        };
        reply(self.keep(&loaded))
    }

    pub(crate) async fn load_configured(&self, params: &Params) -> Reply {
        let is_partial: bool = params.or_default("partial")?;
        let all = self.loader.load_all().await?;
        *self.given.lock().await = require_all(&all).is_ok().then(|| all.clone());
        if !is_partial {
            require_all(&all)?;
        }
        let left_out: Vec<_> = all.iter().filter_map(|one| one.as_ref().err()).collect();
        let extensions: Vec<_> = all.iter().flatten().map(|loaded| self.keep(loaded)).collect();
        reply(json!({"leftOut": left_out, "extensions": extensions}))
    }

    /// The extensions that the server was given, for a session that names none. Its client is told
    /// of any that had to be left out.
    pub(crate) async fn given(&self, channel: &Channel) -> Result<Vec<Extension>, Refusal> {
        let mut given = self.given.lock().await;
        let all = match given.take() {
            Some(all) => all,
            None => self.loader.load_all().await?,
        };
        require_all(&all)?;
        let mut extensions = Vec::new();
        for one in given.insert(all) {
            match one {
                Ok(loaded) => extensions.push(loaded.extension.clone()),
                Err(left_out) => channel.report(&Report::log(
                    &left_out.extension,
                    Level::Error,
                    left_out.message.clone(),
                )),
            }
        }
        Ok(extensions)
    }

    pub(crate) fn unload(&self, params: &Params) -> Reply {
        self.loaded.lock().remove(&params.get("extension")?);
        reply(())
    }

    /// Gives it a number, and describes it.
    fn keep(&self, loaded: &Loaded) -> Value {
        let Loaded { extension, source, grants } = loaded;
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let held =
            Capability::ALL.iter().filter(|capability| extension.permissions().has(**capability));
        let description = json!({
            "id": id,
            "name": extension.name(),
            "source": source.to_string_lossy(),
            "digest": extension.digest(),
            "required": extension.is_required(),
            "manifest": extension.manifest(),
            "allow": grants.allowed(),
            "deny": grants.denied(),
            "capabilities": held.map(|it| json!({"name": it, "risk": it.risk_level()})).collect::<Vec<_>>(),
        });
        self.loaded.lock().insert(id, extension.clone());
        description
    }
}

fn require_all(all: &[Result<Loaded, LeftOut>]) -> Result<(), Refusal> {
    match all.iter().filter_map(|one| one.as_ref().err()).find(|left_out| left_out.required) {
        Some(left_out) => Err(Refusal::new("load", &left_out.message)),
        None => Ok(()),
    }
}

fn described(params: &Params) -> Result<Wanted, Refusal> {
    params.only(LOAD_PARAMETERS)?;
    let source = path::absolute(params.text("source")?)
        .map_err(|error| Refusal::invalid(format!("`source`: {error}")))?;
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
    Ok(Wanted {
        name: params.get("name")?,
        source,
        grants,
        required: params.get("required")?,
        digest: digest.transpose().map_err(Refusal::invalid)?,
        limits,
    })
}
