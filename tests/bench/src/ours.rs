//! Carrel as an embedder uses it, with the default configuration.

use std::path::PathBuf;

use carrel_host::{
    Extension, ExtensionOptions, Grants, Host, Session, SessionOptions, ToolCall, Turn,
};
use serde_json::json;
use tokio::runtime::Builder;
use wasmtime::{Result, ensure};

use crate::Inputs;

/// Runs `work` on a worker of Tokio's default runtime, as a server's request handlers do.
pub(crate) fn on_worker<T: Send + 'static>(
    threads: Option<usize>,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let mut builder = Builder::new_multi_thread();
    if let Some(threads) = threads {
        builder.worker_threads(threads);
    }
    let runtime = builder.enable_all().build()?;
    runtime.block_on(runtime.spawn(work))?
}

#[derive(Clone)]
pub(crate) struct Carrel {
    pub(crate) host: Host,
    built: PathBuf,
}

impl Carrel {
    pub(crate) fn new(inputs: &Inputs) -> Result<Carrel> {
        Ok(Carrel::with(Host::new()?, inputs))
    }

    pub(crate) fn with(host: Host, inputs: &Inputs) -> Carrel {
        Carrel { host, built: inputs.built.clone() }
    }

    /// `guest` is `rust`, `typescript`, `python`, `go` or `workload`.
    pub(crate) async fn load(&self, guest: &str) -> Result<Extension> {
        self.load_as(guest, guest).await
    }

    pub(crate) async fn load_as(&self, guest: &str, name: &str) -> Result<Extension> {
        let options =
            ExtensionOptions::new(Grants::parse(["tools.gate", "session.read"])?).name(name);
        Ok(self.host.load(self.built.join(format!("{guest}.wasm")), options).await?)
    }

    pub(crate) async fn open(&self, extension: &Extension) -> Result<Session, carrel_host::Error> {
        self.host.open(SessionOptions::new().extension(extension)).await
    }

    /// Open, one gated call, dispose.
    pub(crate) async fn cycle(&self, gate: &Extension, calls: &mut Calls) -> Result<()> {
        let session = self.open(gate).await?;
        let verdict = session.turn().await?.gate(&mut calls.risky).await;
        ensure!(verdict.is_err_and(|blocked| blocked.reason == REASON));
        session.dispose().await;
        Ok(())
    }
}

/// Why every gate here blocks.
pub(crate) const REASON: &str = "rm -rf is not allowed";

/// What every gate is asked.
pub(crate) struct Calls {
    pub(crate) safe: ToolCall,
    pub(crate) risky: ToolCall,
}

impl Calls {
    pub(crate) fn new() -> Calls {
        let bash = |command| ToolCall::new("call-1", "bash", json!({"command": command}));
        Calls { safe: bash("ls -la src"), risky: bash("rm -rf build") }
    }

    /// The two payloads as Carrel would send them, for rivals that have no types.
    pub(crate) fn payloads(&self) -> [&'static str; 2] {
        [&self.safe, &self.risky].map(|call| {
            let payload = json!({"type": "tool_call", "toolCallId": call.id, "toolName": call.name, "input": call.input});
            &*payload.to_string().leak()
        })
    }

    /// Two gated calls, one allowed and one blocked.
    pub(crate) async fn pair(&mut self, turn: &Turn) -> Result<()> {
        turn.gate(&mut self.safe).await?;
        ensure!(turn.gate(&mut self.risky).await.is_err_and(|blocked| blocked.reason == REASON));
        Ok(())
    }
}
