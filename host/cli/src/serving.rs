//! The extensions of the command line and the configuration, for `carrel serve`.

use std::path::Path;
use std::sync::Arc;

use carrel_host::{Extension, Host, async_trait};
use carrel_server::{LeftOut, Loaded, Loader, Refusal, Setup, Wanted};

use crate::config::{self, Config, ExtensionConfig};
use crate::loading;
use crate::selection::Selection;

struct Configured {
    host: Host,
    selection: Arc<Selection>,
    /// As it was at the handshake, which fixed the host's limits.
    config: Config,
}

pub(crate) fn setup(selection: Selection) -> Setup {
    let selection = Arc::new(selection);
    Box::new(move || {
        let config = selection.config().map_err(refusal("config"))?;
        let host = loading::host(&config).map_err(refusal("setup"))?.build()?;
        Ok(Box::new(Configured { host, selection: Arc::clone(&selection), config }))
    })
}

fn refusal(kind: &'static str) -> impl Fn(anyhow::Error) -> Refusal {
    move |error| Refusal::new(kind, format!("{error:#}"))
}

fn loaded(extension: Extension, wanted: &ExtensionConfig) -> Loaded {
    Loaded { extension, source: wanted.source.clone(), grants: wanted.grants.clone() }
}

impl Configured {
    fn reread(&self) -> Result<Config, Refusal> {
        self.selection.config().map_err(refusal("config"))
    }

    async fn load_one(&self, wanted: &ExtensionConfig) -> Result<Loaded, Refusal> {
        let extension = loading::extension(&self.host, &self.config, wanted).await;
        Ok(loaded(extension.map_err(refusal("load"))?, wanted))
    }
}

#[async_trait]
impl Loader for Configured {
    fn host(&self) -> &Host {
        &self.host
    }

    fn configuration(&self) -> &Path {
        &self.config.path
    }

    async fn load(&self, wanted: Wanted) -> Result<Loaded, Refusal> {
        let Wanted { source, name, grants, required, digest, limits } = wanted;
        let name = name.unwrap_or_else(|| config::name_for(&source));
        config::check_name(&name).map_err(Refusal::invalid)?;
        let wanted = ExtensionConfig {
            name,
            source,
            grants,
            required,
            digest,
            limits,
            ..ExtensionConfig::default()
        };
        self.load_one(&wanted).await
    }

    async fn load_named(&self, name: &str) -> Result<Loaded, Refusal> {
        let config = self.reread()?;
        let wanted = config
            .extension(name)
            .ok_or_else(|| Refusal::not_found("configured extension", name))?;
        self.load_one(wanted).await
    }

    async fn load_all(&self) -> Result<Vec<Result<Loaded, LeftOut>>, Refusal> {
        let config = self.reread()?;
        let mut all = Vec::new();
        for wanted in &config.extensions {
            let outcome = loading::extension(&self.host, &config, wanted).await;
            all.push(outcome.map(|extension| loaded(extension, wanted)).map_err(|error| {
                let (required, message) = match loading::excuse(wanted, error) {
                    Ok(warning) => (false, warning),
                    Err(error) => (true, format!("{error:#}")),
                };
                LeftOut { extension: wanted.name.clone(), message, required }
            }));
        }
        Ok(all)
    }
}
