//! `carrel serve`: the server on standard input and output, with the extensions of the command line and
//! the configuration.

mod stdio;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carrel_contract::profile::Profile;
use carrel_host::{Extension, Host, HostBuilder, async_trait};
use carrel_server::{ErrorKind, Given, LeftOut, Loaded, Loader, RpcError, Setup, Wanted};
use futures::{FutureExt, StreamExt, stream};
use rustix::process::{self, Signal};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use self::stdio::{NonBlocking, Stdout};
use crate::config::{self, Config, ExtensionConfig};
use crate::granting::Follower;
use crate::loading;
use crate::selection::ExtensionArguments;

struct Configured {
    host: Host,
    selection: Arc<ExtensionArguments>,
    /// As it was at the handshake, which fixed the host's limits.
    config: Config,
    follower: Arc<Follower>,
}

/// Serves until the client closes either stream, or a signal says to stop.
pub(crate) async fn serve(selection: ExtensionArguments) -> io::Result<()> {
    let input_mode = NonBlocking::set(io::stdin())?;
    let _output_mode = NonBlocking::set(io::stdout())?;
    let input = stdio::input(input_mode.is_some())?;
    until_signalled(|stop| carrel_server::serve(setup(selection), input, Stdout::new(), stop)).await
}

/// Runs a server, which is told to stop by the usual signals, and then ends the builders that it started.
pub(crate) async fn until_signalled<Served>(
    serve: impl FnOnce(CancellationToken) -> Served,
) -> io::Result<()>
where
    Served: Future<Output = io::Result<()>> + Send + 'static,
{
    // In a session of its own, its process group holds its builders and nobody else's processes.
    if !io::stdin().is_terminal() {
        process::setsid().ok();
    }
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let mut signals = signal(kind)?;
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    // On a worker, because those wait for the input. One would have to wake the main thread.
    let served = tokio::spawn(serve(stop)).await;
    if process::getsid(None).is_ok_and(|session| session == process::getpid()) {
        process::kill_current_process_group(Signal::TERM).ok();
    }
    served?
}

pub(crate) fn setup(selection: ExtensionArguments) -> Setup {
    let selection = Arc::new(selection);
    Box::new(move |events| {
        let config = selection.config().map_err(refusal(ErrorKind::Config))?;
        let builder = loading::host(&config).map_err(refusal(ErrorKind::Setup))?;
        let host = events.into_iter().fold(builder, HostBuilder::event).build()?;
        let follower = selection.follower(&config);
        Ok(Box::new(Configured { host, selection: Arc::clone(&selection), config, follower }))
    })
}

fn refusal(kind: ErrorKind) -> impl FnOnce(anyhow::Error) -> RpcError {
    move |error| RpcError::new(kind, format!("{error:#}"))
}

fn loaded((extension, warning): (Extension, Option<String>), wanted: &ExtensionConfig) -> Loaded {
    Loaded { extension, source: wanted.source.clone(), grants: wanted.grants.clone(), warning }
}

impl Configured {
    fn reread(&self) -> Result<Config, RpcError> {
        self.selection.config().map_err(refusal(ErrorKind::Config))
    }

    async fn load_one(&self, wanted: &ExtensionConfig) -> Result<Loaded, RpcError> {
        let extension = loading::extension(&self.host, &self.config, wanted, &self.follower).await;
        Ok(loaded(extension.map_err(refusal(ErrorKind::Load))?, wanted))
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

    async fn load(&self, wanted: Wanted) -> Result<Loaded, RpcError> {
        let Wanted { source, name, grants, required, digest, limits } = wanted;
        let name = name.unwrap_or_else(|| config::name_for(&source));
        config::check_name(&name).map_err(RpcError::invalid)?;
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

    async fn load_named(&self, name: &str) -> Result<Loaded, RpcError> {
        let config = self.reread()?;
        let wanted = config
            .extension(name)
            .ok_or_else(|| RpcError::not_found("configured extension", name))?;
        self.load_one(wanted).await
    }

    async fn load_all(
        &self,
        cwd: &Path,
        except: &[PathBuf],
        agent: Option<&str>,
    ) -> Result<Given, RpcError> {
        let mut config = self.reread()?;
        if let Some(agent) = agent {
            let agent = Profile::named(agent).map_err(RpcError::invalid)?;
            config.extensions.retain(|extension| extension.is_for(agent));
        }
        let projects = config.narrow_to(cwd);
        for source in except {
            if let Some(position) = config.position(source) {
                config.extensions.remove(position);
            }
        }
        let load = async |wanted: &ExtensionConfig| {
            let outcome = loading::extension(&self.host, &config, wanted, &self.follower).await;
            outcome.map(|extension| loaded(extension, wanted)).map_err(|error| {
                let (required, message) = match loading::excuse(wanted, error) {
                    Ok(warning) => (false, warning),
                    Err(error) => (true, format!("{error:#}")),
                };
                LeftOut { extension: wanted.name.clone(), message, required }
            })
        };
        let loads = Vec::from_iter(config.extensions.iter().map(|wanted| load(wanted).boxed()));
        let extensions = stream::iter(loads).buffered(loading::at_once()).collect().await;
        Ok(Given { extensions, projects })
    }
}
